"""Totals that can be checked by hand: shares, weights, borders, located rows and cuts of a list."""

import csv

import psycopg
import pytest
import shapely

import datasets
import support
from datasets import Layer, ids, ok, ref

X, Y = 500_000, 5_600_000


def box(west, south, east, north):
    return shapely.box(X + west, Y + south, X + east, Y + north)


def line(*xy):
    return shapely.LineString([(X + x, Y + y) for x, y in xy])


def point(x, y):
    return shapely.Point(X + x, Y + y)


def layer(kind, shapes, **columns):
    return Layer(kind, 32631, shapes, columns)


LAYERS = {
    # Four in a row, of 100 m a side. The first ward takes one and a quarter.
    "tracts": layer(
        "polygon",
        [box(x, 0, x + 100, 100) for x in (0, 100, 200, 300)],
        people=("integer", [100, 400, 1000, None]),
        homes=("integer", [10, 40, None, 5]),
        income=("number", [30, 60, 90, 20]),
        age=("number", [30, 40, 50, 60]),
        parish=("string", ["a", "a", "b", "b"]),
    ),
    "wards": layer(
        "polygon",
        [box(0, 0, 125, 100), box(125, 0, 300, 100), box(300, 0, 400, 100), box(0, 100, 400, 200)],
        side=("string", ["w", "w", "e", "n"]),
    ),
    "roads": layer(
        "line",
        [line((25, 50), (225, 50)), line((125, 20), (125, 80)), line((350, 50), (300, 50))],
        cost=("number", [200, 60, 50]),
    ),
    "posts": layer(
        "point",
        [point(50, 50), point(90, 50), point(125, 50), point(400, 50), point(250, 50)],
        height=("integer", [5, 9, 9, 1, 7]),
        balance=("integer", [2**62, 5, -(2**62), 0, 0]),
        seen=("datetime", [f"2024-03-{day}T23:30:00" for day in (29, 30, 31, 31, 31)]),
    ),
    # Each covers the other's inner point.
    "twins": layer("polygon", [box(0, 0, 100, 100), box(10, 10, 110, 110)]),
}
TABLES = {
    "counts": (
        "tracts",
        [
            (t, year, n * k)
            for t, n in ((1, 100), (2, 400), (3, 1000))
            for year, k in ((1, 1), (2, 2))
        ],
    ),
    "claims": ("twins", [(1, 1, 150), (1, 1, 50), (2, 1, 7)]),
}
SUM = [{"stat": "sum", "field": "people"}]
FIRST_YEAR = [{"field": "year", "op": "eq", "value": 1}]


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    layers = {name: each.spec for name, each in LAYERS.items()}
    layers["tracts"]["fields"]["income"]["weight"] = "homes"
    layers["tracts"]["fields"]["age"]["additive"] = False
    for name, (by, _) in TABLES.items():
        fields = {"year": {"type": "integer"}, "people": {"type": "integer"}}
        layers[name] = {"description": "", "located_by": {"layer": by, "column": "place"}}
        layers[name] |= {"fields": fields, "separate_by": ["year"]}
    spec = datasets.spec_of({}, format=2, layers=layers, timezone="Europe/Brussels")
    return support.load(support.generate(spec, tmp_path_factory.mktemp("t")))


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runner(request, toolset, tmp_path_factory):
    data = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    for name, (_, rows) in TABLES.items():
        if request.param == "files":
            with (data / f"{name}.csv").open("w") as file:
                csv.writer(file).writerows([("place", "year", "people"), *rows])
            continue
        with psycopg.connect(data) as database:
            columns = "place int, year int, people int, fid serial PRIMARY KEY"
            database.execute(f"CREATE TABLE {name} ({columns})")
            database.cursor().executemany(f"INSERT INTO {name} VALUES (%s, %s, %s)", rows)
    with toolset.connect(data) as runner:
        yield runner


def summarise(runner, layer, **more):
    return ok(runner, "spatial_summarise", layer=layer, **more)


