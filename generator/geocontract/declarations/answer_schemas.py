"""JSON Schema for the answer of each kind of tool, whether it is ok, rejected or failed."""

from typing import Any, get_args

from geocontract.contract.figures import STATS
from geocontract.contract.predicates import BEARING
from geocontract.contract.surface import Surface, Tool, Units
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
PAGING = {
    "returned": COUNT,
    "matched": COUNT,
    "truncated": FLAG,
    "next_offset": {"type": ["integer", "null"]},
}
_BEARING = {BEARING: {"type": ["number", "null"]}}
RESULT_REF = {"result_ref": {"type": ["string", "null"]}}
_ZONES_REF = RESULT_REF["result_ref"] | {"description": "The zones, if the call had per_ref."}
"""The one key that an `ok` answer may lack."""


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
    answers = {status: record(_heading([status]) | own) for status, own in keys.items()}
    if body.get("result_ref") is _ZONES_REF:
        answers["ok"]["required"].remove("result_ref")
    return answers


def envelope(body: Schema) -> Schema:
    """One object for every status, since MCP takes no union as an output schema."""
    answers = by_status(body)
    heading = _heading(list(answers))
    keys = {key: each for answer in answers.values() for key, each in answer["properties"].items()}
    return record(heading, {key: each for key, each in keys.items() if key not in heading})


def _heading(statuses: list[str]) -> Schema:
    return {"status": TEXT | {"enum": statuses}, "tool": TEXT, "schema_version": TEXT}


def find(tool: Tool, surface: Surface) -> Schema:
    return {"features": array(feature(distance(surface.units))), **PAGING, **RESULT_REF}


def query(tool: Tool, surface: Surface) -> Schema:
    beside = distance(surface.units) | _BEARING
    return find(tool, surface) | {"features": array(feature(beside))}


def measure(tool: Tool, surface: Surface) -> Schema:
    return distance(surface.units) | _BEARING


def relate(tool: Tool, surface: Surface) -> Schema:
    pair = record({"left": NAMED, "right": NAMED}, distance(surface.units))
    return {"pairs": array(pair), **PAGING, "matched_is_exact": FLAG}


def summarise(tool: Tool, surface: Surface) -> Schema:
    group = record({"count": COUNT}, {"zone": NAMED, "value": {}}) | OPEN
    body = {"groups": array(group), "overall": record({"count": COUNT}) | OPEN, **PAGING}
    return body | ({"result_ref": _ZONES_REF} if "per_ref" in tool.arguments.members else {})


def rank(tool: Tool, surface: Surface) -> Schema:
    number = {"type": ["number", "null"]}
    row = record(
        {"value": number, "figures": array(number)}, {"ref": TEXT, "label": {}, "group": {}}
    )
    overall = record({"count": COUNT} | dict.fromkeys(STATS, number), {"ratio": number})
    return {"rows": array(row), "overall": overall, **PAGING, **RESULT_REF}


def describe(tool: Tool, surface: Surface) -> Schema:
    about = {"unit": TEXT, "description": TEXT, "is_label": FLAG, "additive": FLAG, "weight": TEXT}
    codes = {"values": array({}), "meanings": {"type": "object"}}
    layer = {"name": TEXT, "description": TEXT, "geometry": TEXT}
    return {
        "layers": array(record(layer, {"separate_by": array(TEXT)})),
        "regions": array(record({"name": TEXT, "ref": TEXT, "description": TEXT})),
        "count": COUNT,
        "fields": array(record({"name": TEXT, "type": TEXT}, about | codes)),
        "distinct": COUNT,
        "nulls": COUNT,
        "values": array(record({"value": {}, "count": COUNT})),
        "min": {},
        "max": {},
    }


def sql(tool: Tool, surface: Surface) -> Schema:
    assert tool.sql
    columns: Schema = {
        name: {"type": ["string" if field.temporal else field.type, "null"]}
        | ({"description": field.description} if field.description else {})
        for name, field in tool.sql.columns.items()
    }
    if tool.sql.layer:
        row = feature(columns) | {"required": ["ref", *columns]}
        return {"features": array(row), **PAGING, **RESULT_REF}
    return {"rows": array(record(columns)), **PAGING}


def handler(tool: Tool, surface: Surface) -> Schema:
    return {"result": {}}
