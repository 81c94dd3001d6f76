"""A call that nobody waits for any longer is stopped."""

import asyncio
import json
from contextlib import suppress

import pytest

import datasets
import support
from runtime.test_mcp import over_http
from servers import execute, wait_until

HOOKS = """
import asyncio, pathlib

async def wait(arguments, context):
    pathlib.Path(__file__).with_name("begun").touch()
    try:
        await asyncio.Event().wait()
    finally:
        pathlib.Path(__file__).with_name("stopped").touch()

handlers = {"wait": wait}
"""


async def abandon(call, has_begun):
    task = asyncio.ensure_future(call)
    await asyncio.to_thread(wait_until, has_begun)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_that_disconnects_cancels_its_call(mode, serve, tmp_path):
    spec = f"{support.HEAD}tools: {{wait: {{description: Wait., parameters: {{}}}}}}"
    (tmp_path / "hooks.py").write_text(HOOKS)
    tools = support.generate(spec, tmp_path / "generated")
    url = serve("--tools", tools, "--hooks", tmp_path / "hooks.py").url

    async def conversation():
        async with over_http(url, {}, mode=mode) as client:
            await abandon(client.call_tool("wait", {}), (tmp_path / "begun").exists)

    asyncio.run(conversation())
    wait_until((tmp_path / "stopped").exists)


def test_a_cancelled_call_stops_its_query(postgres, tmp_path):
    returns = {"columns": {"one": {"type": "integer"}}}
    tools = {"slow": {"description": "Wait.", "sql": "slow.sql", "returns": returns}}
    (tmp_path / "slow.sql").write_text("SELECT 1 AS one FROM pg_sleep(90)")
    (tmp_path / "spec.yaml").write_text(datasets.spec_of({}, tools=tools))
    support.cli("generate", tmp_path / "spec.yaml", "--out", tmp_path / "generated")
    url, log = postgres.database(), tmp_path / "calls.jsonl"

    def is_running():
        return bool(execute(url, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))

    async def conversation(runner):
        await abandon(runner.acall("slow", {}), is_running)
        await asyncio.to_thread(wait_until, lambda: not is_running())

    with support.load(tmp_path / "generated").connect(url, timeout=100, log=log) as runner:
        asyncio.run(conversation(runner))
    assert json.loads(log.read_text())["status"] == "failed"
