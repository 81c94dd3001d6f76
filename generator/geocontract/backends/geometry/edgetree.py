"""Shapes' edges in a hierarchy of bounding spheres, in metres from the earth's centre."""

import math
import threading
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import Indices, batches, kd_order, norm, run_starts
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
        """Room for all. Pages that are never written cost nothing."""
        edges = len(shapes.lonlat)
        depth = math.ceil(math.log(shapes.sizes.max(initial=1), _FAN_OUT))
        nodes = 2 * edges + (depth + 5) * len(shapes)
        self.nodes = Nodes(np.empty((nodes, 7)), *np.empty((3, nodes), np.intp))
        self.start, self.end = np.empty((2, edges, 3))
        self.owner = np.empty(edges, np.intp)
        self.roots = np.empty(len(shapes), dtype=np.intp)
        """The node of each shape."""
        self.first_mixed = nodes
        """Each node before this one has the edges of one shape alone."""
        self._top = -1
        self._size = self._edges = self._shapes = self._batches = 0
        self._lock = threading.Lock()

    def build(self, shapes: GeodesicShapes, deadline: Deadline) -> Self:
        """A batch at a time. What one call has no time for, the next goes on with."""
        with self._lock:
            if self._shapes < len(shapes):
                for part in islice(batches(shapes.sizes, deadline), self._batches, None):
                    self._add(shapes.take(np.arange(part.start, part.stop)), part.start)
        return self

    def top(self, deadline: Deadline) -> int:
        """The node of all the shapes."""
        with self._lock:
            if self._top < 0:
                order = kd_order(self.nodes.sphere[self.roots, :3], deadline)
                roots = Nodes._make(column[self.roots[order]] for column in self.nodes)
                self.first_mixed = self._size + len(order)
                self._append(self._grow(roots, np.zeros(len(order), dtype=np.intp)))
                self._top = self._size - 1
        return self._top

    def _add(self, shapes: GeodesicShapes, first_shape: int) -> None:
        vectors = crs.unit_vectors(shapes.lonlat)
        path, start, end = shapes.edges()
        at, owner = self._edges + np.arange(len(start)), shapes.path_owners[path] + first_shape
        self.start[at], self.end[at], self.owner[at] = vectors[start], vectors[end], owner
        none, positions = np.zeros(len(start), dtype=np.intp), on_ellipsoid(vectors)
        half = (positions[end] - positions[start]) / 2
        # The margin is for the flattening, which can take a very long edge out of its sphere.
        radius = norm(half) * (1 + 0.01 * norm(half) / WGS84.a)
        spheres = np.column_stack([positions[start] + half, radius, positions[start]])
        roots = self._grow(Nodes(spheres, none, none, at), owner)
        self.roots[first_shape : first_shape + len(shapes)] = self._size + np.arange(len(shapes))
        self._append(roots)
        self._edges += len(at)
        self._shapes += len(shapes)
        self._batches += 1

    def _append(self, level: Nodes) -> None:
        for column, values in zip(self.nodes, level, strict=True):
            column[self._size : self._size + len(values)] = values
        self._size += len(level.edge)

    def _grow(self, level: Nodes, group: Indices) -> Nodes:
        """Add levels until each group has one node, and return those, which are not yet added."""
        while len(starts := run_starts(group)) < len(group):
            rank = np.arange(len(group)) - starts.repeat(np.diff(starts, append=len(group)))
            first = np.flatnonzero(rank % _FAN_OUT == 0)
            count = np.diff(first, append=len(group))
            # An only child stands in for its parent, which saves a step on the way down.
            parents = Nodes(
                np.column_stack([*enclosing(level.sphere, first), level.sphere[first, 4:]]),
                np.where(count == 1, level.first[first], self._size + first),
                np.where(count == 1, level.children[first], count),
                level.edge[first],
            )
            self._append(level)
            level, group = parents, group[first]
        return level


def enclosing(spheres: Floats, first: Indices) -> tuple[Floats, Floats]:
    """The centre and radius of a sphere around each run of spheres."""
    centres, radii = spheres[:, :3], spheres[:, 3:4]
    low = np.minimum.reduceat(centres - radii, first)
    centre = (low + np.maximum.reduceat(centres + radii, first)) / 2
    reach = norm(centres - centre.repeat(np.diff(first, append=len(spheres)), axis=0)) + radii[:, 0]
    return centre, np.maximum.reduceat(reach, first)


def on_ellipsoid(vectors: Floats) -> Floats:
    """The positions at which the ellipsoid has these normals."""
    positions: Floats = vectors * WGS84.a / np.sqrt(1 - WGS84.es * vectors[:, 2:] ** 2)
    positions[:, 2] *= 1 - WGS84.es
    return positions
