"""Shapes are cut at the antimeridian, in memory and in SQL alike."""

import hashlib
import random

import numpy as np
import psycopg
import pytest
import shapely
from pyproj import Geod
from shapely import MultiPolygon, Polygon, box

from geocontract.backends.postgis import antimeridian as in_sql
from geocontract.backends.postgis import shapes
from geocontract.geo import antimeridian, crs, edges, reproject

SPHERE = Geod(a=6_371_000, f=0)
FIJI = MultiPolygon([box(179.9, -17, 180, -16), box(-180, -17, -179.9, -16)])
CAP = "POLYGON((45 80, 135 80, -135 80, -45 80, 45 80))"
CUT = {
    "a small box": (box(179.9, -17, -179.9, -16), FIJI),
    "one that runs past 180": (box(179.9, -17, 180.1, -16), FIJI),
    "one with vertices on both sides of the seam": (
        (
            "POLYGON((179.9 -17, 180 -17, -180 -17, -179.9 -17, -179.9 -16, -180 -16, 180 -16,"
            "179.9 -16, 179.9 -17))"
        ),
        FIJI,
    ),
    "one that ends on the seam": (box(179, 0, -180, 1), box(179, 0, 180, 1)),
    "a hole": (
        Polygon(box(179, -18, -179, -15).exterior, [box(179.9, -17, -179.9, -16).exterior]),
        (box(179, -18, 180, -15) | box(-180, -18, -179, -15)) - FIJI,
    ),
    "a large box whose hole shows which way it goes": (
        Polygon(box(170, -20, -170, -10).exterior, [box(179.9, -17, -179.9, -16).exterior]),
        (box(170, -20, 180, -10) | box(-180, -20, -170, -10)) - FIJI,
    ),
    "a large shape with slanted edges": (
        "POLYGON((160 0, -160 10, -160 30, 160 20, 160 0))",
        (
            "MULTIPOLYGON(((160 0, 180 5, 180 25, 160 20, 160 0)),"
            "((-180 5, -160 10, -160 30, -180 25, -180 5)))"
        ),
    ),
    "one part of several": (
        MultiPolygon([box(179.9, -17, -179.9, -16), box(0, 0, 1, 1)]),
        FIJI | box(0, 0, 1, 1),
    ),
    "a ring round the north pole": (CAP, box(-180, 80, 180, 90)),
    "one round the south pole": (CAP.replace(" 80", " -80"), box(-180, -90, 180, -80)),
    "longitudes from 0 to 360": (box(359, 0, 1, 1), box(-1, 0, 1, 1)),
    "a band from 0 to 360": (box(0, 0, 360, 1), box(-180, 0, 180, 1)),
    "a line": ("LINESTRING(170 0, -170 0)", "MULTILINESTRING((170 0, 180 0), (-180 0, -170 0))"),
    "a line through the seam": (
        "LINESTRING(179 1, 180 2, -180 2, -179 1)",
        "MULTILINESTRING((179 1, 180 2), (-180 2, -179 1))",
    ),
    "a point just past 180": ("POINT(180.0005 1)", "POINT(-179.9995 1)"),
    "points past the west and a pole": (
        "MULTIPOINT(-180.0005 1, 5 90.0005)",
        "MULTIPOINT(179.9995 1, 5 90)",
    ),
    "a collection": (
        "GEOMETRYCOLLECTION(POINT(181 5), POLYGON((179 0, -180 0, -180 1, 179 1, 179 0)))",
        "GEOMETRYCOLLECTION(POINT(-179 5), POLYGON((179 0, 180 0, 180 1, 179 1, 179 0)))",
    ),
}
WHOLE = {
    "a thin band": box(-180, 10, 180, 10.1),
    "the world": box(-180, -90, 180, 90),
    "a band drawn just inside": box(-179.999, 0, 179.999, 5),
    "most of the world": box(-170, -55, 170, 80),
    "a band with one side in steps": "POLYGON((-180 0, 180 0, 180 1, 60 2, -60 1, -180 1, -180 0))",
    "a wide triangle": "POLYGON((-100 0, 100 10, 0 60, -100 0))",
    "what is cut already": FIJI,
    "a rounding error": box(170, 0, 180.00000000000006, 1),
    "points on both sides": "MULTIPOINT(179 0, -179 0)",
    "a long line in steps": "LINESTRING(-170 0, 0 5, 170 0)",
}


def shape_of(given):
    return shapely.from_wkt(given) if isinstance(given, str) else given


