"""Maps and GeoJSON of ranks and of summaries by zone."""

import json

import pytest
import shapely
from shapely import LineString, Point, box

import datasets
import support
from export import scenes
from geocontract.export import shades

NAMES = ["North", "Middle", "<South> & co", "Nowhere"]
WARDS = [
    box(10, 50.02, 10.02, 50.03),
    box(10, 50.01, 10.02, 50.02),
    box(10, 50, 10.02, 50.01),
    None,
]
WELLS = [Point(10.005, 50.025), *(Point(10.002 + n / 200, 50.002) for n in range(3))]
LANES = [LineString([(10 + n / 200, 50), (10 + n / 200, 50.03)]) for n in (1, 2, 3)]
LAYERS = {
    "wards": datasets.Layer(
        "polygon",
        4326,
        WARDS,
        {
            "name": ("string", NAMES),
            "people": ("integer", [10, 5, 60, 1]),
            "side": ("string", list("nnss")),
        },
        {"label": "name"},
    ),
    "wells": datasets.Layer(
        "point", 4326, WELLS, {"kind": ("string", list("aaab")), "depth": ("number", [9, 1, 2, 3])}
    ),
    "lanes": datasets.Layer("line", 4326, LANES, {"name": ("string", ["High", "Low", "High"])}),
}
BY_WARD = {"layer": "wells", "per_ref": "wards", "limit": 1}
COUNT = {"stat": "count", "ref": "wells"}
RATE = {
    "layer": "wards",
    "figures": [COUNT, {"stat": "own", "field": "people"}],
    "combine": "ratio",
}


@pytest.fixture(scope="module", params=datasets.ENGINES)
def data(request, tmp_path_factory):
    return datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    spec = datasets.spec_of(LAYERS, format=2)
    return support.generate(spec, tmp_path_factory.mktemp("shaded") / "tools")


@pytest.fixture
def call(tools, data, tmp_path):
    def run(tool, arguments, *more):
        files = "--map", tmp_path / "map.html", "--geojson", tmp_path / "out.geojson"
        options = "--tools", tools, "--data", data, *files, *more
        return support.cli("call", tool, json.dumps(arguments), *options)

    return run


@pytest.fixture
def export(call, tmp_path):
    """The map's scene, and the features of the GeoJSON."""

    def run(*arguments):
        ran = call(*arguments)
        assert (ran.exit_code, ran.stderr) == (0, ""), ran.output
        scene = scenes.scene_in((tmp_path / "map.html").read_text(encoding="utf-8"))
        return scene, json.loads((tmp_path / "out.geojson").read_bytes())["features"]

    return run


def shape(feature):
    return feature["geometry"] and shapely.geometry.shape(feature["geometry"])


def ranking(scene):
    return [(row["name"], row["figure"]) for row in scene["layers"][0]["rows"]]


def backdrops(scene):
    return [(layer["label"], len(layer["marks"])) for layer in scenes.layers(scene, "backdrop")]


def test_every_zone_is_shaded_by_its_figure_and_named(export):
    scene, features = export("spatial_summarise", BY_WARD)
    assert scene["title"] == "Wards, by number of wells"
    assert [feature["properties"] for feature in features][:3] == [
        {"ref": "wards:3", "label": "<South> & co", "count": 3},
        {"ref": "wards:1", "label": "North", "count": 1},
        {"ref": "wards:2", "label": "Middle", "count": 0},
    ]
    assert all(map(shapely.equals, map(shape, features), [WARDS[2], WARDS[0], WARDS[1]]))
    assert scenes.legend(scene["layers"][0]) == {"<South> & co": "3", "North": "1", "Middle": "0"}


def test_a_zone_is_shaded_by_the_first_metric_and_carries_its_groups(export):
    more = {"group_by": "kind", "metrics": [{"stat": "sum", "field": "depth"}]}
    scene, (north, south, *_) = export("spatial_summarise", BY_WARD | more)
    assert ranking(scene)[:2] == [("North", "9"), ("<South> & co", "6")]
    assert (north["properties"]["sum_depth"], south["properties"]["count"]) == (9, 3)
    assert sorted(south["properties"]["groups"], key=lambda group: group["value"]) == [
        {"value": "a", "count": 2, "sum_depth": 3},
        {"value": "b", "count": 1, "sum_depth": 3},
    ]


def test_a_rank_gives_every_kept_row_and_not_one_page(export):
    scene, features = export("spatial_rank", RATE | {"limit": 1, "order": "lowest"})
    assert scene["title"] == "Wards, by number of wells per people"
    rows = [[each["properties"][key] for key in ("label", "value", "figures")] for each in features]
    assert rows == [
        ["Middle", 0, [0, 5]],
        ["<South> & co", 0.05, [3, 60]],
        ["North", 0.1, [1, 10]],
        ["Nowhere", None, [None, 1]],
    ]
    assert shape(features[0]).equals(WARDS[1])
    assert shape(features[3]) is None
    assert ranking(scene)[0] == ("Middle", "0")
    scene, features = export("spatial_rank", RATE | {"keep": {"op": "gt", "value": 0.06}})
    assert scene["title"] == "Wards, where number of wells per people is over 0.06"
    assert [each["properties"]["ref"] for each in features] == ["wards:1"]


