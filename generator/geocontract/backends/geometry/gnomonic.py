"""Tests that GEOS can make on a gnomonic map, the one on which every geodesic is straight."""

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import NONE, Indices, Mask, in_batches, norm
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.geo import crs
from geocontract.geo.crs import WGS84, Floats
from geocontract.query.precision import DISTANCE_DIGITS

# The cosine of 89 degrees: the map cannot show a whole hemisphere.
_HORIZON = 0.017
_WORTH_PREPARING = 40


def enclosed(inner: GeodesicShapes, outer: GeodesicShapes) -> tuple[Indices, Indices]:
    """Pairs in which a path of the first shape starts inside a polygon of the second.

    A wide polygon may not fit the map. Its inside is what the predicate `intersects` says.
    """
    if not outer.ring_signs.any():
        return NONE, NONE
    fitting = np.flatnonzero(~outer.wide)
    box, path = inner.path_index.query(outer.boxes[fitting])
    if not len(box):
        return NONE, NONE
    used, which = np.unique(fitting[box], return_inverse=True)
    polygons = outer.take(used)
    vectors = crs.unit_vectors(polygons.lonlat)
    axes = crs.local_axes(crs.middles(vectors, polygons.starts))

    def projected(positions: Floats, on: Indices) -> Floats:
        return _projected(np.einsum("nij,nj->ni", axes[on], positions))

    each = np.arange(len(used))
    maps = polygons.drawn(projected(vectors, each.repeat(polygons.sizes)), each)
    shapely.prepare(maps)
    starts = crs.unit_vectors(inner.lonlat[inner.path_starts[path]])
    inside = shapely.intersects_xy(maps[which], *projected(starts, which).T)
    return inner.path_owners[path[inside]], used[which[inside]]


def settle(
    a: GeodesicShapes,
    in_a: Indices,
    b: GeodesicShapes,
    in_b: Indices,
    radius_m: float,
    deadline: Deadline,
) -> tuple[Mask, Mask]:
    """The pairs that are surely within the radius, and those too near its rim to tell."""
    centre = np.median(a.lonlat[a.starts], axis=0)[None]
    one, other = _Map(a, centre), _Map(b, centre)
    error = np.maximum(one.error[in_a], other.error[in_b])
    slack = np.minimum(error, 1) * radius_m + 10.0**-DISTANCE_DIGITS
    fits = error < 0.5
    within = fits & (norm(one.first[in_a] - other.first[in_b]) <= radius_m - slack)
    gaps = np.maximum(one.low[in_a] - other.high[in_b], other.low[in_b] - one.high[in_a])
    at = np.flatnonzero(fits & ~within & (norm(gaps.clip(0)) <= radius_m + slack))

    drawn, sizes = (
        [one.drawn(in_a[at]), other.drawn(in_b[at])],
        [a.sizes[in_a[at]], b.sizes[in_b[at]]],
    )
    # Only the first argument's preparation is used.
    larger, smaller = np.where(sizes[0] >= sizes[1], drawn, drawn[::-1])
    work = np.minimum(*sizes)
    near = in_batches(shapely.dwithin, work, deadline, larger, smaller, radius_m + slack[at])
    at, inner_m = at[near], (radius_m - slack[at[near]]).clip(0)
    within[at] = in_batches(
        shapely.dwithin, work[near], deadline, larger[near], smaller[near], inner_m
    )
    rim = ~fits
    rim[at] = ~within[at]
    return within, rim


class _Map:
    """Shapes on the map about one centre, in metres that are true at the centre."""

    def __init__(self, shapes: GeodesicShapes, centre: Floats) -> None:
        self._shapes = shapes
        xy = _projected(crs.unit_vectors(shapes.lonlat) @ crs.local_axes(centre)[0].T)
        tangent = np.maximum.reduceat(norm(xy), shapes.starts)
        # Away from the centre the map stretches, and the ellipsoid's curvature changes.
        self.error = np.where(shapes.wide, np.inf, 1.1 * tangent**2 + 0.012 * tangent + 1e-9)
        """The most by which a distance near each shape can be off, as a share of it."""
        squash = 1 - WGS84.es * np.sin(np.radians(centre[0, 1])) ** 2
        self._xy = xy * WGS84.a / np.sqrt(squash) * [1, (1 - WGS84.es) / squash]
        self.first = self._xy[shapes.starts]
        self.low = np.minimum.reduceat(self._xy, shapes.starts)
        self.high = np.maximum.reduceat(self._xy, shapes.starts)

    def drawn(self, at: Indices) -> Floats:
        used, which = np.unique(at, return_inverse=True)
        geometries = self._shapes.drawn(self._xy, used)
        shapely.prepare(geometries[self._shapes.sizes[used] >= _WORTH_PREPARING])
        return geometries[which]


def _projected(local: Floats) -> Floats:
    """From east, north and up. What lies past the horizon is sent far off the map."""
    return np.where(local[:, 2:] > _HORIZON, local[:, :2] / local[:, 2:].clip(_HORIZON), 1e9)
