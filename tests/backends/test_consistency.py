"""The predicates and measures agree with each other, on very wide and polar shapes too."""

import random

import numpy as np
import pytest
import shapely
from shapely import box

import datasets
from backends import oracle
from backends.test_meaning import SCALE, at
from datasets import Layer, ids, ok, ref, region

GLOBE_M2 = 5.10065622e14
ROWS = 12
# For each CRS, the reach of its shapes in x and y, and the grid that their vertices lie on.
PLANES = {4326: (180, 90, 2.5), 3857: (2e7, 1.5e7, 2.5e5), 3413: (3e6, 3e6, 5e4)}


def random_layers(epsg):
    """On a grid, so that many shapes meet exactly on an edge."""
    rng, (across, up, step) = random.Random(epsg), PLANES[epsg]

    def position():
        return [step * rng.randint(-int(reach / step), int(reach / step)) for reach in (across, up)]

    def near(xy):
        moved = np.array(xy) + [step * rng.randint(-16, 16) for _ in xy]
        return moved.clip([-across, -up + step], [across, up - step])

    polygons = [box(-across, up * 0.75, across, up), box(-across, -step, across, 4 * step)]
    while len(polygons) < ROWS:
        corners = shapely.MultiPoint([position() for _ in range(3)])
        shape = corners.envelope if len(polygons) % 2 else corners.convex_hull
        polygons += [shape] if shape.area else []
    corners = [shape.exterior.coords[:2] for shape in polygons]
    starts = [near(position()) for _ in range(ROWS)]
    xs, ys = (
        [-reach, *sorted(rng.uniform(-reach, reach) for _ in range(3)), reach]
        for reach in (across, up)
    )
    return {
        f"polygon_{epsg}": Layer("polygon", epsg, polygons),
        f"line_{epsg}": Layer("line", epsg, [shapely.LineString([xy, near(xy)]) for xy in starts]),
        f"point_{epsg}": Layer(
            "point", epsg, list(shapely.points([*starts, *np.mean(corners, axis=1)]))
        ),
        f"tiles_{epsg}": Layer(
            "polygon",
            epsg,
            [box(xs[i], ys[j], xs[i + 1], ys[j + 1]) for i in range(4) for j in range(4)],
        ),
    }


BANDS = [
    (-180, 66.5, 180, 90),
    (-180, -90, 180, 90),
    (-180, -23.5, 180, 23.5),
    (7.5, -90, 22.5, 90),
]
BANDS += [(-100, -60, 100, 60), (10, 50, 20, 60), (-180, -90, 180, -89.9), (-178, -80, 178, 80)]
LINE_AND_SQUARE = (
    "GEOMETRYCOLLECTION(LINESTRING(0 0, 0 900), POLYGON((9 0, 9 50, 59 50, 59 0, 9 0)))"
)
LAYERS = {
    "bands": Layer("polygon", 4326, [box(*band) for band in BANDS]),
    "spots": Layer("point", 4326, ["POINT(20 80)", "POINT(15 50)", "POINT(15 60.05)"]),
    "cells": Layer("polygon", 4326, [box(14, 50, 16, 51)]),
    "uncut": Layer("polygon", 4326, ["POLYGON((179 0, -179 0, -179 1, 179 1, 179 0))"]),
    "islands": Layer(
        "point",
        4326,
        ["POINT(179.5 0.5)", "POINT(-179.5 0.5)", "POINT(20 0.5)", "POINT(180.0005 5)"],
    ),
    "mixed_lines": Layer("line", 32633, [at(LINE_AND_SQUARE), at("LINESTRING(0 0, 1 0)")]),
    "mixed_plots": Layer("polygon", 32633, [at(LINE_AND_SQUARE)]),
    "yards": Layer("polygon", 32633, [at(box(-10, -10, 100, 300).wkt)]),
}
for plane in PLANES:
    LAYERS |= random_layers(plane)


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runner(request, tmp_path_factory):
    toolset = datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("tools"))
    data = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    with toolset.connect(data, timeout=600) as runner:
        yield runner


def query(runner, layer, predicate, target, **more):
    asked = {"layer": layer, "predicate": predicate, "region": target, "limit": 100}
    return ok(runner, "spatial_query", **asked, **more)


def sizes(runner, layer, field="area_m2"):
    return [feature[field] for feature in ok(runner, "find_features", layer=layer)["features"]]


def test_a_wide_box_has_the_area_between_its_parallels(runner):
    expected = [oracle.reproject(box(*band), 4326, 6933).area for band in BANDS]
    assert expected[:2] == pytest.approx([2.13e13, GLOBE_M2], rel=2e-3)
    assert sizes(runner, "bands") == pytest.approx(expected, rel=1e-5)


def test_distance_from_a_wide_box_is_to_its_parallel(runner):
    found = query(runner, "bands", "nearest", ref("spots:3"))
    metres = dict(zip(ids(found), (f["distance_m"] for f in found["features"]), strict=True))
    lats = {1: 66.5, 2: 60.05, 3: 23.5, 4: 60.05, 5: 60, 6: 60, 7: -89.9, 8: 60.05}
    expected = {n: oracle.GEOD.inv(15, 60.05, 15, lat)[2] for n, lat in lats.items()}
    assert metres == pytest.approx(expected, abs=2)


def test_what_is_inside_a_polar_cap_is_not_beyond_it(runner):
    assert ids(query(runner, "spots", "within", ref("bands:1"))) == [1]
    assert ids(query(runner, "spots", "beyond", ref("bands:1"), radius_m=1000)) == [2, 3]


