"""What the built-in tools reject, note and answer, apart from the geometry that they measure."""

import jsonschema
import pytest
import shapely

import datasets
import support
from datasets import Layer, ok, ref


def cell(x):
    return shapely.box(x / 100, 0, (x + 1) / 100, 0.01)


def at(x, y=0.5):
    return shapely.Point(x / 100, y / 100)


LAYERS = {
    "wards": Layer(
        "polygon",
        4326,
        [cell(0), cell(1), cell(2), cell(3)],
        {
            "name": ("string", ["West", "Mid", "East", "Marsh"]),
            "people": ("integer", [300, 100, 0, None]),
        },
        {"label": "name"},
    ),
    "crashes": Layer(
        "point",
        4326,
        [at(0.5), at(1.2), at(1.5), at(1.7), at(2.5), at(1.5, 5)],
        {
            "kind": ("string", ["car", "bike", "car", "Straßenbahn", None, "car"]),
            "day": ("date", ["2022-01-31", "2022-03-01", "2022-03-09", "2023-03-09", None, None]),
            "hurt": ("integer", [1, 0, 4, 2, 3, None]),
            "secret": ("integer", [7, 7, 8, 9, 9, 9]),
        },
    ),
    "blocks": Layer(
        "line",
        4326,
        [shapely.LineString([at(x), at(x + 1)]) for x in (0.1, 1.1, 2.1)],
        {"street": ("string", ["High", "High", None])},
        {"label": "street"},
    ),
}
CRASHES, PEOPLE = {"stat": "count", "ref": "crashes"}, {"stat": "own", "field": "people"}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    layers = {name: layer.spec for name, layer in LAYERS.items()}
    layers["crashes"]["fields"]["secret"]["list_values"] = False
    spec = datasets.spec_of({}, format=2, layers=layers)
    return support.load(support.generate(spec, tmp_path_factory.mktemp("two") / "generated"))


@pytest.fixture(scope="module", params=["files", "postgis"])
def runner(request, toolset, tmp_path_factory):
    data = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    schemas = {tool["name"]: tool["outputSchema"] for tool in toolset.definitions("mcp")}
    with toolset.connect(data=data) as opened:

        class Checked:
            def call(self, tool, arguments):
                answer = opened.call(tool, arguments)
                jsonschema.validate(answer, schemas[tool])
                return answer

        yield Checked()


def notes(answer):
    return {note["code"] for note in answer["notes"]}


def errors(answer):
    return {error["field"]: error["code"] for error in answer["errors"]}


def rank(*figures, layer="wards", **more):
    return {"layer": layer, "figures": list(figures), **more}


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (rank(), {"figures": "bad_length"}),
        (rank(CRASHES, PEOPLE), {"combine": "rule"}),
        (rank(CRASHES, combine="ratio"), {"combine": "rule"}),
        (rank({"stat": "own"}), {"figures[0].field": "rule"}),
        (rank(PEOPLE | {"ref": "crashes"}), {"figures[0].ref": "rule"}),
        (rank({"stat": "own", "field": "hurt"}), {"figures[0].field": "not_in_enum"}),
        (rank({"stat": "count"}), {"figures[0].ref": "rule"}),
        (rank(CRASHES | {"field": "hurt"}), {"figures[0].field": "rule"}),
        (rank(CRASHES | {"ref": "cars"}), {"figures[0].ref": "unknown_ref"}),
        (rank(CRASHES | {"stat": "sum", "field": "people"}), {"figures[0].field": "not_in_enum"}),
        (rank(CRASHES | {"stat": "covered"}), {"figures[0].radius_m": "rule"}),
        (
            rank({"stat": "covered", "ref": "wards"}, layer="crashes"),
            {"figures[0].stat": "not_in_enum"},
        ),
        (rank(CRASHES, merge_by="kind"), {"merge_by": "not_in_enum"}),
        (rank(CRASHES, keep={"op": "ne", "value": 1}), {"keep.op": "not_in_enum"}),
        (
            rank({"stat": ["own"], "ref": 5}),
            {"figures[0].stat": "not_in_enum", "figures[0].ref": "wrong_type"},
        ),
    ],
)
def test_a_wrong_rank_is_rejected_by_field(toolset, arguments, wanted):
    assert support.faults(toolset, "spatial_rank", arguments) == wanted


