"""Each provider's file against rules restated here, its SDK's own types, and a grammar compiler.

None of this proves that a provider accepts a file; it only catches what is known to be refused.
"""

import copy
import json
import re

import anthropic.types
import botocore.session
import botocore.validate
import jsonschema
import llguidance
import mcp_types
import ollama
import openai.lib._pydantic
import openai.types.chat
import openai.types.responses
import pytest
from google.genai import interactions
from google.genai import types as genai
from mistralai.client import models as mistral
from pydantic import ConfigDict, TypeAdapter

import support
from support import HEAD, files_of

BASIC = {"type", "description", "enum", "properties", "required", "items", "anyOf"}
BOUNDS = {"minimum", "maximum", "minItems", "maxItems"}
LENGTHS = {"minLength", "maxLength"}
WIDE = {"exclusiveMinimum", "exclusiveMaximum", "minProperties", "maxProperties"}
FULL = BASIC | BOUNDS | LENGTHS | WIDE | {"pattern", "format", "default", "additionalProperties"}
KEYWORDS = {
    "openai-chat": FULL - LENGTHS - {"default"},
    "openai-responses": FULL - LENGTHS - {"default"},
    "anthropic": FULL,
    "anthropic-strict": FULL - BOUNDS - LENGTHS - WIDE | {"minItems"},
    "gemini": FULL,
    "gemini-openapi": FULL - WIDE - {"additionalProperties"} | {"nullable"},
    "bedrock": FULL,
    "mistral": FULL,
    "ollama": BASIC,
    "mcp": FULL,
}
STRICT = ("openai-chat", "openai-responses", "anthropic-strict")
SCHEMA_KEYS = ("parameters", "parametersJsonSchema", "input_schema", "inputSchema")
MADE_UP = ("formats", "notify", "store")
EMPTY = {"type": "object", "properties": {}}


@pytest.fixture(params=["demo", "cambridge", "cambridge2", "awkward", "wide"])
def name(request):
    return request.param


@pytest.fixture(params=KEYWORDS)
def provider(request):
    return request.param


@pytest.fixture
def definitions(toolsets, name, provider):
    return toolsets(name).definitions(provider)


def unwrapped(definitions):
    for entry in definitions[0].get("functionDeclarations", definitions):
        tool = entry.get("function") or entry.get("toolSpec") or entry
        schema = next((tool[key] for key in SCHEMA_KEYS if key in tool), EMPTY)
        yield tool, schema.get("json", schema)


def nodes(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]:
        yield from nodes(inner)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from nodes(schema[key])


def as_json_schema(schema):
    """Gemini's OpenAPI subset spells types in capitals and every enumeration as text."""
    schema = copy.deepcopy(schema)
    for node in nodes(schema):
        if node.get("format") == "enum":
            node["type"] = "string"
            del node["format"]
        if isinstance(node.get("type"), str):
            node["type"] = node["type"].lower()
        if node.pop("nullable", False):
            node["type"] = [node["type"], "null"]
    return schema


def test_rules(definitions, provider):
    for tool, schema in unwrapped(definitions):
        assert re.fullmatch(r"[A-Za-z][\w-]{0,63}", tool["name"])
        assert 0 < len(tool["description"]) <= 1024
        assert schema["type"].lower() == "object"
        is_loose = provider in STRICT and not tool.get("strict")
        for node in nodes(schema):
            assert node.keys() <= (FULL if is_loose else KEYWORDS[provider])
            is_any = node.get("description") == "Any JSON value." and provider != "gemini-openapi"
            assert "type" in node or "anyOf" in node or (is_any and not tool.get("strict"))
            is_array = "array" in str(node.get("type")).lower() and "anyOf" not in node
            assert ("items" in node) == is_array
            if is_loose:
                continue
            if provider in STRICT:
                assert node.get("additionalProperties", "properties" in node) is False
            if provider.startswith("openai"):
                assert node.get("required", []) == list(node.get("properties", []))
                assert node.get("format") != "uri"
            if provider == "anthropic-strict":
                assert node.get("minItems", 0) <= 1
                assert "\\b" not in node.get("pattern", "")
            if provider == "gemini-openapi":
                assert "anyOf" not in node or len(node) == 1
                assert node.get("type") != "OBJECT" or node["properties"] or node is schema
                assert all(isinstance(value, str) for value in node.get("enum", []))
            if provider == "bedrock":
                assert abs(node.get("maximum", 0)) < 2**31
                assert schema.keys() <= {"type", "properties", "required"}


