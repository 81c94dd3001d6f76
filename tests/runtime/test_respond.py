"""`respond` on plain dicts: every provider's shape and spelling."""

import asyncio
import copy
import json
import subprocess
import sys

import pytest

from geocontract import GeocontractError
from runtime import shop, wire
from runtime.wire import NEAR, TOWN_HALL


def answer(runner, provider, arguments, tool="spatial_query"):
    if provider == "mcp":
        (result,) = runner.respond("mcp", {"name": tool, "arguments": arguments})
        return result["structuredContent"]
    messages = runner.respond(provider, wire.response(provider, [("a", tool, arguments)]))
    return wire.results(provider, messages)[0][1]


def faults(answered):
    return {error["field"]: error["code"] for error in answered.get("errors", [])}


@pytest.mark.parametrize("provider", wire.MODELS)
def test_bad_calls_among_parallel_ones_lose_nothing(provider, runner):
    calls = [
        ("e", "spatial_query", wire.spelt(provider, NEAR)),
        ("d", "spatial_query", wire.spelt(provider, wire.TOO_FAR)),
        ("c", "spatial_query", '{"layer": "hydr'),
        ("b", "drop_table", {}),
        ("a", "find_features", {"layer": "zoning", "limit": 2.0}),
    ]
    response = wire.response(provider, calls)
    before = copy.deepcopy(response)
    messages = runner.respond(provider, response)
    found = wire.results(provider, messages)
    assert [(call_id, faults(each)) for call_id, each in found] == [
        ("e", {}),
        ("d", {"radius_m": "out_of_range"}),
        ("c", {"arguments": "malformed_json"}),
        ("b", {"tool": "unknown_tool"}),
        ("a", {}),
    ]
    assert found[0][1] == runner.call("spatial_query", NEAR)
    assert found[-1][1]["returned"] == 2
    assert response == before
    assert asyncio.run(runner.arespond(provider, response)) == messages


@pytest.mark.parametrize("provider", wire.MODELS)
def test_a_failure_is_marked_and_the_next_call_runs(provider, demo, town):
    calls = [(layer, "find_features", {"layer": layer}) for layer in ("parcels", "zoning")]
    with demo.connect(town, authorize=lambda asked: asked.layers == asked.context) as runner:
        messages = runner.respond(provider, wire.response(provider, calls), context={"zoning"})
    assert [each["status"] for _, each in wire.results(provider, messages)] == ["failed", "ok"]


@pytest.mark.parametrize("provider", wire.MODELS)
def test_a_turn_with_no_calls_gets_no_messages(provider, runner):
    assert runner.respond(provider, wire.response(provider, [])) == []


def test_a_blocked_prompt_gets_no_messages(runner):
    assert runner.respond("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}) == []
    assert runner.respond("gemini", {"candidates": [{"finishReason": "SAFETY"}]}) == []


@pytest.mark.parametrize("provider", [*wire.MODELS, "mcp"])
def test_only_its_own_spelling_is_undone_for_a_provider(provider, runner):
    nulls = faults(answer(runner, provider, NEAR | {"limit": None}))
    assert nulls == ({} if provider.startswith("openai") else {"limit": "wrong_type"})
    text = faults(answer(runner, provider, NEAR | {"region": TOWN_HALL | {"epsg": "4326"}}))
    assert text == ({} if provider == "gemini-openapi" else {"region.epsg": "not_in_enum"})


@pytest.mark.parametrize(
    ("provider", "change", "expected"),
    [
        ("openai-chat", {"layer": None}, {"layer": "not_in_enum"}),
        ("openai-chat", {"colour": None}, {"colour": "unknown_field"}),
        ("openai-chat", {"radius_m": None}, {"radius_m": "rule"}),
        ("gemini-openapi", {"limit": "5"}, {"limit": "wrong_type"}),
        ("gemini-openapi", {"region": TOWN_HALL | {"epsg": "1"}}, {"region.epsg": "not_in_enum"}),
    ],
)
def test_undoing_a_spelling_mends_nothing_else(provider, change, expected, runner):
    assert faults(answer(runner, provider, NEAR | change)) == expected


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses"])
def test_a_repeated_key_is_not_lost_in_undoing_a_spelling(provider, runner):
    twice = '{"layer": "roads", "layer": "parcels", "limit": null}'
    found = answer(runner, provider, twice, "find_features")
    assert faults(found) == {"arguments": "malformed_json"}


def test_one_call_may_be_spelt_as_a_provider_asks(runner):
    sent = wire.spelt("openai-chat", NEAR)
    assert faults(runner.call("spatial_query", sent))["limit"] == "wrong_type"
    expected = runner.call("spatial_query", NEAR)
    assert runner.call("spatial_query", sent, provider="openai-chat") == expected
    assert asyncio.run(runner.acall("spatial_query", sent, provider="openai-chat")) == expected


def test_spelling_is_undone_in_the_applications_own_tools(toolsets):
    ring = [[0, 50], [1, 50], [1, 51], [0, 50]]
    area = {"type": "Polygon", "coordinates": [ring], "epsg": 4326}
    nested = {"depot": {"code": "EDI", "open_on_sundays": None}, "area": area, "buffer_m": None}
    mail = {"to": ["a@example.com"], "subject": "4", "body": "5", "priority": "4"}
    handlers = shop.handlers | {"send_email": lambda sent, _: [sent.subject, sent.priority]}
    with toolsets("backoffice").connect(handlers=handlers) as runner:
        depot = answer(runner, "openai-chat", nested, "set_delivery_area")["result"]["depot"]
        assert depot == {"code": "EDI", "open_on_sundays": False}
        assert answer(runner, "gemini-openapi", mail, "send_email")["result"] == ["4", 4]


@pytest.mark.parametrize(
    ("provider", "key"), [("anthropic", "stop_reason"), ("bedrock", "stopReason")]
)
def test_a_call_cut_off_by_the_token_limit_does_not_run(provider, key, runner):
    # Without the filter that was to follow, this call is valid and its answer is wrong.
    calls = [(call_id, "find_features", {"layer": "zoning"}) for call_id in "ab"]
    messages = runner.respond(provider, wire.response(provider, calls) | {key: "max_tokens"})
    found = [faults(each) for _, each in wire.results(provider, messages)]
    assert found == [{"arguments": "malformed_json"}] * 2


@pytest.mark.parametrize(
    ("provider", "sent"),
    [("gemini", None), ("openai-chat", ""), ("openai-responses", ""), ("mistral", " ")],
)
def test_absent_arguments_are_an_empty_object(provider, sent, runner):
    assert answer(runner, provider, sent, "describe_layers")["status"] == "ok"
    assert faults(answer(runner, provider, sent, "find_features")) == {"layer": "missing"}


def test_mistral_may_send_an_object(runner):
    call = {"id": "a", "function": {"name": "spatial_query", "arguments": NEAR}}
    (message,) = runner.respond("mistral", {"choices": [{"message": {"tool_calls": [call]}}]})
    assert json.loads(message["content"])["matched"] == wire.MATCHED


def test_tools_that_the_provider_runs_are_passed_over(runner):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    assert runner.respond("anthropic", {"content": [search]}) == []
    assert runner.respond("openai-responses", {"output": [{"type": "web_search_call"}]}) == []


def test_a_whole_mcp_request_is_answered(runner):
    request = {"method": "tools/call", "params": {"name": "spatial_query", "arguments": NEAR}}
    (result,) = runner.respond("mcp", request)
    assert result["isError"] is False
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]


