"""Reads some rows of a large file: those near a place, or a batch at a time.

A GeoPackage of points has an index, and sorted GeoParquet has a box for each group of rows.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from geocontract.backends import checks, stored_shapes
from geocontract.backends.files import reader
from geocontract.backends.files.formats import gdal, geopackage, registry
from geocontract.backends.files.formats.contents import Contents, Request
from geocontract.backends.files.loaded_layer import Filters, LoadedLayer, without_geometry
from geocontract.backends.files.stamps import Stamp
from geocontract.backends.geometry.arrays import Mask
from geocontract.backends.geometry.geodesic_geometry import search_boxes
from geocontract.backends.geometry.operand import Operand
from geocontract.contract.layers import LONLAT, Layer
from geocontract.geo import crs, crs_bounds
from geocontract.geo.crs import Floats

LARGE = 50_000
"""The rows from which a first question about one place reads only those near it."""
HUGE = 5_000_000
"""Those from which a layer is loaded only for a question that cannot be answered otherwise."""
NOWHERE = np.array([np.inf, np.inf, -np.inf, -np.inf])
"""A box near which lie only the rows that have no geometry, or one that is amiss."""


class NeedsWholeLayer(Exception):
    """A part of a layer does not settle what was asked."""


@dataclass(frozen=True)
class LargeFile:
    layer: Layer
    """With all its fields, whichever a caller sees."""
    request: Request
    stamp: Stamp
    rows: int
    is_indexed: bool = True
    is_parquet: bool = False

    @classmethod
    def of(cls, data: Path, layer: Layer, stamp: Stamp) -> "LargeFile | None":
        if layer.joins or layer.located_by:
            return None
        request = reader.request_for(registry.locate(data, layer), layer)
        if registry.of(request.file) is registry.BY_SUFFIX[".parquet"]:
            from geocontract.backends.files.formats import parquet  # Loads Arrow's file systems.

            rows, is_indexed = parquet.size(request, layer.id)
            return cls(layer, request, stamp, rows, is_indexed, True) if rows >= LARGE else None
        is_points = request.geometry and layer.kind == "point"
        if not (request.file.suffix == ".gpkg" and is_points and geopackage.is_plain(request)):
            return None
        info = gdal.info(request)
        bounds = np.array([info["total_bounds"] or (np.nan,) * 4])
        if info["features"] < LARGE or not stored_shapes.are_plain(bounds, layer.crs, "point")[0]:
            return None
        return cls(layer, request, stamp, info["features"])

    @property
    def is_huge(self) -> bool:
        return self.rows >= HUGE

    @property
    def is_streamed(self) -> bool:
        return self.is_parquet and self.is_huge

    def unindexed_rows(self) -> int:
        """Those with no geometry that `near` leaves out."""
        if self.is_parquet:
            return 0
        with self.stamp.reading():
            return geopackage.unlocated(self.request, gdal.info(self.request)["geometry_name"])

    def box_around(self, place: Operand, radius_m: float | None) -> Floats | None:
        """In the layer's CRS, unless that cannot be trusted so far out."""
        if not len(place):
            return None
        boxes = search_boxes(place.geodesic.boxes, radius_m or 0.0)[1]
        box = np.append(boxes[:, :2].min(0), boxes[:, 2:].max(0))
        trusted = crs_bounds.of(self.layer.crs)
        if (box[:2] < trusted[:2]).any() or (box[2:] > trusted[2:]).any():
            return None
        found = np.array(crs.transformer(LONLAT, self.layer.crs).transform_bounds(*box))
        grown: Floats = found + 0.01 * (found[2:] - found[:2]).max() * np.array([-1, -1, 1, 1])
        return grown

    def near(self, box: Floats, filters: Filters) -> LoadedLayer:
        request = self._request(self.layer, filters)
        with self.stamp.reading():
            if not self.is_parquet:
                return _loaded(self.layer, registry.read(replace(request, box=tuple(box.tolist()))))
            from geocontract.backends.files.formats import parquet

            return _loaded(self.layer, parquet.read(request, partial(self._may_matter, box)))

    def batches(
        self, fields: Collection[str], filters: Filters, box: Floats | None, *, shapes: bool
    ) -> Iterator[LoadedLayer]:
        """At least one, in the order of the file and with no ids. It must be Parquet."""
        from geocontract.backends.files.formats import parquet

        layer = self.layer
        # A field on the column of a coordinate says how that is spelt.
        axes = layer.geometry_columns.values()
        read = {name: f for name, f in layer.fields.items() if name in fields or f.column in axes}
        layer = replace(layer, id=None, fields=read)
        layer = layer if shapes or layer.skips_other_geometries else without_geometry(layer)
        pick = None if box is None else partial(self._may_matter, box)
        with self.stamp.reading():
            for contents in parquet.batches(self._request(layer, filters), pick):
                yield _loaded(layer, contents)

    def _request(self, layer: Layer, filters: Filters) -> Request:
        named = {column for _, _, column, _ in checks.named_columns(layer)}
        columns = named.union(filters.get(layer.name, ()))
        geometry = self.request.geometry and layer.is_spatial
        return replace(self.request, columns=columns, geometry=geometry)

    def _may_matter(self, box: Floats, boxes: Floats) -> Mask:
        """Which stored `boxes` may hold a shape that meets `box`, or one that is amiss."""
        system, bow = self.layer.crs, 0.0
        if self.layer.kind != "point" and box is not NOWHERE:
            # Eight times as far as a geodesic across a box could stray from it.
            lonlat = np.array(crs.transformer(system, LONLAT).transform_bounds(*box))
            poleward = np.radians(np.abs(lonlat[1::2]).max().clip(max=90))
            bend = (1 + np.tan(poleward)) / np.cos(poleward) * crs.unit_metres(system) / crs.WGS84.a
            bow = ((boxes[:, 2:] - boxes[:, :2]) ** 2).sum(axis=1, keepdims=True) * bend
        meets = ((boxes[:, :2] - bow <= box[2:]) & (boxes[:, 2:] + bow >= box[:2])).all(axis=1)
        return np.asarray(meets | ~stored_shapes.are_plain(boxes, system, self.layer.kind))


def _loaded(layer: Layer, contents: Contents) -> LoadedLayer:
    key = contents.stored.column(layer.id)
    if key and key.type not in ("integer", "string"):
        raise NeedsWholeLayer  # How other ids are spelt depends on them all.
    try:
        return LoadedLayer(reader.LayerFiles(layer, contents, {}))
    except checks.Mismatch:
        raise NeedsWholeLayer from None  # The whole is judged.
