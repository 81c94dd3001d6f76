"""Cuts a layer's files down to the rows that one caller may see.

Most callers share one table, each with a mask. This is for when that will not do: a join would
bring in the cells of others, or a fault in their rows stops the whole from loading.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends import checks
from geocontract.backends.files import reader
from geocontract.backends.files.formats import cells, registry
from geocontract.backends.files.formats.contents import TEXT, Contents, to_numpy
from geocontract.backends.files.formats.file import Unreadable
from geocontract.backends.files.loaded_layer import Filters, without_geometry
from geocontract.backends.files.reader import LayerFiles
from geocontract.backends.files.stamps import FileCache, Stamp
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.contract.layers import Join, Layer
from geocontract.errors import CallFailed


class RowFilters:
    def __init__(self, cache: FileCache, layers: Mapping[str, Layer], filters: Filters) -> None:
        self._cache, self._layers, self._filters = cache, layers, filters
        self.stamps: list[Stamp] = []
        """Of all the files that have been consulted."""

    def narrow(self, layer: Layer) -> bool:
        """Whether they hide any of its rows."""
        return bool(self._filters.get(layer.name) or self._locator(layer))

    def narrow_a_join(self, layer: Layer) -> bool:
        return any(self._sharing(layer, join) for join in layer.joins.values())

    def files(self, layer: Layer, within: tuple[str, ...] = ()) -> tuple[LayerFiles, Array | None]:
        """And each row's feature, by its feature id, if the layer that locates it is filtered.

        `within` names the layers whose joins led here, so that a join on one's own table ends.
        """
        whole = self._whole(layer, is_every_row=bool(within))
        lookups = {
            name: self._lookup(layer, layer.joins[name], lookup, within)
            for name, lookup in whole._lookups.items()
        }
        own = whole.own.take(np.flatnonzero(self._passing(whole)))
        files = LayerFiles(layer, own, lookups)
        if not (locator := self._locator(layer)):
            return files, None
        places = self._whole(locator)
        is_seen = self._passing(places)
        seen, unseen = (
            LayerFiles(locator, places.own.take(np.flatnonzero(mask)), places._lookups)
            for mask in (is_seen, ~is_seen)
        )
        found, problems = files.feature_rows(seen)
        problems = [problem for problem in problems if problem.rule == "repeated-keys"]
        # A key that names another's feature too may be of another's row.
        if not self._filters[locator.name].items() <= self._filters.get(layer.name, {}).items():
            shared = (found >= 0) & (files.feature_rows(unseen)[0] >= 0)
            problems += checks.repeated_keys(locator, checks.Rows().add(shared, own.row))
        checks.require(layer, problems)
        rows = np.flatnonzero(found >= 0)
        return LayerFiles(layer, own.take(rows), lookups), seen.own.fids[found[rows]]

    def _locator(self, layer: Layer) -> Layer | None:
        """If it is filtered."""
        by = layer.located_by
        return self._layers[by.layer] if by and self._filters.get(by.layer) else None

    def _whole(self, layer: Layer, *, is_every_row: bool = False) -> LayerFiles:
        columns = set(self._filters.get(layer.name, ()))
        stamp, files = self._cache.get(
            ("stored", is_every_row),
            layer,
            lambda stamp: (stamp, reader.read(self._cache.data, layer, columns)),
            lambda kept: columns <= kept[1].own.cells.keys(),
        )
        self.stamps.append(stamp)
        checks.require(layer, checks.columns(layer, files.stored))
        if not columns <= files.own.cells.keys():
            raise denied()
        return files

    def _passing(self, files: LayerFiles) -> Mask:
        mask = np.ones(len(files), dtype=bool)
        for column, texts in self._filters.get(files.layer.name, {}).items():
            mask &= to_numpy(pc.is_in(cells.as_text(files.cells(column)), pa.array(texts, TEXT)))
        return mask

    def _lookup(
        self, layer: Layer, join: Join, lookup: Contents, within: tuple[str, ...]
    ) -> Contents:
        is_seen = np.ones(len(lookup.fids), dtype=bool)
        for other in map(_every_row, self._sharing(layer, join)):
            whole = self._whole(other, is_every_row=True)
            if not np.array_equal(whole.own.fids, lookup.fids):
                raise denied()  # They read one file in two ways.
            is_seen &= self._passing(whole)
            if self._locator(other) and other.name not in within:
                seen = self.files(other, (*within, other.name))[0]
                is_seen &= np.isin(lookup.fids, seen.own.fids)
        return lookup.take(np.flatnonzero(is_seen))

    def _sharing(self, layer: Layer, join: Join) -> list[Layer]:
        """The filtered layers whose table `join` reads, however the spec spells its path."""
        others = [other for other in self._layers.values() if self.narrow(other)]
        inode = others and _inode(self._cache.data, join)
        return [
            other
            for other in others
            if inode
            and _inode(self._cache.data, other) == inode
            and self._table(other, other) == self._table(layer, join)
        ]

    def _table(self, layer: Layer, source: Layer | Join) -> tuple[str, str | None]:
        """Where it is within its file."""

        def find(_: Stamp) -> tuple[str, str | None]:
            request = registry.find(registry.locate(self._cache.data, source), source)
            return request.file.member, request.layer

        return self._cache.get(("table", source is layer, source.name), layer, find)


def denied() -> CallFailed:
    return CallFailed("denied", "This caller's scope cannot be applied to the data.")


def _inode(data: Path, source: Layer | Join) -> tuple[int, int] | None:
    try:
        status = registry.locate(data, source).stat()
    except (Unreadable, OSError):
        return None  # Nor can it be read.
    return status.st_dev, status.st_ino


def _every_row(layer: Layer) -> Layer:
    """With only what decides who sees a row, and no row skipped."""
    by = layer.located_by
    joins = {name: join for name, join in layer.joins.items() if by and name == by.join}
    return replace(without_geometry(layer), fields={}, joins=joins, skip_rows={})
