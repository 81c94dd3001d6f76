"""Finds the rows of a table that stand in some relation to an operand, through its index.

A pair is the place of a geometry in the operand, and a row. No feature is paired with itself.
"""

import math

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.files import distance
from geocontract.backends.files.arrays import Array, Indices, Mask
from geocontract.backends.files.geodesic_geometry import Ground, search_boxes
from geocontract.backends.files.operand import Narrowing, Operand
from geocontract.backends.files.table import Table
from geocontract.contract.predicates import converse, must_be_whole
from geocontract.geo import crs_bounds, reproject
from geocontract.geo.crs import Floats

_BATCH = 20_000


class Overlay:
    """An operand and a table in one frame, with the pairs whose boxes meet."""

    def __init__(self, probe: Operand, predicate: str, table: Table, narrow: Narrowing) -> None:
        """`predicate` reads *probe, predicate, row*."""
        own = table.layer.epsg
        self.epsg = crs_bounds.common_frame(probe.epsg, probe.is_points, own)
        self._predicate = predicate
        whole = must_be_whole(predicate)
        self.probes = reproject.moved(probe.geometries, probe.epsg, self.epsg, whole=whole)
        if self.epsg == own:
            boxes = shapely.bounds(self.probes)
            source = np.flatnonzero(~np.isnan(boxes[:, 0]))
            box, rows = table.flat_index.query(boxes[source])
        else:
            # Densified, so that its geodesic edges follow the straight ones.
            dense = Ground.of(reproject.densified(self.probes, self.epsg), self.epsg)
            source, boxes = search_boxes(dense.boxes, crs_bounds.STEP_M)
            box, rows = table.ground_index.query(boxes)
        self.place, self.rows = _sifted(probe, source[box], table, rows, narrow)
        distinct, self._which = np.unique(self.rows, return_inverse=True)
        whole = must_be_whole(converse(predicate))
        self._features = reproject.moved(table.geometries(distinct), own, self.epsg, whole=whole)

    @property
    def features(self) -> Array:
        """The row's geometry in each pair."""
        return self._features[self._which]

    def holds(self, deadline: Deadline, predicate: str | None = None) -> Mask:
        test = predicate or self._predicate
        sides = [(self.probes, self.place), (self._features, self._which)]
        # Preparing pays on the side with more vertices.
        weights = [shapely.get_num_coordinates(shapes)[at].sum() for shapes, at in sides]
        if weights[1] > weights[0] and predicate is None:
            test, sides = converse(test), sides[::-1]
        (first, in_first), (second, in_second) = sides
        # On copies, since a prepared geometry cannot be shared between threads.
        first = shapely.transform(first, lambda xy: xy)
        shapely.prepare(first)
        found = np.zeros(len(self.rows), dtype=bool)
        for low in range(0, len(found), _BATCH // 10):
            deadline.check()
            batch = slice(low, low + _BATCH // 10)
            found[batch] = getattr(shapely, test)(first[in_first[batch]], second[in_second[batch]])
        return found

    def keep(self, pairs: Mask) -> None:
        self.place, self.rows, self._which = self.place[pairs], self.rows[pairs], self._which[pairs]


def meeting(
    probe: Operand, predicate: str, table: Table, narrow: Narrowing, deadline: Deadline
) -> Overlay:
    overlay = Overlay(probe, predicate, table, narrow)
    overlay.keep(overlay.holds(deadline))
    return overlay


def pairs_within(
    probe: Operand, radius_m: float, table: Table, narrow: Narrowing, deadline: Deadline
) -> tuple[Indices, Indices, Floats]:
    found = [(np.arange(0), np.arange(0), np.zeros(0))]
    # In batches that grow while the pairs stay few, since a wide radius pairs all with all.
    low, size = 0, 1
    while low < len(probe.rows):
        deadline.check()
        source, boxes = search_boxes(probe.ground.boxes[low : low + size], radius_m)
        box, rows = table.ground_index.query(boxes)
        place, rows = _sifted(probe, source[box] + low, table, rows, narrow)
        if len(rows):
            distinct, which = np.unique(rows, return_inverse=True)
            near = table.ground(distinct)
            metres = distance.between(probe.ground, place, near, which, radius_m, deadline)
            within = metres <= radius_m
            found.append((place[within], rows[within], metres[within]))
        low, size = low + size, max(1, min(size * 16, size * 10 * _BATCH // (len(box) + 1)))
    place, rows, metres = map(np.concatenate, zip(*found, strict=True))
    return place, rows, metres


def rows_within(
    probe: Operand, radius_m: float, table: Table, narrow: Narrowing, deadline: Deadline
) -> tuple[Indices, Floats]:
    """The rows within `radius_m` of any geometry, each with its least distance."""
    rows = narrow(_candidates(probe, radius_m, table))
    metres = _least_distances(probe, rows, table, radius_m, deadline)
    return rows[metres <= radius_m], metres[metres <= radius_m]


def rows_reached(
    probe: Operand, radius_m: float, table: Table, narrow: Narrowing, deadline: Deadline
) -> Indices:
    """Like `rows_within` with no distances, so one vertex that is near enough settles a row."""
    rows = narrow(_candidates(probe, radius_m, table))
    if not len(rows):
        return rows
    vertices, itself = table.ground(rows).first_vertices(), probe.places(table, rows)
    near = distance.nearest(vertices, probe.ground, itself, radius_m, deadline)[0] <= radius_m
    if not table.is_points:
        near[~near] = _least_distances(probe, rows[~near], table, radius_m, deadline) <= radius_m
    return rows[near]


def rows_nearest(
    probe: Operand, count: int, cap_m: float, table: Table, narrow: Narrowing, deadline: Deadline
) -> tuple[Indices, Floats]:
    """In order of row, not of distance."""
    radius_m = (
        min(likely_radius_m(table.extent, len(table.rows), count), cap_m)
        if len(table.rows)
        else cap_m
    )
    while True:
        deadline.check()
        rows = narrow(_candidates(probe, radius_m, table))
        if len(rows) >= count or radius_m >= cap_m:
            metres = _least_distances(probe, rows, table, cap_m, deadline)
            best = metres.argsort(kind="stable")[:count]
            # Any `count` rows bound the answer, so one more search at that bound settles it.
            bound = metres[best[-1]] if len(best) else math.inf
            if bound <= radius_m or radius_m >= cap_m:
                best = np.sort(best[metres[best] <= cap_m])
                return rows[best], metres[best]
            if bound <= cap_m:
                radius_m = bound
                continue
        radius_m = min(radius_m * 4, cap_m)


def likely_radius_m(extent: Floats, features: int, count: int) -> float:
    """A radius that would hold a few more than `count` features if they were evenly spread."""
    west, south, east, north = extent.tolist()
    degrees = (east - west) * (north - south) * math.cos(math.radians((south + north) / 2))
    return max(
        1.0, crs_bounds.EQUATOR_DEGREE_M * math.sqrt(abs(degrees) * (count + 3) / features / 2)
    )


def _candidates(probe: Operand, radius_m: float, table: Table) -> Indices:
    if not len(probe.rows):
        return probe.rows
    if len(probe.rows) > len(table.rows):
        return table.rows
    boxes = search_boxes(probe.ground.boxes, radius_m)[1]
    if len(probe.rows) > 1:
        # Boxes that pile up would return the same rows again and again.
        around = np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])[None]
        if _area(boxes) > 4 * _area(around):
            boxes = around
    rows = table.ground_index.query(boxes)[1]
    return np.sort(rows) if len(boxes) == 1 else np.unique(rows)


def _area(boxes: Floats) -> float:
    return float((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum())


def _least_distances(
    probe: Operand, rows: Indices, table: Table, cap_m: float, deadline: Deadline
) -> Floats:
    if not len(rows):
        return np.zeros(0)
    itself = probe.places(table, rows)
    return distance.nearest(table.ground(rows), probe.ground, itself, cap_m, deadline)[0]


def _sifted(
    probe: Operand, place: Indices, table: Table, rows: Indices, narrow: Narrowing
) -> tuple[Indices, Indices]:
    """Each pair once and in order, less those that the selection or the rule of self excludes."""
    place, rows = np.divmod(
        np.unique(place * max(len(table.ids), 1) + rows), max(len(table.ids), 1)
    )
    kept = np.isin(rows, narrow(np.unique(rows))) & (probe.places(table, rows) != place)
    return place[kept], rows[kept]
