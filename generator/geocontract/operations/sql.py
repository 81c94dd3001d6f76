"""A tool in SQL: the application's own query, run and paged as the built-in ones are."""

from dataclasses import replace
from typing import Any

from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import BBOX_SIDES, REFERENCE, Parameter
from geocontract.operations import answer_rows, find, handler
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Find, SqlQuery
from geocontract.query.rows import Features
from geocontract.query.selections import Selection, Shape, SqlCall


def plan(call: Planner) -> SqlQuery:
    assert call.tool.sql
    handler.plan(call)
    named = {each.name for each in call.tool.sql.placeholders if each.kind == "parameter"}
    arguments = {
        name: _argument(call, call.tool.arguments.members[name], value)
        for name, value in call.arguments.items()
        if name in named and value is not None
    }
    return SqlQuery(SqlCall.of(call.tool, arguments, call.surface.layers), call.page)


def _argument(call: Planner, declared: Parameter, value: Any) -> Any:
    if declared.type == "geometry":
        is_ref = value["type"] == REFERENCE
        return call.resolve(f"{declared.name}.ref", value["ref"]) if is_ref else Shape(value)
    if declared.role != "bbox":
        return value
    west, south, east, north = (value[side] for side in BBOX_SIDES)
    spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    parts = [[[[w, south], [e, south], [e, north], [w, north], [w, south]]] for w, e in spans]
    kind, coordinates = ("MultiPolygon", parts) if parts[1:] else ("Polygon", parts[0])
    return Shape({"type": kind, "coordinates": coordinates, "epsg": LONLAT})


def features(query: SqlQuery, reply: Reply) -> Answer:
    found = reply.session.sql_rows(query)
    columns = _columns(query, found)
    fields = {name: values for name, values in found.columns.items() if name not in columns}
    return find.page(as_find(query), replace(found, columns=fields), reply, **columns)


def rows(query: SqlQuery, reply: Reply) -> Answer:
    found = reply.session.sql_rows(query)
    columns = _columns(query, found)
    page = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    page = reply.page_of(page)
    return {"rows": page, **reply.paging(page, found.matched, query.page)}


def _columns(query: SqlQuery, found: Features) -> dict[str, list[Any]]:
    return {name: [*map(answer_rows.plain, found.columns[name])] for name in query.call.sql.columns}


def as_find(query: SqlQuery) -> Find:
    call = query.call
    return Find(Selection(call.layers[str(call.sql.layer)], sql=call), query.page)
