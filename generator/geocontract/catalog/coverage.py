"""The smallest extent that holds some positions, on a globe where longitude wraps."""

import math

import numpy as np

from geocontract.contract.layers import Extent
from geocontract.geo import crs, extents
from geocontract.geo.crs import Array, Floats

# An extent is written to three decimals, about 100 m, and an author may have rounded it inward.
_STEPS_PER_DEGREE = 1000
_SLACK = 1 / _STEPS_PER_DEGREE
# Strays are at most a twentieth of the rows, five times as far out as the rest, and 100 km past.
_STRAY_SHARE, _STRAY_TIMES, _STRAY_RADIANS = 0.05, 5, 100 / 6371
_LEAST_FOR_STRAYS = 5
_NULL_ISLAND_DEG = 0.01


def extent(rows: Floats) -> Extent | None:
    """Of some `boxes`, rounded outward. None if there are none."""
    if not len(rows):
        return None
    (west, south, first), (east, north, last) = rows[:, :3].min(axis=0), rows[:, 3:].max(axis=0)
    # Data all round the globe keeps the plain form, wherever its widest gap happens to be.
    if east - west > 180 and last - first <= 240 and last - first < east - west:
        west, east = (first, last - 360) if last > 180 else (first, last)
    return _down(west, 180), _down(south, 90), -_down(-east, 180) + 0, -_down(-north, 90) + 0


def boxes(lonlat: Floats, owners: Array, count: int) -> Floats:
    """For each shape, the least and then the greatest longitude, latitude, and longitude from 0 to
    360. NaN if it has no position."""
    found = np.full((count, 6), np.nan)
    if len(lonlat):
        three = np.column_stack([lonlat, lonlat[:, 0] % 360])
        rows, starts = np.unique(owners, return_index=True)
        found[rows] = np.hstack([each.reduceat(three, starts) for each in (np.minimum, np.maximum)])
    return found


def outside(bounds: Extent, rows: Floats) -> Array:
    """Whether each of some boxes leaves the extent."""
    west, south, _, north = bounds
    width = extents.width(bounds) + 2 * _SLACK
    # A shape across the antimeridian is narrow when longitude is counted from 0 to 360.
    along = [
        (rows[:, at] - west + _SLACK) % 360 + rows[:, at + 3] - rows[:, at] <= width
        for at in (0, 2)
    ]
    up = (rows[:, 1] >= south - _SLACK) & (rows[:, 4] <= north + _SLACK)
    found: Array = ~((along[0] | along[1] | (width >= 360)) & up)
    return found


def strays(rows: Floats) -> Array:
    """Which boxes are among a few that lie far from the rest. Many may lie at 0, 0."""
    at_zero = (np.abs(rows[:, [0, 1, 3, 4]]) < _NULL_ISLAND_DEG).all(axis=1)
    located = ~np.isnan(rows[:, 0])
    counted = located & ~at_zero if 2 * at_zero.sum() < located.sum() else located
    if located.sum() < _LEAST_FOR_STRAYS:
        return np.zeros(len(rows), dtype=bool)
    corners = [crs.unit_vectors(rows[:, at : at + 2]) for at in (0, 3)]
    centre = np.median(corners[0][counted], axis=0)
    chords = np.maximum(*(np.linalg.norm(each - centre, axis=1) for each in corners))
    few = max(1, int(counted.sum() * _STRAY_SHARE))
    reach = np.sort(chords[counted])[-few - 1]
    found: Array = chords > max(_STRAY_TIMES * reach, reach + _STRAY_RADIANS)
    return found


def _down(degrees: float, limit: int) -> float:
    rounded = math.floor(round(degrees * _STEPS_PER_DEGREE, 6)) / _STEPS_PER_DEGREE
    return max(-limit, min(limit, rounded))
