"""`init --from-openapi`."""

import json
import random
from urllib.parse import unquote

import httpx
import pytest
import shapely
import yaml

import support
from datasets import ok, ref
from services import real
from support import cli

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
SPOT = {"type": "Point", "coordinates": [-3.19, 55.95]}


def content(schema, kind="application/json"):
    return {"content": {kind: {"schema": schema}}}


def query(name, schema, **more):
    return {"name": name, "in": "query", "schema": schema, **more}


def named(name):
    return {"$ref": f"#/components/schemas/{name}"}


def members(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


STOP = {200: content({"allOf": [named("Stop"), members(["@id"], **{"@id": TEXT})]})}
PATHS = {
    "/stops/{stop-id}": {
        "parameters": [{"name": "stop-id", "in": "path", "schema": {"type": "integer"}}],
        "get": {"operationId": "getStop", "summary": "One stop.", "responses": STOP},
        "delete": {"responses": {204: {"description": "Gone."}}},
    },
    "/stops": {
        "get": {
            "operationId": "nearStops",
            "parameters": [
                query("fromLon", NUMBER, required=True),
                query("fromLat", NUMBER, required=True),
                query("lines", {"type": "array", "items": TEXT}, explode=False),
                query("page[size]", {"type": ["integer", "null"], "maximum": 50}),
                query("format", {"enum": ["xml", "json"]}),
                {"name": "X-Trace", "in": "header", "schema": TEXT},
            ],
            "responses": {200: content({"type": "array", "items": named("Stop")})},
        },
        "post": {
            "operationId": "addStop",
            "requestBody": content(named("Stop")),
            "responses": STOP,
        },
    },
    "/reach/{minutes}": {
        "get": {
            "operationId": "reach",
            "parameters": [query("minutes", {"type": "array", "items": NUMBER}, **{"in": "path"})],
            "responses": {200: content({"type": "object"}, "application/geo+json")},
        }
    },
    "/depot": {"get": {"responses": {200: content(members(geometry={"type": "object"}))}}},
    "/trips": {
        "put": {
            "operationId": "putTrip",
            "requestBody": content(members(via=members(lng=NUMBER, lat=NUMBER))),
        },
        "post": {"operationId": "upload", "requestBody": content(TEXT, "text/csv")},
        "patch": {
            "operationId": "odd",
            "requestBody": content(members(a=members(**{"b.c": TEXT}))),
        },
        "get": {"operationId": "picture", "responses": {200: content(TEXT, "image/png")}},
    },
}
COMPONENTS = {
    "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
    "schemas": {
        "Stop": members(
            ["name"],
            id={"type": "integer", "readOnly": True},
            name=TEXT | {"maxLength": 4},
            at=members(type={"const": "Point"}, coordinates={"type": "array", "items": NUMBER}),
            parent=named("Stop"),
        )
    },
}
DOCUMENT = {"openapi": "3.1.0", "servers": [{"url": "/v2"}], "security": [{"key": []}]}
DOCUMENT |= {"paths": PATHS, "components": COMPONENTS}


def drafted(folder, text, *flags):
    (folder / "buses.yaml").write_text(text)
    return cli("init", "--from-openapi", folder / "buses.yaml", "--spec", folder / "spec", *flags)


@pytest.fixture(scope="module")
def imported(tmp_path_factory, service, env):
    folder = tmp_path_factory.mktemp("buses")
    said = drafted(folder, yaml.safe_dump(DOCUMENT)).stderr
    env.setenv("BUSES_URL", service.url)
    env.setenv("BUSES_X_KEY", "key-123456")
    spec = (folder / "spec").read_text() + "providers: [mcp]\n"
    with support.load(support.generate(spec, folder / "generated")).connect() as runner:
        yield said, yaml.safe_load(spec)["tools"], runner


@pytest.mark.parametrize(
    "words",
    [
        "set BUSES_URL to its address, ending in `/v2`",
        "set BUSES_X_KEY",
        "nearStops.from: it is a checked point, in place of `fromLon` and `fromLat`",
        "getStop.returns: `@id` is not declared",
        "nearStops: `X-Trace` is left out",
        "putTrip.via: `lng` and `lat` are a position",
        "Left out the tool `upload`: its body is not JSON",
        "Left out the tool `picture`: its reply is not JSON",
        "Left out the tool `odd`: a key inside its body",
    ],
)
def test_what_differs_is_said(imported, words):
    assert words in imported[0]


def test_each_method_has_its_effect(imported):
    effects = [imported[1][n].get("effect") for n in ("getStop", "addStop", "delete_stops_stop_id")]
    assert effects == [None, "write", "destructive"]


def test_the_service_gets_its_own_names_and_the_model_gets_places(imported, service):
    runner = imported[2]
    service.replies({"name": "Harbour", "at": SPOT, "driver": "Ann"})
    stop = ok(runner, "getStop", stop_id=7)["result"]
    assert (list(stop), service.heard[0].target) == (["name", "at"], "/stops/7")
    assert service.heard[0].headers["X-Key"] == "key-123456"
    here = ref(stop["at"]["ref"])
    ok(runner, "addStop", name="Mill", at=here)
    assert service.heard[1].body == {"name": "Mill", "at": SPOT}
    service.replies([])
    ok(runner, "nearStops", lines=["4", "5"], page_size=9, **{"from": here})
    sent = {"fromLon": "-3.19", "fromLat": "55.95", "lines": "4,5", "page[size]": "9"}
    assert dict(service.heard[0].query) == sent | {"format": "json"}
    assert runner.call("addStop", {"name": "Harbour"})["errors"][0]["code"] == "bad_length"


def test_geojson_whose_keys_are_not_listed_is_still_a_place(imported, service):
    service.replies({"features": [{"geometry": SPOT}]})
    (feature,) = ok(imported[2], "reach", minutes=[5, 10.5])["result"]["features"]
    assert "ref" in feature["geometry"]
    assert unquote(service.heard[0].target) == "/reach/5,10.5"
    service.replies({"geometry": SPOT})
    assert "ref" in ok(imported[2], "get_depot")["result"]["geometry"]


def test_only_some_operations(tmp_path):
    text = json.dumps(DOCUMENT)
    assert "did you mean `getStop`" in drafted(tmp_path, text, "--only", "getStops").stderr
    assert drafted(tmp_path, text, "--only", "getStop", "putTrip").exit_code == 0
    assert list(yaml.safe_load((tmp_path / "spec").read_text())["tools"]) == ["getStop", "putTrip"]


@pytest.mark.parametrize("text", ["", "[", "{", "swagger: '2.0'", "openapi: 3.0.3"])
def test_nothing_is_written_if_nothing_can_be_imported(tmp_path, text):
    assert drafted(tmp_path, text).exit_code != 0
    assert not (tmp_path / "spec").exists()


def damaged(node, rng):
    if rng.random() < 0.03:
        return rng.choice([None, 1, True, "", "{x}", [], [1], {}, {"$ref": "#/paths"}])
    if isinstance(node, dict):
        return {key: damaged(item, rng) for key, item in node.items()}
    return [damaged(item, rng) for item in node] if isinstance(node, list) else node


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_document_gives_a_draft_or_an_error(tmp_path, seed):
    if drafted(tmp_path, json.dumps(damaged(DOCUMENT, random.Random(seed)))).exit_code == 0:
        assert "0 errors" in cli("lint", tmp_path / "spec").stdout


@pytest.mark.slow
def test_pygeoapi_is_imported_and_called_with_no_editing(town, tmp_path):
    stored = json.loads((town / "hydrants.geojson").read_text())["features"]
    box = {"west": -3.195, "south": 55.947, "east": -3.19, "north": 55.95}
    inside = {
        each["properties"]["tag"]: each["geometry"]["coordinates"]
        for each in stored
        if shapely.box(*box.values()).contains(shapely.geometry.shape(each["geometry"]))
    }
    with real.pygeoapi(tmp_path, {"hydrants": (town / "hydrants.geojson", "tag")}) as url:
        assert drafted(tmp_path, httpx.get(f"{url}/openapi?f=json").text).exit_code == 0
        toolset = support.load(
            support.generate((tmp_path / "spec").read_text(), tmp_path / "tools")
        )
        with toolset.connect() as runner:
            found = ok(runner, "getHydrantsFeatures", bbox=box)["result"]
            seen = {each["id"]: each["geometry"] for each in found["features"]}
            assert {tag: [at["longitude"], at["latitude"]] for tag, at in seen.items()} == inside
            assert found["numberMatched"] == len(inside) > 1
            one = ok(runner, "getHydrantsFeature", featureId="H001")["result"]
            assert one["properties"] == stored[0]["properties"]
            assert "404" in runner.call("getHydrantsFeature", {"featureId": "none"})["message"]
            for name in ("getCollections", "getHydrantsQueryables", "getProcesses"):
                assert ok(runner, name)["result"]
            hello = ok(runner, "executeHelloJob", body={"inputs": {"name": "Ann"}})["result"]
            assert "Ann" in hello["value"]
