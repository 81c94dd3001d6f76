"""How much room the built-in tools of format 2 take, and what gives way if it runs out."""

import json

import jsonschema
import pytest

import support
from geocontract.runtime import instructions
from support import cli, faults, files_of

HEAD = support.HEAD.replace("format: 1", "format: 2")


def size(value):
    return len(json.dumps(value, separators=(",", ":")).encode())


def schemas(definitions):
    for entry in definitions[0].get("functionDeclarations", definitions):
        tool = entry.get("function") or entry.get("toolSpec") or entry
        keys = ("parameters", "parametersJsonSchema", "input_schema", "inputSchema")
        yield next(tool[key] for key in keys if key in tool)


def catalogue(layer_name, shares_fields):
    def fields(layer):
        names = (f"attribute_{n if shares_fields else 30 * layer + n}" for n in range(30))
        kinds = ["string", "number", "date"] * 10
        return {name: {"type": kind} for name, kind in zip(names, kinds, strict=True)}

    place = {"description": "A layer.", "geometry": "polygon", "epsg": 4326, "extent": [1, 2, 3, 4]}
    layers = {f"{layer_name}_{n}": place | {"fields": fields(n)} for n in range(50)}
    return f"{HEAD}layers: {json.dumps(layers)}"


def test_the_seven_cambridge_tools_are_small(toolsets):
    keys = ("name", "description", "inputSchema")
    tools = [{key: tool[key] for key in keys} for tool in toolsets("cambridge2").definitions("mcp")]
    assert len(tools) == 7
    assert size(tools) <= 17_500


@pytest.mark.parametrize(
    ("layer_name", "shares_fields", "lists_layers"),
    [
        pytest.param("zone", False, True, marks=pytest.mark.slow),
        pytest.param("zone", True, True, marks=pytest.mark.slow),
        ("residential_parking_permit_zone", True, False),
    ],
)
def test_no_schema_grows_past_the_limit(tmp_path, layer_name, shares_fields, lists_layers):
    out = support.generate(catalogue(layer_name, shares_fields), tmp_path / "generated")
    for path in (out / "providers").iterdir():
        assert max(map(size, schemas(json.loads(path.read_text())))) <= 4_800, path.name
    toolset = support.load(out)
    query = toolset.definitions("mcp")[1]["inputSchema"]["properties"]
    assert ("enum" in query["layer"]) == lists_layers
    assert "describe_layers lists the fields" in json.dumps(query["where"])
    assert "Required when predicate is dwithin" in query["radius_m"]["description"]
    wrong = {"layer": f"{layer_name}_0", "where": [{"field": "nope", "op": "eq", "value": 1}]}
    assert faults(toolset, "find_features", wrong) == {"where[0].field": "not_in_enum"}
    assert faults(toolset, "find_features", {"layer": "nope"}) == {"layer": "not_in_enum"}


RING = [[-71.11, 42.36], [-71.1, 42.36], [-71.1, 42.37], [-71.11, 42.36]]
SHAPES = {"Point": RING[0], "LineString": RING, "Polygon": [RING], "MultiPolygon": [[RING]]}


@pytest.mark.parametrize("kind", SHAPES)
def test_the_short_geometry_takes_every_shape_and_the_validator_only_the_right_one(toolsets, kind):
    toolset = toolsets("cambridge2")
    short = toolset.definitions("mcp")[1]["inputSchema"]
    for nested_as, coordinates in SHAPES.items():
        region = {"type": kind, "coordinates": coordinates, "epsg": 4326}
        call = {"layer": "schools", "predicate": "intersects", "region": region}
        jsonschema.validate(call, short)
        wrong = {} if nested_as == kind else {"region.coordinates": "wrong_type"}
        assert faults(toolset, "spatial_query", call) == wrong


def test_tools_with_no_room_are_emitted_without_strict_and_named(tmp_path):
    done = cli("generate", support.spec_path("cambridge2"), "--out", tmp_path / "out")
    tools = json.loads((tmp_path / "out/providers/anthropic-strict.json").read_text())
    strict = [tool["input_schema"] for tool in tools if tool.get("strict")]
    loose = [tool for tool in tools if "strict" not in tool]
    assert 0 < len(loose) == 7 - len(strict) < 7
    named = ", ".join(tool["name"] for tool in loose)
    assert f"anthropic-strict: emitted without strict: {named}\n" in done.stdout
    assert "openai" not in done.stdout
    assert sum(len(each["properties"]) - len(each["required"]) for each in strict) <= 24
    # What a strict tool leaves to its description is in the schema again.
    assert loose[0]["input_schema"]["properties"]["limit"]["maximum"] == 200


def test_a_tool_past_a_limit_of_strict_mode_costs_only_itself():
    many = f"{{n: {{type: integer, values: {list(range(1001))}}}}}"
    spec = f"{HEAD}tools: {{big: {{parameters: {many}}}, small: {{parameters: {{}}}}}}"
    files = files_of(spec)
    assert [t["strict"] for t in json.loads(files["providers/openai-responses.json"])] == [
        False,
        True,
    ]
    chat = json.loads(files["providers/openai-chat.json"])
    assert ["strict" in tool["function"] for tool in chat] == [False, True]


def test_a_servers_instructions_are_short_where_a_tool_tells_the_rest(toolsets):
    toolset = toolsets("cambridge2")
    surface = toolset._contents.surface
    assert len(toolset.prompt) > 2_000
    for prompt in (toolset.prompt, "Many words. " * 900 + toolset.prompt):
        said = instructions.of(prompt, surface)
        assert len(said) < 2_000
        assert said.startswith(prompt[:300])
        assert "Call describe_layers" in said
    five = toolsets("cambridge")._contents.surface
    assert instructions.of(toolset.prompt, five) == toolset.prompt
