"""What a log says about a tool surface, as plain data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.logs import change_points
from geocontract.logs.change_points import Indexes
from geocontract.logs.counters import OTHER
from geocontract.logs.reader import STATUSES, Log, iso
from geocontract.logs.tally import Tally
from geocontract.logs.timeline import Timeline

Row = dict[str, Any]

_MOST_NAMES = 100
_PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}


def read(log: Log, surface: Surface) -> Timeline:
    tally = Tally(surface)
    for record in log:
        tally.add(record)
    return Timeline(tally)


def summary(timeline: Timeline, log: Log) -> Row:
    tally, times = timeline.tally, timeline.times
    optional = [
        {"tool": tool, "parameter": path, **vars(usage), "rate": usage.supplied / usage.calls}
        for (tool, path), usage in sorted(tally.usage.items())
    ]
    tools = [_tool(name, timeline) for name in timeline.calls]
    return {
        **_outcomes(np.arange(len(times)), timeline),
        "first": iso(times[0]) if len(times) else None,
        "last": iso(times[-1]) if len(times) else None,
        "skipped": dict(log.skipped),
        "alerts": sorted(_alerts(timeline), key=lambda row: (not row["ongoing"], row["since"])),
        "tools": sorted(tools, key=lambda row: -row["calls"]),
        "fields": sorted(_fields(timeline), key=lambda row: -row["rejections"]),
        "versions": sorted(_versions(timeline), key=lambda row: row["first"]),
        "optional": optional,
        "unused": [
            {key: row[key] for key in ("tool", "parameter")}
            for row in optional
            if not row["supplied"]
        ],
        "uncalled": [t.name for t in tally.surface.offered if t.name not in timeline.calls],
        "invented": [
            {
                "tool": tool,
                "parameter": path,
                "calls": n,
                "closest": _closest_key(tool, path, tally),
            }
            for (tool, path), n in tally.invented.ranked(_MOST_NAMES)
        ],
        "unknown_tools": [
            {"tool": name, "calls": n, "closest": wording.closest(name, tally.surface.tools)}
            for name, n in tally.unknown_tools.ranked(_MOST_NAMES)
        ],
        "notes": [{"tool": t, "code": code, "calls": n} for (t, code), n in tally.notes.ranked()],
        "failures": [
            {"tool": t, "code": code, "calls": n} for (t, code), n in tally.failures.ranked()
        ],
    }


def _outcomes(calls: Indexes, timeline: Timeline) -> Row:
    counts = {status: len(timeline.with_status(status, calls)) for status in STATUSES}
    return {"calls": len(calls), **counts, "rate": counts["rejected"] / max(len(calls), 1)}


def _tool(name: str, timeline: Timeline) -> Row:
    calls = timeline.calls[name]
    # Rejections take almost no time, and would make the tool look faster than it is.
    ran = np.concatenate([timeline.with_status(status, calls) for status in ("ok", "failed")])
    durations = timeline.durations[ran]
    latency = None
    if len(known := durations[durations >= 0]):
        found = np.percentile(known, list(_PERCENTILES.values()), method="inverted_cdf")
        latency = {key: round(float(ms), 3) for key, ms in zip(_PERCENTILES, found, strict=True)}
    return {"tool": name, **_outcomes(calls, timeline), "latency_ms": latency}


def _fields(timeline: Timeline) -> Iterator[Row]:
    for (tool, field), found in timeline.tally.rejections.items():
        figures = _rate(len(found.calls), len(timeline.rated_calls(tool)))
        yield {"tool": tool, "field": field, **figures, "codes": dict(found.codes.ranked())}


def _versions(timeline: Timeline) -> Iterator[Row]:
    for version, number in timeline.tally.version_numbers.items():
        calls = np.flatnonzero(timeline.versions == number)
        span = {"first": iso(timeline.times[calls[0]]), "last": iso(timeline.times[calls[-1]])}
        yield {"schema_version": version, **span, **_outcomes(calls, timeline)}


def _alerts(timeline: Timeline) -> Iterator[Row]:
    # `(other)` starts from zero when the table of names fills up, which is no real rise.
    series = [key for key in timeline.tally.rejections if OTHER not in key]
    all_tests = sum(change_points.test_count(len(timeline.rated_calls(tool))) for tool, _ in series)
    releases = {tool: timeline.releases(timeline.rated_calls(tool)) for tool in timeline.calls}
    for tool, field in series:
        if len(wrong := timeline.rejected(tool, field)) < change_points.FEWEST_REJECTIONS:
            continue
        calls = timeline.rated_calls(tool)
        found = change_points.find(
            np.searchsorted(calls, wrong), len(calls), all_tests, releases[tool]
        )
        # A rise that gave way to a further rise has not ended.
        starts = {step.start: step for step in found}
        for step in found:
            last = step
            while last.end in starts:
                last = starts[last.end]
            ongoing = last.end == len(calls)
            yield {
                "tool": tool,
                "field": field,
                "since": iso(timeline.times[calls[step.start]]),
                "until": None if ongoing else iso(timeline.times[calls[last.end - 1]]),
                "ongoing": ongoing,
                "schema_version": timeline.version(calls[step.start]),
                "previous_version": timeline.version(calls[step.start - 1]),
                "before": _rate(step.before, step.start - step.baseline),
                "after": _rate(step.after, step.end - step.start),
                "p_value": step.p_value,
            }


def _rate(rejections: int, calls: int) -> Row:
    return {"rejections": rejections, "calls": calls, "rate": rejections / calls}


def _closest_key(tool: str, path: str, tally: Tally) -> str | None:
    """The declared key that an invented one is most like."""
    outer, _, name = path.rpartition(".")
    known = tally.paths[tool].keys.get(outer, []) if tool in tally.paths else []
    return wording.closest(name, known)
