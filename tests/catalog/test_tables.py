"""Tables that are located or joined by a code, and the rows of them that a caller may see."""

import pytest
import shapely

from datasets import ref
from geocontract import Scope

# The centroid of the first lies outside it.
AREAS = ["POLYGON ((0 0, 3 0, 3 3, 2 3, 2 1, 1 1, 1 3, 0 3, 0 0))", shapely.box(1, 1, 2, 3).wkt]
LAYERS = {
    "areas": {"geometry": "polygon", "id": "code", "extent": [0, 0, 3, 3]},
    "a": {
        "located_by": {"layer": "areas", "column": "zone"},
        "joins": {"kinds": {"key": "code", "column": "kind", "delimiter": ";", "decimal": ","}},
        "fields": {
            "cost": {"type": "integer"},
            "weight": {"type": "number", "from": "kinds"},
        },
    },
}


@pytest.fixture
def town(project):
    project.store("areas.gpkg", AREAS, {"code": ["01", "02"], "tenant": [7, 8]})
    rows = "01,1,10,x\n01,2,20,y\n02,1,40,x\n2,3,80,x\n,,160,y\n"
    project.text("a.csv", f"zone,kind,cost,team\n{rows}")
    project.text("kinds.csv", "code;weight\n1;0,5\n2;1,5\n;9\n;9\n")
    project.declare(**LAYERS)
    return project


def totals(runner, context=None):
    arguments = {"layer": "a", "per_ref": "areas", "metrics": [{"stat": "sum", "field": "cost"}]}
    answer = runner.call("spatial_summarise", arguments, context)
    found = {group["zone"]["ref"]: group["sum_cost"] for group in answer["groups"]}
    return found, [
        note["message"][-10:] for note in answer["notes"] if note["code"] == "no_geometry"
    ]


def test_totals_for_the_locating_features_are_exact(town):
    with town.connect() as runner:
        assert totals(runner) == ({"areas:01": 30, "areas:02": 40}, [" 2 in all."])
    assert town.values("weight") == [0.5, 1.5, 0.5, None, None]
    assert town.verify() == [(1, "unknown-keys")]
    assert '("2"; first in row 5)' in town.said.stdout
    assert (town.sync(), "the layer" in town.said.stdout) == (0, False)


def test_rows_that_name_no_feature_can_be_skipped(town):
    town.declare(**LAYERS | {"a": LAYERS["a"] | {"other_geometries": "skip"}})
    assert (town.values("cost"), town.verify()) == ([10, 20, 40], [])
    town.text("a.csv", "zone,kind,cost\n1,1,1\n2,1,1\n01,1,1\n")
    assert town.call()["code"] == "data_mismatch"


def test_a_sum_of_no_values_is_null_and_noted(town):
    town.text("a.csv", "zone,kind,cost\n01,1,5\n02,1,\n")
    answer = town.call(
        "spatial_rank", "areas", figures=[{"stat": "sum", "ref": "a", "field": "cost"}]
    )
    assert [row["value"] for row in answer["rows"] if row["value"] is not None] == [5]
    assert "missing_values" in [note["code"] for note in answer["notes"]]


def test_a_change_to_any_of_its_files_is_seen(town):
    with town.connect() as runner:
        totals(runner)
        town.store("areas.gpkg", AREAS, {"code": ["01", "2"]})
        assert totals(runner)[0] == {"areas:01": 30, "areas:2": 80}
        town.text("kinds.csv", "code;weight\n1;4\n")
        assert runner.call("find_features", {"layer": "a"})["features"][0]["weight"] == 4


def test_located_through_a_join(town):
    town.text("kinds.csv", "code;weight;zone\n1;1;02\n2;1;02\n3;1;01\n")
    through = {"layer": "areas", "column": "zone", "from": "kinds"}
    town.declare(**LAYERS | {"a": LAYERS["a"] | {"located_by": through}})
    with town.connect() as runner:
        assert totals(runner)[0] == {"areas:01": 80, "areas:02": 70}


@pytest.mark.parametrize(
    ("file", "content", "code", "rule"),
    [
        ("kinds.csv", "code;weight\n1;1\n1;2\n", "data_mismatch", "repeated-keys"),
        ("kinds.csv", "key;weight\n1;1\n", "data_mismatch", "missing-column"),
        ("kinds.csv", None, "unavailable", "unreadable"),
        ("a.csv", "zone,kind,cost\n1,1,1\n2,1,1\n01,1,1\n", "data_mismatch", "unknown-keys"),
        ("areas.gpkg", ["01", "01"], "data_mismatch", "repeated-keys"),
    ],
)
def test_what_would_make_answers_wrong(town, file, content, code, rule):
    if content is None:
        (town.data / file).unlink()
    elif isinstance(content, str):
        town.text(file, content)
    else:
        town.store(file, AREAS, {"code": content})
    assert town.call()["code"] == code
    assert (1, rule) in town.verify()
    assert town.sync() == 1


