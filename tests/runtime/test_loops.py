"""Real SDK clients against a loopback server. This shows what is sent, not that it is accepted."""

import json

import pytest

import support
from geocontract import IncompleteTurn
from runtime import page, wire

ANSWER = "There are nine."
HEADINGS = {
    "openai-chat": "OpenAI Chat Completions",
    "openai-responses": "OpenAI Responses",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
    "gemini-interactions": "Gemini Interactions",
    "bedrock": "Bedrock",
}


@pytest.fixture
def model(monkeypatch):
    with wire.Model() as server:
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            monkeypatch.setenv(name, server.url)
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.setenv(name, "dummy")
        wire.give_dummy_aws_settings(monkeypatch)
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


def script(model, provider):
    """A wrong call, the corrected call, and the answer."""
    for call_id, arguments in [("wrongcall", wire.TOO_FAR), ("rightcall", wire.NEAR)]:
        call = call_id, "spatial_query", wire.spelt(provider, arguments)
        model.replies.append(wire.response(provider, [call]))
    model.replies.append(wire.response(provider, [], ANSWER))


def history(request):
    return request.get("messages") or request.get("input") or request["contents"]


def check_conversation(model, provider):
    _, second, third = model.requests
    ((wrong, rejected),) = wire.results(provider, history(second)[-1:])
    ((right, answered),) = wire.results(provider, history(third)[-1:])
    if provider != "ollama":  # Its client drops ids.
        assert (wrong, right) == ("wrongcall", "rightcall")
    assert [(e["field"], e["code"]) for e in rejected["errors"]] == [("radius_m", "out_of_range")]
    assert (answered["status"], answered["matched"]) == ("ok", wire.MATCHED)
    assert answered["next_offset"] is None
    assert "spatial_query" in json.dumps(history(second)[-2]), "the model's turn is missing"


def check_gemini_tools(sent, defined, provider):
    (declared,), (expected,) = ([t["functionDeclarations"] for t in x] for x in (sent, defined))
    for one, other in zip(declared, expected, strict=True):
        assert (one["name"], one["description"]) == (other["name"], other["description"])
        if provider == "gemini":
            assert one["parameters_json_schema"] == other["parametersJsonSchema"]
        else:
            assert [*one["parameters"]["properties"]] == [*other["parameters"]["properties"]]


def run_documented_loop(provider):
    shape = wire.SHAPES.get(provider, provider)
    (setup,), (loop,) = page.blocks("Loops"), page.blocks(HEADINGS[shape])
    names = page.run(setup, MODEL="m")
    with names["runner"]:
        page.run(loop.replace(f'"{shape}"', f'"{provider}"'), **names)


@pytest.mark.parametrize(
    ("provider", "stop"),
    [
        ("openai-chat", "content_filter"),
        ("openai-responses", "failed"),
        ("openai-responses", "queued"),
        ("anthropic", "max_tokens"),
        ("gemini", "MALFORMED_FUNCTION_CALL"),
        ("gemini-interactions", "failed"),
        ("bedrock", "guardrail_intervened"),
    ],
)
def test_the_documented_loop_takes_no_failed_turn_for_an_answer(
    provider, stop, model, project, capsys
):
    model.replies.append(wire.response(provider, [], stop=stop))
    with pytest.raises(IncompleteTurn, match=stop):
        run_documented_loop(provider)
    assert capsys.readouterr().out == ""


def test_the_documented_loop_resumes_a_paused_turn(model, project, capsys):
    paused = wire.response("anthropic", [], stop="pause_turn")
    model.replies += [paused, wire.response("anthropic", [], ANSWER)]
    run_documented_loop("anthropic")
    assert history(model.requests[1])[-1] == {"role": "assistant", "content": paused["content"]}
    assert capsys.readouterr().out == f"{ANSWER}\n"


@pytest.mark.parametrize("provider", [*HEADINGS, *wire.SHAPES])
def test_the_documented_loop_completes(provider, model, project, demo, capsys):
    shape = wire.SHAPES.get(provider, provider)
    script(model, provider)
    run_documented_loop(provider)

    assert capsys.readouterr().out == f"{ANSWER}\n"
    check_conversation(model, provider)
    first = model.requests[0]
    assert json.dumps(demo.prompt) in json.dumps(first)
    if shape == "gemini":
        check_gemini_tools(first["tools"], demo.definitions(provider), provider)
        assert history(model.requests[1])[-2]["parts"][-1]["thoughtSignature"] == wire.SIGNATURE
    else:
        holder = first["toolConfig"] if provider == "bedrock" else first
        assert holder["tools"] == demo.definitions(provider)
    logged = map(json.loads, (project / "calls.jsonl").read_text().splitlines())
    assert [line["arguments"] for line in logged] == [wire.TOO_FAR, wire.NEAR]


def converse(ask, turn_of, provider, runner):
    messages = [{"role": "user", "content": "How many?"}]
    while results := runner.respond(provider, response := ask(messages)):
        # An SDK's dump spells keys its own way, and has every absent one as null.
        assert runner.respond(provider, response.model_dump()) == results
        messages += [turn_of(response), *results]
    return turn_of(response).content


def test_the_mistral_client_completes(model, demo, runner):
    from mistralai.client import Mistral

    script(model, "mistral")
    tools = demo.definitions("mistral")
    with Mistral(api_key="dummy", server_url=model.url) as client:
        said = converse(
            lambda messages: client.chat.complete(model="m", messages=messages, tools=tools),
            lambda response: response.choices[0].message,
            "mistral",
            runner,
        )
    assert said == ANSWER
    assert model.requests[0]["tools"] == tools
    check_conversation(model, "mistral")


def test_the_ollama_client_completes(model, demo, runner):
    import ollama

    script(model, "ollama")
    tools, client = demo.definitions("ollama"), ollama.Client(model.url)
    said = converse(
        lambda messages: client.chat("m", messages, tools=tools),
        lambda response: response.message,
        "ollama",
        runner,
    )
    assert said == ANSWER
    check_conversation(model, "ollama")

    def described(definitions):
        return [
            {
                name: p["description"]
                for name, p in t["function"]["parameters"]["properties"].items()
            }
            for t in definitions
        ]

    assert described(model.requests[0]["tools"]) == described(tools)


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_an_sdk_object_and_its_dumps_get_the_same_messages(provider, runner):
    from anthropic.types import Message
    from google.genai.types import GenerateContentResponse
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    sent = wire.response(provider, [("a", "spatial_query", wire.NEAR), ("b", "nothing", {})])
    parsed = {
        "openai-chat": lambda: ChatCompletion.construct(**sent),
        "openai-responses": lambda: Response.construct(**sent),
        "anthropic": lambda: Message.construct(**sent),
        "gemini": lambda: GenerateContentResponse.model_validate(sent),
    }[provider]()
    expected = runner.respond(provider, sent)
    assert len(wire.results(provider, expected)) == 2
    for form in (parsed, parsed.model_dump(), parsed.model_dump(by_alias=True, exclude_none=True)):
        assert runner.respond(provider, form) == expected


def test_the_prompt_lists_the_kinds_of_ref_with_or_without_regions(demo):
    assert "feature, the `result_ref` of an answer, or a saved region." in demo.prompt
    layer = "{description: It., geometry: point, epsg: 4326, extent: [10, 50, 11, 51]}"
    files = support.files_of(f"{support.HEAD}layers: {{wells: {layer}}}")
    assert "feature, or the `result_ref` of an answer." in files["prompt.md"]
