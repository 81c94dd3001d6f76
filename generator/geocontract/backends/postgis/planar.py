"""Planar distance in a CRS, which is cheap, and around a table's rows has a known error."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from geocontract.backends.postgis import shapes
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import crs, crs_bounds, scale

_MARGIN_M = 20_000
_LAST_LATITUDE = 80
# With a scale that varies more than this, too few distances would be settled to repay the work.
_WIDEST_BAND = 1.6


@dataclass(frozen=True)
class PlanarMetric:
    zone: Extent
    """In the CRS's own units. Nothing is claimed outside it."""
    stretch: float
    """What x is multiplied by, so that a unit is about as long in every direction."""
    least: float
    most: float
    """Metres in a unit, after stretching."""
    latitude: float
    """The most poleward in the zone."""

    @property
    def is_true(self) -> bool:
        """Whether it has one scale everywhere and in every direction, to a thousandth."""
        return self.most < 1.001 * self.least

    def flat(self, geometry: str, probe: str) -> str:
        """Degrees are stretched for the latitude of `probe`, which narrows the `band`."""
        if self.stretch == 1:
            return geometry
        return f"ST_Scale({geometry}, cosd(ST_YMin({probe})), 1)"

    def bow_m(self, diagonal: str) -> str:
        """How far the geodesic edges of a shape may lie from its straight ones."""
        # Four times the sagitta of an edge as long as the diagonal.
        bend = (1 + math.tan(math.radians(self.latitude))) / (2 * 6.3e6)
        return f"{diagonal} * {diagonal} * {bend * self.most**2!r}::float8"

    def grown(self, geometry: str, metres: str) -> str:
        """A box that holds all within `metres` of the geometry, provided that it is in the zone."""
        across, up = self.least * self.stretch, self.least
        return f"ST_Expand({geometry}, ({metres}) / {across!r}, ({metres}) / {up!r})"

    def holds(self, box: str) -> str:
        return f"{box} @ {shapes.envelope(*self.zone)}"

    def band(self, metres: str, probe: str) -> tuple[str, str]:
        """The middle, and half the width, of the `flat` distances that `metres` may be."""
        if self.stretch == 1:
            near, far = 1 / self.most, 1 / self.least
            return f"{metres} * {(far + near) / 2!r}", f"{metres} * {(far - near) / 2!r}"
        # A degree's length varies with the ellipsoid, and across the latitudes that are in reach.
        near, far = 0.999 / crs.METRES_PER_DEGREE, 1.001 / crs_bounds.SHORTEST_DEGREE_M
        degrees = f"ST_YMax({probe}) - ST_YMin({probe}) + {metres} * {far!r}"
        narrowing = math.radians(math.tan(math.radians(self.latitude)))
        widest = f"{far!r} * exp(least({narrowing!r} * ({degrees}), 9))"
        middle = (far + near) / 2
        return f"{metres} * {middle!r}", f"(SELECT {metres} * ({widest} - {middle!r}))"


@lru_cache(maxsize=256)
def around(system: Crs, extent: Extent) -> PlanarMetric | None:
    """None near a pole or a tear in the map, or where its scale varies too much."""
    x0, y0, x1, y1 = extent
    margin = _MARGIN_M / crs.unit_metres(system)
    zone = (x0 - margin, y0 - margin, x1 + margin, y1 + margin)
    x, y = np.meshgrid(np.linspace(zone[0], zone[2], 17), np.linspace(zone[1], zone[3], 17))
    lon, lat = crs.transform(np.column_stack([x.ravel(), y.ravel()]), system, LONLAT).T
    west, south, east, north = crs_bounds.of(system)
    poleward = float(np.abs(lat).max())
    if not (poleward < _LAST_LATITUDE and south < lat.min() and lat.max() < north):
        return None
    lon = (lon - west) % 360 + west
    if lon.max() >= east or np.ptp(lon) > 90:
        return None
    stretch, found = 1.0, None
    if not crs.is_geographic(system):
        box = ((lon.min() + 180) % 360 - 180, lat.min(), (lon.max() + 180) % 360 - 180, lat.max())
        found = scale.metres_per_unit(system, box)
    elif crs.unit_name(system) == "degree":
        narrowest, widest = np.cos(np.radians([poleward, max(lat.min(), -lat.max(), 0)])).tolist()
        stretch = math.sqrt(narrowest * widest)
        least = crs_bounds.SHORTEST_DEGREE_M * narrowest / stretch
        found = 0.999 * least, 1.001 * crs.METRES_PER_DEGREE * widest / stretch
    if found is None or found[1] > _WIDEST_BAND * found[0]:
        return None
    return PlanarMetric(zone, stretch, *found, poleward)
