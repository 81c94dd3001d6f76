"""What part of each feature lies in each zone."""

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import (
    BATCH_VERTICES,
    Array,
    Indices,
    batches,
    in_batches,
    kd_order,
    run_starts,
)
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.backends.geometry.overlay import Overlay
from geocontract.geo import set_operations
from geocontract.geo.crs import Floats
from geocontract.query.plan import SLIVER


class Clipping:
    """Pairs of a zone and a line or polygon that meet, in order.

    With `parts_borders`, a feature is not in a zone that it only borders, and a stretch of line on
    a border goes to the first zone.
    """

    def __init__(
        self, overlay: Overlay, place: Indices, rows: Indices, *, parts_borders: bool
    ) -> None:
        table, deadline = overlay.table, overlay.deadline
        self._overlay, self._table, self._deadline = overlay, table, deadline
        self._is_lines = table.kind == "line"
        self._cedes = self._is_lines and parts_borders
        is_whole = overlay.holds(place, rows, "contains_properly" if self._cedes else "covers")
        cut = np.flatnonzero(~is_whole)
        (zones, in_zones), (features, in_features) = (
            overlay.probes(place[cut]),
            overlay.features(rows[cut]),
        )
        size = shapely.length if self._is_lines else shapely.area
        slivers = SLIVER * np.minimum(size(zones)[in_zones], size(features)[in_features])
        zones, features = zones[in_zones], features[in_features]

        # Pieces of a line that overlap are not quite collinear, so their union would count both.
        # What is kept for a line is therefore the part of the zone around it.
        windows = _padded_boxes(features) if self._is_lines else features
        meets = ~overlay.holds(place[cut], rows[cut], "within") | self._is_lines
        work = shapely.get_num_coordinates(zones[meets]) + shapely.get_num_coordinates(
            windows[meets]
        )
        zones[meets] = in_batches(
            shapely.intersection, work, deadline, zones[meets], windows[meets]
        )
        self._near, self._slivers = np.empty(len(rows), object), np.zeros(len(rows))
        self._near[cut], self._slivers[cut] = _polygons(zones), slivers
        kept = np.ones(len(rows), dtype=bool)
        if parts_borders and not self._is_lines:
            kept[cut] = shapely.area(zones) >= slivers
        self.place, self.rows, self._is_whole = place[kept], rows[kept], is_whole[kept]
        self._near, self._slivers = self._near[kept], self._slivers[kept]
        self._known = np.full(len(self.rows), np.nan)
        """The share of each pair, once it has been measured."""

    def shares(self, group: Indices) -> tuple[Indices, Floats]:
        """One pair for each distinct group and feature, and its share in all of those zones."""
        order = np.lexsort((self.rows, group))
        starts = run_starts(group[order] * len(self._table.located) + self.rows[order])
        ends, first = np.append(starts[1:], len(order)), order[starts]
        is_cut = ~np.logical_or.reduceat(self._is_whole[order], starts)
        is_single = ends - starts == 1
        shares = np.where(is_cut, np.where(is_single, self._known[first], np.nan), 1)
        at = np.flatnonzero(np.isnan(shares))
        pieces = self._near[first[at]]
        for n in np.flatnonzero(~is_single[at]):
            pieces[n] = _union(self._near[order[starts[at[n]] : ends[at[n]]]], self._deadline)
        if self._is_lines:
            shares[at] = self._of_lines(first[at], pieces)
        else:
            shares[at] = self._measured(self.rows[first[at]], pieces)
            self._known[first[is_single]] = shares[is_single]
        kept = ~np.isnan(shares)
        return first[kept], np.minimum(shares[kept], 1)

    def _of_lines(self, pairs: Indices, zones: Array) -> Floats:
        """NaN for a line that is not in its zone after all."""
        rows = self.rows[pairs]
        lines, which = self._overlay.features(rows)
        lines = lines[which]
        work = shapely.get_num_coordinates(lines) + shapely.get_num_coordinates(zones)
        pieces = in_batches(set_operations.intersection, work, self._deadline, lines, zones)
        shares = self._measured(rows, pieces)
        if not self._cedes:
            return shares
        lengths, shared = shapely.length(pieces), np.flatnonzero(np.bincount(rows)[rows] > 1)
        borders = shapely.boundary(zones[shared])
        rims = in_batches(
            shapely.intersection, work[shared], self._deadline, lines[shared], borders
        )
        has_rim = shapely.length(rims) > 0
        taken: dict[int, shapely.Geometry] = {}
        for _, at, rim in sorted(
            zip(pairs[shared][has_rim], shared[has_rim], rims[has_rim], strict=True)
        ):
            earlier = taken.get(rows[at], shapely.LineString())
            taken[rows[at]] = rim | earlier
            if (common := rim & earlier).length:
                ceded = np.array([common])
                if not lines[at].is_simple:  # It may run that stretch twice.
                    ceded = set_operations.intersection(lines[[at]], ceded)
                shares[at] -= self._measured(rows[[at]], ceded)[0]
                lengths[at] -= ceded[0].length
        return np.where(lengths >= self._slivers[pairs], shares, np.nan)

    def _measured(self, rows: Indices, pieces: Array) -> Floats:
        """The size of each piece, as a share of that of its feature."""
        table, sizes = self._table, np.zeros(len(rows))
        present = np.flatnonzero(shapely.get_num_coordinates(pieces))
        for part in batches(shapely.get_num_coordinates(pieces[present]), self._deadline):
            if len(at := present[part]):
                shapes = GeodesicShapes.of(pieces[at], self._overlay.crs, table.is_wide(rows[at]))
                sizes[at] = shapes.measures(table.kind)
        whole = table.sizes(rows, self._deadline)
        return np.divide(sizes, whole, out=np.ones(len(rows)), where=whole > 0)


def _padded_boxes(shapes: Array) -> Array:
    low, high = np.hsplit(shapely.bounds(shapes), 2)
    margin = 0.01 * (high - low).max(axis=1, keepdims=True, initial=0) + 1e-9
    return np.asarray(shapely.box(*(low - margin).T, *(high + margin).T))


def _polygons(shapes: Array) -> Array:
    """Without the points and lines that are left where two shapes only touch."""
    for at in np.flatnonzero(
        shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    ):
        parts = shapely.get_parts(shapes[at])
        shapes[at] = shapely.MultiPolygon(list(parts[shapely.get_dimensions(parts) == 2]))
    shapes[shapely.get_dimensions(shapes) < 2] = shapely.Polygon()
    return shapes


def _union(shapes: Array, deadline: Deadline) -> shapely.Geometry:
    """Of neighbours first and a batch at a time, since GEOS cannot be interrupted."""
    deadline.check()
    if len(shapes) <= 2 or shapely.get_num_coordinates(shapes).sum() < BATCH_VERTICES:
        return shapely.union_all(shapes)
    shapes = shapes[~shapely.is_empty(shapes)]
    halves = np.array_split(shapes[kd_order(shapely.bounds(shapes)[:, :2], deadline)], 2)
    return _union(np.array([_union(half, deadline) for half in halves]), deadline)
