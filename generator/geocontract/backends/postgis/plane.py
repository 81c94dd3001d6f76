"""Renamed to `planar`."""

from geocontract.backends.postgis.planar import PlanarMetric as Plane
from geocontract.backends.postgis.planar import around

__all__ = ["Plane", "around"]
