"""Reads a layer's file into a table, and refuses data that would make an answer wrong."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geocontract import frames
from geocontract.engines import domain
from geocontract.engines.files import columns, reframe
from geocontract.engines.files.arrays import Array
from geocontract.engines.files.table import Table
from geocontract.sources import files, meshes, stored
from geocontract.surface import Extent, Layer

_POINT_WKB = np.dtype([("order", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])


@dataclass(frozen=True)
class Source:
    """A file that has been checked against its layer."""

    layer: Layer
    dataset: files.Dataset
    stored: stored.Stored

    def raw(self, **options: Any) -> tuple[Array, Array, dict[str, Array]]:
        """Feature ids, WKB, and the columns by name."""
        with files.reading(self.layer):
            return files.read(self.dataset, self.stored, **options)

    def info(self) -> dict[str, Any]:
        with files.reading(self.layer):
            return self.dataset.info()


def inspect(path: Path, layer: Layer) -> Source:
    dataset = files.open_dataset(path, layer)
    with files.reading(layer):
        described = files.describe(dataset, layer)
    stored.check(layer, described)
    return Source(layer, dataset, described)


def read(source: Source, box: Extent | None = None) -> Table:
    """The whole layer, or the features that meet a box in its own frame."""
    layer = source.layer
    wanted = {field.column for field in layer.fields.values() if field.column} | {layer.id}
    fids, shapes, raw = source.raw(columns=sorted(filter(None, wanted)), bbox=box)
    counted = source.dataset.path.suffix.lower() in files.COUNTED
    if box is None and counted and len(fids) < source.info()["features"]:
        raise files.unreadable(layer)
    if source.stored.key:
        raw.setdefault(source.stored.key, fids)
    raw = {name: _exact(source, name, values, fids) for name, values in raw.items()}

    ids = _ids(raw[layer.id], layer) if layer.id else fids
    order = slice(None) if (ids[1:] >= ids[:-1]).all() else ids.argsort(kind="stable")
    values = {}
    for field in layer.fields.values():
        try:
            if field.column:
                values[field.name] = columns.convert(raw[field.column][order], field.type)
        except (ValueError, OverflowError, TypeError) as error:
            problem = f"the field {field.name} holds a value that is not of type {field.type}"
            raise stored.mismatch(layer, problem) from error
    table = Table(layer, ids[order], values, _geometry(shapes[order], layer))
    if len(table.rows) and not (np.abs(table.extent) <= frames.WORLD_AND_ROUNDING * 2).all():
        raise stored.mismatch(layer, f"it holds positions that cannot be in EPSG:{layer.epsg}")
    return table


def _exact(source: Source, name: str, values: Array, fids: Array) -> Array:
    """pyogrio turns integers into floats to hold a null, which rounds those past 2**53."""
    rounded = values.dtype.kind == "f" and source.stored.columns[name].type == "integer"
    if not rounded or not (np.abs(values) >= 2**53).any():
        return values
    known = ~np.isnan(values)
    exact = np.full(len(values), None, dtype=object)
    exact[known] = source.raw(columns=[name], fids=fids[known], read_geometry=False)[2][name]
    return exact


def _ids(raw: Array, layer: Layer) -> Array:
    whole = raw.dtype.kind in "iu" or (raw.dtype.kind == "f" and not np.nan_to_num(raw % 1).any())
    ids = columns.convert(
        raw, "integer" if whole else "string" if raw.dtype == object else "number"
    )
    if ids.null.any():
        raise stored.mismatch(layer, "some features have no id")
    return ids.values


def _geometry(wkb: Array, layer: Layer) -> Array:
    if layer.geometry == "point":
        # Plain points need no geometry objects, which would take ten times the memory.
        present = np.flatnonzero(wkb.astype(bool))
        packed = b"".join(wkb[present])
        if len(packed) == len(present) * _POINT_WKB.itemsize:
            records = np.frombuffer(packed, _POINT_WKB)
            if (records["order"] == 1).all() and (records["type"] == 1).all():
                xy = np.full((len(wkb), 2), np.nan)
                xy[present] = records["xy"]
                xy[~np.isfinite(xy).all(axis=1)] = np.nan
                return xy
    shapes = shapely.from_wkb(wkb, on_invalid="fix")
    if any(map(meshes.is_one, wkb[shapely.is_missing(shapes)])):
        raise stored.mismatch(layer, meshes.PROBLEM)
    dimensions = shapely.get_dimensions(shapes[~shapely.is_empty(shapes)])
    if (dimensions >= 0).any() and domain.DIMENSIONS[layer.geometry] not in dimensions:
        raise stored.mismatch(layer, f"none of its features is a {layer.geometry}")
    shapes = reframe.valid(shapes)
    shapes[shapely.is_empty(shapes)] = None
    return shapes
