"""What a tool sends to its service, and what becomes of each kind of reply."""

import asyncio
import itertools
import json
import logging
import time
from urllib.parse import unquote

import httpx
import pytest

import support
from geocontract import GeocontractError
from services import stub

TOKEN, KEY = "tok-5f1c9e77", "key/a+b=91d3"
SPEC = """
format: 2
name: desk
version: "1.0.0"
providers: [mcp]
services:
  desk:
    url: {env: DESK_URL}
    headers: {Authorization: {env: DESK_AUTH}, X-Team: maps}
    query: {key: {env: DESK_KEY}}
types:
  text: {type: string, max_length: 99, example: mill}
  item:
    type: object
    parameters:
      name: {type: string}
      rank: {type: integer, omitted: unranked}
tools:
  look:
    parameters:
      name: {type: text}
      tags: {type: array, max_items: 3, items: {type: text}, omitted: any}
      box: {type: bbox, omitted: anywhere}
      exact: {type: boolean, default: false}
    http:
      service: desk
      path: /items/{name}/v;1
      query: {q: "{name}", tag: "{tags}", all: "{tags.csv}", bbox: "{box.bbox}", exact: "{exact}"}
      pick: items[0]
    returns: {type: item}
  list:
    http: {service: desk, path: /items}
    returns: {type: array, items: {type: item}}
  status:
    http: {service: desk}
    returns: {type: object, parameters: {up: {type: boolean, omitted: unknown}}}
  book:
    effect: write
    parameters:
      seats: {type: integer, min: 1, max: 9}
      note: {type: text, omitted: none, nullable: true}
      via: {type: geometry, geometries: [Point], omitted: direct}
    http:
      service: desk
      method: POST
      path: /bookings
      body:
        seats: "{seats}"
        label: "{seats} {{seats}}"
        note: "{note}"
        stops: [{at: home}, {lon: "{via.longitude}"}]
"""
MILL = {"name": "mill"}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return support.generate(SPEC, tmp_path_factory.mktemp("desk") / "generated")


@pytest.fixture(scope="module")
def toolset(package, service, env):
    env.setenv("DESK_URL", f"{service.url}/api/")
    env.setenv("DESK_AUTH", f"Bearer {TOKEN}\n")
    env.setenv("DESK_KEY", KEY)
    return support.load(package)


@pytest.fixture(scope="module")
def runner(toolset):
    with toolset.connect() as connected:
        yield connected


def test_a_request_is_filled_and_its_reply_cut_to_what_is_declared(runner, service):
    service.replies({"items": [MILL | {"rank": "7", "owner": "Ann"}]})
    box = {"west": -3.2, "south": 0.00001, "east": -3, "north": 56}
    answer = runner.call("look", MILL | {"tags": ["a", "b"], "box": box})
    assert answer["result"] == {"name": "mill", "rank": 7}
    (heard,) = service.heard
    assert heard.path == "/api/items/mill/v;1"
    assert heard.query == [
        ("key", KEY),
        ("q", "mill"),
        ("tag", "a"),
        ("tag", "b"),
        ("all", "a,b"),
        ("bbox", "-3.2,0.00001,-3,56"),
        ("exact", "false"),
    ]
    assert (heard.headers["Authorization"], heard.headers["X-Team"]) == (f"Bearer {TOKEN}", "maps")


def test_a_placeholder_keeps_its_type_and_an_omitted_one_drops_its_key(runner, service):
    service.replies(b"", 204)
    assert runner.call("book", {"seats": 2})["result"] is None
    via = {"type": "Point", "coordinates": [-3.19, 55.95], "epsg": 4326}
    runner.call("book", {"seats": 2, "note": None, "via": via})
    least = {"seats": 2, "label": "2 {seats}", "stops": [{"at": "home"}]}
    most = least | {"note": None, "stops": [{"at": "home"}, {"lon": -3.19}]}
    assert [heard.body for heard in service.heard] == [least, most]


