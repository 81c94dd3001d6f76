"""The smallest extent that holds some positions, on a globe where longitude wraps."""

import math
from dataclasses import dataclass

import numpy as np

from geocontract.contract.layers import Extent
from geocontract.geo import extents
from geocontract.geo.crs import Floats

# An extent is written to three decimals, about 100 m, and an author may have rounded it inward.
_STEPS_PER_DEGREE = 1000
_SLACK = 1 / _STEPS_PER_DEGREE


@dataclass(frozen=True)
class Coverage:
    """The least and greatest of longitude, of latitude, and of longitude counted from 0 to 360."""

    low: tuple[float, ...] = (math.inf,) * 3
    high: tuple[float, ...] = (-math.inf,) * 3

    @classmethod
    def of(cls, lonlat: Floats) -> "Coverage":
        if not len(lonlat):
            return cls()
        three = np.column_stack([lonlat, lonlat[:, 0] % 360])
        return cls(tuple(three.min(axis=0).tolist()), tuple(three.max(axis=0).tolist()))

    def __or__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            tuple(map(min, self.low, other.low)), tuple(map(max, self.high, other.high))
        )

    @property
    def extent(self) -> Extent | None:
        """Rounded outward. None if there are no positions."""
        (west, south, first), (east, north, last) = self.low, self.high
        if west > east:
            return None
        # Data all round the globe keeps the plain form, wherever its widest gap happens to be.
        if east - west > 180 and last - first <= 240 and last - first < east - west:
            west, east = (first, last - 360) if last > 180 else (first, last)
        return _down(west, 180), _down(south, 90), -_down(-east, 180) + 0, -_down(-north, 90) + 0


def outside(extent: Extent, lonlat: Floats) -> Floats:
    """Whether each position lies outside."""
    west, south, _, north = extent
    lon, lat = lonlat.T
    along = (lon - west + _SLACK) % 360 <= extents.width(extent) + 2 * _SLACK
    found: Floats = ~(along & (lat >= south - _SLACK) & (lat <= north + _SLACK))
    return found


def _down(degrees: float, limit: int) -> float:
    rounded = math.floor(round(degrees * _STEPS_PER_DEGREE, 6)) / _STEPS_PER_DEGREE
    return max(-limit, min(limit, rounded))
