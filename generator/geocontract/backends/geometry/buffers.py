"""Polygons that hold all within some distance of shapes, on the ellipsoid."""

import math
from functools import reduce

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import Array, Indices, batches, norm, run_starts, spread
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.backends.geometry.operand import Operand
from geocontract.contract.layers import LONLAT
from geocontract.geo import crs, crs_bounds, reproject
from geocontract.geo.crs import Floats

_QUARTER_STEPS = 32
# Each piece is buffered on an azimuthal equidistant map, which this far out is true to 0.004%.
_PIECE_M = 100_000.0
_LARGEST_RADIUS_M = 19_900_000.0
_WORLD = shapely.box(*crs_bounds.WORLD)


def around(operand: Operand, radius_m: float, deadline: Deadline) -> tuple[Indices, Array]:
    """Lon/lat polygons, each with the place of the shape that it surrounds, or a part of."""
    radius_m = min(radius_m, _LARGEST_RADIUS_M)
    if operand.source.kind == "point":
        # The polygon then has the circle's area.
        step = math.pi / 2 / _QUARTER_STEPS
        radius_m *= math.sqrt(step / math.sin(step))
    owners, polygons = [], []
    for part in batches(operand.source.vertices(operand.rows) * 4 + 4 * _QUARTER_STEPS, deadline):
        some = operand.take(part)
        shapes, places = some.geodesic, np.arange(len(operand))[part]
        vectors = crs.unit_vectors(shapes.lonlat)
        reach = norm(vectors - vectors[shapes.starts].repeat(shapes.sizes, axis=0)) * crs.WGS84.a
        is_small = np.maximum.reduceat(reach, shapes.starts) < _PIECE_M
        small, large = np.flatnonzero(is_small), np.flatnonzero(~is_small)
        owners.append(places[small])
        polygons.append(_buffered(shapes.take(small), radius_m))
        if len(large):
            owner, pieces = _pieces(shapes.take(large))
            for each in batches(pieces.sizes * 4 + _PIECE_M // _step_m(radius_m), deadline):
                polygons.append(_buffered(pieces.take(np.arange(len(pieces))[each]), radius_m))
            owners.append(places[large[owner]])
            if operand.source.kind == "polygon":
                insides = some.source.geometries(some.rows[large])
                polygons.append(reproject.moved(insides, some.source.crs, LONLAT))
                owners.append(places[large])
    return np.concatenate(owners), np.concatenate(polygons)


def _pieces(shapes: GeodesicShapes) -> tuple[Indices, GeodesicShapes]:
    """The paths as short lines, each with the shape that it came from."""
    path, start, end = shapes.edges()
    azimuths, metres = crs.geodesics(shapes.lonlat[start], shapes.lonlat[end])
    counts = (metres // _PIECE_M).astype(np.intp) + 1
    edge, step = spread(np.zeros_like(counts), counts)
    step_m = (metres / counts)[edge]
    starts, ends = (
        crs.destinations(shapes.lonlat[start[edge]], azimuths[edge], step_m * n)
        for n in (step, step + 1)
    )
    first = run_starts(step_m.cumsum() // _PIECE_M + path[edge])
    after = np.append(first[1:], len(edge))
    line = np.arange(len(first)).repeat(after - first + 1)
    lines = shapely.linestrings(np.insert(starts, after, ends[after - 1], axis=0), indices=line)
    return shapes.path_owners[path[edge[first]]], GeodesicShapes.of(np.asarray(lines), LONLAT)


def _buffered(shapes: GeodesicShapes, radius_m: float) -> Array:
    origins = shapes.lonlat[shapes.starts]
    azimuths, metres = crs.geodesics(origins.repeat(shapes.sizes, axis=0), shapes.lonlat)
    turn = np.radians(azimuths)
    xy = np.column_stack([np.sin(turn), np.cos(turn)]) * metres[:, None]
    flat = shapes.drawn(xy, np.arange(len(shapes)))
    flat = shapely.segmentize(
        shapely.buffer(flat, radius_m, quad_segs=_QUARTER_STEPS), _step_m(radius_m)
    )
    xy, owner = shapely.get_coordinates(flat, return_index=True)
    lonlat = crs.destinations(origins[owner], np.degrees(np.arctan2(*xy.T)), norm(xy))
    polygons = shapely.set_coordinates(flat, lonlat)
    west, _, east, _ = shapely.bounds(polygons).T
    for at in np.flatnonzero((east - west > 180) | (radius_m > _LARGEST_RADIUS_M / 2)):
        polygons[at] = _cut_at_antimeridian(polygons[at], origins[at])
    return reproject.valid(polygons)


def _step_m(radius_m: float) -> float:
    """Short enough that a straight lon/lat edge stays on the outline."""
    return min(max(2 * crs_bounds.STEP_M, radius_m / 20), _PIECE_M / 4)


def _cut_at_antimeridian(polygon: shapely.Geometry, inner: Floats) -> shapely.Geometry:
    """A polygon whose rings jump at 180 degrees or circle a pole, given a point inside it."""
    rings = shapely.get_rings(shapely.get_parts(polygon))
    sides = reduce(shapely.symmetric_difference, map(_enclosed, rings))
    return sides if shapely.intersects_xy(sides, *inner) else _WORLD - sides


def _enclosed(ring: shapely.Geometry) -> shapely.Geometry:
    """One of the two sides of a ring."""
    lon, lat = shapely.get_coordinates(ring).T
    lon = np.unwrap(lon, period=360)
    xy = np.column_stack([lon, lat])
    if abs(lon[-1] - lon[0]) > 180:
        # Laid out several times and closed over the pole, so that no seam falls on the map.
        turn = np.array([360 * np.sign(lon[-1] - lon[0]), 0])
        xy = np.concatenate([xy[:-1] + n * turn for n in range(-2, 3)])
        xy = np.vstack([xy, [xy[-1, 0], 91], [xy[0, 0], 91]])
        return shapely.make_valid(shapely.Polygon(xy), method="structure") & _WORLD
    turned = [shapely.Polygon(xy + np.array([shift, 0])) for shift in (-360, 0, 360)]
    return shapely.union_all(shapely.make_valid(turned, method="structure")) & _WORLD
