"""Handlers, `authorize`, and how the command line loads them."""

import asyncio
import contextvars
import json
from dataclasses import dataclass
from datetime import date
from functools import partial

import pytest

import support
from datasets import ok, ref
from geocontract import GeocontractError
from runtime import page, shop

ORDER = {"order_id": shop.ANNS}


@pytest.fixture(params=["call", "acall"])
def ask(request):
    if request.param == "call":
        return lambda runner, *call: runner.call(*call)
    return lambda runner, *call: asyncio.run(asyncio.wait_for(runner.acall(*call), 30))


@pytest.fixture
def office(toolsets):
    """Connects backoffice.yaml, with `get_order` replaced if one is given."""

    def connect(get_order=shop.get_order, **options):
        handlers = shop.handlers | {"get_order": get_order}
        return toolsets("backoffice").connect(handlers=handlers, **options)

    return connect


def is_denied(answer):
    keys = {"status", "tool", "schema_version", "code", "message", "retry"}
    return answer.keys() == keys and (answer["code"], answer["retry"]) == ("denied", False)


def test_one_customer_is_kept_out_of_anothers_orders(office, ask):
    runner = office(authorize=shop.authorize)
    assert ask(runner, "search_orders", {"customer_id": "c-1"}, "c-1")["result"] == [shop.ANNS]
    assert ask(runner, "get_order", ORDER, "c-1")["result"]["status"] == "open"
    assert ask(runner, "cancel_order", ORDER, "c-1")["result"]["by"] == "c-1"
    assert is_denied(ask(runner, "search_orders", {"customer_id": "c-1"}, "c-2"))
    assert is_denied(ask(runner, "get_order", ORDER, "c-2"))
    assert is_denied(ask(runner, "cancel_order", ORDER, "c-2"))
    assert ask(runner, "get_order", ORDER | {"context": "c-1"}, "c-2")["status"] == "rejected"


def test_hooks_get_the_typed_model_and_the_context_itself(office, toolsets, ask):
    seen, user = [], object()
    runner = office(lambda *given: seen.append(given), authorize=lambda r: not seen.append(r))
    assert ask(runner, "get_order", {"order_id": 5}, user)["status"] == "rejected"
    assert seen == []
    assert ask(runner, "get_order", ORDER, user)["result"] is None
    request, given = seen
    assert request.call == toolsets("backoffice").validate("get_order", ORDER)
    assert (request.context, request.layers) == (user, frozenset())
    assert given == (request.call.arguments, user)


class Awaited:
    async def __call__(self, arguments, context):
        return await shop.get_order(arguments, context)


@pytest.mark.parametrize(
    "handler", [Awaited(), partial(shop.get_order), lambda *given: shop.get_order(*given)]
)
def test_a_handler_may_be_async_in_any_way(handler, office, ask):
    assert ask(office(handler), "get_order", ORDER)["result"] == shop.ORDERS[shop.ANNS]


def test_an_async_handler_runs_under_call_inside_a_running_loop(office):
    async def notebook():
        return office().call("get_order", ORDER)

    assert asyncio.run(notebook())["status"] == "ok"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_handler_sees_the_callers_context_variables(is_async, office, ask):
    trace = contextvars.ContextVar("trace")
    trace.set("t-1")

    async def later(*_):
        return trace.get()

    runner = office(later if is_async else lambda *_: trace.get())
    assert ask(runner, "get_order", ORDER)["result"] == "t-1"


def test_a_result_is_plain_json(office):
    @dataclass
    class Order:
        placed: date
        lines: tuple
        weight: float

    runner = office(lambda *_: Order(date(2026, 1, 2), (1, 2), float("nan")))
    expected = {"placed": "2026-01-02", "lines": [1, 2], "weight": None}
    assert runner.call("get_order", ORDER)["result"] == expected


async def raises_later(*_):
    raise KeyError("hunter2")


