"""Which points and polygons are in each zone, where no share is asked for."""

import numpy as np
import shapely

from geocontract.backends.geometry.arrays import Indices
from geocontract.backends.geometry.clipping import Clipping
from geocontract.backends.geometry.operand import Narrowing, Pairs, joined
from geocontract.backends.geometry.overlay import Overlay, prepared
from geocontract.geo.crs import Floats

_MOST_VERTICES_TRIED = 64
# Where in its box a polygon is tried first. Edges often pass through the very centre.
_OFF_CENTRE = (0.4713907, 0.5290113)


def of_points(overlay: Overlay, narrow: Narrowing) -> Pairs:
    """A point on a border that zones share is in the first of them."""
    place, rows = overlay.pairs(narrow)
    kept = np.ones(len(rows), dtype=bool)
    at = np.flatnonzero(np.bincount(rows)[rows] > 1)
    at = at[~overlay.holds(place[at], rows[at], "contains")]
    at = at[overlay.holds(place[at], rows[at], "touches")]
    kept[np.delete(at, np.unique(rows[at], return_index=True)[1])] = False
    return place[kept], rows[kept]


def of_polygons(overlay: Overlay, narrow: Narrowing) -> Pairs:
    """Those that share more than a sliver with a zone, in no order."""
    return joined(_past_a_sliver(overlay, *some) for some in overlay.candidates(narrow))


def _past_a_sliver(overlay: Overlay, place: Indices, rows: Indices) -> Pairs:
    """Few need clipping, since an arbitrary point that is in both would not fall in a sliver."""
    (zones, in_zones), (polygons, which) = overlay.probes(place), overlay.features(rows)
    low, high = np.hsplit(shapely.bounds(polygons)[which], 2)
    zones, polygons = prepared(zones)[in_zones], polygons[which]
    middles = low + (high - low) * _OFF_CENTRE

    def in_both(at: Indices, points: Floats) -> Indices:
        is_in = shapely.contains_xy(zones[at], *points.T)
        return at[is_in][shapely.contains_xy(polygons[at[is_in]], *points[is_in].T)]

    is_sure = np.zeros(len(rows), dtype=bool)
    is_sure[in_both(np.arange(len(rows)), middles)] = True
    rest = np.flatnonzero(~is_sure)
    rest = rest[overlay.holds(place[rest], rows[rest])]
    few = rest[shapely.get_num_coordinates(polygons[rest]) <= _MOST_VERTICES_TRIED]
    vertices, owner = shapely.get_coordinates(polygons[few], return_index=True)
    is_sure[in_both(few[owner], 0.95 * vertices + 0.05 * middles[few[owner]])] = True
    rest = rest[~is_sure[rest]]
    cut = Clipping(overlay, place[rest], rows[rest], parts_borders=True)
    return np.append(place[is_sure], cut.place), np.append(rows[is_sure], cut.rows)