def rank(runner, layer, *figures, **more):
    return ok(runner, "spatial_rank", layer=layer, figures=list(figures), **more)


def by_zone(answer, key):
    groups = sorted(answer["groups"], key=lambda group: group["zone"]["ref"])
    return [group[key] for group in groups]


def by_row(answer):
    return [
        row["value"] for row in sorted(answer["rows"], key=lambda r: r.get("ref") or r["group"])
    ]


def notes(answer):
    return {note["code"]: note["message"] for note in answer["notes"]}


def near(*values):
    return [None if value is None else pytest.approx(value, rel=1e-4) for value in values]


def test_a_sum_takes_each_feature_by_its_share(runner):
    answer = summarise(runner, "tracts", per_ref="wards", metrics=SUM)
    # The third ward's one tract has no figure, and the fourth only borders the tracts.
    assert by_zone(answer, "sum_people") == near(200, 1300, None, 0)
    assert by_zone(answer, "count") == [2, 2, 1, 0]
    assert answer["overall"] == {"count": 4, "sum_people": 1500}
    assert notes(answer).keys() == {"estimated", "missing_values"}
    assert "1 feature with no people" in notes(answer)["missing_values"]
    ranked = rank(runner, "wards", SUM[0] | {"ref": "tracts"})
    assert by_row(ranked) == by_zone(answer, "sum_people")


def test_whole_turns_splitting_off(runner):
    answer = summarise(runner, "tracts", per_ref="wards", metrics=SUM, whole=True)
    assert by_zone(answer, "sum_people") == [500, 1400, None, 0]
    assert "estimated" not in notes(answer)
    ranked = rank(runner, "wards", SUM[0] | {"ref": "tracts", "whole": True})
    assert (by_row(ranked), ranked["overall"]["sum"]) == ([500, 1400, None, 0], 1500)


def test_overlapping_circles_count_their_ground_once_overall(runner):
    two = ok(runner, "find_features", layer="posts", top=2)["result_ref"]
    circles = [point(x, 50).buffer(30, quad_segs=256) for x in (50, 90)]

    def people(ground):
        return sum(
            n * (ground & box(x, 0, x + 100, 100)).area / 1e4 for x, n in ((0, 100), (100, 400))
        )

    # A metre of this map is 0.04% short, so its circles are a little small.
    expected = [pytest.approx(people(each), rel=3e-3) for each in circles]
    together = pytest.approx(people(shapely.union_all(circles)), rel=3e-3)
    answer = summarise(runner, "tracts", per_ref=two, radius_m=30, metrics=SUM)
    assert (by_zone(answer, "sum_people"), answer["overall"]["sum_people"]) == (expected, together)
    ranked = rank(runner, "posts", SUM[0] | {"ref": "tracts", "radius_m": 30}, among_ref=two)
    assert (by_row(ranked), ranked["overall"]["sum"]) == (expected, together)


def test_a_mean_is_weighted_by_share_and_by_its_weight(runner):
    means = [{"stat": "mean", "field": name} for name in ("income", "age")]
    answer = summarise(runner, "tracts", per_ref="wards", metrics=means)
    assert by_zone(answer, "mean_income") == near(45, 60, 20, None)
    assert by_zone(answer, "mean_age") == near(32, 80 / 1.75, 60, None)
    assert answer["overall"]["mean_income"] == pytest.approx(2800 / 55)
    own = rank(runner, "tracts", {"stat": "own", "field": "income"}, merge_by="parish")
    assert by_row(own) == near(54, 20)
    assert (own["overall"]["sum"], own["overall"]["mean"]) == (None, pytest.approx(2800 / 55))


def test_a_zone_with_no_area_takes_what_it_meets_whole(runner):
    answer = summarise(runner, "tracts", per_ref="posts:1", metrics=SUM)
    assert answer["overall"] == {"count": 1, "sum_people": 100}


