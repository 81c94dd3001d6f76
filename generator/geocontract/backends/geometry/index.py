"""Spatial indexes that answer many boxes at once. A box is a row of west, south, east, north."""

import math

import numpy as np
import shapely

from geocontract.backends.geometry.arrays import Array, Indices, spread
from geocontract.geo.crs import Floats


class PointIndex:
    """Points in horizontal strips, sorted by x within each: a tenth of an R-tree's memory."""

    def __init__(self, xy: Floats, rows: Indices) -> None:
        per_strip = math.isqrt(len(rows)) + 1
        by_y = xy[:, 1].argsort()
        self._floors = xy[by_y[::per_strip], 1]
        self._tops = np.append(self._floors[1:], np.inf)
        strip = np.empty(len(rows))
        strip[by_y] = np.arange(len(rows)) // per_strip
        # Complex numbers sort by their real part and then their imaginary one, with no rounding.
        keys = strip + 1j * xy[:, 0]
        order = keys.argsort()
        self._keys, self._y, self._rows = keys[order], xy[order, 1], rows[order]

    def query(self, boxes: Floats) -> tuple[Indices, Indices]:
        """Each box's number, paired with each row that it meets."""
        west, south, east, north = boxes.T
        low = self._tops.searchsorted(south)
        box, strip = spread(low, np.maximum(self._floors.searchsorted(north, "right") - low, 0))
        first = self._keys.searchsorted(strip + 1j * west[box])
        run, at = spread(first, self._keys.searchsorted(strip + 1j * east[box], "right") - first)
        box, y = box[run], self._y[at]
        inside = (y >= south[box]) & (y <= north[box])
        return box[inside], self._rows[at[inside]]


class BoxIndex:
    def __init__(self, shapes: Array, rows: Indices) -> None:
        self._tree = shapely.STRtree(shapes)
        self._rows = rows

    def query(self, boxes: Floats) -> tuple[Indices, Indices]:
        box, at = self._tree.query(shapely.box(*boxes.T))
        return box, self._rows[at]
