"""Features as the layers of a map, with tables that a person can read."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import shapely

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT, Field, Layer
from geocontract.export.geojson import Feature
from geocontract.export.scene import MapLayer, Sheet
from geocontract.operations import captions, geometries
from geocontract.operations.captions import Captions
from geocontract.operations.geometries import PLACE
from geocontract.query.selections import Relation, Selection, Shape

# Circles round more things, of which some may be far away, must not set the view.
_MOST_FRAMED_CIRCLES = 4
_MOST_CIRCLES = 1000


def with_rows(
    label: str,
    found: list[Feature],
    words: Captions,
    figures: dict[str, list[Any]] | None = None,
    merged_by: Field | None = None,
) -> MapLayer:
    """Its table has a column that names each row, and then its `figures` or else its fields."""
    rows, columns = [row for row, _ in found], dict[str, Sequence[Any]]()
    sample, refs = rows[0] if rows else {}, [row.get("ref", "") for row in rows]
    layer = words.surface.layers.get(sample.get("ref", "").partition(":")[0])
    naming = merged_by or (layer.fields.get(layer.label or "") if layer else None)
    key = "group" if merged_by else naming.name if naming and not figures else "label"
    values = _cells([row.get(key) for row in rows], naming)
    if merged_by:
        whose = f"the features whose {merged_by.name} is"
        refs = [f"{whose} {json.dumps(row['group'], ensure_ascii=False)}" for row in rows]
    names = ["" if value is None else str(value) for value in values]
    if naming or PLACE not in sample:
        heading = words.field(naming) if naming else "feature"
        columns[heading] = [name or ref for name, ref in zip(names, refs, strict=True)]
    if PLACE in sample:
        columns["place"] = [row[PLACE] for row in rows]
        names = [str(row[PLACE] or "") for row in rows]
    for heading, cells in (figures or (_fields(rows, layer, words) if layer else {})).items():
        columns[f"{heading} " if heading in columns else heading] = cells
    columns = {captions.heading(heading): cells for heading, cells in columns.items()}
    shapes = [shape for _, shape in found]
    return MapLayer("match", captions.heading(label), shapes, names, refs, columns)


def shaded(layer: MapLayer, figures: Sequence[Any] = (), about: str = "") -> MapLayer:
    """With no figures, rows that share a shape, as located ones do, shade it by their number."""
    rows_of = Counter(id(shape) for shape in layer.shapes if shape is not None)
    if max(rows_of.values(), default=0) > 1:
        rule = "Where rows share a place, it shows the first."
        about = f"{about} {rule if figures else 'The number of rows in each place.'}".strip()
        figures = figures or [rows_of[id(shape)] for shape in layer.shapes]
    return replace(layer, figures=figures, about=about)


def reach(centres: MapLayer, radius_m: float | None, words: Captions) -> list[MapLayer]:
    """The ground within a radius of some shapes, unless there are too many."""
    if not radius_m or len(centres.shapes) > _MOST_CIRCLES:
        return []
    is_framed = centres.is_framed and len(centres.shapes) <= _MOST_FRAMED_CIRCLES
    label = f"Within {words.length(radius_m)}"
    return [MapLayer("reach", label, centres.shapes, radius_m=radius_m, is_framed=is_framed)]


def backdrop(layer: Layer, sheet: Sheet, most: int | None, session: Session) -> list[MapLayer]:
    """Empty if the layer has nothing near the first view, or more than `most` features."""
    if sheet.is_blank or not layer.is_spatial:
        return []
    west, south, east, north = layer.extent
    spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    extent = shapely.union_all([shapely.box(w, south, e, north) for w, e in spans])
    selection, ground = Selection(layer), sheet.surroundings
    if not extent.covered_by(ground):
        # Far outside its extent, a layer's CRS may have no coordinates for the page.
        if not (window := extent.buffer(0.01, join_style="mitre") & ground).area:
            return []
        page = Shape(json.loads(shapely.to_geojson(window.buffer(0))) | {"epsg": LONLAT})
        selection = Selection(layer, relation=Relation("intersects", page))
    count = session.count(selection)
    if not count or (most is not None and count > most):
        return []
    label = captions.heading(captions.plural(layer))
    return [MapLayer("backdrop", label, geometries.shapes(selection, session), is_framed=False)]


def _fields(rows: list[dict[str, Any]], layer: Layer, words: Captions) -> dict[str, Any]:
    columns, units = {}, words.units
    if units.distance_name in rows[0]:
        columns[f"distance ({units.distance})"] = [row[units.distance_name] for row in rows]
    for name, field in layer.fields.items():
        if name != layer.label and not field.centroid:
            columns[words.field(field)] = _cells([row[name] for row in rows], field)
    return columns


def _cells(values: list[Any], field: Field | None) -> list[Any]:
    if field and field.type == "boolean":
        return [None if value is None else "yes" if value else "no" for value in values]
    if field and field.type == "integer":
        # A browser would round these.
        values = [str(value) if value and abs(value) > 2**53 else value for value in values]
    meanings = {choice.value: choice.meaning for choice in field.values} if field else {}
    return [meanings.get(value) or value for value in values] if meanings else values
