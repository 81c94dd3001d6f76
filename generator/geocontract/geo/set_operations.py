"""Overlays in which a stretch that a line runs twice, as a bus route may, is still there twice."""

import numpy as np
import shapely

from geocontract.geo.crs import Array


def intersection(shapes: Array, zones: Array | shapely.Geometry) -> Array:
    zones = np.broadcast_to(np.asarray(zones), len(shapes))
    pieces = shapely.intersection(shapes, zones)
    lines = np.flatnonzero(shapely.get_dimensions(shapes) == 1)
    for at in lines[~shapely.is_simple(shapes[lines])]:
        xy, part = shapely.get_coordinates(shapely.get_parts(shapes[at]), return_index=True)
        edges = shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1)[part[:-1] == part[1:]])
        near = shapely.STRtree(edges).query(zones[at], "intersects")
        pieces[at] = _lines(shapely.intersection(np.asarray(edges)[near], zones[at]))
    return np.asarray(pieces)


def union(one: Array, other: Array) -> Array:
    both = shapely.union(one, other)
    for at in np.flatnonzero(shapely.get_dimensions(both) == 1):
        both[at] = _lines(np.array([one[at], other[at]]))
    return np.asarray(both)


def _lines(shapes: Array) -> shapely.MultiLineString:
    parts = shapely.get_parts(shapes)
    return shapely.MultiLineString(list(parts[shapely.length(parts) > 0]))
