"""How far a distance on the plane of a CRS can be from the distance on the ellipsoid."""

from functools import lru_cache

import numpy as np

from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, extents

_SAMPLES = 17
_STEP_M = 10.0
# Covers rounding, and a datum shift that one PROJ makes a little differently from another.
_MARGIN = 2e-5


@lru_cache(maxsize=256)
def metres_per_unit(system: Crs, extent: Extent) -> tuple[float, float] | None:
    """The least and most, in any direction inside a lon/lat box. None if the CRS tears there."""
    west, south, _, north = extent
    across = np.linspace(west, west + extents.width(extent), _SAMPLES)
    grid = np.meshgrid((across + 180) % 360 - 180, np.linspace(south, north, _SAMPLES))
    lon, lat = (axis.ravel() for axis in grid)

    def stepped(azimuth: float) -> crs.Floats:
        ends = crs.WGS84.fwd(lon, lat, np.full(len(lon), azimuth), np.full(len(lon), _STEP_M / 2))
        return crs.transform(np.column_stack(ends[:2]), LONLAT, system)

    with np.errstate(invalid="ignore"):
        jacobians = np.stack([stepped(90) - stepped(270), stepped(0) - stepped(180)], axis=-1)
    if not np.isfinite(jacobians).all():
        return None
    stretch = np.linalg.svd(jacobians / _STEP_M, compute_uv=False).reshape(_SAMPLES, _SAMPLES, 2)
    # Between two samples the scale strays from theirs by less than their second difference.
    stray = sum(np.abs(np.diff(stretch, 2, axis)).max() for axis in (0, 1))
    low, high = stretch.min() - stray, stretch.max() + stray
    return (float((1 - _MARGIN) / high), float((1 + _MARGIN) / low)) if low > 0 else None
