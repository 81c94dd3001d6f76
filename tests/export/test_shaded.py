"""Maps and GeoJSON of ranks and of summaries by zone."""

import json
import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
import shapely
from shapely import LineString, Point, box

import datasets
import support
from geocontract.export import labels, shades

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


@pytest.fixture
def call(data, tmp_path):
    def run(tool, arguments, *more, format=2):
        tools = support.generate(datasets.spec_of(LAYERS, format=format), tmp_path / "tools")
        files = "--map", tmp_path / "map.svg", "--geojson", tmp_path / "out.geojson"
        options = "--tools", tools, "--data", data, *files, *more
        return support.cli("call", tool, json.dumps(arguments), *options)

    return run


@pytest.fixture
def export(call, tmp_path):
    """The map's elements by id, and the features of the GeoJSON."""

    def run(*arguments, **options):
        ran = call(*arguments, **options)
        assert (ran.exit_code, ran.stderr) == (0, ""), ran.output
        root = ElementTree.parse(tmp_path / "map.svg").getroot()
        parts = {each.get("id"): each for each in root.iter()} | {"title": root.find("{*}title")}
        return parts, json.loads((tmp_path / "out.geojson").read_bytes())["features"]

    return run


def words(element):
    return [text for text in map(str.strip, element.itertext()) if text]


def shape(feature):
    return feature["geometry"] and shapely.geometry.shape(feature["geometry"])


def legend(parts):
    """The label of each colour."""
    return {row[0].get("fill"): row[1].text for row in parts["legend"].findall("{*}g")}


def test_every_zone_is_shaded_by_its_figure_and_named(export):
    parts, features = export("spatial_summarise", BY_WARD)
    assert parts["title"].text == "Wards, by number of wells"
    assert [feature["properties"] for feature in features][:3] == [
        {"ref": "wards:3", "label": "<South> & co", "count": 3},
        {"ref": "wards:1", "label": "North", "count": 1},
        {"ref": "wards:2", "label": "Middle", "count": 0},
    ]
    assert all(map(shapely.equals, map(shape, features), [WARDS[2], WARDS[0], WARDS[1]]))
    assert [legend(parts)[parts[f"match-{n}"].get("fill")] for n in (1, 2, 3)] == ["3", "1", "0"]
    assert words(parts["names"]) == ["<South> & co", "3", "North", "1", "Middle", "0"]


def test_a_zone_is_shaded_by_the_first_metric_and_carries_its_groups(export):
    more = {"group_by": "kind", "metrics": [{"stat": "sum", "field": "depth"}]}
    parts, (north, south, *_) = export("spatial_summarise", BY_WARD | more)
    assert words(parts["ranking"])[1:5] == ["North", "9", "<South> & co", "6"]
    assert (north["properties"]["sum_depth"], south["properties"]["count"]) == (9, 3)
    assert sorted(south["properties"]["groups"], key=lambda group: group["value"]) == [
        {"value": "a", "count": 2, "sum_depth": 3},
        {"value": "b", "count": 1, "sum_depth": 3},
    ]


def test_a_rank_gives_every_kept_row_and_not_one_page(export):
    parts, features = export("spatial_rank", RATE | {"limit": 1, "order": "lowest"})
    assert parts["title"].text == "Wards, by number of wells per people"
    rows = [[each["properties"][key] for key in ("label", "value", "figures")] for each in features]
    assert rows == [
        ["Middle", 0, [0, 5]],
        ["<South> & co", 0.05, [3, 60]],
        ["North", 0.1, [1, 10]],
        ["Nowhere", None, [None, 1]],
    ]
    assert shape(features[0]).equals(WARDS[1])
    assert shape(features[3]) is None
    assert words(parts["ranking"])[:3] == ["Lowest first", "Middle", "0"]
    parts, features = export("spatial_rank", RATE | {"keep": {"op": "gt", "value": 0.06}})
    assert parts["title"].text == "Wards, where number of wells per people is over 0.06"
    assert [each["properties"]["ref"] for each in features] == ["wards:1"]


def test_a_merged_row_is_one_feature(export):
    length = {"stat": "own", "field": "length_m"}
    parts, (high, low) = export(
        "spatial_rank", {"layer": "lanes", "merge_by": "name", "figures": [length]}
    )
    assert parts["title"].text == "Lanes, merged by name, by length (m)"
    assert (high["properties"]["group"], high["geometry"]["type"]) == ("High", "MultiLineString")
    assert shape(high).equals(LANES[0] | LANES[2])
    assert shape(low).equals(LANES[1])
    wider, thinner = (float(parts[f"match-{n}"].get("stroke-width")) for n in (1, 2))
    assert wider > thinner


