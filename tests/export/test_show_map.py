"""`show_map` and the tools of its page, through the official client, and `runner.map`."""

import base64
import gzip
import json
import re
import shlex

import pytest
from shapely import box

import datasets
import support
from export import scenes
from export.chat import client_of
from geocontract import ArgumentRejected, CallFailed, Scope
from geocontract.mcp import server
from geocontract.runtime import map_tools, maps

POINT = {"kind": "point", "points_m": [[0, 0]], "centre": [-3.19, 55.95]}
MAP_TOOLS = ["show_map", "map_data", "map_draw"]


@pytest.fixture
def demo(toolsets):
    return toolsets("demo")


@pytest.fixture
def caller():
    """A test changes who is calling through this."""
    return {"scope": Scope(owner="ann"), "denies": lambda request: False}


@pytest.fixture
def runner(demo, town, caller, tmp_path):
    hooks = {"scope": lambda _: caller["scope"], "authorize": lambda r: not caller["denies"](r)}
    with demo.connect(town, log=tmp_path / "calls.jsonl", **hooks) as connected:
        yield connected


@pytest.fixture
def client(demo, runner):
    with client_of(server(demo, runner)) as connected:
        yield connected


def answer(client, tool, **arguments):
    result = client("call_tool", tool, arguments)
    return result.structured_content or json.loads(result.content[0].text)


def fault(found):
    return found.get("code") or (found["errors"][0]["field"], found["errors"][0]["code"])


def names(client):
    return [tool.name for tool in client("list_tools").tools]


def test_only_show_map_is_for_the_model_and_no_provider_has_it(client, demo):
    *_, show, data, draw = client("list_tools").tools
    assert show.meta == {"ui": {"resourceUri": "ui://kelpie_bay/map.html"}}
    assert data.meta == draw.meta == {"ui": {"visibility": ["app"]}}
    assert "show_map" not in json.dumps(demo.definitions("mcp"))


def test_the_map_can_be_left_out(demo, runner, packages, town, monkeypatch):
    served = []
    monkeypatch.setattr("geocontract.runtime.transports.over_stdio", served.append)
    support.cli("serve", "--tools", packages("demo"), "--data", town, "--no-map")
    with client_of(served[0]) as client:
        assert names(client) == [tool["name"] for tool in demo.definitions("mcp")]
        assert fault(answer(client, "map_data", refs=["roads"])) == ("tool", "unknown_tool")
        assert client("list_resources").resources == []


def test_a_tool_of_the_spec_keeps_the_name(tmp_path, request):
    layers = {"plots": datasets.Layer("polygon", 4326, [box(0, 0, 1, 1)])}
    tools = {"show_map": {"operation": "find"}}
    toolset = datasets.toolset_of(layers, tmp_path / "tools", format=2, tools=tools)
    data = datasets.store("files", layers, tmp_path / "data", request)
    with toolset.connect(data) as runner, client_of(server(toolset, runner)) as client:
        assert names(client) == ["show_map"]
        assert answer(client, "show_map", layer="plots")["matched"] == 1