@pytest.fixture(scope="module")
def database(postgres):
    with psycopg.connect(postgres.database(), autocommit=True) as connection:
        connection.execute("SET jit = off; SET statement_timeout = '5s'")
        yield connection


def in_memory(shape, system=4326):
    return reproject.valid(antimeridian.cut_each(np.array([shape]), system))[0]


def in_postgis(database, shape, system=4326):
    world, key = antimeridian.world_map(system), hashlib.md5(shape.wkb).hexdigest()
    cut = in_sql.cut("g", world, in_sql.cut_in_memory({key: shape.wkb}, system, has_bands=True))
    tests = [in_sql.needs_cut("g", world), in_sql.suspects("g", world)]
    read = f"SELECT CASE WHEN {tests[0]} THEN {cut} ELSE g END AS c OFFSET 0"
    select = f"""SELECT ST_AsEWKB({shapes.valid("c")}), {", ".join(tests)}
      FROM ST_GeomFromWKB(%s, {system}) g, LATERAL ({read}) read"""
    wkb, needs_cut, is_suspect = database.execute(select, [shape.wkb]).fetchone()
    assert is_suspect or not needs_cut
    found = shapely.from_wkb(wkb)
    assert shapely.get_srid(found) == system
    return found


@pytest.fixture(params=["memory", "postgis"])
def cut(request):
    if request.param == "memory":
        return in_memory
    return lambda *given: in_postgis(request.getfixturevalue("database"), *given)


def assert_alike(one, other, tolerance=1e-9):
    assert shapely.hausdorff_distance(one, other) < tolerance
    assert (one.area, one.length) == pytest.approx((other.area, other.length), rel=1e-9)


@pytest.mark.parametrize("name", CUT)
def test_cut(cut, name):
    given, expected = map(shape_of, CUT[name])
    assert_alike(found := cut(given), expected)
    assert_alike(cut(found), expected)


@pytest.mark.parametrize("name", WHOLE)
def test_left_as_drawn(cut, name):
    assert shapely.equals_exact(cut(shape := shape_of(WHOLE[name])), shape)


def test_a_line_keeps_its_length_and_the_stretch_that_it_retraces(cut):
    flight = shapely.LineString([(139.8, 35.5), (-118.4, 33.9), (139.8, 35.5)])
    assert SPHERE.geometry_length(cut(flight)) == pytest.approx(SPHERE.geometry_length(flight))
    assert not cut(flight).intersects(box(-100, -90, 100, 90))


def test_a_line_right_round_the_globe_has_a_length(cut):
    equator = cut(shapely.LineString([(-180, 0), (180, 0)]))
    assert SPHERE.geometry_length(equator) == pytest.approx(2 * np.pi * SPHERE.a)


@pytest.mark.parametrize("name", ["a small box", "a hole", "a line"])
def test_web_mercator(cut, name):
    def projected(shape):
        return shapely.transform(shape_of(shape), lambda xy: crs.transform(xy, 4326, 3857))

    assert_alike(cut(projected(CUT[name][0]), 3857), projected(CUT[name][1]), 1e-6)
    assert cut(band := box(-20037508.34, 0, 20037508.34, 9), 3857).equals(band)


def test_sql_agrees_on_random_shapes(database):
    rng = random.Random(0)
    longitudes = [-180, -179.5, -170, -100, 0, 100, 170, 179.5, 180, 180.0005, 200, 350]
    for number in range(60):
        some = rng.sample(longitudes, rng.randint(2, 5))
        xy = [
            (rng.choice(some), rng.choice([50, 50, 51, 62, 75])) for _ in range(rng.randint(3, 6))
        ]
        shape = (Polygon, shapely.LineString)[number % 2](xy)
        ours, theirs = in_memory(shape), in_postgis(database, shape)
        assert theirs.area == pytest.approx(ours.area), shape
        if ours.area or number % 2:
            assert theirs.length == pytest.approx(ours.length), shape
            assert theirs.centroid.distance(ours.centroid) < 1e-6, shape


def test_arcs_follow_the_great_circle_and_neighbours_share_them():
    north, south = edges.along_great_circles(np.array([box(0, 60, 40, 70), box(0, 50, 40, 60)]))
    (middle,) = SPHERE.npts(0, 60, 40, 60, 1)
    assert north.boundary.distance(shapely.Point(middle)) < 1e-4
    assert north.touches(south)
    assert SPHERE.geometry_length(north) == pytest.approx(
        SPHERE.geometry_length(box(0, 60, 40, 70))
    )
