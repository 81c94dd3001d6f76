"""Where each frame can be trusted, and so in which frame two geometries are compared."""

from functools import cache

import numpy as np

from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, extents

WORLD: Extent = (-180.0, -90.0, 180.0, 90.0)
DIMENSIONS = {"point": 0, "line": 1, "polygon": 2}
HALF_THE_GLOBE_M = 20_100_000.0

SHORTEST_DEGREE_M = 110_574.0
"""Of latitude, at the equator."""
EQUATOR_DEGREE_M = 111_319.0

# An edge is straight in its own frame, so it is cut this fine before it moves to another.
STEP_M = 100.0
MOST_STEPS = 20_000

_MARGINS_DEG = ((30, 180), (30, 30), (15, 15), (4, 4), (0, 0))
_POLAR_DEG = 89


@cache
def of(system: Crs) -> Extent:
    """A box well past the frame's area of use. Its east exceeds 180 across the antimeridian."""
    area = None if crs.is_geographic(system) else crs.definition(system).area_of_use
    if area is None:
        return WORLD
    for across, up in _MARGINS_DEG:
        width = extents.width(area.bounds) + 2 * across
        west = -180 if width >= 360 else (area.west - across + 180) % 360 - 180
        box = (west, max(area.south - up, -90), west + min(width, 360), min(area.north + up, 90))
        if _behaves(box, system):
            break
    return box


def _behaves(box: Extent, system: Crs) -> bool:
    lon, lat = np.meshgrid(np.linspace(box[0], box[2], 9), np.linspace(box[1], box[3], 9))
    grid = np.column_stack([lon.ravel(), lat.ravel()])
    xy = crs.transform(grid, LONLAT, system)
    if not (np.abs(xy) * crs.unit_metres(system) < 1e8).all():
        return False
    back = crs.transform(xy, system, LONLAT)
    if not np.isfinite(back).all():
        return False
    return bool(np.abs(crs.unit_vectors(back) - crs.unit_vectors(grid)).max() < 2e-4)


def common_frame(probe: Crs, probe_is_points: bool, indexed: Crs) -> Crs:
    """The indexed layer's frame, unless a shape around a pole or the antimeridian would tear."""
    if probe == indexed or probe_is_points:
        return indexed
    return probe if awkwardness(probe) > awkwardness(indexed) else indexed


def awkwardness(system: Crs) -> int:
    """2 for a CRS around a pole, 1 for one across the antimeridian, and otherwise 0."""
    area = None if crs.is_geographic(system) else crs.definition(system).area_of_use
    if area is None:
        return 0
    polar = (area.north > _POLAR_DEG) != (area.south < -_POLAR_DEG)
    return 2 if polar else int(of(system)[2] > 180)


def cap_m(radius_m: float | None) -> float:
    return HALF_THE_GLOBE_M if radius_m is None else radius_m