def test_a_host_with_no_apps_gets_a_sentence_and_links(client):
    result = client("call_tool", "show_map", {"refs": ["zoning", "region:town_hall"]})
    sentence, *links = result.content
    assert sentence.text.startswith("The map holds 7 features.")
    read = [json.loads(client("read_resource", link.uri).contents[0].text) for link in links]
    assert [len(each["features"]) for each in read] == [6, 1]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("show_map", {}, ("refs", "missing")),
        ("show_map", {"refs": []}, ("refs", "bad_length")),
        ("show_map", {"refs": ["roads"] * 6}, ("refs", "bad_length")),
        ("show_map", {"refs": "roads"}, ("refs", "wrong_type")),
        ("show_map", {"refs": ["roads"], "titel": "T"}, ("titel", "unknown_field")),
        ("show_map", {"refs": ["roads", "result:gone"]}, ("refs[1]", "unknown_ref")),
        ("show_map", {"refs": ["parcels:0"]}, ("refs[0]", "unknown_ref")),
        ("map_data", {"refs": ["zoning"], "part": 2}, ("part", "out_of_range")),
        ("map_data", {"refs": ["zoning"], "digest": "of other data"}, "unavailable"),
        ("map_draw", POINT | {"kind": "box"}, ("points_m", "bad_length")),
        ("map_draw", POINT | {"centre": [0, 91]}, ("centre[1]", "out_of_range")),
        ("map_draw", POINT | {"points_m": [[9e8, 0]]}, ("points_m", "invalid_geometry")),
    ],
)
def test_a_wrong_call_is_rejected_by_field(client, tool, arguments, expected):
    assert fault(answer(client, tool, **arguments)) == expected


def test_refs_that_a_host_turned_into_text_can_be_decoded(demo, town):
    with (
        demo.connect(town, decode_stringified=True) as runner,
        client_of(server(demo, runner)) as client,
    ):
        assert answer(client, "show_map", refs='["zoning"]')["features"] == {"zoning": 6}


def test_a_ref_too_large_to_read_is_rejected(client, monkeypatch):
    monkeypatch.setattr(maps, "MOST_FEATURES", 100)
    for tool in ("show_map", "map_data"):
        assert fault(answer(client, tool, refs=["zoning", "parcels"])) == ("refs[1]", "too_large")


def test_parts_make_the_scene_of_runner_map_even_from_two_servers(
    demo, runner, client, monkeypatch
):
    monkeypatch.setattr(map_tools, "PART_LENGTH", 50_000)
    first = answer(client, "map_data", refs=["parcels"])
    rest = {"refs": ["parcels"], "digest": first["digest"]}
    with client_of(server(demo, runner)) as other:
        later = [answer(other, "map_data", part=n + 1, **rest) for n in range(1, first["parts"])]
    packed = "".join(part["data"] for part in [first, *later])
    assert later
    assert json.loads(gzip.decompress(base64.b64decode(packed))) == scenes.scene_in(
        runner.map("parcels")
    )


def test_a_scene_that_is_kept_goes_to_no_caller_with_another_scope(client, caller):
    kept = {"refs": ["hydrants"], "digest": answer(client, "map_data", refs=["hydrants"])["digest"]}
    assert answer(client, "map_data", **kept)["status"] == "ok"
    caller["denies"] = lambda request: "hydrants" in request.layers
    assert fault(answer(client, "map_data", **kept)) == "denied"
    caller["denies"] = lambda request: False
    for narrower in {"hide": {"hydrants": ["flow_lps"]}}, {"rows": {"hydrants": {"status": "ok"}}}:
        caller["scope"] = Scope(owner="ann", **narrower)
        assert fault(answer(client, "map_data", **kept)) == "unavailable"


def test_nothing_out_of_scope_reaches_the_page(runner, caller):
    secrets = "awaiting repair", "Flow", "Road centrelines", "plots of land"
    assert all(secret in runner.map(["hydrants"]) for secret in secrets)
    rows = {"hydrants": {"status": "ok"}, "parcels": {}}
    caller["scope"] = Scope(rows=rows, layers=list(rows), hide={"hydrants": ["flow_lps"]})
    caller["denies"] = lambda request: "parcels" in request.layers
    page = runner.map(["hydrants"])
    assert [secret for secret in secrets if secret in page] == []
    with pytest.raises(ArgumentRejected, match="unknown_ref"):
        runner.map(["roads"])
    with pytest.raises(CallFailed, match="not permitted"):
        runner.map(["hydrants", "parcels:17"])