def test_what_lies_on_a_shared_border_goes_to_the_lowest_id(runner):
    assert by_zone(summarise(runner, "posts", per_ref="wards"), "count") == [3, 1, 1, 0]
    answer = summarise(runner, "roads", per_ref="wards", metrics=[{"stat": "sum", "field": "cost"}])
    assert by_zone(answer, "sum_cost") == near(160, 100, 50, 0)
    assert by_zone(answer, "count") == by_zone(summarise(runner, "roads", per_ref="wards"), "count")
    assert by_zone(answer, "count") == [2, 1, 1, 0]
    merged = rank(
        runner, "wards", {"stat": "sum", "ref": "roads", "field": "cost"}, merge_by="side"
    )
    assert by_row(merged) == near(50, 0, 260)


def test_a_layer_counted_against_itself_finds_its_neighbours(runner):
    assert by_row(rank(runner, "tracts", {"stat": "count", "ref": "tracts"})) == [1, 2, 2, 1]
    assert by_row(rank(runner, "tracts", SUM[0] | {"ref": "tracts"})) == [400, 1100, 400, 1000]


@pytest.mark.parametrize("zones", [{"per_ref": "wards"}, {"per_ref": "posts", "radius_m": 40}])
def test_a_located_table_gives_the_totals_of_a_joined_one(runner, zones):
    known = [{"field": "people", "op": "is_null", "value": False}]
    joined = summarise(runner, "tracts", where=known, metrics=SUM, **zones)
    located = summarise(runner, "counts", where=FIRST_YEAR, metrics=SUM, **zones)
    assert (located["groups"], located["overall"]) == (joined["groups"], joined["overall"])
    assert "approximate_location" not in notes(located)


def test_located_rows_go_by_key_against_the_layer_that_locates_them(runner):
    assert by_zone(summarise(runner, "claims", per_ref="twins", metrics=SUM), "sum_people") == [
        200,
        7,
    ]
    for predicate in ("intersects", "within", "centre"):
        figure = SUM[0] | {"ref": "claims", "predicate": predicate}
        assert by_row(rank(runner, "twins", figure)) == [200, 7]

    def found(layer, predicate, region):
        return ok(runner, "spatial_query", layer=layer, predicate=predicate, region=ref(region))

    assert found("claims", "within", "twins:1")["matched"] == 2
    (seven,) = found("claims", "disjoint", "twins:1")["features"]
    assert ids(found("twins", "contains", seven["ref"])) == [2]
    pairs = ok(
        runner, "spatial_relate", left_layer="claims", right_layer="twins", predicate="within"
    )
    assert [pair["right"]["ref"] for pair in pairs["pairs"]] == ["twins:1", "twins:1", "twins:2"]


def test_a_located_row_is_a_zone_as_large_as_its_feature(runner):
    rows = ok(runner, "find_features", layer="counts", where=FIRST_YEAR)["result_ref"]
    assert by_row(rank(runner, "counts", {"stat": "count", "ref": "posts"}, among_ref=rows)) == [
        2,
        1,
        1,
    ]


def test_the_layer_that_locates_the_zones_can_be_filtered(runner):
    where = [{"field": "people", "op": "gt", "value": 300}]
    answer = summarise(runner, "tracts", where=where, per_ref="counts", metrics=SUM)
    assert sorted(by_zone(answer, "sum_people")) == [0, 0, 400, 400, 1000, 1000]
    assert answer["overall"]["sum_people"] == 1400


def test_a_located_row_has_its_share_of_the_ground_around_its_own_feature(runner):
    asked = {"where": FIRST_YEAR, "per_ref": "tracts:1", "radius_m": 50, "metrics": SUM}
    assert summarise(runner, "counts", **asked)["overall"]["sum_people"] == pytest.approx(
        300, rel=2e-3
    )


