"""The shapes of some rows, with the indexes and measures that are made from them on demand."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import Array, Indices, Mask, batches, distinct, offsets
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.backends.geometry.index import BoxIndex, PointIndex
from geocontract.contract.layers import LONLAT, Crs, LayerKind
from geocontract.geo import centroids, crs
from geocontract.geo.crs import Floats

_ROWS_AT_ONCE = 20_000


class GeometryColumn:
    def __init__(self, geometry: Array, system: Crs, kind: LayerKind) -> None:
        """`geometry` holds valid shapes or None; for plain points, x and y or NaN."""
        self.crs, self.kind = system, kind
        self.is_points = geometry.dtype != object
        self._geometry = geometry
        self.located = ~(
            np.isnan(geometry[:, 0]) if self.is_points else shapely.is_missing(geometry)
        )
        self.rows = np.flatnonzero(self.located)
        """Those that have a geometry."""
        self._computed: dict[str, Floats] = {}

    def prepare(self) -> None:
        """Build now what is too slow to build within a call's deadline. Points are quick."""
        if not self.is_points:
            _ = self.planar_index, self.geodesic_index

    def sizes(self, rows: Indices, deadline: Deadline) -> Floats:
        """Lengths or areas, in metres or square metres."""

        def measure(some: Indices) -> Floats:
            return self.geodesic(some).measures(self.kind)[:, None]

        return self._once("sizes", 1, measure, rows, deadline)[:, 0]

    def centroids(self, rows: Indices, deadline: Deadline) -> Floats:
        if self.is_points:
            return self._lonlat[rows]

        def find(some: Indices) -> Floats:
            return centroids.of_each(self._geometry[some], self.crs)

        return self._once("centroids", 2, find, rows, deadline)

    def _once(
        self,
        name: str,
        width: int,
        compute: Callable[[Indices], Floats],
        rows: Indices,
        deadline: Deadline,
    ) -> Floats:
        """`width` numbers for each row, which are kept for later calls. NaN with no geometry."""
        if name not in self._computed:
            self._computed[name] = np.full((len(self.located), width), np.nan)
        known = self._computed[name]
        missing = distinct(rows[np.isnan(known[rows]).any(axis=1) & self.located[rows]])
        if len(missing):
            for part in batches(self.vertices(missing), deadline):
                known[missing[part]] = compute(missing[part])
        return known[rows]

    def vertices(self, rows: Indices) -> Array:
        if self.is_points:
            return np.ones(len(rows), dtype=np.intp)
        return self._all_geodesic.sizes[self._places[rows]]

    def boxes(self, rows: Indices) -> Floats:
        """In lon/lat, around the geodesic edges."""
        if self.is_points:
            return np.tile(self._lonlat[rows], 2)
        return self._all_geodesic.boxes[self._places[rows]]

    def is_wide(self, rows: Indices) -> Mask:
        return self._all_geodesic.wide[self._places[rows]]

    def positions(self, rows: Indices) -> Floats:
        """Of plain points, in their own CRS."""
        return self._geometry[rows]

    def geometries(self, rows: Indices) -> Array:
        if not self.is_points:
            return self._geometry[rows]
        return np.where(self.located[rows], shapely.points(self._geometry[rows]), None)  # type: ignore[call-overload, no-any-return]

    def geodesic(self, rows: Indices) -> GeodesicShapes:
        """Of `rows`, which are sorted, distinct and located."""
        if self.is_points and len(rows) < len(self.rows):
            return GeodesicShapes.of_points(self._lonlat[rows])
        return self._all_geodesic.take(self._places[rows])

    @cached_property
    def _places(self) -> Indices:
        """Of each row among those that have a geometry."""
        return offsets(self.located.astype(np.intp))

    @cached_property
    def _all_geodesic(self) -> GeodesicShapes:
        if self.is_points:
            return GeodesicShapes.of_points(self._lonlat[self.rows])
        parts = np.array_split(self._geometry[self.rows], len(self.rows) // _ROWS_AT_ONCE + 1)
        return GeodesicShapes.joined([GeodesicShapes.of(part, self.crs) for part in parts])

    @cached_property
    def _lonlat(self) -> Floats:
        return crs.transform(self._geometry, self.crs, LONLAT)

    @cached_property
    def extent(self) -> Floats:
        """In lon/lat, as the data has it and whatever the spec says."""
        lonlat = self._lonlat[self.rows] if self.is_points else self._all_geodesic.lonlat
        return np.concatenate([lonlat.min(axis=0), lonlat.max(axis=0)])

    @cached_property
    def planar_index(self) -> PointIndex | BoxIndex:
        """By boxes in the layer's own CRS."""
        return (PointIndex if self.is_points else BoxIndex)(self._geometry[self.rows], self.rows)

    @cached_property
    def geodesic_index(self) -> PointIndex | BoxIndex:
        """By lon/lat boxes that hold the geodesic edges."""
        if not self.is_points:
            return BoxIndex(np.asarray(shapely.box(*self._all_geodesic.boxes.T)), self.rows)
        if self.crs == LONLAT:
            return self.planar_index
        return PointIndex(self._lonlat[self.rows], self.rows)