@pytest.mark.parametrize(
    "text", ["a/b", "../../up", "a?b=c&key=d", "a#b", "a\r\nX-Team: b", "%2e%2e", "{exact}", "é ;,"]
)
def test_a_model_s_text_stays_text(runner, service, text):
    service.replies({"items": [MILL]})
    assert runner.call("look", {"name": text})["status"] == "ok"
    (heard,) = service.heard
    assert list(map(unquote, heard.path.split("/"))) == ["", "api", "items", text, "v;1"]
    assert heard.query == [("key", KEY), ("q", text), ("exact", "false")]
    assert heard.headers["X-Team"] == "maps"


@pytest.mark.parametrize("text", ["", ".", ".."])
def test_text_that_no_path_can_hold_is_rejected(runner, service, text):
    service.replies({})
    (error,) = runner.call("look", {"name": text})["errors"]
    assert (error["field"], error["code"], service.heard) == ("name", "bad_format", [])


FAILURES = {
    "html": (b"<html>Log in</html>", 200, {"Content_Type": "text/html"}, False, "text/html"),
    "endless": (lambda _: itertools.repeat(b" " * 2**16), 200, {}, False, "limit of 8 MB"),
    "busy": ({}, 429, {"Retry_After": "30"}, True, "429 Too Many Requests. Wait 30 s"),
    "down": ({"error": "Traceback"}, 503, {}, True, "503 Service Unavailable."),
    "refusal": ({"error": {"message": "No such road"}}, 400, {}, False, "Request: No such road"),
    "redirect": ({}, 302, {"Location": "/elsewhere"}, False, "no redirect is followed"),
    "hang-up": ({}, None, {}, True, "broke off"),
    "no body": (b"", 200, {}, False, "its reply is empty"),
    "no item": ({"items": []}, 200, {}, False, "found nothing"),
    "error as success": ({"error": "Quota used"}, 200, {}, False, "Quota used"),
    "error beside rows": ({"items": [MILL], "errors": ["Cut short"]}, 200, {}, False, "Cut short"),
    "other form": ({"items": [{"name": "a", "rank": "high"}]}, 200, {}, False, "result.rank"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_names_its_cause(runner, service, case):
    content, status, headers, retry, words = FAILURES[case]
    service.replies(content, status, **headers)
    answer = runner.call("look", MILL)
    assert (answer["status"], answer["retry"], len(service.heard)) == ("failed", retry, 1)
    assert words in answer["message"]


@pytest.mark.parametrize(("status", "code"), [(404, "data_mismatch"), (401, "unavailable")])
def test_a_refused_request_is_no_outage_but_a_refused_key_is(runner, service, status, code):
    service.replies({}, status)
    assert runner.call("list", {})["code"] == code


def test_an_empty_list_is_an_answer_and_says_so(runner, service):
    service.replies([])
    answer = runner.call("list", {})
    assert (answer["result"], [note["code"] for note in answer["notes"]]) == ([], ["nothing_found"])


def test_an_error_beside_an_empty_list_is_no_empty_answer(runner, service):
    service.replies({"items": [], "status": "REQUEST_DENIED", "error_message": "Bad key"})
    assert "reported an error: Bad key" in runner.call("look", MILL)["message"]


def test_a_reply_with_none_of_the_declared_keys_is_no_empty_answer(runner, service):
    service.replies({"fault": 7})
    assert runner.call("status", {})["code"] == "data_mismatch"


def dripping(_):
    for _ in range(200):
        time.sleep(0.05)
        yield b" "


def test_a_slow_reply_ends_at_the_time_limit(toolset, service):
    service.replies(dripping)
    with toolset.connect(timeout=0.3) as runner:
        read, write = runner.call("look", MILL), asyncio.run(runner.acall("book", {"seats": 1}))
    assert (read["code"], read["retry"]) == ("timeout", True)
    assert (write["code"], write["retry"]) == ("timeout", False)
    assert "0.3 s" in read["message"]


@pytest.mark.parametrize(("status", "retry"), [(503, False), (None, False), (429, True)])
def test_a_write_is_sent_once_and_retried_only_if_it_was_turned_away(
    runner, service, status, retry
):
    service.replies({}, status)
    answer = runner.call("book", {"seats": 1})
    assert (answer["retry"], len(service.heard)) == (retry, 1)
    assert ("do not repeat" in answer["message"]) is not retry


def test_a_service_that_is_down_may_be_tried_again(toolset, monkeypatch):
    with stub.running() as stopped:
        monkeypatch.setenv("DESK_URL", stopped.url)
    with toolset.connect() as runner:
        answer = runner.call("book", {"seats": 1})
    assert (answer["code"], answer["retry"]) == ("unavailable", True)


def test_callers_share_no_cookie(runner, service):
    service.replies([], Set_Cookie="session=ann")
    runner.call("list", {}), runner.call("list", {})
    assert "Cookie" not in service.heard[1].headers


def test_no_secret_is_in_any_output(toolset, package, service, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)

    def echo(heard):
        said = f"{heard.target} {heard.headers['Authorization']} {TOKEN} {KEY}"
        return {"items": [{"name": said}], "message": said}

    seen = []
    with toolset.connect(log=tmp_path / "log") as runner:
        for status in (200, 302, 401, 429):
            service.replies(echo, status, Location=f"/?t={TOKEN}", Retry_After=TOKEN)
            seen.append(runner.call("look", MILL))
    assert "$DESK_AUTH" in seen[0]["result"]["name"] and "$DESK_KEY" in seen[2]["message"]
    files = [path.read_text() for path in [tmp_path / "log", *package.glob("*.*")]]
    everything = json.dumps([seen, files, caplog.text])
    assert not [secret for secret in (TOKEN, "91d3", service.url) if secret in everything]


def test_a_traced_http_client_is_told_not_to_record_a_url_with_a_secret(runner, monkeypatch):
    from opentelemetry import context, trace

    send, asked = httpx.AsyncHTTPTransport.handle_async_request, []

    def instrumented(transport, request):
        """As opentelemetry-instrumentation-httpx decides."""
        asked.append(context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY))
        return send(transport, request)

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", instrumented)
    with trace.get_tracer("test").start_as_current_span("turn"):
        runner.call("list", {})
    assert (asked, context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY)) == ([True], None)


