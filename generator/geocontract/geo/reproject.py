"""Moves geometries to another frame so that their edges stay where they were."""

import numpy as np
import shapely

from geocontract.contract.layers import LONLAT, Crs
from geocontract.geo import antimeridian, crs, crs_bounds, set_operations
from geocontract.geo.crs import Array


def moved(geometries: Array, source: Crs, target: Crs, *, whole: bool = False) -> Array:
    """What lies outside the target's domain is cut off; if it must be `whole`, it becomes None."""
    if source == target:
        return geometries
    if not crs.is_geographic(source):
        geometries = densified(geometries, source)
    geometries = _transformed(geometries, source, LONLAT)
    if crs.is_geographic(target):
        geometries = antimeridian.cut_each(geometries, has_bands=crs.is_geographic(source))
    else:
        geometries = _clipped(geometries, source, target, whole)
        geometries = densified(geometries, LONLAT)
    return valid(_transformed(geometries, LONLAT, target))


def valid(geometries: Array) -> Array:
    """A stored collection is dissolved, since its parts may overlap and still count as valid."""
    broken = ~shapely.is_valid(geometries) & ~shapely.is_missing(geometries)
    collected = shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION
    if broken.any() or collected.any():
        geometries = geometries.copy()
        geometries[broken] = shapely.make_valid(geometries[broken], method="structure")
        geometries[collected] = shapely.union_all(geometries[collected, None], axis=1)
    return geometries


def _transformed(geometries: Array, source: Crs, target: Crs) -> Array:
    return shapely.transform(geometries, lambda xy: crs.transform(xy, source, target))


def densified(geometries: Array, system: Crs) -> Array:
    finest = crs_bounds.STEP_M / crs.unit_metres(system)
    step = np.fmax(shapely.length(geometries) / crs_bounds.MOST_STEPS, finest)
    return shapely.segmentize(geometries, step)


def _clipped(geometries: Array, source: Crs, target: Crs, whole: bool) -> Array:
    west, south, east, north = box = crs_bounds.of(target)
    if east > 180:
        geometries = _unwrapped(geometries, source, west)
    low_x, low_y, high_x, high_y = shapely.bounds(geometries).T
    leaves = (low_x < west) | (low_y < south) | (high_x > east) | (high_y > north)
    geometries = geometries.copy()
    cut = (
        None if whole else set_operations.intersection(valid(geometries[leaves]), shapely.box(*box))
    )
    geometries[leaves] = cut
    return geometries


def _unwrapped(geometries: Array, source: Crs, west: float) -> Array:
    """With longitudes that run on past 180, as those of a domain across the antimeridian do."""
    if crs_bounds.of(source)[2] > 180:
        return shapely.transform(geometries, lambda xy: xy + (xy[:, :1] < 0) * [360, 0])
    geometries = geometries.copy()
    reaches = shapely.bounds(geometries)[:, 0] < west
    split = valid(geometries[reaches])
    turned = set_operations.intersection(split, shapely.box(-180, -90, west, 90))
    turned = shapely.transform(turned, lambda xy: xy + np.array([360, 0]))
    kept = set_operations.intersection(split, shapely.box(west, -90, 180, 90))
    geometries[reaches] = set_operations.union(kept, turned)
    return geometries