def test_the_example_is_valid_in_the_providers_own_schema(definitions):
    for tool, schema in unwrapped(definitions):
        in_words = map(json.loads, tool["description"].split("Example: ")[1:])
        examples = [*tool.get("input_examples", ()), *in_words]
        assert len(examples) == (tool["name"] not in MADE_UP)
        for example in examples:
            jsonschema.validate(example, as_json_schema(schema))


def test_a_grammar_can_be_compiled(definitions):
    for _, schema in unwrapped(definitions):
        plain = as_json_schema(schema)
        for node in nodes(plain):
            # The awkward spec has these two on purpose, and they are beyond llguidance.
            if "\\b" in node.get("pattern", "") or node.get("maximum", 0) > 2**53:
                node.pop("pattern", None), node.pop("maximum", None)
        grammar = llguidance.LLMatcher.grammar_from_json_schema(plain)
        assert llguidance.LLMatcher.validate_grammar(grammar) == ""


def test_the_sdks_own_types(definitions, provider):
    typed_dicts = {
        "openai-chat": openai.types.chat.ChatCompletionFunctionToolParam,
        "openai-responses": openai.types.responses.FunctionToolParam,
        "anthropic": anthropic.types.ToolParam,
        "anthropic-strict": anthropic.types.ToolParam,
    }
    if provider in typed_dicts:
        adapter = TypeAdapter(list[typed_dicts[provider]], config=ConfigDict(extra="allow"))
        checked = adapter.validate_python(definitions)
        assert all(tool.keys() <= typed_dicts[provider].__annotations__.keys() for tool in checked)
    elif provider == "bedrock":
        model = botocore.session.Session().get_service_model("bedrock-runtime")
        shape = model.shape_for("ToolConfiguration")
        assert (
            not botocore.validate.ParamValidator()
            .validate({"tools": definitions}, shape)
            .has_errors()
        )
    else:
        models = {"mistral": mistral.Tool, "ollama": ollama.Tool, "mcp": mcp_types.Tool}
        assert all(models.get(provider, genai.Tool).model_validate(tool) for tool in definitions)
    if provider.startswith("openai"):
        for schema in (schema for tool, schema in unwrapped(definitions) if tool.get("strict")):
            strict = copy.deepcopy(schema)
            assert (
                openai.lib._pydantic._ensure_strict_json_schema(strict, path=(), root=strict)
                == schema
            )


def test_a_dropped_constraint_is_put_in_words(definitions, packages, name):
    for tool, schema in unwrapped(definitions):
        canonical = json.loads((packages(name) / f"schemas/{tool['name']}.json").read_text())
        for parameter, expected in canonical["properties"].items():
            carried = json.dumps(schema["properties"][parameter])
            # Coordinates are described as positions, lines and rings.
            coordinates = [
                inner
                for node in nodes(expected)
                for inner in nodes(node.get("properties", {}).get("coordinates", {}))
                if inner
            ]
            assert not coordinates or "A position is [x, y]" in carried
            for node in nodes(expected):
                for keyword in () if node in coordinates else (BOUNDS | LENGTHS) & node.keys():
                    assert re.search(rf"(?<![\d.]){node[keyword]}(?!\d)", carried), parameter


def test_what_the_ollama_client_keeps_still_describes_the_region(toolsets):
    sent = ollama.Tool.model_validate(toolsets("cambridge").definitions("ollama")[1])
    region = sent.model_dump(exclude_none=True)["function"]["parameters"]["properties"]["region"]
    assert region["type"] == "object"
    assert all(word in region["description"] for word in ("Reference", "coordinates", "2249"))