def test_rows_that_are_kept_apart_are_never_combined(runner):
    for tool, asked, field in [
        ("spatial_summarise", {"layer": "counts", "metrics": SUM}, "where"),
        ("spatial_summarise", {"layer": "counts", "metrics": SUM, "per_ref": "wards"}, "where"),
        (
            "spatial_rank",
            {"layer": "wards", "figures": [SUM[0] | {"ref": "counts"}]},
            "figures[0].ref",
        ),
    ]:
        (error,) = runner.call(tool, asked)["errors"]
        assert error["field"] == field
        assert "year (1 or 2)" in error["message"]
    apart = summarise(
        runner, "counts", group_by="year", metrics=[*SUM, {"stat": "max", "field": "people"}]
    )
    assert [group["sum_people"] for group in apart["groups"]] == [3000, 1500]
    assert apart["overall"] == {"count": 6, "sum_people": None, "max_people": 2000}
    overall = rank(runner, "counts", {"stat": "own", "field": "people"})["overall"]
    assert (overall["sum"], overall["mean"], overall["max"]) == (None, None, 2000)


def test_a_sum_among_a_search_says_when_it_takes_cut_features_whole(runner):
    def noted(ward):
        asked = {"layer": "tracts", "region": ref(ward), "predicate": "intersects"}
        some = [
            {"field": "people", "op": "lt", "value": 2000},
            {"field": "age", "op": "lt", "value": 45},
        ]
        found = ok(runner, "spatial_query", **asked, where=some)["result_ref"]
        return notes(summarise(runner, "tracts", among_ref=found, metrics=SUM))

    assert "per_ref" in noted("wards:1")["whole_features"]
    assert noted("wards") == {}


def test_top_cuts_the_match_and_its_result(runner):
    tallest = {"layer": "posts", "order_by": {"field": "height", "direction": "desc"}}
    first = ok(runner, "find_features", **tallest, top=3, limit=2)
    assert (ids(first), first["matched"], first["next_offset"], first["notes"]) == (
        [2, 3],
        3,
        2,
        [],
    )
    assert ids(ok(runner, "find_features", **tallest, top=3, offset=2)) == [5]
    assert ids(ok(runner, "find_features", layer="posts", among_ref=first["result_ref"])) == [
        2,
        3,
        5,
    ]
    assert notes(ok(runner, "find_features", **tallest, top=1)).keys() == {"tie"}
    assert notes(ok(runner, "find_features", **tallest, limit=2)).keys() == {"ref_is_all"}


@pytest.mark.parametrize(
    "test", [{"predicate": "nearest"}, {"predicate": "dwithin", "radius_m": 900}]
)
def test_top_by_distance(runner, test):
    answer = ok(runner, "spatial_query", layer="posts", region=ref("posts:4"), top=2, **test)
    assert (ids(answer), answer["matched"]) == ([5, 3], 2)
    assert ids(ok(runner, "find_features", layer="posts", among_ref=answer["result_ref"])) == [3, 5]


def test_top_and_scale_in_a_rank(runner):
    figures = {"stat": "count", "ref": "posts"}, SUM[0] | {"ref": "tracts"}
    rates = rank(
        runner, "wards", *figures, combine="ratio", scale=1000, keep={"op": "gt", "value": 1}
    )
    assert (by_row(rates), rates["overall"]["ratio"]) == (near(15), pytest.approx(15))
    two = rank(runner, "wards", figures[0], top=2)
    assert (two["matched"], two["overall"]["sum"], "tie" in notes(two)) == (2, 4, True)
    assert ids(ok(runner, "find_features", layer="wards", among_ref=two["result_ref"])) == [1, 2]


def test_keep_in_a_summary_narrows_overall_and_the_result(runner):
    answer = summarise(
        runner, "tracts", per_ref="wards", metrics=SUM, keep={"op": "gt", "value": 500}
    )
    assert (answer["matched"], answer["overall"]["sum_people"]) == (1, pytest.approx(1300))
    assert ids(ok(runner, "find_features", layer="wards", among_ref=answer["result_ref"])) == [2]
    empty = summarise(runner, "posts", per_ref="wards", keep={"op": "eq", "value": 0})
    assert ids(ok(runner, "find_features", layer="wards", among_ref=empty["result_ref"])) == [4]
    common = summarise(runner, "posts", group_by="height", keep={"op": "gte", "value": 2})
    assert (common["groups"], common["overall"]) == ([{"value": 9, "count": 2}], {"count": 2})


