"""One pass over the rows that a caller sees: do they match the spec, and how are they searched?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from geocontract.backends import checks, meshes
from geocontract.backends.checks import Facts, Rows
from geocontract.backends.postgis import shapes, system_catalog
from geocontract.backends.postgis.source import Source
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
_SIDES = ("XMin", "YMin", "XMax", "YMax")


def survey(
    transaction: Transaction,
    layer: Layer,
    scope: Mapping[str, Sequence[str]],
    locator: Table | None,
) -> Table:
    """`locator` is the layer that locates this one, as the same caller sees it."""
    table = Table(origin=_source(transaction, layer, scope, locator))
    _check_keys(transaction, table.origin)
    facts = _scan(transaction, table)
    _check(table, facts)
    origin = replace(table.origin, is_curved=bool(facts["curved"]))
    if not locator:
        impossible = _impossible(transaction, table, facts) if facts["outside"] else ()
        if impossible:
            facts = _scan(transaction, Table(origin=replace(origin, impossible=impossible)))
        passes_180 = (
            crs.is_geographic(layer.crs) and (facts["XMax"] or 0) > crs.WORLD_AND_ROUNDING[0]
        )
        origin = replace(origin, impossible=impossible, passes_180=passes_180)
    extent = None if facts["XMin"] is None else tuple(facts[side] for side in _SIDES)
    table = Table(
        origin=origin,
        rows=facts["rows"],
        shapeless=facts["shapeless"],
        is_hidden=not facts["rows"] and _is_hidden(transaction, origin),
        only_points=layer.geometry == "point" and not (facts["multiple"] or origin.passes_180),
        extent=extent,
        in_domain=extent is None or _in_domain(layer.crs, extent),
    )
    if locator:
        bow_m = locator.long_bow_m if locator.is_geography else 0
        return replace(table, extent=locator.extent, in_domain=locator.in_domain, bow_m=bow_m)
    if layer.geometry == "point":
        return table
    if facts["large"]:
        size = f"ST_MemSize({table.raw('t')})"
        select = f"""SELECT {table.id("t")}::text FROM {table.source} t
          WHERE {size} > {_LARGE_BYTES} ORDER BY {size} DESC LIMIT {_MOST_LARGE}"""
        table = replace(table, large=tuple(name for (name,) in transaction.rows(select)))
    bows = _bows_m(transaction, table) if facts["long"] else []
    # A row is set apart only if that narrows the search for the rest by much.
    usual = 4 * max(bows[-1][1] if len(bows) > _MOST_LONG else 0, _LEAST_BOW_M)
    return replace(
        table,
        long=tuple(name for name, bow in bows if bow > usual),
        long_bow_m=max([_LEAST_BOW_M, *(bow for _, bow in bows)]),
        bow_m=max([_LEAST_BOW_M, *(bow for _, bow in bows if bow <= usual)]),
    )


def _source(
    transaction: Transaction,
    layer: Layer,
    scope: Mapping[str, Sequence[str]],
    locator: Table | None,
) -> Source:
    relation = system_catalog.describe(transaction, layer)
    used = {each.join for each in (*layer.fields.values(), layer.located_by) if each}
    lookups = {n: system_catalog.describe(transaction, layer, n) for n in layer.joins if n in used}
    geometry = locator.origin.geometry_column if locator else relation.geometry_column(layer)
    stored = checks.Stored(
        columns=relation.columns,
        crs=geometry.srid or layer.crs,
        kind=None if layer.skips_other_geometries else geometry.kind,
        joins={name: lookup.columns for name, lookup in lookups.items()},
        needs_id=relation.primary_key is None,
    )
    joins = {name: layer.joins[name] for name in lookups}
    checks.require(layer, checks.judge(replace(layer, joins=joins), stored))
    return Source(
        layer=layer,
        relation=relation,
        id_column=layer.id or relation.primary_key or "",
        geometry_column=geometry,
        lookups=lookups,
        locator=locator.origin if locator else None,
        scope=scope,
    )


def _check_keys(transaction: Transaction, origin: Source) -> None:
    """A key that is there twice would make two rows of one."""
    keyed: list[tuple[Join | Layer, str, Any]] = [
        (origin.layer.joins[name], lookup.name, origin.key_of("t", name))
        for name, lookup in origin.lookups.items()
        if origin.layer.joins[name].key not in lookup.unique
    ]
    if (locator := origin.locator) and locator.id_column not in locator.relation.unique:
        keyed.append((locator.layer, locator.sql, locator.column("t", locator.id_column)))
    for source, rows, key in keyed:
        select = f"SELECT count({key.sql}) - count(DISTINCT {key.text}) FROM {rows} t"
        repeats = Rows(transaction.rows(select)[0][0])
        checks.require(origin.layer, checks.repeated_keys(source, repeats))


def _scan(transaction: Transaction, table: Table) -> dict[str, Any]:
    layer, origin, g, located = table.layer, table.origin, table.raw("t"), table.located("t")
    ids, is_constrained = table.id("t"), origin.id_column in origin.relation.unique
    fractions = [
        " AND ".join([f"{column.sql} <> trunc({column.sql})", *column.is_present(field)])
        for field in layer.fields.values()
        if field.column and field.type == "integer"
        if (column := origin.column("t", field.column, field.join)).stored.type == "number"
    ]
    reads_shapes, is_points = not origin.locator, layer.geometry == "point"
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
        "null_ids": (f"count({ids}) < count(*)", not is_constrained),
        "repeated_ids": (
            f"count(DISTINCT {ids}) < count({ids})",
            table.ids_are_keys and not is_constrained,
        ),
        "fractions": (f"bool_or({' OR '.join(fractions)})", bool(fractions)),
        "unplaced": (f"avg({origin.names_a_feature('t')}::int) < 0.5", not reads_shapes),
        "curved": (f"bool_or(GeometryType({g}) ~ 'CURVE|CIRCULAR|SURFACE')", not is_points),
        "multiple": (f"bool_or(ST_IsCollection({g}) OR ST_NPoints({g}) > 1)", is_points),
        "large": (f"bool_or(ST_MemSize({g}) > {_LARGE_BYTES})", not is_points),
        "long": (f"bool_or({_is_long(table)})", not is_points),
        "outside": (f"bool_or({_is_outside(table)})", reads_shapes),
        **{side: (f"ST_{side}(ST_Extent({g}))", reads_shapes) for side in _SIDES},
    }
    asked = [f'{fact if needed else "NULL"} AS "{name}"' for name, (fact, needed) in wanted.items()]
    return transaction.records(f"SELECT {', '.join(asked)} FROM {table.source} t")[0]


def _check(table: Table, facts: dict[str, Any]) -> None:
    layer = table.layer
    found = Facts(
        crss={
            facts[key] or None: "" for key in ("least_srid", "most_srid") if facts[key] is not None
        },
        meshes=Rows(bool(facts["meshes"])),
        null_ids=Rows(bool(facts["null_ids"])),
        repeated_ids=Rows(bool(facts["repeated_ids"])),
    )
    found.kinds.update({kind: Rows(facts[kind] or 0) for kind in checks.KINDS})
    stored = checks.Stored(columns={}, crs=layer.crs, needs_distinct_ids=True)
    checks.require(layer, checks.judge_rows(layer, stored, found))
    if facts["unplaced"]:
        checks.require(layer, checks.unknown_keys(layer, Rows(1), 1))
    if facts["fractions"]:
        raise checks.mismatch(layer, "an integer field holds a fraction")


def _is_hidden(transaction: Transaction, origin: Source) -> bool:
    return any(
        each.relation.hides_rows
        and not transaction.rows(f"SELECT FROM {each.relation.name} LIMIT 1")
        for each in (origin, origin.locator)
        if each
    )


def _is_outside(table: Table) -> str:
    """A quick test that holds for every row with an impossible position, and for few others."""
    east, north = crs.WORLD_AND_ROUNDING
    box = [-east, -north, east + 180, north]
    if not crs.is_geographic(table.crs):
        xy = crs.transform(_grid(crs_bounds.of(table.crs)), LONLAT, table.crs)
        xy = xy[np.isfinite(xy).all(axis=1)]
        box = [*xy.min(axis=0).tolist(), *xy.max(axis=0).tolist()]
    envelope = f"ST_MakeEnvelope({', '.join(map(repr, box))})"
    return f"{table.located('t')} AND NOT {table.raw('t')} @ {envelope}"


def _impossible(transaction: Transaction, table: Table, facts: dict[str, Any]) -> tuple[str, ...]:
    import shapely

    g = table.raw("t")
    select = f"""SELECT Box2D({g})::text, ST_AsBinary(ST_Points({g}))
      FROM {table.source} t WHERE {_is_outside(table)}"""
    rows = transaction.rows(select)
    xy, owners = shapely.get_coordinates(shapely.from_wkb([r[1] for r in rows]), return_index=True)
    lon, lat = crs.transform(xy, table.crs, LONLAT).T
    east, north = crs.WORLD_AND_ROUNDING
    is_possible = (lon >= -east) & (lon <= east + 180) & (np.abs(lat) <= north)
    impossible = np.unique(owners[~is_possible]).tolist()
    if 2 * len(impossible) > facts["rows"] - facts["shapeless"]:
        problem = f"it holds positions that cannot be in {crs.name(table.crs)}"
        raise checks.mismatch(table.layer, problem)
    return tuple({rows[at][0] for at in impossible})


def _is_long(table: Table) -> str:
    short = _SHORT_EDGE_M / crs.unit_metres(table.crs)
    return f"{shapes.diagonal(table.raw('t'))} > {short!r}"


def _bows_m(transaction: Transaction, table: Table) -> list[tuple[Any, ...]]:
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
    return transaction.rows(select)


def _grid(box: Sequence[float]) -> crs.Floats:
    x, y = np.meshgrid(np.linspace(box[0], box[2], 5), np.linspace(box[1], box[3], 5))
    return np.column_stack([x.ravel(), y.ravel()])


def _in_domain(system: Crs, extent: Sequence[float]) -> bool:
    lonlat = crs.transform(_grid(extent), system, LONLAT)
    lonlat = lonlat[np.isfinite(lonlat).all(axis=1)]
    west, south, east, north = crs_bounds.of(system)
    lon, lat = np.clip(lonlat, (-180, -90), (180, 90)).T
    return bool((((lon - west) % 360 <= east - west) & (lat >= south) & (lat <= north)).all())