def test_the_interactions_file_fits_its_sdk(toolsets):
    demo = toolsets("demo")
    (declared,) = demo.definitions("gemini")
    tools = demo.definitions("gemini-interactions")
    for tool, expected in zip(tools, declared["functionDeclarations"], strict=True):
        assert interactions.Function.model_validate(tool).model_dump(exclude_none=True) == tool
        assert (tool["name"], tool["description"]) == (expected["name"], expected["description"])
        assert tool["parameters"] == expected["parametersJsonSchema"]


def test_a_region_says_its_type_and_axis_order_wherever_it_can(toolsets, provider):
    tool, schema = list(unwrapped(toolsets("cambridge").definitions(provider)))[1]
    assert "[x, y]: longitude first" in tool["description"]
    allows_type = provider not in (*STRICT, "gemini-openapi")
    assert schema["properties"]["region"].get("type") == ("object" if allows_type else None)


def test_null_is_never_listed_beside_two_types_for_anthropic(toolsets):
    level = toolsets("wide").definitions("anthropic-strict")[2]["input_schema"]["properties"][
        "level"
    ]
    assert level["anyOf"] == [{"type": "string", "enum": ["low", "high"]}, {"type": "null"}]
    assert "type" not in level


def test_what_the_ollama_client_keeps_still_describes_unions_and_rules(toolsets):
    sent = ollama.Tool.model_validate(toolsets("wide").definitions("ollama")[1])
    kept = sent.model_dump(exclude_none=True)["function"]["parameters"]["properties"]
    assert kept["site"]["type"] == ["string", "object"]
    assert all(word in kept["site"]["description"] for word in ("parcels:ID", "west", "-90 to 90"))
    assert "Give exactly one of email and phone." in kept["contact"]["description"]


DEFERRED = f"""{HEAD}providers: [{", ".join(KEYWORDS)}, gemini-interactions]
tools:
  often: {{parameters: {{}}, returns: {{type: integer}}}}
  seldom: {{parameters: {{}}, deferred: true}}
"""
TAKE_DEFERRED = {
    "anthropic": anthropic.types.ToolUnionParam,
    "anthropic-strict": anthropic.types.ToolUnionParam,
    "openai-responses": openai.types.responses.ToolParam,
    "gemini-interactions": interactions.Tool,
}


@pytest.mark.parametrize("provider", [*KEYWORDS, "gemini-interactions"])
def test_a_deferred_tool_comes_with_the_search_that_loads_it(provider):
    path = f"providers/{provider}.json"
    text, plain = (files_of(DEFERRED.replace("true", mark))[path] for mark in ("true", "false"))
    if provider not in TAKE_DEFERRED:
        assert text == plain
        return
    often, seldom, search = json.loads(text)
    assert seldom.pop("defer_loading") is True
    assert [often, seldom] == json.loads(plain)
    assert search["type"].startswith("tool_search")
    adapter = TypeAdapter(TAKE_DEFERRED[provider])
    for tool in json.loads(text):
        # A key that the SDK lacks would be dropped.
        assert adapter.dump_python(adapter.validate_python(tool)).keys() >= tool.keys()


@pytest.mark.parametrize(
    ("provider", "key"), [("openai-responses", "output_schema"), ("gemini", "responseJsonSchema")]
)
def test_an_output_schema_takes_the_answers_and_no_others(tmp_path, provider, key):
    toolset = support.load(support.generate(DEFERRED, tmp_path / "generated"))
    schema = next(unwrapped(toolset.definitions(provider)))[0][key]
    with toolset.connect(handlers=dict.fromkeys(["often", "seldom"], lambda *_: 7)) as runner:
        right, wrong = runner.call("often", {}), runner.call("often", {"more": 1})
    jsonschema.validate(right, schema)
    jsonschema.validate(wrong, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid(right | {"result": "seven"})
