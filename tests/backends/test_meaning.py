"""What each parameter means, on layers small enough to work out by hand."""

import json

import pytest
import shapely

import datasets
from datasets import Layer, ids, ok, ref, region

X, Y = 500_000, 6_650_000
# On the central meridian of a UTM zone, a metre of the grid is this many on the ground.
SCALE = 1 / 0.9996
AWKWARD = ["O'Neil; DROP TABLE t", "100%", "a_b", "axb", "École", "zebra", "Zebra", None]
COLUMN = 'Wé"ird; %s $1 -- _'


def at(wkt):
    return shapely.transform(shapely.from_wkt(wkt), lambda xy: xy + [X, Y])  # noqa: RUF005


def box(west, south, east, north):
    return at(shapely.box(west, south, east, north).wkt)


LAYERS = {
    "wells": Layer(
        "point",
        32633,
        [*(at(f"POINT({x} 50)") for x in (10, 50, 150, 160, 1000, 1010, 5000)), None],
        {
            "name": ("string", AWKWARD),
            "depth": ("integer", [5, 5, None, 2**53 + 1, -3, 0, 7, 1]),
            "flow": ("number", [0.1, 0.2, None, 1.5, None, None, None, 4.0]),
            "dry": ("boolean", [True, False, None, True, False, False, False, True]),
            "dug": ("date", ["0911-01-01", "1950-01-01", None, *["2020-02-29"] * 5]),
            "seen": ("datetime", ["2024-01-01T10:00:00", "2024-01-01T12:00:00", *[None] * 6]),
        },
        {"label": "name"},
    ),
    "plots": Layer(
        "polygon",
        32633,
        [
            box(0, 0, 100, 100),
            box(100, 0, 200, 100),
            box(50, 0, 150, 100),
            box(3000, 0, 3100, 100),
            at("POLYGON((900 0, 1100 100, 1100 0, 900 100, 900 0))"),
            None,
        ],
    ),
    "paths": Layer(
        "line", 32633, [at("LINESTRING(-50 20, 250 20)"), at("LINESTRING(10 10, 20 10)")]
    ),
    "coded": Layer(
        "point",
        32633,
        [at(f"POINT({x} 0)") for x in range(5)],
        {COLUMN: ("string", ["b:1", "it's; 50%", "É", "a", "b:1"])},
        {"id": COLUMN, "fields": {"code": {"type": "string", "column": COLUMN}}},
    ),
    "essays": Layer(
        "point",
        32633,
        [at("POINT(0 0)")] * 40,
        {"text": ("string", ["é" * 900] * 39 + ["x" * 100_000])},
    ),
    "crowd": Layer("point", 32633, [at(f"POINT({n % 11} {n // 11})") for n in range(110)]),
    "nothing": Layer("point", 32633, []),
}
REGIONS = {"yard": {"geometry": region(box(0, 0, 120, 100), 32633)}}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    return datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("tools"), regions=REGIONS)


@pytest.fixture(scope="module", params=[*datasets.ENGINES, "pgbouncer"])
def data(request, tmp_path_factory):
    return datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)


@pytest.fixture(scope="module")
def runner(toolset, data):
    with toolset.connect(data) as runner:
        yield runner


def find(runner, field, op, value, layer="wells", **more):
    where = [{"field": field, "op": op, "value": value}]
    return ok(runner, "find_features", layer=layer, where=where, **more)


def query(runner, layer, predicate, target, **more):
    return ok(runner, "spatial_query", layer=layer, predicate=predicate, region=ref(target), **more)


def notes(answer):
    return [note["code"] for note in answer["notes"]]


def rejection(runner, tool, **arguments):
    (error,) = runner.call(tool, arguments)["errors"]
    return error["field"], error["code"]


def test_a_feature_has_its_ref_and_fields_and_nothing_else(runner):
    first, _, third = ok(runner, "find_features", layer="wells", limit=3)["features"]
    for feature in (first, third):
        del feature["longitude"], feature["latitude"]
    assert first == {
        "ref": "wells:1",
        "name": AWKWARD[0],
        "depth": 5,
        "flow": 0.1,
        "dry": True,
        "dug": "0911-01-01",
        "seen": "2024-01-01T10:00:00Z",
    }
    assert list(third.values()) == ["wells:3", "a_b", None, None, None, None, None]


