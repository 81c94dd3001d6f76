"""One layer in memory, in order of id, so that sorting row numbers sorts by id."""

from functools import cached_property

import numpy as np
import shapely

from geocontract.backends.files.arrays import Array, Indices
from geocontract.backends.files.columns import Values
from geocontract.backends.files.geodesic_geometry import Ground
from geocontract.backends.files.index import BoxIndex, PointIndex
from geocontract.contract.layers import LONLAT, Field, Layer
from geocontract.geo import crs
from geocontract.geo.crs import Floats
from geocontract.query.precision import measure_scale


class Table:
    def __init__(
        self, layer: Layer, ids: Array, columns: dict[str, Values], geometry: Array
    ) -> None:
        """`geometry` holds valid shapes or None; for plain points, x and y or NaN."""
        self.layer = layer
        self.ids = ids
        self.is_points = geometry.dtype != object
        self._columns = columns
        self._geometry = geometry
        self.located = ~(
            np.isnan(geometry[:, 0]) if self.is_points else shapely.is_missing(geometry)
        )
        self.rows = np.flatnonzero(self.located)
        """Those that have a geometry."""
        self.shapeless = len(ids) - len(self.rows)
        self._sizes = np.full(0 if layer.geometry == "point" else len(ids), np.nan)

    def rows_with_id(self, text: str) -> Indices:
        wanted: str | float = text
        if self.ids.dtype != object:
            try:
                wanted = int(text) if self.ids.dtype.kind == "i" else float(text)
            except ValueError:
                return np.arange(0)
            if str(wanted).removesuffix(".0") != text:
                return np.arange(0)
        return np.arange(self.ids.searchsorted(wanted), self.ids.searchsorted(wanted, "right"))

    def values(self, field: Field, rows: Indices) -> Values:
        if field.column is not None:
            return self._columns[field.name].take(rows)
        unknown = np.unique(rows[np.isnan(self._sizes[rows]) & self.located[rows]])
        if len(unknown):
            self._sizes[unknown] = sizes(
                self.geometries(unknown), self.layer.epsg, field, self.layer
            )
        return Values(np.nan_to_num(self._sizes[rows]), ~self.located[rows])

    def geometries(self, rows: Indices) -> Array:
        if not self.is_points:
            return self._geometry[rows]
        return np.where(self.located[rows], shapely.points(self._geometry[rows]), None)  # type: ignore[call-overload, no-any-return]

    def ground(self, rows: Indices) -> Ground:
        """Of `rows`, which are sorted, distinct and located."""
        if len(rows) == len(self.rows):
            return self._whole_ground
        return self._ground(rows)

    def _ground(self, rows: Indices) -> Ground:
        if self.is_points:
            return Ground.of_points(self._lonlat[rows])
        return Ground.of(self._geometry[rows], self.layer.epsg)

    @cached_property
    def _whole_ground(self) -> Ground:
        return self._ground(self.rows)

    @cached_property
    def _lonlat(self) -> Floats:
        return crs.transform(self._geometry, self.layer.epsg, LONLAT)

    @cached_property
    def extent(self) -> Floats:
        """In lon/lat, as the data has it and whatever the spec says."""
        lonlat = self._lonlat[self.rows] if self.is_points else self._whole_ground.lonlat
        return np.concatenate([lonlat.min(axis=0), lonlat.max(axis=0)])

    @cached_property
    def flat_index(self) -> PointIndex | BoxIndex:
        """By boxes in the layer's own frame."""
        if self.is_points:
            return PointIndex(self._geometry[self.rows], self.rows)
        return BoxIndex(shapely.bounds(self._geometry[self.rows]), self.rows)

    @cached_property
    def ground_index(self) -> PointIndex | BoxIndex:
        """By lon/lat boxes that hold the geodesic edges."""
        if not self.is_points:
            return BoxIndex(
                self._whole_ground.boxes if len(self.rows) else np.empty((0, 4)), self.rows
            )
        if self.layer.epsg == LONLAT:
            return self.flat_index
        return PointIndex(self._lonlat[self.rows], self.rows)


def sizes(geometries: Array, epsg: int, measure: Field, layer: Layer) -> Floats:
    """Lengths or areas on the ground, in the unit of the layer's `measure` field."""
    filled = ~(shapely.is_empty(geometries) | shapely.is_missing(geometries))
    found = np.zeros(len(geometries))
    if filled.any():
        ground = Ground.of(geometries[filled], epsg)
        found[filled] = ground.lengths_m() if layer.geometry == "line" else ground.areas_m2()
    scale, digits = measure_scale(measure)
    return (found / scale).round(digits)
