"""The statement that answers each kind of query. Counting and paging happen in the database."""

from geocontract.backends.postgis import geo, joins
from geocontract.backends.postgis.rows import ROW, Rows
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.geo import crs_bounds
from geocontract.query.queries import Find, Page, Relate
from geocontract.query.selections import Relation, Selection, Shape, Target


def features(query: Find, compiler: Compiler) -> Statement:
    """Rows of matched, id, distance and then the fields. An empty page is one row of nulls."""
    selection, statement = query.selection, compiler.statement
    table = compiler.table_of(selection.layer)
    order, distance = "_id, _key", "NULL::float8"
    if selection.relation:
        source = f"FROM {compiler.match(selection, measured=query.by_distance)}"
        chosen = f"SELECT * {source}"
        if query.by_distance:
            order, distance = f"_distance, {order}", "page._distance"
    else:
        rows = compiler.rows(selection, driving=True)
        source = f"FROM {table.source} {ROW} WHERE {all_of(rows.conditions)}"
        columns = f"{table.key(ROW)} AS _key, {table.sortable_id(ROW)} AS _id"
        if query.order_by:
            columns += f", {table.value(ROW, query.order_by)} AS _rank"
            order = f"_rank {'DESC' if query.descending else 'ASC'} NULLS LAST, {order}"
        chosen = f"SELECT {columns} {source}"
    # Fields, which may be costly to measure, are read for the page alone.
    values = [table.value(ROW, field) for field in selection.layer.fields.values()]
    fields = (
        f"SELECT {', '.join(values)} FROM {table.source} {ROW} WHERE {table.key(ROW)} = page._key"
    )
    ordered = ", ".join(f"page.{term}" for term in order.split(", "))
    return statement.finish(f"""SELECT total.matched, page._id, {distance}, fields.*
FROM (SELECT count(*) AS matched {source}) total
LEFT JOIN ({chosen} ORDER BY {order} {_paging(query.page, statement)}) page ON true
LEFT JOIN LATERAL ({fields} LIMIT 1) fields ON true
ORDER BY {ordered}""")


def pairs(query: Relate, compiler: Compiler) -> Statement:
    """Rows of matched, left id and label, right id and label, and distance."""
    statement, right = compiler.statement, compiler.table_of(query.right.layer)
    enough = statement.bind(query.enough, "bigint")
    # With no radius every left feature has a partner, so they can be counted without finding it.
    unlimited = query.predicate == "nearest" and query.radius_m is None
    certain = unlimited and compiler.size(query.right) > right.shapeless + 1
    measures = query.predicate in DISTANCE_PREDICATES
    metres = statement.bind(crs_bounds.cap_m(query.radius_m), "float8") if measures else ""
    order = joins.PAIR_ORDER
    if certain:
        end = statement.bind(query.page.end, "bigint")
        first = compiler.probes(query.left, in_order=True, limit=end)
        listed = statement.step("pairs", compiler.nearest_pairs(first, metres, query.right))
        lefts = _present(compiler.rows(query.left, driving=True), True)
        counted = f"({lefts} LIMIT {enough}) lefts"
    else:
        found = compiler.pairs(query.left, query.predicate, metres, query.right, enough)
        counted = listed = statement.step("pairs", found)
    return statement.finish(f"""SELECT matched, a_id, a_label, b_id, b_label, distance
FROM (SELECT count(*) AS matched FROM {counted}) total
LEFT JOIN (SELECT * FROM {listed} {order} {_paging(query.page, statement)}) page ON true
{order}""")


def distance(one: Target, other: Target, compiler: Compiler) -> Statement:
    few, many = sorted((one, other), key=lambda t: (isinstance(t, Selection), compiler.size(t)))
    if isinstance(many, Shape) or compiler.size(many) <= 1:
        ends = f"({compiler.probes(few).sql}) a, ({compiler.probes(many).sql}) b"
        metres = geo.distance("a.ground", "b.ground")
        return compiler.statement.finish(f"SELECT min({metres}) FROM {ends}")
    found = compiler.nearest(many, Relation("nearest", few, count=1))
    metres = f"(SELECT _distance FROM ({found}) closest)"
    if isinstance(few, Selection) and few.layer is many.layer:
        # A search never pairs a feature with itself, but one that is at both ends is 0 away.
        shared = Rows(compiler.table_of(few.layer), [])
        for end in (few, many):
            shared = shared.where(all_of(compiler.rows(end, driving=True).conditions))
        metres = f"CASE WHEN EXISTS ({_present(shared, True)}) THEN 0 ELSE {metres} END"
    return compiler.statement.finish(f"SELECT {metres}")


def shapes(selection: Selection, compiler: Compiler) -> Statement:
    probes = compiler.rows(selection, driving=True).probes(in_order=True, located_only=False)
    wkb = "CASE WHEN NOT ST_IsEmpty(shape) THEN ST_AsBinary(ST_Force2D(shape)) END"
    return compiler.statement.finish(f"SELECT {wkb} FROM ({probes.sql}) p ORDER BY _id, _key")


def count(selection: Selection, compiler: Compiler, *, located: bool, most: int) -> Statement:
    present = _present(compiler.rows(selection, driving=True), located)
    limit = compiler.statement.bind(most, "bigint")
    return compiler.statement.finish(f"SELECT count(*) FROM ({present} LIMIT {limit}) counted")


def _present(rows: Rows, located: bool) -> str:
    rows = rows.where(rows.table.located(ROW)) if located else rows
    return f"SELECT FROM {rows.table.source} {ROW} WHERE {all_of(rows.conditions)}"


def _paging(page: Page, statement: Statement) -> str:
    limit, offset = statement.bind(page.limit, "bigint"), statement.bind(page.offset, "bigint")
    return f"LIMIT {limit} OFFSET {offset}"