@pytest.mark.parametrize(
    ("field", "op", "value", "expected"),
    [
        ("name", "eq", AWKWARD[0], [1]),
        ("name", "ne", "zebra", [1, 2, 3, 4, 5, 7]),
        ("name", "lt", "a", [1, 2, 7]),
        ("name", "gt", "zebra", [5]),
        ("name", "in", ["100%", "École", "{a,b}"], [2, 5]),
        ("name", "matches", "%", [2]),
        ("name", "matches", "_", [3]),
        ("name", "matches", "a.b", []),
        ("name", "matches", "\\", []),
        ("name", "matches", "éCOL", [5]),
        ("name", "matches", "'neil;", [1]),
        ("name", "matches", "", [1, 2, 3, 4, 5, 6, 7]),
        ("name", "is_null", True, [8]),
        ("depth", "eq", 2**53 + 1, [4]),
        ("depth", "eq", 2**53, []),
        ("depth", "lte", 0.0, [5, 6]),
        ("depth", "in", [5, 7.0], [1, 2, 7]),
        ("flow", "gte", 0.2, [2, 4, 8]),
        ("flow", "in", [4, 0.1], [1, 8]),
        ("flow", "is_null", False, [1, 2, 4, 8]),
        ("dry", "ne", False, [1, 4, 8]),
        ("dry", "in", [True], [1, 4, 8]),
        ("dug", "lt", "1950-01-01", [1]),
        ("dug", "in", ["1950-01-01"], [2]),
        ("seen", "gt", "2024-01-01T12:30:00+02:00", [2]),
    ],
)
def test_conditions(runner, field, op, value, expected):
    assert ids(find(runner, field, op, value)) == expected


@pytest.mark.parametrize(
    ("field", "direction", "expected"),
    [
        ("name", "asc", [2, 1, 7, 3, 4, 6, 5, 8]),
        ("depth", "desc", [4, 7, 1, 2, 8, 6, 5, 3]),
        ("dry", "asc", [2, 5, 6, 7, 1, 4, 8, 3]),
    ],
)
def test_order_is_by_code_point_with_nulls_last_and_then_id(runner, field, direction, expected):
    order = {"field": field, "direction": direction}
    assert ids(ok(runner, "find_features", layer="wells", order_by=order)) == expected


def test_paging(runner):
    pages = [ok(runner, "find_features", layer="wells", limit=5, offset=n) for n in (0, 5, 50)]
    counts = [
        [p[key] for key in ("returned", "matched", "truncated", "next_offset")] for p in pages
    ]
    assert counts == [[5, 8, True, 5], [3, 8, False, None], [0, 8, False, None]]
    assert len({page["result_ref"] for page in pages}) == 1


def test_a_page_is_cut_to_size_and_the_rest_can_be_had(runner):
    seen, offset = [], 0
    while offset is not None:
        page = ok(runner, "find_features", layer="essays", offset=offset)
        assert len(json.dumps(page)) <= 64_000
        assert "page_cut" in notes(page)
        seen, offset = seen + ids(page), page["next_offset"]
    assert seen == list(range(1, 41))


@pytest.mark.parametrize(
    ("layer", "predicate", "target", "expected"),
    [
        ("plots", "touches", "plots:1", [2]),
        ("plots", "overlaps", "plots:1", [3]),
        ("plots", "equals", "plots:1", []),
        ("plots", "intersects", "plots", [1, 2, 3]),
        ("plots", "disjoint", "plots:1", [4, 5]),
        ("plots", "disjoint", "plots", [4, 5]),
        ("plots", "contains", "wells:4", [2]),
        ("plots", "contains", "paths", [1]),
        ("paths", "crosses", "plots:1", [1]),
        ("paths", "within", "region:yard", [2]),
        ("wells", "within", "plots", [1, 2, 3, 4, 6]),
        ("wells", "disjoint", "plots", [7]),
        ("nothing", "intersects", "plots", []),
        ("nothing", "nearest", "plots", []),
    ],
)
def test_predicates(runner, layer, predicate, target, expected):
    assert ids(query(runner, layer, predicate, target)) == expected


