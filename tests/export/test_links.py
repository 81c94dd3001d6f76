"""The lines that join pairs, and the two ends of a measure."""

import json
from xml.etree import ElementTree

import pytest
import shapely
from shapely import Point, box

import datasets
import support
from geocontract import frames
from geocontract.export import links

WELLS = [Point(10.005, 50.002), None, Point(10.015, 50.005), Point(10.01, 50.005)]
LAYERS = {
    "wells": datasets.Layer("point", 4326, WELLS),
    "plots": datasets.Layer(
        "polygon", 4326, [box(10, 50, 10.01, 50.01), box(10.03, 50, 10.04, 50.01)]
    ),
}
PAIRS = {"left_layer": "wells", "right_layer": "plots"}
ENDS = {"from_ref": "wells", "to_ref": "plots:2"}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return support.generate(datasets.spec_of(LAYERS), tmp_path_factory.mktemp("links") / "tools")


@pytest.mark.parametrize("engine", ["files", "postgis"])
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("spatial_relate", PAIRS | {"predicate": "nearest"}),
        ("spatial_relate", PAIRS | {"predicate": "dwithin", "radius_m": 1500}),
        ("spatial_relate", PAIRS | {"predicate": "within"}),
        ("spatial_relate", PAIRS | {"predicate": "contains"}),
        ("spatial_measure", ENDS | {"rule": "edge"}),
        ("spatial_measure", ENDS | {"rule": "centroid"}),
    ],
)
def test_each_pair_is_joined(tools, tmp_path, request, engine, tool, arguments):
    data, path = datasets.store(engine, LAYERS, tmp_path / "data", request), tmp_path / "map.svg"
    options = "--tools", tools, "--data", data, "--map", path
    ran = support.cli("call", tool, json.dumps(arguments), *options)
    assert ran.exit_code == 0, ran.output
    answer = json.loads(ran.stdout)
    assert len(ElementTree.parse(path).findall(".//*[@id='links']/*")) == answer.get("matched", 1)
    if "distance_m" in answer:
        assert f"Distance: {answer['distance_m']} m" in path.read_text()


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
    length = frames.WGS84.line_length(*shapely.get_coordinates(links.between(one, other)).T)
    assert length == pytest.approx(frames.WGS84.inv(*ends)[2], abs=1)
