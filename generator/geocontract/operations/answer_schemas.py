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
FEATURE = "Feature"
OPEN = {"additionalProperties": True}
"""For a row whose keys are named by the call."""
NAMED = {"title": "Named"} | record({"ref": TEXT, "label": {}})
COUNTS = {"returned": COUNT, "matched": COUNT, "truncated": FLAG}
PAGING = COUNTS | {"next_offset": {"type": ["integer", "null"]}}
RESULT_REF = {"result_ref": {"type": ["string", "null"]}}


def feature(beside: Schema) -> Schema:
    """A row that also has the fields of its layer, which the title tells the typed outputs."""
    return {"title": FEATURE} | record({"ref": TEXT}, beside)


def distance(units: Units) -> Schema:
    return {units.distance_name: {"type": "number"}}


def by_status(body: Schema) -> dict[str, Schema]:
    """The whole answer for each status. `body` has the keys of one operation."""
    notes = array({"title": "Note"} | record({"code": TEXT, "message": TEXT}))
    error = {"field": TEXT, "code": TEXT | {"enum": get_args(RejectionCode)}, "message": TEXT}
    keys: dict[str, Schema] = {
        "ok": {**body, "arguments": {"type": "object"}, "notes": notes},
        "rejected": {"errors": array({"title": "FieldError"} | record(error))},
        "failed": {"code": TEXT | {"enum": get_args(FailureCode)}, "message": TEXT, "retry": FLAG},
    }
    return {status: record(_heading([status]) | own) for status, own in keys.items()}


def envelope(body: Schema) -> Schema:
    """One object for every status, since MCP takes no union as an output schema."""
    answers = by_status(body)
    heading = _heading(list(answers))
    keys = {key: each for answer in answers.values() for key, each in answer["properties"].items()}
    return record(heading, {key: each for key, each in keys.items() if key not in heading})


def _heading(statuses: list[str]) -> Schema:
    return {"status": TEXT | {"enum": statuses}, "tool": TEXT, "schema_version": TEXT}