def where(field, op, value):
    return {"where": [{"field": field, "op": op, "value": value}]}


NEAREST = {"region": ref("wards:1"), "predicate": "nearest"}
BY_HURT = {"order_by": {"field": "hurt", "direction": "desc"}}


@pytest.mark.parametrize(
    ("tool", "arguments", "wanted"),
    [
        ("spatial_summarise", {"date_part": "year"}, {"date_part": "rule"}),
        ("spatial_summarise", {"date_part": "year", "group_by": "kind"}, {"date_part": "rule"}),
        (
            "spatial_summarise",
            {"date_part": "hour", "group_by": "day"},
            {"date_part": "not_in_enum"},
        ),
        (
            "spatial_summarise",
            {"metrics": [{"stat": "median", "field": "day"}]},
            {"metrics[0].field": "not_in_enum"},
        ),
        ("spatial_query", NEAREST | BY_HURT | {"offset": 1}, {"offset": "rule"}),
        ("find_features", where("hurt", "starts_with", "1"), {"where[0].op": "not_in_enum"}),
        ("find_features", where("kind", "not_in", "car"), {"where[0].value": "wrong_type"}),
        ("describe_layers", {"field": "people"}, {"field": "not_in_enum"}),
    ],
)
def test_other_wrong_calls(toolset, tool, arguments, wanted):
    assert support.faults(toolset, tool, {"layer": "crashes"} | arguments) == wanted


def test_a_rate_with_a_zero_and_a_null(runner):
    answer = ok(runner, "spatial_rank", **rank(CRASHES, PEOPLE, combine="ratio", order="lowest"))
    assert [(row["label"], row["value"], row["figures"]) for row in answer["rows"]] == [
        ("West", 0.00333333, [1, 300]),
        ("Mid", 0.03, [3, 100]),
        ("East", None, [1, 0]),
        ("Marsh", None, [0, None]),
    ]
    middle = pytest.approx(0.0166667, abs=1e-7)
    spread = {"mean": middle, "median": middle, "min": 0.00333333, "max": 0.03}
    assert answer["overall"] == {"count": 2, "sum": None, "ratio": 0.0125, **spread}


def test_keep_reads_the_number_as_shown_and_its_result_is_those_rows(runner):
    keep = {"op": "eq", "value": 0.00333333}
    kept = ok(runner, "spatial_rank", **rank(CRASHES, PEOPLE, combine="ratio", keep=keep))
    assert kept["matched"] == 1
    region = ref(kept["result_ref"])
    inside = ok(runner, "spatial_query", layer="crashes", region=region, predicate="within")
    assert datasets.ids(inside) == [1]


def test_a_rank_pages_and_counts_are_integers(runner):
    page = ok(runner, "spatial_rank", **rank(CRASHES, limit=2, offset=1))
    assert [(row["ref"], row["value"]) for row in page["rows"]] == [("wards:1", 1), ("wards:3", 1)]
    assert (page["matched"], page["truncated"], page["next_offset"]) == (4, True, 3)
    assert type(page["rows"][0]["value"]) is type(page["overall"]["sum"]) is int


def test_the_field_of_an_earlier_result_is_checked_against_its_layer(runner):
    cars = ok(runner, "find_features", layer="crashes", **where("kind", "eq", "car"))["result_ref"]
    total = {"stat": "sum", "ref": cars, "field": "hurt"}
    assert ok(runner, "spatial_rank", **rank(total))["overall"]["sum"] == 5
    wrong = runner.call("spatial_rank", rank(total | {"field": "people"}))
    assert errors(wrong) == {"figures[0].field": "not_in_enum"}


def test_ranking_blocks_points_to_merging_them(runner):
    near = CRASHES | {"radius_m": 20}
    assert "shared_label" in notes(ok(runner, "spatial_rank", **rank(near, layer="blocks")))
    zoned = ok(runner, "spatial_summarise", layer="crashes", per_ref="blocks", radius_m=20)
    assert "shared_label" in notes(zoned)
    merged = ok(runner, "spatial_rank", **rank(near, layer="blocks", merge_by="street"))
    assert merged["rows"] == [{"group": "High", "value": 4, "figures": [4]}]
    assert notes(merged) == {"no_merge_value"}
    assert (
        ok(runner, "find_features", layer="blocks", among_ref=merged["result_ref"])["matched"] == 2
    )


