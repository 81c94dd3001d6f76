"""One pass over the rows that a caller sees: do they match the spec, and how are they searched?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from geocontract.backends import checks, meshes, stored_shapes
from geocontract.backends.checks import Facts, Rows
from geocontract.backends.postgis import layer_tables, shapes, spatial_refs
from geocontract.backends.postgis.columns import StoredColumn, literal
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Join, Layer
from geocontract.geo import crs, crs_bounds

# Below this length an edge strays less than the least allowance, even at 85 degrees of latitude.
_SHORT_EDGE_M = 2000
_LEAST_BOW_M = 5.0
_MOST_LONG = 50
_LARGE_BYTES = 8000
_MOST_LARGE = 2000
_SHOWN = 6
# About a quarter of what ST_IsValid gets through.
_CHECKED_BYTES_PER_S = 10**7
_SIDES = ("XMin", "YMin", "XMax", "YMax")


def survey(
    transaction: Transaction,
    layer: Layer,
    scope: Mapping[str, Sequence[str]],
    locator: Table | None,
) -> Table:
    """`locator` is the layer that locates this one, as the same caller sees it."""
    origin = source(transaction, layer, scope, locator.origin if locator else None)
    checks.require(layer, key_problems(transaction, origin))
    table = Table(origin=origin, crs=layer.crs or LONLAT)
    facts = _scan(transaction, table)
    _check(transaction, table, facts)
    srid = origin.geometry_column.srid or facts["least_srid"]
    if facts["outside"] and (impossible := _impossible(transaction, table, facts)):
        origin = replace(origin, impossible=impossible)
        facts = _scan(transaction, replace(table, origin=origin))
    extent = None if facts["XMin"] is None else tuple(facts[side] for side in _SIDES)
    is_past = extent is not None and extent[2] > crs.WORLD_AND_ROUNDING[0]
    passes_180 = is_past and stored_shapes.is_in_degrees(layer.crs)
    table = Table(
        origin=replace(origin, is_curved=bool(facts["curved"]), passes_180=passes_180),
        # With no shape to give an SRID, any CRS will do.
        crs=locator.crs if locator else _in_database(table.crs, srid) if srid else LONLAT,
        rows=facts["rows"],
        shapeless=facts["shapeless"],
        is_hidden=not facts["rows"]
        and (origin.tables.is_hidden(transaction) or bool(locator and locator.is_hidden)),
        only_points=layer.kind == "point" and not (facts["multiple"] or passes_180),
        stored_bytes=facts["bytes"] or 0,
        extent=extent,
        in_domain=extent is None or _in_domain(layer.crs, extent),
    )
    if locator:
        bow_m = locator.long_bow_m if locator.is_geography else 0
        return replace(table, extent=locator.extent, in_domain=locator.in_domain, bow_m=bow_m)
    if layer.kind == "point":
        return table
    if facts["large"]:
        size = f"ST_MemSize({table.raw('t')})"
        select = f"""SELECT {table.id("t")}::text AS id FROM {table.source} t
          WHERE {size} > {_LARGE_BYTES} ORDER BY {size} DESC LIMIT {_MOST_LARGE}"""
        table = replace(table, large=tuple(row["id"] for row in transaction.records(select)))
    bows = _bows_m(transaction, table) if facts["long"] else []
    # A row is set apart only if that narrows the search for the rest by much.
    usual = 4 * max(bows[-1][1] if len(bows) > _MOST_LONG else 0, _LEAST_BOW_M)
    return replace(
        table,
        long=tuple(name for name, bow in bows if bow > usual),
        long_bow_m=max([_LEAST_BOW_M, *(bow for _, bow in bows)]),
        bow_m=max([_LEAST_BOW_M, *(bow for _, bow in bows if bow <= usual)]),
    )


def is_valid(transaction: Transaction, table: Table) -> bool:
    """Whether no shape needs a fix. False too if that is slow to learn, or would not last."""
    relation = table.origin.relation
    is_quick = 0 < table.stored_bytes < _CHECKED_BYTES_PER_S * transaction.deadline.remaining_s
    if not (is_quick and relation.has_row_ids) or relation.depends_on_caller:
        return False
    unfit = f"{table.located('t')} AND NOT {shapes.needs_no_fix(table.straight('t'))}"
    has_unfit = transaction.value(f"SELECT EXISTS (SELECT FROM {table.source} t WHERE {unfit})")
    return not (has_unfit or transaction.has_seen_a_write())


def source(
    transaction: Transaction,
    layer: Layer,
    scope: Mapping[str, Sequence[str]],
    locator: Source | None,
) -> Source:
    """Fails unless the tables declare what the spec says."""
    used = {each.join for each in (*layer.fields.values(), layer.located_by) if each}
    layer = replace(layer, joins={name: join for name, join in layer.joins.items() if name in used})
    tables = layer_tables.describe(transaction, layer)
    # A column that fixes no SRID leaves the matter to its rows.
    stored = replace(tables.stored, crs=tables.stored.crs or layer.crs)
    checks.require(layer, [*checks.judge(layer, stored), *tables.problems()])
    is_private = transaction.has_settings and tables.own.depends_on_caller
    return Source(tables=tables, locator=locator, scope=scope, is_private=is_private)


def key_problems(transaction: Transaction, origin: Source) -> Iterator[checks.Problem]:
    """A key that is there twice would make two rows of one."""
    layer, locator = origin.layer, origin.locator
    keyed: list[tuple[Join | Layer, str, StoredColumn]] = [
        (layer.joins[name], lookup.name, origin.key_of("t", name))
        for name, lookup in origin.tables.lookups.items()
        if layer.joins[name].key not in lookup.unique
    ]
    if locator:
        keyed.append((locator.layer, origin.places.sql, origin.place_key("t")))
    for holder, rows, key in keyed:
        repeated = f"""SELECT {key.text} AS value, count(*) - 1 AS n FROM {rows} t
          WHERE {key.sql} IS NOT NULL GROUP BY 1 HAVING count(*) > 1"""
        yield from checks.repeated_keys(holder, _counted(transaction, repeated))
    if locator:
        every_row = replace(origin.tables, layer=replace(layer, skips_other_geometries=False))
        key_of, rows = origin.unknown_key("t"), f"{replace(origin, tables=every_row).sql} t"
        select = (
            f"SELECT {key_of} AS value, count(*) AS n FROM {rows} WHERE {key_of} <> '' GROUP BY 1"
        )
        if unknown := _counted(transaction, select):
            features = f"(SELECT greatest(count(*), 1)::float8 FROM {locator.sql} t)"
            covered = f"count(DISTINCT {origin.place('t').sql}) / {features} AS covered"
            (found,) = transaction.records(f"SELECT count({key_of}), {covered} FROM {rows}")
            yield from checks.unknown_keys(layer, unknown, found["count"], found["covered"])


def _counted(transaction: Transaction, groups: str) -> Rows:
    select = (
        f"SELECT value, sum(n) OVER () AS rows FROM ({groups}) groups ORDER BY 1 LIMIT {_SHOWN}"
    )
    found = transaction.records(select)
    return Rows(int(found[0]["rows"]), values=[row["value"] for row in found]) if found else Rows()


def _in_database(system: Crs, srid: int) -> Crs:
    return system if system == srid else spatial_refs.SpatialRef(system, srid)


def _scan(transaction: Transaction, table: Table) -> dict[str, Any]:
    layer, origin, g, located = table.layer, table.origin, table.raw("t"), table.located("t")
    ids, is_constrained = table.id("t"), origin.id_column in origin.relation.unique
    fractions = [
        f"""CASE WHEN bool_or({all_of([is_fraction, *column.is_present(field)])})
          THEN {literal(field.name, "text")} END"""
        for field in layer.fields.values()
        if field.column and field.type == "integer"
        if (column := origin.column("t", field.column, field.join)).stored.type == "number"
        for is_fraction in [f"{column.sql} <> trunc({column.sql})"]
    ]
    reads_shapes, is_points = layer.has_own_geometry, layer.kind == "point"
    asks_srid = reads_shapes and not origin.geometry_column.srid
    asks_kind = reads_shapes and not origin.geometry_column.kind
    # Each fact, and whether the rows must be asked for it.
    wanted: dict[str, tuple[str, bool]] = {
        "rows": ("count(*)", True),
        "shapeless": (f"count(*) FILTER (WHERE ({located}) IS NOT TRUE)", True),
        "least_srid": (f"min(ST_SRID({g})) FILTER (WHERE {located})", asks_srid),
        "most_srid": (f"max(ST_SRID({g})) FILTER (WHERE {located})", asks_srid),
        **{
            str(kind): (f"count(*) FILTER (WHERE {located} AND ST_Dimension({g}) = {n})", asks_kind)
            for n, kind in enumerate(checks.KINDS)
        },
        "meshes": (f"bool_or(GeometryType({g}) ~* '^({'|'.join(meshes.WKB_TYPES)})')", asks_kind),
        "null_ids": (f"count(*) - count({ids})", not is_constrained),
        "repeated_ids": (
            f"count({ids}) - count(DISTINCT {ids})",
            table.ids_are_keys and not is_constrained,
        ),
        "fractions": (f"ARRAY[{', '.join(fractions)}]::text[]", True),
        "curved": (f"bool_or(GeometryType({g}) ~ 'CURVE|CIRCULAR|SURFACE')", not is_points),
        "multiple": (f"bool_or(ST_IsCollection({g}) OR ST_NPoints({g}) > 1)", is_points),
        "bytes": (f"sum(ST_MemSize({g}))", not is_points),
        "large": (f"bool_or(ST_MemSize({g}) > {_LARGE_BYTES})", not is_points),
        "long": (f"bool_or({_is_long(table)})", not is_points),
        "outside": (f"bool_or({_is_outside(table)})", reads_shapes),
        **{side: (f"ST_{side}(ST_Extent({g}))", reads_shapes) for side in _SIDES},
    }
    asked = [f'{fact if needed else "NULL"} AS "{name}"' for name, (fact, needed) in wanted.items()]
    return transaction.records(f"SELECT {', '.join(asked)} FROM {table.source} t")[0]


def _check(transaction: Transaction, table: Table, facts: dict[str, Any]) -> None:
    layer, srids = table.layer, {facts["least_srid"], facts["most_srid"]} - {None}
    # Two SRIDs for one CRS are still a mixture, since PostGIS will not compare them.
    crss = [spatial_refs.crs_of(transaction, min(srids), layer)] if len(srids) == 1 else srids
    found = Facts(
        crss=dict.fromkeys(crss, ""),
        meshes=Rows(facts["meshes"] or 0),
        null_ids=Rows(facts["null_ids"] or 0),
        repeated_ids=Rows(facts["repeated_ids"] or 0),
    )
    found.kinds.update({kind: Rows(facts[kind] or 0) for kind in checks.KINDS})
    _judge(table, found)
    unreadable = (field for field in layer.fields.values() if field.name in facts["fractions"])
    checks.require(layer, map(checks.unreadable_values, unreadable))


def _judge(table: Table, found: Facts) -> None:
    stored = replace(table.origin.tables.stored, crs=table.layer.crs)
    checks.require(table.layer, checks.judge_rows(table.layer, stored, found))


def _is_outside(table: Table) -> str:
    """A quick test that holds for every row with an impossible position, and for few others."""
    east, north = crs.WORLD_AND_ROUNDING
    box = [-east, -north, east + 180, north]
    if not stored_shapes.is_in_degrees(table.crs):
        xy = crs.transform(_grid(crs_bounds.of(table.crs)), LONLAT, table.crs)
        farthest = 2 * crs_bounds.HALF_THE_GLOBE_M / crs.unit_metres(table.crs)
        xy = xy[(np.abs(xy) < farthest).all(axis=1)]
        box = [*xy.min(axis=0).tolist(), *xy.max(axis=0).tolist()]
    envelope = f"ST_MakeEnvelope({', '.join(map(repr, box))})"
    return f"{table.located('t')} AND NOT {table.raw('t')} @ {envelope}"


def _impossible(transaction: Transaction, table: Table, facts: dict[str, Any]) -> tuple[str, ...]:
    g = table.raw("t")
    select = f"""SELECT Box2D({g})::text AS box, ST_AsBinary(ST_Points({g})) AS vertices
      FROM {table.source} t WHERE {_is_outside(table)}"""
    rows, suspects = transaction.records(select), Facts()
    vertices = np.array([row["vertices"] for row in rows], dtype=object)
    judged = stored_shapes.shapes(vertices, table.crs, suspects, str)
    found = Facts(impossible=suspects.impossible)
    placed = facts["rows"] - facts["shapeless"] - found.impossible.count
    found.kinds[table.layer.kind] = Rows(placed)
    _judge(table, found)
    return tuple({row["box"] for row, shape in zip(rows, judged, strict=True) if shape is None})


def _is_long(table: Table) -> str:
    short = _SHORT_EDGE_M / crs.unit_metres(table.crs)
    return f"{shapes.diagonal(table.raw('t'))} > {short!r}"


def _bows_m(transaction: Transaction, table: Table) -> list[tuple[str, float]]:
    """The ids of the rows whose edges, read as geodesics, may stray most, and how far they may."""
    lonlat = table.measures.lonlat(f"ST_Force2D({table.straight('t')})")
    # Four times the sagitta, and in any case no point of an edge is farther than this from an end.
    bow = """least(metres / 2, metres ^ 2 / (2 * 6.3e6)
        * (1 + tand(least(89.9, poleward + metres / 2e5))))"""
    # A ring that jumps the antimeridian may also hold a pole, which its box leaves out.
    jump = f"""CASE WHEN jumps THEN greatest(metres / 2,
        (ST_Dimension(shape) = 2)::int * (90 - poleward) * {crs.METRES_PER_DEGREE}) END"""
    select = f"""SELECT id, greatest({bow}, {jump}, 0) AS bow
      FROM (SELECT {table.id("t")}::text AS id, {lonlat} AS shape FROM {table.source} t
            WHERE {_is_long(table)} OFFSET 0) long,
      LATERAL (SELECT greatest(ST_YMax(shape), -ST_YMin(shape)) AS poleward,
          bool_or(ST_XMax(geom) - ST_XMin(geom) > 180) AS jumps,
          1.01 * max(ST_DistanceSphere(ST_StartPoint(geom), ST_EndPoint(geom))) AS metres
        FROM ST_DumpSegments(shape)) edge
      WHERE metres IS NOT NULL ORDER BY bow DESC LIMIT {_MOST_LONG + 1}"""
    return [(row["id"], row["bow"]) for row in transaction.records(select)]


def _grid(box: Sequence[float]) -> crs.Floats:
    x, y = np.meshgrid(np.linspace(box[0], box[2], 5), np.linspace(box[1], box[3], 5))
    return np.column_stack([x.ravel(), y.ravel()])


def _in_domain(system: Crs, extent: Sequence[float]) -> bool:
    lonlat = crs.transform(_grid(extent), system, LONLAT)
    lonlat = lonlat[np.isfinite(lonlat).all(axis=1)]
    west, south, east, north = crs_bounds.of(system)
    lon, lat = np.clip(lonlat, (-180, -90), (180, 90)).T
    return bool((((lon - west) % 360 <= east - west) & (lat >= south) & (lat <= north)).all())
