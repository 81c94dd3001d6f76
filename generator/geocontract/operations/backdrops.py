"""The layers that a map draws faintly, to show where its matches are."""

import json
from collections.abc import Mapping, Sequence

import shapely

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT, Layer
from geocontract.export.matches import Matches
from geocontract.export.scene import MapLayer, Sheet
from geocontract.operations import captions, geometries
from geocontract.query.selections import Relation, Selection, Shape


def candidates(layers: Mapping[str, Layer], found: Sequence[Matches]) -> list[list[Layer]]:
    """Lines and then polygons, of which a map takes one each. Points say too little of a place."""
    shown = {name for each in found for name in each.whole_layers}
    shaded = [each.selection for each in found if each.figures]
    is_covered = any(rows and rows.is_whole and rows.layer.geometry == "polygon" for rows in shaded)
    return [
        [layer for layer in layers.values() if layer.geometry == kind and layer.name not in shown]
        for kind in (["line"] if is_covered else ["line", "polygon"])
    ]


def on_sheet(layer: Layer, sheet: Sheet, most: int | None, session: Session) -> list[MapLayer]:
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
