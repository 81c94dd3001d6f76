"""Keeps each layer in memory, and reads it again when its files change."""

import hashlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

from geocontract.backends import checks
from geocontract.backends.deadline import Deadline
from geocontract.backends.files import reader, window
from geocontract.backends.files.formats import registry
from geocontract.backends.files.formats.file import File, Unreadable
from geocontract.backends.files.loaded import LoadedLayer, failing_the_call
from geocontract.backends.files.session import FileSession
from geocontract.backends.files.table import Table
from geocontract.backends.geometry.arrays import Mask
from geocontract.backends.protocol import FULL_ACCESS, Access, Session
from geocontract.contract.layers import Join, Layer
from geocontract.contract.notes import Note
from geocontract.errors import CallFailed
from geocontract.query.queries import Query

T = TypeVar("T")
_JOURNAL = "-wal"


class Stamp:
    """The state of the files of a layer."""

    def __init__(self, data: Path, layer: Layer) -> None:
        self._layer = layer
        self._own, *joined = (_parts(data, source) for source in layer.sources)
        self._names = [*self._own, *chain(*joined)]
        self._state = list(map(_state, self._names))

    @property
    def is_current(self) -> bool:
        return self._state == list(map(_state, self._names))

    def require_current(self) -> None:
        if not self.is_current:
            message = f"The file of the layer {self._layer.name} is being written."
            raise CallFailed("unavailable", message)

    def digest(self) -> str:
        """Of the bytes of the layer's own files, so that a copy elsewhere has the same."""
        found = hashlib.sha256()
        with failing_the_call(self._layer), registry.reading():
            for path in sorted(map(Path, filter(_state, self._own))):
                if path.is_file():
                    with path.open("rb") as stream:
                        found.update(hashlib.file_digest(stream, "sha256").digest())
        self.require_current()
        return found.hexdigest()[:16]