def test_each_feature_belongs_to_the_nearest(runner):
    figure = SUM[0] | {"ref": "tracts", "predicate": "nearest"}
    assert by_row(rank(runner, "posts", figure)) == [100, 0, 400, None, 1000]
    assert by_row(rank(runner, "posts", figure | {"radius_m": 10})) == [100, 0, 0, 0, 1000]


def test_fields_chooses_what_is_returned(runner):
    def first(fields):
        return ok(runner, "find_features", layer="tracts", fields=fields)["features"][0]

    assert (first([]), first(["age"])) == ({"ref": "tracts:1"}, {"ref": "tracts:1", "age": 30})


def test_a_part_of_a_date_is_in_the_zone_of_the_spec(runner):
    # Summer time begins on the 31st.
    where = [{"field": "seen", "part": "hour", "op": "eq", "value": 0}]
    answer = ok(runner, "find_features", layer="posts", where=where)
    assert ids(answer) == [1, 2]
    assert ids(ok(runner, "find_features", layer="posts", among_ref=answer["result_ref"])) == [1, 2]


def test_a_summary_with_no_groups_matches_its_features(runner):
    answer = summarise(runner, "posts")
    assert (answer["matched"], answer["truncated"]) == (5, False)


def test_a_kept_row_stands_for_one_feature_even_if_ids_repeat(postgres, tmp_path):
    url, posts = (
        postgres.database(),
        layer("point", [point(0, 0)] * 2, code=("integer", [7, 7]), n=("integer", [1, 2])),
    )
    posts.keys["id"] = "code"
    datasets.write_table(url, "posts", posts)
    with datasets.toolset_of({"posts": posts}, tmp_path, format=2).connect(url) as runner:
        kept = rank(runner, "posts", {"stat": "own", "field": "n"}, keep={"op": "eq", "value": 2})
        found = ok(runner, "find_features", layer="posts", among_ref=kept["result_ref"])
    assert [feature["n"] for feature in found["features"]] == [2]


def test_a_result_that_rests_on_row_numbers_lapses_when_its_file_changes(tmp_path):
    posts = layer("point", [point(0, 0), point(10, 0), point(900, 0)])
    (data := tmp_path / "data").mkdir()
    datasets.write_file(data / "posts.geojson", posts)
    asked = {"layer": "posts", "region": ref("posts:0"), "predicate": "dwithin", "radius_m": 50}
    with datasets.toolset_of({"posts": posts}, tmp_path / "tools", format=2).connect(
        data
    ) as runner:
        old = ok(runner, "spatial_query", **asked)["result_ref"]
        assert ok(runner, "find_features", layer="posts", among_ref=old)["matched"] == 1
        posts.shapes.reverse()
        (data / "posts.geojson").unlink()
        datasets.write_file(data / "posts.geojson", posts)
        assert ok(runner, "spatial_query", **asked)["result_ref"] != old
        (error,) = runner.call("find_features", {"layer": "posts", "among_ref": old})["errors"]
    assert (error["code"], "lapsed" in error["message"]) == ("unknown_ref", True)


@pytest.mark.parametrize("stat", ["mean", "median", "min", "max"])
def test_only_totals_have_an_overall_sum(runner, stat):
    answer = rank(runner, "wards", {"stat": stat, "ref": "tracts", "field": "people"})
    assert (answer["overall"]["sum"], answer["overall"]["max"]) == (None, max(by_row(answer)[:2]))


def test_a_mean_of_large_integers_loses_no_small_one(runner):
    answer = summarise(runner, "posts", metrics=[{"stat": "mean", "field": "balance"}])
    assert answer["overall"]["mean_balance"] == 1