def test_an_inline_shape_in_the_layers_frame_is_used_untouched(runner):
    same = region(box(0, 0, 100, 100), 32633)
    assert ids(ok(runner, "spatial_query", layer="plots", region=same, predicate="equals")) == [1]


def test_a_shape_that_covers_the_world_finds_everything(runner):
    world = region(shapely.box(-180, -90, 180, 90))
    assert (
        ok(runner, "spatial_query", layer="wells", region=world, predicate="within")["matched"] == 7
    )
    assert (
        ok(runner, "spatial_query", layer="plots", region=world, predicate="contains")["matched"]
        == 0
    )


def test_a_feature_is_never_compared_with_itself(runner):
    assert ids(query(runner, "wells", "nearest", "wells:1", limit=2)) == [2, 3]
    assert ids(query(runner, "wells", "dwithin", "wells", radius_m=20)) == [3, 4, 5, 6]
    assert ids(query(runner, "wells", "beyond", "wells", radius_m=20)) == [1, 2, 7]
    assert ids(query(runner, "wells", "beyond", "wells:7", radius_m=20)) == [1, 2, 3, 4, 5, 6]


def test_nearest_is_capped_paged_and_stands_for_what_it_found(runner):
    assert query(runner, "wells", "nearest", "wells:1", radius_m=145)["matched"] == 2
    assert ids(query(runner, "wells", "nearest", "wells:1", limit=2, offset=2)) == [4, 5]
    found = query(runner, "wells", "nearest", "wells:7", limit=2)
    assert ids(ok(runner, "find_features", layer="wells", among_ref=found["result_ref"])) == [5, 6]


def test_a_result_is_its_whole_match_and_can_be_built_on(runner):
    dry = find(runner, "dry", "eq", True, limit=1)["result_ref"]
    plots = query(runner, "plots", "contains", dry, limit=1)["result_ref"]
    assert ids(query(runner, "wells", "within", plots, among_ref=dry)) == [1, 4]
    assert rejection(runner, "find_features", layer="wells", among_ref=plots) == (
        "among_ref",
        "unknown_ref",
    )


def test_results_nest_only_so_deep(runner):
    result = find(runner, "depth", "gt", -100)["result_ref"]
    for _ in range(8):
        answer = query(runner, "wells", "dwithin", result, radius_m=50, among_ref=result)
        result = answer["result_ref"]
    assert sorted(ids(answer)) == [1, 2, 5, 6]
    assert rejection(runner, "find_features", layer="wells", among_ref=result) == (
        "arguments",
        "too_large",
    )


@pytest.mark.parametrize(
    "missing",
    ["wells:99", "wells:01", "wells:1; --", "wells:" + "9" * 40, "wells:8", "result:00ff"],
)
def test_a_ref_to_nothing_is_rejected_and_never_an_empty_answer(runner, missing):
    asked = {"layer": "plots", "region": ref(missing), "predicate": "disjoint"}
    assert rejection(runner, "spatial_query", **asked) == ("region.ref", "unknown_ref")


def test_an_empty_result_as_a_region_says_so(runner):
    empty = find(runner, "depth", "gt", 2**60)["result_ref"]
    answer = query(runner, "plots", "dwithin", empty, radius_m=10)
    assert (answer["matched"], "empty_ref" in notes(answer)) == (0, True)
    ends = {"from_ref": "plots", "to_ref": empty, "rule": "edge"}
    assert rejection(runner, "spatial_measure", **ends) == ("to_ref", "unknown_ref")


@pytest.mark.parametrize(("to_ref", "is_noted"), [("wells", True), ("wells:1", False)])
def test_a_measure_from_a_feature_to_its_own_layer_says_why_it_is_zero(runner, to_ref, is_noted):
    answer = ok(runner, "spatial_measure", from_ref="wells:1", to_ref=to_ref, rule="edge")
    assert (answer["distance_m"], "same_layer" in notes(answer)) == (0, is_noted)


def test_the_one_nearest_does_not_send_the_model_to_matched(runner):
    (note,) = query(runner, "plots", "nearest", "wells:1", limit=1)["notes"][:1]
    assert (note["code"], "raise limit" in note["message"]) == ("limit_of_one", True)


