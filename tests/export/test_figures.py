"""A result's ref is drawn as its call was, with its figures in words."""

import psycopg
import pytest
from shapely import Point, box

import datasets
from export import scenes
from geocontract import CallFailed
from geocontract.contract.layers import Layer
from geocontract.operations import captions

# Two squares of about 1.1 km, and wards that part the first in the middle.
TRACTS = [box(0, 0, 0.01, 0.01), box(0.01, 0, 0.02, 0.01)]
WARDS = [box(0, 0, 0.005, 0.01), box(0.005, 0, 0.02, 0.01)]
HALL = {"type": "Point", "coordinates": [0.004, 0.005], "epsg": 4326}
LAYERS = {
    "tracts": datasets.Layer(
        "polygon",
        4326,
        TRACTS,
        {"name": ("string", ["West", "East"]), "people": ("integer", [1000, 4000])},
        {"label": "name", "description": "Census tracts, as of last year."},
    ),
    "wards": datasets.Layer(
        "polygon", 4326, WARDS, {"name": ("string", ["A", "B"])}, {"label": "name"}
    ),
    "wells": datasets.Layer(
        "point",
        4326,
        [Point(0.002, 0.005), Point(0.012, 0.005), Point(0.018, 0.005)],
        {"kind": ("string", list("dsd")), "flow_lps": ("number", [1, 2, 4])},
        {
            "fields": {
                "kind": {"type": "string", "values": {"d": "deep", "s": "shallow"}},
                "flow_lps": {"type": "number", "unit": "lps", "description": "In summer."},
            }
        },
    ),
}
TABLES = {
    "births": {
        "description": "Births.",
        "located_by": {"layer": "tracts", "column": "tract"},
        "separate_by": ["year"],
        "fields": {"year": {"type": "integer"}, "babies": {"type": "integer"}},
    },
    "visits": {"description": "Visits.", "geometry": "none", "fields": {"fee": {"type": "number"}}},
}
ROWS = {
    "births": ("tract, year, babies", [(1, 2020, 10), (1, 2021, 12), (2, 2021, 40)]),
    "visits": ("fee, n", [(5, 1), (7, 2)]),
}
IN_2021 = [{"field": "year", "op": "eq", "value": 2021}]
WELLS = {"stat": "count", "ref": "wells"}
AREA = {"stat": "own", "field": "area_m2"}
BABIES = {"stat": "own", "field": "babies"}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    keys = {
        "units": {"custom": {"lps": "litres per second"}},
        "regions": {"hall": {"geometry": HALL}},
    }
    layers = {name: layer.spec for name, layer in LAYERS.items()} | TABLES
    return datasets.toolset_of(
        {}, tmp_path_factory.mktemp("tools"), format=2, layers=layers, **keys
    )


@pytest.fixture(scope="module", params=datasets.ENGINES)
def data(request, tmp_path_factory):
    stored = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    for name, (columns, rows) in ROWS.items():
        if request.param == "files":
            lines = [columns.replace(" ", ""), *(",".join(map(str, row)) for row in rows)]
            (stored / f"{name}.csv").write_text("\n".join(lines) + "\n")
            continue
        with psycopg.connect(stored) as database:
            values = f"(VALUES {', '.join(map(str, rows))}) AS given ({columns})"
            database.execute(f"CREATE TABLE {name} AS SELECT * FROM {values}")
            database.execute(f"ALTER TABLE {name} ADD id serial PRIMARY KEY")
    return stored


@pytest.fixture(scope="module")
def runner(toolset, data):
    with toolset.connect(data, authorize=lambda asked: asked.context not in asked.layers) as it:
        yield it


def drawn(runner, tool, **arguments):
    """The scene of the call's ref, and its first layer."""
    scene = scenes.scene_in(runner.map([datasets.ok(runner, tool, **arguments)["result_ref"]]))
    return scene, scene["layers"][0]


def test_a_split_total_says_that_it_is_estimated(runner):
    total = {"layer": "tracts", "per_ref": "wards", "metrics": [{"stat": "sum", "field": "people"}]}
    scene, layer = drawn(runner, "spatial_summarise", **total)
    assert scene["title"] == "Wards, by total people of census tracts"
    assert scenes.legend(layer) == {"B": "4,500", "A": "500"}
    assert layer["label"].endswith(", estimated")
    assert "even spread" in layer["about"]
    _, layer = drawn(runner, "spatial_summarise", **total, whole=True)
    assert (scenes.legend(layer), layer["about"]) == ({"B": "5,000", "A": "1,000"}, "")


def test_a_summary_has_the_words_of_its_field_and_lists_its_groups(runner):
    flow = {"layer": "wells", "metrics": [{"stat": "sum", "field": "flow_lps"}], "group_by": "kind"}
    _, layer = drawn(runner, "spatial_summarise", **flow, per_ref="wards")
    heading = "Total flow (litres per second) of wells"
    assert (layer["label"], layer["about"]) == (heading, "In summer.")
    first = {"Name": "B", heading: 6, "Number of wells": 2, "By kind": "deep: 4; shallow: 2"}
    assert scenes.table(layer)[0] == first
    _, layer = drawn(
        runner, "spatial_summarise", **flow, per_ref="wards", keep={"op": "lt", "value": 2}
    )
    assert scenes.legend(layer) == {"A": "1"}


