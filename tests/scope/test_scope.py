"""Owners, failing closed, and geometry for a web map."""

import asyncio
import enum
import json
import re
import shutil
import sys

import pytest
import shapely
from fastapi.testclient import TestClient

import datasets
import servers
import support
from geocontract import ArgumentRejected, CallFailed, Scope
from scope import tenants

TOWN = tenants.town()
WELLS = {"layer": "wells"}
ANN = Scope(owner="ann", rows={"wells": {"tenant": "ann"}, "pipes": {}})
BOB = Scope(owner="bob", rows={"wells": {"tenant": ["bob"]}, "plots": {}})


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    return support.load(support.generate(tenants.spec(TOWN), tmp_path_factory.mktemp("all") / "g"))


@pytest.fixture(scope="module")
def files(tmp_path_factory, request):
    return datasets.store("files", TOWN, tmp_path_factory.mktemp("files"), request)


@pytest.fixture(scope="module", params=["files", "postgis"])
def runner(request, toolset, tmp_path_factory):
    data = datasets.store(request.param, TOWN, tmp_path_factory.mktemp("data"), request)
    with toolset.connect(data=data, scope=given) as opened:
        yield opened


def given(scope):
    return scope


def among(runner, result, scope):
    answer = runner.call("find_features", WELLS | {"among_ref": result}, scope)
    return answer["matched"] if answer["status"] == "ok" else answer["errors"][0]["code"]


def test_a_result_works_only_for_its_owner_on_every_server(toolset, files):
    with servers.Redis() as redis:
        one, other = (toolset.connect(files, scope=given, results=redis.url) for _ in range(2))
        anns, bobs = (one.call("find_features", WELLS, each)["result_ref"] for each in (ANN, BOB))
        assert anns != bobs
        assert [among(other, anns, each) for each in (ANN, BOB, Scope())] == [
            10,
            *["unknown_ref"] * 2,
        ]
        with pytest.raises(ArgumentRejected):
            other.geojson(anns, BOB)
        one.close(), other.close()


def test_an_earlier_result_follows_todays_scope(runner):
    where = [{"field": "point_worth", "op": "gte", "value": 0}]
    wide = Scope(owner="ann")
    result = runner.call("find_features", WELLS | {"where": where}, wide)["result_ref"]
    worth = TOWN["wells"].columns["point_worth"][1]
    assert among(runner, result, ANN) == sum(value is not None for value in worth[::3])
    assert (
        among(runner, result, Scope(owner="ann", hide={"wells": ["point_worth"]})) == "unknown_ref"
    )


@pytest.mark.parametrize(
    "scope",
    [
        None,
        {"owner": "ann"},
        Scope(rows={"well": {"tenant": "ann"}}),
        Scope(rows={"wells": {"tennant": "ann"}}),
        Scope(rows={"wells": {"tenant": None}}),
        Scope(rows={"wells": {"tenant": ["ann", None]}}),
        Scope(rows={"wells": {"tenant": {"ann": 1}}}),
        Scope(rows={"wells": None}),
        Scope(settings={"app.tenant": None}),
        Scope(layers="wells"),
        Scope(layers=["wells", "lakes"]),
        Scope(tools=["find"]),
        Scope(hide={"wells": ["worth"]}),
        Scope(hide={"wells": "point_worth"}),
        Scope(hide={"lakes": []}),
    ],
    ids=repr,
)
def test_a_doubtful_scope_denies(runner, scope):
    answer = runner.call("find_features", WELLS, scope)
    assert (answer["status"], answer["code"]) == ("failed", "denied")
    with pytest.raises(CallFailed) as raised:
        runner.geojson("wells", scope)
    assert raised.value.code == "denied"


