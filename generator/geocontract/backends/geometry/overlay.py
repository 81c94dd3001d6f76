"""The predicates that take no distance, and clipping, both on the plane of one CRS."""

from functools import partial
from typing import Any

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import (
    Array,
    Indices,
    Mask,
    batches,
    in_batches,
    run_starts,
    z_order,
)
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes, search_boxes
from geocontract.backends.geometry.geometry_column import GeometryColumn
from geocontract.backends.geometry.operand import Narrowing, Operand, Pairs, joined
from geocontract.contract.predicates import converse, must_be_whole
from geocontract.geo import crs_bounds, reproject
from geocontract.geo.crs import Floats


class Overlay:
    """An operand and a table in a common CRS. `predicate` reads *probe, predicate, row*."""

    def __init__(
        self, probe: Operand, predicate: str, table: GeometryColumn, deadline: Deadline
    ) -> None:
        self._probe, self._predicate, self._table = probe, predicate, table
        self._deadline = deadline
        self._crs = crs_bounds.common_frame(
            probe.source.crs, probe.source.kind == "point", table.crs
        )
        self._moved_probes = np.empty(len(probe), dtype=object)
        self._is_moved = np.zeros(len(probe), dtype=bool)

    def pairs(self, narrow: Narrowing) -> Pairs:
        """Those for which the predicate holds, in order."""
        order = np.arange(len(self._probe))
        found = self._probe.candidates(order, self._search, self._table, narrow, self._deadline)
        return joined(_where(self.holds(*pairs), pairs) for pairs in found)

    def holds(self, place: Indices, rows: Indices, predicate: str | None = None) -> Mask:
        """`predicate` may be another one, which must need no more of either shape."""
        test = predicate or self._predicate
        sides = [self._probes(place), self._features(rows)]
        sizes = [shapely.get_num_coordinates(shapes)[at] for shapes, at in sides]
        # Preparing pays on the side with more vertices.
        if sizes[1].sum() > sizes[0].sum():
            test = "covered_by" if test == "covers" else converse(test)
            sides, sizes = sides[::-1], sizes[::-1]
        (first, in_first), (second, in_second) = sides
        # On copies, since a prepared geometry cannot be shared between threads.
        first = shapely.transform(first, lambda xy: xy)
        shapely.prepare(first)
        work, pairs = sizes[1] + sizes[0] // 100, (first[in_first], second[in_second])
        return in_batches(getattr(shapely, test), work, self._deadline, *pairs)

    def sizes_inside(self, place: Indices, rows: Indices, group: Indices) -> Floats:
        """For each distinct group and row, in order, its size inside the union of its probes."""
        order = np.lexsort((rows, group))
        place, rows = place[order], rows[order]
        starts = run_starts(group[order] * len(self._table.located) + rows)
        ends = np.append(starts[1:], len(rows))
        is_cut = ~np.logical_or.reduceat(self.holds(place, rows, "covers"), starts)
        sizes = np.zeros(len(starts))
        sizes[~is_cut] = self._table.sizes(rows[starts[~is_cut]], self._deadline)

        cut, (probes, which) = np.flatnonzero(is_cut), self._probes(place)
        vertices = np.add.reduceat(shapely.get_num_coordinates(probes)[which], starts)
        for part in batches((vertices + self._table.vertices(rows[starts]))[cut], self._deadline):
            at, unions = cut[part], dict[bytes, Any]()
            zones = probes[which[starts[at]]]
            for n in np.flatnonzero(ends[at] - starts[at] > 1):
                several = which[starts[at[n]] : ends[at[n]]]
                if (key := several.tobytes()) not in unions:
                    unions[key] = _union(probes[several], self._deadline)
                zones[n] = unions[key]
            sizes[at] = self._clipped_sizes(rows[starts[at]], zones)
        return sizes

    def _clipped_sizes(self, rows: Indices, zones: Array) -> Floats:
        features, which = self._features(rows)
        pieces, sizes = shapely.intersection(features[which], zones), np.zeros(len(rows))
        if len(at := np.flatnonzero(shapely.get_num_coordinates(pieces))):
            measured = GeodesicShapes.of(pieces[at], self._crs, self._table.is_wide(rows[at]))
            sizes[at] = measured.measures(self._table.kind)
        return sizes

    def _search(self, places: Indices) -> Pairs:
        probes = self._probes(places)[0]
        present = np.flatnonzero(shapely.get_num_coordinates(probes))
        places, probes = places[present], probes[present]
        if self._crs == self._table.crs:
            box, rows = self._table.planar_index.query(shapely.bounds(probes))
            return places[box], rows
        # Densified, so that its geodesic edges follow the straight ones.
        dense = GeodesicShapes.of(reproject.densified(probes, self._crs), self._crs)
        source, boxes = search_boxes(dense.boxes, crs_bounds.STEP_M)
        box, rows = self._table.geodesic_index.query(boxes)
        return places[source[box]], rows

    def _probes(self, place: Indices) -> tuple[Array, Indices]:
        """Each distinct shape, and which of them each place has."""
        used, which = np.unique(place, return_inverse=True)
        if len(new := used[~self._is_moved[used]]):
            shapes = self._moved(self._probe.source, self._probe.rows[new], self._predicate)
            self._moved_probes[new], self._is_moved[new] = shapes, True
        return self._moved_probes[used], which

    def _features(self, rows: Indices) -> tuple[Array, Indices]:
        used, which = np.unique(rows, return_inverse=True)
        return self._moved(self._table, used, converse(self._predicate)), which

    def _moved(self, source: GeometryColumn, rows: Indices, subject_of: str) -> Array:
        whole = must_be_whole(subject_of)
        move = partial(reproject.moved, source=source.crs, target=self._crs, whole=whole)
        return in_batches(move, source.vertices(rows), self._deadline, source.geometries(rows))


def _where(kept: Mask, pairs: Pairs) -> Pairs:
    return pairs[0][kept], pairs[1][kept]


def _union(shapes: Array, deadline: Deadline) -> Any:
    """Of neighbours first and a batch at a time, since GEOS cannot be interrupted."""
    parts = list(batches(shapely.get_num_coordinates(shapes), deadline))
    if len(parts) == 1 or len(shapes) <= 2:
        return shapely.disjoint_subset_union_all(shapes)
    halves = np.array_split(shapes[z_order(shapely.bounds(shapes)[:, :2])], 2)
    return _union(np.array([_union(half, deadline) for half in halves]), deadline)
