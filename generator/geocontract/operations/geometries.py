"""Reads features with their shapes, in lon/lat, for a map or a GeoJSON file."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT
from geocontract.contract.surface import Surface
from geocontract.export import geojson
from geocontract.export.geojson import Feature
from geocontract.geo import reproject
from geocontract.operations import answer_rows
from geocontract.operations.captions import Captions
from geocontract.query.queries import Find, Relate
from geocontract.query.selections import Page, Relation, Selection, Shape, Target

EVERY_ROW = Page(2**62)
PLACE = "_place"
"""The name of the feature that locates a row. No field's name starts with an underscore."""


@dataclass(frozen=True)
class Reader:
    surface: Surface
    session: Session
    locators: Collection[str] = ()
    """The layers whose shapes stand for the rows that they locate. Other such rows are points."""

    @cached_property
    def words(self) -> Captions:
        return Captions(self.surface, self.session)

    def features(self, target: Target, only: tuple[str, ...] | None = None) -> list[Feature]:
        if isinstance(target, Shape):
            return [({"ref": target.ref}, shapes(target, self.session)[0])]
        find = Find(target, EVERY_ROW, only=only)
        found = self.session.features(find)
        rows = answer_rows.features(find, found, self.surface.units)
        if (by := target.layer.located_by) and by.layer in self.locators:
            places = self._places(target, Selection(self.surface.layers[by.layer]))
            named = [places.get(row["ref"], (None, None)) for row in rows]
            return [(row | {PLACE: name}, at) for row, (name, at) in zip(rows, named, strict=True)]
        # Shapes come in order of id, and rows perhaps in order of distance.
        by_id = sorted(range(len(found.ids)), key=found.ids.__getitem__)
        placed = dict(zip(by_id, shapes(target, self.session), strict=True))
        return [(row, placed[at]) for at, row in enumerate(rows)]

    def _places(self, rows: Selection, areas: Selection) -> dict[str, tuple[Any, Any]]:
        """By the ref of each row, the name and the shape of the feature that locates it."""
        used = Selection(areas.layer, relation=Relation("intersects", rows))
        outlines, places = grouped(self.features(used, ()), "ref"), {}
        pairs = self.session.pairs(Relate(rows, areas, "intersects", None, EVERY_ROW))
        for row, area, _ in pairs.rows:
            ref, label = answer_rows.named(areas.layer, area).values()
            places[answer_rows.named(rows.layer, row)["ref"]] = label or ref, outlines.get(ref)
        return places


def shapes(target: Target, session: Session, limit: int | None = None) -> list[Any]:
    if isinstance(target, Selection) and not target.layer.is_spatial:
        return [None] * min(session.count(target), limit or EVERY_ROW.limit)
    stored = [target.flat] if isinstance(target, Shape) else session.shapes(target, limit)
    source = target.epsg if isinstance(target, Shape) else target.layer.crs
    return list(reproject.moved(np.array(stored, dtype=object), source, LONLAT))


def collection(
    target: Target, limit: int, simplify_m: float, surface: Surface, session: Session
) -> dict[str, Any]:
    """The first features by id, as GeoJSON for an application's own map."""
    if isinstance(target, Shape):
        rows, matched = [{"ref": target.ref}], 1
    else:
        # Shapes come in order of id, and this puts the rows in that order too.
        target = target if target.is_whole else Selection(target.layer, among=target)
        found = session.features(query := Find(target, Page(limit)))
        rows, matched = answer_rows.features(query, found, surface.units), found.matched
    features = list(zip(rows, shapes(target, session, limit), strict=True))
    counts = {"matched": matched, "truncated": len(rows) < matched}
    return geojson.collection(features, simplify_m) | counts


def grouped(found: list[Feature], key: str) -> dict[Any, Any]:
    """By each value of a property, the shapes that have it, as one."""
    parts: dict[Any, dict[int, Any]] = defaultdict(dict)
    for row, shape in found:
        if shape is not None:
            parts[row[key]][id(shape)] = shape
    return {value: _dissolved(*some.values()) for value, some in parts.items()}


def _dissolved(first: Any, *more: Any) -> Any:
    """Polygons that share a border are not a valid multipolygon until it is removed."""
    return shapely.make_valid(together([first, *more]), method="structure") if more else first


def together(parts: list[Any]) -> Any:
    present = [shape for shape in parts if shape is not None]
    if len(present) == 1:
        return present[0]
    # A GIS reads one kind of multi-part shape more readily than a collection.
    pieces = shapely.get_parts(present)
    kinds: dict[int, Any] = {
        0: shapely.multipoints,
        1: shapely.multilinestrings,
        3: shapely.multipolygons,
    }
    types = set(shapely.get_type_id(pieces).tolist())
    return kinds.get(types.pop() if len(types) == 1 else -1, shapely.geometrycollections)(pieces)
