"""Connections to each server that a URL names, taken in turn, passing over those that are down."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from geocontract.engines.deadline import Deadline
from geocontract.errors import CallFailed, GeocontractError

POOL_SIZE = 8
_POLL_S = 0.05
_REST_S = 5.0
_DEFAULTS = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "application_name": "geocontract"}


class Down(Exception):
    """The server refuses connections. The pool has logged why."""


class Server:
    def __init__(self, options: dict[str, Any]) -> None:
        self.rests_until = 0.0
        # With no patience for reconnecting, each call finds out for itself, and at once.
        self._pool = ConnectionPool(
            kwargs=options | {"client_encoding": "utf8"},
            min_size=0,
            max_size=POOL_SIZE,
            reconnect_timeout=0,
            configure=_configure,
            num_workers=1,
            open=True,
        )

    @contextmanager
    def connection(self, deadline: Deadline) -> Iterator[psycopg.Connection[Any]]:
        connection = self._take(deadline)
        try:
            with connection:
                yield connection
        finally:
            self._pool.putconn(connection)

    def _take(self, deadline: Deadline) -> psycopg.Connection[Any]:
        refusals = self._refusals()
        while True:
            try:
                return self._pool.getconn(_POLL_S)
            except PoolTimeout:
                stats = self._pool.get_stats()
                # A server that is only full still serves through the connections that are open.
                if self._refusals() > refusals and stats["pool_size"] <= 1:
                    self.rests_until = time.monotonic() + _REST_S
                    raise Down from None
                if deadline.remaining_s <= 0:
                    self.rests_until = time.monotonic() + _REST_S
                    message = "No connection to the database came free in time. Try again shortly."
                    raise CallFailed("unavailable", message) from None

    def _refusals(self) -> int:
        return self._pool.get_stats().get("connections_errors", 0)

    def close(self) -> None:
        self._pool.close()


def _configure(connection: psycopg.Connection[Any]) -> None:
    connection.read_only = True
    # The statements of one call then see the same data.
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ


class Servers:
    def __init__(self, url: str) -> None:
        try:
            options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:
            # The parser's own message may quote the password.
            raise GeocontractError("the database URL is malformed") from None
        hosts, ports = (str(options.get(key, "")).split(",") for key in ("host", "port"))
        if len(hosts) == 1:
            each = [options]
        elif {"target_session_attrs", "hostaddr"} & options.keys():
            # libpq must then see all the hosts to choose among them.
            each = [{"load_balance_hosts": "random"} | options]
        else:
            pairs = zip(hosts, itertools.cycle(ports))
            each = [options | {"host": host, "port": port or None} for host, port in pairs]
        self._servers = [Server(one) for one in each]
        self._turns = itertools.count()

    def in_turn(self) -> list[Server]:
        first = next(self._turns) % len(self._servers)
        now = time.monotonic()
        rotated = self._servers[first:] + self._servers[:first]
        return sorted(rotated, key=lambda server: server.rests_until > now)

    def close(self) -> None:
        for server in self._servers:
            server.close()
