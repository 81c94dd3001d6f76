"""Arithmetic on lon/lat boxes, any of which may cross the antimeridian."""

import math

from geocontract.contract.layers import Extent

_EARTH_RADIUS_M = 6_371_008.8


def width(extent: Extent) -> float:
    west, _, east, _ = extent
    return east - west if west <= east else east - west + 360


def centre(extent: Extent) -> tuple[float, float]:
    west, south, _, north = extent
    return (west + width(extent) / 2 + 180) % 360 - 180, (south + north) / 2


def holds(extent: Extent, lon: float, lat: float) -> bool:
    in_longitude = abs(lon) <= 180 and (lon - extent[0]) % 360 <= width(extent)
    return in_longitude and extent[1] <= lat <= extent[3]


def gap_m(one: Extent, other: Extent) -> float:
    """About how far apart two boxes lie. 0 if they meet."""
    ahead = (other[0] - one[0]) % 360
    across = max(0, min(ahead - width(one), 360 - ahead - width(other)))
    south, north = max(one[1], other[1]), min(one[3], other[3])
    if south <= north:
        # They share latitudes, and meridians are closest at the poleward one.
        south = north = max(south, north, key=abs)
    a, b, turn = math.radians(south), math.radians(north), math.radians(across)
    haversine = math.sin((a - b) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(turn / 2) ** 2
    return 2 * _EARTH_RADIUS_M * math.asin(min(1, math.sqrt(haversine)))
