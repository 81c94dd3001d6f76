"""The official MCP client against `serve`, on standard input and output and over HTTP."""

import asyncio
import json
import os
import shlex
import signal
import socket
import sys
from contextlib import asynccontextmanager
from subprocess import PIPE, Popen

import httpx2
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import support
from geocontract import GeocontractError
from geocontract.mcp import server
from geocontract.runtime import instructions, transports
from runtime import page, shop, wire

# The first is the newest protocol, and the second the handshake that older hosts use.
MODES = ["auto", "legacy"]
TOKEN = "a-dummy-token"
APP = "https://app.example"
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def stdio(*arguments):
    arguments = ["-m", "geocontract", "serve", *map(str, arguments)]
    return StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))


@asynccontextmanager
async def over_http(url, headers, **options):
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


def talk(connection, *calls):
    async def conversation():
        async with connection as client:
            return [(await client.call_tool(*call)).structured_content for call in calls]

    return asyncio.run(conversation())


def post(url, **headers):
    headers["accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=LIST, headers=headers, timeout=60)


@pytest.fixture(scope="module")
def open_url(serve, packages, town):
    command, _ = page.blocks("Over HTTP")
    assert shlex.split(command) == ["geocontract", "serve", "--data", "data", "--http", "8000"]
    return serve("--tools", packages("demo"), "--data", town).url


@pytest.fixture(scope="module")
def guarded_url(serve, tmp_path_factory):
    """The shop of the docs, with its hooks, behind a token."""
    folder = tmp_path_factory.mktemp("shop")
    (spec, hooks, _), (context,) = page.blocks("Handlers"), page.blocks("Hooks")
    (folder / "hooks.py").write_text(hooks + context)
    tools = support.generate(spec, folder / "generated")
    options = ["--hooks", folder / "hooks.py", "--allow-origin", f"{APP}/"]
    return serve("--tools", tools, *options, GEOCONTRACT_TOKEN=TOKEN).url


def documented_host(packages, town):
    (configured,) = json.loads(page.blocks("In a host")[0])["mcpServers"].values()
    here = {"/srv/town/generated": packages("demo"), "/srv/town/data": town}
    assert configured["command"].endswith("/geocontract")
    assert configured["args"][0] == "serve"
    return stdio(*(here.get(word, word) for word in configured["args"][1:]))


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_client_lists_and_calls_every_tool(transport, mode, request, packages, town, demo):
    is_http = transport == "http"
    target = request.getfixturevalue("open_url") if is_http else documented_host(packages, town)
    examples = [json.loads(f.read_text()) for f in (packages("demo") / "examples").glob("*.json")]
    runner, defined = request.getfixturevalue("runner"), demo.definitions("mcp")
    schemas = {tool["name"]: tool["outputSchema"] for tool in defined}
    assert {example["tool"] for example in examples} == schemas.keys()

    async def check(client, tool, arguments, status):
        result = await client.call_tool(tool, arguments)
        answer = result.structured_content
        assert (answer["status"], result.is_error) == (status, status != "ok")
        assert answer == json.loads(result.content[0].text) == runner.call(tool, arguments or {})
        # The client itself checks only successes.
        jsonschema.validate(answer, schemas.get(tool, True))

    async def conversation():
        async with Client(target, mode=mode) as client:
            assert client.instructions == instructions.of(demo.prompt, demo._contents.surface)
            assert (client.server_info.name, client.server_info.version) == ("kelpie_bay", "1.0.0")
            *listed, show, _, _ = (await client.list_tools()).tools
            assert show.name == "show_map"
            assert [t.model_dump(by_alias=True, exclude_unset=True) for t in listed] == defined
            await asyncio.gather(
                *(check(client, each["tool"], each["arguments"], "ok") for each in examples),
                check(client, "spatial_query", wire.TOO_FAR, "rejected"),
                check(client, "spatial_query", wire.NEAR | {"limit": None}, "rejected"),
                check(client, "find_features", None, "rejected"),
                check(client, "drop_table", {}, "rejected"),
            )

    asyncio.run(conversation())


@pytest.mark.slow
def test_hooks_and_options_reach_a_server_on_stdio(packages, tmp_path):
    log = tmp_path / "calls.jsonl"
    options = ["--hooks", shop.__file__, "--log", log, "--decode-stringified"]
    mail = {"to": '["a@example.com"]', "subject": "Hello", "template": "shipped"}
    faults = []

    async def overhear(message):
        faults.append(message)

    answers = talk(
        Client(stdio("--tools", packages("backoffice"), *options), message_handler=overhear),
        ("cancel_order", {"order_id": shop.ANNS}),
        ("cancel_order", {"order_id": shop.BOBS}),
        ("send_email", mail),
    )
    assert answers[0]["result"] == {"status": "cancelled", "by": "c-1"}
    assert [answer.get("code") for answer in answers] == [None, "denied", "internal"]
    assert faults == [], "what a handler printed reached the client"
    logged = [json.loads(line)["status"] for line in log.read_text().splitlines()]
    assert logged == ["ok", "failed", "failed"]


def test_annotations_follow_the_effect_and_failures_fit_the_schema(toolsets):
    toolset = toolsets("backoffice")
    runner = toolset.connect(handlers=shop.handlers, authorize=lambda _: False)

    async def conversation():
        async with Client(server(toolset, runner)) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return tools, await client.call_tool("get_order", {"order_id": shop.ANNS})

    tools, denied = asyncio.run(conversation())
    hints = [tools[name].annotations for name in ("get_order", "send_email", "cancel_order")]
    found = [(hint.read_only_hint, hint.destructive_hint) for hint in hints]
    assert found == [(True, False), (False, False), (False, True)]
    assert denied.is_error
    jsonschema.validate(denied.structured_content, tools["get_order"].output_schema)


def test_the_context_function_may_be_async(toolsets):
    async def context(request):
        return request.method

    toolset = toolsets("backoffice")
    served = server(toolset, toolset.connect(handlers=shop.handlers), context=context)
    (answer,) = talk(Client(served), ("cancel_order", {"order_id": shop.ANNS}))
    assert answer["result"]["by"] == "tools/call"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("customer", "code"), [("ann", None), ("bob", "denied"), (None, "denied")])
