"""Runs a plan's SQL in DuckDB, over tables in memory."""

import threading
from collections.abc import Mapping
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa

from geocontract.backends.deadline import Deadline


@cache
def _database() -> duckdb.DuckDBPyConnection:
    # One thread adds in one order, so the same call always rounds the same way.
    settings = {"threads": "1", "temp_directory": ""}
    settings |= {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    return duckdb.connect(config={**settings}).execute("SET enable_external_access = false")


def records(
    select: str, tables: Mapping[str, pa.Table], deadline: Deadline
) -> list[dict[str, Any]]:
    deadline.check()
    with _database().cursor() as cursor, deadline.cancellation.interrupting(cursor.interrupt):
        for name, table in tables.items():
            # Given a table and not a stream, DuckDB would load pyarrow.dataset and pandas.
            cursor.register(name, table.__arrow_c_stream__())
        timer = threading.Timer(min(deadline.remaining_s, threading.TIMEOUT_MAX), cursor.interrupt)
        timer.start()
        try:
            rows = cursor.execute(select).fetchall()
        except duckdb.InterruptException:
            raise deadline.passed() from None
        finally:
            timer.cancel()
            timer.join()
        names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in rows]
