"""What a turn's stop reason means, for every reason that each SDK's own types list."""

import asyncio
import json
from types import SimpleNamespace
from typing import Literal, get_args, get_origin

import botocore.session
import botocore.validate
import pytest

import support
from geocontract import GeocontractError, IncompleteTurn
from runtime import shop, wire

MAIL = {"to": ["a@example.com"], "subject": "Hello", "template": "shipped"}
CALL = [("a", "send_email", MAIL)]

# The calls run.
RUN = "run"
# They are answered without running: with a rejection, which the model may correct, or for good.
RETRY, REFUSE = "answer without running, and go on", "answer without running, and stop"
# Not a finished turn: it is sent back as it is, or it has yet to arrive.
RESUME, WAIT = "not a finished turn, so go on", "not a finished turn, so wait"

GEMINI_REFUSALS = """FINISH_REASON_UNSPECIFIED SAFETY RECITATION LANGUAGE OTHER BLOCKLIST SPII
    PROHIBITED_CONTENT IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_OTHER NO_IMAGE IMAGE_RECITATION
    UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS MISSING_THOUGHT_SIGNATURE MALFORMED_RESPONSE ESCALATION
    PUP_LIMITED_DISABLED MODEL_ARMOR"""
CLASSES = {
    "openai-chat": {
        RUN: "stop tool_calls function_call",
        RETRY: "length",
        REFUSE: "content_filter",
    },
    "openai-responses": {
        RUN: "completed",
        RETRY: "incomplete max_output_tokens",
        REFUSE: "failed cancelled max_messages content_filter steered reasoning_deadline_exceeded",
        WAIT: "queued in_progress",
    },
    "anthropic": {
        RUN: "end_turn stop_sequence tool_use",
        RETRY: "max_tokens model_context_window_exceeded",
        REFUSE: "refusal schema_enforcement_failed server_timeout",
        RESUME: "pause_turn compaction",
    },
    "gemini": {
        RUN: "STOP",
        RETRY: "MAX_TOKENS MALFORMED_FUNCTION_CALL",
        REFUSE: GEMINI_REFUSALS,
        WAIT: "CONTINUATION",
    },
    "gemini-interactions": {
        RUN: "completed requires_action",
        RETRY: "incomplete",
        REFUSE: "failed cancelled budget_exceeded idle",
        WAIT: "queued in_progress requires_continuation",
    },
    "bedrock": {
        RUN: "end_turn tool_use stop_sequence",
        RETRY: "max_tokens model_context_window_exceeded malformed_tool_use",
        REFUSE: "guardrail_intervened content_filtered malformed_model_output",
    },
    "mistral": {RUN: "stop tool_calls", RETRY: "length model_length", REFUSE: "error"},
    # Its SDK types the reason as any text.
    "ollama": {RUN: "stop", RETRY: "length", REFUSE: "load unload"},
}
CASES = [
    (provider, reason, expected)
    for provider, classes in CLASSES.items()
    for expected, reasons in [*classes.items(), (REFUSE, "a_new_reason")]
    for reason in reasons.split()
]


