"""CRSs by EPSG code or definition. Positions are x then y in every CRS."""

import math
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import ProjError

from geocontract.contract.layers import LONLAT, Crs

Array = npt.NDArray[Any]
Floats = npt.NDArray[np.float64]

WGS84 = Geod(ellps="WGS84")
WORLD_AND_ROUNDING = (180.001, 90.001)
"""Rounding puts some real data a hair past the edge of the world."""

# A datum shift and its reverse may pick different operations; a wrapped position is far more off.
_ROUND_TRIP_M = 1000.0
METRES_PER_DEGREE = 111_700.0
"""The longest degree on the ellipsoid, so a length in degrees is never understated."""


@cache
def definition(system: Crs) -> CRS:
    return CRS.from_user_input(str(system))  # pyproj takes no subclass of str.


def name(system: Crs) -> str:
    """For a message: the code, or else the name that the definition gives itself."""
    if isinstance(system, int):
        return f"EPSG:{system}"
    named = definition(system).name
    return system if len(system) < 20 else "a custom CRS" if named == "unknown" else named


def is_known(system: Crs) -> bool:
    """Whether `system` is a CRS of map positions that can be tied to longitude and latitude."""
    if system == LONLAT:
        return True
    try:
        if not (definition(system).is_projected or definition(system).is_geographic):
            return False
        # Some projection methods in the registry have no implementation.
        if definition(system).is_projected:
            Transformer.from_crs(definition(system), definition(system).geodetic_crs)
    except ProjError:
        return False
    return True


@cache
def is_geographic(system: Crs) -> bool:
    return system == LONLAT or definition(system).is_geographic


@cache
def unit_metres(system: Crs) -> float:
    """About how many metres one unit of the CRS spans, at most."""
    if is_geographic(system):
        return METRES_PER_DEGREE
    return definition(system).axis_info[0].unit_conversion_factor


def unit_name(system: Crs) -> str:
    return "degree" if system == LONLAT else definition(system).axis_info[0].unit_name


def is_in_degrees(system: Crs) -> bool:
    return is_geographic(system) and unit_name(system).lower() == "degree"


@cache
def transformer(source: Crs, target: Crs) -> Transformer:
    return Transformer.from_crs(definition(source), definition(target), always_xy=True)


def transform(xy: Floats, source: Crs, target: Crs) -> Floats:
    """Move an array of positions. One that the target cannot hold becomes infinite."""
    if source == target or not len(xy):
        return xy
    move: Any = transformer(source, target).transform
    # pyproj reads a one-element array as a scalar, and numpy warns about that.
    if len(xy) == 1:
        return np.array([move(*xy[0].tolist())])
    return np.column_stack(move(xy[:, 0], xy[:, 1]))


def locate(xy: Floats, system: Crs) -> Floats | None:
    """The positions as longitude and latitude, or None if the CRS cannot hold one of them."""
    lonlat = transform(xy, system, LONLAT)
    if not (np.abs(lonlat) <= (180, 90)).all():
        return None
    if system == LONLAT:
        return lonlat
    if is_geographic(system):
        half_turn = np.pi / definition(system).axis_info[0].unit_conversion_factor + 1e-9
        return lonlat if (np.abs(xy[:, 0]) <= half_turn).all() else None
    drift = np.abs(transform(lonlat, LONLAT, system) - xy) * unit_metres(system)
    return lonlat if (drift < _ROUND_TRIP_M).all() else None


def locate_plainly(x: float, y: float, system: Crs) -> tuple[float, float] | None:
    """One position as longitude and latitude, ten times as fast as `locate`. None if in doubt."""
    lon, lat = transformer(system, LONLAT).transform(x, y)
    back = transformer(LONLAT, system).transform(lon, lat)
    is_sure = math.dist(back, (x, y)) * unit_metres(system) < _ROUND_TRIP_M
    return (lon, lat) if is_sure else None


def unit_vectors(lonlat: Floats) -> Floats:
    """Positions as directions from the earth's centre, where no meridian or pole is special."""
    lon, lat = np.radians(lonlat[:, 0]), np.radians(lonlat[:, 1])
    across = np.cos(lat)
    return np.column_stack([across * np.cos(lon), across * np.sin(lon), np.sin(lat)])


def lonlat_of(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    lon, lat = np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))
    return np.column_stack([lon, lat])


def middles(vectors: Floats, starts: npt.NDArray[np.intp]) -> Floats:
    """The longitude and latitude of the middle of each run of unit vectors."""
    return lonlat_of(np.minimum.reduceat(vectors, starts) + np.maximum.reduceat(vectors, starts))


def local_axes(lonlat: Floats) -> Floats:
    """For each position, the unit vectors that point east, north and up."""
    lon, up = np.radians(lonlat[:, 0]), unit_vectors(lonlat)
    east = np.column_stack([-np.sin(lon), np.cos(lon), np.zeros(len(lon))])
    return np.stack([east, np.cross(up, east), up], axis=1)


def geodesics(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """The starting azimuth of each, in degrees, and its length in metres."""
    if len(starts) == 1:  # pyproj would take one-element arrays for scalars.
        azimuth, _, metres = WGS84.inv(*starts[0].tolist(), *ends[0].tolist())
        return np.array([azimuth]), np.array([metres])
    azimuths, _, lengths = WGS84.inv(starts[:, 0], starts[:, 1], ends[:, 0], ends[:, 1])
    return np.asarray(azimuths), np.asarray(lengths)


def destinations(starts: Floats, azimuths: Floats, metres: Floats) -> Floats:
    """Where each geodesic ends."""
    if len(starts) == 1:
        return np.array([WGS84.fwd(starts[0, 0], starts[0, 1], azimuths[0], metres[0])[:2]])
    return np.column_stack(WGS84.fwd(starts[:, 0], starts[:, 1], azimuths, metres)[:2])