def test_a_merged_row_is_one_feature(export):
    length = {"stat": "own", "field": "length_m"}
    scene, (high, low) = export(
        "spatial_rank", {"layer": "lanes", "merge_by": "name", "figures": [length]}
    )
    assert scene["title"] == "Lanes, merged by name, by length (m)"
    assert (high["properties"]["group"], high["geometry"]["type"]) == ("High", "MultiLineString")
    assert shape(high).equals(LANES[0] | LANES[2])
    assert shape(low).equals(LANES[1])
    assert list(scenes.legend(scene["layers"][0])) == ["High", "Low"]


def test_merged_polygons_lose_their_shared_border(export):
    _, (south, north) = export("spatial_rank", RATE | {"merge_by": "side", "order": "lowest"})
    assert shape(north).is_valid
    assert shape(north).equals(WARDS[0] | WARDS[1])
    assert shape(south).equals(WARDS[2])


def test_one_zone_shows_what_was_counted_in_it(export):
    scene, (zone,) = export("spatial_summarise", BY_WARD | {"per_ref": "wards:3"})
    assert zone["properties"]["count"] == len(scenes.shapes(scene, "match")) == 3


def test_a_map_shows_only_what_is_in_scope(export, tmp_path):
    scope = "Scope(rows={'wards': {'side': 'n'}, 'wells': {}}, hide={'wards': ['name']})"
    (hooks := tmp_path / "north.py").write_text(
        f"from geocontract import Scope\nscope = lambda _: {scope}"
    )
    for call in ("spatial_rank", RATE), ("find_features", {"layer": "wards"}):
        scene, features = export(*call, "--hooks", hooks, "--map-context", "wards")
        assert [each["properties"]["ref"] for each in features] == ["wards:1", "wards:2"]
        page = (tmp_path / "map.html").read_text(encoding="utf-8")
        assert "North" not in page
        assert backdrops(scene) == [("Wards", 2)]


def test_a_rank_that_keeps_nothing_is_still_drawn(export):
    scene, features = export("spatial_rank", RATE | {"keep": {"op": "gt", "value": 9}})
    assert (features, scenes.shapes(scene, "match")) == ([], [])


def test_a_feature_is_called_by_its_label(export):
    arguments = {"layer": "wells", "region": datasets.ref("wards:1"), "predicate": "within"}
    assert export("spatial_query", arguments)[0]["title"] == "Wells within North"


@pytest.mark.parametrize(
    ("layer", "flags", "drawn"),
    [
        ("wards", [], [("Lanes", 3)]),
        ("lanes", [], [("Wards", 3)]),
        ("wells", [], [("Lanes", 3), ("Wards", 3)]),
        ("wards", ["--map-context", "wells"], [("Wells", 4)]),
        ("wards", ["--map-context", "none"], []),
    ],
)
def test_another_layer_is_drawn_for_context(export, layer, flags, drawn):
    scene, _ = export("find_features", {"layer": layer}, *flags)
    assert backdrops(scene) == drawn


def test_no_layer_is_chosen_for_context_that_authorize_refuses(export, tmp_path):
    (hooks := tmp_path / "no_lanes.py").write_text("authorize = lambda r: 'lanes' not in r.layers")
    scene, _ = export("find_features", {"layer": "wells"}, "--hooks", hooks)
    assert backdrops(scene) == [("Wards", 3)]


@pytest.mark.parametrize("name", ["map.svg", "map", "absent/map.html"])
def test_a_path_is_refused_before_any_work(call, tmp_path, name):
    ran = call("spatial_rank", RATE, "--map", tmp_path / name)
    assert (ran.exit_code, ran.stdout) == (2, "")


def test_an_unknown_context_is_refused_before_the_call(call):
    ran = call("spatial_rank", RATE, "--map-context", "lane")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert "did you mean `lanes`?" in ran.stderr


def test_a_context_that_cannot_be_read_is_passed_over_unless_it_was_named(request, tmp_path):
    data = datasets.store("files", LAYERS, tmp_path / "data", request)
    (data / "lanes.gpkg").unlink()
    tools = support.generate(datasets.spec_of(LAYERS, format=2), tmp_path / "tools")
    command = "call", "find_features", '{"layer": "wells"}', "--tools", tools, "--data", data
    assert support.cli(*command, "--map", tmp_path / "map.html").exit_code == 0
    assert backdrops(scenes.scene_in((tmp_path / "map.html").read_text())) == [("Wards", 3)]
    named = support.cli(*command, "--map", tmp_path / "map.html", "--map-context", "lanes")
    assert named.exit_code == 2
    assert "lanes" in named.stderr


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        (range(1, 11), ["9 to 10", "7 to 8", "5 to 6", "3 to 4", "1 to 2"]),
        ([0] * 50 + [7, 2000.4, None], ["2,000", "7", "0", "no value"]),
        ([-9, -1, 0, 4], ["4", "0", "-1", "-9"]),
        ([0.000175862, 0.000175871], ["0.00017587", "0.00017586"]),
        (["2020-01-02", "1999-12-31"], ["2020-01-02", "1999-12-31"]),
        ([35_942_030, 35_943_000.5, 2e6], ["35.943 million", "35.942 million", "2 million"]),
        ([None], ["no value"]),
    ],
)
def test_each_row_is_in_one_class(figures, expected):
    classes = shades.classes(list(figures), "cool")
    assert [shade.label for shade in classes] == expected
    assert len({shade.colour for shade in classes}) == len(classes)
    assert sorted(row for shade in classes for row in shade.rows) == list(range(len(figures)))
