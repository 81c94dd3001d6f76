"""What a scene holds: its projection, its frame, and what it leaves out."""

import json
import re

import numpy as np
import pytest
import shapely
from pyproj import Geod
from shapely import LineString, Point

from export import scenes
from geocontract.export import pages, projections, scene
from geocontract.export.scene import MapLayer, Sheet
from geocontract.geo import antimeridian

GEOD = Geod(ellps="WGS84")


def drawn(shapes, regions=(), radius_m=0, figures=()):
    refs = [f"a:{i}" for i in range(len(shapes))]
    layers = [
        MapLayer("match", "A", shapes, refs, refs, {"Ref": refs}, figures),
        MapLayer("region", "B", regions),
        *[MapLayer("reach", "C", regions, radius_m=radius_m)] * bool(radius_m),
    ]
    return json.loads(Sheet(layers).scene("T", layers, []))


def around(lon, lat, metres):
    return [Point(GEOD.fwd(lon, lat, bearing, metres)[:2]) for bearing in range(0, 360, 45)]


@pytest.mark.parametrize("centre", [(0, 0), (25, 78), (179.999, -17), (0, 90), (40, -89.99)])
@pytest.mark.parametrize("radius_m", [250, 2_000_000])
def test_the_radius_and_the_scale_are_true_on_the_ground(centre, radius_m):
    found = drawn(around(*centre, radius_m), [Point(centre)], radius_m)
    (middle,), (reach,) = scenes.shapes(found, "region"), scenes.shapes(found, "reach")
    matches = scenes.shapes(found, "match")
    assert shapely.distance(matches, reach.boundary).max() < radius_m / 500
    assert shapely.distance(matches, middle) == pytest.approx([radius_m] * 8, rel=0.005)


@pytest.mark.parametrize(("centre", "radius_m"), [((170, 50), 8e6), ((100, 5), 15e6)])
def test_a_radius_on_a_map_of_the_world(centre, radius_m):
    shapes = [*around(*centre, radius_m * 0.97), *around(*centre, radius_m * 1.03)]
    found = drawn(shapes, [Point(centre)], radius_m)
    inside = shapely.covers(scenes.shapes(found, "reach"), scenes.shapes(found, "match"))
    assert (found["centre"], inside.tolist()) == (None, [True] * 8 + [False] * 8)


def test_the_radius_of_a_long_line_is_true_at_its_far_end():
    beside = Point(GEOD.fwd(0, 75, 90, 900_000)[:2])
    found = drawn([beside], [LineString([(0, 0), (0, 80)])], 900_000)
    (match,), (reach,) = scenes.shapes(found, "match"), scenes.shapes(found, "reach")
    assert match.distance(reach.boundary) < 20_000


def test_a_shape_across_the_antimeridian_stays_small():
    square = shapely.Polygon([(179.9, 0), (-179.9, 0), (-179.9, 0.2), (179.9, 0.2)])
    (shape,) = scenes.shapes(drawn([antimeridian.cut(square)]), "match")
    assert shape.area == pytest.approx(abs(GEOD.geometry_area_perimeter(square)[0]), rel=0.001)


def test_dirty_shapes_are_drawn_and_missing_ones_are_counted():
    bow_tie = shapely.from_wkt("POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))")
    odd = ["LINESTRING (1 1, 1 1)", "GEOMETRYCOLLECTION (POINT Z (0 0 1), LINESTRING (0 0, 1 1))"]
    found = drawn([None, bow_tie, Point(), *shapely.from_wkt(odd)], [bow_tie], 1000)
    left, bottom, right, top = scenes.shapes(found, "match")[0].bounds
    assert right - left == pytest.approx(top - bottom, rel=0.02)
    assert [row["mark"] for row in found["layers"][0]["rows"]] == [None, 0, None, 1, 2]
    assert "A: 2 with no shape to draw." in found["notes"]


def test_an_empty_answer_has_no_frame():
    assert drawn([], [], 100)["frame"] is None
    assert drawn([Point(1, 1)])["frame"]


@pytest.mark.parametrize(("stray", "mark"), [(Point(0, 0), 16), (Point(-170, -50), None)])
def test_a_stray_row_is_left_out_of_the_first_view_and_counted(stray, mark):
    town = [*around(10, 50, 500), *around(10, 50, 250)]
    found = drawn([*town, stray])
    assert found["frame"] == drawn(town)["frame"]
    assert found["layers"][0]["rows"][16]["mark"] == mark
    assert found["notes"][0].startswith("A: 1 far from the rest")


