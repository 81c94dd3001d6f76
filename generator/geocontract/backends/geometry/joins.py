"""Finds the rows of a table that lie near an operand. No feature is paired with itself.

The index selects candidates by padded boxes, and their distance is then found on the ellipsoid.
"""

import math

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry import distance, gnomonic
from geocontract.backends.geometry.arrays import (
    BATCH_VERTICES,
    NONE,
    Indices,
    Mask,
    batches,
    distinct,
    kd_order,
)
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes, search_boxes
from geocontract.backends.geometry.geometry_column import GeometryColumn
from geocontract.backends.geometry.operand import Narrowing, Operand, Pairs, joined
from geocontract.backends.geometry.overlay import Overlay
from geocontract.geo import crs_bounds, edges
from geocontract.geo.crs import Floats

# Neighbours go in one batch, where they share much of their search.
_RUN = 4096


def pairs_within(
    probe: Operand, radius_m: float, table: GeometryColumn, narrow: Narrowing, deadline: Deadline
) -> Pairs:
    """In no order."""

    def search(places: Indices) -> Pairs:
        source, boxes = search_boxes(probe.geodesic.boxes[places], radius_m)
        box, rows = table.geodesic_index.query(boxes)
        return places[source[box]], rows

    def kept(place: Indices, rows: Indices) -> Pairs:
        a, in_a, b, in_b = sides = _sides(probe, place, table, rows)
        within, rim = gnomonic.settle(*sides, radius_m, deadline)
        within[rim] = distance.between(a, in_a[rim], b, in_b[rim], radius_m, deadline) <= radius_m
        within[~within] = _are_touching(probe, place[~within], table, rows[~within], deadline)
        return place[within], rows[within]

    # Neighbours go together, so that each batch fits a small map.
    order = kd_order(probe.geodesic.boxes[:, :2], deadline) if probe else NONE
    return joined(kept(*some) for some in probe.candidates(order, search, table, narrow, deadline))


def pair_distances(
    probe: Operand, place: Indices, table: GeometryColumn, rows: Indices, deadline: Deadline
) -> Floats:
    metres = distance.between(*_sides(probe, place, table, rows), math.inf, deadline)
    return np.where(_are_touching(probe, place, table, rows, deadline), 0, metres)


def nearest(
    a: Operand, b: Operand, cap_m: float, deadline: Deadline, numbers: distance.Groups | None = None
) -> tuple[Floats, Indices]:
    """For each shape of `a`, the distance to the nearest of `b` and the place of that.

    Past `cap_m` a distance may be infinite. Shapes are not compared if they have the same one
    of `numbers`, or by default if they are the same row.
    """
    metres, which = np.full(len(a), np.inf), np.full(len(a), -1)
    if not a or not b:
        return metres, which
    numbers = numbers or (a.rows if a.source is b.source else np.full(len(a), -1), b.rows)
    if a.source.is_points and b.source.is_points and len(b) == 1 and len(a) < BATCH_VERTICES:
        # The commonest question, in which the steps below would take a tenth of the time.
        return distance.nearest(a.geodesic, b.geodesic, numbers, cap_m, deadline)
    one, other = _touching(a, b, deadline)
    counts = numbers[0][one] != numbers[1][other]
    apart = np.delete(np.arange(len(a)), one[counts])
    if len(apart) > _RUN:
        apart = apart[kd_order(a.source.boxes(a.rows[apart])[:, :2], deadline, _RUN)]
    for part in batches(a.source.vertices(a.rows[apart]), deadline):
        if len(at := np.sort(apart[part])):
            some, ignored = a.take(at).geodesic, (numbers[0][at], numbers[1])
            metres[at], which[at] = distance.nearest(some, b.geodesic, ignored, cap_m, deadline)
    return distance.with_zeros(metres, which, one[counts], other[counts])


def rows_within(
    probe: Operand, radius_m: float, table: GeometryColumn, narrow: Narrowing, deadline: Deadline
) -> tuple[Indices, Floats]:
    """The rows within `radius_m` of any shape, each with its least distance."""
    rows = narrow(_candidates(probe, radius_m, table))
    metres = nearest(Operand(table, rows), probe, radius_m, deadline)[0]
    return rows[metres <= radius_m], metres[metres <= radius_m]


