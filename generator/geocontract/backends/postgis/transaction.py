"""One read-only transaction and its settings.

Nothing outlives it on the connection, since a pooler may hand that to another client next.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from psycopg import Connection, RawCursor
from psycopg.rows import dict_row

from geocontract.backends.deadline import Deadline
from geocontract.contract.notes import Note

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
_SNAPSHOT = "concat(txid_current_snapshot(), pg_last_wal_replay_lsn())"
# Hosts such as Supabase install PostGIS in a schema that is not on the search path.
_BEGIN = f"""
SELECT (SELECT count(set_config(name, value, true))
        FROM unnest($1::text[], $2::text[]) given(name, value)),
  (SELECT set_config('search_path', concat_ws(',',
     nullif(current_setting('search_path'), ''), extnamespace::regnamespace), true)
   FROM pg_extension WHERE extname = 'postgis') AS search_path,
  {_SNAPSHOT} AS snapshot"""
# The server's limit is renewed only once this share of the time has gone, to save round trips.
_RENEWAL = 0.05


class Transaction:
    def __init__(
        self, connection: Connection[Any], deadline: Deadline, settings: Mapping[str, str]
    ) -> None:
        """`settings` are the caller's own. They cannot lift the time limit."""
        self.connection = connection
        self.deadline = deadline
        self.has_settings = bool(settings)
        self.notes: list[Note] = []
        """What the caller should know about the tables that were opened."""
        self._allowed_s, self._avoids_bitmaps = math.inf, False
        given = {**settings, **_SETTINGS, "statement_timeout": self._time_limit()}
        (begun,) = self.records(_BEGIN, [list(given), list(given.values())])
        self.has_postgis = begun["search_path"] is not None
        self.snapshot: str = begun["snapshot"]
        """The same for two transactions only if nothing was written between them."""
        self.assumes_no_write = False
        """Whether its answer stands only if the snapshot lasts."""

    def avoid_bitmap_scans(self) -> None:
        """A bitmap is built whole for each search, even if its first row settles the question."""
        if not self._avoids_bitmaps:
            self.connection.execute("SET LOCAL enable_bitmapscan = off")
            self._avoids_bitmaps = True

    def has_seen_a_write(self) -> bool:
        return bool(self.value(f"SELECT {_SNAPSHOT}") != self.snapshot)

    def execute(self, text: str, parameters: Sequence[Any] = ()) -> RawCursor[dict[str, Any]]:
        self._renew()
        return RawCursor(self.connection, row_factory=dict_row).execute(text, parameters)

    def records(self, text: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        return self.execute(text, parameters).fetchall()

    def value(self, text: str, parameters: Sequence[Any] = ()) -> Any:
        """Of a query that gives one row of one column."""
        ((value,),) = (row.values() for row in self.records(text, parameters))
        return value

    def _renew(self) -> None:
        self.deadline.check()
        if abs(self._allowed_s - self.deadline.remaining_s) > _RENEWAL * self.deadline.timeout_s:
            self.connection.execute(f"SET LOCAL statement_timeout = {self._time_limit()}")

    def _time_limit(self) -> str:
        self._allowed_s = self.deadline.remaining_s
        return str(round(min(max(1, self._allowed_s * 1000), 2**31 - 1)))