@pytest.mark.parametrize("provider", [*wire.MODELS, "mcp"])
def test_what_is_not_the_providers_response_is_an_error(provider, runner):
    def family(name):
        return "openai-chat" if name in ("mistral", "ollama") else wire.SHAPES.get(name, name)

    call = [("a", "spatial_query", NEAR)]
    others = [wire.response(p, call) for p in wire.MODELS if family(p) != family(provider)]
    chunk = {"choices": [{"index": 0, "delta": {"tool_calls": []}}]}
    for response in [*others, chunk, None, "text", {}, [], {"choices": 1, "candidates": 1}]:
        with pytest.raises(GeocontractError, match="not a whole response"):
            runner.respond(provider, response)


def test_an_unknown_provider_is_named(runner):
    with pytest.raises(GeocontractError, match=r"`antropic` is not among.*anthropic"):
        runner.respond("antropic", {})


def test_a_string_for_an_object_is_parsed_only_on_request(demo, town, runner):
    tags = [{"field": "tag", "op": "in", "value": '["H041"]'}]
    sent = NEAR | {"region": json.dumps(TOWN_HALL), "where": json.dumps(tags)}
    refused = runner.call("spatial_query", sent)
    assert faults(refused) == {"region": "stringified", "where": "stringified"}
    with demo.connect(town, decode_stringified=True) as lenient:
        found = lenient.call("spatial_query", sent)
        assert [feature["tag"] for feature in found["features"]] == ["H041"]
        noted = {note["message"].split()[0] for note in found["notes"]}
        assert noted == {"region", "where", "where[0].value"}

        text = [{"field": "tag", "op": "eq", "value": '["H041"]'}]
        assert lenient.call("spatial_query", NEAR | {"where": text})["arguments"]["where"] == text
        assert faults(lenient.call("spatial_query", NEAR | {"limit": "5"})) == {
            "limit": "wrong_type"
        }


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("gemini-openapi", NEAR | {"region": json.dumps(TOWN_HALL | {"epsg": "4326"})}),
        ("openai-chat", json.dumps(json.dumps(NEAR | {"limit": None}))),
    ],
)
def test_spelling_is_undone_inside_such_a_string(provider, sent, demo, town, runner):
    assert [*faults(answer(runner, provider, sent)).values()] == ["stringified"]
    with demo.connect(town, decode_stringified=True) as lenient:
        assert answer(lenient, provider, sent)["matched"] == wire.MATCHED


@pytest.mark.slow
def test_no_sdk_is_imported(project):
    code = f"""
import sys
from generated import toolset

for provider, response in {[(p, wire.response(p, [("a", "x", {})])) for p in wire.MODELS]}:
    assert toolset.connect("data").respond(provider, response)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    sdks = {"openai", "anthropic", "google.genai", "botocore", "mistralai", "ollama", "mcp"}
    assert "geocontract.runtime.provider_messages" in loaded
    assert not sdks & set(loaded)
