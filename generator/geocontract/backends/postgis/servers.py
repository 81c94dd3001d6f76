"""Connections to each server that a URL names, taken in turn, passing over those that are down."""

import itertools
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
_REST_S = 5.0
# To find that a server hangs costs a call its whole time limit, so it is tried again less often.
_LONG_REST_S = 60.0
_GRACE_S = 2.0
_DEFAULTS = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "application_name": "geocontract"}
# Behind a pooler, the name of a prepared statement may stand for another client's query.
_FIXED = {"client_encoding": "utf8", "prepare_threshold": None}
# libpq gives no SQLSTATE for a failure to connect. Other words count as a server that is down.
_LOGIN_REFUSED = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|not permitted to log in"
    '|permission denied for database|(role|database) ".*" does not exist'
)


class Down(Exception):
    """The server gives no connection, or no answer. The cause says why."""


class LoginRefused(Down):
    """The server is up, and waiting will not help."""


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


class Server:
    def __init__(self, options: dict[str, Any]) -> None:
        self.rests_until = 0.0
        self._opened: list[_Connection] = []
        self._refusal: psycopg.Error | None = None
        """Why the latest attempt to connect that failed did so."""
        server = self

        # The pool connects on a thread of its own, and keeps the outcome to itself.
        class Watched(_Connection):
            @classmethod
            def connect(cls, *arguments: Any, **keywords: Any) -> Self:
                try:
                    return super().connect(*arguments, **keywords)
                except psycopg.Error as error:
                    server._refusal = error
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
            # A rollback also undoes a setting that some view or query made for the whole session.
            with connection.transaction(force_rollback=True):
                yield connection
        except TimeoutError as error:
            self._rest(_LONG_REST_S)
            # The wait was no fault of the query, which may yet run on another server.
            deadline.extend(connection.patience_s)
            raise Down from error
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
                    self._rest(_REST_S)
                    kind = LoginRefused if _LOGIN_REFUSED.search(str(refusal)) else Down
                    raise kind from refusal
                if deadline.remaining_s <= 0:
                    self._rest(_REST_S)
                    message = "No connection to the database came free in time. Try again shortly."
                    raise CallFailed("unavailable", message) from None

    def _rest(self, seconds: float) -> None:
        self.rests_until = time.monotonic() + seconds

    def _adopt(self, connection: _Connection) -> None:
        connection.read_only = True
        # At a stricter level, a call that waits while a table is reloaded would find it empty:
        # TRUNCATE and DROP do not keep the old rows for an earlier snapshot.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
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
    return {**_DEFAULTS, **given, **_FIXED}


class Servers:
    def __init__(self, url: str) -> None:
        options = options_of(url)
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
