"""The figure `covered` for shapes from anywhere, since PostGIS has no buffer true to the ground."""

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.files import figures
from geocontract.backends.files.arrays import Array, Indices
from geocontract.backends.files.operand import Operand
from geocontract.contract.layers import Crs, LayerKind
from geocontract.geo.crs import Floats

Shapes = tuple[Array, Crs, LayerKind]
"""Valid shapes that are not empty, or None, with their CRS and kind."""


def covered(
    shapes: Shapes,
    others: Shapes,
    radius_m: float | None,
    deadline: Deadline,
    groups: tuple[Indices, Indices] | None = None,
) -> Floats:
    """The metres or square metres of each shape that lie in `others`, or within the radius.

    NaN for a missing shape. `groups` numbers both sides: none covers one with the same number.
    """
    ranked, target = Operand.of(*shapes), Operand.of(*others)
    numbers = (groups[0], groups[1][target.rows]) if groups else (ranked.rows, None)
    sizes = np.full(len(shapes[0]), np.nan)
    sizes[ranked.rows] = figures.covered(ranked, target, radius_m, deadline, *numbers)
    return sizes
