"""Bearings: the geodesic's starting azimuth from one centroid to another, clockwise from north."""

from collections.abc import Sequence

from geocontract.backends.protocol import Session
from geocontract.contract.layers import Layer
from geocontract.query.precision import DISTANCE_DIGITS
from geocontract.query.selections import Selection, Target

_DIGITS = 3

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

    from geocontract.geo.crs import geodesics

    goals = np.array([end or origin for end in ends], dtype=float).reshape(-1, 2)
    azimuths, metres = geodesics(np.full_like(goals, origin), goals)
    degrees, is_apart = (azimuths % 360).round(_DIGITS) % 360, metres.round(DISTANCE_DIGITS) > 0
    return [d if apart else None for d, apart in zip(degrees.tolist(), is_apart, strict=True)]
