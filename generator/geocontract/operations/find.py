"""`find_features`: the features of one layer, by their fields."""

from collections.abc import Sequence
from typing import Any

from geocontract.operations import (
    advice,
    answer_rows,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Find
from geocontract.query.rows import Features
from geocontract.query.selections import Relation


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
