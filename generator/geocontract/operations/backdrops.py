"""The layer that a map draws faintly, to show where its matches are."""

import json
from collections.abc import Collection, Iterable

import shapely
from shapely import Geometry

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT, Layer
from geocontract.export.matches import Backdrop
from geocontract.operations import captions, geometries
from geocontract.query.queries import Find, Page
from geocontract.query.selections import Relation, Selection, Shape

MOST_FEATURES = 5000
"""A layer with more on the page would hide the answer, and is drawn only if asked for."""


def candidates(layers: Iterable[Layer], shown: Collection[str]) -> list[Layer]:
    """Lines first, since streets and rivers say most about a place. Points say too little."""
    unseen = [layer for layer in layers if layer.geometry != "point" and layer.name not in shown]
    return sorted(unseen, key=lambda layer: layer.geometry != "line")


def on_page(layer: Layer, ground: Geometry, session: Session, most: int | None) -> Backdrop | None:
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
    count = session.features(Find(selection, Page(1))).matched
    if not count or (most is not None and count > most):
        return None
    label = captions.heading(captions.spaced(layer.name))
    return Backdrop(label, geometries.shapes(selection, session))
