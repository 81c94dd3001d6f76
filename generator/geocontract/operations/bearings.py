"""Bearings: the geodesic's starting azimuth from one centroid to another, clockwise from north."""

from collections.abc import Sequence

from geocontract.backends.protocol import Session
from geocontract.contract.layers import Layer
from geocontract.query.precision import DISTANCE_DIGITS
from geocontract.query.selections import Selection, Target

_DIGITS = 3
_APART_M = 0.5 * 10**-DISTANCE_DIGITS

Position = tuple[float, float]


def unplaced(*targets: Target) -> Layer | None:
    """A layer among these whose rows are located by a code, and so have no bearing."""
    layers = (target.layer for target in targets if isinstance(target, Selection))
    return next((layer for layer in layers if layer.located_by), None)


def centroid(target: Target, session: Session) -> Position:
    from geocontract.backends import centroids

    return centroids.centroid(target, session)


def from_origin(origin: Position, ends: Sequence[Position | None]) -> list[float | None]:
    """None for an end that has no position, or that lies at the origin."""
    import numpy as np

    from geocontract.geo.crs import WGS84

    lons, lats = ([(end or origin)[axis] for end in ends] for axis in (0, 1))
    azimuths, _, lengths = WGS84.inv([origin[0]] * len(ends), [origin[1]] * len(ends), lons, lats)
    degrees = (np.round(np.mod(azimuths, 360), _DIGITS) % 360).tolist()
    return [each if m >= _APART_M else None for each, m in zip(degrees, lengths, strict=True)]
