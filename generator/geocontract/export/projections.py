"""The two projections of a map, and the ground that lies within a radius of a region."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import shapely
from pyproj import Proj
from shapely import Geometry

from geocontract.geo import antimeridian, crs
from geocontract.geo.crs import Floats

# Much farther from its centre, an azimuthal map bends shapes past recognition.
_LOCAL_M = 7_000_000
_SHORT_OF_ANTIPODE_M = 19_500_000
_HORIZON_M = 12_000_000
_STEP_DEGREES = 0.25
_TILE_DEGREES = 4
_EQUAL_EARTH = Proj("+proj=eqearth +ellps=WGS84")


@dataclass(frozen=True)
class Local:
    """Azimuthal equidistant, in metres. No meridian or pole is special to it."""

    lon: float
    lat: float

    @property
    def description(self) -> str:
        centre = f"longitude {self.lon:.2f}, latitude {self.lat:.2f}"
        return f"Azimuthal equidistant projection about {centre}."

    @property
    def globe(self) -> Geometry:
        """All that the view can draw."""
        return self.ground(shapely.Point(0, 0).buffer(_HORIZON_M))

    def forward(self, lonlat: Floats) -> Floats:
        bearing, _, metres = crs.WGS84.inv(*self._origin(lonlat), *lonlat.T.tolist())
        turn = np.radians(bearing)
        return np.column_stack([metres * np.sin(turn), metres * np.cos(turn)])

    def back(self, xy: Floats) -> Floats:
        bearing, metres = np.degrees(np.arctan2(*xy.T)), np.hypot(*xy.T)
        lon, lat, _ = crs.WGS84.fwd(*self._origin(xy), bearing.tolist(), metres.tolist())
        return np.column_stack([lon, lat])

    def _origin(self, positions: Floats) -> tuple[list[float], list[float]]:
        return [self.lon] * len(positions), [self.lat] * len(positions)

    def place(self, shapes: Any) -> Any:
        return shapely.transform(shapely.segmentize(shapes, _STEP_DEGREES), self.forward)

    def ground(self, area: Geometry) -> Geometry:
        """The part of the globe, in lon/lat, that an area of this view stands for."""

        def inside(ring: Geometry) -> Geometry:
            found = antimeridian.enclosed(self.back(shapely.get_coordinates(ring)))
            witness = shapely.point_on_surface(shapely.polygons(shapely.get_coordinates(ring)))
            # A ring round more than half the globe holds the larger side.
            if shapely.intersects(found, shapely.transform(witness, self.back)):
                return found
            return shapely.difference(antimeridian.DEGREES.box, found)

        globe = shapely.Point(0, 0).buffer(_SHORT_OF_ANTIPODE_M, quad_segs=90)
        area = shapely.segmentize(globe & area, min(shapely.length(area) / 100, 100_000))
        parts = []
        for part in filter(None, shapely.get_parts(area)):
            shell, *holes = map(inside, shapely.get_rings(part))
            parts.append(shapely.difference(shell, shapely.union_all(holes)))
        return shapely.union_all(parts)

    def adopt(self, area: Geometry, drawn_in: "Local") -> Geometry:
        return shapely.transform(area, lambda xy: self.forward(drawn_in.back(xy)))


@dataclass(frozen=True)
class World:
    """Equal Earth, on which a shaded country has its true share of the page."""

    description = "Equal Earth projection."
    globe = antimeridian.DEGREES.box

    def place(self, shapes: Any) -> Any:
        dense = shapely.segmentize(shapes, 2)
        return shapely.transform(dense, lambda xy: np.column_stack(_EQUAL_EARTH(*xy.T.tolist())))

    def back(self, xy: Floats) -> Floats:
        lonlat = np.column_stack(_EQUAL_EARTH(xy[:, 0].tolist(), xy[:, 1].tolist(), inverse=True))
        return lonlat.clip([-180, -90], [180, 90])

    def ground(self, area: Geometry) -> Geometry:
        # Short of the edge of the world, where a position could come back on its other side.
        inside = shapely.intersection(
            area, shapely.buffer(self.place(antimeridian.DEGREES.box), -1)
        )
        found: Geometry = shapely.transform(shapely.segmentize(inside, 200_000), self.back)
        return shapely.make_valid(found)

    def adopt(self, area: Geometry, drawn_in: Local) -> Geometry:
        placed: Geometry = self.place(drawn_in.ground(area))
        return placed


View = Local | World


def drawn(points_m: Sequence[Sequence[float]], view: View) -> Geometry | None:
    """A point or a polygon, in lon/lat. None if it crosses itself or is no place."""
    shape = shapely.Polygon(points_m) if len(points_m) > 2 else shapely.Point(points_m[0])
    if not shape.is_valid or not (
        ground := view.ground(shape if shape.area else shape.buffer(0.1))
    ):
        return None
    if shape.area:
        return shapely.simplify(ground, shape.length / 1e5 / crs.METRES_PER_DEGREE)
    return shapely.transform(shape, view.back)


def choose(shapes: Sequence[Geometry], radius_m: float) -> View:
    """A local view if the shapes, and the radius around them, fit in one."""
    lonlat = shapely.get_coordinates(shapely.segmentize(shapes, 10))
    if not len(lonlat):
        return Local(0, 0)
    directions = crs.unit_vectors(lonlat)
    x, y, z = directions.min(axis=0) + directions.max(axis=0)
    local = Local(math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y))))
    return local if np.hypot(*local.forward(lonlat).T).max() + radius_m < _LOCAL_M else World()


def reach(regions: Sequence[Geometry], radius_m: float, view: View) -> Geometry:
    """All that lies within the radius. Each tile is widened where metres are true to the ground."""
    radius_m = min(radius_m, _SHORT_OF_ANTIPODE_M)
    areas = []
    for tile in _tiles(regions):
        west, south, east, north = shapely.bounds(tile)
        local = Local((west + east) / 2, (south + north) / 2)
        parts = shapely.simplify(shapely.get_parts(local.place(tile)), radius_m / 1000)
        area = shapely.union_all(shapely.buffer(parts, radius_m, quad_segs=45))
        areas.append(view.adopt(shapely.segmentize(area, 100_000), local))
    return shapely.union_all(shapely.make_valid(areas, method="structure"))


def _tiles(regions: Sequence[Geometry]) -> Iterator[Geometry]:
    parts = shapely.get_parts(regions)
    west, south, east, north = shapely.total_bounds(parts)
    tree = shapely.STRtree(parts)
    # The first tile starts before the shapes do, so that a small region is not cut at all.
    columns = np.arange(west - 0.5, east + 0.5, _TILE_DEGREES)
    for x, y in product(columns, np.arange(south - 0.5, north + 0.5, _TILE_DEGREES)):
        tile = shapely.box(x, y, x + _TILE_DEGREES, y + _TILE_DEGREES)
        if len(near := parts[tree.query(tile, predicate="intersects")]):
            yield shapely.GeometryCollection(list(shapely.intersection(near, tile)))
