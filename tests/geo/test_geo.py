"""Centroids, scale bounds and the equal-area sphere, against pyproj."""

import numpy as np
import pytest
import shapely
from pyproj import Geod, Proj, Transformer

from geocontract.geo import authalic, centroids, edges, scale

GEOD = Geod(ellps="WGS84")


def test_the_equal_area_sphere():
    lat = np.linspace(-89, 89, 50)
    heights = Proj(proj="cea", ellps="WGS84")(np.zeros(50), lat)[1]
    expected = np.degrees(np.arcsin(heights * GEOD.a / authalic.RADIUS_M**2))
    assert authalic.latitude(lat) == pytest.approx(expected, abs=1e-8)
    assert authalic.geodetic_latitude(expected) == pytest.approx(lat, abs=1e-8)


@pytest.mark.parametrize(
    ("wkt", "middle"),
    [
        ("POLYGON((10 60, 12 60, 12 61, 10.5 60.2, 10 60))", (11, 60.5)),
        ("LINESTRING(-71.1 42.3, -71 42.3, -71 42.4)", (-71.05, 42.35)),
        ("MULTIPOINT(179 -17, -179.5 -16, 178 -18)", (179.25, -17)),
        ("POINT(3 4)", (3, 4)),
    ],
)
def test_a_centroid_is_that_of_an_equal_area_map(wkt, middle):
    shape, laea = shapely.from_wkt(wkt), Proj(proj="laea", lon_0=middle[0], lat_0=middle[1])
    flat = shapely.transform(shape, laea, interleaved=False).centroid
    found, missing = centroids.of_each(np.array([shape, None]), 4326)
    assert found == pytest.approx(laea(flat.x, flat.y, inverse=True), abs=1e-5)
    assert np.isnan(missing).all()


def test_the_centroid_of_a_polar_cap_is_the_pole():
    ((_, lat),) = centroids.of_each(np.array([shapely.box(-180, 66.5, 180, 90)]), 4326)
    assert lat == pytest.approx(90)


def test_a_centre_lies_on_its_shape():
    ring = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
    shapes = np.array([ring, shapely.box(0, 0, 0.002, 0.002)])
    points = centroids.centres(shapes, 4326)
    assert shapely.intersects(shapes, points).all()
    assert points[1].coords[0] == pytest.approx((0.001, 0.001))


@pytest.mark.parametrize(
    ("wkt", "is_wide"),
    [
        (shapely.box(0, 50, 10, 51).wkt, True),
        (shapely.box(0, 50, 4, 54).wkt, False),
        (shapely.segmentize(shapely.box(-100, 0, 100, 1), 1).wkt, True),
        (shapely.box(-180, 89.9, 180, 90).wkt, True),
        (shapely.box(0, 89.9, 40, 89.95).wkt, False),
        ("LINESTRING(0 60, 10 60)", False),
    ],
    ids=range(6),
)
def test_which_shapes_are_wide(wkt, is_wide):
    assert edges.is_wide(shapely.from_wkt([wkt, None]), 4326).tolist() == [is_wide, False]


@pytest.mark.parametrize(
    ("epsg", "extent", "spread"),
    [
        (32631, (2.2, 50.5, 2.8, 50.9), 1.0002),
        (2263, (-74.3, 40.5, -73.7, 40.9), 1.0002),
        (3857, (10, 59.9, 11, 60.1), 1.01),
        (5070, (-120, 30, -75, 48), 1.04),
        (32660, (179, 51, -179, 53), 1.002),
    ],
)
def test_scale_bounds_hold_and_are_close(epsg, extent, spread):
    west, south, east, north = extent
    rng = np.random.default_rng(0)
    lon, lat = west + rng.uniform(0, (east - west) % 360, 2000), rng.uniform(south, north, 2000)
    ends = GEOD.fwd(lon, lat, rng.uniform(0, 360, 2000), np.full(2000, 50))[:2]
    move = Transformer.from_crs(4326, epsg, always_xy=True).transform
    found = 50 / np.hypot(*np.subtract(move(lon, lat), move(*ends)))
    least, most = scale.metres_per_unit(epsg, extent)
    assert least <= found.min() <= found.max() <= most <= least * spread


def test_there_are_no_scale_bounds_where_a_crs_tears():
    assert scale.metres_per_unit(3857, (179, 0, -179, 1)) is None