def test_ids_and_column_names_stay_data(runner):
    refs = [f["ref"] for f in ok(runner, "find_features", layer="coded")["features"]]
    assert refs == ["coded:a", "coded:b:1", "coded:b:1", "coded:it's; 50%", "coded:É"]
    found = query(runner, "coded", "dwithin", "coded:it's; 50%", radius_m=1.5)["features"]
    # The twin of a repeated id is 3 m away, and must not come along.
    assert [feature["code"] for feature in found] == ["b:1", "É"]


def test_notes_about_the_data(runner):
    assert notes(query(runner, "wells", "intersects", "plots:1")) == ["no_geometry"]
    assert notes(find(runner, "name", "eq", "école")) == ["try_matches"]
    assert notes(find(runner, "name", "eq", "absent")) == []


def test_an_invalid_shape_is_made_valid_and_a_missing_one_has_no_area(runner):
    areas = [f["area_m2"] for f in ok(runner, "find_features", layer="plots")["features"]]
    assert areas == [pytest.approx(10_000 * SCALE**2)] * 5 + [None]
    assert ids(find(runner, "area_m2", "gte", areas[0], layer="plots"))[0] == 1


def test_measure(runner):
    def metres(one, other, rule):
        return ok(runner, "spatial_measure", from_ref=one, to_ref=other, rule=rule)["distance_m"]

    assert metres("plots:1", "plots:4", "edge") == pytest.approx(2900 * SCALE)
    assert metres("plots:1", "plots:4", "centroid") == pytest.approx(3000 * SCALE)
    assert metres("region:yard", "wells:7", "centroid") == pytest.approx(4940 * SCALE)
    assert metres("wells:7", "plots", "edge") == pytest.approx(1900 * SCALE)
    assert metres("wells:7", "wells", "edge") == metres("region:yard", "region:yard", "edge") == 0


def test_pairs_go_by_left_id(runner):
    answer = ok(
        runner, "spatial_relate", left_layer="wells", right_layer="plots", predicate="within"
    )
    pairs = [(pair["left"]["ref"], pair["right"]["ref"]) for pair in answer["pairs"]]
    expected = [(1, 1), (2, 1), (3, 2), (4, 2), (6, 5)]
    assert pairs == [(f"wells:{well}", f"plots:{plot}") for well, plot in expected]
    assert answer["pairs"][0] == {
        "left": {"ref": "wells:1", "label": AWKWARD[0]},
        "right": {"ref": "plots:1", "label": None},
    }


def test_pairs_are_counted_only_so_far_but_can_be_paged_past_that(runner):
    asked = {"left_layer": "crowd", "right_layer": "crowd", "predicate": "dwithin", "radius_m": 99}
    first = ok(runner, "spatial_relate", **asked)
    assert (first["matched"], first["matched_is_exact"], first["truncated"]) == (
        10_000,
        False,
        True,
    )
    last = ok(runner, "spatial_relate", **asked, offset=110 * 109 - 2)
    assert (last["returned"], last["truncated"]) == (2, False)
    nearest = ok(runner, "spatial_relate", **asked | {"predicate": "nearest"}, limit=2)
    assert (nearest["matched"], nearest["matched_is_exact"]) == (110, True)


def summarise(runner, layer, *metrics, **more):
    asked = [dict(zip(("stat", "field"), metric.split(), strict=True)) for metric in metrics]
    return ok(runner, "spatial_summarise", layer=layer, metrics=asked, **more)


def test_groups_go_largest_first_and_null_is_a_group(runner):
    answer = summarise(
        runner, "wells", "sum flow", "min dug", "sum depth", "mean flow", group_by="dry"
    )
    assert [list(group.values()) for group in answer["groups"]] == [
        [True, 3, 5.6, "0911-01-01", 2**53 + 7, pytest.approx(5.6 / 3)],
        [False, 4, 0.2, "1950-01-01", 9, 0.2],
        [None, 1, None, None, None, None],
    ]
    assert (answer["overall"]["count"], answer["overall"]["sum_flow"]) == (8, 5.8)
    cut = summarise(runner, "wells", group_by="dry", limit=2)
    assert ([g["count"] for g in cut["groups"]], cut["matched"], cut["truncated"]) == (
        [4, 3],
        3,
        True,
    )