def test_each_request_has_its_own_context(customer, code, mode, guarded_url):
    headers = {"authorization": f"Bearer {TOKEN}"} | ({"x-customer": customer} if customer else {})
    (answer,) = talk(over_http(guarded_url, headers, mode=mode), ("get_order", {"order_id": "o-1"}))
    assert (answer.get("code"), "result" in answer) == (code, code is None)


@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", f"Basic {TOKEN}", TOKEN])
def test_a_request_without_the_token_is_refused(given, guarded_url):
    response = post(guarded_url, **({"authorization": given} if given else {}))
    assert (response.status_code, response.headers["www-authenticate"][:6]) == (401, "Bearer")


def test_a_server_with_no_token_answers_only_loopback_names_and_origins(open_url):
    assert open_url.startswith("http://127.0.0.1:")
    assert post(open_url).status_code == 200
    assert post(open_url, origin="http://localhost:6274").status_code == 200
    assert post(open_url, host="town.example").status_code == 421
    for origin in (APP, "null", "http://localhost.example"):
        assert post(open_url, origin=origin).status_code == 403
    newest = {"mcp-protocol-version": "2026-07-28"}
    assert post(open_url, origin=APP, **newest).status_code == 403


def test_a_token_frees_the_host_name_but_not_the_origin(guarded_url):
    token = {"authorization": f"bearer {TOKEN}"}
    assert post(guarded_url, host="town.example", **token).status_code == 200
    assert post(guarded_url, origin="https://other.example", **token).status_code == 403


def test_a_browser_can_call_from_an_allowed_origin(guarded_url):
    asking = {"access-control-request-method": "POST"}
    asking["access-control-request-headers"] = "authorization, mcp-protocol-version"
    preflight = httpx2.options(guarded_url, headers=asking | {"origin": APP})
    for response in (preflight, post(guarded_url, origin=APP, authorization=f"Bearer {TOKEN}")):
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, APP)
    assert post(guarded_url, origin=APP).status_code == 401


