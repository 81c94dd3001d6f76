"""Runs a plan's SQL in DuckDB, over tables in memory or streams of rows."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

from geocontract.backends.deadline import Deadline

_STREAMED_MEMORY = "1.5GB"


def _connect(**settings: str) -> duckdb.DuckDBPyConnection:
    # One thread adds in one order, so the same call always rounds the same way.
    settings |= {"threads": "1"}
    settings |= {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    return duckdb.connect(config={**settings}).execute("SET enable_external_access = false")


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return _connect(temp_directory="")


@contextmanager
def _spilling() -> Iterator[duckdb.DuckDBPyConnection]:
    with (
        TemporaryDirectory() as folder,
        _connect(temp_directory=folder, memory_limit=_STREAMED_MEMORY) as database,
    ):
        yield database


@contextmanager
def _interrupted_after(seconds: float, cursor: duckdb.DuckDBPyConnection) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        done.wait(min(seconds, threading.TIMEOUT_MAX))
        # Again and again, as DuckDB forgets an interrupt that comes before the query starts.
        while not done.is_set():
            cursor.interrupt()
            done.wait(0.01)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def records(
    select: str, tables: Mapping[str, pa.Table | pa.RecordBatchReader], deadline: Deadline
) -> list[dict[str, Any]]:
    deadline.check()
    fits = all(isinstance(table, pa.Table) for table in tables.values())
    with (
        _database().cursor() if fits else _spilling() as cursor,
        deadline.cancellation.interrupting(cursor.interrupt),
    ):
        for name, table in tables.items():
            # Given a table and not a stream, DuckDB would load pyarrow.dataset and pandas.
            cursor.register(name, table.__arrow_c_stream__())
        try:
            with _interrupted_after(deadline.remaining_s, cursor):
                rows = cursor.execute(select).fetchall()
        except duckdb.InterruptException:
            raise deadline.passed() from None
        except duckdb.OutOfMemoryException as error:
            raise MemoryError from error
        names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in rows]
