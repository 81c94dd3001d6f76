"""The runner's part in the application's own tools: refs, results, spellings and models."""

import asyncio
import datetime
import sys

import pytest

import geocontract

PERSON = {"name": "Ada", "phone": "1"}
BOOK = {"site": "parcels:5", "contact": PERSON, "backup": None}
BOOKED = {"booking": "b1", "day": datetime.date(2024, 3, 1), "limit": None}
POINT = {"type": "Point", "coordinates": [-3.19, 55.95], "epsg": 4326}


class Application:
    def __init__(self):
        self.calls, self.layers, self.outcome = [], [], BOOKED

    def handle(self, arguments, context):
        self.calls.append(arguments)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    def authorize(self, request):
        self.layers.append(set(request.layers))
        return True


@pytest.fixture
def app():
    return Application()


@pytest.fixture
def wide(toolsets, town, app):
    handlers = dict.fromkeys(["book", "notify", "shapes", "store"], app.handle)
    with toolsets("wide").connect(town, handlers=handlers, authorize=app.authorize) as runner:
        yield runner


def errors(answer):
    return {error["field"]: error["code"] for error in answer["errors"]}


def test_a_result_comes_back_as_json_beside_the_arguments(wide):
    answer = wide.call("book", BOOK)
    assert answer["result"] == {"booking": "b1", "day": "2024-03-01", "limit": None}
    assert answer["arguments"] == BOOK


def test_refs_must_exist_before_the_handler_runs(wide, app):
    hydrants = wide.call("find_features", {"layer": "hydrants"})["result_ref"]
    for site in ("parcels:999999", "result:0000", hydrants):
        assert errors(wide.call("book", BOOK | {"site": site})) == {"site": "unknown_ref"}
    area = {"type": "Reference", "ref": "parcels:999999"}
    assert errors(wide.call("notify", {"area": area})) == {"area.ref": "unknown_ref"}
    assert app.calls == []
    assert wide.call("notify", {"area": POINT, "asset": hydrants})["status"] == "ok"


@pytest.mark.parametrize(
    ("more", "layers"),
    [
        ({"about": "the weather"}, set()),
        ({"about": "parcels:5"}, {"parcels"}),
        ({"also": [POINT, {"type": "Reference", "ref": "hydrants"}]}, {"hydrants"}),
    ],
)
def test_authorize_sees_the_layer_of_every_ref(wide, app, more, layers):
    assert wide.call("notify", {"area": POINT} | more)["status"] == "ok"
    assert app.layers == [layers]


def test_tools_with_refs_need_data(toolsets, app):
    handlers = dict.fromkeys(["book", "notify", "shapes", "store"], app.handle)
    with pytest.raises(geocontract.GeocontractError, match="read layers"):
        toolsets("wide").connect(handlers=handlers)


@pytest.mark.parametrize(
    "outcome",
    [
        None,
        BOOKED | {"day": "secret"},
        BOOKED | {"secret": 1},
        {"booking": "b1"},
        BOOKED | {"contact": {"name": "Ada"}},
        object(),
    ],
)
def test_a_result_that_breaks_returns_is_a_failure_that_says_the_handler_ran(wide, app, outcome):
    app.outcome = outcome
    answer = wide.call("book", BOOK)
    assert (answer["status"], answer["retry"], "result" in answer) == ("failed", False, False)
    assert "handler ran" in answer["message"]
    assert "secret" not in answer["message"]


def test_a_result_needs_no_bounds_and_a_large_one_gets_a_note(wide, app):
    app.outcome = BOOKED | {"booking": "b" * 70_000, "limit": 10**6}
    answer = wide.call("book", BOOK)
    assert len(answer["result"]["booking"]) == 70_000
    assert [note["code"] for note in answer["notes"]] == ["large_result"]


def test_a_handler_can_reject_a_call(wide, app):
    error = {"field": "contact.name", "code": "rule", "message": "Nobody has that name."}
    app.outcome = geocontract.ArgumentRejected([error])
    answer = wide.call("book", BOOK)
    assert (answer["status"], answer["errors"]) == ("rejected", [error])
    for malformed in ("no", [], [error | {"code": "mine"}]):
        app.outcome = geocontract.ArgumentRejected(malformed)
        assert wide.call("book", BOOK)["status"] == "failed"


def test_null_is_a_value_but_in_a_strict_dialect_it_omits_what_is_optional(wide):
    call = {"area": POINT, "level": None, "until": None}
    assert wide.call("notify", call)["arguments"] == call | {"sample": 1}
    strict = wide.call("notify", call, provider="openai-chat")["arguments"]
    assert strict == {"area": POINT, "sample": 1, "level": "low"}
    spelt = BOOK | {"tags": None, "contact": PERSON | {"email": None}}
    assert wide.call("book", spelt, provider="openai-responses")["arguments"] == BOOK


def test_a_spelling_is_undone_inside_unions_and_maps(wide):
    move = {"kind": "move", "steps": 2}
    strict = wide.call("shapes", {"action": move | {"fast": None}}, provider="openai-chat")
    assert strict["arguments"] == {"action": move}
    as_text = wide.call("shapes", {"action": move, "count": "2.5"}, provider="gemini-openapi")
    assert as_text["arguments"]["count"] == 2.5
    pairs = [{"key": "a", "value": "x"}, {"key": "b", "value": "y"}]
    booked = wide.call("book", BOOK | {"tags": pairs}, provider="gemini-openapi")
    assert booked["arguments"]["tags"] == {"a": "x", "b": "y"}
    twice = wide.call("book", BOOK | {"tags": pairs[:1] * 2}, provider="gemini-openapi")
    assert errors(twice) == {"tags": "wrong_type"}


def test_a_model_is_a_call_and_none_leaves_a_parameter_out(wide, toolsets):
    find = type(toolsets("wide").validate("find_features", {"layer": "parcels"}).arguments)
    models = sys.modules[find.__module__]
    answer = wide.call("find_features", find(layer="parcels", where=None, limit=2))
    assert (answer["status"], answer["returned"]) == ("ok", 2)
    contact = models.Contact(name="Ada", phone="1", email=None)
    booking = models.BookArguments(site="parcels:5", contact=contact, backup=None, tags=None)
    assert wide.call("book", booking)["arguments"] == BOOK
    stored = models.StoreArguments(value=None, field_class=True)
    assert toolsets("wide").validate("store", stored).arguments == stored
    assert models.BookArguments.model_validate(booking.model_dump(exclude_unset=True)) == booking


def test_a_runner_closes_in_async_with(demo, town, tmp_path):
    async def ask():
        async with demo.connect(town, log=tmp_path / "calls.jsonl") as runner:
            return await runner.acall("find_features", {"layer": "hydrants"})

    assert asyncio.run(ask())["status"] == "ok"
    assert len((tmp_path / "calls.jsonl").read_text().splitlines()) == 1
