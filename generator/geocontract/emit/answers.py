"""JSON Schema for what a tool answers, whether the call was ok, rejected or failed."""

from typing import Any, get_args

from geocontract.contract.surface import Tool, Units
from geocontract.errors import FailureCode, RejectionCode

_TEXT = {"type": "string"}
_COUNT = {"type": "integer"}
_FLAG = {"type": "boolean"}


def _object(required: dict[str, Any], optional: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def _array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def schema(tool: Tool, units: Units) -> dict[str, Any]:
    distance = {units.distance_name: {"type": "number"}}
    named = _object({"ref": _TEXT, "label": {}})
    counts = {"returned": _COUNT, "matched": _COUNT, "truncated": _FLAG}
    page = counts | {"next_offset": {"type": ["integer", "null"]}}
    features: dict[str, Any] = {"features": _array(_object({"ref": _TEXT}, distance)), **page}
    features["result_ref"] = {"type": ["string", "null"]}
    by_operation: dict[str | None, dict[str, Any]] = {
        "find": features,
        "query": features,
        "measure": distance,
        "relate": {
            "pairs": _array(_object({"left": named, "right": named}, distance)),
            **page,
            "matched_is_exact": _FLAG,
        },
        "summarise": {
            "groups": _array(_object({"count": _COUNT}, {"zone": named, "value": {}})),
            "overall": _object({"count": _COUNT}),
            **counts,
        },
        None: {"result": {}},
    }
    error = {"field": _TEXT, "code": _TEXT | {"enum": get_args(RejectionCode)}, "message": _TEXT}
    return _object(
        {
            "status": _TEXT | {"enum": ["ok", "rejected", "failed"]},
            "tool": _TEXT,
            "schema_version": _TEXT,
        },
        {
            **by_operation[tool.operation],
            "arguments": {"type": "object"},
            "notes": _array(_object({"code": _TEXT, "message": _TEXT})),
            "errors": _array(_object(error)),
            "code": _TEXT | {"enum": get_args(FailureCode)},
            "message": _TEXT,
            "retry": _FLAG,
        },
    )
