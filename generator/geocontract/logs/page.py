"""A report as one HTML page that needs nothing else, not even a script."""

from pathlib import Path

import jinja2

from geocontract.errors import GeocontractError
from geocontract.logs import change_points, charts, reader, tables
from geocontract.logs.report import Row
from geocontract.logs.timeline import Timeline


def write(report: Row, timeline: Timeline, path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geocontract_templates", ""),
        # Names in a log are whatever a model sent.
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    page = environment.get_template("report.html.jinja").render(
        name=timeline.tally.surface.name,
        calls=report["calls"],
        headline=tables.headline(report),
        skipped=reader.skipped_in_words(report["skipped"]),
        alerts=[row | {"words": tables.alert(row)} for row in report["alerts"]],
        level=change_points.LEVEL,
        charts={
            "Rejection rate by field": charts.of_fields(report, timeline),
            "Rejection rate by tool": charts.of_tools(report, timeline),
        },
        width=charts.WIDTH,
        height=charts.HEIGHT,
        tables=tables.of(report),
    )
    try:
        path.write_bytes(page.encode(errors="backslashreplace"))
    except OSError as error:
        raise GeocontractError(f"cannot write {path}: {error.strerror}") from error
