"""Reads a layer's file into a table, and refuses data that would make an answer wrong."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geocontract.backends import checks, meshes
from geocontract.backends.files import columns, datasets
from geocontract.backends.files.arrays import Array
from geocontract.backends.files.table import Table
from geocontract.contract.layers import Extent, Layer
from geocontract.geo import crs, crs_bounds, reproject

_POINT_WKB = np.dtype([("order", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])


@dataclass(frozen=True)
class Source:
    """A file that has been checked against its layer."""

    layer: Layer
    dataset: datasets.Dataset
    stored: checks.Stored

    def raw(self, **options: Any) -> tuple[Array, Array, dict[str, Array]]:
        """Feature ids, WKB, and the columns by name."""
        with datasets.reading(self.layer):
            return datasets.read(self.dataset, self.stored, **options)

    def info(self) -> dict[str, Any]:
        with datasets.reading(self.layer):
            return self.dataset.info()


def inspect(path: Path, layer: Layer) -> Source:
    dataset = datasets.open_dataset(path, layer)
    with datasets.reading(layer):
        described = datasets.describe(dataset, layer)
    checks.check(layer, described)
    return Source(layer, dataset, described)


def read(source: Source, box: Extent | None = None) -> Table:
    """The whole layer, or the features that meet a box in its own frame."""
    layer = source.layer
    wanted = {field.column for field in layer.fields.values() if field.column} | {layer.id}
    fids, shapes, raw = source.raw(columns=sorted(filter(None, wanted)), bbox=box)
    counted = source.dataset.path.suffix.lower() in datasets.COUNTED
    if box is None and counted and len(fids) < source.info()["features"]:
        raise datasets.unreadable(layer)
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
            raise checks.mismatch(layer, problem) from error
    table = Table(layer, ids[order], values, _geometry(shapes[order], layer))
    if len(table.rows) and not (np.abs(table.extent) <= crs.WORLD_AND_ROUNDING * 2).all():
        raise checks.mismatch(layer, f"it holds positions that cannot be in EPSG:{layer.epsg}")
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
        raise checks.mismatch(layer, "some features have no id")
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
        raise checks.mismatch(layer, meshes.PROBLEM)
    dimensions = shapely.get_dimensions(shapes[~shapely.is_empty(shapes)])
    if (dimensions >= 0).any() and crs_bounds.DIMENSIONS[layer.geometry] not in dimensions:
        raise checks.mismatch(layer, f"none of its features is a {layer.geometry}")
    shapes = reproject.valid(shapes)
    shapes[shapely.is_empty(shapes)] = None
    return shapes
