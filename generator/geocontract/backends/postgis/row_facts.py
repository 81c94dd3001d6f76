"""One pass over a table's rows, or over the first of a large one: do they match the spec?"""

from dataclasses import replace
from typing import Any

import numpy as np

from geocontract.backends import checks, meshes, stored_shapes
from geocontract.backends.checks import Facts, Rows
from geocontract.backends.postgis import shapes, spatial_refs
from geocontract.backends.postgis.extremes import grid
from geocontract.backends.postgis.source import CURVES
from geocontract.backends.postgis.statement import all_of, literal
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, crs_bounds

_SAMPLED = 10_000
# About a quarter of what ST_IsValid gets through.
_CHECKED_BYTES_PER_S = 10**7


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
    return f"""SELECT {table.raw} AS g, coalesce({", ".join([*fractions, "NULL"])}) AS fraction
      FROM {table.source} t LIMIT {sampled(table)}"""


def require(transaction: Transaction, table: Table) -> dict[str, Any]:
    """Fails if the rows do not match the spec. Gives how many `rows`, and their `least_srid`."""
    layer, column, located = table.layer, table.origin.geometry_column, "NOT ST_IsEmpty(g)"
    asked = {"rows": "count(*)", "fraction": "min(fraction)"}
    if layer.has_own_geometry:
        is_outside = f"{located} AND NOT g @ ST_MakeEnvelope{limits(table.crs)}"
        asked["outside"] = f"bool_or({is_outside})"
        asked["located"] = f"count(*) FILTER (WHERE {located})"
        asked["least_srid"] = f"min(ST_SRID(g)) FILTER (WHERE {located})"
        asked["most_srid"] = f"max(ST_SRID(g)) FILTER (WHERE {located})"
    if layer.has_own_geometry and not column.kind:
        asked["meshes"] = f"bool_or(GeometryType(g) ~* '^({'|'.join(meshes.WKB_TYPES)})')"
        for n, kind in enumerate(checks.KINDS):
            asked[kind] = f"count(*) FILTER (WHERE {located} AND ST_Dimension(g) = {n})"
    listed = ", ".join(f'{fact} AS "{name}"' for name, fact in asked.items())
    (facts,) = transaction.records(f"SELECT {listed} FROM ({_sample(table)}) t")
    srids = {srid for name, srid in facts.items() if name.endswith("_srid") and srid is not None}
    # Two SRIDs for one CRS are still a mixture, since PostGIS will not compare them.
    crss = [spatial_refs.crs_of(transaction, min(srids), layer)] if len(srids) == 1 else srids
    found = Facts(crss=dict.fromkeys(crss, ""), meshes=Rows(facts.get("meshes") or 0))
    found.kinds.update({kind: Rows(facts.get(kind, 0)) for kind in checks.KINDS})
    if table.is_large and found.present_kinds and not found.kinds[layer.kind]:
        is_own = f"ST_Dimension({table.raw}) = {checks.KINDS.index(layer.kind)}"
        found.kinds[layer.kind] = Rows(transaction.value(f"SELECT NOT {table.has_none(is_own)}"))
    _judge(table, found)
    if facts.get("outside"):
        outside = f"(SELECT g FROM ({_sample(table)}) t WHERE {is_outside})"
        impossible(transaction, table, outside, facts["located"])
    if facts["fraction"]:
        checks.require(layer, [checks.unreadable_values(layer.fields[facts["fraction"]])])
    return facts


def scanned(transaction: Transaction, table: Table) -> Table:
    """With what holds of every row now, and perhaps of none that is written later."""
    (facts,) = transaction.records(f"""SELECT sum(ST_MemSize(g)) AS bytes,
      count(*) FILTER (WHERE ST_IsEmpty(g) IS NOT FALSE) AS unlocated,
      bool_or({table.origin.is_curved} AND GeometryType(g) ~ '{CURVES}') AS curved,
      bool_or(ST_IsCollection(g) OR ST_NPoints(g) > 1) AS multiple FROM ({_sample(table)}) t""")
    table = replace(
        table,
        origin=replace(table.origin, is_curved=bool(facts["curved"])),
        only_points=table.layer.kind == "point" and not facts["multiple"],
        known_unlocated=facts["unlocated"],
    )
    is_quick = (facts["bytes"] or 0) < _CHECKED_BYTES_PER_S * transaction.deadline.remaining_s
    if table.layer.kind == "point" or not is_quick:
        return table
    unfit = f"{table.located} AND NOT {shapes.needs_no_fix(table.straight)}"
    return replace(table, is_valid=transaction.value(f"SELECT {table.has_none(unfit)}"))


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


def impossible(transaction: Transaction, table: Table, rows: str, among: int) -> tuple[str, ...]:
    """The boxes of those `rows` that have such a position. Fails if they are most of `among`."""
    select = f"SELECT Box2D(g)::text AS box, ST_AsBinary(ST_Points(g)) AS vertices FROM {rows} t"
    found, suspects = transaction.records(select), Facts()
    vertices = np.array([row["vertices"] for row in found], dtype=object)
    judged = stored_shapes.shapes(vertices, table.crs, suspects, str)
    facts = Facts(impossible=suspects.impossible)
    facts.kinds[table.layer.kind] = Rows(among - facts.impossible.count)
    _judge(table, facts)
    return tuple({row["box"] for row, shape in zip(found, judged, strict=True) if shape is None})
