"""Runs an MCP server on standard input and output, or over streamable HTTP."""

import asyncio
import ipaddress
import logging
import os
import signal
import socket
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from geocontract.errors import GeocontractError, needs_extra

with needs_extra("mcp"):
    import anyio
    import uvicorn
    from mcp.server.auth.provider import TokenVerifier
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.middleware.cors import CORSMiddleware
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
# Calls mostly wait on a database, so the number of cores is the wrong measure.
_THREADS = 32
_NO_DISCOVERY = {"issuer_url": "http://localhost", "resource_server_url": None}

logger = logging.getLogger("geocontract")


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        try:
            parts = urlsplit(f"//{text if ':' in text else ':' + text}")
            if parts.port is not None and not parts.path:
                return cls(parts.hostname or _LOOPBACK[0], parts.port)
        except ValueError:
            pass
        raise GeocontractError(f"`{text}` is not PORT or HOST:PORT")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise GeocontractError(
                f"cannot listen on {self.url_host}:{self.port}: {error}"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


def origin(text: str) -> str:
    """As a browser writes it in the Origin header."""
    scheme, _, host = text.lower().removesuffix("/").partition("://")
    if not scheme or not host or {"/", "*"} & set(host):
        raise GeocontractError(f"`{text}` is not an origin such as https://example.com")
    return f"{scheme}://{host}"


def over_stdio(server: Server[Any]) -> int | None:
    """Serve until the input ends or a signal comes, and finish the calls that have begun.

    Returns the signal, if there was one.
    """
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    running: set[asyncio.Task[Any]] = set()
    received: list[int] = []

    async def track(ctx: Any, call_next: Any) -> Any:
        if ctx.method == "tools/call" and (task := asyncio.current_task()):
            running.add(task)
            task.add_done_callback(running.discard)
        return await call_next(ctx)

    async def requests() -> AsyncIterator[str]:
        while (line := await lines.get()) is not None:
            yield line
        # At the end of its input the SDK cancels whatever still runs.
        while running:
            await asyncio.wait(running)

    async def serve() -> None:
        loop = asyncio.get_running_loop()

        def put(line: str | None) -> None:
            loop.call_soon_threadsafe(lines.put_nowait, line)

        def stop(number: int, frame: object) -> None:
            received.append(number)
            signal.signal(number, signal.SIG_DFL)  # A second one does not wait.
            put(None)

        signal.signal(signal.SIGINT, stop)
        signal.signal(signal.SIGTERM, stop)
        # The SDK's own reader cannot be stopped while it waits for a line.
        threading.Thread(target=_read_lines, args=(_take_stdin(), put), daemon=True).start()
        async with stdio_server(stdin=cast(Any, requests())) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    server.middleware.append(track)
    _run(serve)
    return received[0] if received else None


def _take_stdin() -> int:
    """A private copy of standard input, so that no handler or child process eats a request."""
    private = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return private


def _read_lines(descriptor: int, put: Callable[[str | None], object]) -> None:
    # RuntimeError means that the loop has closed.
    with suppress(RuntimeError), os.fdopen(descriptor, encoding="utf-8", errors="replace") as file:
        try:
            for line in file:
                put(line)
        finally:
            put(None)


def over_http(
    server: Server[Any],
    address: Address,
    listener: socket.socket,
    origins: Sequence[str],
    ping: Callable[[], None],
    verifier: TokenVerifier | None,
) -> None:
    hosts = [f"{host}{port}" for host in (*_LOOPBACK, address.url_host) for port in ("", ":*")]
    security = TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[*origins, *(f"http://{host}" for host in hosts)],
        # With a token the server may be reached by any name, as behind a proxy.
        validate_host=not verifier,
    )
    # Stateless, so that any of several servers can take any request.
    app: ASGIApp = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=security,
        custom_starlette_routes=_probes(ping),
        token_verifier=verifier,
        # The SDK asks for an issuer, but with no resource URL it shows it to nobody.
        auth=AuthSettings.model_validate(_NO_DISCOVERY) if verifier else None,
    )
    app = _until_disconnect(app)
    if origins:
        # Outermost, since a browser's preflight request carries no token.
        app = CORSMiddleware(app, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    # Uvicorn drains and then raises the signal again, which must still let the runner close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _run(lambda: uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener]))


def _probes(ping: Callable[[], None]) -> list[Route]:
    """They need no token, so they say nothing of the data, and requests share one ping."""
    pinging: asyncio.Task[bool] | None = None

    def is_ready() -> bool:
        try:
            ping()
        except GeocontractError as error:
            logger.warning("Not ready: %s", error)
            return False
        return True

    async def alive(_: object) -> PlainTextResponse:
        return PlainTextResponse("ok")

    async def ready(_: object) -> PlainTextResponse:
        nonlocal pinging
        if pinging is None or pinging.done():
            pinging = asyncio.create_task(asyncio.to_thread(is_ready))
        reached = await asyncio.shield(pinging)
        return PlainTextResponse("ok") if reached else PlainTextResponse("unavailable", 503)

    return [Route("/healthz", alive), Route("/readyz", ready)]


def _run(serve: Callable[[], Awaitable[None]]) -> None:
    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        await serve()

    # An interrupt is the ordinary way to stop a server.
    with suppress(KeyboardInterrupt):
        asyncio.run(main())


def _until_disconnect(app: ASGIApp) -> ASGIApp:
    """The SDK cancels a call whose client has gone only under the protocol of 2026-07-28."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        messages: asyncio.Queue[Message] = asyncio.Queue(1)

        async def watch() -> None:
            while (message := await receive())["type"] != "http.disconnect":
                await messages.put(message)
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await app(scope, messages.get, send)
            tasks.cancel_scope.cancel()

    return serve
