"""Runs each statement of a call as a read-only transaction, in one round trip.

Nothing outlives it on the connection, since a pooler may hand that to another client next.

A statement is built on what was learnt of its tables earlier. It tests those premises itself, in
the snapshot that it reads, and is not run unless they hold.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Self

import psycopg
from psycopg import Connection, RawCursor
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.rows import dict_row

from geocontract.backends.deadline import Deadline
from geocontract.backends.postgis.statement import literal
from geocontract.contract.notes import Note
from geocontract.errors import CallFailed

NEEDS_POSTGIS = "These tools need PostGIS 3.2 or later."
SNAPSHOT = """CASE WHEN NOT pg_is_in_recovery()
  OR txid_snapshot_xmin(txid_current_snapshot()) = txid_snapshot_xmax(txid_current_snapshot())
  THEN txid_current_snapshot()::text END"""
"""The same twice only if nothing was written in between.

A replica's does not list the transactions that are running, so there it is null while some are.
"""
_SETTINGS = {
    # PostGIS's high function costs set off JIT and parallel workers, which only slow these queries.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "work_mem": "64MB",
    "TimeZone": "UTC",
    # Text such as 01.02.2019 is then an error, and never read month first.
    "DateStyle": "ISO, YMD",
    # At 0, which some hosts set, a float loses its last digits on the way here.
    "extra_float_digits": "1",
    "client_min_messages": "error",
}
# At a stricter level, a call that waits while a table is reloaded would find it empty: TRUNCATE
# and DROP do not keep the old rows for an earlier snapshot.
_BEGIN = "BEGIN READ ONLY, ISOLATION LEVEL READ COMMITTED"
_POSTGIS = """SELECT extnamespace::regnamespace::text AS schema,
  has_schema_privilege(extnamespace, 'USAGE') AS is_usable
FROM pg_extension WHERE extname = 'postgis'"""
_BEYOND: dict[tuple[str, ...], tuple[str, int]] = {
    ("10000-01-01",): ("9999-12-31", 1),
    ("0001-12-31", "BC"): ("0001-01-01", -1),
}
_TESTED = """SELECT CASE WHEN (true = ALL(_holds)) IS NOT TRUE THEN _holds END AS _holds, answer.*
FROM (SELECT ARRAY[{}] AS _holds OFFSET 0) premises
LEFT JOIN LATERAL (SELECT true AS _is_row, * FROM ({}
) answer WHERE true = ALL(_holds) OFFSET 0) answer ON true"""


class Stale(Exception):
    """The statement gave nothing. The call must start again."""


class _MomentLoader(Loader):
    """Outside UTC, the first and last moments of Python's calendar are written as beyond it."""

    def load(self, data: Buffer) -> datetime:
        day, time, *era = bytes(data).decode().split()
        day, days = _BEYOND.get((day, *era), (day, 0))
        return datetime.fromisoformat(f"{day} {time}").astimezone(UTC) + timedelta(days)