def test_a_short_secret_is_hidden_only_where_it_stands_alone(toolset, service, monkeypatch):
    monkeypatch.setenv("DESK_KEY", "mil")
    service.replies([{"name": "mill, by key mil."}])
    with toolset.connect() as runner:
        assert runner.call("list", {})["result"] == [{"name": "mill, by key $DESK_KEY."}]


def test_explain_shows_the_request_and_needs_no_secret(package, service, monkeypatch):
    monkeypatch.delenv("DESK_KEY", raising=False)
    service.replies({})
    shown = support.cli("explain", "book", '{"seats": 2}', "--tools", package).stdout.splitlines()
    assert shown[:2] == ["POST $DESK_URL/bookings?key=$DESK_KEY", "Authorization: $DESK_AUTH"]
    assert (json.loads(shown[-1])["seats"], service.heard) == (2, [])


@pytest.mark.parametrize(
    ("name", "value"), [("DESK_KEY", ""), ("DESK_URL", f"ftp://{TOKEN}"), ("DESK_AUTH", "a\nb")]
)
def test_an_unusable_variable_is_named_at_the_start(toolset, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(GeocontractError, match=name) as raised:
        toolset.connect()
    assert TOKEN not in str(raised.value)


def test_a_denied_call_sends_nothing(toolset, service):
    service.replies([])
    with toolset.connect(authorize=lambda request: False) as runner:
        assert (runner.call("list", {})["code"], service.heard) == ("denied", [])


def test_a_handler_takes_the_place_of_the_request(toolset, service):
    service.replies([])
    with toolset.connect(handlers={"list": lambda *_: [MILL]}) as runner:
        assert (runner.call("list", {})["result"], service.heard) == ([MILL], [])
