"""JSON Schema for the parts that answers share, whether the call was ok, rejected or failed."""

from typing import Any, get_args

from geocontract.contract.surface import Units
from geocontract.errors import FailureCode, RejectionCode

Schema = dict[str, Any]


def record(required: Schema, optional: Schema | None = None) -> Schema:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


TEXT = {"type": "string"}
COUNT = {"type": "integer"}
FLAG = {"type": "boolean"}
NAMED = record({"ref": TEXT, "label": {}})
COUNTS = {"returned": COUNT, "matched": COUNT, "truncated": FLAG}
PAGING = COUNTS | {"next_offset": {"type": ["integer", "null"]}}
RESULT_REF = {"result_ref": {"type": ["string", "null"]}}


def distance(units: Units) -> Schema:
    return {units.distance_name: {"type": "number"}}


def envelope(body: Schema) -> Schema:
    """The whole answer, around the keys of one operation."""
    error = {"field": TEXT, "code": TEXT | {"enum": get_args(RejectionCode)}, "message": TEXT}
    status = TEXT | {"enum": ["ok", "rejected", "failed"]}
    return record(
        {"status": status, "tool": TEXT, "schema_version": TEXT},
        {
            **body,
            "arguments": {"type": "object"},
            "notes": array(record({"code": TEXT, "message": TEXT})),
            "errors": array(record(error)),
            "code": TEXT | {"enum": get_args(FailureCode)},
            "message": TEXT,
            "retry": FLAG,
        },
    )
