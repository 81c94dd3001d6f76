"""How much of each shape lies in other shapes, or near them."""

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry import buffers, joins
from geocontract.backends.geometry.arrays import Indices, distinct
from geocontract.backends.geometry.operand import Operand
from geocontract.backends.geometry.overlay import Overlay
from geocontract.contract.layers import LONLAT
from geocontract.geo.crs import Floats


def covered(
    ranked: Operand,
    target: Operand,
    radius_m: float | None,
    deadline: Deadline,
    groups: Indices,
    target_groups: Indices | None,
) -> Floats:
    """The metres or square metres of each ranked shape that lie in `target`, or near it.

    `groups` has a number for each row of the ranked column, and `target_groups` for each shape of
    the target, if they share features. A shape does not cover one with the same number.
    """
    owner = np.arange(len(target))
    if radius_m and target:
        near = joins.rows_reached(ranked, radius_m, target.source, target.narrow, deadline)
        places = target.rows.searchsorted(near)
        owner, polygons = buffers.around(target.take(places), radius_m, deadline)
        owner, target = places[owner], Operand.of(polygons, LONLAT, "polygon")
    overlay = Overlay(target, "intersects", ranked.source, deadline)
    place, rows = overlay.pairs(ranked.narrow)
    if target_groups is not None:
        counts = target_groups[owner[place]] != groups[rows]
        place, rows = place[counts], rows[counts]
    sizes = np.zeros(len(ranked))
    sizes[ranked.rows.searchsorted(distinct(rows))] = overlay.sizes_inside(place, rows, 0 * rows)
    # Rounding must not make a part larger than the whole.
    return np.minimum(sizes, ranked.source.sizes(ranked.rows, deadline))
