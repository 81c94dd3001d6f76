"""A relay to a local database, which answers as late as a distant one would."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.synchronize import Event
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.layers import Database


@contextmanager
def relay(database: Database, folder: Path, seconds: float) -> Iterator[str]:
    """Gives its URL. It is a process of its own, so that it takes no time from a rival."""
    host, port, spawn = database.info.host, database.info.port, get_context("spawn")
    ready = spawn.Event()
    process = spawn.Process(target=_run, args=(host, port, folder, seconds, ready), daemon=True)
    process.start()
    try:
        ready.wait(60)
        yield f"postgresql://?{urlencode({'host': folder, 'port': port})}"
    finally:
        process.kill()


def _run(host: str, port: int, folder: Path, seconds: float, ready: Event) -> None:
    async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
        while data := await source.read(2**16):
            asyncio.get_running_loop().call_later(delay, sink.write, data)
        sink.close()

    async def join(asked: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        answered, server = await (
            asyncio.open_unix_connection(f"{host}/.s.PGSQL.{port}")
            if host.startswith("/")
            else asyncio.open_connection(host, port)
        )
        await asyncio.gather(copy(asked, server, 0), copy(answered, client, seconds))

    async def serve() -> None:
        listening = await asyncio.start_unix_server(join, folder / f".s.PGSQL.{port}")
        ready.set()
        await listening.serve_forever()

    asyncio.run(serve())