class Transaction:
    def __init__(
        self, connection: Connection[Any], deadline: Deadline, settings: Mapping[str, str]
    ) -> None:
        """`settings` are the caller's own. They cannot lift the time limit."""
        self.connection = connection
        self.deadline = deadline
        self.settings = settings
        self.postgis_schema: str | None = None
        """Hosts such as Supabase install PostGIS in a schema that is not on the search path."""
        self.snapshot: str | None = None
        """The latest that is known."""
        self.fences_scopes = False
        """Whether a tool's own query is kept from testing a row before the scope has."""
        self.restart()

    def restart(self) -> None:
        self.notes: list[Note] = []
        """What the caller should know about the tables that were opened."""
        self.may_touch_hidden_rows = False
        """Whether an error could come from one, so that it must not be reported."""
        self._local: dict[str, str] = {}
        self._premises: dict[str, Callable[[], object]] = {}
        self._is_confirmed = False

    def without_premises(self) -> Self:
        other = type(self)(self.connection, self.deadline, self.settings)
        other.postgis_schema = self.postgis_schema
        return other

    def assume(self, premise: str, forget: Callable[[], object]) -> None:
        """Later statements run only if this SQL is true. If it is not, `forget` is called."""
        self._premises[premise], self._is_confirmed = forget, False

    def confirm(self) -> None:
        """For an answer that no statement has backed."""
        if not self._is_confirmed:
            self.records("SELECT")

    def set_local(self, name: str, value: str) -> None:
        self._local[name] = value

    def avoid_bitmap_scans(self) -> None:
        """A bitmap is built whole for each search, even if its first row settles the question."""
        self.set_local("enable_bitmapscan", "off")

    def find_postgis(self) -> None:
        found = self.records(_POSTGIS)
        if not found:
            message = f"The database has no PostGIS. {NEEDS_POSTGIS}"
            raise CallFailed("internal", message) from LookupError("run CREATE EXTENSION postgis")
        self.postgis_schema = schema = found[0]["schema"]
        if not found[0]["is_usable"]:
            message = "The database does not let these tools use the schema that holds PostGIS."
            cause = PermissionError(f"run GRANT USAGE ON SCHEMA {schema} TO their role")
            raise CallFailed("denied", message) from cause

    def value(self, text: str, parameters: Sequence[Any] = ()) -> Any:
        """Of a query that gives one row of one column."""
        (row,) = self.records(text, parameters)
        return [*row.values()][-1]

    def records(self, text: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        if not self._premises or text.startswith("EXPLAIN"):
            self._is_confirmed = not self._premises
            return self.execute(text, parameters).fetchall()
        try:
            return self._tested(text, parameters)
        except psycopg.Error as error:
            if isinstance(error, psycopg.OperationalError):
                raise
            self._excuse()
            raise

    def _tested(self, text: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        tested = _TESTED.format(",\n".join(self._premises), text)
        rows = self.execute(tested, parameters).fetchall()
        if rows[0]["_holds"]:
            for holds, forget in zip(rows[0]["_holds"], self._premises.values(), strict=True):
                if not holds:
                    forget()
            raise Stale
        self._is_confirmed = True
        return rows if rows[0]["_is_row"] else []

    def _excuse(self) -> None:
        """Raises `Stale` if an error may have come from a changed table, or from a hidden row."""
        try:
            self._tested("SELECT")
        except (psycopg.ProgrammingError, psycopg.DataError, psycopg.InternalError):
            for forget in self._premises.values():
                forget()
            raise Stale from None
        if self.may_touch_hidden_rows:
            self.fences_scopes = True
            raise Stale

    def execute(self, text: str, parameters: Sequence[Any] = ()) -> RawCursor[dict[str, Any]]:
        """Whatever the premises."""
        self.deadline.check()
        connection, cursor = self.connection, RawCursor(self.connection, row_factory=dict_row)
        if "TimeZone" in self._local:
            cursor.adapters.register_loader("timestamptz", _MomentLoader)
        if connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.INTRANS:
            return cursor.execute(text, parameters)
        try:
            with connection.pipeline():
                connection.execute(_BEGIN)
                begun = self._apply_settings()
                cursor.execute(text, parameters)
                # A rollback also undoes a setting that a view or query made for the whole session.
                connection.execute("ROLLBACK")
        except psycopg.Error:
            if not connection.closed:
                connection.rollback()
            raise
        self.snapshot = begun.fetchall()[0][0]
        return cursor

    @contextmanager
    def held(self) -> Iterator[Connection[Any]]:
        """One transaction for all the statements of the block, as a named cursor needs."""
        with self.connection.transaction(force_rollback=True):
            self.connection.execute("SET TRANSACTION READ ONLY")
            self._apply_settings()
            yield self.connection

    def _apply_settings(self) -> RawCursor[Any]:
        """To the transaction that the connection is in. The first column is its snapshot."""
        limit_ms = round(min(max(1, self.deadline.remaining_s * 1000), 2**31 - 1))
        given = [*self.settings.items(), ("statement_timeout", str(limit_ms))]
        texts = [text for setting in given for text in setting]
        setup = _setup(len(given), self.postgis_schema, tuple(self._local.items()))
        return RawCursor(self.connection).execute(setup, texts)


@cache
def _setup(given: int, schema: str | None, local: tuple[tuple[str, str], ...]) -> str:
    """The name and the value of each `given` setting are parameters. Later settings win."""
    path = f"concat_ws(',', nullif(current_setting('search_path'), ''), {literal(schema, 'text')})"
    settings = [(f"${2 * n + 1}", f"${2 * n + 2}") for n in range(given)]
    settings += [
        (f"'{name}'", literal(value, "text")) for name, value in (_SETTINGS | dict(local)).items()
    ]
    calls = (
        f"set_config({name}, {value}, true)" for name, value in [*settings, ("'search_path'", path)]
    )
    return f"SELECT {SNAPSHOT}, {', '.join(calls)}"
