"""Opens a layer: do its rows match the spec, and what may a search take for granted of them?

A large table is not scanned. Its constraints, its index and its first rows are asked instead.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geocontract.backends import checks, meshes, stored_shapes
from geocontract.backends.checks import Facts, Rows
from geocontract.backends.postgis import key_checks, query_planner, shapes, spatial_refs
from geocontract.backends.postgis.columns import literal
from geocontract.backends.postgis.extremes import SIDES, Extremes, grid
from geocontract.backends.postgis.source import CURVES, Source
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, crs_bounds

MOST_SCANNED = 500_000
_MOST_WIDE = 100
_SAMPLED = 10_000
_LARGE_BYTES = 8000
_MOST_LARGE = 2000
# About a quarter of what ST_IsValid gets through.
_CHECKED_BYTES_PER_S = 10**7
_MARGIN_M = 1000


@dataclass(frozen=True)
class Opened:
    table: Table
    premises: list[str]
    """SQL that is true for as long as `table` is right."""
    unchanged: Table
    """What more holds if no row has changed. It spares each statement some work."""


def inspect(transaction: Transaction, origin: Source) -> Opened:
    places = inspect(transaction, origin.locator) if origin.locator else None
    origin = replace(origin, locator=places and places.table.origin)
    layer, column = origin.layer, origin.geometry_column
    estimate = query_planner.estimated_rows(transaction, origin.sql)
    table = Table(
        origin=origin,
        crs=layer.crs or LONLAT,
        rows=estimate,
        # Only a scan can show that the rows of a column with no SRID of its own agree on one.
        is_large=estimate > MOST_SCANNED and bool(column.srid or places),
        only_points=not layer.has_own_geometry or column.type.rstrip("ZM") == "Point",
    )
    premises = key_checks.require(transaction, origin, is_large=table.is_large)
    facts = _scan(transaction, table)
    if layer.has_own_geometry:
        shaped = _Shapes(transaction, table, facts)
        table, facts, premises = shaped.table, shaped.facts, premises + shaped.premises
    elif places:
        by, premises = places.table, premises + places.premises
        table = replace(table, crs=by.crs, extent=by.extent, in_domain=by.in_domain)
        table = replace(table, bow_m=by.long_bow_m if by.is_geography else 0)
    guarded = [e.relation for e in (origin, origin.locator) if e and e.relation.security.applies]
    if guarded and not transaction.settings:
        is_hidden = " OR ".join(f"NOT EXISTS (SELECT FROM {each.name})" for each in guarded)
        table = replace(table, is_hidden=transaction.value(f"SELECT {is_hidden}"))
        premises.append(f"({is_hidden}) = {table.is_hidden}")
    if table.is_large:
        return Opened(table, premises, table)
    table = replace(table, rows=facts["rows"])
    unchanged = replace(
        table,
        origin=replace(table.origin, is_curved=bool(facts["curved"])),
        only_points=layer.kind == "point" and not facts["multiple"],
        stored_bytes=facts["bytes"] or 0,
        known_unlocated=facts["unlocated"],
    )
    return Opened(table, premises, unchanged)


def is_valid(transaction: Transaction, table: Table) -> bool:
    """Whether no shape needs a fix. False too if that is slow to learn."""
    is_quick = 0 < table.stored_bytes < _CHECKED_BYTES_PER_S * transaction.deadline.remaining_s
    unfit = f"{table.located('t')} AND NOT {shapes.needs_no_fix(table.straight('t'))}"
    return is_quick and transaction.value(f"SELECT {_none(table, unfit)}")


class _Shapes:
    """Each step learns something of a table's own geometry, and notes the premise of that."""

    def __init__(self, transaction: Transaction, table: Table, facts: dict[str, Any]) -> None:
        self._transaction, self.table, self.facts = transaction, table, facts
        self.premises: list[str] = []
        self._is_searchable = not table.is_geography and query_planner.searches_an_index(
            transaction, table.source, table.stored("t")
        )
        self._find_crs()
        self._drop_impossible()
        # These see the shapes as they are stored, where the index knows them.
        stored = self._extremes()
        if box := self._find_extent(stored):
            self._find_crossings(stored.crossing(box))
            if table.layer.kind != "point":
                self.table, premise = stored.with_bows(transaction, self.table, box)
                self.premises.append(premise)
                self._find_large(stored, box)
        if table.layer.kind == "polygon":
            self._require_repairs()

    def _extremes(self) -> Extremes:
        return Extremes(self.table, self._is_searchable)

    def _find_crs(self) -> None:
        table = self.table
        if not (srid := table.origin.geometry_column.srid):
            srid = self.facts["least_srid"]
            other = f"ST_SRID({table.raw('t')}) <> {srid or -1}"
            self.premises.append(_none(table, f"{other} AND {table.located('t')}"))
        # With no shape to give an SRID, any CRS will do.
        self.table = replace(table, crs=_in_database(table.crs, srid) if srid else LONLAT)

    def _drop_impossible(self) -> None:
        transaction, table, facts = self._transaction, self.table, self.facts
        boxes: tuple[str, ...] = ()
        if facts["outside"]:
            suspects = f"(SELECT * FROM ({_sample(table)}) t WHERE {_is_outside(table)})"
            boxes = _impossible(transaction, table, suspects, facts["rows"] - facts["unlocated"])
        if table.is_large and not table.is_geography:
            suspects = self._extremes().outside(_limits(table.crs))
            boxes = _impossible(transaction, table, suspects, table.rows)
        if boxes:
            self.table = replace(table, origin=replace(table.origin, impossible=boxes))
            self.facts = _scan(transaction, self.table)

    def _find_extent(self, stored: Extremes) -> Extent | None:
        """Gives the box that holds every row, and will hold most that are added."""
        table, facts = self.table, self.facts
        extent = None if facts["XMin"] is None else tuple(facts[side] for side in SIDES)
        if table.is_large and not (table.is_geography and extent):
            extent = stored.extent(self._transaction, _limits(table.crs))
        if extent is None:
            self.premises.append(_none(table, table.located("t")))
            return None
        self.table = replace(table, extent=extent, in_domain=_in_domain(table.crs, extent))
        if table.is_geography:
            return crs_bounds.WORLD
        box = _with_margin(extent, table.crs)
        self.premises.append(f"NOT EXISTS {stored.outside(box)}")
        return box

    def _find_crossings(self, rows: str | None) -> None:
        """Most shapes that span the map, as Russia does, are stored cut already."""
        if rows is None:
            return
        origin, digest = self.table.origin, "md5(ST_AsBinary(g))"
        is_kept = f"ST_OrderingEquals({origin.cut('g')}, ST_Force2D(g)) AS is_kept"
        found = self._transaction.records(
            f"SELECT {digest}, {is_kept} FROM {rows} t LIMIT {_MOST_WIDE}"
        )
        if len(found) < _MOST_WIDE and all(row["is_kept"] for row in found):
            known = literal([row["md5"] for row in found], "text[]")
            self.premises.append(
                f"NOT EXISTS (SELECT FROM {rows} t WHERE {digest} <> ALL({known}))"
            )
        else:
            self.table = replace(self.table, origin=replace(origin, is_cut=True))

    def _find_large(self, stored: Extremes, box: Extent) -> None:
        if self.table.is_large and self._is_searchable:
            rows = stored.longer(stored.least_side(box), box)
        elif self.facts["large"]:
            rows = stored.rows("true")
        else:
            return
        select = f"""SELECT DISTINCT id::text, ST_MemSize(g) AS size FROM {rows} t
          WHERE ST_MemSize(g) > {_LARGE_BYTES} ORDER BY size DESC LIMIT {_MOST_LARGE}"""
        large = tuple(row["id"] for row in self._transaction.records(select))
        self.table = replace(self.table, large=large)

    def _require_repairs(self) -> None:
        """Before GEOS 3.10, ST_MakeValid gives polygons other areas, whatever it is told."""
        table, version = self.table, self._transaction.value("SELECT postgis_geos_version()")
        if tuple(map(int, version.split(".")[:2])) >= (3, 10):
            return
        self.premises.append(_none(table, f"NOT ST_IsValid({table.straight('t')}, 0)"))
        if table.origin.is_cut or not self._transaction.value(f"SELECT {self.premises[-1]}"):
            problem = "it has shapes that need a repair, for which PostGIS needs GEOS 3.10 or later"
            raise checks.mismatch(table.layer, problem)


