"""Keeps each layer in memory, and reads it again when its file changes."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

from geocontract.backends.deadline import Deadline
from geocontract.backends.files import datasets, reader, window
from geocontract.backends.files.session import FileSession
from geocontract.backends.files.table import Table
from geocontract.backends.protocol import FULL_ACCESS, Access
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed
from geocontract.query.queries import Find, Query

T = TypeVar("T")
_JOURNAL = "-wal"
_Stamp = tuple[tuple[int, ...] | None, ...]


class FileBackend:
    def __init__(self, data: Path, layers: Mapping[str, Layer]) -> None:
        self._layers = layers
        # Not resolved: new data is often released by pointing a link at another folder.
        self._data = data.absolute()
        self._tables: dict[str, tuple[_Stamp, Table]] = {}
        self._paths: dict[str, Path] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def run(
        self,
        query: Query,
        deadline: Deadline,
        work: Callable[[FileSession], T],
        access: Access = FULL_ACCESS,
    ) -> T:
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

    def ping(self, deadline: Deadline) -> None:
        paths = (
            path
            for layer in self._layers.values()
            for path in datasets.candidates(self._data, layer)
        )
        if not any(path.exists() for path in paths):
            raise CallFailed("unavailable", f"{self._data} holds the file of no layer.")

    def close(self) -> None:
        self._tables.clear()

    def _table(self, layer: Layer, query: Query, deadline: Deadline) -> Table:
        with self._locks[layer.name]:
            kept = self._tables.get(layer.name)
            if kept and kept[0] == _stamp(self._paths[layer.name]):
                return kept[1]
            # The old version goes first, so that two are not in memory at once.
            del kept
            self._tables.pop(layer.name, None)
            first_use = layer.name not in self._paths
            path = self._paths[layer.name] = datasets.locate(self._data, layer)
            with _unchanged(path, layer) as stamp:
                datasets.require_parts(path, layer)
                source = reader.inspect(path, layer)
                if (
                    first_use
                    and isinstance(query, Find)
                    and (part := window.read(source, query, deadline))
                ):
                    return part
                table = reader.read(source)
            self._tables[layer.name] = stamp, table
            return table


@contextmanager
def _unchanged(path: Path, layer: Layer) -> Iterator[_Stamp]:
    """If a file changed while it was read, neither its rows nor its faults can be believed."""
    stamp = _stamp(path)
    try:
        yield stamp
    finally:
        if _stamp(path) != stamp:
            raise CallFailed("unavailable", f"The file of the layer {layer.name} is being written.")


def _stamp(path: Path) -> _Stamp:
    def identity(name: str) -> tuple[int, ...] | None:
        try:
            status = os.stat(name)  # noqa: PTH116  This runs on every call, and Path is slow.
        except OSError:
            return None
        # Merely reading a GeoPackage can leave an empty journal beside it, or touch its ctime.
        if not status.st_size:
            return None
        # A copy over the file may keep its size and mtime, as `cp -p` does.
        changed = 0 if name.endswith(_JOURNAL) else status.st_ctime_ns
        return status.st_ino, status.st_size, status.st_mtime_ns, changed

    return tuple(map(identity, _companions(path)))


@cache
def _companions(path: Path) -> list[str]:
    if path.suffix.lower() == ".shp":
        parts = [
            each for s in (".shx", ".dbf", ".prj", ".cpg") for each in datasets.spellings(path, s)
        ]
        return [str(each) for each in (path, *parts)]
    return [str(path), f"{path}{_JOURNAL}"] if path.suffix.lower() == ".gpkg" else [str(path)]
