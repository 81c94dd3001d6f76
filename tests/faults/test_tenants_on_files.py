"""A fault in one tenant's rows of a shared file neither reaches nor stops the others."""

import pytest

import datasets
from geocontract import Scope

POINT = {"description": "", "geometry": "point", "epsg": 4326, "extent": [0, 0, 9, 9]}
POINT |= {"id": "id", "x_column": "x", "y_column": "y"}
LAYERS = {
    "sites": POINT | {"fields": {"manager": {"type": "string"}}},
    "readings": {"description": "", "id": "id", "located_by": {"layer": "sites", "column": "site"}},
    "stops": POINT
    | {"joins": {"depot": {"file": "./sites.csv", "key": "id", "column": "site"}}}
    | {"fields": {"manager": {"type": "string", "from": "depot"}}},
}
SITES = "id,tenant,manager,x,y\n1,a,Ann,1,1\n"
SCOPE = {"sites": {"tenant": "a"}, "stops": {}}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    keys = {"format": 2, "layers": LAYERS, "tools": {"find": {"operation": "find"}}}
    return datasets.toolset_of({}, tmp_path_factory.mktemp("tools"), **keys)


@pytest.fixture
def runner(tools, tmp_path):
    (tmp_path / "readings.csv").write_text("id,site,tenant\n1,1,a\n2,2,b\n3,2,b\n4,,b\n5,2,b\n")
    (tmp_path / "stops.csv").write_text("id,site,x,y\n1,1,1,1\n2,2,2,2\n")
    with tools.connect(tmp_path, scope=lambda rows: Scope(rows=rows)) as runner:
        yield runner


def seen(runner, layer, rows=SCOPE, key="ref"):
    answer = runner.call("find", {"layer": layer}, rows)
    return answer.get("code") or [feature[key] for feature in answer["features"]]


@pytest.mark.parametrize(
    "others",
    ["2,b,Bob,2,2\n", "", ",b,Bob,2,2\n", "2,b,Bob,2,2\n2,b,Bo,3,3\n", "2,b,,2,999\n3,b,,2,999\n"],
    ids=["sound", "deleted", "blank id", "repeated id", "off the earth"],
)
def test_what_a_tenant_sees(runner, tmp_path, others):
    (tmp_path / "sites.csv").write_text(SITES + others)
    assert seen(runner, "sites") == ["sites:1"]
    assert seen(runner, "readings") == ["readings:1"]
    assert seen(runner, "stops", key="manager") == ["Ann", None]
    assert seen(runner, "readings", {"sites": {"tenant": "nobody"}}) == []


def test_the_owner_of_a_faulty_row_is_told(runner, tmp_path):
    (tmp_path / "sites.csv").write_text(SITES + "2,b,,2,999\n3,b,,2,999\n")
    assert seen(runner, "sites", {"sites": {"tenant": "b"}}) == "data_mismatch"


def test_a_key_that_two_tenants_use_needs_a_filter_on_the_table_too(runner, tmp_path):
    (tmp_path / "sites.csv").write_text(SITES + "1,b,Bob,2,2\n")
    assert seen(runner, "readings") == "data_mismatch"
    assert seen(runner, "readings", SCOPE | {"readings": {"tenant": "a"}}) == ["readings:1"]


def test_a_tenants_view_follows_the_file(runner, tmp_path):
    for tenant, managers in {"b": ["Ann", None], "a": ["Ann", "Bob"]}.items():
        (tmp_path / "new").write_text(f"{SITES}2,{tenant},Bob,2,2\n")
        (tmp_path / "new").replace(tmp_path / "sites.csv")
        assert seen(runner, "stops", key="manager") == managers
