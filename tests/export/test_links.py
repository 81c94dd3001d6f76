"""The two sides of pairs and of a measure, and the lines that join them."""

import json

import pytest
from shapely import Point, box

import datasets
import support
from export import scenes
from geocontract.export import links
from geocontract.geo import crs

WELLS = [Point(10.005, 50.002), None, Point(10.015, 50.005), Point(10.01, 50.005), Point(10, 49.9)]
PLOTS = [box(10, 50, 10.01, 50.01), box(10.03, 50, 10.04, 50.01), box(11, 50, 11.01, 50.01)]
LAYERS = {
    "wells": datasets.Layer("point", 4326, WELLS, {"side": ("string", list("abcde"))}),
    "plots": datasets.Layer("polygon", 4326, PLOTS),
}
HOME = {"type": "Point", "coordinates": [10.02, 50.02], "epsg": 4326}
PAIRS = {"left_layer": "wells", "right_layer": "plots"}
ENDS = {"from_ref": "wells", "to_ref": "plots:2"}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    spec = datasets.spec_of(LAYERS, regions={"home": {"geometry": HOME}})
    return support.generate(spec, tmp_path_factory.mktemp("links") / "tools")


@pytest.fixture(scope="module", params=datasets.ENGINES)
def data(request, tmp_path_factory):
    return datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)


@pytest.fixture(scope="module")
def runner(tools, data):
    with support.load(tools).connect(data) as connected:
        yield connected


@pytest.fixture
def export(tools, data, tmp_path):
    """The answer, the map, and the properties of each feature in the GeoJSON."""

    def run(tool, arguments):
        drawn, written = tmp_path / "map.html", tmp_path / "out.geojson"
        options = "--tools", tools, "--data", data, "--map", drawn, "--geojson", written
        ran = support.cli("call", tool, json.dumps(arguments), *options)
        assert (ran.exit_code, ran.stderr) == (0, ""), ran.output
        rows = [feature["properties"] for feature in json.loads(written.read_bytes())["features"]]
        return json.loads(ran.stdout), scenes.scene_in(drawn.read_text()), rows

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        PAIRS | {"predicate": "nearest"},
        PAIRS | {"predicate": "nearest", "radius_m": 1500},
        PAIRS | {"predicate": "dwithin", "radius_m": 1500},
        PAIRS | {"predicate": "dwithin", "radius_m": 1500, "right_among_ref": "plots:2"},
        PAIRS | {"predicate": "within"},
        PAIRS | {"predicate": "touches"},
        PAIRS | {"predicate": "contains"},
        {"left_layer": "plots", "right_layer": "wells", "predicate": "contains"},
        {"left_layer": "wells", "right_layer": "wells", "predicate": "nearest"},
        {"left_layer": "wells", "right_layer": "wells", "predicate": "dwithin", "radius_m": 400},
    ],
)
def test_both_sides_of_the_pairs_are_shown_and_nothing_else(export, runner, arguments):
    pairs = runner.call("spatial_relate", arguments)["pairs"]
    _, drawing, rows = export("spatial_relate", arguments | {"limit": 1})
    for side, kind in ("left", "match"), ("right", "region"):
        paired = sorted({pair[side]["ref"] for pair in pairs})
        assert sorted(row["ref"] for row in rows if row["_side"] == side) == paired
        assert len(scenes.shapes(drawing, kind)) == len(paired)
    gaps = [pair for pair in pairs if "distance_m" in pair]
    assert len(scenes.shapes(drawing, "link")) == len(gaps)


def test_under_nearest_a_distance_is_that_to_the_partner(export):
    answer, _, rows = export("spatial_relate", PAIRS | {"predicate": "nearest", "radius_m": 1500})
    gaps = {pair["left"]["ref"]: pair["distance_m"] for pair in answer["pairs"]}
    assert {row["ref"]: row["distance_m"] for row in rows if "distance_m" in row} == gaps


@pytest.mark.parametrize("rule", ["edge", "centroid"])
def test_both_ends_of_a_measure_are_shown(export, rule):
    ends = {"from_ref": "region:home", "to_ref": "wells:3", "rule": rule}
    answer, drawing, rows = export("spatial_measure", ends)
    assert rows == [
        {"_side": "from", "ref": "region:home"},
        {"_side": "to", "ref": "wells:3", "side": "c", "longitude": 10.015, "latitude": 50.005},
    ]
    assert len(scenes.shapes(drawing, "link")) == 1
    (line,) = scenes.layers(drawing, "link")
    assert line["label"] == f"Distance: {answer['distance_m']:,.0f} m"
    assert scenes.shapes(drawing, "link")[0].length == pytest.approx(answer["distance_m"], abs=0.1)


@pytest.mark.parametrize(
    ("tool", "arguments", "title"),
    [
        ("spatial_relate", PAIRS | {"predicate": "within"}, "Wells within plots"),
        (
            "spatial_relate",
            PAIRS | {"predicate": "nearest", "radius_m": 900, "left_among_ref": "wells:3"},
            "wells:3, each with the nearest of plots within 900 m",
        ),
        ("spatial_summarise", {"layer": "wells", "group_by": "side"}, "Wells"),
        ("spatial_measure", ENDS | {"rule": "edge"}, "Distance from wells to plots:2"),
        (
            "spatial_query",
            {
                "layer": "wells",
                "region": HOME | {"coordinates": [10, 50]},
                "predicate": "beyond",
                "radius_m": 50,
            },
            "Wells more than 50 m from the given point",
        ),
        (
            "find_features",
            {"layer": "wells", "where": [{"field": "side", "op": "ne", "value": "a"}]},
            "Wells where side is not a",
        ),
        (
            "spatial_summarise",
            {"layer": "wells", "per_ref": "plots", "group_by": "side"},
            "Plots, by number of wells",
        ),
    ],
)
def test_the_title_reads_as_the_question(export, tool, arguments, title):
    assert export(tool, arguments)[1]["title"] == title


@pytest.mark.parametrize(
    ("one", "other", "ends"),
    [
        (box(0, -1, 1, 1), Point(2, 0), (1, 0, 2, 0)),
        (Point(179.5, 0), box(-179.5, -1, -170, 1), (179.5, 0, -179.5, 0)),
        (Point(-60, 60), Point(60, 60), (-60, 60, 60, 60)),
        (Point(0.5, 0.5), box(0, 0, 1, 1), (0, 0, 0, 0)),
    ],
)
def test_a_link_is_as_long_as_the_gap(one, other, ends):
    length = crs.WGS84.geometry_length(links.between(one, other))
    assert length == pytest.approx(crs.WGS84.inv(*ends)[2], abs=1)
