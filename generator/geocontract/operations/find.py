"""`find_features`: the features of one layer, by their fields."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from geocontract.operations import advice, answer_rows
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Find
from geocontract.query.rows import Features
from geocontract.query.selections import Page, Relation, Top


def plan(call: Planner, relation: Relation | None = None) -> Find:
    selection, order = call.selection(relation=relation), call.arguments.get("order_by", {})
    only = call.arguments.get("fields")
    return Find(
        selection,
        call.page,
        order_by=selection.layer.fields.get(order.get("field")),
        descending=order.get("direction") == "desc",
        only=None if only is None else tuple(only),
        top=call.top,
    )


def answer(query: Find, reply: Reply) -> Answer:
    return page(query, features(query, reply), reply)


def features(query: Find, reply: Reply) -> Features:
    if query.top is None:
        return reply.session.features(query)
    room = max(0, min(query.page.end, query.top) - query.page.offset)
    return reply.session.features(replace(query, page=Page(room, query.page.offset)))


def page(query: Find, found: Features, reply: Reply, /, **more: Sequence[Any]) -> Answer:
    """`more` are columns to put beside the fields."""
    rows = reply.page_of(answer_rows.features(query, found, reply.surface.units, more))
    if not found.matched:
        advice.on_near_miss(reply, query.selection)
    top, reply.result = query.top, query.selection
    if top:
        reply.result = replace(query.selection, top=Top(top, query.order_by, query.descending))
    paging = reply.paging(rows, min(found.matched, top or found.matched), query.page)
    if query.order_by or query.by_distance:
        advice.on_order(reply, paging, top, is_tie=_cuts_a_tie(query, reply))
    return {"features": rows, **paging}


def _cuts_a_tie(query: Find, reply: Reply) -> bool:
    if query.top is None:
        return False
    selection, only = query.selection, (query.order_by.name,) if query.order_by else ()
    if selection.relation and selection.relation.count and not query.order_by:
        selection = replace(selection, relation=replace(selection.relation, count=query.top + 1))
    cut = replace(query, selection=selection, page=Page(2, query.top - 1), only=only)
    found = reply.session.features(cut)
    values = found.columns[only[0]] if only else found.distances_m or []
    return len(values) == 2 and values[0] == values[1]