def test_one_zone_shades_what_it_counted_by_the_whole_figures(runner):
    total = {"layer": "tracts", "metrics": [{"stat": "sum", "field": "people"}]}
    scene, zone = drawn(runner, "spatial_summarise", **total, per_ref="wards:2")
    assert zone["label"] == "Total people of census tracts, estimated: 4,500"
    assert scenes.legend(scene["layers"][1]) == {"West": "1,000", "East": "4,000"}


def test_a_result_of_one_row_is_one_zone(runner):
    most = datasets.ok(runner, "spatial_rank", layer="wards", figures=[WELLS], top=1)["result_ref"]
    _, zone = drawn(runner, "spatial_summarise", layer="wells", per_ref=most)
    assert (zone["label"], zone["rows"][0]["name"]) == ("Number of wells: 2", "B")


def test_a_summary_around_a_region_is_authorized_for_what_it_counted(runner):
    around = {"layer": "wells", "per_ref": "region:hall", "radius_m": 1000}
    scene, layer = drawn(runner, "spatial_summarise", **around)
    assert scene["title"] == "Number of wells within 1,000 m of hall"
    assert (layer["label"], layer["rows"][0]["name"]) == (
        "Number of wells within 1,000 m: 2",
        "Hall",
    )
    assert len(scenes.shapes(scene, "match")) == 2
    with pytest.raises(CallFailed, match="not permitted"):
        runner.map([runner.call("spatial_summarise", around)["result_ref"]], "wells")


@pytest.mark.parametrize(
    ("more", "label", "legend"),
    [
        ({"figures": [WELLS, AREA]}, "Number of wells per km²", {"East": "1.62", "West": "0.812"}),
        (
            {"figures": [WELLS, {"stat": "own", "field": "people"}], "scale": 100_000, "top": 1},
            "Number of wells per 100,000 people",
            {"West": "100"},
        ),
        (
            {"figures": [{"stat": "covered", "ref": "wards:1"}, AREA]},
            "Share of area in A (%)",
            {"West": "50", "East": "0"},
        ),
    ],
)
def test_a_ratio_is_on_a_scale_that_can_be_read(runner, more, label, legend):
    _, layer = drawn(runner, "spatial_rank", layer="tracts", combine="ratio", **more)
    assert (layer["label"], scenes.legend(layer)) == (label, legend)


def test_a_located_table_shades_the_areas_that_locate_it(runner):
    latest = datasets.ok(runner, "find_features", layer="births", where=IN_2021)["result_ref"]
    scene, layer = drawn(runner, "spatial_rank", layer="births", among_ref=latest, figures=[BABIES])
    assert scenes.legend(layer) == {"East": "40", "West": "12"}
    assert [shape.area for shape in scenes.shapes(scene, "match")] == pytest.approx(
        [1.231e6] * 2, rel=0.001
    )
    scene, layer = drawn(runner, "find_features", layer="births")
    assert scenes.legend(layer) == {"West": "2", "East": "1"}
    assert scenes.table(layer)[1] == {"Place": "West", "Year": 2021, "Babies": 12}
    scene, layer = drawn(runner, "spatial_rank", layer="births", merge_by="year", figures=[BABIES])
    assert [round(shape.area / 1.231e6) for shape in scenes.shapes(scene, "match")] == [2, 1]
    assert layer["rows"][0]["ref"] == "the features whose year is 2021"


def test_areas_that_authorize_refuses_are_not_drawn_for_their_rows(runner):
    page = runner.map(["births"], "tracts")
    scene = scenes.scene_in(page)
    assert scene["layers"][0]["label"] == "Births: 3, at stand-in points"
    assert {shape.geom_type for shape in scenes.shapes(scene, "match")} == {"Point"}
    assert "West" not in page


def test_years_are_not_added_up_to_shade_a_zone(runner):
    by_year = {
        "group_by": "year",
        "metrics": [{"stat": "sum", "field": "babies"}],
        "order": "value",
    }
    _, layer = drawn(runner, "spatial_summarise", layer="births", per_ref="tracts", **by_year)
    (west,) = (row for row in scenes.table(layer) if row["Name"] == "West")
    assert (layer["shades"], west["Total babies of births"]) == ([], None)
    assert west["By year"] == "2020: 10; 2021: 12"


def test_a_table_with_no_position_has_rows_and_no_map(runner):
    scene, layer = drawn(runner, "find_features", layer="visits")
    assert (scene["frame"], [row["Fee"] for row in scenes.table(layer)]) == (None, [5, 7])


def test_a_cut_and_a_saved_region_are_in_the_title(runner):
    near = {"predicate": "dwithin", "radius_m": 2000, "region": datasets.ref("region:hall")}
    scene, layer = drawn(runner, "spatial_query", layer="wells", top=2, **near)
    assert scene["title"] == "The first 2 wells within 2,000 m of hall"
    assert [row["Kind"] for row in scenes.table(layer)] == ["deep", "shallow"]


@pytest.mark.parametrize(
    ("description", "words"),
    [
        ("Street centrelines, one feature per block.", "street centrelines"),
        ("FEMA flood areas (2020).", "FEMA flood areas"),
        ("Wards of St. Albans and of nowhere else.", "tl bg"),
        ("One row for each.", "tl bg"),
        ("Residents of each tract in each year.", "tl bg"),
        ("", "tl bg"),
    ],
)
def test_a_layer_is_called_by_a_short_description(description, words):
    keys = {"geometry": "point", "epsg": 4326, "extent": (0, 0, 1, 1), "table": "t"}
    assert captions.plural(Layer(name="tl_bg", description=description, **keys)) == words
