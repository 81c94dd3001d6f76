"""The statements that list features and pairs. Counting and paging happen in the database."""

from dataclasses import replace

from geocontract.backends.postgis import boxes, measures
from geocontract.backends.postgis.joins import NEAREST_FIRST, PAIR_ORDER, Join
from geocontract.backends.postgis.rows import Rows
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.backends.postgis.table import ROW, Table
from geocontract.contract.layers import LONLAT
from geocontract.geo import crs_bounds
from geocontract.query.queries import Find, Relate
from geocontract.query.selections import Page, Shape, Target

# Up to this many features, it is quicker to measure all than to find those of the page first.
_MEASURED = 2000


def features(query: Find, compiler: Compiler) -> str:
    """Columns matched, id, distance, lon, lat and field0 on. An empty page has no id, or no row."""
    selection, statement = query.selection, compiler.statement
    table, order, ranks = compiler.table_of(selection.layer), "_id, _key", {}
    order = f"_distance, {order}" if query.by_distance else order
    if query.order_by:
        ranks["_rank"] = table.value(query.order_by)
        order = f"{_by_rank(query)}, {order}"
    elif flat := _around_a_point(query, table, compiler):
        return flat
    if selection.relation is None or selection.is_planned:
        counted = listed = f"({compiler.rows(selection).with_columns(**ranks).select()})"
    elif selection.relation.predicate == "dwithin":
        counted, listed = _within(query, compiler.relation(selection, **ranks))
    else:
        counted = listed = statement.step("match", compiler.matches(selection, **ranks))

    # Fields, which may be costly to measure, are read for the page alone.
    centroid = table.measures.centroid(table.geometry)
    distance, page = "_distance" if query.by_distance else "NULL", paging(query.page, statement)
    return f"""SELECT matched, _id AS id, {distance} AS distance, fields.*
FROM (SELECT count(*) AS matched FROM {counted} counted) total
LEFT JOIN (SELECT * FROM {listed} listed ORDER BY {order} {page}) page ON true
LEFT JOIN LATERAL (SELECT {_fields(query, table)}
  FROM {table.source} {ROW}, LATERAL (SELECT {centroid} AS centroid OFFSET 0) found
  WHERE {table.key} = page._key LIMIT 1) fields ON true
ORDER BY {order}"""


def _fields(query: Find, table: Table) -> str:
    """Of a row, and of its `found.centroid`. That is not measured unless it is read."""
    values = [
        measures.coordinate("found.centroid", field) if field.centroid else table.value(field)
        for field in query.fields.values()
    ]
    columns = [f"{value} AS field{number}" for number, value in enumerate(values)]
    position = ["ST_X(found.centroid) AS lon", "ST_Y(found.centroid) AS lat"]
    return ", ".join(columns + position if query.with_centroids else columns)


def _around_a_point(query: Find, table: Table, compiler: Compiler) -> str | None:
    """The first page of points in a radius, as one flat SELECT, which is far quicker to plan."""
    selection, relation, bind = query.selection, query.selection.relation, compiler.statement.bind
    if not (relation and relation.predicate == "dwithin" and relation.azimuth is None):
        return None
    point, radius_m = relation.target, crs_bounds.cap_m(relation.radius_m)
    if not (isinstance(point, Shape) and (point.geometry["type"], point.epsg) == ("Point", LONLAT)):
        return None
    is_plain = table.only_points and table.in_domain and not table.is_geography
    if not (is_plain and query.page.limit) or query.page.offset or selection.is_planned:
        return None
    lon, lat = map(float, point.geometry["coordinates"][:2])
    if not (box := boxes.around_point(lon, lat, radius_m + 0.001, table.crs, bind)):
        return None
    spot, tests = table.measures.lonlat(table.raw), [f"{table.stored} && {box}"]
    if selection.where or selection.among:
        rows = compiler.rows(replace(selection, relation=None)).by_place()
        tests += [*rows.conditions, *rows.listed]
    origin = f"ST_Point({bind(lon, 'float8')}, {bind(lat, 'float8')}, {LONLAT})::geography"
    return f"""SELECT count(*) OVER () AS matched, {table.id.sortable} AS id, found.distance,
  {_fields(query, table)}
FROM {table.source} {ROW}, LATERAL (
  SELECT {spot} AS centroid, {measures.distance(origin, f"{spot}::geography")} AS distance
  OFFSET 0) found
WHERE {all_of(tests)} AND found.distance <= {bind(radius_m, "float8")}
ORDER BY distance, id, {table.key} LIMIT {bind(query.page.limit, "bigint")}"""