def test_a_feature_in_two_rows_points_to_centre(runner):
    blocks = {"stat": "count", "ref": "blocks"}
    assert notes(ok(runner, "spatial_rank", **rank(blocks))) == {"counted_twice"}
    assert notes(ok(runner, "spatial_rank", **rank(blocks | {"predicate": "centre"}))) == set()


def test_periods(runner):
    months = {"layer": "crashes", "group_by": "day", "date_part": "month"}
    answer = ok(runner, "spatial_summarise", **months, limit=2, offset=1)
    assert answer["groups"] == [{"value": "2022-03", "count": 2}, {"value": "2023-03", "count": 1}]
    assert answer["next_offset"] == 3
    assert notes(ok(runner, "spatial_summarise", **months, order="lowest")) == {"empty_periods"}


def test_any_condition_and_its_stored_result(runner):
    tests = (
        where("kind", "starts_with", "STRASS")["where"]
        + where("hurt", "not_in", [0, 1, 2])["where"]
    )
    found = ok(runner, "find_features", layer="crashes", match="any", where=tests)
    again = ok(runner, "find_features", layer="crashes", among_ref=found["result_ref"])
    assert datasets.ids(found) == datasets.ids(again) == [3, 4, 5]
    missed = where("kind", "eq", "strassenbahn")["where"] + where("hurt", "gt", 9)["where"]
    assert notes(ok(runner, "find_features", layer="crashes", match="any", where=missed)) == {
        "try_matches"
    }


def test_directions_and_bearings(runner):
    around = {"layer": "crashes", "region": ref("crashes:3"), "predicate": "nearest"}
    north = ok(runner, "spatial_query", **around, direction="north")
    assert [(f["ref"], f["bearing_deg"]) for f in north["features"]] == [("crashes:6", 0)]
    assert (
        ok(runner, "find_features", layer="crashes", among_ref=north["result_ref"])["matched"] == 1
    )
    assert datasets.ids(ok(runner, "spatial_query", **around, **BY_HURT, limit=2)) == [4, 2]
    many = around | {"region": ref("wards")}
    assert "bearing_deg" not in ok(runner, "spatial_query", **many)["features"][0]
    assert errors(runner.call("spatial_query", many | {"direction": "east"})) == {
        "direction": "rule"
    }
    measured = ok(runner, "spatial_measure", from_ref="wards:3", to_ref="wards:1")
    assert measured["bearing_deg"] == pytest.approx(270, abs=0.01)
    assert notes(ok(runner, "spatial_measure", from_ref="crashes:6", to_ref="wards")) == {
        "bearing_of_sets"
    }


def test_describing(runner):
    assert [layer["name"] for layer in ok(runner, "describe_layers")["layers"]] == list(LAYERS)
    wards = ok(runner, "describe_layers", layer="wards")
    assert wards["count"] == 4
    assert {"name": "area_m2", "type": "number", "unit": "m2"} in wards["fields"]

    def values(field):
        answer = ok(runner, "describe_layers", layer="crashes", field=field)
        return {
            k: v for k, v in answer.items() if k in ("distinct", "nulls", "values", "min", "max")
        }

    counts = [{"value": v, "count": n} for v, n in [("car", 3), ("Straßenbahn", 1), ("bike", 1)]]
    assert values("kind") == {"distinct": 3, "nulls": 1, "values": counts}
    assert (values("day")["min"], values("day")["max"]) == ("2022-01-31", "2023-03-09")
    assert values("longitude")["max"] == 0.025
    assert values("secret") == {"distinct": 3, "nulls": 0}


def test_many_fields_are_left_to_describe(tmp_path):
    wide = Layer("point", 4326, [], {f"f{n}": ("number", []) for n in range(41)})
    layers = {"wide": wide, "crashes": LAYERS["crashes"]}
    toolset = datasets.toolset_of(layers, tmp_path / "a", format=2)
    assert "f40" not in str(toolset.definitions("mcp")[0]["inputSchema"])
    with pytest.raises(support.ArgumentRejected, match=r"not_in_enum.* kind, day, hurt"):
        toolset.validate("find_features", {"layer": "crashes", **where("f1", "eq", 1)})
    alone = datasets.toolset_of(
        layers, tmp_path / "b", format=2, tools={"find": {"operation": "find"}}
    )
    assert "f40" in str(alone.definitions("mcp")[0]["inputSchema"])