def test_merged_polygons_lose_their_shared_border(export):
    _, (south, north) = export("spatial_rank", RATE | {"merge_by": "side", "order": "lowest"})
    assert shape(north).is_valid
    assert shape(north).equals(WARDS[0] | WARDS[1])
    assert shape(south).equals(WARDS[2])


def test_one_zone_shows_what_was_counted_in_it(export):
    parts, (zone,) = export("spatial_summarise", BY_WARD | {"per_ref": "wards:3"})
    assert zone["properties"]["count"] == len(parts["regions"]) == 3


def test_a_map_shows_only_what_is_in_scope(export, tmp_path):
    scope = "Scope(rows={'wards': {'side': 'n'}}, hide={'wards': ['name']})"
    (hooks := tmp_path / "north.py").write_text(
        f"from geocontract import Scope\nscope = lambda _: {scope}"
    )
    for call in ("spatial_rank", RATE), ("find_features", {"layer": "wards"}):
        _, features = export(*call, "--hooks", hooks, "--map-context", "wards")
        assert [each["properties"]["ref"] for each in features] == ["wards:1", "wards:2"]
        page = (tmp_path / "map.svg").read_text(encoding="utf-8")
        assert "North" not in page
        assert re.search(r'id="backdrop">.*?</g>', page, re.DOTALL)[0].count("Z") == 2


def test_a_rank_that_keeps_nothing_is_still_drawn(export):
    parts, features = export("spatial_rank", RATE | {"keep": {"op": "gt", "value": 9}})
    assert (features, "match-1" in parts) == ([], False)


def test_a_feature_is_called_by_its_label(export):
    arguments = {"layer": "wells", "region": datasets.ref("wards:1"), "predicate": "within"}
    assert export("spatial_query", arguments)[0]["title"].text == "Wells within North (wards:1)"


@pytest.mark.parametrize(
    ("layer", "flags", "drawn"),
    [
        ("wards", [], ["line"]),
        ("lanes", [], ["area"]),
        ("wards", ["--map-context", "wells"], [None] * 4),
        ("wards", ["--map-context", "none"], []),
    ],
)
def test_another_layer_is_drawn_for_context(export, layer, flags, drawn):
    parts, _ = export("find_features", {"layer": layer}, *flags)
    assert [mark.get("class") for mark in parts.get("backdrop", ())] == drawn


def test_with_hooks_no_layer_is_drawn_that_was_not_named(export, tmp_path):
    (hooks := tmp_path / "only_wards.py").write_text("authorize = lambda r: r.layers == {'wards'}")
    assert "backdrop" not in export("find_features", {"layer": "wards"}, "--hooks", hooks)[0]


def test_an_unknown_context_is_refused_before_the_call(call):
    ran = call("spatial_rank", RATE, "--map-context", "lane")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert "did you mean `lanes`?" in ran.stderr


def test_a_context_that_cannot_be_read_is_passed_over_unless_it_was_named(request, tmp_path):
    data = datasets.store("files", LAYERS, tmp_path / "data", request)
    (data / "lanes.gpkg").unlink()
    tools = support.generate(datasets.spec_of(LAYERS, format=2), tmp_path / "tools")
    command = "call", "find_features", '{"layer": "wells"}', "--tools", tools, "--data", data
    assert support.cli(*command, "--map", tmp_path / "map.svg").exit_code == 0
    assert ">Wards<" in (tmp_path / "map.svg").read_text(encoding="utf-8")
    named = support.cli(*command, "--map", tmp_path / "map.svg", "--map-context", "lanes")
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
        ([None], ["no value"]),
    ],
)
def test_each_row_is_in_one_class(figures, expected):
    classes = shades.classes(list(figures))
    assert [shade.label for shade in classes] == expected
    assert len({shade.colour for shade in classes}) == len(classes)
    assert sorted(row for shade in classes for row in shade.rows) == list(range(len(figures)))


def test_no_name_covers_another_or_leaves_the_page():
    page = box(0, 0, 300, 200)
    names = [labels.Name(n, Point(5 + n, 100), f"Name {n}", "", True) for n in range(30)]
    placed = labels.place(names, page)
    halves = [labels.width(each.lines[0]) / 2 for each in placed]
    boxes = [
        box(each.x - half, each.top, each.x + half, each.top + labels.LINE_HEIGHT)
        for each, half in zip(placed, halves, strict=True)
    ]
    assert placed[0].row == 0
    assert 3 < len(placed) < len(names)
    assert all(map(page.contains, boxes))
    assert not any(one.intersects(other) for one, other in combinations(boxes, 2))
