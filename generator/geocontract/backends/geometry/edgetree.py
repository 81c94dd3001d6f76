"""Shapes' edges in a hierarchy of bounding spheres, in metres from the earth's centre."""

from typing import NamedTuple

import numpy as np

from geocontract.backends.geometry.arrays import Indices, norm, run_starts, z_order
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.geo import crs
from geocontract.geo.crs import WGS84, Floats

_FAN_OUT = 4


class Nodes(NamedTuple):
    sphere: Floats
    """Its centre, its radius and the start of `edge`, in one row so that one look-up gets all."""
    first: Indices
    """Of its children, which are adjacent."""
    children: Indices
    edge: Indices
    """A leaf's own edge, or the first edge below."""


class EdgeTree:
    def __init__(self, shapes: GeodesicShapes) -> None:
        vectors = crs.unit_vectors(shapes.lonlat)
        path, start, end = shapes.edges()
        self.start, self.end, self.owner = vectors[start], vectors[end], shapes.path_owners[path]
        self._levels: list[Nodes] = []
        none, positions = np.zeros(len(start), dtype=np.intp), on_ellipsoid(vectors)
        half = (positions[end] - positions[start]) / 2
        # The margin is for the flattening, which can take a very long edge out of its sphere.
        radius = norm(half) * (1 + 0.01 * norm(half) / WGS84.a)
        spheres = np.column_stack([positions[start] + half, radius, positions[start]])

        roots = self._grow(Nodes(spheres, none, none, np.arange(len(start))), self.owner)
        order = z_order(roots.sphere[:, :3])
        self.roots = np.empty(len(shapes), dtype=np.intp)
        """The node of each shape."""
        self.roots[order] = self._size() + np.arange(len(shapes))
        self.first_mixed = self._size() + len(shapes)
        """Each node before this one has the edges of one shape alone."""
        sorted_roots = Nodes._make(column[order] for column in roots)
        self._levels.append(self._grow(sorted_roots, np.zeros(len(shapes), dtype=np.intp)))
        self.top = self._size() - 1
        """The node of them all."""
        self.nodes = Nodes(*map(np.concatenate, zip(*self._levels, strict=True)))
        self._levels.clear()

    def _size(self) -> int:
        return sum(len(level.edge) for level in self._levels)

    def _grow(self, level: Nodes, group: Indices) -> Nodes:
        """Add levels until each group has one node, and return those, which are not yet added."""
        while len(starts := run_starts(group)) < len(group):
            rank = np.arange(len(group)) - starts.repeat(np.diff(starts, append=len(group)))
            first = np.flatnonzero(rank % _FAN_OUT == 0)
            count = np.diff(first, append=len(group))
            centres, radii = level.sphere[:, :3], level.sphere[:, 3:4]
            low = np.minimum.reduceat(centres - radii, first)
            centre = (low + np.maximum.reduceat(centres + radii, first)) / 2
            reach = norm(centres - centre.repeat(count, axis=0)) + radii[:, 0]
            # An only child stands in for its parent, which saves a step on the way down.
            parents = Nodes(
                np.column_stack(
                    [centre, np.maximum.reduceat(reach, first), level.sphere[first, 4:]]
                ),
                np.where(count == 1, level.first[first], self._size() + first),
                np.where(count == 1, level.children[first], count),
                level.edge[first],
            )
            self._levels.append(level)
            level, group = parents, group[first]
        return level


def on_ellipsoid(vectors: Floats) -> Floats:
    """The positions at which the ellipsoid has these normals."""
    positions: Floats = vectors * WGS84.a / np.sqrt(1 - WGS84.es * vectors[:, 2:] ** 2)
    positions[:, 2] *= 1 - WGS84.es
    return positions
