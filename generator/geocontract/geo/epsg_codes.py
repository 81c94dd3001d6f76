"""Finds the EPSG code of the frame that a file declares."""

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from geocontract.geo import crs

# The least that PROJ gives to a frame that only has a like name. Positions then decide.
_ANY_LIKENESS = 25
# Registries round a false easting differently, by less than this.
_SAME_PLACE_M = 0.005


def epsg(declared: str, expected: int) -> int | None:
    """`expected`, if that is one of the frame's codes."""
    if declared == f"EPSG:{expected}":
        return expected
    # Heights are unused, and GDAL reads x then y whatever order the frame declares.
    flat = CRS.from_user_input(declared).to_2d()
    if flat.equals(crs.definition(expected).to_2d(), ignore_axis_order=True):
        return expected
    if code := flat.to_epsg():
        return code
    alike = [int(match.code) for match in flat.list_authority("EPSG", _ANY_LIKENESS)]
    return next(
        (code for code in (expected, *alike) if _coincide(flat, crs.definition(code))), None
    )


def name(declared: str) -> str:
    return CRS.from_user_input(declared).name


def _coincide(frame: CRS, known: CRS) -> bool:
    """Whether two projections of one datum give every place the same position."""
    base, area = known.geodetic_crs, known.area_of_use
    if not (frame.is_projected and known.is_projected and base and area):
        return False
    if not base.equals(frame.geodetic_crs, ignore_axis_order=True):
        return False
    east = area.east if area.east > area.west else area.east + 360
    lon, lat = np.meshgrid(np.linspace(area.west, east, 5), np.linspace(area.south, area.north, 5))
    try:
        one, other = (
            np.array(Transformer.from_crs(base, each, always_xy=True).transform(lon, lat))
            for each in (frame, known)
        )
    except ProjError:
        return False
    tolerance = _SAME_PLACE_M / known.axis_info[0].unit_conversion_factor
    return bool(np.isfinite(one).all() and np.allclose(one, other, rtol=0, atol=tolerance))