def _none(table: Table, test: str) -> str:
    return f"NOT EXISTS (SELECT FROM {table.source} t WHERE {test})"


def _in_database(system: Crs, srid: int) -> Crs:
    return system if system == srid else spatial_refs.SpatialRef(system, srid)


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
      FROM {table.source} t LIMIT {_SAMPLED if table.is_large else "ALL"}"""


def _scan(transaction: Transaction, table: Table) -> dict[str, Any]:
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
        "large": (f"bool_or(ST_MemSize(g) > {_LARGE_BYTES})", not is_points),
        "outside": (f"bool_or({_is_outside(table)})", reads_shapes),
        **{side: (f"ST_{side}(ST_Extent(g))", reads_shapes) for side in SIDES},
    }
    asked = [f'{fact if needed else "NULL"} AS "{name}"' for name, (fact, needed) in wanted.items()]
    (facts,) = transaction.records(f"SELECT {', '.join(asked)} FROM ({_sample(table)}) t")
    srids = {facts["least_srid"], facts["most_srid"]} - {None}
    # Two SRIDs for one CRS are still a mixture, since PostGIS will not compare them.
    crss = [spatial_refs.crs_of(transaction, min(srids), layer)] if len(srids) == 1 else srids
    found = Facts(crss=dict.fromkeys(crss, ""), meshes=Rows(facts["meshes"] or 0))
    if not table.is_large:  # Its first rows may all be of another kind.
        found.kinds.update({kind: Rows(facts[kind] or 0) for kind in checks.KINDS})
    _judge(table, found)
    if facts["fraction"]:
        checks.require(layer, [checks.unreadable_values(layer.fields[facts["fraction"]])])
    return facts


def _judge(table: Table, found: Facts) -> None:
    stored = replace(table.origin.tables.stored, crs=table.layer.crs)
    checks.require(table.layer, checks.judge_rows(table.layer, stored, found))


def _limits(system: Crs) -> Extent:
    """Every impossible position lies outside this box, and few others do."""
    east, north = crs.WORLD_AND_ROUNDING
    if crs.is_in_degrees(system):
        return -east, -north, east + 180, north
    xy = crs.transform(grid(crs_bounds.of(system)), LONLAT, system)
    xy = xy[(np.abs(xy) < 2 * crs_bounds.HALF_THE_GLOBE_M / crs.unit_metres(system)).all(axis=1)]
    (x0, y0), (x1, y1) = xy.min(axis=0).tolist(), xy.max(axis=0).tolist()
    return x0, y0, x1, y1


def _is_outside(table: Table) -> str:
    corners = ", ".join(map(repr, _limits(table.crs)))
    return f"NOT ST_IsEmpty(g) AND NOT g @ ST_MakeEnvelope({corners})"


def _impossible(transaction: Transaction, table: Table, rows: str, among: int) -> tuple[str, ...]:
    """The boxes of those `rows` that have such a position. Fails if they are most of `among`."""
    select = f"SELECT Box2D(g)::text AS box, ST_AsBinary(ST_Points(g)) AS vertices FROM {rows} t"
    found, suspects = transaction.records(select), Facts()
    vertices = np.array([row["vertices"] for row in found], dtype=object)
    judged = stored_shapes.shapes(vertices, table.crs, suspects, str)
    facts = Facts(impossible=suspects.impossible)
    facts.kinds[table.layer.kind] = Rows(among - facts.impossible.count)
    _judge(table, facts)
    return tuple({row["box"] for row, shape in zip(found, judged, strict=True) if shape is None})


def _with_margin(extent: Extent, system: Crs) -> Extent:
    """Rows may be added anywhere in this box, and the layer need not be opened again."""
    x0, y0, x1, y1 = extent
    margin = max(x1 - x0, y1 - y0) / 8 + _MARGIN_M / crs.unit_metres(system)
    box = x0 - margin, y0 - margin, x1 + margin, y1 + margin
    if crs.is_in_degrees(system):
        west, south, east, north = min(x0, -180), min(y0, -90), max(x1, 180), max(y1, 90)
        return max(box[0], west), max(box[1], south), min(box[2], east), min(box[3], north)
    is_on_earth = np.isfinite(crs.transform(grid(box), system, LONLAT)).all()
    return box if is_on_earth and _in_domain(system, box) else extent


def _in_domain(system: Crs, extent: Extent) -> bool:
    lonlat = crs.transform(grid(extent), system, LONLAT)
    lonlat = lonlat[np.isfinite(lonlat).all(axis=1)]
    west, south, east, north = crs_bounds.of(system)
    lon, lat = np.clip(lonlat, (-180, -90), (180, 90)).T
    return bool((((lon - west) % 360 <= east - west) & (lat >= south) & (lat <= north)).all())
