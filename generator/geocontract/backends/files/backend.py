"""Keeps each layer in memory, and reads it again when its files change."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from geocontract.backends import checks
from geocontract.backends.deadline import Deadline
from geocontract.backends.files import reader
from geocontract.backends.files.formats import registry
from geocontract.backends.files.large_files import LargeFile, NeedsWholeLayer
from geocontract.backends.files.loaded_layer import Filters, LoadedLayer
from geocontract.backends.files.row_filters import RowFilters, denied
from geocontract.backends.files.session import FileSession
from geocontract.backends.files.stamps import FileCache, Stamp
from geocontract.backends.files.table import View
from geocontract.backends.files.window import WindowSession
from geocontract.backends.protocol import FULL_ACCESS, Access, Session
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed
from geocontract.query.queries import Query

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
        """The layers that are loaded whole for any further question."""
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
            with deadline.paused():
                self._check(access)
        # One call sees one version of each layer, whatever happens to the files meanwhile.
        pinned: dict[str, LoadedLayer] = {}
        views: dict[str, View] = {}
        large_files: dict[str, LargeFile | None] = {}

        def loaded(name: str) -> LoadedLayer:
            if name not in pinned:
                layer = self._layers[name]
                by = loaded(layer.located_by.layer) if layer.located_by else None
                pinned[name] = self._loaded(layer, by, access.rows)
            return pinned[name]

        def view_of(layer: Layer) -> View:
            if (name := layer.name) not in views:
                is_narrowed = access.rows or len(layer.fields) < len(self._layers[name].fields)
                with deadline.paused(), _unexplained(layer) if is_narrowed else nullcontext():
                    views[name] = loaded(name).view(access.rows)
            return views[name]

        def large_file(layer: Layer) -> LargeFile | None:
            if layer.name not in large_files:
                large_files[layer.name] = self._large_file(self._layers[layer.name], deadline)
            return large_files[layer.name]

        with suppress(NeedsWholeLayer):
            session = WindowSession(view_of, deadline, large_file, access.rows)
            if (file := session.open_window(query)) and not file.is_huge:
                self._asked.add(file.layer.name)
            return work(session)
        return work(FileSession(view_of, deadline))

    def _large_file(self, layer: Layer, deadline: Deadline) -> LargeFile | None:
        if layer.name in self._asked:
            return None
        with deadline.paused():
            return self._cache.get("large", layer, partial(LargeFile.of, self._data, layer))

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