@pytest.mark.parametrize(
    ("handler", "detail"),
    [
        (shop.send_email, "hunter2"),
        (raises_later, "hunter2"),
        (lambda *_: next(iter([])), "StopIteration"),
        (lambda *_: object(), "JSON has no form for the type object"),
    ],
)
def test_a_handlers_fault_is_logged_and_not_shown(handler, detail, office, ask, caplog):
    answer = ask(office(handler), "get_order", ORDER)
    assert (answer["status"], answer["code"], answer["retry"]) == ("failed", "internal", False)
    assert detail not in json.dumps(answer)
    assert detail in caplog.text


async def says(verdict, request):
    return verdict


@pytest.mark.parametrize(
    "hook",
    [
        lambda _: False,
        lambda _: None,
        lambda _: 1,
        lambda _: "denied",
        lambda _: next(iter([])),
        raises_later,
        partial(says, False),
    ],
)
def test_anything_but_true_denies_and_nothing_runs(hook, office, ask):
    ran = []
    answer = ask(office(lambda *_: ran.append(1), authorize=hook), "get_order", ORDER)
    assert is_denied(answer)
    assert "hunter2" not in answer["message"]
    assert ran == []


def test_an_async_hook_can_permit(office, ask):
    assert ask(office(authorize=partial(says, True)), "get_order", ORDER)["status"] == "ok"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no handler for search_orders, get_order"),
        ({"handlers": shop.handlers | {"get_ordr": print}}, "`get_ordr` is not.*get_order"),
        ({"handlers": shop.handlers | {"get_order": 5}}, "`get_order` cannot be called"),
        ({"handlers": [print]}, "must map"),
        ({"handlers": shop.handlers, "authorize": False}, "`authorize` must be a function"),
        ({"handlers": shop.handlers, "timeout": 0}, "timeout must be"),
        ({"handlers": shop.handlers, "results_lifetime": -1}, "results_lifetime must be"),
    ],
)
def test_connect_refuses_what_cannot_work(options, message, toolsets):
    with pytest.raises(GeocontractError, match=message):
        toolsets("backoffice").connect(**options)


def test_built_in_tools_need_data_and_take_no_handler(demo, town):
    with pytest.raises(GeocontractError, match="GEOCONTRACT_DATA"):
        demo.connect()
    with pytest.raises(GeocontractError, match="not a tool that the application runs"):
        demo.connect(town, handlers={"find_features": print})


def test_a_denial_comes_before_any_data_is_read(demo, tmp_path):
    with demo.connect(tmp_path, authorize=lambda request: request.context) as runner:
        assert is_denied(runner.call("find_features", {"layer": "roads"}, False))
        assert not is_denied(runner.call("find_features", {"layer": "roads"}, True))


def routes_to(text):
    """Every way in which a call on other layers can name a ref."""
    near = {"layer": "streets", "region": ref(text), "predicate": "dwithin", "radius_m": 30}
    return [
        ("spatial_query", near),
        ("spatial_measure", {"from_ref": text, "to_ref": "region:city_hall", "rule": "edge"}),
        ("spatial_measure", {"from_ref": "region:city_hall", "to_ref": text, "rule": "centroid"}),
        ("spatial_summarise", {"layer": "streets", "per_ref": text, "radius_m": 30}),
    ]


def routes_among(result):
    """Every way in which a call can narrow hydrants to a result."""
    near = {"region": ref("region:city_hall"), "predicate": "nearest"}
    pairs = {"left_layer": "hydrants", "right_layer": "hydrants", "predicate": "nearest"}
    return [
        ("find_features", {"layer": "hydrants", "among_ref": result}),
        ("spatial_query", {"layer": "hydrants", "among_ref": result, **near}),
        ("spatial_summarise", {"layer": "hydrants", "among_ref": result}),
        ("spatial_relate", pairs | {"left_among_ref": result}),
        ("spatial_relate", pairs | {"right_among_ref": result}),
    ]


