"""Answers a question about one place from the part of a large file that lies near it.

A GeoPackage of points has an index, and sorted GeoParquet has a box for each group of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from geocontract.backends import checks, stored_shapes
from geocontract.backends.files import reader
from geocontract.backends.files.formats import gdal, geopackage, registry
from geocontract.backends.files.formats.contents import Contents, Request
from geocontract.backends.files.loaded import Filters, LoadedLayer
from geocontract.backends.files.reader import LayerFiles
from geocontract.backends.files.session import FileSession
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.arrays import Indices, Mask
from geocontract.backends.geometry.geodesic_geometry import search_boxes
from geocontract.contract.layers import LONLAT, Field, Layer
from geocontract.contract.predicates import NEGATIONS
from geocontract.geo import crs, crs_bounds
from geocontract.geo.crs import Floats
from geocontract.query.date_parts import DatePart
from geocontract.query.queries import Find, Page, Query, Summarise
from geocontract.query.selections import Selection

LARGE = 50_000
"""The rows from which a first question is answered so. A second loads the layer."""
HUGE = 5_000_000
"""Those from which every question is, for as long as none needs the whole."""


class Outside(Exception):
    """The window does not settle what was asked."""


@dataclass(frozen=True)
class Window:
    selection: Selection
    loaded: LoadedLayer
    visible: Mask
    radius_m: float
    """It has every row within this of the selection's target."""
    rows: int
    """In the whole file."""
    unread: int
    """The rows with no geometry that it lacks."""


class WindowSession(FileSession):
    """Raises `Outside` rather than answer from a window what may lie beyond it."""

    _window: Window | None = None

    def look_through(self, window: Window) -> None:
        self._window, relation = window, window.selection.relation
        if relation and relation.count:
            # The last of the nearest must lie in the window, or a nearer one may not.
            found = self.features(Find(window.selection, Page(1, relation.count - 1), only=()))
            if not found.distances_m or found.distances_m[0] > window.radius_m:
                raise Outside

    def require_whole(self, layer: Layer) -> None:
        if self._window_on(layer):
            raise Outside

    def numbering(self, layer: Layer) -> str | None:
        self.require_whole(layer)
        return super().numbering(layer)

    def unlocated(self, layer: Layer) -> int:
        window = self._window_on(layer)
        return super().unlocated(layer) + (window.unread if window else 0)

    def _require_readable(self, layer: Layer, field: Field) -> None:
        """A value that cannot be read fails a filter, a sort or a total, wherever its row lies."""
        if window := self._window_on(layer):
            field = field.of if isinstance(field, DatePart) else field
            column = window.loaded.files.stored.column(field.column)
            if column and column.type != field.type:
                raise Outside
        super()._require_readable(layer, field)

    def _window_on(self, layer: Layer) -> Window | None:
        window = self._window
        return window if window and window.selection.layer.name == layer.name else None

    def _narrow(self, selection: Selection, rows: Indices) -> Indices:
        if window := self._window_on(selection.layer):
            within: Selection | None = selection
            while within and within.key != window.selection.key:
                within = within.among
            if not within:
                raise Outside
        return super()._narrow(selection, rows)


def bounded(query: Query) -> Selection | None:
    """The selection near a place, among which `query` looks."""
    found = query.selection if isinstance(query, Find | Summarise) else None
    while found and found.among:
        found = found.among
    if not (found and found.relation) or found.is_planned or found.relation.predicate in NEGATIONS:
        return None
    is_alone = all(each.layer.name != found.layer.name for each in found.ancestors().values())
    return found if is_alone else None


def read(
    data: Path, layer: Layer, selection: Selection, filters: Filters, session: FileSession
) -> Window | None:
    """`session` finds the place. `layer` has all its fields, whichever the caller sees."""
    relation, path = selection.relation, registry.locate(data, layer)
    assert relation
    if layer.joins or not (request := reader.request_for(path, layer)).geometry:
        return None
    columns = {column for _, _, column, _ in checks.named_columns(layer)}
    request = replace(request, columns=columns.union(filters.get(layer.name, ())))
    rows, unread, read_near = _index(request, layer)
    if rows < LARGE or (unread and (filters or layer.skip_rows or layer.skips_other_geometries)):
        return None
    radius_m = relation.radius_m or 0.0
    if relation.count is not None:
        radius_m = 3 * joins.likely_radius_m(np.array(layer.extent), rows, relation.count)
    if not len(place := session.operand(relation.target)):
        return None
    boxes = search_boxes(place.geodesic.boxes, radius_m)[1]
    box, trusted = np.append(boxes[:, :2].min(0), boxes[:, 2:].max(0)), crs_bounds.of(layer.crs)
    if (box[:2] < trusted[:2]).any() or (box[2:] > trusted[2:]).any():
        return None
    files = LayerFiles(layer, read_near(box), {})
    key = files.stored.column(layer.id)
    # How other ids are spelt depends on them all.
    if key and key.type not in ("integer", "string"):
        return None
    try:
        loaded = LoadedLayer(files)
    except checks.Mismatch:
        return None  # The whole is judged.
    # With a mask, every row that is used passes `_narrow`.
    mask = loaded.visible(filters)
    visible = np.ones(len(files), dtype=bool) if mask is None else mask
    return Window(selection, loaded, visible, radius_m, rows, unread)


def _index(request: Request, layer: Layer) -> tuple[int, int, Callable[[Floats], Contents]]:
    """The rows that it covers, those that it leaves out, and how to read near a lon/lat box."""
    if registry.of(request.file) is registry.BY_SUFFIX[".parquet"]:
        from geocontract.backends.files.formats import parquet  # Loads Arrow's file systems.

        def groups(box: Floats) -> Contents:
            with registry.reading():
                found = parquet.read(request, partial(_may_matter, layer, box))
            return replace(found, stored=replace(found.stored, reads_text=True))

        with registry.reading():
            return parquet.indexed_rows(request, layer.id), 0, groups

    def points(box: Floats) -> Contents:
        return registry.read(replace(request, box=tuple(_projected(box, layer).tolist())))

    if request.file.suffix == ".gpkg" and layer.kind == "point" and geopackage.is_plain(request):
        info = gdal.info(request)
        bounds = np.array([info["total_bounds"] or (np.nan,) * 4])
        if info["features"] >= LARGE and stored_shapes.are_plain(bounds, layer.crs, "point").all():
            return info["features"], geopackage.unlocated(request, info["geometry_name"]), points
    return 0, 0, points


def _projected(box: Floats, layer: Layer) -> Floats:
    found = np.array(crs.transformer(LONLAT, layer.crs).transform_bounds(*box))
    grown: Floats = found + 0.01 * (found[2:] - found[:2]).max() * np.array([-1, -1, 1, 1])
    return grown


def _may_matter(layer: Layer, box: Floats, boxes: Floats) -> Mask:
    """Which stored `boxes` may hold a shape that meets a lon/lat box, or one that is amiss."""
    near, bow = _projected(box, layer), 0.0
    if layer.kind != "point":
        # Eight times as far as a geodesic across the box could stray from it.
        poleward = np.radians(np.abs(box[1::2]).max())
        bend = (1 + np.tan(poleward)) / np.cos(poleward) * crs.unit_metres(layer.crs) / crs.WGS84.a
        bow = ((boxes[:, 2:] - boxes[:, :2]) ** 2).sum(axis=1, keepdims=True) * bend
    meets = ((boxes[:, :2] - bow <= near[2:]) & (boxes[:, 2:] + bow >= near[:2])).all(axis=1)
    return np.asarray(meets | ~stored_shapes.are_plain(boxes, layer.crs, layer.kind))
