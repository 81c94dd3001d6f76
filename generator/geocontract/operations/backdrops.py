"""The layers that a map draws faintly, to show where its matches are."""

import json
from collections.abc import Mapping, Sequence

import shapely
from shapely import Geometry

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT, Layer
from geocontract.export.matches import Matches
from geocontract.export.scene import MapLayer
from geocontract.operations import captions, geometries
from geocontract.query.selections import Relation, Selection, Shape

MOST_FEATURES = 5000
"""A layer with more on the page would hide the answer, and is drawn only if asked for."""


def candidates(layers: Mapping[str, Layer], found: Sequence[Matches]) -> list[list[Layer]]:
    """Lines and then polygons, of which a map takes one each. Points say too little of a place."""
    shown = {name for each in found for name in each.whole_layers}
    shaded = [each.selection for each in found if each.figures]
    is_covered = any(rows and rows.is_whole and rows.layer.geometry == "polygon" for rows in shaded)
    return [
        [layer for layer in layers.values() if layer.geometry == kind and layer.name not in shown]
        for kind in (["line"] if is_covered else ["line", "polygon"])
    ]


def on_page(layer: Layer, ground: Geometry, session: Session, most: int | None) -> MapLayer | None:
    """None if the layer has nothing on that ground, or more than `most` features."""
    west, south, east, north = layer.extent
    spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    extent = shapely.union_all([shapely.box(w, south, e, north) for w, e in spans])
    selection = Selection(layer)
    if not extent.covered_by(ground):
        # Far outside its extent, a layer's CRS may have no coordinates for the page.
        if not (window := extent.buffer(0.01, join_style="mitre") & ground).area:
            return None
        page = Shape(json.loads(shapely.to_geojson(window.buffer(0))) | {"epsg": LONLAT})
        selection = Selection(layer, relation=Relation("intersects", page))
    count = session.count(selection)
    if not count or (most is not None and count > most):
        return None
    label = captions.heading(captions.plural(layer))
    return MapLayer("backdrop", label, geometries.shapes(selection, session), is_framed=False)
