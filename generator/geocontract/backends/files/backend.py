"""Keeps each layer in memory, and reads it again when its files change."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from geocontract.backends import checks
from geocontract.backends.deadline import Deadline
from geocontract.backends.files import reader, window
from geocontract.backends.files.formats import registry
from geocontract.backends.files.loaded import Filters, LoadedLayer
from geocontract.backends.files.row_filters import RowFilters, denied
from geocontract.backends.files.stamps import FileCache, Stamp
from geocontract.backends.files.table import Table
from geocontract.backends.files.window import WindowSession
from geocontract.backends.geometry.arrays import Mask
from geocontract.backends.protocol import FULL_ACCESS, Access, Session
from geocontract.contract.layers import Layer
from geocontract.contract.notes import Note
from geocontract.errors import CallFailed
from geocontract.query.queries import Query
from geocontract.query.selections import Selection

T = TypeVar("T")
# The copies that were used last are kept, within both limits.
_MOST_COPIES, _MOST_COPIED_ROWS = 1024, 2_000_000

_Outcome = tuple[LoadedLayer | None, LoadedLayer | tuple[str, ...]]
"""The layer that locates a layer, and that layer or why it cannot be loaded."""


class FileBackend:
    def __init__(self, data: Path, layers: Mapping[str, Layer]) -> None:
        # Not resolved: new data is often released by pointing a link at another folder.
        self._data, self._layers = data.absolute(), layers
        self._cache = FileCache(self._data)
        self._filtered_by: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
        self._asked: set[str] = set()
        self._copies: dict[str, LoadedLayer] = {}
        self._copies_lock = threading.Lock()

    def run(
        self,
        query: Query,
        deadline: Deadline,
        work: Callable[[Session], T],
        access: Access = FULL_ACCESS,
    ) -> T:
        if access.settings or access.rows:
            with _not_counted(deadline):
                self._check(access)
        selection = window.bounded(query)
        if selection and selection.layer.name not in self._asked:
            with suppress(window.Outside):
                return work(self._session(deadline, access, selection))
        return work(self._session(deadline, access))

    def _session(
        self, deadline: Deadline, access: Access, near: Selection | None = None
    ) -> WindowSession:
        """If it can, it reads of the layer of `near` only what that selection needs."""
        # One call sees one version of each layer, whatever happens to the files meanwhile.
        pinned: dict[str, LoadedLayer] = {}
        views: dict[str, tuple[Table, Mask | None]] = {}

        def loaded(name: str) -> LoadedLayer:
            session.require_whole(layer := self._layers[name])
            if name not in pinned:
                by = loaded(layer.located_by.layer) if layer.located_by else None
                pinned[name] = self._loaded(layer, by, access.rows)
            return pinned[name]

        def view(layer: Layer) -> tuple[Table, Mask | None]:
            if (name := layer.name) not in views:
                is_narrowed = access.rows or len(layer.fields) < len(self._layers[name].fields)
                with _not_counted(deadline), _unexplained(layer) if is_narrowed else nullcontext():
                    views[name] = loaded(name).table, loaded(name).visible(access.rows)
                if loaded(name).has_unreadable_rows:
                    message = f"Some rows of {name} cannot be read, and are blank or missing."
                    session.notes.append(Note(code="unreadable_value", message=message))
            return views[name]

        session = WindowSession(lambda each: view(each)[0], deadline, lambda each: view(each)[1])
        if near:
            layer = self._layers[near.layer.name]
            with _not_counted(deadline), self._cache.unchanged(layer):
                part = window.read(self._data, layer, near, access.rows, session)
            if part and layer.name not in pinned:
                if part.rows < window.HUGE:
                    self._asked.add(layer.name)
                views[layer.name] = part.loaded.table, part.visible
                session.look_through(part)
        return session

    def ping(self, deadline: Deadline) -> None:
        paths = (
            path
            for layer in self._layers.values()
            for path in registry.candidates(self._data, layer)
        )
        if self._layers and not any(path.exists() for path in paths):
            raise CallFailed("unavailable", f"{self._data} holds the file of no layer.")

    def close(self) -> None:
        self._cache.clear()
        self._copies.clear()

    def _loaded(self, layer: Layer, by: LoadedLayer | None, filters: Filters) -> LoadedLayer:
        self._asked.add(layer.name)
        rows = RowFilters(self._cache, self._layers, filters)
        if not (by and by.is_copy) and not rows.narrow_a_join(layer):
            try:
                shared = self._shared(layer, by, filters.get(layer.name, ()))
                if not (rows.narrow(layer) and shared.has_mixed_ids):
                    return shared
            except checks.Mismatch:
                # The fault may lie in the rows of others.
                if not rows.narrow(layer):
                    raise
        return self._copy(layer, by, rows, json.dumps([layer.name, filters], sort_keys=True))

    def _shared(
        self, layer: Layer, by: LoadedLayer | None, columns: Collection[str]
    ) -> LoadedLayer:
        def load(stamp: Stamp) -> _Outcome:
            self._filtered_by[layer.name] |= frozenset(columns)
            files = reader.read(self._data, layer, self._filtered_by[layer.name])
            try:
                return by, LoadedLayer(files, [stamp], by)
            except checks.Mismatch as error:
                return by, error.problems  # Kept, or every call would read the file again.

        def will_do(kept: _Outcome) -> bool:
            return kept[0] is by and (isinstance(kept[1], tuple) or kept[1].has(columns))

        _, found = self._cache.get("shared", layer, load, will_do)
        if isinstance(found, tuple):
            raise checks.mismatch(layer, *found)
        if not found.has(columns):
            raise denied()  # It has gone since it was checked.
        return found

    def _copy(
        self, layer: Layer, by: LoadedLayer | None, rows: RowFilters, key: str
    ) -> LoadedLayer:
        kept = self._copies.get(key)
        if not (kept and kept.located_by is by and all(each.is_current for each in kept.stamps)):
            files, features = rows.files(layer)
            # The files were read one by one, and must be of one moment.
            for stamp in (*rows.stamps, *(by.stamps if by else ())):
                stamp.require_current()
            kept = LoadedLayer(files, rows.stamps, by, features, is_copy=True)
        with self._copies_lock:
            is_new = self._copies.pop(key, None) is not kept
            self._copies[key] = kept
            while is_new and len(self._copies) > 2 and _are_too_many(self._copies.values()):
                del self._copies[next(iter(self._copies))]
        return kept

    def _check(self, access: Access) -> None:
        """A scope that is wrong about any layer denies every call, not only those on that layer."""
        if access.settings or not access.rows.keys() <= self._layers.keys():
            raise denied()
        for name, filters in access.rows.items():
            try:
                known = self._filterable(self._layers[name]) if filters else ()
            except CallFailed:
                continue  # None of its rows can be seen either.
            if not all(column in known for column in filters):
                raise denied()

    def _filterable(self, layer: Layer) -> Collection[str]:
        def read(_: Stamp) -> list[str]:
            request = registry.find(registry.locate(self._data, layer), layer)
            stored = registry.read(replace(request, columns=(), geometry=False)).stored
            return [name for name, column in stored.columns.items() if column.type]

        return self._cache.get("columns", layer, read)


def _are_too_many(copies: Collection[LoadedLayer]) -> bool:
    rows = sum(len(each.files) for each in copies)
    return len(copies) > _MOST_COPIES or rows > _MOST_COPIED_ROWS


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
