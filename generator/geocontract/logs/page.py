"""A report as one self-contained HTML page, with no script."""

from pathlib import Path

from geocontract.export import pages, saving
from geocontract.logs import change_points, charts, reader, tables
from geocontract.logs.report import Row
from geocontract.logs.timeline import Timeline


def write(report: Row, timeline: Timeline, path: Path) -> None:
    page = pages.render(
        "report.html.jinja",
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
        tables=tables.sections(report),
    )
    saving.replace(path, page)