def literals(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return set().union(*map(literals, get_args(annotation)))


def bedrock_shape(name):
    return botocore.session.Session().get_service_model("bedrock-runtime").shape_for(name)


def test_every_reason_of_every_sdk_is_classed():
    from anthropic.types import StopReason
    from anthropic.types.beta import BetaStopReason
    from google.genai import interactions, types
    from mistralai.client.models import ChatCompletionChoice
    from openai.types.chat.chat_completion import Choice
    from openai.types.responses import ResponseFunctionToolCall
    from openai.types.responses.response import IncompleteDetails, Response

    def of(model, name):
        return literals(model.model_fields[name].annotation)

    listed = {
        "openai-chat": of(Choice, "finish_reason"),
        "openai-responses": of(Response, "status")
        | of(IncompleteDetails, "reason")
        | of(ResponseFunctionToolCall, "status"),
        "anthropic": literals(StopReason) | literals(BetaStopReason),
        "gemini": {reason.value for reason in types.FinishReason},
        "gemini-interactions": of(interactions.Interaction, "status"),
        "bedrock": set(bedrock_shape("StopReason").enum),
        "mistral": of(ChatCompletionChoice, "finish_reason"),
    }
    assert listed == {name: set(" ".join(CLASSES[name].values()).split()) for name in listed}


@pytest.fixture
def sent():
    return []


@pytest.fixture(scope="module")
def backoffice(tmp_path_factory):
    spec = support.spec_text("backoffice") + f"providers: {[*wire.MODELS, 'bedrock-text']}\n"
    return support.load(support.generate(spec, tmp_path_factory.mktemp("turns") / "generated"))


@pytest.fixture
def mailer(sent, backoffice):
    handlers = shop.handlers | {"send_email": lambda arguments, _: sent.append(arguments.subject)}
    with backoffice.connect(handlers=handlers) as runner:
        yield runner


def finished(runner, provider, response):
    try:
        return runner.finished(provider, response)
    except IncompleteTurn as error:
        return error.reason


@pytest.mark.parametrize(("provider", "reason", "expected"), CASES)
def test_only_a_normal_stop_runs_a_call(provider, reason, expected, mailer, sent):
    calls = [*CALL, ("b", "send_email", MAIL)]
    called, silent = (wire.response(provider, each, stop=reason) for each in (calls, []))
    answers = wire.results(provider, mailer.respond(provider, called))
    assert sent == ["Hello"] * 2 * (expected == RUN)
    status = {RUN: "ok", RETRY: "rejected"}.get(expected, "failed")
    assert [(i, answer["status"]) for i, answer in answers] == [("a", status), ("b", status)]
    assert expected == RUN or all(f"`{reason}`" in json.dumps(answer) for _, answer in answers)
    assert mailer.respond(provider, silent) == []
    assert (finished(mailer, provider, called), finished(mailer, provider, silent)) == {
        RUN: (False, True),
        RETRY: (False, reason),
        RESUME: (False, False),
    }.get(expected, (reason, reason))


@pytest.mark.parametrize("provider", CLASSES)
def test_a_call_runs_if_no_reason_is_given(provider, mailer, sent):
    mailer.respond(provider, wire.response(provider, CALL, stop=None))
    assert sent == ["Hello"]


def test_a_reason_may_be_a_member_of_the_sdks_enumeration(mailer, sent):
    from google.genai.types import GenerateContentResponse

    for reason in ("SAFETY", "STOP"):
        parsed = GenerateContentResponse.model_validate(wire.response("gemini", CALL, stop=reason))
        mailer.respond("gemini", parsed)
        assert (len(sent), finished(mailer, "gemini", parsed)) in [(0, "SAFETY"), (1, False)]
    assert sent == ["Hello"]


def test_other_signs_of_a_turn_that_is_not_whole(mailer, sent):
    item = wire.response("openai-responses", CALL)
    item["output"][-1]["status"] = "incomplete"
    chunk = wire.response("ollama", CALL, stop=None) | {"done": False}
    streamed = wire.response("gemini", CALL, stop=None)
    streamed["candidates"][0]["content"]["parts"][-1]["functionCall"]["willContinue"] = True
    for provider, response in [("openai-responses", item), ("ollama", chunk), ("gemini", streamed)]:
        ((_, answer),) = wire.results(provider, mailer.respond(provider, response))
        assert answer["status"] != "ok"
    assert sent == []


@pytest.mark.parametrize(
    ("provider", "response", "reason"),
    [
        (
            "ollama",
            {"message": {"role": "assistant", "content": "Th"}, "done": False},
            "in_progress",
        ),
        ("gemini", {"promptFeedback": {"blockReason": "JAILBREAK"}}, "JAILBREAK"),
        ("gemini", {"candidates": []}, "no_candidates"),
        ("gemini-interactions", {"status": "failed"}, "failed"),
        ("openai-chat", {"role": "assistant", "content": None, "refusal": "No."}, "refusal"),
        (
            "openai-responses",
            {"output": [{"type": "message", "content": [{"type": "refusal"}]}]},
            "refusal",
        ),
    ],
)
def test_a_turn_with_no_answer_is_not_finished(provider, response, reason, mailer):
    assert mailer.respond(provider, response) == []
    assert finished(mailer, provider, response) == reason


def test_a_call_that_did_not_run_is_logged(toolsets, tmp_path):
    log = tmp_path / "calls.jsonl"
    with toolsets("backoffice").connect(handlers=shop.handlers, log=log) as runner:
        runner.respond("anthropic", wire.response("anthropic", CALL, stop="refusal"))
    line = json.loads(log.read_text())
    assert (line["status"], line["code"], line["arguments"]) == ("failed", "denied", MAIL)


@pytest.mark.parametrize("provider", ["openai-chat", "anthropic"])
def test_a_langchain_message_is_answered(provider, mailer, sent):
    from langchain_core.messages import AIMessage, AIMessageChunk, convert_to_messages

    good = {"id": "a", "name": "send_email", "args": MAIL}
    bad = {"id": "b", "name": "send_email", "args": '{"to": '}
    message = AIMessage("", tool_calls=[good], invalid_tool_calls=[bad])
    results = mailer.respond(provider, message)
    found = [(call_id, answer["status"]) for call_id, answer in wire.results(provider, results)]
    assert found == [("a", "ok"), ("b", "rejected")]
    assert convert_to_messages(results)

    refused = AIMessage("", tool_calls=[good], response_metadata={"stop_reason": "refusal"})
    chunk = AIMessageChunk("", tool_call_chunks=[good | {"args": json.dumps(MAIL), "index": 0}])
    assert mailer.respond(provider, refused) and mailer.respond(provider, chunk)
    assert sent == ["Hello"]


def test_of_mistrals_several_messages_the_open_calls_are_answered(mailer, sent):
    from mistralai.client.models import ChatCompletionResponse

    response = wire.response("mistral", [("done", "web_search", {})])
    (choice,), (last,) = response["choices"], wire.response("mistral", CALL)["choices"]
    ran = {"role": "tool", "tool_call_id": "done", "content": "found"}
    choice["messages"] = [choice.pop("message"), ran, last["message"]]
    for form in (response, ChatCompletionResponse.model_validate(response)):
        assert [each["tool_call_id"] for each in mailer.respond("mistral", form)] == ["a"]
    assert sent == ["Hello"] * 2


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        ("openai-chat", {"tool_calls": [{"id": "a", "name": "send_email", "args": MAIL}]}),
        ("openai-chat", {"role": "assistant", "function_call": {"name": "send_email"}}),
        ("openai-chat", wire.response("gemini", CALL)["candidates"][0]["content"]),
        ("openai-chat", wire.response("bedrock", CALL)["output"]),
        ("openai-chat", {"message": "Rate limit exceeded"}),
        ("anthropic", wire.response("bedrock", CALL)["output"]["message"]),
        ("anthropic", wire.response("mistral", CALL, [])["choices"][0]["message"]),
    ],
)
def test_a_call_in_another_shape_is_an_error_and_never_dropped(provider, response, mailer):
    with pytest.raises(GeocontractError, match=r"not a whole response|deprecated"):
        mailer.respond(provider, response)


