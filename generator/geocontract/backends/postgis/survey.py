"""One pass over a table, on first use: does it match the spec, and how must it be searched?"""

from dataclasses import replace
from typing import Any

import numpy as np
from psycopg import Connection, RawCursor

from geocontract.backends import checks, meshes
from geocontract.backends.postgis import geo, system_catalog
from geocontract.backends.postgis.statement import quoted
from geocontract.backends.postgis.table import Table
from geocontract.contract.layers import LONLAT, Layer
from geocontract.geo import crs, crs_bounds

# Below this length an edge strays less than the least allowance, even at 85 degrees of latitude.
_SHORT_EDGE_M = 2000
_LEAST_BOW_M = 5.0
_LARGE_BYTES = 8000
_MOST_LARGE = 2000


def survey(connection: Connection[Any], layer: Layer) -> Table:
    relation = system_catalog.describe(connection, layer)
    checks.check(layer, replace(relation.stored, epsg=relation.stored.epsg or layer.epsg))
    id_column = layer.id or relation.stored.key
    if id_column is None:
        raise checks.mismatch(layer, "it has no one-column primary key, so the spec must give `id`")
    table = Table(layer=layer, relation=relation, id_column=id_column)
    facts = _scan(connection, table)

    if facts["least_srid"] != facts["most_srid"]:
        mixed = f"{facts['least_srid']} and {facts['most_srid']}"
        raise checks.mismatch(layer, f"its geometry column mixes frames, among them {mixed}")
    if facts["least_srid"] is not None:
        checks.check(layer, replace(relation.stored, epsg=facts["least_srid"] or None))
    problems = {
        f"none of its features is a {layer.geometry}": facts["of_kind"] is False,
        meshes.PROBLEM: facts["meshes"],
        "some features have no id": facts["null_ids"],
        "its ids repeat": facts["repeated_ids"],
        "an integer field holds a fraction": facts["fractions"],
    }
    if any(problems.values()):
        raise checks.mismatch(layer, *(problem for problem, found in problems.items() if found))
    table = replace(
        table,
        # Unless a constraint says so, ids that are distinct today need not be tomorrow.
        ids_are_unique=id_column in relation.unique or not relation.has_row_ids,
        rows=facts["rows"],
        shapeless=facts["shapeless"],
        is_curved=bool(facts["curved"]),
        only_points=layer.geometry == "point" and not facts["multiple"],
        in_domain=facts["x0"] is None
        or _in_domain(layer, [facts[k] for k in ("x0", "y0", "x1", "y1")]),
    )
    if layer.geometry == "point":
        return table
    if facts["large"]:
        key, size = table.key("t"), f"ST_MemSize({table.raw('t')})"
        select = f"""SELECT {key}::text, pg_typeof({key})::text FROM {table.name} t
          WHERE {size} > {_LARGE_BYTES} ORDER BY {size} DESC LIMIT {_MOST_LARGE}"""
        keys, types = zip(*RawCursor(connection).execute(select).fetchall(), strict=True)
        table = replace(table, large=keys, key_type=types[0])
    return replace(table, bow_m=_bow_m(connection, table) if facts["long"] else _LEAST_BOW_M)