@pytest.mark.parametrize(
    ("options", "token", "message"),
    [
        (["--http", "0.0.0.0:0"], "", "set a bearer token in GEOCONTRACT_TOKEN"),
        (["--http", "[::]:0"], " ", "set a bearer token"),
        (["--http", "town.example:0"], "", "set a bearer token"),
        (["--http", "0.0.0.0:0"], TOKEN, "would listen on 0.0.0.0"),
        (["--http", "[::1]:0"], "", "would listen on ::1"),
        (["--http", "localhost:0"], "", "would listen on localhost"),
        (["--http", ":0"], "", "would listen on 127.0.0.1"),
        (["--http", ""], "", "is not PORT or HOST:PORT"),
        (["--http", "70000"], "", "is not PORT or HOST:PORT"),
        (["--http", "http://localhost:80"], "", "is not PORT or HOST:PORT"),
        (["--http", "0", "--allow-origin", "*"], "", "is not an origin"),
        (["--allow-origin", APP], "", "needs --http"),
    ],
)
def test_where_serve_will_listen(options, token, message, project, monkeypatch):
    def listen(address):
        raise GeocontractError(f"would listen on {address.host}")

    monkeypatch.setattr(transports.Address, "listen", listen)
    monkeypatch.setenv("GEOCONTRACT_TOKEN", token)
    result = support.cli("serve", "--data", "data", *options)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = support.cli("serve", "--data", "data", "--http", taken.getsockname()[1])
    assert result.exit_code == 2
    assert "cannot listen on 127.0.0.1" in result.stderr


@pytest.mark.slow
def test_an_interrupt_stops_a_server_that_waits_on_its_input(packages):
    served = stdio("--tools", packages("backoffice"), "--hooks", shop.__file__)
    with Popen([served.command, *served.args], stdin=PIPE, stdout=PIPE, text=True) as process:
        print(json.dumps(LIST | {"method": "ping"}), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == LIST["id"]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


SLOW_HOOKS = """
import sys, time
from runtime.shop import handlers

def cancel_order(arguments, context):
    print("begun", file=sys.stderr, flush=True)
    time.sleep(0.3)
    return "done"

handlers |= {"cancel_order": cancel_order}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, -2), (None, 0)])
def test_a_call_that_has_begun_outlasts_a_signal_or_the_end_of_input(
    stop, status, packages, tmp_path
):
    hooks, log = tmp_path / "hooks.py", tmp_path / "calls.jsonl"
    hooks.write_text(SLOW_HOOKS)
    served = stdio("--tools", packages("backoffice"), "--hooks", hooks, "--log", log)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "cancel_order", "arguments": {"order_id": shop.ANNS}}
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "text": True}
    with Popen([served.command, *served.args], cwd=support.TESTS, **pipes) as process:
        for message in [
            LIST | {"method": "initialize", "params": hello},
            {"jsonrpc": "2.0", "method": "notifications/initialized"},
            LIST | {"id": 2, "method": "tools/call", "params": call},
        ]:
            print(json.dumps(message), file=process.stdin, flush=True)
        assert process.stderr.readline() == "begun\n"
        process.send_signal(stop) if stop else process.stdin.close()
        assert (process.wait(60), process.stderr.read()) == (status, "")
        reply = json.loads(process.stdout.readlines()[-1])
    assert reply["result"]["structuredContent"]["result"] == "done"
    assert json.loads(log.read_text())["status"] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_an_http_server_quietly(stop, serve, packages):
    served = serve("--tools", packages("backoffice"), "--hooks", shop.__file__)
    assert post(served.url).status_code == 200
    served.process.send_signal(stop)
    assert served.process.communicate(timeout=60)[1] == ""
    assert served.process.returncode == 0


def test_the_documented_asgi_app_answers(project):
    from starlette.testclient import TestClient

    names = page.run(*page.blocks("From Python"))
    with names["runner"], TestClient(names["app"], "http://127.0.0.1:8000") as client:
        accept = {"accept": "application/json, text/event-stream"}
        assert '"name":"spatial_query"' in client.post("/mcp", json=LIST, headers=accept).text


@pytest.mark.slow
def test_the_documented_pydantic_ai_agent_completes(open_url, demo, capsys):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    heard = []

    def model(messages, info):
        assert instructions.of(demo.prompt, demo._contents.surface).strip() in info.instructions
        offered = {tool.name: tool.parameters_json_schema for tool in info.function_tools}
        offered = {name: schema for name, schema in offered.items() if "map" not in name}
        assert offered == {tool["name"]: tool["inputSchema"] for tool in demo.definitions("mcp")}
        heard.append(messages[-1].parts[-1].content)
        if len(heard) == 3:
            answer, _link = heard[-1]
            return ModelResponse([TextPart(str(answer["matched"]))])
        arguments = wire.TOO_FAR if len(heard) == 1 else wire.NEAR
        return ModelResponse([ToolCallPart("spatial_query", arguments)])

    _, code = page.blocks("Over HTTP")
    page.run(code.replace("http://127.0.0.1:8000/mcp", open_url), MODEL=FunctionModel(model))
    assert json.loads(heard[1])["errors"][0]["field"] == "radius_m"
    assert capsys.readouterr().out == f"{wire.MATCHED}\n"
