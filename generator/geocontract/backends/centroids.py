"""The centroid of a ref or a shape, which is found in the same way on either backend."""

import numpy as np
import shapely

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT, Crs
from geocontract.geo import centroids, crs, edges
from geocontract.query.precision import DISTANCE_DIGITS
from geocontract.query.selections import Shape, Target


def centroid(target: Target, session: Session) -> tuple[float, float]:
    """Longitude and latitude, of all of its shapes together. NaN if it has none."""
    if isinstance(target, Shape) and target.geometry["type"] == "Point":
        xy = np.array([target.geometry["coordinates"][:2]], dtype=float)
        lon, lat = crs.transform(xy, target.epsg, LONLAT)[0].tolist()
        return lon, lat
    system: Crs
    if isinstance(target, Shape):
        shapes, system = np.array([target.flat]), target.epsg
    else:
        shapes, system = np.array(session.shapes(target), dtype=object), target.layer.crs
    shapes = edges.traced(shapes, system, edges.is_wide(shapes, system))
    together = np.array([shapely.GeometryCollection([s for s in shapes if s is not None])])
    ((lon, lat),) = centroids.of_traced(together, system).tolist()
    return lon, lat


def distance_m(one: tuple[float, float], other: tuple[float, float]) -> float:
    return round(float(crs.WGS84.inv(*one, *other)[2]), DISTANCE_DIGITS)