def test_over_no_values_a_sum_is_zero_and_the_rest_are_null(runner):
    where = [{"field": "depth", "op": "lt", "value": -99}]
    answer = summarise(runner, "wells", "sum flow", "max flow", where=where)
    assert (answer["groups"], answer["overall"]) == (
        [],
        {"count": 0, "sum_flow": 0, "max_flow": None},
    )


def test_zones_include_empty_ones_and_overall_counts_each_feature_once(runner):
    answer = summarise(runner, "paths", "sum length_m", per_ref="plots")
    found = [
        (g["zone"]["ref"], g["count"], round(g["sum_length_m"] / SCALE, 2))
        for g in answer["groups"]
    ]
    assert found[0] == ("plots:1", 2, 110)
    assert sorted(found[1:3]) == [("plots:2", 1, 100), ("plots:3", 1, 100)]
    assert found[3:] == [(f"plots:{n}", 0, 0) for n in (4, 5, 6)]
    assert answer["overall"] == {"count": 2, "sum_length_m": pytest.approx(210 * SCALE)}


def test_with_a_radius_a_zone_takes_features_whole_if_asked(runner):
    asked = {"per_ref": "region:yard", "radius_m": 1, "whole": True}
    (group,) = summarise(runner, "paths", "sum length_m", **asked)["groups"]
    assert group["zone"] == {"ref": "region:yard", "label": "yard"}
    assert group["sum_length_m"] == pytest.approx(310 * SCALE)


def test_zones_split_by_value(runner):
    groups = summarise(runner, "wells", per_ref="plots", group_by="dry")["groups"]
    found = [(group["zone"]["ref"][-1], group["value"], group["count"]) for group in groups]
    assert found[:3] == [("5", False, 2), ("1", False, 1), ("1", True, 1)]
    assert found[3:5] == [("2", True, 1), ("2", None, 1)]
    assert found[-2:] == [("4", None, 0), ("6", None, 0)]


def test_answers_are_in_the_units_of_the_spec(data, tmp_path):
    keys = {"units": {"distance": "ft", "area": "ha"}, "bounds": {}}
    with datasets.toolset_of(LAYERS, tmp_path, **keys).connect(data) as runner:
        found = query(runner, "plots", "dwithin", "wells:7", radius_ft=1901 / 0.3048)["features"]
    distance_ft = pytest.approx(1900 * SCALE / 0.3048)
    assert [(each["ref"], each["area_ha"], each["distance_ft"]) for each in found] == [
        ("plots:4", pytest.approx(SCALE**2), distance_ft)
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"epsg": 32632},
        {"geometry": "line"},
        {"id": "absent"},
        {"id": "depth"},
        {"fields": {"name": {"type": "string", "column": "NAME"}}},
        {"fields": {"name": {"type": "number"}}},
        {"fields": {"name": {"type": "date"}}},
        {"fields": {"name": {"type": "integer", "column": "flow"}}},
    ],
    ids=str,
)
def test_data_that_differs_from_the_spec_fails(data, tmp_path, change):
    spec = json.loads(datasets.spec_of({"wells": LAYERS["wells"]}))
    spec["layers"]["wells"] |= change
    with datasets.toolset_of({}, tmp_path, **spec).connect(data) as runner:
        order = {"order_by": {"field": "name", "direction": "asc"}} if "fields" in change else {}
        answer = runner.call("find_features", {"layer": "wells", **order})
    assert (answer["status"], answer["code"], answer["retry"]) == ("failed", "data_mismatch", False)
    assert "features" not in answer
    assert str(data) not in json.dumps(answer)


def test_a_stale_extent_loses_no_row(data, tmp_path):
    stale = {"wells": Layer("point", 32633, [], keys={"extent": [10, 50, 10.1, 50.1]})}
    with datasets.toolset_of(stale, tmp_path).connect(data) as runner:
        assert ids(query(runner, "wells", "dwithin", "wells:1", radius_m=200)) == [2, 3, 4]
        assert ids(query(runner, "wells", "nearest", "wells:7", limit=2)) == [6, 5]
