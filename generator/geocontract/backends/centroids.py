"""Centres of area, found on an equal-area map around each set of shapes, on either engine."""

import numpy as np
import shapely
from pyproj import Proj

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT
from geocontract.geo import crs
from geocontract.query.precision import DISTANCE_DIGITS
from geocontract.query.selections import Shape, Target


def distance_m(one: tuple[float, float], other: tuple[float, float]) -> float:
    metres = crs.WGS84.inv(*one, *other)[2]
    return round(float(metres), DISTANCE_DIGITS)


def centroid(target: Target, session: Session) -> tuple[float, float]:
    if isinstance(target, Shape):
        shapes, epsg = [target.flat], target.epsg
    else:
        shapes, epsg = [s for s in session.shapes(target) if s is not None], target.layer.epsg
    together = shapely.GeometryCollection(shapes)
    lonlat = crs.transform(shapely.get_coordinates(together), epsg, LONLAT)
    vectors = crs.unit_vectors(lonlat)
    ((lon, lat),) = crs.lonlat_of(vectors.min(axis=0)[None] + vectors.max(axis=0)).tolist()
    if len(lonlat) == 1:
        return lonlat[0, 0], lonlat[0, 1]
    equal_area = Proj(proj="laea", lon_0=lon, lat_0=lat, ellps="WGS84")
    drawn = np.column_stack(equal_area(lonlat[:, 0], lonlat[:, 1]))
    centre = shapely.centroid(shapely.transform(together, lambda _: drawn))
    lon, lat = equal_area(centre.x, centre.y, inverse=True)
    return lon, lat