def test_a_wide_polygon_may_be_given_inline_but_not_a_line_right_round_the_globe(runner):
    assert ids(query(runner, "spots", "dwithin", region(box(*BANDS[0])), radius_m=1000)) == [1]
    asked = {"layer": "spots", "predicate": "nearest"}
    answer = runner.call("spatial_query", asked | {"region": region("LINESTRING(-180 5, 180 5)")})
    assert [error["code"] for error in answer["errors"]] == ["invalid_geometry"]


def test_a_point_on_the_parallel_that_bounds_a_small_cell_is_at_distance_zero(runner):
    ends = {"from_ref": "spots:2", "to_ref": "cells:1", "rule": "edge"}
    assert ok(runner, "spatial_measure", **ends)["distance_m"] == 0


def test_a_small_polygon_that_was_not_cut_at_the_antimeridian_stays_small(runner):
    expected = oracle.reproject(box(0, 0, 2, 1), 4326, 6933).area
    assert sizes(runner, "uncut") == [pytest.approx(expected)]
    assert not ids(query(runner, "uncut", "dwithin", region("POINT(0 0.5)"), radius_m=1000))
    assert ids(query(runner, "uncut", "dwithin", region("POINT(180 0.5)"), radius_m=0)) == [1]


def test_the_predicates_read_it_as_the_measures_do(runner):
    assert ids(query(runner, "islands", "within", ref("uncut:1"))) == [1, 2]
    assert ids(query(runner, "islands", "beyond", ref("uncut:1"), radius_m=0)) == [3, 4]
    assert ids(query(runner, "uncut", "contains", ref("islands:2"))) == [1]
    assert not ids(query(runner, "uncut", "intersects", ref("islands:3")))


def test_a_longitude_just_past_180_is_wrapped(runner):
    assert ids(query(runner, "islands", "dwithin", region("POINT(-179.9995 5)"), radius_m=20)) == [
        4
    ]
    assert ids(query(runner, "islands", "within", region(box(-180, 4, -179, 6)))) == [4]


def test_a_length_counts_only_lines_and_an_area_only_polygons(runner):
    assert sizes(runner, "mixed_lines", "length_m")[0] == pytest.approx(900 * SCALE)
    assert sizes(runner, "mixed_plots") == [pytest.approx(2500 * SCALE**2)]
    metrics = [{"stat": "max", "field": "length_m"}]
    answer = ok(runner, "spatial_summarise", layer="mixed_lines", per_ref="yards", metrics=metrics)
    assert answer["overall"]["max_length_m"] == pytest.approx(300 * SCALE)


@pytest.mark.slow
@pytest.mark.parametrize("epsg", PLANES)
@pytest.mark.parametrize(
    ("kind", "other"),
    [("point", "polygon"), ("line", "polygon"), ("polygon", "polygon"), ("line", "line")],
)
def test_what_intersects_is_at_distance_zero(runner, epsg, kind, other):
    layer, others = f"{kind}_{epsg}", f"{other}_{epsg}"

    def pairs(left, right, **asked):
        found = ok(runner, "spatial_relate", left_layer=left, right_layer=right, limit=999, **asked)
        return {frozenset((p["left"]["ref"], p["right"]["ref"])) for p in found["pairs"]}

    meeting = pairs(layer, others, predicate="intersects")
    assert meeting or other == "line"
    assert meeting <= pairs(layer, others, predicate="dwithin", radius_m=0)
    assert meeting <= pairs(others, layer, predicate="dwithin", radius_m=0)
    for target in [ref(others), *(ref(f"{others}:{n}") for n in range(1, ROWS, 2))]:
        inside = set(ids(query(runner, layer, "intersects", target)))
        nearest = query(runner, layer, "nearest", target)
        at_zero = zip(ids(nearest), nearest["features"], strict=True)
        assert inside <= {n for n, feature in at_zero if feature["distance_m"] == 0}
        assert not inside & set(ids(query(runner, layer, "beyond", target, radius_m=0)))


@pytest.mark.slow
@pytest.mark.parametrize("epsg", PLANES)
@pytest.mark.parametrize("kind", ["point", "line", "polygon"])
def test_dwithin_and_beyond_split_a_layer(runner, epsg, kind):
    rng, layer = random.Random(f"{epsg}{kind}"), f"{kind}_{epsg}"
    every = list(range(1, len(LAYERS[layer].shapes) + 1))
    for other in ("polygon_4326", "point_4326", "line_3413", f"tiles_{epsg}"):
        for target in (f"{other}:{rng.randint(1, ROWS)}", other):
            if target.startswith(f"{layer}:"):
                continue
            radius = {"radius_m": rng.choice([1000, 300_000, 3_000_000])}
            near = ids(query(runner, layer, "dwithin", ref(target), **radius))
            assert (
                sorted(near + ids(query(runner, layer, "beyond", ref(target), **radius))) == every
            )
            answer = ok(runner, "spatial_summarise", layer=layer, per_ref=target, **radius)
            assert answer["overall"]["count"] == len(near)


@pytest.mark.slow
@pytest.mark.parametrize("epsg", PLANES)
def test_the_parts_of_a_shape_in_zones_that_tile_it_add_up(runner, epsg):
    layer, metrics = f"polygon_{epsg}", [{"stat": "sum", "field": "area_m2"}]
    for area in sizes(runner, layer):
        where = [{"field": "area_m2", "op": "eq", "value": area}]
        asked = {"layer": layer, "where": where, "per_ref": f"tiles_{epsg}", "metrics": metrics}
        answer = ok(runner, "spatial_summarise", **asked)
        whole = pytest.approx(area * answer["overall"]["count"], rel=1e-5)
        assert sum(group["sum_area_m2"] for group in answer["groups"]) == whole
        assert answer["overall"]["sum_area_m2"] == whole


def test_tiles_of_the_world_add_up_to_it(runner):
    assert sum(sizes(runner, "tiles_4326")) == pytest.approx(GLOBE_M2)
