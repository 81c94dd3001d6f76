"""The predicates that take no distance, on the plane of one CRS."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import (
    Array,
    Indices,
    Mask,
    in_batches,
)
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes, search_boxes
from geocontract.backends.geometry.geometry_column import GeometryColumn
from geocontract.backends.geometry.operand import Narrowing, Operand, Pairs, joined
from geocontract.contract.predicates import converse, must_be_whole
from geocontract.geo import crs_bounds, reproject

# To make a geometry of each point would take longer than to test it.
_OF_POSITIONS = {"intersects": shapely.intersects_xy, "contains": shapely.contains_xy}


class Overlay:
    """An operand and a table in a common CRS. `predicate` reads *probe, predicate, row*."""

    def __init__(
        self, probe: Operand, predicate: str, table: GeometryColumn, deadline: Deadline
    ) -> None:
        self._probe, self._predicate, self.table = probe, predicate, table
        self.deadline = deadline
        self.crs = crs_bounds.common_frame(
            probe.source.crs, probe.source.kind == "point", table.crs
        )
        self._moved_probes = np.empty(len(probe), dtype=object)
        self._is_moved = np.zeros(len(probe), dtype=bool)

    def pairs(self, narrow: Narrowing) -> Pairs:
        """Those for which the predicate holds, in order."""
        return joined(_where(self.holds(*pairs), pairs) for pairs in self.candidates(narrow))

    def candidates(self, narrow: Narrowing) -> Iterator[Pairs]:
        order = np.arange(len(self._probe))
        return self._probe.candidates(order, self._search, self.table, narrow, self.deadline)

    def holds(self, place: Indices, rows: Indices, predicate: str | None = None) -> Mask:
        """`predicate` may be another one, which must need no more of either shape."""
        test = predicate or self._predicate
        if self.table.is_points and self.table.crs == self.crs and test in _OF_POSITIONS:
            shapes, which = self.probes(place)
            pairs = prepared(shapes)[which], *self.table.positions(rows).T
            return in_batches(_OF_POSITIONS[test], np.ones(len(rows)), self.deadline, *pairs)
        sides = [self.probes(place), self.features(rows)]
        sizes = [shapely.get_num_coordinates(shapes)[at] for shapes, at in sides]
        # Preparing pays on the side with more vertices.
        if sizes[1].sum() > sizes[0].sum() and test != "contains_properly":
            test = "covered_by" if test == "covers" else converse(test)
            sides, sizes = sides[::-1], sizes[::-1]
        (first, in_first), (second, in_second) = sides
        work, pairs = sizes[1] + sizes[0] // 100, (prepared(first)[in_first], second[in_second])
        return in_batches(getattr(shapely, test), work, self.deadline, *pairs)

    def _search(self, places: Indices) -> Pairs:
        probes = self.probes(places)[0]
        present = np.flatnonzero(shapely.get_num_coordinates(probes))
        places, probes = places[present], probes[present]
        if self.crs == self.table.crs:
            box, rows = self.table.planar_index.query(shapely.bounds(probes))
            return places[box], rows
        # Densified, so that its geodesic edges follow the straight ones.
        dense = GeodesicShapes.of(reproject.densified(probes, self.crs), self.crs)
        source, boxes = search_boxes(dense.boxes, crs_bounds.STEP_M)
        box, rows = self.table.geodesic_index.query(boxes)
        return places[source[box]], rows

    def probes(self, place: Indices) -> tuple[Array, Indices]:
        """Each distinct shape, and which of them each place has."""
        used, which = np.unique(place, return_inverse=True)
        if len(new := used[~self._is_moved[used]]):
            shapes = self._moved(self._probe.source, self._probe.rows[new], self._predicate)
            self._moved_probes[new], self._is_moved[new] = shapes, True
        return self._moved_probes[used], which

    def features(self, rows: Indices) -> tuple[Array, Indices]:
        used, which = np.unique(rows, return_inverse=True)
        return self._moved(self.table, used, converse(self._predicate)), which

    def _moved(self, source: GeometryColumn, rows: Indices, subject_of: str) -> Array:
        whole = must_be_whole(subject_of)
        move = partial(reproject.moved, source=source.crs, target=self.crs, whole=whole)
        return in_batches(move, source.vertices(rows), self.deadline, source.geometries(rows))


def prepared(shapes: Array) -> Array:
    """Copies, since a prepared geometry cannot be shared between threads."""
    copies = shapely.transform(shapes, lambda xy: xy)
    shapely.prepare(copies)
    return copies


def _where(kept: Mask, pairs: Pairs) -> Pairs:
    return pairs[0][kept], pairs[1][kept]
