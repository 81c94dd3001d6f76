"""Stored shapes that are collapsed, collected, huge or world-wide."""

import numpy as np
import pytest
import shapely

import datasets
from backends.test_meaning import SCALE, at, box
from datasets import Layer, ids, ok, ref, region
from geocontract.contract import limits

RNG = np.random.default_rng(0)
SPOTS = [at(f"POINT({x} {y})") for x, y in RNG.uniform(-500, 2500, (60, 2))]
LAKES = [
    *(shapely.buffer(spot, 200, quad_segs=200) for spot in SPOTS[:4]),
    *(shapely.buffer(spot, 20, quad_segs=2) for spot in SPOTS[4:20]),
]
LAYERS = {
    "plots": Layer(
        "polygon",
        32633,
        [
            shapely.GeometryCollection([box(0, 0, 100, 100), box(50, 0, 150, 100)]),
            shapely.GeometryCollection([box(0, 200, 100, 300), box(100, 200, 200, 300)]),
            at("POLYGON((0 500, 100 500, 50 500, 0 500))"),
        ],
    ),
    "paths": Layer(
        "line", 32633, [at("LINESTRING(10 10, 10 10)"), at("LINESTRING(20 250, 180 250)")]
    ),
    "lakes": Layer("polygon", 32633, LAKES),
    "seas": Layer("polygon", 32633, LAKES[:4]),
    "huts": Layer("point", 32633, SPOTS),
    "posts": Layer("point", 32633, SPOTS[20:]),
}


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runner(request, tmp_path_factory):
    toolset = datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("tools"))
    data = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    with toolset.connect(data) as runner:
        yield runner


def query(runner, layer, predicate, target, **more):
    return ids(ok(runner, "spatial_query", layer=layer, predicate=predicate, region=target, **more))


def test_a_collection_is_the_union_of_its_parts(runner):
    areas = [plot["area_m2"] for plot in ok(runner, "find_features", layer="plots")["features"]]
    assert areas == pytest.approx([15_000 * SCALE**2, 20_000 * SCALE**2, 0], abs=0.1)
    assert query(runner, "paths", "within", ref("plots:2")) == [2]
    metrics = [{"stat": "sum", "field": "length_m"}]
    answer = ok(runner, "spatial_summarise", layer="paths", per_ref="plots", metrics=metrics)
    assert answer["overall"]["sum_length_m"] == pytest.approx(160 * SCALE, abs=0.01)


def test_a_collapsed_shape_keeps_its_place(runner):
    assert query(runner, "paths", "intersects", ref("plots:1")) == [1]
    near = region(at("POINT(50 510)"), 32633)
    assert query(runner, "plots", "dwithin", near, radius_m=11) == [3]


def distances(left, right):
    shapes = [np.array(LAYERS[name].geometries) for name in (left, right)]
    metres = shapely.distance(shapes[0][:, None], shapes[1]) * SCALE
    if left == right:
        np.fill_diagonal(metres, np.inf)
    return metres


SIDES = [("huts", "lakes"), ("huts", "seas"), ("lakes", "lakes"), ("seas", "seas")]


@pytest.mark.parametrize("radius", [{}, {"radius_m": 150}])
@pytest.mark.parametrize(("left", "right"), SIDES)
def test_the_nearest_among_shapes_of_very_many_vertices(runner, left, right, radius):
    metres = distances(left, right)
    expected = [
        (f"{left}:{n}", f"{right}:{row.argmin() + 1}", pytest.approx(row.min(), abs=0.01))
        for n, row in enumerate(metres, 1)
        if row.min() <= radius.get("radius_m", np.inf)
    ]
    sides = {"left_layer": left, "right_layer": right, "predicate": "nearest"}
    answer = ok(runner, "spatial_relate", **sides, **radius, offset=1, limit=40)
    found = [(p["left"]["ref"], p["right"]["ref"], p["distance_m"]) for p in answer["pairs"]]
    assert (found, answer["matched"]) == (expected[1:41], len(expected))


@pytest.mark.parametrize("counted", [limits.COUNTED_PAIRS, 7])
@pytest.mark.parametrize(("left", "right"), SIDES)
def test_pairs_with_shapes_of_very_many_vertices(runner, monkeypatch, left, right, counted):
    monkeypatch.setattr(limits, "COUNTED_PAIRS", counted)
    metres = distances(left, right)
    pairs = sorted((a, metres[a, b], b) for a, b in np.argwhere(metres <= 900))
    expected = [(f"{left}:{a + 1}", f"{right}:{b + 1}") for a, _, b in pairs]
    sides = {"left_layer": left, "right_layer": right, "predicate": "dwithin"}
    answer = ok(runner, "spatial_relate", **sides, radius_m=900, offset=1, limit=5)
    assert [(p["left"]["ref"], p["right"]["ref"]) for p in answer["pairs"]] == expected[1:6]
    assert answer["matched"] == min(len(expected), counted)


@pytest.mark.parametrize("layer", ["lakes", "seas"])
def test_shapes_of_very_many_vertices_are_summed_near_each_zone(runner, layer):
    near = distances("huts", layer) <= 300
    answer = ok(runner, "spatial_summarise", layer=layer, per_ref="huts", radius_m=300, limit=60)
    counts = {group["zone"]["ref"]: group["count"] for group in answer["groups"]}
    assert counts == {f"huts:{n}": row.sum() for n, row in enumerate(near, 1)}
    assert answer["overall"]["count"] == near.any(axis=0).sum()


@pytest.mark.parametrize("radius", [5, 60, 250])
@pytest.mark.parametrize(("left", "right"), [*SIDES, ("lakes", "posts"), ("posts", "posts")])
def test_beyond_many_features_goes_by_the_nearest_edge(runner, left, right, radius):
    far = np.flatnonzero(distances(left, right).min(axis=1) > radius) + 1
    assert query(runner, left, "beyond", ref(right), radius_m=radius, limit=60) == far.tolist()
