"""Cuts shapes at the antimeridian, so that every predicate, measure and map reads them alike.

An edge whose ends are over half a turn apart goes the short way, and a ring that then circles the
globe holds the nearer pole. A band of latitude is the exception: see `_is_band`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from shapely import Geometry, GeometryType

from geocontract.contract.layers import LONLAT, Crs
from geocontract.geo import crs, edges
from geocontract.geo.crs import Array, Floats

ROUNDING_DEG = 1e-7
SMALL_DEG, SLIVER, SLANTED_DEG = 10, 100, 270
"""The limits by which a band is told from a shape that was left uncut."""
LAPS = range(-2, 3)

_MERCATORS = (3857, 3395)


@dataclass(frozen=True)
class WorldMap:
    """A CRS whose left and right edges are the antimeridian, in its own units."""

    east: float
    north: float
    is_mercator: bool = False

    @property
    def degree(self) -> float:
        return self.east / 180

    @property
    def limit(self) -> float:
        """The last x that is not past the edge."""
        return self.east + ROUNDING_DEG * self.degree

    @property
    def box(self) -> Geometry:
        return shapely.box(-self.east, -self.north, self.east, self.north)

    def is_left(self, boxes: Floats) -> Array:
        """Which of some boxes may hold a shape that leaves the map."""
        west, south, east, north = boxes.T
        is_past = (np.maximum(-west, east) > self.limit) | (np.maximum(-south, north) > self.north)
        return np.asarray(is_past | (east - west > self.east))

    def wrapped(self, xy: Floats) -> Floats:
        x, y = xy.T
        x = np.where(np.abs(x) > self.limit, x - 2 * self.east * np.round(x / (2 * self.east)), x)
        return np.column_stack([x, y.clip(-self.north, self.north)])


DEGREES = WorldMap(180.0, 90.0)
# Mercator has no pole. This is a millimetre or so from it.
_MERCATOR = WorldMap(math.pi * crs.WGS84.a, 7 * math.pi * crs.WGS84.a, is_mercator=True)


def world_map(system: Crs) -> WorldMap | None:
    return DEGREES if crs.is_in_degrees(system) else _MERCATOR if system in _MERCATORS else None


def cut_each(shapes: Array, system: Crs = LONLAT, *, has_bands: bool = True) -> Array:
    if (world := world_map(system)) and (left := world.is_left(shapely.bounds(shapes))).any():
        shapes = shapes.copy()
        shapes[left] = [cut(shape, world, has_bands=has_bands) for shape in shapes[left]]
    return shapes


def cut(shape: Geometry, world: WorldMap = DEGREES, *, has_bands: bool = True) -> Geometry:
    """A shape that stays on the map is returned as it is. Parts that are cut may overlap.

    Unless it `has_bands`, only an edge that goes right round the globe is taken as drawn.
    """
    if not world.is_left(shapely.bounds(shape)):
        return shape
    parts = np.array([shape])
    while (shapely.get_type_id(parts) >= GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    parts = parts[~shapely.is_empty(parts)]
    pieces = [_cut_part(part, world, has_bands) for part in parts]
    if all(piece is part for piece, part in zip(pieces, parts, strict=True)):
        return shape
    found = shapely.get_parts(pieces)
    kinds = set(shapely.get_dimensions(found).tolist())
    if len(kinds) != 1:
        return shapely.GeometryCollection(list(found))
    multi: Any = (shapely.multipoints, shapely.multilinestrings, shapely.multipolygons)[kinds.pop()]
    whole: Geometry = found[0] if len(found) == 1 else multi(found)
    return whole


def _cut_part(part: Geometry, world: WorldMap, has_bands: bool) -> Geometry:
    is_polygon = shapely.get_dimensions(part) == 2
    if not world.is_left(shapely.bounds(part)):
        return part
    if not shapely.get_dimensions(part):
        return shapely.transform(part, world.wrapped)
    paths = [
        shapely.get_coordinates(p) for p in (shapely.get_rings(part) if is_polygon else [part])
    ]
    # A band has no hole across the antimeridian, unless it goes right round.
    crossing = (xy for xy in paths if _turns(xy, world).any() and not _goes_round(xy, world))
    is_band = is_polygon and has_bands and all(_is_band(xy, world) for xy in crossing)
    is_drawn = [is_band or _goes_round(xy, world) for xy in paths]
    if not is_polygon:
        # Or its length would be that of the geodesic between its ends, which is none.
        step = edges.TRACE_M / crs.METRES_PER_DEGREE * world.degree
        return _cut_line(shapely.segmentize(part, step) if is_drawn[0] else part, world)
    turns = [_turns(xy, world) * (not drawn) for xy, drawn in zip(paths, is_drawn, strict=True)]
    if not any(each.any() for each in turns) and (world.wrapped(paths[0]) == paths[0]).all():
        return part
    shell, *holes = (_enclosed(xy, each, world) for xy, each in zip(paths, turns, strict=True))
    return shapely.difference(shell, shapely.union_all(holes)) if holes else shell


def _turns(xy: Floats, world: WorldMap) -> Floats:
    """For each edge, 1 if its short way crosses eastward, -1 if westward, and otherwise 0."""
    step = np.diff(xy[:, 0])
    turns: Floats = np.where(np.abs(step) > world.east, -np.sign(step), 0)
    return turns


def _goes_round(xy: Floats, world: WorldMap) -> bool:
    """Whether an edge spans the map, alone or beside one along the map's side."""
    step, rounding = np.abs(np.diff(xy[:, 0])), 2 * ROUNDING_DEG * world.degree
    beside = np.pad(step, 1, constant_values=np.nan)
    is_passing = np.fmin(beside[:-2], beside[2:]) > rounding
    return bool(((step > 2 * world.east - rounding) & ~is_passing).any())


