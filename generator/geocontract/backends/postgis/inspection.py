"""Opens a layer: what may a search take for granted of its rows, and on what premises?

A large table is not scanned. Its constraints, its index and its first rows are asked instead.
"""

from dataclasses import replace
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
from geocontract.backends.postgis.extremes import Extremes, extent_of, grid
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import literal
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, crs_bounds
from geocontract.geo.antimeridian import world_map

MOST_SCANNED = 500_000
_MOST_LARGE, _LARGE_BYTES = 2000, 8000
_MARGIN_M = 1000


class Inspection:
    """Each step learns something of `table`, and adds the SQL that is true while that is right."""

    def __init__(self, transaction: Transaction, origin: Source) -> None:
        self._transaction, layer, column = transaction, origin.layer, origin.geometry_column
        places = Inspection(transaction, origin.locator) if origin.locator else None
        origin = replace(origin, locator=places.table.origin if places else None)
        estimate = query_planner.estimated_rows(transaction, origin.sql)
        self.table: Table = Table(
            origin=origin,
            crs=layer.crs or LONLAT,
            rows=estimate,
            # Only a scan can show that the rows of a column with no SRID of its own agree on one.
            is_large=estimate > MOST_SCANNED and bool(column.srid or places),
            only_points=not layer.has_own_geometry or column.type.rstrip("ZM") == "Point",
        )
        self.premises = key_checks.require(transaction, origin, row_facts.sampled(self.table))
        self._box: Extent | None = None
        facts = row_facts.require(transaction, self.table)
        if not self.table.is_large:
            self._learn(rows=facts["rows"])
        if layer.has_own_geometry:
            self._find_crs(facts["least_srid"])
            self._find_shapes()
        elif places:
            by, bow_m = places.table, places.table.long_bow_m * places.table.is_geography
            self._learn(crs=by.crs, extent=by.extent, in_domain=by.in_domain, bow_m=bow_m)
            self.premises += places.premises
        if layer.kind == "polygon":
            self._require_repairs()
        if not transaction.settings:
            self._find_hidden()

    def unchanged(self) -> Table:
        """With what more holds if no row has changed. It spares each statement some work."""
        table = self.table
        if table.is_large:
            return table
        if self._box and table.layer.kind != "point" and not table.is_small:
            table, _ = Extremes(table, None).with_bows(self._transaction, table, self._box)
        return row_facts.scanned(self._transaction, table)

    def _learn(self, **facts: Any) -> None:
        self.table = replace(self.table, **facts)

    def _find_crs(self, of_rows: int | None) -> None:
        table = self.table
        if not (srid := table.origin.geometry_column.srid):
            srid, other = of_rows, f"ST_SRID({table.raw}) <> {of_rows or -1}"
            self.premises.append(table.has_none(f"{other} AND {table.located}"))
        # With no shape to give an SRID, any CRS will do.
        self._learn(crs=_in_database(table.crs, srid) if srid else LONLAT)

    def _find_shapes(self) -> None:
        transaction, table = self._transaction, self.table
        if table.is_geography and table.only_points:
            # The type keeps them on the map. Their extent only steers, so some will give it.
            some = Extremes(table, None).rows(f"true LIMIT {row_facts.sampled(table)}")
            self._learn(extent=extent_of(transaction, some))
            return
        # These see the shapes as they are stored, where the index knows them.
        stored, limits = Extremes.of(transaction, table), row_facts.limits(table.crs)
        if boxes := row_facts.impossible(transaction, table, stored.outside(limits), table.rows):
            self._learn(origin=replace(table.origin, impossible=boxes))
            stored = Extremes.of(transaction, self.table)
        if not (extent := extent_of(transaction, stored.outermost(limits))):
            self.premises.append(self.table.has_none(self.table.located))
            return
        self._learn(extent=extent, in_domain=_in_domain(table.crs, extent))
        self._box = box = _with_margin(extent, table.crs)
        self.premises.append(f"NOT EXISTS {stored.outside(box)}")
        self._find_crossings(stored.crossing(box))
        if table.layer.kind != "point":
            self.table, premise = stored.with_bows(transaction, self.table, box)
            self.premises.append(premise)
            is_searched = table.is_large and stored.indexed
            self._find_large(
                stored.longer(stored.least_side(box), box) if is_searched else stored.rows("true")
            )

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
            self._learn(origin=replace(origin, cuts=cuts))
        else:
            self.premises.append(f"NOT EXISTS (SELECT {past})")
        known = literal([*found], "text[]")
        self.premises.append(f"NOT EXISTS (SELECT {crossing} AND {digest} <> ALL({known}))")

    def _find_large(self, rows: str) -> None:
        select = f"""SELECT DISTINCT id::text, ST_MemSize(g) AS size FROM {rows} t
          WHERE ST_MemSize(g) > {_LARGE_BYTES} ORDER BY size DESC LIMIT {_MOST_LARGE}"""
        self._learn(large=tuple(row["id"] for row in self._transaction.records(select)))

    def _require_repairs(self) -> None:
        """Before GEOS 3.10, ST_MakeValid gives polygons other areas, whatever it is told."""
        table, version = self.table, self._transaction.value("SELECT postgis_geos_version()")
        if tuple(map(int, version.split(".")[:2])) >= (3, 10):
            return
        self.premises.append(table.has_none(f"NOT ST_IsValid({table.straight}, 0)"))
        if not self._transaction.value(f"SELECT {self.premises[-1]}"):
            problem = "it has shapes that need a repair, for which PostGIS needs GEOS 3.10 or later"
            raise checks.mismatch(table.layer, problem)

    def _find_hidden(self) -> None:
        origin = self.table.origin
        own = [each.relation for each in (origin, origin.locator) if each]
        tests = [f"NOT EXISTS (SELECT FROM {each.name})" for each in own if each.security.applies]
        if is_hidden := " OR ".join(tests):
            self._learn(is_hidden=self._transaction.value(f"SELECT {is_hidden}"))
            self.premises.append(f"({is_hidden}) = {self.table.is_hidden}")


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