def _by_rank(query: Find) -> str:
    return f"_rank {'DESC' if query.descending else 'ASC'} NULLS LAST"


def _within(query: Find, join: Join) -> tuple[str, str]:
    """All that are within a radius, to be counted, and enough to fill the page, measured."""
    statement, a, b = join.statement, join.a, join.b
    assert a.table
    if a.table.rows <= _MEASURED or (a.is_points and b.count() <= 1 and not b.has_large):
        match = statement.step("match", join.closest())
        return match, match
    match, end = statement.step("match", join.matches()), statement.bind(query.page.end, "bigint")
    first = f"{NEAREST_FIRST} LIMIT {end}"
    if query.order_by:
        first = f"ORDER BY {_by_rank(query)} FETCH FIRST ({end}) ROWS WITH TIES"
    some = a.among(f"{a.key} IN (SELECT _key FROM {match} {first})", lambda: query.page.end)
    measured = f"({replace(join, a=some).closest()})"
    if query.order_by:
        return match, measured
    # Those were chosen by an estimate, but nothing on the page is farther than the last of them.
    bound = statement.step("bound", f"SELECT max(_distance) AS metres FROM {measured} measured")
    near = a.among(f"{a.key} IN (SELECT _key FROM {match})", a.count)
    return match, f"({replace(join, a=near, metres=f'(SELECT metres FROM {bound})').closest(end)})"


def pairs(query: Relate, compiler: Compiler) -> str:
    """The columns of a pair, and matched. An empty page is a row of nulls."""
    statement = compiler.statement
    a, b = compiler.labelled(query.left), compiler.labelled(query.right)
    join = compiler.join(a, query.predicate, b, query.radius_m)
    enough = statement.bind(query.enough, "bigint")
    if query.predicate != "nearest":
        counted = listed = statement.step("pairs", join.first_pairs(enough))
    elif query.radius_m is None and compiler.count(b.located(), 2) > 1:
        # Every left feature has a partner, so they can be counted without finding it.
        first = a.in_order(statement.bind(query.page.end, "bigint"))
        listed = f"({replace(join, a=first).nearest_pairs()})"
        counted = f"({a.located().select()} LIMIT {enough})"
    else:
        found = replace(join, a=a.in_order()).nearest_pairs()
        counted = listed = statement.step("pairs", f"{found} LIMIT {enough}")
    return f"""SELECT * FROM (SELECT count(*) AS matched FROM {counted} counted) total
LEFT JOIN (SELECT * FROM {listed} listed {PAIR_ORDER} {paging(query.page, statement)}) page ON true
{PAIR_ORDER}"""


def distance(one: Target, other: Target, compiler: Compiler) -> str:
    """The column distance, between the closest points."""
    ends = map(compiler.rows, (one, other))
    few, many = sorted(ends, key=lambda rows: (rows.table is not None, rows.count()))
    join = compiler.join(many, "nearest", few, None)
    found = join.nearest(1) if many.count() > 1 else join.closest()
    metres = f"(SELECT min(_distance) FROM ({found}) closest)"
    if join.is_self_join:
        # A search never pairs a feature with itself, but one that is at both ends is 0 away.
        shared = many.located().where(*few.conditions, *few.listed)
        metres = f"CASE WHEN EXISTS ({shared.select()}) THEN 0 ELSE {metres} END"
    return f"SELECT {metres} AS distance"


def shapes(rows: Rows, limit: int | None = None) -> str:
    """The columns of the rows, and wkb, in order of id."""
    first = f"{rows.select(raw=rows.raw)} ORDER BY _id, _key LIMIT {limit or 'ALL'}"
    wkb = f"CASE WHEN NOT ST_IsEmpty(raw) THEN ST_AsBinary(ST_Force2D({rows.shape('raw')})) END"
    return (
        f"SELECT {', '.join(rows.columns)}, {wkb} AS wkb FROM ({first}) listed ORDER BY _id, _key"
    )


def paging(page: Page, statement: Statement) -> str:
    limit, offset = statement.bind(page.limit, "bigint"), statement.bind(page.offset, "bigint")
    return f"LIMIT {limit} OFFSET {offset}"
