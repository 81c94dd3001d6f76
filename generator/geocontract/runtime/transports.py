"""Runs an MCP server on standard input and output, or over streamable HTTP."""

import asyncio
import hmac
import ipaddress
import signal
import socket
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from geocontract.errors import GeocontractError, needs_extra

with needs_extra("mcp"):
    import uvicorn
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.datastructures import Headers
    from starlette.middleware.cors import CORSMiddleware
    from starlette.responses import PlainTextResponse
    from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
# Calls mostly wait on a database or a handler, so the number of cores is the wrong measure.
_THREADS = 32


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


def over_stdio(server: Server[Any]) -> None:
    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    # The SDK reads on a thread that cannot be cancelled, so an interrupt would wait for a line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _run(serve)


def over_http(
    server: Server[Any],
    address: Address,
    listener: socket.socket,
    token: str | None,
    origins: Sequence[str],
) -> None:
    hosts = [f"{host}{port}" for host in (*_LOOPBACK, address.url_host) for port in ("", ":*")]
    security = TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[*origins, *(f"http://{host}" for host in hosts)],
        # With a token the server may be reached by any name, as behind a proxy.
        validate_host=not token,
    )
    # Stateless, so that any of several servers can take any request.
    app: ASGIApp = server.streamable_http_app(
        stateless_http=True, json_response=True, transport_security=security
    )
    if token:
        app = _guarded(app, token)
    if origins:
        # Outermost, since a browser's preflight request carries no token.
        app = CORSMiddleware(app, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    # Uvicorn drains and then raises the signal again, which must still let the runner close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _run(lambda: uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener]))


def _run(serve: Callable[[], Awaitable[None]]) -> None:
    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        await serve()

    # An interrupt is the ordinary way to stop a server.
    with suppress(KeyboardInterrupt):
        asyncio.run(main())


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.encode("latin-1"), token.encode())
            if scheme.lower() != "bearer" or not matches:
                challenge = {"WWW-Authenticate": "Bearer"}
                refusal = PlainTextResponse("A bearer token is required.", 401, challenge)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guard
