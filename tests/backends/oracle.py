"""Brute-force answers from pyproj, which share no code and no method with the engines."""

import numpy as np
import shapely
from pyproj import Geod, Transformer

GEOD = Geod(ellps="WGS84")
_TRANSFORMERS = {}


def reproject(shape, source, target):
    if (source, target) not in _TRANSFORMERS:
        _TRANSFORMERS[source, target] = Transformer.from_crs(source, target, always_xy=True)
    return shapely.transform(shape, _TRANSFORMERS[source, target].transform, interleaved=False)


def seen_from(lon, lat, shape):
    """On an azimuthal equidistant map, where distances from the origin are exact."""

    def project(xy):
        n = len(xy)
        bearing, _, metres = GEOD.inv([lon] * n, [lat] * n, xy[:, 0].tolist(), xy[:, 1].tolist())
        turn = np.radians(bearing)
        return np.column_stack([np.sin(turn), np.cos(turn)]) * np.array(metres)[:, None]

    return shapely.transform(shape, project)


def distance(one, other):
    """Between lon/lat shapes of town size, whose edges are geodesics."""
    corner = shapely.get_coordinates(one)[0]
    if seen_from(*corner, one).intersects(seen_from(*corner, other)):
        return 0.0
    origin = shapely.Point(0, 0)
    return min(
        seen_from(lon, lat, b).distance(origin)
        for a, b in ((one, other), (other, one))
        for lon, lat in shapely.get_coordinates(a)
    )


def flattened(shape, epsg, centre):
    """On a map around `centre`, with the edges that are straight in `epsg` traced closely."""
    if shape.length:
        shape = shapely.segmentize(shape, shape.length / 2000)
    return seen_from(*centre, reproject(shape, epsg, 4326))
