"""The sphere with the ellipsoid's area, on which every region keeps its own area too."""

import math

import numpy as np

from geocontract.geo.crs import WGS84, Floats

_E = math.sqrt(WGS84.es)
RADIUS_M = math.sqrt((WGS84.a**2 + WGS84.b**2 * math.atanh(_E) / _E) / 2)

# A series in the third flattening, which is good to a twentieth of a millimetre.
_N = WGS84.f / (2 - WGS84.f)
_TERMS = (
    -4 / 3 * _N - 4 / 45 * _N**2 + 88 / 315 * _N**3,
    34 / 45 * _N**2 + 8 / 105 * _N**3,
    -1532 / 2835 * _N**3,
)


def latitude(geodetic: Floats) -> Floats:
    """The latitude on the sphere. Both are in degrees."""
    double = np.radians(2 * geodetic)
    sin, cos = np.sin(double), np.cos(double)
    shift: Floats = sin * (_TERMS[0] + 2 * _TERMS[1] * cos + _TERMS[2] * (4 * cos**2 - 1))
    return geodetic + np.degrees(shift)


def geodetic_latitude(authalic: Floats) -> Floats:
    found = authalic
    for _ in range(5):
        found = found + authalic - latitude(found)
    return found
