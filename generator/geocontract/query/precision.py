"""How measures are rounded, so that both backends give the same numbers."""

import math

from geocontract.contract import units
from geocontract.contract.layers import Field

DISTANCE_DIGITS = 4
"""Engines round metres to this many places, so that ties fall the same way in both."""
SUM_DIGITS = 14
"""Significant digits. Later ones depend on the order of adding, which differs by backend."""
SHARE_DIGITS = 7
"""Significant digits of a total that split some feature."""
RATIO_DIGITS = 6
DEGREE_DIGITS = 7
"""Of the fields `longitude` and `latitude`: about a centimetre."""


def measure_scale(measure: Field) -> tuple[float, int]:
    """What to divide metres or square metres by for this field, and the places to round to."""
    size = (units.METRES | units.SQUARE_METRES)[str(measure.unit)]
    return size, digits(size)


def digits(unit_size: float) -> int:
    return DISTANCE_DIGITS + max(0, math.ceil(math.log10(unit_size)))