@pytest.mark.parametrize(
    ("shapes", "regions"),
    [
        ([*around(10, 50, 500), *around(11, 50, 500)], []),
        (around(10, 50, 500), [Point(11, 50)]),
        ([*around(10, 50, 500), Point(GEOD.fwd(10, 50, 0, 1200)[:2])], []),
        ([Point(10, 50), Point(10.001, 50), Point(12, 50)], []),
    ],
    ids=["a second town", "a far region", "an outskirt", "too few to tell"],
)
def test_what_is_no_stray(shapes, regions):
    found = drawn(shapes, regions)
    marks = scenes.shapes(found, "match") + scenes.shapes(found, "region")
    assert shapely.covers(scenes.frame(found).buffer(1), marks).sum() == len(shapes) + len(regions)
    assert len(found["notes"]) == 1


def test_a_line_that_runs_far_out_of_town_does_not_set_the_view():
    found = drawn([*around(10, 50, 500), LineString([(10, 50), (10, 53)])])
    assert scenes.frame(found).length == pytest.approx(4000, rel=0.01)


def test_of_too_many_the_first_and_the_largest_keep_their_rows(monkeypatch):
    monkeypatch.setattr(scene, "MOST_ROWS", 12)
    monkeypatch.setattr(scene, "_FIRST_ROWS", 2)
    shapes = [Point(n / 100, 0).buffer(0.001 + n / 1e5) for n in range(100)]
    found = drawn(shapes, figures=list(range(100, 0, -1)))
    (layer,) = scenes.layers(found, "match")
    assert [row["ref"] for row in layer["rows"]] == [f"a:{n}" for n in (0, 1, *range(90, 100))]
    assert [shade["rows"] for shade in layer["shades"]] == [20] * 5
    assert np.bincount(layer["specks"]["shades"]).tolist() == [18, 20, 20, 20, 10]
    assert found["notes"][0] == "A: 88 are only dots on the map, and are not in the table."


def test_outlines_are_simplified_by_no_more_than_the_page_says(monkeypatch):
    shapes = [Point(n / 10, 0).buffer(0.04, quad_segs=100) for n in range(10)]
    exact = scenes.shapes(drawn(shapes), "match")
    monkeypatch.setattr(scene, "MOST_VERTICES", 1000)
    found = drawn(shapes)
    plain = scenes.shapes(found, "match")
    said_m = float(re.search(r"simplified by up to ([\d.]+) m", found["notes"][0])[1])
    assert shapely.get_num_coordinates(plain).sum() <= 1000
    assert said_m / 10 < shapely.hausdorff_distance(exact, plain).max() <= said_m * 1.05


@pytest.mark.parametrize("centre", [(10, 50), (179.999, -17), (0, 89.999)])
def test_a_drawn_box_has_its_area_on_the_ground(centre):
    corners = [(-500, -500), (500, -500), (500, 500), (-500, 500)]
    box = projections.drawn(corners, projections.Local(*centre))
    placed = projections.Local(*centre).place(shapely.segmentize(box, 0.01))
    assert box.is_valid
    assert shapely.make_valid(placed).area == pytest.approx(1e6, rel=0.005)


def test_a_drawing_on_the_world_is_cut_at_its_edge():
    world = projections.World()
    place = shapely.get_coordinates(world.place(Point(30, 60)))
    assert projections.drawn(place, world).distance(Point(30, 60)) < 1e-6
    east = projections.drawn([(0, 0), (3e7, 0), (3e7, 3e7), (0, 3e7)], world)
    assert np.array(east.bounds) == pytest.approx([0, 0, 180, 90], abs=0.2)
    assert projections.drawn([(1.7e7, 8e6)], world) is None
    assert projections.drawn([(0, 0), (9, 9), (9, 0), (0, 9)], world) is None


def test_a_notebook_gets_the_page_in_a_sandbox():
    shown = pages.of_map('"><b>')._repr_html_()
    assert re.fullmatch(r'<iframe [^<>]*sandbox="allow-scripts"[^<>]*></iframe>', shown)
