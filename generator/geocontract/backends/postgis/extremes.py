"""Finds the rows that lie farthest out or have the longest edges, by the spatial index if it can.

The cost then depends on the area that a table covers, and not on how many rows it has.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from geocontract.backends.postgis import antimeridian, query_planner, shapes
from geocontract.backends.postgis.statement import literal
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Extent
from geocontract.geo import crs
from geocontract.geo.antimeridian import world_map

_EARTH_M = 6.3e6
_LEAST_BOW_M = 5.0
_MOST_LONG = 50
# The index is asked for rows longer than this share of the extent. Shorter ones widen every search.
_LEAST_SHARE = 1 / 64
# Past the largest number that the index holds.
_FAR = 1e39


def grid(box: Sequence[float]) -> crs.Floats:
    x, y = np.meshgrid(np.linspace(box[0], box[2], 5), np.linspace(box[1], box[3], 5))
    return np.column_stack([x.ravel(), y.ravel()])


def extent_of(transaction: Transaction, rows: str) -> Extent | None:
    corners = ", ".join(f"ST_{side}(ST_Extent(g))" for side in ("XMin", "YMin", "XMax", "YMax"))
    west, south, east, north = transaction.value(f"SELECT ARRAY[{corners}] FROM {rows} t")
    return None if west is None else (west, south, east, north)


def _box(*corners: object) -> str:
    return f"ST_MakeEnvelope({', '.join(map(str, corners))})"


@dataclass(frozen=True)
class Extremes:
    """Its SQL is over the row `t`. What it gives for FROM has that row's `id` and geometry `g`."""

    table: Table
    indexed: str | None
    """The geometry that an index knows, if one does."""

    @classmethod
    def of(cls, transaction: Transaction, table: Table) -> Self:
        """A geography's own index knows no planar boxes, but one on its geometry may."""
        box = table.stored + "::geometry" * table.is_geography
        is_indexed = query_planner.searches_an_index(transaction, table.source, box)
        return cls(table, box if is_indexed else None)

    def outermost(self, limits: Extent) -> str:
        """The row nearest to each side of `limits`, and any beyond them."""
        if not self.indexed:
            return self.rows("true")
        x0, y0, x1, y1 = limits
        sides = [(x0, y0, x0, y1), (x0, y0, x1, y0), (x1, y0, x1, y1), (x0, y1, x1, y1)]
        nearest = f"{self.table.located} ORDER BY {self.indexed} <#>"
        ends = [self.rows(f"{nearest} {_box(*side)} LIMIT 1") for side in sides]
        return f"({' UNION ALL '.join([*ends, self.outside(limits)])})"

    def outside(self, box: Extent) -> str:
        table, (x0, y0, x1, y1) = self.table, box
        test = f"{table.located} AND NOT {table.raw} @ {_box(*box)}"
        if not self.indexed:
            return self.rows(test)
        around = [(-_FAR, -_FAR, x0, _FAR), (x1, -_FAR, _FAR, _FAR)]
        around += [(-_FAR, -_FAR, _FAR, y0), (-_FAR, y1, _FAR, _FAR)]
        sides = [self.rows(f"{self.indexed} && {_box(*side)} AND {test}") for side in around]
        return f"({' UNION ALL '.join(sides)})"

    def longer(self, side: float, box: Extent) -> str:
        """Of the rows within `box`, all that are wider or taller than `side`, and some more."""
        table, (x0, y0, x1, y1) = self.table, box
        if not self.indexed or side < _LEAST_SHARE * max(x1 - x0, y1 - y0):
            return self.rows(f"{shapes.diagonal(table.raw)} > {side!r}")
        # Such a row crosses two neighbouring lines of this grid, as few pages of the index do.
        step, stored, found = side / 2, self.indexed, []
        for start, end, line in (x0, x1, "{0}, -{1}, {0}, {1}"), (y0, y1, "-{1}, {0}, {1}, {0}"):
            before, first, second = (
                _box(line.format(f"{start!r} + (grid.n + {n}) * {step!r}::float8", _FAR))
                for n in (-1, 0, 1)
            )
            crosses = f"{stored} && {first} AND {stored} && {second}"
            rows = self.rows(f"{crosses} AND (grid.n = 0 OR NOT {stored} && {before})")
            lines = f"generate_series(0, {math.ceil((end - start) / step)}) grid(n)"
            found.append(f"SELECT t.* FROM {lines}, LATERAL {rows} t")
        return f"({' UNION ALL '.join(found)})"

    def crossing(self, box: Extent) -> str | None:
        """Those that may need a cut at the antimeridian. None if no row within `box` can."""
        table, world, (x0, y0, x1, y1) = self.table, world_map(self.table.crs), box
        if not world:
            return None
        east, north = world.east, world.north
        is_inside = max(-x0, x1) <= east and max(-y0, y1) <= north
        found = [] if is_inside else [self.outside((-east, -north, east, north))]
        if x1 - x0 > east and not table.only_points:
            found.append(self.longer(east, box))
        rows, test = " UNION ALL ".join(found), antimeridian.needs_cut("g", world)
        return f"(SELECT * FROM ({rows}) t WHERE {test})" if found else None

    def least_side(self, box: Extent) -> float:
        """Rows that fit in a square of this side are not looked for."""
        side = math.sqrt(_LEAST_BOW_M / self._bend(box))
        is_capped = bool(self.indexed) and not self.table.is_small
        return max(side, is_capped * _LEAST_SHARE * max(box[2] - box[0], box[3] - box[1]))

    def with_bows(self, transaction: Transaction, table: Table, box: Extent) -> tuple[Table, str]:
        """`table` with how far its edges stray, and the premise that none strays farther."""
        bend, side = self._bend(box), self.least_side(box)
        select = f"SELECT id, max(bow) AS bow FROM {self._bows(side, box)} bows GROUP BY id"
        longest = transaction.records(f"{select} ORDER BY bow DESC LIMIT {_MOST_LONG + 1}")
        bows, least = [row["bow"] for row in longest], bend * side**2
        # A row is set apart only if that narrows the search for the rest by much.
        usual = 4 * max(bows[-1] if len(bows) > _MOST_LONG else 0, least)
        table = replace(
            table,
            long=tuple(row["id"] for row in longest if row["bow"] > usual),
            long_bow_m=max([least, *bows]),
            bow_m=max([least, *(bow for bow in bows if bow <= usual)]),
        )
        allowed = f"""CASE WHEN id = ANY({literal(list(table.long), "text[]")})
    THEN {table.long_bow_m!r} ELSE {table.bow_m!r} END::float8"""
        suspects = self._bows(max(side, math.sqrt(table.bow_m / bend)), box)
        return table, f"NOT EXISTS (SELECT FROM {suspects} bows WHERE bow > {allowed})"

    def _bend(self, box: Extent) -> float:
        """An edge that fits in a square strays at most this many metres times its side squared."""
        system = self.table.crs
        if crs.is_geographic(system):
            # A geodesic leaves its box by a sixteenth at most, and its straight line by a quarter.
            share = 0.3 if self.table.is_geography else 0.07
        else:
            latitudes = np.nan_to_num(
                np.abs(crs.transform(grid(box), system, LONLAT)[:, 1]), nan=90
            )
            share = 1 + math.tan(math.radians(min(latitudes.max(), 85)))
        return share * crs.unit_metres(system) ** 2 / _EARTH_M

    def _bows(self, side: float, box: Extent) -> str:
        """Each row with an edge longer than `side`, and how far a geodesic `bow`s from it."""
        flat = f"ST_Force2D({self.table.origin.straight('g')})"
        # Four times the sagitta, and no point of an edge is farther than this from an end.
        bow = f"""least(metres / 2, metres ^ 2 / {2 * _EARTH_M}
        * (1 + tand(least(89.9, poleward + metres / 2e5))))"""
        return f"""(SELECT id, greatest({bow}, 0) AS bow
      FROM (SELECT id::text, {self.table.measures.lonlat("flat")} AS shape
        FROM (SELECT id, {flat} AS flat FROM {self.longer(side, box)} t OFFSET 0) t
        WHERE ST_NPoints(ST_Segmentize(flat, {side!r})) > ST_NPoints(flat) OFFSET 0) long,
      LATERAL (SELECT greatest(ST_YMax(shape), -ST_YMin(shape)) AS poleward,
          1.01 * max(ST_DistanceSphere(ST_StartPoint(geom), ST_EndPoint(geom))) AS metres
        FROM ST_DumpSegments(shape)) edge)"""

    def rows(self, test: str) -> str:
        table = self.table
        return f"""(SELECT {table.id.sql} AS id, {table.raw} AS g
      FROM {table.source} t WHERE {test} OFFSET 0)"""
