"""Says which CRS a file declares, by its EPSG code if it has one."""

from functools import lru_cache

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from geocontract.contract.layers import LONLAT, Crs, Extent, Layer
from geocontract.geo import crs

# The least that PROJ gives to a CRS that only has a like name. Positions then decide.
_ANY_LIKENESS = 25
# Registries round a false easting differently, by less than this.
_SAME_PLACE_M = 0.005


def identify(declared: str, layer: Layer) -> Crs | None:
    """The layer's CRS if `declared` is the same, or else its shortest name. None if unusable."""
    if declared in (str(layer.crs), f"EPSG:{layer.crs}"):
        return layer.crs
    if not crs.is_known(declared):
        return None
    if layer.crs_definition and _agree(declared, layer.crs, layer.extent):
        return layer.crs
    return _shortest_name(declared, layer.epsg or LONLAT)


@lru_cache(maxsize=256)
def _shortest_name(declared: str, expected: int) -> Crs:
    """Kept, as a search of PROJ's database can take a third of a second."""
    if code := epsg(declared, expected):
        return code
    authority = crs.definition(declared).to_authority(min_confidence=100)
    return ":".join(authority) if authority else declared


def _agree(one: Crs, other: Crs, extent: Extent) -> bool:
    """Definitions name their parts as they like, so the positions that they give decide."""
    places = np.array([extent[:2], extent[2:]], dtype=float)
    ours, theirs = (crs.transform(places, LONLAT, each) for each in (one, other))
    tolerance = _SAME_PLACE_M / crs.unit_metres(other)
    is_same = np.isfinite(ours).all() and np.allclose(ours, theirs, rtol=0, atol=tolerance)
    return bool(is_same) or crs.definition(one).equals(other, ignore_axis_order=True)


def epsg(declared: str, expected: int) -> int | None:
    """`expected`, if that is one of the CRS's codes."""
    # Heights are unused, and GDAL reads x then y whatever order the CRS declares.
    flat = CRS.from_user_input(declared).to_2d()
    if flat.equals(crs.definition(expected).to_2d(), ignore_axis_order=True):
        return expected
    if code := flat.to_epsg():
        return code
    alike = [int(match.code) for match in flat.list_authority("EPSG", _ANY_LIKENESS)]
    return next(
        (code for code in (expected, *alike) if _coincide(flat, crs.definition(code))), None
    )


def _coincide(one: CRS, known: CRS) -> bool:
    """Whether two projections of one datum give every place the same position."""
    base, area = known.geodetic_crs, known.area_of_use
    if not (one.is_projected and known.is_projected and base and area):
        return False
    if not base.equals(one.geodetic_crs, ignore_axis_order=True):
        return False
    east = area.east if area.east > area.west else area.east + 360
    lon, lat = np.meshgrid(np.linspace(area.west, east, 5), np.linspace(area.south, area.north, 5))
    try:
        ours, theirs = (
            np.array(Transformer.from_crs(base, each, always_xy=True).transform(lon, lat))
            for each in (one, known)
        )
    except ProjError:
        return False
    tolerance = _SAME_PLACE_M / known.axis_info[0].unit_conversion_factor
    return bool(np.isfinite(ours).all() and np.allclose(ours, theirs, rtol=0, atol=tolerance))
