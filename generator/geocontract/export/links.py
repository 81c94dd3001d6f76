"""The line on a map that joins two shapes, in lon/lat."""

import math

import shapely
from shapely import Geometry, LineString

from geocontract.export import projections
from geocontract.geo import antimeridian, crs

_STEP_M = 100_000
_NO_GAP_M = 0.001


def between(one: Geometry, other: Geometry) -> Geometry:
    """The geodesic across the gap, or a point where the shapes meet."""
    shapes = [one, other]
    ends = shapely.get_coordinates(shapely.point_on_surface(shapes))
    if not all(isinstance(shape, shapely.Point) for shape in shapes):
        # A view is true only near its centre, so the second is centred on what the first found.
        for _ in range(2):
            view = projections.Local(*ends[0].tolist())
            ends = view.back(
                shapely.get_coordinates(shapely.shortest_line(*map(view.place, shapes)))
            )
    (lon, lat), (end_lon, end_lat) = ends.tolist()
    metres = crs.WGS84.inv(lon, lat, end_lon, end_lat)[2]
    if metres < _NO_GAP_M:
        return shapely.Point(lon, lat)
    steps = math.floor(metres / _STEP_M)
    way = crs.WGS84.npts(lon, lat, end_lon, end_lat, steps) if steps else []
    return antimeridian.cut(LineString([(lon, lat), *way, (end_lon, end_lat)]), has_bands=False)
