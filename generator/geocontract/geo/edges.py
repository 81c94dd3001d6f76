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
from geocontract.geo.crs import Array

LONG_EDGE_M = 500_000.0
WIDE_M = 120 * crs.METRES_PER_DEGREE
"""A polygon is wide if it has a long edge, or if a side of its bounding box is this long."""
TRACE_M = 10_000.0
"""These three are lengths on the plane of the shape's CRS, times `crs.unit_metres`."""

ARC_STEP_M = 1000.0
_MOST_ARC_STEPS = 256
_WITH_EDGES = {
    shapely.GeometryType[f"{many}{kind}"]
    for many in ("", "MULTI")
    for kind in ("LINESTRING", "POLYGON")
}

POLAR_DEG = 89.5
POLAR_SPAN_DEG = 90


def intersecting_is_zero(one: LayerKind, other: LayerKind) -> bool:
    """Whether shapes of these kinds are at distance 0 if the predicate `intersects` holds."""
    return "polygon" in (one, other) or one == other == "line"


def is_geodesic_only(shapes: Array, system: Crs) -> npt.NDArray[np.bool_]:
    """Small shapes by a pole, which straight lon/lat edges distort."""
    if not crs.is_geographic(system):
        return np.zeros(len(shapes), dtype=bool)
    west, south, east, north = shapely.bounds(shapes).T
    is_polar = (south > POLAR_DEG) | (north < -POLAR_DEG)
    found: npt.NDArray[np.bool_] = is_polar & (east - west < POLAR_SPAN_DEG)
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


def along_great_circles(shapes: Array) -> Array:
    """Lon/lat shapes whose edges are arcs, with vertices enough that straight ones follow them."""
    found, types = shapes.copy(), shapely.get_type_id(shapes)
    for at in np.flatnonzero(types == shapely.GeometryType.GEOMETRYCOLLECTION):
        found[at] = shapely.geometrycollections(along_great_circles(shapely.get_parts(shapes[at])))
    for each in set(types.tolist()) & _WITH_EDGES:
        kind, xy, (paths, *outer) = shapely.to_ragged_array(shapes[types == each], include_z=False)
        vectors = crs.unit_vectors(xy)
        ahead = np.roll(vectors, -1, axis=0)
        arc = 2 * np.arcsin(np.minimum(1, np.linalg.norm(ahead - vectors, axis=1) / 2))
        across = np.abs((np.roll(xy[:, 0], -1) - xy[:, 0] + 180) % 360 - 180)
        steps = np.maximum(np.minimum(arc * crs.WGS84.a / ARC_STEP_M, _MOST_ARC_STEPS), 2 * across)
        # A meridian is straight already, and the last vertex of a path begins no edge.
        counts = np.where(across * arc > 0, np.ceil(steps), 1).astype(np.intp)
        counts[paths[paths > 0] - 1] = 1
        starts = np.append(0, counts.cumsum())
        edge = np.arange(len(xy)).repeat(counts)
        step = np.arange(len(edge)) - starts[edge]
        # The same from either end, so that neighbours still share their border.
        near, far = (np.sin(n / counts[edge] * arc[edge]) for n in (counts[edge] - step, step))
        lonlat = crs.lonlat_of(near[:, None] * vectors[edge] + far[:, None] * ahead[edge])
        lonlat[starts[:-1]] = xy
        found[types == each] = shapely.from_ragged_array(kind, lonlat, (starts[paths], *outer))
    return found


def traced(shapes: Array, system: Crs, wide: npt.NDArray[np.bool_]) -> Array:
    """With the edges of those that are `wide` cut into steps."""
    if wide.any():
        shapes = shapes.copy()
        shapes[wide] = shapely.segmentize(shapes[wide], TRACE_M / crs.unit_metres(system))
    return shapes
