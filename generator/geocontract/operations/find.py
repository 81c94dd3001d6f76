"""`find_features`: the features of one layer, by their fields."""

from collections.abc import Sequence
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract.surface import Surface, Tool
from geocontract.export.matches import Matches
from geocontract.operations import (
    advice,
    answer_rows,
    answer_schemas,
    examples,
    geometries,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import PAGING, RESULT_REF, Schema, array
from geocontract.operations.captions import Captions
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Find
from geocontract.query.rows import Features
from geocontract.query.selections import Relation
from geocontract.validation import fields


def check(call: Checks) -> None:
    call.order_by(call.selection())
    call.note_limit_of_one()


def plan(call: Planner, relation: Relation | None = None) -> Find:
    selection = call.selection(relation=relation)
    if order := call.arguments.get("order_by"):
        field = selection.layer.fields[order["field"]]
        return Find(selection, call.page, field, order["direction"] == "desc")
    return Find(selection, call.page)


def answer(query: Find, reply: Reply) -> Answer:
    return page(query, reply.session.features(query), reply)


def page(query: Find, found: Features, reply: Reply, /, **more: Sequence[Any]) -> Answer:
    """`more` are columns to put beside the fields."""
    rows = reply.fitted(answer_rows.features(query, found, reply.surface.units, more))
    if not found.matched:
        advice.on_near_miss(reply, query.selection)
    reply.result = query.selection
    return {"features": rows, **reply.paging(rows, found.matched, query.page)}


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    feature = answer_schemas.feature(answer_schemas.distance(surface.units))
    return {"features": array(feature), **PAGING, **RESULT_REF}


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = examples.first(examples.layers(tool, surface), examples.coded)
    if not (coded := examples.coded(layer)):
        return {"layer": layer.name}
    return {"layer": layer.name, "where": [{"field": coded[0], "op": "eq", "value": coded[1]}]}


def matches(query: Find, surface: Surface, session: Session) -> Matches:
    words = Captions(surface.units, session)
    return geometries.selected(query.selection, words.name(query.selection), words)


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    matches=matches,
    omitted_with={"match": "where"},
    option_meant=fields.option_meant,
)
