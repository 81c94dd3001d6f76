"""Which geometries lie inside which polygons, when the polygons' edges are geodesics."""

import numpy as np
import shapely

from geocontract.backends.files.arrays import Indices, run_starts
from geocontract.backends.files.geodesic_geometry import Ground
from geocontract.geo import crs
from geocontract.geo.crs import Floats

# The cosine of 87 degrees: a gnomonic map cannot show a whole hemisphere.
_RIM = 0.05


def enclosed(inner: Ground, outer: Ground) -> tuple[Indices, Indices]:
    """Pairs in which a path of the first geometry starts inside a polygon of the second."""
    if not len(outer.polygons):
        return outer.polygon_owner, outer.polygon_owner
    polygon, vertex = inner.start_index.query(outer.polygon_boxes)
    if not len(polygon):
        return polygon, polygon
    used, which = np.unique(polygon, return_inverse=True)
    lonlat, of_polygon = shapely.get_coordinates(outer.polygons[used], return_index=True)
    starts, vectors = run_starts(of_polygon), crs.unit_vectors(lonlat)
    centres = np.minimum.reduceat(vectors, starts) + np.maximum.reduceat(vectors, starts)
    centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12)
    fits = np.minimum.reduceat(dot(vectors, centres[of_polygon]), starts) > _RIM

    def drawn(positions: Floats, on: Indices) -> Floats:
        """On each polygon's own gnomonic map, or in lon/lat if it is too wide to have one."""
        return np.where(fits[on, None], _gnomonic(positions, centres[on]), positions)

    maps = shapely.set_coordinates(outer.polygons[used], drawn(lonlat, of_polygon))
    shapely.prepare(maps)
    inside = shapely.intersects_xy(maps[which], *drawn(inner.lonlat[vertex], which).T)
    return inner.owner(vertex[inside]), outer.polygon_owner[polygon[inside]]


def dot(one: Floats, other: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", one, other)
    return products


def _gnomonic(lonlat: Floats, centres: Floats) -> Floats:
    """The one projection in which every great circle is straight."""
    vectors = crs.unit_vectors(lonlat)
    heading = np.arctan2(centres[:, 1], centres[:, 0])
    east = np.column_stack([-np.sin(heading), np.cos(heading), np.zeros(len(heading))])
    height = dot(vectors, centres)
    plane = np.column_stack([dot(vectors, east), dot(vectors, np.cross(centres, east))])
    # The far hemisphere is sent off the map.
    return np.where(height[:, None] > _RIM / 2, plane / np.maximum(height, _RIM / 2)[:, None], 1e9)