class FileBackend:
    def __init__(self, data: Path, layers: Mapping[str, Layer]) -> None:
        # Not resolved: new data is often released by pointing a link at another folder.
        self._data, self._layers = data.absolute(), layers
        self._loaded: dict[str, tuple[Stamp, LoadedLayer]] = {}
        self._columns: dict[str, tuple[Stamp, Collection[str]]] = {}
        self._filtered_by: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
        self._asked: set[str] = set()
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def run(
        self,
        query: Query,
        deadline: Deadline,
        work: Callable[[Session], T],
        access: Access = FULL_ACCESS,
    ) -> T:
        # One call sees one version of each layer, whatever happens to the files meanwhile.
        pinned: dict[str, LoadedLayer] = {}
        tables: dict[str, Table] = {}
        masks: dict[str, Mask | None] = {}

        def loaded(name: str) -> LoadedLayer:
            if name not in pinned:
                layer = self._layers[name]
                by = loaded(layer.located_by.layer) if layer.located_by else None
                pinned[name] = self._load(layer, by, access.rows.get(name, ()))
            return pinned[name]

        def table_of(layer: Layer) -> Table:
            if (name := layer.name) not in tables:
                is_narrowed = access.rows or len(layer.fields) < len(self._layers[name].fields)
                with _not_counted(deadline), _unexplained(layer) if is_narrowed else nullcontext():
                    part = None if access.rows else self._window(name, query, deadline)
                    tables[name] = loaded(name).table if part is None else part
                    masks[name] = None if part else loaded(name).visible(access.rows)
                if not part and loaded(name).has_unreadable_rows:
                    message = f"Some rows of {name} cannot be read, and are blank or missing."
                    session.notes.append(Note(code="unreadable_value", message=message))
            return tables[name]

        def visible_of(layer: Layer) -> Mask | None:
            table_of(layer)
            return masks[layer.name]

        if access.settings or access.rows:
            with _not_counted(deadline):
                self._check(access)
        session = FileSession(table_of, deadline, visible_of)
        return work(session)

    def ping(self, deadline: Deadline) -> None:
        paths = (
            path
            for layer in self._layers.values()
            for path in registry.candidates(self._data, layer)
        )
        if self._layers and not any(path.exists() for path in paths):
            raise CallFailed("unavailable", f"{self._data} holds the file of no layer.")

    def close(self) -> None:
        self._loaded.clear()

    def _window(self, name: str, query: Query, deadline: Deadline) -> Table | None:
        if name in self._asked:
            return None
        self._asked.add(name)
        with self._unchanged(self._layers[name]):
            return window.read(self._data, self._layers[name], query, deadline)

    def _load(self, layer: Layer, by: LoadedLayer | None, columns: Collection[str]) -> LoadedLayer:
        with self._locks[layer.name]:
            if kept := self._loaded.get(layer.name):
                has_columns = all(column in kept[1].files.own.cells for column in columns)
                if has_columns and kept[1].located_by is by and kept[0].is_current:
                    return kept[1]
            # The old version goes first, so that two are not in memory at once.
            del kept
            self._loaded.pop(layer.name, None)
            self._filtered_by[layer.name] |= frozenset(columns)
            with self._unchanged(layer) as stamp:
                files = reader.read(self._data, layer, self._filtered_by[layer.name])
                found = LoadedLayer(files, by)
            found.table.prepare()
            found.table.numbering = cache(stamp.digest) if found.has_row_numbers else None
            self._loaded[layer.name] = stamp, found
            if not all(column in files.own.cells for column in columns):
                raise _denied()  # It has gone since it was checked.
            return found

    def _check(self, access: Access) -> None:
        """A scope that is wrong about any layer denies every call, not only those on that layer."""
        if access.settings or not access.rows.keys() <= self._layers.keys():
            raise _denied()
        for name, filters in access.rows.items():
            try:
                known = self._filterable(self._layers[name])
            except CallFailed:
                continue  # None of its rows can be seen either.
            if not all(column in known for column in filters):
                raise _denied()

    def _filterable(self, layer: Layer) -> Collection[str]:
        with self._locks[layer.name]:
            kept = self._columns.get(layer.name)
            if not (kept and kept[0].is_current):
                with self._unchanged(layer) as stamp:
                    request = registry.find(registry.locate(self._data, layer), layer)
                    stored = registry.read(replace(request, columns=(), geometry=False)).stored
                names = [name for name, column in stored.columns.items() if column.type]
                kept = self._columns[layer.name] = stamp, names
            return kept[1]

    @contextmanager
    def _unchanged(self, layer: Layer) -> Iterator[Stamp]:
        """If a file changed while it was read, neither its rows nor its faults can be believed."""
        stamp = Stamp(self._data, layer)
        try:
            with failing_the_call(layer):
                yield stamp
        finally:
            stamp.require_current()


def _denied() -> CallFailed:
    return CallFailed("denied", "This caller's scope cannot be applied to the data.")


@contextmanager
def _unexplained(layer: Layer) -> Iterator[None]:
    """A file is checked whole, so the reason may concern what is out of scope."""
    try:
        yield
    except checks.Mismatch as error:
        raise checks.mismatch(layer, "the cause is in the server's log") from error


@contextmanager
def _not_counted(deadline: Deadline) -> Iterator[None]:
    """Loading happens once, and would fail every retry alike if it counted."""
    started = time.monotonic()
    yield
    deadline.extend(time.monotonic() - started)


def _parts(data: Path, source: Layer | Join) -> list[str]:
    try:
        file = File(path := registry.locate(data, source))
    except Unreadable:
        return []  # Reading will say so.
    kind = registry.of(file)
    if kind.is_folder and path.is_dir():
        return [str(each) for each in (path, *path.iterdir()) if each.suffix != ".lock"]
    parts = [str(each.path) for suffix in kind.parts for each in file.siblings(suffix)]
    return [str(path), *parts, *([f"{path}{_JOURNAL}"] if kind.has_journal else ())]


def _state(name: str) -> tuple[int, ...] | None:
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
