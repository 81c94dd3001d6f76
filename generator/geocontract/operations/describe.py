"""`describe_layers`: the layers, the fields of one, or the values of one field."""

from dataclasses import replace
from typing import Any

from geocontract.contract import refs
from geocontract.contract.layers import Field, Layer
from geocontract.operations import answer_rows
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.selections import Condition, Metric, Selection, Summarise

COMMONEST = 20
MOST_VALUES = 100
"""Of one field, in a list that is drawn from the caller's own rows."""


def plan(call: Planner) -> Summarise | None:
    if "layer" not in call.arguments:
        return None
    rows = call.selection()
    field = rows.layer.fields.get(call.arguments.get("field", ""))
    return _by_value(rows, field, COMMONEST)


def _by_value(rows: Selection, field: Field | None, most: int) -> Summarise:
    where = (Condition(field, "is_null", False),) if field else ()
    return Summarise(replace(rows, where=where), field, None, None, (), most)


def answer(query: Summarise | None, reply: Reply) -> Answer:
    if query is None:
        return _catalogue(reply)
    if query.group_by:
        return _values(query, query.group_by, reply)
    layer = query.selection.layer
    listed = [_declared(field, layer, reply) for field in layer.fields.values()]
    body = {"count": reply.count(query.selection), "fields": reply.page_of(listed)}
    return body | ({"separate_by": list(layer.separate_by)} if layer.separate_by else {})


def _catalogue(reply: Reply) -> Answer:
    offered = reply.tool.arguments.members["layer"].enum
    layers = [
        {"name": layer.name, "description": layer.description, "geometry": layer.geometry}
        for layer in (reply.surface.layers[str(name)] for name in offered)
    ]
    regions = [
        {"name": name, "ref": refs.to_region(name), "description": region.description}
        for name, region in reply.surface.regions.items()
    ]
    return {"layers": reply.page_of(layers, beside=regions), "regions": regions}


def _declared(field: Field, layer: Layer, reply: Reply) -> Answer:
    values: list[Any] = [choice.value for choice in field.values]
    if field.withholds_values and field.list_values:
        own = reply.session.summary(_by_value(Selection(layer), field, MOST_VALUES))
        if own.matched <= MOST_VALUES:
            values = sorted(answer_rows.plain(group.value) for group in own.groups)
    about = {
        "unit": field.unit,
        "description": field.description,
        "is_label": field.name == layer.label,
        "values": values,
        "meanings": {str(c.value): c.meaning for c in field.values if c.meaning},
        "weight": field.weight,
    }
    said = {"name": field.name, "type": field.type} | {k: v for k, v in about.items() if v}
    return said if field.additive else said | {"additive": False}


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
        body["values"] = reply.page_of(commonest)
    else:
        reply.note("values_not_listed", f"The values of {field.name} are not listed here.")
    return body | {
        m.stat: answer_rows.plain(n) for m, n in zip(metrics, whole.metrics, strict=True)
    }
