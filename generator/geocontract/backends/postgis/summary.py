"""The statement that counts and totals: overall, by value, and per zone."""

from geocontract.backends.postgis import geo, joins
from geocontract.backends.postgis.joins import Overlay
from geocontract.backends.postgis.rows import PROBE, ROW
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.contract.layers import Field
from geocontract.geo import crs_bounds
from geocontract.query.queries import Summarise
from geocontract.query.selections import Selection


def statement(query: Summarise, compiler: Compiler) -> Statement:
    """Rows of: groups matched; overall count and metrics; zone id, label, value, count, metrics."""
    sql, table = compiler.statement, compiler.table_of(query.selection.layer)
    fields = list({metric.field.name: metric.field for metric in query.metrics}.values())
    column = {field.name: f"m{index}" for index, field in enumerate(fields)}
    clipped = next((f for f in fields if f.column is None), None)
    if query.zones is None or query.radius_m is not None:
        clipped = None
    read = [f"{table.value(ROW, f)} AS {column[f.name]}" for f in fields if f is not clipped]
    read.append(f"{table.value(ROW, query.group_by) if query.group_by else 'NULL::text'} AS _value")

    figures = ["count(_key) AS figure"]
    for index, metric in enumerate(query.metrics):
        values = column[metric.field.name]
        figure = {"sum": f"coalesce(sum({values}), 0)", "mean": f"avg({values})::float8"}
        figures.append(f"{figure.get(metric.stat, f'{metric.stat}({values})')} AS figure{index}")
    aggregates = ", ".join(figures)

    if query.zones is None:
        conditions = all_of(compiler.rows(query.selection, driving=True).conditions)
        select = f"SELECT 1 AS _key, {', '.join(read)} FROM {table.source} {ROW} WHERE {conditions}"
        members = once = sql.step("members", select) if query.group_by else f"({select})"
        grouped = f"""SELECT 0 AS zone, NULL AS zone_id, NULL AS zone_label, _value, {aggregates}
    FROM {members} members WHERE {query.group_by is not None} GROUP BY _value"""
    else:
        zones, members, once = _zoned(query, compiler, read, column, clipped)
        grouped = f"""SELECT zone, zone_id, zone_label, _value, {aggregates}
    FROM (SELECT zone, _id AS zone_id, _label AS zone_label FROM {zones}) zones
    LEFT JOIN {members} USING (zone) GROUP BY 1, 2, 3, 4"""
    groups = sql.step("groups", grouped)
    size = "figure0" if query.metrics else "figure"
    order = f"page.{size} DESC NULLS LAST, page.zone, page._value NULLS LAST"
    shown = ", ".join(f"page.{figure.rpartition(' ')[2]}" for figure in figures)
    limit = sql.bind(query.limit, "bigint")
    return sql.finish(f"""SELECT (SELECT count(*) FROM {groups}), overall.*,
  page.zone_id, page.zone_label, page._value, {shown}
FROM (SELECT {aggregates} FROM {once} once) overall
LEFT JOIN (SELECT * FROM {groups} page ORDER BY {order} LIMIT {limit}) page ON true
ORDER BY {order}""")


def _zoned(
    query: Summarise,
    compiler: Compiler,
    read: list[str],
    column: dict[str, str],
    clipped: Field | None,
) -> tuple[str, str, str]:
    """The zones, their members, and each member once."""
    assert query.zones
    sql, selection = compiler.statement, query.selection
    is_single = compiler.size(query.zones) <= 1
    large = None
    if is_single:
        rows = compiler.rows(selection)
    elif query.radius_m is not None and compiler.table_of(selection.layer).large:
        rows, large = compiler.by_size(selection, may_copy=False)
    else:
        rows = compiler.searchable(selection, may_copy=False)
    if isinstance(query.zones, Selection):
        probes = compiler.rows(query.zones, driving=True).probes(located_only=False)
    else:
        probes = compiler.probes(query.zones)
    overlay = Overlay(probes, "intersects", rows)
    if query.radius_m is None:
        outer, inner, shape = overlay.probes_sql, overlay.matches(read), "moved"
    else:
        radius = sql.bind(query.radius_m, "float8")
        outer, inner, shape = probes.sql, joins.within(probes, radius, rows, read), "shape"
    numbered = f"SELECT row_number() OVER (ORDER BY _id, _key) AS zone, * FROM ({outer}) listed"
    zones = sql.step("zones", numbered)
    located = f"(SELECT * FROM {zones} WHERE NOT ST_IsEmpty({shape}) OFFSET 0) {PROBE}"
    pairs = f"FROM {located},\n    LATERAL ({inner}) found"
    unclipped = [name for field, name in column.items() if not clipped or field != clipped.name]
    kept = ", ".join(f"found.{name}" for name in ["_key", "_value", *unclipped])
    if clipped is None:
        listed = f"SELECT {PROBE}.zone, {kept} {pairs}"
        if large:
            reach = joins.reaching(probes, radius, large)
            boxed = sql.step("boxed", f"SELECT zone, _key, {reach} FROM {located}")
            key = large.table.key(ROW)
            listed += f"""
  UNION ALL SELECT zone, {kept} FROM ({joins.in_reach(probes, boxed, "zone", large)}) near
  JOIN (SELECT {key} AS _key, {", ".join(read)} FROM {large.table.source} {ROW}
    WHERE {key} = ANY(ARRAY(SELECT _key FROM {large.copy})) OFFSET 0) found USING (_key)
  WHERE _distance <= {radius}"""
        members = sql.step("members", listed)
        return zones, members, f"(SELECT DISTINCT ON (_key) * FROM {members})"

    kind, part = rows.table.layer.geometry, column[clipped.name]

    def inside(zone: str) -> str:
        dimension = crs_bounds.DIMENSIONS[kind]
        piece = f"ST_CollectionExtract(ST_Intersection(_shape, {zone}), {dimension + 1})"
        return geo.size(piece, overlay.epsg, kind, clipped)

    whole = geo.size("_shape", overlay.epsg, kind, clipped)
    members = sql.step(
        "members",
        f"""SELECT {PROBE}.zone, {kept}, covered, CASE WHEN NOT covered THEN _shape END AS _shape,
    CASE WHEN covered THEN {whole} ELSE {inside(f"{PROBE}.moved")} END AS {part}
  {pairs}, LATERAL (SELECT ST_Covers({PROBE}.moved, _shape) AS covered OFFSET 0) test""",
    )
    # Only a feature that several zones cut, and none covers, needs their union.
    shared = sql.step(
        "shared",
        f"""SELECT _key, array_agg(zone ORDER BY zone) AS among, (array_agg(_shape))[1] AS _shape
  FROM {members} GROUP BY _key HAVING count(*) > 1 AND NOT bool_or(covered)""",
    )
    unions = sql.step(
        "unions",
        f"""SELECT among, ST_Union(moved) AS around
  FROM (SELECT DISTINCT among FROM {shared}) sets, unnest(among) zone JOIN {zones} USING (zone)
  GROUP BY among""",
    )
    joined = sql.step(
        "joined",
        f"SELECT _key, {inside('around')} AS size FROM {shared} JOIN {unions} USING (among)",
    )
    others = "".join(f"{name}, " for name in unclipped)
    once = f"""(SELECT DISTINCT ON (_key) _key, {others}coalesce(size, {part}) AS {part}
  FROM {members} LEFT JOIN {joined} USING (_key) ORDER BY _key, covered DESC)"""
    return zones, members, once
