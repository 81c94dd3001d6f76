"""`definitions(cache=True)`, against the types of the providers' own SDKs."""

import json

import botocore.session
import pytest
from anthropic.types import ToolUnionParam
from botocore.validate import validate_parameters
from pydantic import TypeAdapter

import support
from geocontract import Scope

TOOLS = {
    "first": {"description": "Do it.", "parameters": {}},
    "second": {"description": "Do it.", "parameters": {}},
    "rare": {"description": "Do it.", "parameters": {}, "deferred": True},
}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    spec = f"{support.HEAD}tools: {json.dumps(TOOLS)}"
    return support.load(support.generate(spec, tmp_path_factory.mktemp("cache") / "generated"))


def marked(tools):
    return [tool["name"] for tool in tools if "cache_control" in tool]


def test_anthropic_has_it_on_the_last_tool_that_is_not_deferred(toolset):
    tools = toolset.definitions("anthropic", cache=True)
    (last,) = [tool for tool in tools if "cache_control" in tool]
    assert last == [tool for tool in tools if not tool.get("defer_loading")][-1]
    assert not marked(toolset.definitions("anthropic"))
    assert TypeAdapter(ToolUnionParam).validate_python(last)["cache_control"] == {
        "type": "ephemeral"
    }


def test_bedrock_has_a_cache_point(toolset):
    tools = toolset.definitions("bedrock", cache=True)
    assert tools == [*toolset.definitions("bedrock"), {"cachePoint": {"type": "default"}}]
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    validate_parameters({"tools": tools}, service.shape_for("ToolConfiguration"))


def test_the_others_need_none(toolset):
    assert toolset.definitions("openai-chat", cache=True) == toolset.definitions("openai-chat")


def test_it_follows_a_scope(toolset):
    handlers = dict.fromkeys(TOOLS, print)
    with toolset.connect(handlers=handlers, scope=lambda tools: Scope(tools=tools)) as runner:
        assert marked(runner.definitions("anthropic", ["first"], cache=True)) == ["first"]
        assert runner.definitions("bedrock", [], cache=True) == []
