"""A report in words and tables, which the terminal and the page both show."""

from dataclasses import dataclass
from typing import Any

from geocontract.logs.report import Row

_MOST_ROWS = 25
_MOST_CODES = 3


@dataclass(frozen=True)
class Section:
    title: str
    heading: list[str]
    rows: list[list[str]]
    numeric: list[int]
    """The indexes of the columns that hold figures."""
    left_out: int


def headline(report: Row) -> str:
    if not report["calls"]:
        return "The log holds no calls."
    return (
        f"{report['calls']:,} {'call' if report['calls'] == 1 else 'calls'} from "
        f"{report['first']} to {report['last']}: {report['ok']:,} ok, "
        f"{report['rejected']:,} rejected ({percent(report['rate'])}), {report['failed']:,} failed."
    )


def alert(row: Row) -> str:
    before, after = (
        f"{percent(side['rate'])} ({side['rejections']:,} of {side['calls']:,})"
        for side in (row["before"], row["after"])
    )
    version = f"version {row['schema_version']}"
    if row["previous_version"] != row["schema_version"]:
        version += f" (after {row['previous_version']})"
    end = "They are still high." if row["ongoing"] else f"They fell again at {row['until']}."
    return f"Rejections rose from {before} to {after} at {row['since']}, under {version}. {end}"


def percent(rate: float) -> str:
    return "<0.1%" if 0 < rate < 0.001 else f"{rate:.1%}"


def sections(report: Row) -> list[Section]:
    """The tables of the report that have any rows."""
    outcomes = ["calls", "ok", "rejected", "rate", "failed"]
    latency = [row | row["latency_ms"] for row in report["tools"] if row["latency_ms"]]
    used = [row for row in report["optional"] if row["supplied"]]
    unused = [row for row in report["optional"] if not row["supplied"]]
    every = [
        _section("Tools", report["tools"], ["tool", *outcomes]),
        _section(
            "Rejections by field",
            report["fields"],
            ["tool", "field", "rejections", "calls", "rate", "codes"],
        ),
        _section(
            "Invented parameters", report["invented"], ["tool", "parameter", "calls", "closest"]
        ),
        _section("Unknown tools", report["unknown_tools"], ["tool", "calls", "closest"]),
        _section(
            "Optional parameters",
            used,
            ["tool", "parameter", "supplied", "calls", "rate", "at_default"],
        ),
        _section("Optional parameters never used", unused, ["tool", "parameter", "calls"]),
        _section("Tools never called", [{"tool": name} for name in report["uncalled"]], ["tool"]),
        _section("Notes", report["notes"], ["tool", "code", "calls"]),
        _section("Failures", report["failures"], ["tool", "code", "calls"]),
        _section("Latency in milliseconds", latency, ["tool", "p50", "p95", "p99", "max"]),
        _section("Versions", report["versions"], ["schema_version", "first", "last", *outcomes]),
    ]
    return [section for section in every if section.rows and report["calls"]]


def _section(title: str, rows: list[Row], columns: list[str]) -> Section:
    return Section(
        title=title,
        heading=[column.replace("_", " ") for column in columns],
        rows=[[_cell(column, row[column]) for column in columns] for row in rows[:_MOST_ROWS]],
        numeric=[i for i, c in enumerate(columns) if rows and isinstance(rows[0][c], int | float)],
        left_out=max(len(rows) - _MOST_ROWS, 0),
    )


def _cell(column: str, value: Any) -> str:
    if column == "rate":
        return percent(value)
    if column == "codes":
        return ", ".join(f"{code} {n:,}" for code, n in list(value.items())[:_MOST_CODES])
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"
    return str(value or "")
