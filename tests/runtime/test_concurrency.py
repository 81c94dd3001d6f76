"""One runner under an event loop and between threads. A wait that runs out means a deadlock."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from datasets import ref
from geocontract.backends.files.backend import FileBackend
from geocontract.declarations.validator import Validator
from geocontract.runtime.log import CallLog
from geocontract.runtime.stores import SqliteStore
from geocontract.validation.provider_encoding import Spelling
from runtime import shop, wire

PATIENCE_S = 30
ORDER = {"order_id": shop.ANNS}


def test_nothing_that_may_block_runs_on_the_loop(demo, town, tmp_path, monkeypatch):
    threads = {}

    def watched(name, function):
        def watch(*arguments, **options):
            threads.setdefault(name, set()).add(threading.current_thread())
            return function(*arguments, **options)

        return watch

    steps = [(Spelling, "decode"), (Validator, "validate"), (FileBackend, "run")]
    steps += [(SqliteStore, "get"), (SqliteStore, "put"), (CallLog, "record")]
    for owner, name in steps:
        monkeypatch.setattr(owner, name, watched(name, getattr(owner, name)))
    files = {"log": tmp_path / "log", "results": tmp_path / "results"}

    async def agent(runner):
        found = await runner.acall("spatial_query", wire.NEAR)
        call = "a", "spatial_query", wire.NEAR | {"among_ref": found["result_ref"]}
        return await runner.arespond("openai-chat", wire.response("openai-chat", [call]))

    with demo.connect(town, authorize=watched("hook", lambda _: True), **files) as runner:
        ((_, answer),) = wire.results("openai-chat", asyncio.run(agent(runner)))
    assert answer["matched"] == wire.MATCHED
    assert threads.keys() == {"hook", *(name for _, name in steps)}
    assert threading.current_thread() not in set().union(*threads.values())


def test_the_loop_turns_while_a_handler_blocks(toolsets):
    entered, released = threading.Event(), threading.Event()

    def blocks(*_):
        entered.set()
        return released.wait(PATIENCE_S)

    runner = toolsets("backoffice").connect(handlers=shop.handlers | {"cancel_order": blocks})

    async def agent():
        slow = asyncio.create_task(runner.acall("cancel_order", ORDER))
        await asyncio.to_thread(entered.wait, PATIENCE_S)
        quick = await runner.acall("get_order", ORDER)
        released.set()
        return quick["status"], (await slow)["result"]

    assert asyncio.run(agent()) == ("ok", True)


def test_blocked_handlers_hold_up_no_other_call(toolsets):
    many, released = 40, threading.Event()  # More than any default executor has threads.
    entered = threading.Barrier(many + 1, timeout=PATIENCE_S)

    def blocks(*_):
        entered.wait()
        return released.wait(PATIENCE_S)

    runner = toolsets("backoffice").connect(handlers=shop.handlers | {"cancel_order": blocks})

    async def agent():
        slow = asyncio.gather(*(runner.acall("cancel_order", ORDER) for _ in range(many)))
        await asyncio.to_thread(entered.wait)
        quick = await runner.acall("search_orders", {"customer_id": "c-1"})
        released.set()
        return quick["result"], [answer["result"] for answer in await slow]

    assert asyncio.run(agent()) == ([shop.ANNS], [True] * many)


def test_a_cancelled_call_stops_its_handler_and_is_logged(toolsets, tmp_path):
    entered, log = asyncio.Event(), tmp_path / "calls.jsonl"

    async def hangs(*_):
        entered.set()
        await asyncio.Event().wait()

    runner = toolsets("backoffice").connect(handlers=shop.handlers | {"get_order": hangs}, log=log)

    async def agent():
        call = asyncio.create_task(runner.acall("get_order", ORDER))
        await entered.wait()
        call.cancel()
        await call

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(agent())
    line = json.loads(log.read_text())
    assert (line["status"], line["arguments"]) == ("failed", ORDER)


@pytest.mark.parametrize("store", [None, "results.sqlite"])
def test_threads_share_a_runner_from_its_first_call(store, demo, town, runner, tmp_path):
    def chain(asked, number):
        near = asked.call("spatial_query", wire.NEAR | {"radius_m": 50 + 10 * number}, number)
        layer = ("roads", "parcels", "buildings")[number % 3]
        around = {"layer": layer, "region": ref(near["result_ref"]), "radius_m": 40}
        return near, asked.call("spatial_query", around | {"predicate": "dwithin"}, number)

    def authorize(request):
        return request.call.arguments.radius_m in (40, 50 + 10 * request.context)

    log, results = tmp_path / "calls.jsonl", store and tmp_path / store
    shared = demo.connect(town, authorize=authorize, log=log, results=results, timeout=PATIENCE_S)
    with shared, ThreadPoolExecutor(8) as threads:
        together = list(threads.map(chain, [shared] * 12, range(12)))
    assert together == [chain(runner, number) for number in range(12)]
    assert [json.loads(line)["status"] for line in log.read_text().splitlines()] == ["ok"] * 24