def test_a_denied_layer_cannot_be_reached_through_any_ref(toolsets):
    seen = []

    def authorize(request):
        seen.append(request.layers)
        return request.context != "guest" or "schools" not in request.layers

    data = support.public_data("cambridge")
    with toolsets("cambridge").connect(data, authorize=authorize) as runner:

        def hydrants_near(text):
            near = {"region": ref(text), "predicate": "dwithin", "radius_m": 100}
            return ok(runner, "spatial_query", layer="hydrants", **near)["result_ref"]

        morse = [{"field": "name", "op": "matches", "value": "morse"}]
        school = ok(runner, "find_features", layer="schools", where=morse)
        near = hydrants_near(school["result_ref"])
        narrowed = ok(runner, "find_features", layer="hydrants", among_ref=near)["result_ref"]
        deep = hydrants_near(narrowed)
        assert seen[-1] == {"hydrants", "schools"}

        texts = ["schools", school["features"][0]["ref"], school["result_ref"], near, deep]
        pairs = {"left_layer": "hydrants", "right_layer": "schools", "predicate": "intersects"}
        calls = [call for text in texts for call in routes_to(text)]
        for call in [*calls, *routes_among(deep), ("spatial_relate", pairs)]:
            assert is_denied(runner.call(*call, "guest")), call
        # Whether a feature exists is part of what is denied.
        assert is_denied(runner.call(*routes_to("schools:99999")[0], "guest"))

        public = hydrants_near("region:city_hall")
        assert seen[-1] == {"hydrants"}
        for call in [*routes_to(public), *routes_among(public)]:
            assert runner.call(*call, "guest")["status"] == "ok", call
        posing = runner.call(*routes_to("region:schools")[0], "guest")
        assert posing["errors"][0]["code"] == "unknown_ref"


def test_the_documented_handlers_work(workplace, capsys):
    spec, hooks, use = page.blocks("Handlers")
    support.generate(spec, workplace / "generated")
    (workplace / "hooks.py").write_text(hooks)
    page.run(use)
    assert capsys.readouterr().out.split() == page.promised(use) == ["open", "denied"]


def call_with(hooks, *options):
    return support.cli("call", "find_features", '{"layer": "zoning"}', "--hooks", hooks, *options)


@pytest.mark.parametrize("hooks", ["hooks.py", "hooks"])
@pytest.mark.parametrize(("package", "is_late"), [("generated", True), ("app.tools", False)])
def test_hooks_share_the_generated_classes(hooks, package, is_late, project):
    (project / "app").mkdir()
    (project / "app/tools").symlink_to(project / "generated")
    imports = f"from {package}.models import FindFeaturesArguments"
    (project / "hooks.py").write_text(f"""
{"" if is_late else imports}
def authorize(request):
    {imports if is_late else ""}
    return isinstance(request.call.arguments, FindFeaturesArguments)
""")
    assert json.loads(call_with(hooks, "--data", "data").stdout)["status"] == "ok"


def test_a_hooks_file_stays_a_module(project):
    (project / "hooks.py").write_text("""
import pickle

class User:
    pass

def context(request):
    return pickle.loads(pickle.dumps(User()))

def authorize(request):
    return isinstance(request.context, User)
""")
    assert call_with("hooks.py", "--data", "data").exit_code == 0


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot load hooks.py: FileNotFoundError"),
        ("1 / 0", "cannot load hooks.py: ZeroDivisionError"),
        ("x = 1", "defines none of handlers, authorize, context"),
        ("handlers = {}\nauthorise = bool", "the hook is spelt authorize"),
        ("context = 'admin'", "`context` must be a function"),
    ],
)
def test_unusable_hooks_are_named(source, message, project):
    if source:
        (project / "hooks.py").write_text(source)
    result = call_with("hooks.py", "--data", "data")
    assert result.exit_code == 2
    assert message in result.stderr
