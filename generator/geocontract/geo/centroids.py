"""Centroids, found on a Lambert equal-area map about each shape, and bearings between them."""

import numpy as np
import shapely

from geocontract.contract.layers import LONLAT, Crs
from geocontract.geo import authalic, crs, edges
from geocontract.geo.crs import WGS84, Array, Floats

COINCIDENT_M = 0.001


def of_each(shapes: Array, system: Crs) -> Floats:
    """The longitude and latitude of each centroid, or NaN for a missing or empty shape."""
    return of_traced(edges.traced(shapes, system, edges.is_wide(shapes, system)), system)


def of_traced(shapes: Array, system: Crs) -> Floats:
    found = np.full((len(shapes), 2), np.nan)
    present = np.flatnonzero(shapely.get_num_coordinates(shapes))
    if not len(present):
        return found
    shapes = shapes[present]
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    lonlat, first = crs.transform(xy, system, LONLAT), owner.searchsorted(np.arange(len(shapes)))
    middle = crs.middles(crs.unit_vectors(lonlat), first)
    axes, stretch = crs.local_axes(_on_sphere(middle)), _stretch(middle[:, 1])

    local = np.einsum("nij,nj->ni", axes[owner], crs.unit_vectors(_on_sphere(lonlat)))
    drawn = local[:, :2] * np.sqrt(2 / np.maximum(1 + local[:, 2:], 1e-12)) * stretch[owner]
    centres = shapely.centroid(shapely.set_coordinates(shapes, drawn))
    flat = shapely.bounds(centres)[:, :2] / stretch
    squared = (flat**2).sum(axis=1, keepdims=True)
    local = np.hstack([flat * np.sqrt(np.maximum(1 - squared / 4, 0)), 1 - squared / 2])
    lon, lat = crs.lonlat_of(np.einsum("nij,ni->nj", axes, local)).T
    is_point = np.diff(first, append=len(owner)) == 1
    centroids = np.column_stack([lon, authalic.geodetic_latitude(lat)])
    found[present] = np.where(is_point[:, None], lonlat[first], centroids)
    return found


def centres(shapes: Array, system: Crs, centroids: Floats | None = None) -> Array:
    """A point on each shape, in its CRS: the centroid, or an inner point if that lies off it."""
    lonlat = of_each(shapes, system) if centroids is None else centroids
    points = np.asarray(shapely.points(crs.transform(lonlat, LONLAT, system)))
    off = ~shapely.intersects(shapes, points)
    points[off] = shapely.point_on_surface(shapes[off])
    return points


def bearings_deg(origin: tuple[float, float], lonlat: Floats) -> Floats:
    """Clockwise from north, 0 to 360. NaN for a position that is missing or is the origin."""
    azimuths, metres = crs.geodesics(np.tile(origin, (len(lonlat), 1)), lonlat)
    return np.where(metres >= COINCIDENT_M, azimuths % 360, np.nan)


def _on_sphere(lonlat: Floats) -> Floats:
    return np.column_stack([lonlat[:, 0], authalic.latitude(lonlat[:, 1])])


def _stretch(latitudes: Floats) -> Floats:
    """Of x and y, which gives the map one scale in every direction at its centre."""
    lat = np.radians(latitudes.clip(-89.9, 89.9))
    parallel = np.cos(lat) / np.sqrt(1 - WGS84.es * np.sin(lat) ** 2) * WGS84.a
    across = parallel / np.cos(np.radians(authalic.latitude(np.degrees(lat)))) / authalic.RADIUS_M
    return np.column_stack([across, 1 / across])
