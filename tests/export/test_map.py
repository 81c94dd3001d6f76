import re
from xml.etree import ElementTree

import pytest
import shapely
from pyproj import Geod
from shapely import LineString, Point

from geocontract.errors import GeocontractError
from geocontract.export import map as maps
from geocontract.export.matches import Matches

GEOD = Geod(ellps="WGS84")
HOSTILE = '</title><script>alert("&")</script>\x01'


def drawn(tmp_path, shapes, regions=(), radius_m=None):
    features = [({"ref": f"a:{i}"}, shape) for i, shape in enumerate(shapes)]
    maps.write(Matches("T", features, list(regions), radius_m, "r"), tmp_path / "map.svg")
    return {e.get("id"): e for e in ElementTree.parse(tmp_path / "map.svg").iter() if e.get("id")}


def dot(group):
    circle = group.find("{*}circle")
    return Point(float(circle.get("cx")), float(circle.get("cy")))


def area(group):
    whole = shapely.Polygon()
    for ring in group.find("{*}path").get("d").split("M")[1:]:
        points = [tuple(map(float, pair.split(","))) for pair in ring.rstrip("Z").split()]
        whole ^= shapely.make_valid(shapely.Polygon(points), method="structure")
    return whole


def around(lon, lat, metres):
    return [Point(GEOD.fwd(lon, lat, bearing, metres)[:2]) for bearing in range(0, 360, 45)]


@pytest.mark.parametrize("centre", [(0, 0), (25, 78), (179.999, -17), (0, 90), (40, -89.99)])
@pytest.mark.parametrize("radius_m", [250, 2_000_000])
def test_the_radius_and_the_scale_are_true_on_the_ground(tmp_path, centre, radius_m):
    groups = drawn(tmp_path, around(*centre, radius_m), [Point(centre)], radius_m)
    middle, edge = dot(groups["regions"]), area(groups["reach"]).boundary
    number, unit = groups["scale"].find("{*}text").text.split()
    bar = float(re.search(r"H([\d.]+)", groups["scale"].find("{*}path").get("d"))[1])
    metres_per_pixel = float(number) * {"m": 1, "km": 1000}[unit] / bar
    for index in range(1, 9):
        match = dot(groups[f"match-{index}"])
        assert match.distance(edge) < 0.5
        assert match.distance(middle) * metres_per_pixel == pytest.approx(radius_m, rel=0.005)


@pytest.mark.parametrize(("centre", "radius_m"), [((170, 50), 8e6), ((100, 5), 15e6)])
def test_a_radius_on_a_map_of_the_world(tmp_path, centre, radius_m):
    shapes = [*around(*centre, radius_m * 0.97), *around(*centre, radius_m * 1.03)]
    groups = drawn(tmp_path, shapes, [Point(centre)], radius_m)
    inside = [area(groups["reach"]).covers(dot(groups[f"match-{i}"])) for i in range(1, 17)]
    assert inside == [True] * 8 + [False] * 8


def test_the_radius_of_a_long_line_is_true_at_its_far_end(tmp_path):
    beside = Point(GEOD.fwd(0, 75, 90, 900_000)[:2])
    groups = drawn(tmp_path, [beside], [LineString([(0, 0), (0, 80)])], 900_000)
    assert dot(groups["match-1"]).distance(area(groups["reach"]).boundary) < 2


def test_a_shape_across_the_antimeridian_stays_small(tmp_path):
    square = shapely.Polygon([(179.9, 0), (-179.9, 0), (-179.9, 0.2), (179.9, 0.2)])
    left, top, right, bottom = area(drawn(tmp_path, [square])["match-1"]).bounds
    assert right - left == pytest.approx(bottom - top, rel=0.02)


def test_dirty_shapes_are_drawn_whole(tmp_path):
    bow_tie = shapely.from_wkt("POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))")
    odd = ["LINESTRING (1 1, 1 1)", "GEOMETRYCOLLECTION (POINT Z (0 0 1), LINESTRING (0 0, 1 1))"]
    groups = drawn(tmp_path, [bow_tie, *shapely.from_wkt(odd), None, Point()], [bow_tie], 1000)
    left, top, right, bottom = area(groups["match-1"]).bounds
    assert right - left == pytest.approx(bottom - top, rel=0.02)
    assert [name for name in groups if "match" in name] == ["match-1", "match-2", "match-3"]


def test_only_a_lone_point_is_drawn_large_and_over_the_matches(tmp_path):
    for regions, is_pin in ([Point(0, 0)], True), (around(0, 0, 50), False):
        groups = drawn(tmp_path, [Point(0, 0)], regions)
        region, match = (
            float(groups[g].find("{*}circle").get("r")) for g in ("regions", "match-1")
        )
        assert (region > match) == is_pin
        assert (list(groups).index("regions") > list(groups).index("match-1")) == is_pin


def test_an_empty_answer_still_gives_a_map(tmp_path):
    assert "scale" not in drawn(tmp_path, [], [], 100)
    assert "scale" in drawn(tmp_path, [Point(1, 1)])


def test_text_stays_text(tmp_path):
    features = [({"ref": HOSTILE, HOSTILE: HOSTILE, "items": None, "ok": True}, Point(0, 0))]
    for name in ("map.svg", "map.HTML"):
        maps.write(Matches(HOSTILE, features, [Point(0, 0)], 5, HOSTILE), tmp_path / name)
        assert "<script" not in (tmp_path / name).read_text(encoding="utf-8")
    title = ElementTree.parse(tmp_path / "map.svg").find("{*}title").text
    assert title == HOSTILE.replace("\x01", "\ufffd")
    page = (tmp_path / "map.HTML").read_text(encoding="utf-8")
    assert "<td></td><td>true</td>" in page
    assert not re.search(r'src=|href="[^#]|url\(|@import', page)


@pytest.mark.parametrize("name", ["map.png", "map", "absent/map.svg"])
def test_a_path_is_refused_before_any_work(tmp_path, name):
    with pytest.raises(GeocontractError):
        maps.check_path(tmp_path / name)


def test_a_stray_row_is_left_off_the_page_and_counted(tmp_path):
    town = [*around(10, 50, 500), *around(10, 50, 250)]
    alone = drawn(tmp_path, town)
    groups = drawn(tmp_path, [*town, Point(0, 0)])
    assert [dot(groups[f"match-{n}"]) for n in range(1, 17)] == [
        dot(alone[f"match-{n}"]) for n in range(1, 17)
    ]
    assert "match-17" not in groups
    assert "off the map: 1." in (tmp_path / "map.svg").read_text(encoding="utf-8")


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
def test_what_is_no_stray(tmp_path, shapes, regions):
    groups = drawn(tmp_path, shapes, regions)
    marks = [group for name, group in groups.items() if name.startswith("match")]
    marks += [groups["regions"]] * len(regions)
    assert len(marks) == len(shapes) + len(regions)
    assert all(shapely.box(0, 0, 960, 620).contains(dot(mark)) for mark in marks)


def test_a_line_that_runs_far_out_of_town_is_cropped(tmp_path):
    groups = drawn(tmp_path, [*around(10, 50, 500), LineString([(10, 50), (10, 53)])])
    assert dot(groups["match-1"]).distance(dot(groups["match-5"])) > 500
    assert groups["match-9"].find("{*}path") is not None
