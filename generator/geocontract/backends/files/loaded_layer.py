"""A layer that has passed its checks, and the rows of it that each caller may see."""

import weakref
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from geocontract.backends import checks, stored_shapes
from geocontract.backends.checks import Facts
from geocontract.backends.files.formats import cells
from geocontract.backends.files.formats.contents import (
    TEXT,
    UNREADABLE_ROWS,
    points_of_wkb,
    to_numpy,
)
from geocontract.backends.files.reader import LayerFiles
from geocontract.backends.files.stamps import Stamp
from geocontract.backends.files.stored_column import StoredColumn
from geocontract.backends.files.table import Table, View
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.contract.layers import GEOMETRY_KEYS, Layer
from geocontract.geo import reproject

Filters = Mapping[str, Mapping[str, Sequence[str]]]
"""As `Access.rows`."""

_Tests = tuple[tuple[str, tuple[str, ...]], ...]

# The masks of the scopes that were used last are kept, within both limits.
_MASK_BYTES, _MOST_SCOPES = 2**26, 4096
_AUTOMATIC_KEYS = ("fid", "ogc_fid", "objectid")


class LoadedLayer:
    def __init__(
        self,
        files: LayerFiles,
        stamps: Sequence[Stamp] = (),
        located_by: "LoadedLayer | None" = None,
        features: Array | None = None,
        *,
        is_copy: bool = False,
    ) -> None:
        """Raises `CallFailed` if the data would make an answer wrong.

        Its own is the first of the `stamps`. A copy holds only the rows of one caller, and may
        come with the feature ids of the `features` that locate them.
        """
        self.stamps, self.is_copy = stamps, is_copy
        self.located_by, layer = located_by, files.layer
        checks.require(layer, checks.judge(layer, files.stored))
        files = files.kept_by(located_by.files) if located_by and features is None else files
        self.files: LayerFiles = files
        facts, ids = Facts(rows=len(files)), files.ids()
        facts.null_ids.count = ids.null_count
        if located_by:
            if features is None:
                self._feature_rows, problems = files.feature_rows(located_by.files)
                checks.require(layer, problems)
            else:
                fids = pa.array(located_by.files.own.fids)
                self._feature_rows = to_numpy(pc.index_in(features, fids))
            self._geometry = located_by.inner_points[self._feature_rows]
        else:
            self._geometry = _geometry(files, facts)
        checks.require(layer, [*checks.judge_rows(layer, files.stored, facts), *files.problems()])
        files.own = replace(files.own, wkb=None)
        is_sorted = not pc.any(pc.less(ids[1:], ids[:-1])).as_py()
        self._order = None if is_sorted else to_numpy(pc.sort_indices(ids)).astype(np.intp)
        stored = (field for field in layer.fields.values() if field.column)
        columns = {field.name: StoredColumn(files, field, self._order) for field in stored}
        self.table = Table(
            layer, self._sorted(to_numpy(ids)), columns, self._sorted(self._geometry)
        )
        self.table.prepare()
        self.table.has_unreadable_rows = any(p.rule == UNREADABLE_ROWS for p in files.own.problems)
        if stamps and self._has_row_numbers:
            self.table.numbering = cache(stamps[0].digest)
        if located_by:
            self.table.locator = located_by.files.layer
            self.table.places = located_by._table_rows[self._sorted(self._feature_rows)]
        self._encoded: dict[str, tuple[pa.Array, Array]] = {}
        # By a weak reference, so that a layer that is replaced is freed at once.
        self._masks = lru_cache(min(_MOST_SCOPES, _MASK_BYTES // (len(files) + 1)))(
            partial(LoadedLayer._mask, weakref.proxy(self))
        )

    def _sorted(self, rows: Array) -> Array:
        return rows if self._order is None else rows[self._order]

    @property
    def _table_rows(self) -> Array:
        """For each row of the file, its row in the table, and -1 at the end, for the row -1."""
        rows = np.arange(len(self.files)) if self._order is None else self._order.argsort()
        return np.append(rows, -1)

    def has(self, columns: Collection[str]) -> bool:
        return all(column in self.files.own.cells for column in columns)

    @property
    def _has_row_numbers(self) -> bool:
        """Whether its ids are ones that writing the file again may give to other rows."""
        layer, fids, key = self.files.layer, self.files.own.fids, self.files.stored.key
        if layer.id or not key or not len(fids):
            return not layer.id
        # A key with gaps has outlived edits. One without may have been dealt out by the writer.
        is_dealt = layer.skips_other_geometries or np.ptp(fids) < len(fids)
        return key.lower() in _AUTOMATIC_KEYS and bool(is_dealt)

    @cached_property
    def inner_points(self) -> Array:
        """One for each row of the file, and NaN at the end, where the row -1 finds it."""
        xy = np.full((len(self.files) + 1, 2), np.nan)
        if self._geometry.dtype != object:
            xy[:-1] = self._geometry
        else:
            found, rows = shapely.get_coordinates(
                shapely.point_on_surface(self._geometry), return_index=True
            )
            xy[rows] = found
        return xy

    @cached_property
    def has_mixed_ids(self) -> bool:
        """Whether some of its rows alone would have whole numbers for ids, and sort otherwise."""
        kind, is_untyped = self.table.ids.dtype.kind, self.files.own.row_numbers is not None
        is_guessed = kind == "f" or (kind == "O" and is_untyped)
        return is_guessed and any(str(each).removesuffix(".0").isdigit() for each in self.table.ids)

    def view(self, filters: Filters) -> View:
        by = self.located_by.files.layer.name if self.located_by else ""
        own, theirs = (filters.get(name, {}) for name in (self.files.layer.name, by))
        if self.is_copy or not (own or theirs):
            return View(self.table, None)
        return View(self.table, self._masks(_tests(own), _tests(theirs)))

    def _mask(self, own: _Tests, theirs: _Tests) -> Mask:
        mask = self._passing(own)
        if self.located_by and theirs:
            # A row that names no feature may be anybody's.
            mask &= np.append(self.located_by._passing(theirs), False)[self._feature_rows]
        return self._sorted(mask)

    def _passing(self, tests: _Tests) -> Mask:
        mask = np.ones(len(self.files), dtype=bool)
        for column, texts in tests:
            if column not in self._encoded:
                encoded = cells.as_text(self.files.cells(column)).dictionary_encode()
                self._encoded[column] = encoded.dictionary, to_numpy(encoded.indices.fill_null(-1))
            values, which = self._encoded[column]
            mask &= np.append(to_numpy(pc.is_in(values, pa.array(texts, TEXT))), False)[which]
        return mask


def without_geometry(layer: Layer) -> Layer:
    unset: dict[str, Any] = dict.fromkeys(GEOMETRY_KEYS)
    return replace(layer, geometry="none", skips_other_geometries=False, **unset)


def _geometry(files: LayerFiles, facts: Facts) -> Array:
    layer, wkb, row = files.layer, files.own.wkb, files.own.row
    if not layer.is_spatial:
        return np.full((len(files), 2), np.nan)
    if layer.geometry == "point" and (xy := points_of_wkb(wkb)) is not None:
        return stored_shapes.points(xy, layer.crs, facts, row)
    shapes = reproject.valid(stored_shapes.shapes(to_numpy(wkb), layer.crs, facts, row))
    shapes[shapely.is_empty(shapes)] = None
    return shapes


def _tests(filters: Mapping[str, Sequence[str]]) -> _Tests:
    return tuple((column, tuple(values)) for column, values in filters.items())