def test_calls_that_are_not_ours_are_left_alone(mailer, sent):
    bedrock, responses, anthropic = (
        wire.response(provider, CALL) for provider in ("bedrock", "openai-responses", "anthropic")
    )
    bedrock["output"]["message"]["content"][-1]["toolUse"]["type"] = "server_tool_use"
    responses["output"][-1]["namespace"] = "crm"
    anthropic["content"][-1]["toolset_name"] = "browser"
    custom = {"tool_calls": [{"id": "a", "type": "custom", "custom": {"name": "send_email"}}]}
    assert mailer.respond("bedrock", bedrock) == []
    others = {"openai-responses": responses, "anthropic": anthropic, "openai-chat": custom}
    for provider, response in others.items():
        assert mailer.respond(provider, response) == []
        assert not mailer.finished(provider, response), "the application has a call to answer"
    assert sent == []


@pytest.mark.parametrize("namespace", ["backoffice", "send_email"])
def test_a_result_repeats_the_caller_and_namespace(namespace, mailer, sent):
    from openai.types.responses import Response

    echoed = {"namespace": namespace, "caller": {"type": "program", "caller_id": "p"}}
    response = wire.response("openai-responses", CALL)
    response["output"][-1] |= echoed
    for form in (response, Response.construct(**response)):
        (result,) = mailer.respond("openai-responses", form)
        assert result.items() >= echoed.items()
    assert sent == ["Hello"] * 2


def test_an_interaction_fetched_again_does_not_repeat_its_calls(mailer, sent):
    interaction = wire.response("gemini-interactions", CALL)
    interaction["steps"] += mailer.respond("gemini-interactions", interaction)
    assert mailer.respond("gemini-interactions", interaction) == []
    assert sent == ["Hello"]


def test_live_messages_get_what_send_tool_response_takes(mailer, sent):
    from google.genai import types

    raw = {"toolCall": {"functionCalls": [{"id": "a", "name": "send_email", "args": MAIL}]}}
    message = types.LiveServerMessage.model_validate(raw)
    for form in (raw, message, message.tool_call, message.model_dump()):
        (result,) = map(
            types.FunctionResponse.model_validate, mailer.respond("gemini-openapi", form)
        )
        assert (result.id, result.name) == ("a", "send_email")
        assert result.response["output"]["status"] == "ok"
    assert len(sent) == 4
    for other in ({"setupComplete": {}}, types.LiveServerMessage(server_content={})):
        assert mailer.respond("gemini-openapi", other) == []
    assert mailer.finished("gemini-openapi", {"serverContent": {"turnComplete": True}})


def test_a_live_session_sends_the_results(mailer):
    from google import genai

    async def send(text):
        frames.append(json.loads(text))

    frames, raw = [], {"functionCalls": [{"id": "a", "name": "send_email", "args": MAIL}]}
    with genai.Client(api_key="dummy") as client:
        session = genai.live.AsyncSession(client._api_client, SimpleNamespace(send=send))
        results = mailer.respond("gemini-openapi", {"toolCall": raw})
        asyncio.run(session.send_tool_response(function_responses=results))
    assert frames == [{"tool_response": {"functionResponses": results}}]


@pytest.mark.parametrize(
    ("provider", "keys", "block"),
    [("bedrock", {"status"}, "json"), ("bedrock-text", set(), "text")],
)
def test_bedrock_results_fit_botocore(provider, keys, block, mailer):
    (message,) = mailer.respond(provider, wire.response(provider, [("a", "send_email", {})]))
    report = botocore.validate.ParamValidator().validate(message, bedrock_shape("Message"))
    assert not report.has_errors()
    result = message["content"][0]["toolResult"]
    assert (result.keys() - {"toolUseId", "content"}, [*result["content"][0]]) == (keys, [block])
