"""Runs a call on some server, and turns what the database raises into a clear failure."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TypeVar

import psycopg
from psycopg import errors

from geocontract.backends.deadline import Deadline
from geocontract.backends.postgis.servers import POOL_SIZE, Down, LoginRefused, Servers
from geocontract.backends.postgis.session import PostgisSession
from geocontract.backends.postgis.survey import survey
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.backends.protocol import FULL_ACCESS, Access
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed
from geocontract.query.queries import Query

T = TypeVar("T")

SURVEY_LIFETIME_S = 600
# Changes when the table is replaced or reloaded, or a column is added, dropped, renamed or retyped.
_DEFINITION = """
SELECT string_agg(concat_ws(' ', attrelid, attname, atttypid, atttypmod), ',' ORDER BY attnum),
  pg_relation_filenode(to_regclass($1))
FROM pg_attribute WHERE attrelid = (SELECT to_regclass($1)) AND attnum > 0"""


class PostgisBackend:
    def __init__(self, url: str, layers: Mapping[str, Layer]) -> None:
        self._layers = layers
        self._servers = Servers(url)
        self._surveys: dict[str, tuple[Table, str, float]] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def run(
        self,
        query: Query,
        deadline: Deadline,
        work: Callable[[PostgisSession], T],
        access: Access = FULL_ACCESS,
    ) -> T:
        """Reads are safe to repeat, so a lost connection only moves `work` to another."""
        lost: BaseException | None = None
        servers, refused = self._servers.in_turn(), 0
        for server in servers:
            # After a restart every idle connection is dead, and each is found so in turn.
            for _ in range(POOL_SIZE + 1):
                try:
                    with server.connection(deadline) as connection:
                        transaction = Transaction(connection, deadline, access.settings)
                        return work(self._session(transaction))
                except Down as down:
                    refused += isinstance(down, LoginRefused)
                    lost = down.__cause__
                    break
                except psycopg.Error as error:
                    if failure := _failure(error, deadline):
                        if failure.code in ("data_mismatch", "internal"):
                            self._surveys.clear()
                        raise failure from error
                    lost = error
        if refused == len(servers):
            message = (
                "The database refuses the login of these tools. Their maintainer must mend it."
            )
            raise CallFailed("denied", message) from lost
        raise CallFailed(
            "unavailable", "The database cannot be reached. Try again shortly."
        ) from lost

    def close(self) -> None:
        self._servers.close()

    def _session(self, transaction: Transaction) -> PostgisSession:
        tables: dict[str, Table] = {}

        def table_of(layer: Layer) -> Table:
            if layer.name not in tables:
                tables[layer.name] = self._table(layer, transaction)
            return tables[layer.name]

        return PostgisSession(transaction, table_of)

    def _table(self, layer: Layer, transaction: Transaction) -> Table:
        if known := self._current(layer, transaction):
            return known
        deadline, started = transaction.deadline, time.monotonic()
        if not self._locks[layer.name].acquire(timeout=max(deadline.remaining_s, 0)):
            raise deadline.passed()
        try:
            if known := self._current(layer, transaction):
                return known
            table = survey(transaction.connection, layer)
            # The survey had the time limit to itself, and the query gets it afresh.
            deadline.extend(time.monotonic() - started)
            self._surveys[layer.name] = table, _definition(table, transaction), time.monotonic()
            return table
        finally:
            self._locks[layer.name].release()

    def _current(self, layer: Layer, transaction: Transaction) -> Table | None:
        if kept := self._surveys.get(layer.name):
            table, definition, made = kept
            fresh = time.monotonic() - made < SURVEY_LIFETIME_S
            if fresh and _definition(table, transaction) == definition:
                return table
        return None


def _definition(table: Table, transaction: Transaction) -> str:
    return str(transaction.rows(_DEFINITION, [table.name])[0])


def _is_too_much(error: psycopg.Error) -> bool:
    """The query itself passes a limit of the server, and would on every other connection."""
    return (
        isinstance(error, errors.ConfigurationLimitExceeded) or (error.sqlstate or "")[:2] == "54"
    )


def _failure(error: psycopg.Error, deadline: Deadline) -> CallFailed | None:
    """None if the fault lies with the connection, so that another try may yet answer."""
    # A prepared statement has outlived the type of a column. The rollback has dropped it.
    if error.diag.source_function == "RevalidateCachedQuery":
        return None
    # GEOS reports its own interruption as an internal error.
    interrupted = isinstance(error, errors.InternalError_) and "Interrupted" in str(error)
    if interrupted or isinstance(error, errors.QueryCanceled | errors.LockNotAvailable):
        return deadline.passed()
    if isinstance(error, errors.InsufficientPrivilege):
        return CallFailed("denied", "The database does not let these tools read that layer.")
    if isinstance(error, errors.UndefinedColumn | errors.UndefinedTable | psycopg.DataError):
        message = "A column or table is missing, or holds a value that is not of its field's type."
        return CallFailed("data_mismatch", message)
    if isinstance(error, errors.UndefinedFunction):
        return CallFailed("internal", "PostGIS 3.2 or later is not on the database's search path.")
    if isinstance(error, psycopg.OperationalError) and not _is_too_much(error):
        return None
    return CallFailed("internal", "The database could not answer this query.")
