"""Reads all that is stored for a layer, just as its spec says: its own file and its joins."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from geocontract.backends import checks, keys, stored_shapes
from geocontract.backends.checks import Facts, Problem, Rows
from geocontract.backends.files.formats import cells, registry
from geocontract.backends.files.formats.contents import (
    TEXT,
    Contents,
    Request,
    to_numpy,
    wkb_of_points,
)
from geocontract.backends.files.formats.file import Unreadable
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.contract.layers import LONLAT, Crs, Field, Join, Layer
from geocontract.geo import crs, epsg_codes, extents

LAT_LON = r"(?:^|[(\[])\s*(?P<lat>-?\d{1,2}\.\d+)\s*,\s*(?P<lon>-?\d{1,3}\.\d+)\s*[)\]]?$"
"""Some portals put an address before it."""

_NO_WKB = b"\1"
_SAMPLE_ROWS = 1000
_FAR_M = 100_000
_SHOWN = 6


class LayerFiles:
    """Nothing is refused here. `problems` and `checks.judge` say what is amiss."""

    def __init__(self, layer: Layer, own: Contents, lookups: dict[str, Contents]) -> None:
        self.layer, self._lookups = layer, lookups
        for column in layer.skip_rows.keys() & own.cells.keys():
            skipped = pa.array(layer.skip_rows[column], TEXT)
            is_skipped = pc.is_in(cells.as_text(own.cells[column]).fill_null(""), skipped)
            own = own.take(np.flatnonzero(~to_numpy(is_skipped)))
        if layer.geometry_columns:
            stored = replace(own.stored, kind=None)
            own = replace(own, wkb=_from_columns(own, layer), stored=stored)
        if own.wkb is None and layer.has_own_geometry:
            fix = "set `x_column` and `y_column`, `wkt_column`, `located_by` or `geometry: none`"
            raise Unreadable("has no geometry", fix)
        if layer.skips_other_geometries and own.wkb is not None:
            is_kept = stored_shapes.are_of_kind(to_numpy(own.wkb), layer.kind)
            own = own.take(np.flatnonzero(is_kept))
        declared = own.stored.crs and epsg_codes.identify(str(own.stored.crs), layer)
        self.own = own
        # GeoJSON that names no CRS is taken to be in degrees, whatever it holds.
        if declared != layer.crs and declared == LONLAT and not self.could_be_in(LONLAT):
            declared = None
        self.declares_crs = bool(declared)
        joined = {name: lookup.stored.columns for name, lookup in lookups.items()}
        self.stored = replace(own.stored, crs=declared or layer.crs, joins=joined)

    def __len__(self) -> int:
        return len(self.own.fids)

    @property
    def wkb(self) -> pa.Array:
        """Of a layer with a geometry of its own."""
        return self.own.wkb

    def cells(self, column: str | None, join: str | None = None) -> pa.Array:
        """One for each of the layer's rows, in the order of its file."""
        if join is None:
            return self.own.cells[column or ""]
        return self._lookups[join].cells[column or ""].take(self._lookup_rows[join])

    def decimal(self, field: Field) -> str:
        return (self.layer.joins[field.join] if field.join else self.layer).read_options.decimal

    def read(self, field: Field) -> tuple[pa.Array, Mask]:
        return cells.read(self.cells(field.column, field.join), field, self.decimal(field))

    @cached_property
    def _lookup_rows(self) -> dict[str, pa.Array]:
        return {
            name: pc.index_in(filled(self.cells(join.column)), self._keys(join), skip_nulls=True)
            for name, join in self.layer.joins.items()
        }

    def _keys(self, join: Join) -> pa.Array:
        return filled(self._lookups[join.name].cells[join.key])

    def ids(self) -> pa.Array:
        if self.layer.id is None:
            return pa.array(self.own.fids)
        stored = self.cells(self.layer.id)
        field = Field(name="id", type="integer")
        if stored.type != TEXT:
            if pa.types.is_temporal(stored.type):
                return cells.as_text(stored)
            whole, fractions = cells.read(stored, field)
            if fractions.any():
                return cells.read(stored, replace(field, type="number"))[0]
            return whole
        # Where a format has no types, ids sort as numbers unless a field says that they are text.
        own = (f for f in self.layer.fields.values() if f.column == self.layer.id and not f.join)
        is_untyped = self.own.row_numbers is not None and all(f.numeric for f in own)
        if is_untyped and cells.as_text(whole := cells.read(stored, field)[0]).equals(stored):
            return whole
        return stored

    def feature_rows(self, by: "LayerFiles") -> tuple[Array, list[Problem]]:
        """For each row of a located table, the row of `by` that it names, or -1."""
        link = self.layer.located_by
        assert link
        parts = [cells.as_text(self.cells(column, link.join)) for column in link.columns]
        theirs = [by.cells(column) for column in link.key or filter(None, [by.layer.id])]
        named = keys.compared(parts, link)
        ids = keys.compared([*map(cells.as_text, theirs or [pa.array(by.own.fids)])], link)
        found = to_numpy(pc.index_in(named, ids, skip_nulls=True).fill_null(-1))
        unknown = rows_of(parts[-1], (found < 0) & to_numpy(named.is_valid()), self.own)
        covered = np.count_nonzero(np.bincount(found + 1)[1:]) / max(len(ids) - ids.null_count, 1)
        return found, [
            *checks.repeated_keys(by.layer, repeats(ids, by.own)),
            *checks.unknown_keys(self.layer, unknown, len(named) - named.null_count, covered),
        ]

    def kept_by(self, by: "LayerFiles") -> "LayerFiles":
        """A located table, less the rows that `other_geometries: skip` drops."""
        if not self.layer.skips_other_geometries:
            return self
        found, problems = self.feature_rows(by)
        own = self.own if problems else self.own.take(np.flatnonzero(found >= 0))
        return LayerFiles(self.layer, own, self._lookups)

    def problems(self) -> Iterator[Problem]:
        """Those that only files can have. Each column that the spec names must be there."""
        yield from (p for p in self.own.problems if not (self.layer.id and p.key == ("id",)))
        for name, join in self.layer.joins.items():
            lookup = self._lookups[name]
            yield from (replace(p, key=("joins", name, *p.key)) for p in lookup.problems)
            yield from checks.repeated_keys(join, repeats(self._keys(join), lookup))
        if not self.declares_crs and self._is_far_from_its_extent():
            text = (
                f"its file declares no CRS, and in {crs.name(self.layer.crs)} its positions are "
                "far from its extent, so that CRS may be wrong or x and y swapped"
            )
            yield Problem(("extent",), "no-frame", text, "correct the CRS, the columns or `extent`")

    def could_be_in(self, system: Crs) -> bool:
        facts = Facts()
        stored_shapes.shapes(self._sample, system, facts, str)
        return not facts.is_mostly_impossible

    def middle(self) -> list[float]:
        """In the stored CRS, whatever that is. Empty if it has no positions."""
        with np.errstate(all="ignore"):
            xy = shapely.get_coordinates(shapely.from_wkb(self._sample, on_invalid="ignore"))
        xy = xy[np.isfinite(xy).all(axis=1)]
        return list(np.median(xy, axis=0)) if len(xy) else []

    @property
    def _sample(self) -> Array:
        if self.own.wkb is None:
            return np.empty(0, dtype=object)
        present = self.own.wkb.drop_null()
        return to_numpy(present.take(np.arange(0, len(present), len(present) // _SAMPLE_ROWS + 1)))

    def _is_far_from_its_extent(self) -> bool:
        """The one check on a CRS that only the spec gives."""
        shapes = stored_shapes.shapes(self._sample, self.layer.crs, Facts(), str)
        xy = shapely.get_coordinates(shapes)
        lonlat = crs.transform(xy[:: len(xy) // _SAMPLE_ROWS + 1], self.layer.crs, LONLAT).tolist()
        gaps = (extents.gap_m((lon, lat, lon, lat), self.layer.extent) for lon, lat in lonlat)
        return bool(lonlat) and all(gap > _FAR_M for gap in gaps)


def request_for(path: Path, layer: Layer) -> Request:
    has_shapes = layer.has_own_geometry and not layer.geometry_columns
    found = registry.find(path, layer)
    return replace(found, geometry=has_shapes, geometry_column=layer.geometry_column)


def read(data: Path, layer: Layer, also: Collection[str] | None = ()) -> LayerFiles:
    """The columns that the spec names and `also` some more of the layer's own, or None for all."""
    named = [(column, join) for _, _, column, join in checks.named_columns(layer)]
    own = {column for column, join in named if not join}
    request = request_for(registry.locate(data, layer), layer)
    found = registry.read(replace(request, columns=None if also is None else {*own, *also}))
    lookups = {}
    for name, join in layer.joins.items():
        columns = {column for column, source in named if source == name}
        try:
            request = registry.find(registry.locate(data, join), join)
            lookups[name] = registry.read(replace(request, columns=columns, geometry=False))
        except Unreadable as error:
            error.join = name
            raise
    return LayerFiles(layer, found, lookups)


def filled(stored: pa.Array) -> pa.Array:
    """As text, with null for a blank."""
    return keys.filled(cells.as_text(stored))


def rows_of(values: pa.Array, mask: Mask, contents: Contents) -> Rows:
    found = Rows().add(mask, contents.row)
    found.values = pc.unique(values.filter(mask))[:_SHOWN].to_pylist()
    return found


def repeats(values: pa.Array, contents: Contents) -> Rows:
    """The rows whose value an earlier row has."""
    first = to_numpy(pc.index_in(values, values).fill_null(-1))
    return rows_of(values, to_numpy(values.is_valid()) & (first != np.arange(len(first))), contents)


def _from_columns(own: Contents, layer: Layer) -> pa.Array:
    """WKB. What cannot be read becomes a position that is impossible, so that it is counted."""
    names = layer.geometry_columns.values()
    if not all(name in own.cells for name in names):
        return pa.nulls(len(own.fids), pa.large_binary())
    if layer.wkt_column:
        text = filled(own.cells[layer.wkt_column])
        texts, is_json = to_numpy(text), to_numpy(pc.starts_with(text, "{").fill_null(False))
        with np.errstate(all="ignore"):
            shapes = shapely.from_wkt(texts, on_invalid="fix")
            shapes[is_json] = shapely.from_geojson(texts[is_json], on_invalid="ignore")
        wkb = shapely.to_wkb(shapes)
        wkb[texts.astype(bool) & ~wkb.astype(bool)] = _NO_WKB
        return pa.array(wkb, pa.large_binary())
    if layer.lat_lon_column:
        text = filled(own.cells[layer.lat_lon_column])
        pair = pc.extract_regex(text, LAT_LON).flatten()
        y, x = (to_numpy(each.cast(pa.float64())).copy() for each in pair)
        x[np.isnan(x) & to_numpy(text.is_valid())] = np.inf
        return wkb_of_points(x, y)
    axes = []
    for name in names:
        # A field on the same column may say how it is spelt, and which values mean null.
        alike = (f for f in layer.fields.values() if f.column == name and f.numeric and not f.join)
        field = replace(next(alike, Field(name="axis", type="number")), type="number")
        numbers, misfits = cells.read(own.cells[name], field, layer.read_options.decimal)
        axes.append(np.where(misfits, np.inf, to_numpy(numbers)))
    x, y = axes
    x[np.isnan(y)] = y[np.isnan(x)] = np.nan
    return wkb_of_points(x, y)
