"""Geometries as they lie on the ellipsoid: vertices in lon/lat, joined by geodesics."""

from functools import cached_property
from typing import Self

import numpy as np
import shapely

from geocontract.backends.files.arrays import Array, Indices, run_starts
from geocontract.backends.files.index import PointIndex
from geocontract.contract.layers import LONLAT
from geocontract.geo import crs, crs_bounds
from geocontract.geo.crs import WGS84, Floats

_NONE = np.empty(0, dtype=np.intp)
# Keeps rounding from pushing a feature on the very rim out of a search box.
_RIM_DEG = 1e-7


class Ground:
    """Non-empty geometries, taken apart into paths: points, lines and the rings of polygons."""

    def __init__(self, lonlat: Floats, path: Indices, path_owner: Indices, count: int) -> None:
        self.lonlat = lonlat
        self.path = path
        """Of each vertex. The vertices of a path, and the paths of a geometry, are adjacent."""
        self.path_owner = path_owner
        self.count = count
        self.polygons: Array = np.empty(0, dtype=object)
        """Each polygon part, in lon/lat."""
        self.polygon_owner = _NONE
        self._ring_sign: Array = np.zeros(len(path_owner), dtype=np.int8)

    @classmethod
    def of_points(cls, lonlat: Floats) -> Self:
        each = np.arange(len(lonlat))
        return cls(lonlat, each, each, len(lonlat))

    @classmethod
    def of(cls, geometries: Array, epsg: int) -> Self:
        parts = shapely.transform(geometries, lambda xy: crs.transform(xy, epsg, LONLAT))
        owner = np.arange(len(parts))
        while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
            parts, source = shapely.get_parts(parts, return_index=True)
            owner = owner[source]
        filled = ~shapely.is_empty(parts)
        parts, owner = parts[filled], owner[filled]
        is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
        rings, polygon = shapely.get_rings(parts[is_polygon], return_index=True)
        sign = np.full(len(rings), -1, dtype=np.int8)
        sign[run_starts(polygon)] = 1
        path_owner = np.concatenate([owner[is_polygon][polygon], owner[~is_polygon]])
        order = path_owner.argsort(kind="stable")
        paths = np.concatenate([rings, parts[~is_polygon]])[order]
        lonlat, path = shapely.get_coordinates(paths, return_index=True)
        ground = cls(lonlat, path, path_owner[order], len(geometries))
        ground.polygons, ground.polygon_owner = parts[is_polygon], owner[is_polygon]
        ground._ring_sign[: len(sign)] = sign
        ground._ring_sign = ground._ring_sign[order]
        return ground

    @property
    def is_points(self) -> bool:
        return len(self.lonlat) == self.count

    @cached_property
    def path_starts(self) -> Indices:
        return run_starts(self.path)

    @cached_property
    def start_index(self) -> PointIndex:
        """The first vertex of each path, which tells whether a polygon holds the path."""
        return PointIndex(self.lonlat[self.path_starts], self.path_starts)

    def first_vertices(self) -> "Ground":
        return Ground.of_points(self.lonlat[self.path_starts[run_starts(self.path_owner)]])

    def owner(self, vertices: Indices) -> Indices:
        return self.path_owner[self.path[vertices]]

    def edges(self) -> tuple[Indices, Indices]:
        """The vertices at both ends of each edge. A point is an edge of no length."""
        joined = np.diff(self.path, append=-1) == 0
        begins = joined.copy()
        begins[self.path_starts] = True
        starts = np.flatnonzero(begins)
        return starts, starts + joined[starts]

    @cached_property
    def boxes(self) -> Floats:
        """A box for each geometry that holds its geodesic edges."""
        if self.is_points:
            return np.concatenate([self.lonlat, self.lonlat], axis=1)
        return _boxes(self.lonlat, self.path, run_starts(self.path_owner[self.path]))

    @cached_property
    def polygon_boxes(self) -> Floats:
        lonlat, polygon = shapely.get_coordinates(self.polygons, return_index=True)
        return _boxes(lonlat, polygon, run_starts(polygon))

    def lengths_m(self) -> Floats:
        start, end = self.edges()
        of_lines = self._ring_sign[self.path[start]] == 0
        start, end = start[of_lines], end[of_lines]
        metres = geodesic_m(self.lonlat[start], self.lonlat[end])
        return np.bincount(self.owner(start), metres, self.count).astype(float)

    def areas_m2(self) -> Floats:
        paths = np.split(self.lonlat, self.path_starts[1:])
        rings = np.flatnonzero(self._ring_sign)
        sizes = [WGS84.polygon_area_perimeter(*paths[ring].T)[0] for ring in rings.tolist()]
        signed = np.abs(sizes) * self._ring_sign[rings]
        return np.bincount(self.path_owner[rings], signed, self.count).astype(float)


def geodesic_m(one: Floats, other: Floats) -> Floats:
    if len(one) == 1:  # pyproj would take one-element arrays for scalars.
        return np.array([WGS84.inv(*one[0].tolist(), *other[0].tolist())[2]])
    return np.asarray(WGS84.inv(one[:, 0], one[:, 1], other[:, 0], other[:, 1])[2])


def _boxes(lonlat: Floats, path: Indices, starts: Indices) -> Floats:
    """The box of each run of vertices, grown to hold the geodesics between them."""
    west, south = np.minimum.reduceat(lonlat, starts).T
    east, north = np.maximum.reduceat(lonlat, starts).T
    spans = np.append(np.abs(np.diff(lonlat[:, 0])) * (path[1:] == path[:-1]), 0)
    widest = np.maximum.reduceat(spans, starts)
    # A geodesic bows towards the pole, by no more than this.
    narrowing = np.cos(np.radians(np.minimum(widest, 180) / 2))
    top, bottom = np.degrees(np.arctan2(np.tan(np.radians([north, south])), narrowing))
    # An edge over the antimeridian leaves the box on both sides, and its ring may hold a pole.
    jumps = widest >= 180
    south, north = np.minimum(south, bottom), np.maximum(north, top)
    return np.column_stack([np.where(jumps, -180, west), south, np.where(jumps, 180, east), north])


def search_boxes(boxes: Floats, radius_m: float) -> tuple[Indices, Floats]:
    """Boxes that hold all within `radius_m` of `boxes`, each with the number of its source."""
    grown = boxes.copy()
    up = radius_m / crs_bounds.SHORTEST_DEGREE_M + _RIM_DEG
    grown[:, 1] -= up
    grown[:, 3] += up
    # A circle is widest on its poleward side, and one that holds a pole spans every longitude.
    poleward = np.minimum(np.maximum(-grown[:, 1], grown[:, 3]), 90)
    across = radius_m / crs_bounds.EQUATOR_DEGREE_M / np.cos(np.radians(poleward)) + _RIM_DEG
    across = np.minimum(across, 360)
    grown[:, 0] -= across
    grown[:, 2] += across
    source = np.arange(len(boxes))
    over = (grown[:, 0] <= -180) | (grown[:, 2] >= 180)
    if not over.any():
        return source, grown
    turn = np.array([360, 0, 360, 0])
    wrapped = np.concatenate([grown, grown[over] + turn, grown[over] - turn])
    return np.concatenate([source, source[over], source[over]]), wrapped