def test_a_scope_that_lists_tools_must_name_the_map(client, runner, caller):
    caller["scope"] = Scope(tools=["find_features", "show_map"])
    assert names(client) == ["find_features", *MAP_TOOLS]
    caller["scope"] = Scope(tools=["find_features"])
    assert names(client) == ["find_features"]
    for tool, arguments in zip(MAP_TOOLS, [{"refs": ["roads"]}] * 2 + [POINT], strict=True):
        assert fault(answer(client, tool, **arguments)) == "denied"
    with pytest.raises(CallFailed):
        runner.map(["roads"])


def test_a_drawing_belongs_to_its_owner_and_is_authorized_and_logged(
    client, caller, packages, tmp_path
):
    ref = answer(client, "map_draw", **POINT)["ref"]
    gap = {"from_ref": ref, "to_ref": "region:town_hall", "rule": "edge"}
    assert answer(client, "spatial_measure", **gap)["distance_m"] == 0
    assert answer(client, "show_map", refs=[ref])["features"] == {ref: 1}
    caller["scope"] = Scope(owner="bob")
    assert fault(answer(client, "show_map", refs=[ref])) == ("refs[0]", "unknown_ref")
    caller["denies"] = lambda request: request.call.arguments.geometry["type"] == "Point"
    assert fault(answer(client, "map_draw", **POINT)) == "denied"
    logged = list(map(json.loads, (tmp_path / "calls.jsonl").read_text().splitlines()))
    assert [(line["tool"], line["status"]) for line in logged[2:]] == [
        ("show_map", "ok"),
        ("show_map", "rejected"),
        ("map_draw", "failed"),
    ]
    assert (
        support.cli("replay", tmp_path / "calls.jsonl", "--tools", packages("demo")).exit_code == 0
    )


SHOPS = """
def find_shops(arguments, context):
    return [{"at": {"type": "Point", "coordinates": [x, 0.5]}} for x in (0.2, 0.7)]

handlers = {"find_shops": find_shops}
"""


def test_call_exports_the_places_that_a_handler_returns(tmp_path, request):
    layers = {"plots": datasets.Layer("polygon", 4326, [box(0, 0, 1, 1)])}
    shop = {"type": "object", "parameters": {"at": {"type": "place"}}}
    shops = {
        "description": "Find shops.",
        "parameters": {},
        "returns": {"type": "array", "items": shop},
    }
    spec = datasets.spec_of(
        layers, format=2, tools={"find_shops": shops, "find": {"operation": "find"}}
    )
    (hooks := tmp_path / "shops.py").write_text(SHOPS)
    data = datasets.store("files", layers, tmp_path / "data", request)
    files = "--map", tmp_path / "map.html", "--geojson", tmp_path / "out.geojson"
    options = (
        "--tools",
        support.generate(spec, tmp_path / "tools"),
        "--data",
        data,
        "--hooks",
        hooks,
    )
    ran = support.cli("call", "find_shops", "{}", *options, *files)
    (rows,) = scenes.layers(scenes.scene_in((tmp_path / "map.html").read_text()), "match")
    assert [row["ref"] for row in rows["rows"]] == [
        each["at"]["ref"] for each in json.loads(ran.stdout)["result"]
    ]
    written = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [each["geometry"]["coordinates"] for each in written] == [[0.2, 0.5], [0.7, 0.5]]


def test_the_examples_of_the_docs_run(packages, town, runner, tmp_path):
    text = (support.ROOT / "docs/maps.md").read_text(encoding="utf-8")
    command, code = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
    here = {"demo/data": town, "flood.html": tmp_path / "flood.html"}
    words = [here.get(word, word) for word in shlex.split(command)[1:]]
    assert support.cli(*words, "--tools", packages("demo")).exit_code == 0
    (zones,) = scenes.layers(scenes.scene_in(here["flood.html"].read_text()), "match")
    assert zones["label"] == "Share of area in flood zones (%)"
    names = {"runner": runner}
    exec(code, names)  # noqa: S102
    assert scenes.scene_in(names["page"])["title"] == "Hydrants to repair"