def test_settings_on_files_and_a_scope_that_raises_deny(toolset, files):
    with toolset.connect(
        files, scope=lambda tenant: {"ann": Scope(settings={"a.b": "c"})}[tenant]
    ) as runner:
        assert [runner.call("find_features", WELLS, who)["code"] for who in ("ann", "eve")] == [
            "denied"
        ] * 2
        for show in (lambda: runner.definitions("mcp", "eve"), lambda: runner.prompt("eve")):
            with pytest.raises(CallFailed):
                show()


def test_an_empty_list_is_nothing(runner):
    assert (
        runner.call("find_features", WELLS, Scope(rows={"wells": {"tenant": []}}))["matched"] == 0
    )
    for nothing in (Scope(layers=[]), Scope(tools=[])):
        assert runner.definitions("mcp", nothing) == []
        assert runner.call("find_features", WELLS, nothing)["errors"][0]["code"] == "unknown_tool"


def test_hooks_get_the_real_model_and_the_log_names_the_owner(toolset, files):
    seen, lines = [], []

    async def scope(user):
        return Scope(owner=user, rows={"wells": {"tenant": user}}, layers=["wells"])

    def authorize(request):
        seen.append(request)
        return request.call.tool != "geojson"

    with toolset.connect(files, scope=scope, authorize=authorize, on_call=lines.append) as runner:
        asyncio.run(runner.acall("find_features", WELLS, "bob"))
        with pytest.raises(CallFailed):
            runner.geojson("wells:2", "bob")
    assert seen[0].call.arguments == toolset.validate("find_features", WELLS).arguments
    assert (seen[1].call.arguments.ref, seen[1].layers, seen[1].context) == (
        "wells:2",
        {"wells"},
        "bob",
    )
    assert [(line["owner"], line["matched"]) for line in lines] == [("bob", 10)]


def test_own_tools_follow_the_scope(files, tmp_path):
    def own(parameter):
        return {"description": "Does it.", "parameters": {"what": parameter}}

    tools = {
        "find": {"operation": "find", "omit": ["order_by"], "example": {"layer": "pipes"}},
        "on_pipes": {"operation": "query", "layers": ["pipes"]},
        "fix": own({"type": "ref", "layer": "pipes", "example": "pipes:1"}),
        "flag": own({"type": "ref", "example": "pipes:1"}),
        "visit": own({"type": "geometry"}),
        "inspect": own({"type": "ref", "default": "pipes:1"}),
        "lay": own({"type": "boolean"}) | {"returns": {"type": "ref", "layer": "pipes"}},
    }
    tools["find"]["rules"] = [{"when": {"layer": "pipes"}, "forbid": "where"}]
    toolset = support.load(support.generate(tenants.spec(TOWN, tools=tools), tmp_path / "g"))
    handlers = dict.fromkeys([*tools][2:], lambda arguments, _: type(arguments).__module__)
    scope = Scope(layers=["wells"], rows=ANN.rows)
    with toolset.connect(files, scope=given, handlers=handlers) as runner:
        shown = runner.definitions("mcp", scope)
        assert [tool["name"] for tool in shown] == ["find", "flag", "visit"]
        assert not re.search("pipes|3857|order_by", json.dumps(shown))
        assert runner.call("flag", {"what": "wells:1"}, scope)["result"].endswith(".models")
        assert runner.call("flag", {"what": "wells:2"}, scope)["errors"][0]["code"] == "unknown_ref"
        assert runner.call("lay", {"what": True}, ANN)["status"] == "ok"
        for wrong in (Scope(rows={"pipes": {"tenat": "ann"}}), Scope(settings={"a.b": "c"})):
            assert runner.call("lay", {"what": True}, wrong)["code"] == "denied"


def test_a_value_compares_as_its_text(runner):
    ann = enum.Enum("Tenant", {"ANN": "ann"}, type=str).ANN
    scope = Scope(rows={"wells": {"tenant": ann, "n": [1.0, "4", 2]}})
    assert datasets.ids(runner.call("find_features", WELLS, scope)) == [1, 4]


