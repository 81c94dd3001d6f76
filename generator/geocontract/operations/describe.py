"""`describe_layers`: the layers, the fields of one, or the values of one field."""

from dataclasses import replace
from typing import Any

from geocontract.contract import refs
from geocontract.contract.layers import Field, Layer
from geocontract.contract.surface import Surface, Tool
from geocontract.operations import answer_rows, examples
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import COUNT, FLAG, TEXT, Schema, array, record
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Metric, Summarise
from geocontract.query.selections import Condition, Selection

COMMONEST = 20


def check(call: Checks) -> None:
    if "field" in call.sent and "layer" not in call.sent:
        call.verdict.reject("layer", "rule", "This is required with field.")
    elif "field" in call.sent and (layer := call.layer()):
        call.field("field", call.sent["field"], layer, layer.fields)


def plan(call: Planner) -> Summarise | None:
    if "layer" not in call.arguments:
        return None
    rows = call.selection()
    if field := rows.layer.fields.get(call.arguments.get("field", "")):
        rows = replace(rows, where=(Condition(field, "is_null", False),))
    return Summarise(rows, field, None, None, (), COMMONEST)


def answer(query: Summarise | None, reply: Reply) -> Answer:
    if query is None:
        return _catalogue(reply)
    if query.group_by:
        return _values(query, query.group_by, reply)
    layer = query.selection.layer
    listed = [_declared(field, layer) for field in layer.fields.values()]
    return {"count": reply.count(query.selection), "fields": reply.fitted(listed)}


def _catalogue(reply: Reply) -> Answer:
    layers = [
        {"name": layer.name, "description": layer.description, "geometry": layer.geometry}
        for layer in examples.layers(reply.tool, reply.surface)
    ]
    regions = [
        {"name": name, "ref": refs.to_region(name), "description": region.description}
        for name, region in reply.surface.regions.items()
    ]
    return {"layers": reply.fitted(layers, beside=regions), "regions": regions}


def _declared(field: Field, layer: Layer) -> Answer:
    about = {
        "unit": field.unit,
        "description": field.description,
        "is_label": field.name == layer.label,
        "values": [choice.value for choice in field.values],
        "meanings": {str(c.value): c.meaning for c in field.values if c.meaning},
    }
    return {"name": field.name, "type": field.type} | {k: v for k, v in about.items() if v}


def _values(query: Summarise, field: Field, reply: Reply) -> Answer:
    has_range = field.list_values and (field.numeric or field.temporal)
    metrics = (Metric("min", field), Metric("max", field)) if has_range else ()
    present = reply.session.summary(query)
    every_row = Summarise(Selection(query.selection.layer), None, None, None, metrics, 1)
    whole = reply.session.summary(every_row).overall
    body: Answer = {"distinct": present.matched, "nulls": whole.count - present.overall.count}
    if field.list_values:
        commonest = [
            {"value": answer_rows.plain(g.value), "count": g.count} for g in present.groups
        ]
        body["values"] = reply.fitted(commonest)
    else:
        reply.note("values_not_listed", f"The values of {field.name} are not listed here.")
    return body | {
        m.stat: answer_rows.plain(n) for m, n in zip(metrics, whole.metrics, strict=True)
    }


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    about = {"unit": TEXT, "description": TEXT, "is_label": FLAG}
    codes = {"values": array({}), "meanings": {"type": "object"}}
    return {
        "layers": array(record({"name": TEXT, "description": TEXT, "geometry": TEXT})),
        "regions": array(record({"name": TEXT, "ref": TEXT, "description": TEXT})),
        "count": COUNT,
        "fields": array(record({"name": TEXT, "type": TEXT}, about | codes)),
        "distinct": COUNT,
        "nulls": COUNT,
        "values": array(record({"value": {}, "count": COUNT})),
        "min": {},
        "max": {},
    }


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    if "layer" not in tool.arguments.members:
        return {}
    layer = examples.first(examples.layers(tool, surface), lambda each: each.label)
    return {"layer": layer.name} | ({"field": layer.label} if layer.label else {})


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    describes_data=True,
    omitted_with={"field": "layer"},
)