def rows_reached(
    probe: Operand, radius_m: float, table: GeometryColumn, narrow: Narrowing, deadline: Deadline
) -> Indices:
    """Like `rows_within` with no distances, so one vertex that is near enough settles a row."""
    rows = narrow(_candidates(probe, radius_m, table))
    near = np.zeros(len(rows), dtype=bool)
    has_edges = len(rows) and not table.is_points
    for part in batches(table.vertices(rows), deadline) if has_edges else ():
        shapes = table.geodesic(some := rows[part])
        vertices = GeodesicShapes.of_points(shapes.lonlat[shapes.starts])
        numbers = some if table is probe.source else np.full(len(some), -1), probe.rows
        metres = distance.nearest(vertices, probe.geodesic, numbers, radius_m, deadline)[0]
        near[part] = metres <= radius_m
    near[~near] = nearest(Operand(table, rows[~near]), probe, radius_m, deadline)[0] <= radius_m
    return rows[near]


def rows_nearest(
    probe: Operand,
    count: int,
    cap_m: float,
    table: GeometryColumn,
    narrow: Narrowing,
    deadline: Deadline,
) -> tuple[Indices, Floats]:
    """In order of row, not of distance."""
    radius_m = cap_m
    if len(table.rows):
        radius_m = min(likely_radius_m(table.extent, len(table.rows), count), cap_m)
    while True:
        deadline.check()
        rows = narrow(_candidates(probe, radius_m, table))
        if len(rows) >= count or radius_m >= cap_m:
            metres = nearest(Operand(table, rows), probe, cap_m, deadline)[0]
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


def _candidates(probe: Operand, radius_m: float, table: GeometryColumn) -> Indices:
    if not probe:
        return NONE
    if len(probe) > len(table.rows) / 10 + 1:
        return table.rows
    boxes = search_boxes(probe.geodesic.boxes, radius_m)[1]
    if len(probe) > 1:
        # Boxes that pile up would return the same rows again and again.
        around = np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])[None]
        if _area(boxes) > 4 * _area(around):
            boxes = around
    rows = table.geodesic_index.query(boxes)[1]
    return np.sort(rows) if len(boxes) == 1 else distinct(rows)


def _area(boxes: Floats) -> float:
    return float((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum())


def _sides(
    probe: Operand, place: Indices, table: GeometryColumn, rows: Indices
) -> tuple[GeodesicShapes, Indices, GeodesicShapes, Indices]:
    (places, in_a), (used, in_b) = (np.unique(at, return_inverse=True) for at in (place, rows))
    return probe.geodesic.take(places), in_a, table.geodesic(used), in_b


def _touching(a: Operand, b: Operand, deadline: Deadline) -> Pairs:
    """The places of the pairs that are at distance 0 because they intersect."""
    if not (a and b and edges.intersecting_is_zero(a.source.kind, b.source.kind)):
        return NONE, NONE
    if len(b) < len(a):
        return _touching(b, a, deadline)[::-1]
    place, rows = Overlay(a, "intersects", b.source, deadline).pairs(b.narrow)
    counts = _may_touch(a.source, a.rows[place]) & _may_touch(b.source, rows)
    return place[counts], b.rows.searchsorted(rows[counts])


def _are_touching(
    probe: Operand, place: Indices, table: GeometryColumn, rows: Indices, deadline: Deadline
) -> Mask:
    """Which of some pairs are at distance 0 because they intersect."""
    found = np.zeros(len(rows), dtype=bool)
    if len(rows) and edges.intersecting_is_zero(probe.source.kind, table.kind):
        one, other = probe.geodesic.boxes[place], table.boxes(rows)
        at = np.flatnonzero(((one[:, :2] <= other[:, 2:]) & (other[:, :2] <= one[:, 2:])).all(1))
        at = at[Overlay(probe, "intersects", table, deadline).holds(place[at], rows[at])]
        found[at] = _may_touch(probe.source, probe.rows[place[at]]) & _may_touch(table, rows[at])
    return found


def _may_touch(column: GeometryColumn, rows: Indices) -> Mask:
    """The exceptions are lines and polygons, as a point has no edge to be read in two ways."""
    if column.kind == "point":
        return np.ones(len(rows), dtype=bool)
    used, which = np.unique(rows, return_inverse=True)
    return ~edges.is_geodesic_only(column.geometries(used), column.crs)[which]
