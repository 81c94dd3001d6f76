"""The matches of an answer as the layers of a map, in words that a person can read."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from geocontract.contract.layers import Field, Layer
from geocontract.export import links
from geocontract.export.matches import Feature, Matches
from geocontract.export.scene import MapLayer
from geocontract.operations import captions
from geocontract.operations.captions import Captions
from geocontract.operations.geometries import PLACE

# Circles round more things, of which some may be far away, must not set the view.
_MOST_FRAMED_CIRCLES = 4
_MOST_CIRCLES = 1000


def of(found: Matches, words: Captions) -> list[MapLayer]:
    own = _with_rows(found.features_label, found.features, words, found.columns, found.merged_by)
    own = replace(own, figures=found.figures, about=found.about)
    rows_of = Counter(id(shape) for shape in own.shapes if shape is not None)
    if max(rows_of.values(), default=0) > 1 and found.figures:
        own = replace(own, about=f"{own.about} Where rows share a place, it shows the first.")
    elif max(rows_of.values(), default=0) > 1:
        counts = [rows_of[id(shape)] for shape in own.shapes]
        own = replace(own, figures=counts, about="The number of rows in each place.")
    # A shaded map is of its rows, however far the things that were counted spread.
    is_framed = not (found.figures and rows_of)
    others = MapLayer("region", found.others_label, found.regions, is_framed=is_framed)
    if found.partners:
        others = replace(_with_rows(found.others_label, found.partners, words), role="region")
    joins = [links.between(*pair) for pair in found.links]
    layers = [own, others, MapLayer("link", found.links_label, joins)]
    centres = own if found.radius_is_of_features else others
    if found.radius_m and len(centres.shapes) <= _MOST_CIRCLES:
        is_framed = centres.is_framed and len(centres.shapes) <= _MOST_FRAMED_CIRCLES
        reach = MapLayer("reach", f"Within {words.length(found.radius_m)}", centres.shapes)
        layers.append(replace(reach, radius_m=found.radius_m, is_framed=is_framed))
    return [layer for layer in layers if layer.shapes]


def _with_rows(
    label: str,
    found: list[Feature],
    words: Captions,
    figures: dict[str, list[Any]] | None = None,
    merged_by: Field | None = None,
) -> MapLayer:
    """Its table has a column that names each row, and then its figures or else its fields."""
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
    for heading, cells in (figures or _fields(rows, layer, words)).items():
        columns[f"{heading} " if heading in columns else heading] = cells
    columns = {captions.heading(heading): cells for heading, cells in columns.items()}
    return MapLayer("match", label, [shape for _, shape in found], names, refs, columns)


def _fields(rows: list[dict[str, Any]], layer: Layer | None, words: Captions) -> dict[str, Any]:
    columns, units = {}, words.units
    if layer and units.distance_name in rows[0]:
        columns[f"distance ({units.distance})"] = [row[units.distance_name] for row in rows]
    for name, field in layer.fields.items() if layer else ():
        if layer and name != layer.label and not field.centroid:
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
