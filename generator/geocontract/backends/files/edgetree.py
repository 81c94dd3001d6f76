"""The edges of some shapes in a hierarchy of bounding spheres, on the unit sphere."""

from typing import NamedTuple

import numpy as np

from geocontract.backends.files.arrays import Indices, norm, run_starts, z_order
from geocontract.backends.files.geodesic_geometry import GeodesicShapes
from geocontract.geo import crs
from geocontract.geo.crs import Floats

_FAN_OUT = 4


class Nodes(NamedTuple):
    centre: Floats
    radius: Floats
    first: Indices
    """Of its children, which are adjacent."""
    children: Indices
    edge: Indices
    """A leaf's own edge, or any one edge below."""


class EdgeTree:
    def __init__(self, shapes: GeodesicShapes) -> None:
        vectors = crs.unit_vectors(shapes.lonlat)
        path, start, end = shapes.edges()
        self.start, self.end, self.owner = vectors[start], vectors[end], shapes.path_owners[path]
        self._levels: list[Nodes] = []
        none = np.zeros(len(start), dtype=np.intp)
        half = (self.end - self.start) / 2
        leaves = Nodes(self.start + half, norm(half), none, none, np.arange(len(start)))

        roots = self._grow(leaves, self.owner)
        order = z_order(roots.centre)
        self.roots = np.empty(len(shapes), dtype=np.intp)
        """The node of each shape."""
        self.roots[order] = self._size() + np.arange(len(shapes))
        sorted_roots = Nodes._make(column[order] for column in roots)
        self._levels.append(self._grow(sorted_roots, np.zeros(len(shapes), dtype=np.intp)))
        self.top = self._size() - 1
        """The node of them all."""
        self.nodes = Nodes(*map(np.concatenate, zip(*self._levels, strict=True)))
        self._levels.clear()

    def _size(self) -> int:
        return sum(len(level.radius) for level in self._levels)

    def _grow(self, level: Nodes, group: Indices) -> Nodes:
        """Add levels until each group has one node, and return those, which are not yet added."""
        while len(starts := run_starts(group)) < len(group):
            rank = np.arange(len(group)) - starts.repeat(np.diff(starts, append=len(group)))
            first = np.flatnonzero(rank % _FAN_OUT == 0)
            count = np.diff(first, append=len(group))
            reach = level.radius[:, None]
            low = np.minimum.reduceat(level.centre - reach, first)
            centre = (low + np.maximum.reduceat(level.centre + reach, first)) / 2
            spread = norm(level.centre - centre.repeat(count, axis=0)) + level.radius
            # An only child stands in for its parent, which saves a step on the way down.
            parents = Nodes(
                centre,
                np.maximum.reduceat(spread, first),
                np.where(count == 1, level.first[first], self._size() + first),
                np.where(count == 1, level.children[first], count),
                level.edge[first],
            )
            self._levels.append(level)
            level, group = parents, group[first]
        return level
