"""Validates recorded calls against today's package."""

from collections import Counter
from typing import Any

from geocontract.errors import ArgumentRejected, FieldError
from geocontract.logs.counters import OTHER
from geocontract.logs.paths import without_indexes
from geocontract.logs.reader import Log, Record
from geocontract.runtime import map_tools
from geocontract.toolset import Toolset

_MOST_GROUPS = 10_000
# A feature or a result that does not exist is found out only when the call runs.
_NEEDS_DATA = "unknown_ref"
_GROUPED_BY = ("tool", "field", "schema_version", "code", "status")

_Groups = dict[tuple[str, ...], dict[str, Any]]


def replay(log: Log, toolset: Toolset) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    groups: _Groups = {}
    tools = toolset._contents.surface.tools
    for record in log:
        counts["calls"] += 1
        # The map's tools are the server's own, so no change to a spec can break their calls.
        is_of_map = record.tool in map_tools.TOOLS and record.tool not in tools
        if not record.values_kept or record.arguments is None or is_of_map:
            counts["not_replayable"] += 1
            continue
        counts["replayed"] += 1
        errors = _errors(record, toolset)
        if record.status == "rejected":
            by_data = any(code == _NEEDS_DATA for _, code in record.errors)
            counts["now_accepted"] += not errors and not by_data
        elif errors:
            counts["broken" if record.status == "ok" else "broken_failed"] += 1
            _add_to_groups(record, errors, groups)
    totals = ("calls", "replayed", "not_replayable", "broken", "broken_failed", "now_accepted")
    ranked = sorted(groups.values(), key=lambda group: (group["status"] != "ok", -group["calls"]))
    return {
        "schema_version": toolset.version,
        **{name: counts[name] for name in totals},
        "skipped": dict(log.skipped),
        "fields": ranked,
    }


def _errors(record: Record, toolset: Toolset) -> list[FieldError]:
    # The note shows that the application had this option on. A failure may have kept no notes.
    decode = "stringified" in record.notes or record.status == "failed"
    try:
        toolset.validate(record.tool, record.arguments, decode_stringified=decode)
    except ArgumentRejected as rejected:
        return rejected.errors
    return []


def _add_to_groups(record: Record, errors: list[FieldError], groups: _Groups) -> None:
    """A call counts once under each field, however many items of a list were wrong."""
    messages = {(without_indexes(e["field"]), e["code"]): e["message"] for e in reversed(errors)}
    for (field, code), message in messages.items():
        key = record.tool, field, record.version, code, record.status
        if key not in groups and len(groups) >= _MOST_GROUPS:
            key = OTHER, OTHER, OTHER, code, record.status
        first = {"message": message, "file": record.file, "line": record.line, "calls": 0}
        groups.setdefault(key, dict(zip(_GROUPED_BY, key, strict=True)) | first)["calls"] += 1
