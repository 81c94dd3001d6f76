"""Cuts lon/lat shapes at the antimeridian, as RFC 7946 (section 3.1.9) asks.

A shape that comes from a projected CRS steps from 179 to -179 where it crosses. An edge that
spans more than half the globe is read as such a step, unless both its ends lie on the antimeridian.
"""

import math
from typing import Any

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon, affinity

from geocontract.geo.crs import Floats

WORLD = shapely.box(-180, -90, 180, 90)


def cut(shape: Geometry) -> Geometry:
    """A shape that does not cross is returned as it is."""
    west, _, east, _ = shapely.bounds(shape)
    if not east - west > 180 or shapely.get_dimensions(shape) == 0:
        return shape
    parts = list(shapely.get_parts(shape))
    if isinstance(shape, shapely.GeometryCollection):
        return shapely.GeometryCollection([cut(part) for part in parts])
    pieces = [piece for part in parts for piece in _cut_part(part)]
    if len(pieces) == len(parts) and all(a is b for a, b in zip(pieces, parts, strict=True)):
        return shape
    if shapely.get_dimensions(shape) == 1:
        return shapely.MultiLineString(pieces)
    return shapely.MultiPolygon(pieces)


def enclosed(ring: Floats) -> Geometry:
    """The area inside a closed ring. One that goes round the globe holds the nearer pole."""
    xy = _unwrapped(ring)
    if abs(xy[-1, 0] - xy[0, 0]) > 180:
        pole = math.copysign(90, xy[:, 1].mean())
        xy = np.vstack([xy, [[xy[-1, 0], pole], [xy[0, 0], pole]]])
    area = shapely.make_valid(Polygon(xy), method="structure", keep_collapsed=False)
    # On a grid, the two sides of a polar cap's seam meet exactly.
    return shapely.union_all(_wrapped(area, dimensions=2), grid_size=1e-9)


def _cut_part(part: LineString | Polygon) -> list[Any]:
    outlines = shapely.get_rings(part) if isinstance(part, Polygon) else [part]
    paths = [shapely.get_coordinates(outline) for outline in outlines]
    if not any(_turns(xy).any() for xy in paths):
        return [part]
    if isinstance(part, LineString):
        return _wrapped(LineString(_unwrapped(paths[0])), dimensions=1)
    shell, *holes = map(enclosed, paths)
    return list(shapely.get_parts(shapely.difference(shell, shapely.union_all(holes))))


def _turns(xy: Floats) -> Floats:
    """For each edge, 1 if it crosses eastward, -1 if westward, and otherwise 0."""
    step = np.diff(xy[:, 0])
    turns: Floats = np.where((np.abs(step) > 180) & (np.abs(step) < 360 - 1e-9), -np.sign(step), 0)
    return turns


def _unwrapped(xy: Floats) -> Floats:
    return np.column_stack([xy[:, 0] + 360 * np.append(0, _turns(xy).cumsum()), xy[:, 1]])


def _wrapped(shape: Geometry, dimensions: int) -> list[Any]:
    if shapely.is_empty(shape):
        return []
    west, _, east, _ = shapely.bounds(shape)
    laps = range(math.floor((west + 180) / 360), math.floor((east + 180) / 360) + 1)
    moved = [affinity.translate(shape, -360 * lap) for lap in laps]
    parts = shapely.get_parts(shapely.intersection(moved, WORLD))
    return list(parts[(shapely.get_dimensions(parts) == dimensions) & ~shapely.is_empty(parts)])