def _scan(connection: Connection[Any], table: Table) -> dict[str, Any]:
    layer, relation, g = table.layer, table.relation, table.raw("t")
    located, constrained = table.located("t"), table.id_column in relation.unique
    fractions = [
        f"t.{quoted(field.column)} <> trunc(t.{quoted(field.column)})"
        for field in layer.fields.values()
        if field.column
        and (field.type, relation.stored.columns[field.column].type) == ("integer", "number")
    ]
    fixed_frame, is_points = relation.stored.epsg, layer.geometry == "point"
    dimension = crs_bounds.DIMENSIONS[layer.geometry]
    srid = f"ST_SRID({g})) FILTER (WHERE {located}"
    wanted = {
        "rows": "count(*)",
        "shapeless": f"count(*) FILTER (WHERE ({located}) IS NOT TRUE)",
        "least_srid": "NULL" if fixed_frame else f"min({srid})",
        "most_srid": "NULL" if fixed_frame else f"max({srid})",
        "of_kind": "NULL"
        if relation.stored.kind
        else f"bool_or(ST_Dimension({g}) = {dimension}) FILTER (WHERE {located})",
        "null_ids": "false" if constrained else f"count({table.id('t')}) < count(*)",
        "repeated_ids": "false"
        if constrained or relation.has_row_ids
        else f"count(DISTINCT {table.id('t')}) < count({table.id('t')})",
        "fractions": f"bool_or({' OR '.join(fractions) or 'false'})",
        "curved": "false"
        if is_points
        else f"bool_or(GeometryType({g}) ~ 'CURVE|CIRCULAR|SURFACE')",
        "meshes": "false"
        if relation.stored.kind
        else f"bool_or(GeometryType({g}) ~* '^({'|'.join(meshes.WKB_TYPES)})')",
        "multiple": f"bool_or(ST_IsCollection({g}) OR ST_NPoints({g}) > 1)"
        if is_points
        else "true",
        "large": "false" if is_points else f"bool_or(ST_MemSize({g}) > {_LARGE_BYTES})",
        "long": "false" if is_points else f"bool_or({_is_long(table)})",
        **{
            key: f"ST_{side}(ST_Extent({g}))"
            for key, side in {"x0": "XMin", "y0": "YMin", "x1": "XMax", "y1": "YMax"}.items()
        },
    }
    select = f"SELECT {', '.join(wanted.values())} FROM {table.name} t"
    return dict(zip(wanted, RawCursor(connection).execute(select).fetchall()[0], strict=True))


def _is_long(table: Table) -> str:
    short = _SHORT_EDGE_M / crs.unit_metres(table.layer.epsg)
    return f"ST_Length(ST_BoundingDiagonal({table.raw('t')})) > {short!r}"


def _bow_m(connection: Connection[Any], table: Table) -> float:
    """A bound on how far an edge, read as a geodesic, lies from the same edge read as straight."""
    epsg, g = table.layer.epsg, table.raw("t")
    straight = f"ST_Force2D(ST_CurveToLine({g}))" if table.is_curved else g
    # Four times the sagitta, and in any case no point of an edge is farther than this from an end.
    bow = """least(metres / 2, metres ^ 2 / (2 * 6.3e6)
        * (1 + tand(least(89.9, poleward + metres / 2e5))))"""
    # A ring that jumps the antimeridian may also hold a pole, which its box leaves out.
    jump = f"""CASE WHEN jumps THEN greatest(metres / 2,
        (ST_Dimension(shape) = 2)::int * (90 - poleward) * {crs.METRES_PER_DEGREE}) END"""
    select = f"""SELECT max(greatest({bow}, {jump}))
      FROM (SELECT {geo.lonlat(straight, epsg)} AS shape FROM {table.name} t
            WHERE {_is_long(table)} OFFSET 0) long,
      LATERAL (SELECT greatest(ST_YMax(shape), -ST_YMin(shape)) AS poleward,
          bool_or(ST_XMax(geom) - ST_XMin(geom) > 180) AS jumps,
          1.01 * max(ST_DistanceSphere(ST_StartPoint(geom), ST_EndPoint(geom))) AS metres
        FROM ST_DumpSegments(shape)) edge"""
    return max(RawCursor(connection).execute(select).fetchall()[0][0] or 0, _LEAST_BOW_M)


def _in_domain(layer: Layer, extent: list[float]) -> bool:
    x, y = np.meshgrid(np.linspace(*extent[::2], 5), np.linspace(*extent[1::2], 5))  # type: ignore[call-overload]
    lonlat = crs.transform(np.column_stack([x.ravel(), y.ravel()]), layer.epsg, LONLAT)
    lonlat = lonlat[np.isfinite(lonlat).all(axis=1)]
    if not len(lonlat) or (np.abs(lonlat) > crs.WORLD_AND_ROUNDING).any():
        raise checks.mismatch(layer, f"it holds positions that cannot be in EPSG:{layer.epsg}")
    west, south, east, north = crs_bounds.of(layer.epsg)
    lon, lat = np.clip(lonlat, (-180, -90), (180, 90)).T
    return bool((((lon - west) % 360 <= east - west) & (lat >= south) & (lat <= north)).all())
