"""Where results are kept between calls: in memory, in a SQLite file, or in Redis."""

import os
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

from geocontract.errors import CallFailed, GeocontractError, needs_extra

MOST_RESULTS = 10_000
MOST_BYTES = 32 * 2**20


class Store(Protocol):
    """Each method raises `CallFailed` if the store cannot be reached."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...

    def close(self) -> None: ...


def open_store(where: str | os.PathLike[str] | None, lifetime_s: float) -> Store:
    if where is None:
        return MemoryStore(lifetime_s)
    if isinstance(where, str) and "://" in where:
        return RedisStore(where, lifetime_s)
    return SqliteStore(Path(where), lifetime_s)


def _unreachable() -> CallFailed:
    return CallFailed("unavailable", "The store of earlier results cannot be reached.")


class MemoryStore:
    """The results that were used longest ago make way for new ones."""

    def __init__(self, lifetime_s: float) -> None:
        self._lifetime_s = lifetime_s
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            value, expires = self._entries.get(key, (None, 0.0))
            if expires <= time.monotonic():
                return None
            self._entries.move_to_end(key)
            return value

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._bytes += len(value) - len(self._entries.pop(key, (b"", 0))[0])
            self._entries[key] = value, time.monotonic() + self._lifetime_s
            while len(self._entries) > MOST_RESULTS or self._bytes > MOST_BYTES:
                self._bytes -= len(self._entries.popitem(last=False)[1][0])

    def close(self) -> None:
        pass


class SqliteStore:
    def __init__(self, path: Path, lifetime_s: float) -> None:
        self._path = path.resolve()
        self._lifetime_s = lifetime_s
        try:
            with self._database():
                pass
        except CallFailed as failure:
            raise GeocontractError(f"cannot keep results in {path}: {failure.__cause__}") from None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        # Opened for each use, so that threads share nothing and a deleted file is made again.
        try:
            with closing(sqlite3.connect(self._path, timeout=10)) as database, database:
                database.executescript("""
                    CREATE TABLE IF NOT EXISTS geocontract_results
                      (key TEXT PRIMARY KEY, expires REAL NOT NULL, value BLOB NOT NULL);
                    CREATE INDEX IF NOT EXISTS geocontract_expiry ON geocontract_results (expires)
                """)
                yield database
        except sqlite3.Error as error:
            raise _unreachable() from error

    def get(self, key: str) -> bytes | None:
        with self._database() as database:
            select = "SELECT value FROM geocontract_results WHERE key = ? AND expires > ?"
            found = database.execute(select, (key, time.time())).fetchone()
        return bytes(found[0]) if found else None

    def put(self, key: str, value: bytes) -> None:
        now = time.time()
        with self._database() as database:
            insert = "REPLACE INTO geocontract_results VALUES (?, ?, ?)"
            row = database.execute(insert, (key, now + self._lifetime_s, value)).lastrowid or 0
            delete = "DELETE FROM geocontract_results WHERE"
            database.execute(f"{delete} expires <= ?", (now,))
            if (
                database.execute("SELECT count(*) FROM geocontract_results").fetchone()[0]
                > MOST_RESULTS
            ):
                database.execute(f"{delete} rowid <= ?", (row - MOST_RESULTS,))

    def close(self) -> None:
        pass


class RedisStore:
    def __init__(self, url: str, lifetime_s: float) -> None:
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise GeocontractError("results are kept in a SQLite file or at a redis:// URL")
        with needs_extra("redis"):
            import redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry

        self._errors = redis.RedisError
        self._lifetime_ms = max(1, round(lifetime_s * 1000))
        try:
            # One retry replaces a connection that died with an earlier server.
            self._client = redis.Redis.from_url(
                url, socket_timeout=2, socket_connect_timeout=2, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise GeocontractError("the Redis URL is malformed") from None

    def get(self, key: str) -> bytes | None:
        try:
            value = self._client.get(f"geocontract:{key}")
        except self._errors as error:
            raise _unreachable() from error
        return value if isinstance(value, bytes) else None

    def put(self, key: str, value: bytes) -> None:
        try:
            self._client.set(f"geocontract:{key}", value, px=self._lifetime_ms)
        except self._errors as error:
            raise _unreachable() from error

    def close(self) -> None:
        self._client.close()
