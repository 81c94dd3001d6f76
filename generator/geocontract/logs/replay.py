"""Validates recorded calls against today's package."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from geocontract.errors import ArgumentRejected, FieldError
from geocontract.logs import keys
from geocontract.logs.reader import Log, Record
from geocontract.toolset import Toolset

_MOST_GROUPS = 10_000
# A feature or a result that does not exist is found out only when the call runs.
_NEEDS_DATA = "unknown_ref"


@dataclass
class _Group:
    tool: str
    field: str
    schema_version: str
    code: str
    status: str
    message: str
    file: str
    line: int
    calls: int = 0


def replay(log: Log, toolset: Toolset) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    groups: dict[tuple[str, ...], _Group] = {}
    for record in log:
        counts["calls"] += 1
        if not record.values_kept or record.arguments is None:
            counts["not_replayable"] += 1
            continue
        counts["replayed"] += 1
        errors = _errors(record, toolset)
        if record.status == "rejected":
            by_data = any(code == _NEEDS_DATA for _, code in record.errors)
            counts["now_accepted"] += not errors and not by_data
        elif errors:
            counts["broken" if record.status == "ok" else "broken_failed"] += 1
            _file(record, errors, groups)
    totals = ("calls", "replayed", "not_replayable", "broken", "broken_failed", "now_accepted")
    ranked = sorted(groups.values(), key=lambda group: (group.status != "ok", -group.calls))
    return {
        "schema_version": toolset.version,
        **{name: counts[name] for name in totals},
        "skipped": dict(log.skipped),
        "fields": [vars(group) for group in ranked],
    }


def _errors(record: Record, toolset: Toolset) -> list[FieldError]:
    # The note shows that the application had this option on. A failure may have kept no notes.
    decode = "stringified" in record.notes or record.status == "failed"
    try:
        toolset.validate(record.tool, record.arguments, decode_stringified=decode)
    except ArgumentRejected as rejected:
        return rejected.errors
    return []


def _file(record: Record, errors: list[FieldError], groups: dict[tuple[str, ...], _Group]) -> None:
    """A call counts once under each field, however many items of a list were wrong."""
    messages = {(keys.field(e["field"]), e["code"]): e["message"] for e in reversed(errors)}
    for (field, code), message in messages.items():
        key = record.tool, field, record.version, code, record.status
        if key not in groups and len(groups) >= _MOST_GROUPS:
            key = keys.OTHER, keys.OTHER, keys.OTHER, code, record.status
        if key not in groups:
            groups[key] = _Group(*key, message, record.file, record.line)
        groups[key].calls += 1
