"""Connections to the database. With several hosts in its URL, each goes to one that is up."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from geocontract.backends.deadline import Deadline
from geocontract.errors import CallFailed, GeocontractError

T = TypeVar("T")

POOL_SIZE = 8
_POLL_S = 0.05
_GRACE_S = 2.0
_DEFAULTS = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "application_name": "geocontract"}
# Behind a pooler, the name of a prepared statement may stand for another client's query.
_FIXED = {"client_encoding": "utf8", "prepare_threshold": None, "autocommit": True}
# libpq gives no SQLSTATE for a failure to connect. Other words count as a server that is down.
_LOGIN_REFUSED = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|not permitted to log in"
    '|permission denied for database|(role|database) ".*" does not exist'
)


class Down(Exception):
    """The server gives no connection, or no answer. The cause says why."""


class LoginRefused(Down):
    """The server is up, and waiting will not help."""


class Hung(Down):
    """It stopped answering, and another host may yet answer."""


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that hangs, which cannot enforce its own `statement_timeout`."""

    patience_s = math.inf

    def wait(self, gen: PQGen[T], *arguments: Any, **keywords: Any) -> T:
        try:
            return super().wait(_within(self.patience_s, gen), *arguments, **keywords)
        except TimeoutError:
            self.pgconn.finish()
            raise


def _within(seconds: float, exchange: PQGen[T]) -> PQGen[T]:
    """psycopg resumes an exchange several times a second, even if nothing has arrived."""
    end = time.monotonic() + seconds
    try:
        wanted = next(exchange)
        while (ready := (yield wanted)) or time.monotonic() < end:
            wanted = exchange.send(ready)
    except StopIteration as done:
        result: T = done.value
        return result
    raise TimeoutError("the server does not answer")


class Pool:
    def __init__(self, url: str) -> None:
        self._opened: list[_Connection] = []
        self._refusal: psycopg.Error | None = None
        """Why the latest attempt to connect that failed did so."""
        options, pool = options_of(url), self
        self._has_other_hosts = "load_balance_hosts" in options

        # The pool connects on a thread of its own, and keeps the outcome to itself.
        class Watched(_Connection):
            @classmethod
            def connect(cls, *arguments: Any, **keywords: Any) -> Self:
                try:
                    return super().connect(*arguments, **keywords)
                except psycopg.Error as error:
                    pool._refusal = error
                    raise

        # With no patience for reconnecting, each call finds out for itself, and at once.
        self._pool: ConnectionPool[_Connection] = ConnectionPool(
            connection_class=Watched,
            kwargs=options,
            min_size=0,
            max_size=POOL_SIZE,
            reconnect_timeout=0,
            configure=self._adopt,
            num_workers=1,
            open=True,
        )

    @contextmanager
    def connection(self, deadline: Deadline) -> Iterator[psycopg.Connection[Any]]:
        connection = self._take(deadline)
        connection.patience_s = deadline.timeout_s + _GRACE_S
        try:
            yield connection
        except TimeoutError as error:
            self._pool.drain()  # Other connections may lead to the same host.
            if not self._has_other_hosts:
                raise Down from error
            # The wait was no fault of the query.
            deadline.extend(connection.patience_s)
            raise Hung from error
        finally:
            self._pool.putconn(connection)

    def _take(self, deadline: Deadline) -> _Connection:
        earlier = self._refusal
        while True:
            try:
                return self._pool.getconn(_POLL_S)
            except PoolTimeout:
                refusal = self._refusal
                # A server that is only full still serves through the connections that are open.
                if refusal is not earlier and all(each.closed for each in self._opened):
                    kind = LoginRefused if _LOGIN_REFUSED.search(str(refusal)) else Down
                    raise kind from refusal
                if deadline.remaining_s <= 0:
                    message = "No connection to the database came free in time. Try again shortly."
                    raise CallFailed("unavailable", message) from None

    def _adopt(self, connection: _Connection) -> None:
        self._opened = [each for each in self._opened if not each.closed] + [connection]

    def close(self) -> None:
        self._pool.close()


def options_of(url: str) -> dict[str, Any]:
    """No message quotes the URL, as the driver's own would, since it may hold a password."""
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        message = "the database URL is malformed; percent-encode special characters in it"
        raise GeocontractError(message) from None
    if any("@" in str(given.get(key)) for key in ("host", "port", "dbname")):
        raise GeocontractError(
            "percent-encode the password in the database URL: @ is %40, / is %2F"
        )
    if any("," in str(given.get(key)) for key in ("host", "hostaddr")):
        given.setdefault("load_balance_hosts", "random")
    return {**_DEFAULTS, **given, **_FIXED}
