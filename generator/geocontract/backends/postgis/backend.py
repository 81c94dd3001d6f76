"""Runs a call on some connection, and turns what the database raises into a clear failure."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import psycopg
from psycopg import errors

from geocontract.backends.deadline import Deadline
from geocontract.backends.postgis.pool import POOL_SIZE, Down, Hung, LoginRefused, Pool
from geocontract.backends.postgis.session import PostgisSession
from geocontract.backends.postgis.table_cache import TableCache
from geocontract.backends.postgis.transaction import NEEDS_POSTGIS, Stale, Transaction
from geocontract.backends.protocol import FULL_ACCESS, Access
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed
from geocontract.query.queries import Query

T = TypeVar("T")

_MOST_TRIES = 8


class PostgisBackend:
    def __init__(self, url: str, layers: Mapping[str, Layer]) -> None:
        self._pool = Pool(url)
        self._tables, self._layers = TableCache(layers), layers

    def run(
        self,
        query: Query,
        deadline: Deadline,
        work: Callable[[PostgisSession], T],
        access: Access = FULL_ACCESS,
    ) -> T:
        return self._run(deadline, work, access)

    def ping(self, deadline: Deadline) -> None:
        self._run(deadline, lambda _: None, FULL_ACCESS)

    def _run(self, deadline: Deadline, work: Callable[[PostgisSession], T], access: Access) -> T:
        """Reads are safe to repeat, so a lost connection only moves `work` to another."""
        lost: BaseException | None = None
        # After a restart every idle connection is dead, and each is found so in turn.
        for _ in range(POOL_SIZE + 1):
            try:
                with (
                    self._pool.connection(deadline) as connection,
                    deadline.cancellation.interrupting(connection.cancel_safe),
                ):
                    return self._answer(
                        Transaction(connection, deadline, access.settings), work, access
                    )
            except LoginRefused as refused:
                message = (
                    "The database refuses the login of these tools. Their maintainer must fix it."
                )
                raise CallFailed("denied", message) from refused.__cause__
            except Down as down:
                lost = down.__cause__
                if not isinstance(down, Hung):
                    break
            except psycopg.Error as error:
                if failure := _failure(error, deadline):
                    raise failure from error
                lost = error
        raise CallFailed(
            "unavailable", "The database cannot be reached. Try again shortly."
        ) from lost

    def _answer(
        self, transaction: Transaction, work: Callable[[PostgisSession], T], access: Access
    ) -> T:
        self._tables.begin(transaction)
        for _ in range(_MOST_TRIES):
            with suppress(Stale):
                table_of = self._tables.opener(transaction, access)
                answer = work(PostgisSession(transaction, table_of, access.layers or self._layers))
                transaction.confirm()
                self._tables.end(transaction)
                return answer
            transaction.restart()
        raise CallFailed("unavailable", "The data kept changing as it was read. Try again shortly.")

    def close(self) -> None:
        self._pool.close()


def _is_too_much(error: psycopg.Error) -> bool:
    """The query itself passes a limit of the server, and would on every other connection."""
    return (
        isinstance(error, errors.ConfigurationLimitExceeded) or (error.sqlstate or "")[:2] == "54"
    )


def _failure(error: psycopg.Error, deadline: Deadline) -> CallFailed | None:
    """None if the fault lies with the connection, so that another try may yet answer."""
    # GEOS reports its own interruption as an internal error, and not always by that name.
    is_late = "Interrupted" in str(error) or deadline.remaining_s <= 0
    interrupted = isinstance(error, errors.InternalError_) and is_late
    if interrupted or isinstance(error, errors.QueryCanceled | errors.LockNotAvailable):
        return deadline.passed()
    if isinstance(error, errors.InsufficientPrivilege):
        return CallFailed("denied", "The database does not let these tools read that layer.")
    if error.diag.source_file == "guc.c":
        return CallFailed("denied", "The database lacks a setting, or refuses one that was given.")
    if isinstance(error, errors.UndefinedColumn | errors.UndefinedTable | psycopg.DataError):
        message = "A column or table is missing, or holds a value that is not of its field's type."
        return CallFailed("data_mismatch", message)
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return CallFailed("denied", "This tool's query writes, and these tools may only read.")
    if isinstance(error, errors.UndefinedFunction):
        message = f"The database lacks a function or operator of the query. {NEEDS_POSTGIS}"
        return CallFailed("internal", message)
    if isinstance(error, psycopg.OperationalError) and not _is_too_much(error):
        return None
    return CallFailed("internal", "The database could not answer this query.")
