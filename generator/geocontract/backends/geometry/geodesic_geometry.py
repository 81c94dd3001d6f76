"""Shapes as they lie on the ellipsoid: vertices in lon/lat, joined by geodesics."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from shapely import GeometryType

from geocontract.backends.geometry.arrays import Array, Indices, Mask, offsets, spread
from geocontract.backends.geometry.index import PointIndex
from geocontract.contract.layers import LONLAT, Crs, LayerKind
from geocontract.geo import authalic, crs, crs_bounds, edges
from geocontract.geo.crs import WGS84, Floats

# Keeps rounding from pushing a feature on the very rim out of a search box.
_RIM_DEG = 1e-7
# About 500 m. Along a shorter edge the two kinds of geodesic enclose under 0.01 m2 between them.
_SHORT_EDGE_RAD = 8e-5


@dataclass(frozen=True, eq=False)
class GeodesicShapes:
    """Non-empty shapes, taken apart into paths: points, lines and the rings of polygons."""

    lonlat: Floats
    path_sizes: Indices
    ring_signs: Array
    """Of each path: 1 for a shell, -1 for a hole, and 0 for a point or line."""
    path_counts: Indices
    shapes: Array
    """With the same vertices in their own CRS. They may be None if all are single points."""
    wide: Mask

    @classmethod
    def of_points(cls, lonlat: Floats) -> Self:
        ones, zeros = np.ones(len(lonlat), np.intp), np.zeros(len(lonlat), np.int8)
        return cls(lonlat, ones, zeros, ones, np.empty(len(lonlat), object), zeros.view(bool))

    @classmethod
    def of(cls, shapes: Array, system: Crs, wide: Mask | bool = False) -> Self:
        """Those marked `wide` are traced whatever their size."""
        wide = edges.is_wide(shapes, system) | wide
        shapes = edges.traced(shapes, system, wide)
        owner, sizes, signs = _paths(shapes)
        lonlat = crs.transform(shapely.get_coordinates(shapes), system, LONLAT)
        return cls(lonlat, sizes, signs, np.bincount(owner, minlength=len(shapes)), shapes, wide)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)))

    def take(self, at: Indices) -> "GeodesicShapes":
        """Some of the shapes, given in order and each once."""
        if len(at) == len(self):
            return self
        if self.is_points:
            return GeodesicShapes.of_points(self.lonlat[at])
        paths = spread(self._first_paths[at], self.path_counts[at])[1]
        lonlat = self.lonlat[spread(self.starts[at], self.sizes[at])[1]]
        by_path = self.path_sizes[paths], self.ring_signs[paths]
        return GeodesicShapes(
            lonlat, *by_path, self.path_counts[at], self.shapes[at], self.wide[at]
        )

    def __len__(self) -> int:
        return len(self.path_counts)

    @property
    def is_points(self) -> bool:
        return len(self.lonlat) == len(self)

    @cached_property
    def _first_paths(self) -> Indices:
        return offsets(self.path_counts)

    @cached_property
    def path_starts(self) -> Indices:
        return offsets(self.path_sizes)

    @cached_property
    def starts(self) -> Indices:
        """The first vertex of each shape."""
        return self.path_starts[self._first_paths]

    @cached_property
    def sizes(self) -> Indices:
        """How many vertices each shape has."""
        return np.diff(self.starts, append=len(self.lonlat))

    @cached_property
    def path_owners(self) -> Indices:
        return np.arange(len(self)).repeat(self.path_counts)

    @cached_property
    def path_index(self) -> PointIndex:
        """Of paths by their first vertex, which tells whether a polygon holds the path."""
        return PointIndex(self.lonlat[self.path_starts], np.arange(len(self.path_sizes)))

    def edges(self) -> tuple[Indices, Indices, Indices]:
        """The path of each edge, and the vertices at its ends. A point is an edge of no length."""
        path, start = spread(self.path_starts, np.maximum(self.path_sizes - 1, 1))
        return path, start, start + (self.path_sizes[path] > 1)

    def drawn(self, xy: Floats, at: Indices) -> Array:
        """The shapes `at`, as geometries whose vertices are at their places in `xy`."""
        if self.is_points:
            return np.asarray(shapely.points(xy[at]))
        vertices = spread(self.starts[at], self.sizes[at])[1]
        return shapely.set_coordinates(self.shapes[at], xy[vertices])

    @cached_property
    def boxes(self) -> Floats:
        """A lon/lat box for each shape that holds its geodesic edges."""
        if self.is_points:
            return np.concatenate([self.lonlat, self.lonlat], axis=1)
        west, south = np.minimum.reduceat(self.lonlat, self.starts).T
        east, north = np.maximum.reduceat(self.lonlat, self.starts).T
        spans = np.abs(np.diff(self.lonlat[:, 0], prepend=0))
        spans[self.path_starts] = 0
        widest = np.maximum.reduceat(spans, self.starts)
        # A geodesic bows towards the pole, by no more than this.
        narrowing = np.cos(np.radians(np.minimum(widest, 180) / 2))
        top, bottom = np.degrees(np.arctan2(np.tan(np.radians([north, south])), narrowing))
        # An edge over the antimeridian leaves the box on both sides, and its ring may hold a pole.
        west, east = np.where(widest >= 180, -180, west), np.where(widest >= 180, 180, east)
        return np.column_stack([west, np.minimum(south, bottom), east, np.maximum(north, top)])

    def measures(self, kind: LayerKind) -> Floats:
        """The length of each shape's lines, or the area of its polygons, in metres."""
        return self._lengths() if kind == "line" else self._areas()

    def _lengths(self) -> Floats:
        path, start, end = self.edges()
        lines = self.ring_signs[path] == 0
        metres = crs.geodesics(self.lonlat[start[lines]], self.lonlat[end[lines]])[1]
        return np.bincount(self.path_owners[path[lines]], metres, len(self)).astype(float)

    def _areas(self) -> Floats:
        """Each ring is summed on the equal-area sphere, from its edges to the equator."""
        path, start, end = self.edges()
        lon, lat = self.lonlat[:, 0], np.radians(authalic.latitude(self.lonlat[:, 1]))
        turn, tan = lon[end] - lon[start], np.tan(lat / 2)
        turn = np.radians(turn - 360 * np.round(turn / 360))
        ratio = (tan[start] + tan[end]) / np.maximum(1 + tan[start] * tan[end], 1e-300)
        excess = np.abs(np.bincount(path, 2 * np.arctan(np.tan(turn / 2) * ratio)))
        holds_pole = np.abs(np.bincount(path, turn)) > np.pi
        rings = np.where(holds_pole, 2 * np.pi - excess, excess) * authalic.RADIUS_M**2
        # A long geodesic of the ellipsoid is not quite one of the sphere.
        is_long = np.bincount(path, np.hypot(turn, lat[end] - lat[start]) > _SHORT_EDGE_RAD) > 0
        for ring in np.flatnonzero(is_long & ~self.wide[self.path_owners] & (self.ring_signs != 0)):
            vertices = self.lonlat[self.path_starts[ring] :][: self.path_sizes[ring]]
            rings[ring] = abs(WGS84.polygon_area_perimeter(*vertices.T)[0])
        return np.bincount(self.path_owners, rings * self.ring_signs, len(self)).astype(float)


def _paths(shapes: Array) -> tuple[Indices, Indices, Array]:
    """The shape, size and ring sign of each path, in the order of the shapes' vertices."""
    parts, owner = shapes, np.arange(len(shapes))
    while (shapely.get_type_id(parts) >= GeometryType.MULTIPOINT).any():
        parts, source = shapely.get_parts(parts, return_index=True)
        owner = owner[source]
    counts = shapely.get_num_interior_rings(parts).astype(np.intp) + 1
    part, ring = spread(np.zeros_like(counts), counts)
    sizes = shapely.get_num_coordinates(parts)[part].astype(np.intp)
    sizes[counts[part] > 1] = shapely.get_num_coordinates(shapely.get_rings(parts[counts > 1]))
    signs = np.where(ring, -1, shapely.get_dimensions(parts)[part] == 2).astype(np.int8)
    return owner[part][sizes > 0], sizes[sizes > 0], signs[sizes > 0]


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