def test_a_fault_in_a_hidden_field_is_not_named(toolset, tmp_path):
    hiding = Scope(hide={"wells": ["drilled"]})
    datasets.store("files", tenants.reduced(TOWN, hiding), tmp_path, None)
    with toolset.connect(tmp_path, scope=given) as runner:
        said = [runner.call("find_features", WELLS, each)["message"] for each in (Scope(), hiding)]
    assert ["drilled" in message for message in said] == [True, False]


def test_a_users_templates_shape_scoped_definitions_too(files, tmp_path):
    (tmp_path / "spec.yaml").write_text(tenants.spec(TOWN))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/prompt.md.jinja").write_text("Ours: {{ surface.layers | join(' ') }}")
    made = support.cli(
        "generate",
        tmp_path / "spec.yaml",
        "--out",
        tmp_path / "g",
        "--templates",
        tmp_path / "mine",
    )
    assert made.exit_code == 0
    shutil.rmtree(tmp_path / "mine")
    with support.load(tmp_path / "g").connect(files, scope=given) as runner:
        assert runner.prompt(Scope(layers=["plots"])) == "Ours: plots"


def test_geojson_is_in_lonlat_with_the_fields_in_scope(runner):
    found = runner.geojson("pipes", Scope(hide={"pipes": ["line_worth"]}), limit=2)
    assert (found["type"], found["matched"], found["truncated"]) == ("FeatureCollection", 9, True)
    assert [f["properties"]["ref"] for f in found["features"]] == ["pipes:1", "pipes:2"]
    assert "line_worth" not in found["features"][0]["properties"]
    line = shapely.geometry.shape(found["features"][0]["geometry"])
    assert line.coords[0] == pytest.approx(
        [n / 111_319.49 for n in TOWN["pipes"].shapes[0].coords[0]], abs=1e-6
    )
    (simple,) = runner.geojson("pipes:1", Scope(), simplify_m=5)["features"]
    assert len(simple["geometry"]["coordinates"]) == 2 < len(line.coords)
    assert runner.geojson("wells:1", ANN)["features"][0]["geometry"] is None
    for wrong in ({"ref": "wells:2"}, {"ref": "lakes"}, {"ref": 5}, {"ref": "wells", "limit": 0}):
        with pytest.raises(ArgumentRejected):
            runner.geojson(context=ANN, **wrong)


def test_geojson_of_a_result_by_distance_keeps_each_shape_with_its_row(runner):
    near = WELLS | {"region": datasets.ref("plots:5"), "predicate": "nearest", "limit": 5}
    answer = runner.call("spatial_query", near, BOB)
    features = runner.geojson(answer["result_ref"], BOB)["features"]
    assert {f["properties"]["ref"]: tuple(f["geometry"]["coordinates"]) for f in features} == {
        f"wells:{n}": pytest.approx(TOWN["wells"].shapes[n - 1].coords[0])
        for n in datasets.ids(answer)
    }


def test_the_service_in_the_docs(town, tmp_path, monkeypatch):
    shutil.copytree(town, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(support.ROOT)
    page = (support.ROOT / "docs/callers.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)  # noqa: S102
    board, contractor = (
        TestClient(names["app"], headers={"x-api-key": key}) for key in names["TENANTS"]
    )
    assert "flow_lps" in board.get("/tools").text
    assert not re.search(
        "flow_lps|parcels", contractor.get("/tools").text.replace("Tax parcels", "")
    )
    answer = contractor.post("/tools/find_features", json={"layer": "hydrants"}).json()
    drawn = contractor.get(f"/features/{answer['result_ref']}").json()["features"]
    assert len(drawn) == answer["matched"] > 0
    assert {feature["properties"]["status"] for feature in drawn} == {"repair"}
    assert board.get(f"/features/{answer['result_ref']}").status_code == 404
    assert board.get("/tools", headers={"x-api-key": "other"}).status_code == 401
    names["runner"].close()
    for name in [name for name in sys.modules if name.partition(".")[0] == "generated"]:
        del sys.modules[name]
