"""What lies between two vertices when a shape is measured.

An edge is a geodesic for lengths, areas and distances, and straight in its own CRS for the other
predicates. The two readings part on a wide polygon, such as a band of latitude, whose author means
the straight one. So a wide polygon is traced in short steps before it is measured.

Shapes that intersect are at distance 0 whichever way their edges bend, except a point and a line.
"""

import numpy as np
import numpy.typing as npt
import shapely

from geocontract.contract.layers import Crs, LayerKind
from geocontract.geo import crs
from geocontract.geo.reproject import Array

LONG_EDGE_M = 500_000.0
WIDE_M = 120 * crs.METRES_PER_DEGREE
"""A polygon is wide if it has a long edge, or if a side of its bounding box is this long."""
TRACE_M = 10_000.0
"""These three are lengths on the plane of the shape's CRS, times `crs.unit_metres`."""

UNCUT_DEG = 10
"""A shape with vertices on both sides of 180 was left uncut if it is then under this size."""
POLAR_DEG = 89.5
POLAR_SPAN_DEG = 90


def intersecting_is_zero(one: LayerKind, other: LayerKind) -> bool:
    """Whether shapes of these kinds are at distance 0 if the predicate `intersects` holds."""
    return "polygon" in (one, other) or one == other == "line"


def is_geodesic_only(shapes: Array, system: Crs) -> npt.NDArray[np.bool_]:
    """Small shapes that straight lon/lat edges distort: by a pole, or left uncut across 180."""
    if not crs.is_geographic(system):
        return np.zeros(len(shapes), dtype=bool)
    west, south, east, north = shapely.bounds(shapes).T
    is_polar = (south > POLAR_DEG) | (north < -POLAR_DEG)
    found: npt.NDArray[np.bool_] = is_polar & (east - west < POLAR_SPAN_DEG)
    for at in np.flatnonzero((east - west > 180) & (west > -180) & (east < 180)):
        width = np.ptp(shapely.get_coordinates(shapes[at])[:, 0] % 360)
        found[at] = max(width, north[at] - south[at]) < UNCUT_DEG
    return found


def is_wide(shapes: Array, system: Crs) -> npt.NDArray[np.bool_]:
    unit = crs.unit_metres(system)
    bounds = shapely.bounds(shapes)
    sides = (bounds[:, 2:] - bounds[:, :2]) * unit
    found: npt.NDArray[np.bool_] = np.hypot(*sides.T) > LONG_EDGE_M
    if found.any():
        large = shapes[found]
        stepped = shapely.segmentize(large, LONG_EDGE_M / unit)
        has_long_edge = shapely.get_num_coordinates(stepped) > shapely.get_num_coordinates(large)
        is_polygon = (shapely.get_dimensions(large) == 2) & ~is_geodesic_only(large, system)
        found[found] = is_polygon & (has_long_edge | (sides[found].max(axis=1) > WIDE_M))
    return found


def traced(shapes: Array, system: Crs, wide: npt.NDArray[np.bool_]) -> Array:
    """With the edges of those that are `wide` cut into steps."""
    if wide.any():
        shapes = shapes.copy()
        shapes[wide] = shapely.segmentize(shapes[wide], TRACE_M / crs.unit_metres(system))
    return shapes