@pytest.mark.parametrize(
    ("rows", "costs", "unlocated"),
    [
        ({"a": {"team": "x"}}, [10, 40, 80], [" 1 in all."]),
        ({"a": {"team": ["x", "y"], "kind": 1}}, [10, 40], []),
        ({"a": {"team": []}}, [], []),
        ({"areas": {"tenant": "7"}}, [10, 20], []),
        ({"areas": {"tenant": 8.0}, "a": {"team": "x"}}, [40], []),
    ],
)
def test_a_scope_filters_by_stored_columns(town, rows, costs, unlocated):
    with town.connect(scope=lambda rows: Scope(rows={"areas": {}, "a": {}} | rows)) as runner:
        for context, expected in [({}, [10, 20, 40, 80, 160]), (rows, costs)] * 2:
            found = runner.call("find_features", {"layer": "a"}, context)["features"]
            assert [feature["cost"] for feature in found] == expected
        assert totals(runner, rows)[1] == unlocated


@pytest.mark.parametrize(
    "scope", [Scope(rows={"areas": {}, "a": {"absent": 1}}), Scope(settings={"app.tenant": "7"})]
)
def test_a_scope_that_cannot_be_applied_denies_every_call(town, scope):
    with town.connect(scope=lambda _: scope) as runner:
        for layer in LAYERS:
            assert runner.call("find_features", {"layer": layer})["code"] == "denied"


def test_an_unreadable_value_out_of_scope_is_not_felt(town):
    town.text("a.csv", "zone,kind,cost,team\n01,1,10,x\n01,1,much,y\n")
    where = {"layer": "a", "where": [{"field": "cost", "op": "gt", "value": 1}]}
    with town.connect(scope=lambda team: Scope(rows={"areas": {}, "a": {"team": team}})) as runner:
        assert runner.call("find_features", where, "x")["matched"] == 1
        assert runner.call("find_features", where, "y")["code"] == "data_mismatch"


def test_init_proposes_the_finest_layer_whose_ids_a_column_holds(project):
    boxes = [shapely.box(n, 0, n + 1, 1).wkt for n in range(4)]
    names = ["Alder", "Birch", "Cedar", "Elm"]
    columns = {"OBJECTID": [4, 3, 2, 1], "area_numbe": list("1234"), "community": names}
    project.store("Community Areas.geojson", boxes, columns)
    project.store("wards.gpkg", boxes[:2], {"ward": [1, 2]})
    project.text("a.csv", "Ward,Community Area,Victims\n1,1,1\n1,2,2\n2,3,4\n2,3,3\n")
    project.text("b.csv", "Place,People\nCedar,30\nElm,40\nTotal,70\n")
    project.text("counts.csv", "year,victims\n2020,1\n2021,2\n")
    layers = project.draft()
    assert list(layers) == ["community_areas", "wards", "a", "b", "counts"]
    assert (layers["community_areas"].id, layers["community_areas"].label) == (
        "area_numbe",
        "community",
    )
    inside = {"predicate": "intersects", "region": ref("community_areas:3")}
    assert [project.call("spatial_query", name, **inside)["matched"] for name in "ab"] == [2, 1]
    assert (layers["b"].skip_rows, layers["counts"].geometry) == ({"Place": ("Total",)}, "none")


def test_init_chooses_between_layers_whose_ids_both_fit(project):
    for name in ("council_districts", "police_districts"):
        project.store(f"{name}.gpkg", AREAS, {"district": [1, 2]})
    project.text("a.csv", "police_district,arrests\n1,5\n2,6\n,11\n")
    project.text("b.csv", "district,votes\n1,5\n2,6\n")
    assert project.draft()["a"].located_by.layer == "police_districts"
    assert project.said.stderr.count("police_districts.gpkg would fit as well") == 1
    assert project.values("arrests") == [5, 6]


def test_init_says_when_an_area_has_several_rows(project):
    codes = ["60601", "60602", "60603", "60604", "60604"]
    project.store("zips.gpkg", [shapely.box(n, 0, n + 1, 1).wkt for n in range(5)], {"zip": codes})
    project.points("libraries.gpkg", {"zip": codes[:4]})
    project.text("a.csv", "zip,people\n" + "".join(f"{code},9\n" for code in codes[:4]))
    assert project.draft()["a"].geometry == "none"
    assert 'but several features share one ("60604")' in project.said.stderr
