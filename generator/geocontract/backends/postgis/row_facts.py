"""One pass over a table's rows, or over the first of a large one: do they match the spec?"""

from dataclasses import replace
from typing import Any

import numpy as np

from geocontract.backends import checks, meshes, stored_shapes
from geocontract.backends.checks import Facts, Rows
from geocontract.backends.postgis import spatial_refs
from geocontract.backends.postgis.extremes import SIDES, grid
from geocontract.backends.postgis.source import CURVES
from geocontract.backends.postgis.statement import all_of, literal
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, crs_bounds

LARGE_BYTES = 8000
_SAMPLED = 10_000


def sampled(table: Table) -> str:
    return str(_SAMPLED) if table.is_large else "ALL"


def _sample(table: Table) -> str:
    """Each row's geometry `g`, and the name of an integer field in which it has a `fraction`."""
    fractions = [
        f"CASE WHEN {all_of([is_fraction, *column.is_present(field)])} THEN {name} END"
        for field in table.layer.fields.values()
        if field.column and field.type == "integer"
        if (column := table.origin.column("t", field.column, field.join)).stored.type == "number"
        for is_fraction in [f"{column.sql} <> trunc({column.sql})"]
        for name in [literal(field.name, "text")]
    ]
    return f"""SELECT {table.raw("t")} AS g, coalesce({", ".join([*fractions, "NULL"])}) AS fraction
      FROM {table.source} t LIMIT {sampled(table)}"""


def scan(transaction: Transaction, table: Table) -> dict[str, Any]:
    """Fails if the rows do not match the spec."""
    layer, column, located = table.layer, table.origin.geometry_column, "NOT ST_IsEmpty(g)"
    reads_shapes, is_points = layer.has_own_geometry, layer.kind == "point"
    asks_srid, asks_kind = reads_shapes and not column.srid, reads_shapes and not column.kind
    # Each fact, and whether the rows must be asked for it.
    wanted: dict[str, tuple[str, bool]] = {
        "rows": ("count(*)", True),
        "unlocated": (f"count(*) FILTER (WHERE ({located}) IS NOT TRUE)", True),
        "least_srid": (f"min(ST_SRID(g)) FILTER (WHERE {located})", asks_srid),
        "most_srid": (f"max(ST_SRID(g)) FILTER (WHERE {located})", asks_srid),
        **{
            str(kind): (f"count(*) FILTER (WHERE {located} AND ST_Dimension(g) = {n})", asks_kind)
            for n, kind in enumerate(checks.KINDS)
        },
        "meshes": (f"bool_or(GeometryType(g) ~* '^({'|'.join(meshes.WKB_TYPES)})')", asks_kind),
        "fraction": ("min(fraction)", True),
        "curved": (f"bool_or(GeometryType(g) ~ '{CURVES}')", table.origin.is_curved),
        "multiple": ("bool_or(ST_IsCollection(g) OR ST_NPoints(g) > 1)", is_points),
        "bytes": ("sum(ST_MemSize(g))", not is_points),
        "large": (f"bool_or(ST_MemSize(g) > {LARGE_BYTES})", not is_points),
        "outside": (f"bool_or({_is_outside(table)})", reads_shapes),
        **{side: (f"ST_{side}(ST_Extent(g))", reads_shapes) for side in SIDES},
    }
    asked = [f'{fact if needed else "NULL"} AS "{name}"' for name, (fact, needed) in wanted.items()]
    (facts,) = transaction.records(f"SELECT {', '.join(asked)} FROM ({_sample(table)}) t")
    srids = {facts["least_srid"], facts["most_srid"]} - {None}
    # Two SRIDs for one CRS are still a mixture, since PostGIS will not compare them.
    crss = [spatial_refs.crs_of(transaction, min(srids), layer)] if len(srids) == 1 else srids
    found = Facts(crss=dict.fromkeys(crss, ""), meshes=Rows(facts["meshes"] or 0))
    found.kinds.update({kind: Rows(facts[kind] or 0) for kind in checks.KINDS})
    if table.is_large and found.present_kinds and not found.kinds[layer.kind]:
        is_own = f"ST_Dimension({table.raw('t')}) = {checks.KINDS.index(layer.kind)}"
        found.kinds[layer.kind] = Rows(transaction.value(f"SELECT NOT {table.has_none(is_own)}"))
    _judge(table, found)
    if facts["fraction"]:
        checks.require(layer, [checks.unreadable_values(layer.fields[facts["fraction"]])])
    return facts


def _judge(table: Table, found: Facts) -> None:
    stored = replace(table.origin.tables.stored, crs=table.layer.crs)
    checks.require(table.layer, checks.judge_rows(table.layer, stored, found))


def limits(system: Crs) -> Extent:
    """Every impossible position lies outside this box, and few others do."""
    east, north = crs.WORLD_AND_ROUNDING
    if crs.is_in_degrees(system):
        return -east, -north, east + 180, north
    xy = crs.transform(grid(crs_bounds.of(system)), LONLAT, system)
    xy = xy[(np.abs(xy) < 2 * crs_bounds.HALF_THE_GLOBE_M / crs.unit_metres(system)).all(axis=1)]
    (x0, y0), (x1, y1) = xy.min(axis=0).tolist(), xy.max(axis=0).tolist()
    return x0, y0, x1, y1


def _is_outside(table: Table) -> str:
    corners = ", ".join(map(repr, limits(table.crs)))
    return f"NOT ST_IsEmpty(g) AND NOT g @ ST_MakeEnvelope({corners})"


def impossible(
    transaction: Transaction, table: Table, rows: str | None, among: int
) -> tuple[str, ...]:
    """Boxes with such a position, in `rows` or else the scan. Fails if they are most `among`."""
    rows = rows or f"(SELECT * FROM ({_sample(table)}) t WHERE {_is_outside(table)})"
    select = f"SELECT Box2D(g)::text AS box, ST_AsBinary(ST_Points(g)) AS vertices FROM {rows} t"
    found, suspects = transaction.records(select), Facts()
    vertices = np.array([row["vertices"] for row in found], dtype=object)
    judged = stored_shapes.shapes(vertices, table.crs, suspects, str)
    facts = Facts(impossible=suspects.impossible)
    facts.kinds[table.layer.kind] = Rows(among - facts.impossible.count)
    _judge(table, facts)
    return tuple({row["box"] for row, shape in zip(found, judged, strict=True) if shape is None})
