"""`eval` through the real SDKs, against a scripted server on the loopback address."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import support
from geocontract.eval import clients
from runtime import page, shop, wire

pytestmark = pytest.mark.usefixtures("project")

KEY = "sk-a-dummy-key"
DROP = "drop"


def submit(answer):
    return [("submit_answer", {"answer": answer})]


def query(arguments):
    return [("spatial_query", arguments)]


class Endpoint(ThreadingHTTPServer):
    """Each question has a list of replies, and the last one repeats.

    A reply is a list of calls, text, a response, an HTTP status, or a function of the request.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Replier)
        self.provider, self.scripts, self.requests = "openai-chat", {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def asked(self):
        return Counter(name for name, _ in self.requests)

    def arguments(self, *options):
        entries = [{"id": name, "question": f"<{name}>", "answer": 9} for name in self.scripts]
        with open("questions.jsonl", "w") as file:  # noqa: PTH123
            print(*map(json.dumps, entries), sep="\n", file=file)
        model = "--model", "m", "--base-url", f"http://127.0.0.1:{self.server_port}"
        return [
            "eval",
            "questions.jsonl",
            "--data",
            "data",
            *model,
            "--provider",
            self.provider,
            *options,
        ]

    def run(self, *options, status=0):
        result = support.cli(*self.arguments(*options))
        assert result.exit_code == status, result.output
        return result

    def scores(self, *options, status=0):
        return json.loads(self.run("--format", "json", *options, status=status).stdout)


class Replier(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (name,) = [name for name in server.scripts if f"<{name}>" in json.dumps(request)]
        server.requests.append((name, request))
        script = server.scripts[name]
        reply = script.pop(0) if len(script) > 1 else script[0]
        reply, status = reply(request) if callable(reply) else reply, 200
        match reply:
            case "drop":
                return
            case int():
                status, reply = reply, {"error": {"message": f"No, {KEY}."}}
            case str():
                reply = wire.response(server.provider, [], reply)
            case list():
                calls = [
                    (f"call{len(server.requests):04}{n}", *call) for n, call in enumerate(reply)
                ]
                reply = wire.response(server.provider, calls)
        body = json.dumps(reply).encode()
        self.send_response(status)
        for header in [
            ("Content-Type", "application/json"),
            ("Content-Length", len(body)),
            ("retry-after-ms", 1),
        ]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    wire.give_dummy_aws_settings(monkeypatch)
    with Endpoint() as server:
        yield server
        server.shutdown()


def outcomes(scores):
    return {
        each["id"]: (each["right"], each["answer"], each["calls"]) for each in scores["results"]
    }


@pytest.mark.parametrize("provider", wire.MODELS)
def test_each_sdk_holds_whole_conversations(provider, endpoint, project):
    near, far = (query(wire.spelt(provider, each)) for each in (wire.NEAR, wire.TOO_FAR))
    endpoint.provider = provider
    endpoint.scripts = {
        "right": [near, submit("9")],
        "wrong": [near, submit("10")],
        "corrected": [far, near, submit("9")],
        "endless": [near],
        "said": ["9 hydrants"],
        "unserved": [401],
    }
    scores = endpoint.scores("--max-turns", 3, "--log", "calls.jsonl")
    assert outcomes(scores) == {
        "right": (True, 9, 1),
        "wrong": (False, 10, 1),
        "corrected": (True, 9, 2),
        "endless": (False, None, 3),
        "said": (True, "9 hydrants", 0),
    }
    assert [error["id"] for error in scores["errors"]] == ["unserved"]
    counts = "questions", "right", "calls", "rejected", "first_calls_valid", "tokens"
    assert [scores[key] for key in counts] == [6, 3, 7, 1, 3, 22]

    first, second, third = (sent for name, sent in endpoint.requests if name == "corrected")
    assert "The answer must be a number" in json.dumps(first)
    assert '"submit_answer"' in json.dumps(first.get("tools") or first["toolConfig"])
    history = third.get("messages") or third.get("input") or third["contents"]
    assert wire.results(provider, history[-1:])[0][1]["matched"] == wire.MATCHED
    assert "spatial_query" in json.dumps(history[-2]), "the model's turn is missing"
    assert "out_of_range" in json.dumps(second)
    assert "radius_m" in support.cli("report", "calls.jsonl").stdout
    kept = map(json.loads, (project / "transcripts.jsonl").read_text().splitlines())
    assert "out_of_range" in json.dumps(next(t["messages"] for t in kept if t["id"] == "corrected"))


@pytest.mark.parametrize(
    "provider",
    [
        "openai-chat",
        "anthropic",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("gemini", "gemini-interactions", "bedrock", "mistral")
        ),
    ],
)
def test_a_rate_limit_and_a_dropped_connection_are_left_to_the_sdk(provider, endpoint):
    endpoint.provider = provider
    endpoint.scripts = {"limited": [429, submit("9")], "dropped": [DROP, submit("9")]}
    scores = endpoint.scores()
    # These SDKs give up on a connection that ends with no response.
    lost = ["dropped"] if provider.startswith(("gemini", "mistral")) else []
    assert [error["id"] for error in scores["errors"]] == lost
    assert scores["right"] == scores["served"] == 2 - len(lost)


def test_what_the_endpoint_fails_is_no_wrong_answer_and_is_asked_again(
    endpoint, monkeypatch, project
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    failing = {"limited": [429], "dropped": [query(wire.NEAR), DROP], "empty": [{"choices": []}]}
    failing["errored"] = [wire.response("openai-chat", [], stop="error")]
    refused = [wire.response("openai-chat", [("a", *submit("9")[0])], stop="content_filter")]
    endpoint.scripts = {"right": [submit("9")], "refused": refused, **failing}
    result = endpoint.run("--format", "json", "--min-right", 0.5)
    scores = json.loads(result.stdout)
    assert outcomes(scores) == {"right": (True, 9, 0), "refused": (False, None, 0)}
    assert [error["id"] for error in scores["errors"]] == [*failing]
    assert "$OPENAI_API_KEY" in result.stdout
    assert KEY not in result.output + (project / "transcripts.jsonl").read_text()

    endpoint.requests.clear()
    endpoint.scripts |= {name: [submit("9")] for name in failing}
    with (project / "transcripts.jsonl").open("a") as file:
        file.write('{"format": 1, "key": "half a li')
    assert endpoint.scores("--min-right", 0.9, status=1)["right"] == 5
    assert endpoint.asked() == dict.fromkeys(failing, 1)

    for options, requests in [(["--resume"], 0), ([], 6), (["--resume", "--model", "other"], 6)]:
        endpoint.requests.clear()
        assert endpoint.scores(*options)["right"] == 5
        assert len(endpoint.requests) == requests


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes(stop, endpoint):
    def stops_the_run(_):
        process.send_signal(stop)
        if stop == signal.SIGINT:
            assert any("Stopping" in line for line in process.stderr)
        return query(wire.NEAR) if stop == signal.SIGINT else DROP

    endpoint.scripts = {"a": [submit("9")], "b": [stops_the_run, submit("9")], "c": [submit("8")]}
    command = [sys.executable, "-m", "geocontract", *endpoint.arguments("--concurrency", "1")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.wait(120) != 0
    assert endpoint.asked() == {"a": 1, "b": 1}
    result = endpoint.run()
    assert endpoint.asked() == {"a": 1, "b": 2, "c": 1}
    assert "[1/3] a: right, resumed" in result.stderr
    assert result.stdout.startswith("2 of 3 right (67%).")
    assert "c: got 8, expected 9" in result.stdout


def test_conversations_run_side_by_side_up_to_the_limit(endpoint):
    pair, inside, most = threading.Barrier(2, timeout=30), [], []

    def waits(_):
        inside.append(1)
        pair.wait()
        most.append(len(inside))
        pair.wait()
        inside.pop()
        return submit("9")

    endpoint.scripts = {name: [waits] for name in "abc"}
    scores = endpoint.scores("--concurrency", 2, "--repeat", 2)
    assert (scores["questions"], scores["served"], scores["right"], max(most)) == (3, 6, 6, 2)


def test_a_reply_that_is_no_completion_is_quoted(endpoint):
    endpoint.scripts = {"a": [{"error": {"message": "overloaded"}}]}
    assert "overloaded" in endpoint.scores(status=2)["errors"][0]["message"]


def test_a_bad_submission_can_be_corrected(endpoint):
    bad = [[("submit_answer", arguments)] for arguments in ('{"answer": ', {"result": 9})]
    endpoint.scripts = {"a": [*bad, submit([9])]}
    assert outcomes(endpoint.scores()) == {"a": (True, [9], 0)}
    told = [json.loads(sent["messages"][-1]["content"]) for _, sent in endpoint.requests[1:]]
    assert [each["errors"][0]["code"] for each in told] == ["malformed_json", "missing"]
    (call,) = endpoint.requests[1][1]["messages"][-2]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"not_json": '{"answer": '}


def test_an_outage_of_the_data_is_no_wrong_answer(endpoint, project):
    def takes_the_data(_):
        (project / "data").unlink()
        return query(wire.NEAR)

    endpoint.scripts = {"a": [takes_the_data, submit("0")]}
    assert "data was unavailable" in endpoint.scores(status=2)["errors"][0]["message"]


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    spec = support.spec_text("demo").replace("Fire hydrants.", "Fire plugs.")
    return support.generate(spec, tmp_path_factory.mktemp("older") / "generated")


def by_package(old, new):
    return [lambda request: old if "Fire plugs." in json.dumps(request) else new]


@pytest.mark.parametrize(
    ("better", "worse", "verdict", "status", "said"),
    [
        (0, 6, "worse", 1, "worse, beyond chance (p = 0.031)"),
        (6, 0, "better", 0, "better, beyond chance"),
        (2, 4, "chance", 0, "could be chance"),
        (0, 5, "too_few", 0, "too few to tell"),
    ],
)
def test_two_packages_are_compared(better, worse, verdict, status, said, endpoint, older):
    right, wrong = submit("9"), submit("`<b>")
    changed = {f"up{n}": by_package(wrong, right) for n in range(better)}
    changed |= {f"down{n}": by_package(right, wrong) for n in range(worse)}
    endpoint.scripts = changed | {"same": [right], "unserved": by_package(right, 400)}
    against = endpoint.scores("--against", older, status=status)["against"]
    assert (against["verdict"], against["compared"]) == (verdict, len(changed) + 1)
    assert [row["id"] for row in against["changed"]] == [*changed]
    assert (against["right"], against["could_be_chance"]) == (worse + 2, "beyond" not in said)
    shown = endpoint.run("--against", older, "--format", "markdown", status=status).stdout
    assert said in shown
    assert not worse or '- `down0`: got `` "`<b>" ``, expected `9`' in shown


def test_a_package_of_the_first_release_can_be_asked(endpoint):
    released = support.TESTS / "formats/1"
    endpoint.scripts = {"a": [[("find", {"layer": "wells"})], submit("9")]}
    scores = endpoint.scores("--tools", released / "generated", "--data", released / "data")
    assert (scores["right"], scores["calls"], scores["rejected"]) == (1, 1, 0)


WRITING_HOOKS = """
from runtime import shop

def never(arguments, context):
    raise SystemExit("a tool that writes was run")

handlers = {name: shop.handlers[name] for name in ("get_order", "search_orders")}
handlers["cancel_order"] = never
authorize, context = shop.authorize, shop.context
"""


def test_a_tool_that_writes_is_never_run(endpoint, packages, project):
    (project / "hooks.py").write_text(WRITING_HOOKS)
    # In the older package it was wrongly said to read.
    spec = support.spec_text("backoffice").replace("effect: destructive", "effect: read")
    calls = [("cancel_order", shop.ANNS), ("get_order", shop.ANNS), ("get_order", shop.BOBS)]
    turn = [(tool, {"order_id": order}) for tool, order in calls]
    endpoint.scripts = {"a": [lambda sent: turn if len(sent["messages"]) == 2 else submit("9")]}
    old = support.generate(spec, project / "old")
    endpoint.run(
        "--tools", packages("backoffice"), "--against", old, "--hooks", "hooks.py", "--log", "log"
    )
    told = [sent["messages"][3:] for _, sent in endpoint.requests if len(sent["messages"]) > 2]
    codes = [[json.loads(each["content"]).get("code") for each in results] for results in told]
    assert codes == [["denied", None, "denied"]] * 2
    assert len((project / "log").read_text().splitlines()) == 3


MODEL = """
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from runtime import wire

def model(messages, info):
    print("not part of the report")
    heard = messages[-1].parts[-1].content
    if heard == "<raises>":
        raise ConnectionError("no route")
    call = ToolCallPart("spatial_query", wire.NEAR)
    return ModelResponse([call if len(messages) == 1 else TextPart(str(heard["matched"]))])

MODEL = FunctionModel(model)
"""


def test_the_documented_own_loop(endpoint, project):
    (project / "app.py").write_text(page.blocks("Your own loop")[0] + MODEL)
    endpoint.scripts = dict.fromkeys(["a", "b", "raises"])
    scores = endpoint.scores("--loop", "app:answer")
    assert outcomes(scores) == {"a": (True, 9, 1), "b": (True, 9, 1)}
    assert scores["errors"] == [
        {"id": "raises", "attempt": 1, "message": "ConnectionError: no route"}
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--provider", "mcp"], "no SDK reaches a model through `mcp`"),
        (["--provider", "opnai-chat"], "openai-chat"),
        (["--loop", "json"], "MODULE:FUNCTION"),
        (["--loop", "json:nothing"], "cannot load json:nothing"),
        (["--against", "data"], "not a generated package"),
        (["--data", "generated"], "holds the file of no layer"),
        (["--transcripts", "questions.jsonl"], "a file of its own"),
        (["--transcripts", "absent/t.jsonl"], "cannot keep transcripts"),
        (["--base-url", ""], "set OPENAI_API_KEY"),
    ],
)
def test_unusable_input_costs_no_request(options, message, endpoint):
    endpoint.scripts = {"a": [submit("9")]}
    assert message in endpoint.run(*options, status=2).stderr
    assert endpoint.requests == []


@pytest.mark.parametrize(
    ("provider", "stop", "is_served"),
    [
        ("openai-chat", "abort", False),
        ("openai-chat", "insufficient_system_resource", False),
        ("openai-chat", None, False),
        ("openai-chat", "length", True),
        ("gemini", "OTHER", False),
        ("gemini", "SAFETY", True),
        ("ollama", "load", False),
    ],
)
def test_only_the_models_own_failure_is_a_wrong_answer(provider, stop, is_served, endpoint):
    endpoint.provider = provider
    endpoint.scripts = {"right": [submit("9")], "odd": [wire.response(provider, [], "", stop)]}
    scores = endpoint.scores()
    assert (scores["right"], scores["served"]) == (1, 1 + is_served)


def test_ollamas_window_holds_the_whole_conversation(endpoint):
    turn = wire.response("ollama", [("a", *query(wire.NEAR)[0])], "word " * 40_000)
    endpoint.provider, endpoint.scripts = "ollama", {"long": [turn, submit("9")]}
    endpoint.run()
    first, second = (request["options"]["num_ctx"] for _, request in endpoint.requests)
    assert 32_768 <= first < 40_000 + 8192 < second


def test_bedrocks_cached_tokens_count(endpoint):
    reply = wire.response("bedrock", [], "9")
    reply["usage"] |= {"cacheReadInputTokens": 10, "cacheWriteInputTokens": 100}
    endpoint.provider, endpoint.scripts = "bedrock", {"cached": [reply]}
    assert endpoint.scores()["input_tokens"] == 111


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["ollama", "gemini"])
def test_a_server_that_hangs_is_given_up(provider, endpoint, monkeypatch):
    monkeypatch.setattr(clients, "_TIMEOUT_S", 1)
    released = threading.Event()
    endpoint.provider = provider
    endpoint.scripts = {"hung": [lambda _: released.wait(60) and DROP, 400]}
    (error,) = endpoint.scores(status=2)["errors"]
    released.set()
    assert endpoint.asked()["hung"] > 1 or "Timeout" in error["message"]
