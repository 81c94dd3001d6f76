"""Rates of rejection over time, as coordinates for the page to draw."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from geocontract.logs.change_points import Indexes
from geocontract.logs.reader import iso
from geocontract.logs.report import Row
from geocontract.logs.tables import percent
from geocontract.logs.timeline import Timeline

WIDTH, HEIGHT = 420, 110

_MOST_BARS = 48
_CALLS_PER_BAR = 40
_FEW_CALLS = 10
_FEWEST_REJECTIONS = 5
_MOST_CHARTS = 12
_MOST_RELEASES = 8
_TOPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
_DAY_S = 86_400


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    height: float
    sparse: bool
    """It stands for too few calls to mean much."""
    label: str


@dataclass(frozen=True)
class Chart:
    tool: str
    field: str | None
    bars: list[Bar]
    levels: list[tuple[float, str]]
    dates: list[tuple[float, str]]
    releases: list[tuple[float, str]]
    alerts: list[float]


def of_tools(report: Row, timeline: Timeline) -> list[Chart]:
    return [
        _chart(tool, None, timeline.with_status("rejected", timeline.calls[tool]), report, timeline)
        for tool in [row["tool"] for row in report["tools"][:_MOST_CHARTS]]
    ]


def of_fields(report: Row, timeline: Timeline) -> list[Chart]:
    """Those with an alert come first, then those rejected most."""
    common = [row for row in report["fields"] if row["rejections"] >= _FEWEST_REJECTIONS]
    fields = dict.fromkeys((row["tool"], row["field"]) for row in (*report["alerts"], *common))
    return [
        _chart(tool, field, timeline.rejected(tool, field), report, timeline)
        for tool, field in list(fields)[:_MOST_CHARTS]
    ]


def _chart(tool: str, field: str | None, rejected: Indexes, report: Row, line: Timeline) -> Chart:
    first = float(line.times[0])
    span = max(float(line.times[-1]) - first, 1)

    def x(time: float) -> float:
        return round(max(time - first, 0) / span * WIDTH, 1)

    def x_of(stamp: str) -> float:
        return x(datetime.fromisoformat(stamp).timestamp())

    calls = line.rated_calls(tool)
    count = min(max(len(calls) // _CALLS_PER_BAR, 1), _MOST_BARS)
    edges = np.linspace(first, first + span, count + 1)
    totals, hits = (np.histogram(line.times[some], edges)[0].tolist() for some in (calls, rejected))
    filled = [(edge, hit, n) for edge, hit, n in zip(edges, hits, totals, strict=False) if n]
    # A bar of one or two calls would otherwise set the scale for all the rest.
    solid = [bar for bar in filled if bar[2] >= _FEW_CALLS] or filled
    top = next(top for top in _TOPS if top >= max((hit / n for _, hit, n in solid), default=0))
    bars = [
        Bar(
            x=x(edge),
            width=round(WIDTH / count - 1, 1),
            height=round(min(hit / n / top, 1) * HEIGHT, 1),
            sparse=n < _FEW_CALLS,
            label=f"From {iso(edge)}: {hit:,} of {n:,} ({percent(hit / n)})",
        )
        for edge, hit, n in filled
    ]
    style = "%Y-%m-%d" if span > 3 * _DAY_S else "%m-%d %H:%M" if span > 600 else "%H:%M:%S"
    moments = [first + share * span for share in (0, 0.5, 1)]
    releases = report["versions"][1:][-_MOST_RELEASES:]
    alerts = [a for a in report["alerts"] if a["tool"] == tool and field in (None, a["field"])]
    return Chart(
        tool=tool,
        field=field,
        bars=bars,
        levels=[(share * HEIGHT, f"{100 * share * top:g}%") for share in (0, 0.5, 1)],
        dates=[(x(time), datetime.fromtimestamp(time, UTC).strftime(style)) for time in moments],
        releases=[(x_of(row["first"]), row["schema_version"]) for row in releases],
        alerts=[x_of(alert["since"]) for alert in alerts],
    )
