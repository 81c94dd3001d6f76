"""Keeps each layer in memory, and reads it again when its file changes."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from geocontract.engines.deadline import Deadline
from geocontract.engines.files import reader, window
from geocontract.engines.files.session import FileSession
from geocontract.engines.files.table import Table
from geocontract.errors import CallFailed
from geocontract.query import Find, Query
from geocontract.sources import files
from geocontract.surface import Layer

T = TypeVar("T")
_Stamp = tuple[tuple[int, int, int] | None, ...]


class FileEngine:
    def __init__(self, data: Path) -> None:
        self._data = data.resolve()
        self._tables: dict[str, tuple[_Stamp, Table]] = {}
        self._paths: dict[str, Path] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def run(self, query: Query, deadline: Deadline, work: Callable[[FileSession], T]) -> T:
        # One call sees one version of each layer, whatever happens to the file meanwhile.
        pinned: dict[str, Table] = {}

        def table_of(layer: Layer) -> Table:
            if layer.name not in pinned:
                started = time.monotonic()
                pinned[layer.name] = self._table(layer, query, deadline)
                # Loading happens once, and would fail every retry alike if it counted.
                deadline.extend(time.monotonic() - started)
            return pinned[layer.name]

        return work(FileSession(table_of, deadline))

    def close(self) -> None:
        self._tables.clear()

    def _table(self, layer: Layer, query: Query, deadline: Deadline) -> Table:
        with self._locks[layer.name]:
            first_use = layer.name not in self._paths
            if first_use:
                self._paths[layer.name] = files.locate(self._data, layer)
            path = self._paths[layer.name]
            stamp = _stamp(path)
            if (kept := self._tables.get(layer.name)) and kept[0] == stamp:
                return kept[1]
            self._tables.pop(layer.name, None)
            source = reader.inspect(path, layer)
            if (
                first_use
                and isinstance(query, Find)
                and (part := window.read(source, query, deadline))
            ):
                return part
            table = reader.read(source)
            if _stamp(path) != stamp:
                raise CallFailed(
                    "unavailable", f"The file of the layer {layer.name} is being written."
                )
            self._tables[layer.name] = stamp, table
            return table


def _stamp(path: Path) -> _Stamp:
    def identity(name: str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(name)  # noqa: PTH116  This runs on every call, and Path is slow.
        except OSError:
            return None
        # Merely reading a GeoPackage can leave an empty journal beside it.
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None

    return tuple(map(identity, _companions(path)))


@cache
def _companions(path: Path) -> list[str]:
    if path.suffix.lower() == ".shp":
        case = str.upper if path.suffix.isupper() else str.lower
        return [str(path.with_suffix(case(s))) for s in (".shp", ".shx", ".dbf", ".prj", ".cpg")]
    return [str(path), f"{path}-wal"] if path.suffix.lower() == ".gpkg" else [str(path)]