def _is_band(ring: Floats, world: WorldMap) -> bool:
    """Whether a ring makes sense as drawn, and not as a small shape across the antimeridian."""
    across, up = np.abs(np.diff(ring, axis=0)).T / world.degree
    laps = np.append(0, _turns(ring, world).cumsum())
    width = np.ptp(ring[:, 0] / world.degree + 360 * laps)
    height = np.ptp(ring[:, 1]) / world.degree
    is_small = max(width, height) < SMALL_DEG and height < max(1, SLIVER * width)
    is_slanted = ((across > SLANTED_DEG) & (up > ROUNDING_DEG)).any()
    return not (is_small or is_slanted) and bool(shapely.is_valid(shapely.Polygon(ring)))


def enclosed(ring: Floats) -> Geometry:
    """The area inside a closed lon/lat ring, each of whose edges goes the short way."""
    return _enclosed(ring, _turns(ring, DEGREES), DEGREES)


def _enclosed(ring: Floats, turns: Floats, world: WorldMap) -> Geometry:
    laps = np.append(0, turns.cumsum())
    # A vertex that stays on the map is not moved there and back, which would round it.
    copies = [ring + np.outer(laps + n * (laps[-1] or 1), [2 * world.east, 0]) for n in LAPS]
    if laps[-1]:
        # Laid end to end and closed beyond the pole, so that no seam falls on the map.
        xy, beyond = np.vstack(copies), math.copysign(2 * world.north, ring[:, 1].mean())
        copies = [np.vstack([xy, [xy[-1, 0], beyond], [xy[0, 0], beyond]])]
    drawn = [shapely.Polygon(xy) for xy in copies]
    valid = shapely.make_valid(drawn, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.intersection(valid, world.box))
    return shapely.union_all([shapely.Polygon(), *parts[shapely.get_dimensions(parts) == 2]])


def _cut_line(line: Geometry, world: WorldMap) -> Geometry:
    """Where its great circle meets the antimeridian, so that it keeps its length."""
    xy = shapely.get_coordinates(line)
    turns, radian = _turns(xy, world), world.east / math.pi
    if not turns.any() and (world.wrapped(xy) == xy).all():
        return line
    xy[:, 1] = xy[:, 1].clip(-world.north, world.north)
    tan, atan = (np.sinh, np.arcsinh) if world.is_mercator else (np.tan, np.arctan)
    ends, found = np.stack([xy[:-1], xy[1:]], axis=1), []
    for lap in LAPS:
        x = ends[..., 0] + 2 * world.east * (lap + np.outer(turns, [0, 1]))
        kept = x.clip(-world.east, world.east)
        # An edge along the antimeridian stays on the side where it was drawn.
        is_upright = (x == kept).all(axis=1) & ((np.abs(x[:, 0]) < world.east) | (lap == 0))
        is_on = is_upright | (kept[:, 0] != kept[:, 1])
        x, kept, y = x[is_on], kept[is_on], ends[is_on, :, 1]
        (a, b), (tan_a, tan_b) = x.T[..., None] / radian, tan(y.T[..., None] / radian)
        with np.errstate(all="ignore"):
            at = kept / radian
            crossing = atan((tan_a * np.sin(b - at) + tan_b * np.sin(at - a)) / np.sin(b - a))
        found.append(np.dstack([kept, np.where(kept == x, y, crossing * radian)]))
    return shapely.line_merge(shapely.MultiLineString(list(np.vstack(found))))
