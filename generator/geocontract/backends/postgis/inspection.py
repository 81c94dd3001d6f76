"""Opens a layer: what may a search take for granted of its rows, and on what premises?

A large table is not scanned. Its constraints, its index and its first rows are asked instead.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geocontract.backends import checks
from geocontract.backends.postgis import (
    antimeridian,
    key_checks,
    query_planner,
    row_facts,
    shapes,
    spatial_refs,
)
from geocontract.backends.postgis.extremes import SIDES, Extremes, grid
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import literal
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, crs_bounds
from geocontract.geo.antimeridian import world_map

MOST_SCANNED = 500_000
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
    origin = replace(origin, locator=places.table.origin if places else None)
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
    premises = key_checks.require(transaction, origin, row_facts.sampled(table))
    facts = row_facts.scan(transaction, table)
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
    return is_quick and transaction.value(f"SELECT {table.has_none(unfit)}")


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
            self.premises.append(table.has_none(f"{other} AND {table.located('t')}"))
        # With no shape to give an SRID, any CRS will do.
        self.table = replace(table, crs=_in_database(table.crs, srid) if srid else LONLAT)

    def _drop_impossible(self) -> None:
        transaction, table, facts = self._transaction, self.table, self.facts
        boxes: tuple[str, ...] = ()
        if facts["outside"]:
            boxes = row_facts.impossible(
                transaction, table, None, facts["rows"] - facts["unlocated"]
            )
        if table.is_large and not table.is_geography:
            suspects = self._extremes().outside(row_facts.limits(table.crs))
            boxes = row_facts.impossible(transaction, table, suspects, table.rows)
        if boxes:
            self.table = replace(table, origin=replace(table.origin, impossible=boxes))
            self.facts = row_facts.scan(transaction, self.table)

    def _find_extent(self, stored: Extremes) -> Extent | None:
        """Gives the box that holds every row, and will hold most that are added."""
        table, facts = self.table, self.facts
        extent = None if facts["XMin"] is None else tuple(facts[side] for side in SIDES)
        if table.is_large and not (table.is_geography and extent):
            extent = stored.extent(self._transaction, row_facts.limits(table.crs))
        if extent is None:
            self.premises.append(table.has_none(table.located("t")))
            return None
        self.table = replace(table, extent=extent, in_domain=_in_domain(table.crs, extent))
        if table.is_geography:
            return crs_bounds.WORLD
        box = _with_margin(extent, table.crs)
        self.premises.append(f"NOT EXISTS {stored.outside(box)}")
        return box

    def _find_crossings(self, rows: str | None) -> None:
        origin, world = self.table.origin, world_map(self.table.crs)
        if not (rows and world):
            return
        digest, is_past = shapes.digest("g"), antimeridian.is_past("g", world)
        crossing, past = f"FROM {rows} t WHERE NOT {is_past}", f"FROM {rows} t WHERE {is_past}"
        select = f"SELECT {digest}, ST_AsBinary(ST_Force2D({origin.straight('g')})) AS wkb"
        found = {r["md5"]: r["wkb"] for r in self._transaction.records(f"{select} {crossing}")}
        has_bands = not self.table.is_geography
        cuts = antimeridian.cut_in_memory(found, self.table.crs, has_bands=has_bands)
        if cuts or self._transaction.value(f"SELECT EXISTS (SELECT {past})"):
            self.table = replace(self.table, origin=replace(origin, cuts=cuts))
        else:
            self.premises.append(f"NOT EXISTS (SELECT {past})")
        known = literal([*found], "text[]")
        self.premises.append(f"NOT EXISTS (SELECT {crossing} AND {digest} <> ALL({known}))")

    def _find_large(self, stored: Extremes, box: Extent) -> None:
        if self.table.is_large and self._is_searchable:
            rows = stored.longer(stored.least_side(box), box)
        elif self.facts["large"]:
            rows = stored.rows("true")
        else:
            return
        select = f"""SELECT DISTINCT id::text, ST_MemSize(g) AS size FROM {rows} t
          WHERE ST_MemSize(g) > {row_facts.LARGE_BYTES} ORDER BY size DESC LIMIT {_MOST_LARGE}"""
        large = tuple(row["id"] for row in self._transaction.records(select))
        self.table = replace(self.table, large=large)

    def _require_repairs(self) -> None:
        """Before GEOS 3.10, ST_MakeValid gives polygons other areas, whatever it is told."""
        table, version = self.table, self._transaction.value("SELECT postgis_geos_version()")
        if tuple(map(int, version.split(".")[:2])) >= (3, 10):
            return
        self.premises.append(table.has_none(f"NOT ST_IsValid({table.straight('t')}, 0)"))
        if not self._transaction.value(f"SELECT {self.premises[-1]}"):
            problem = "it has shapes that need a repair, for which PostGIS needs GEOS 3.10 or later"
            raise checks.mismatch(table.layer, problem)


def _in_database(system: Crs, srid: int) -> Crs:
    return system if system == srid else spatial_refs.SpatialRef(system, srid)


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
