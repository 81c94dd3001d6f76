"""Gathers the shapes behind an answer, in lon/lat, for a map or a GeoJSON file."""

from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import refs
from geocontract.contract.layers import LONLAT
from geocontract.contract.surface import Units
from geocontract.export.matches import Feature, Matches
from geocontract.operations import answer_rows, captions
from geocontract.query.queries import Find, Page
from geocontract.query.selections import Selection, Shape, Target

EVERY_ROW = Page(2**62)
# No field's name starts with an underscore, so this hides none.
_SIDE = "_side"


def selected(selection: Selection, title: str, units: Units, session: Session) -> Matches:
    """The whole match, not one page of it, with what it was compared with."""
    found, relation = features(selection, units, session), selection.relation
    regions = shapes(relation.target, session) if relation else []
    radius_m = relation.radius_m if relation else None
    return Matches(
        title=title,
        features=found,
        regions=[shape for shape in regions if shape is not None],
        radius_m=radius_m,
        radius_label=captions.length(radius_m or 0, units),
        features_label=f"{selection.layer.name}: {len(found):,}",
        others_label=captions.name(relation.target) if relation else "",
    )


def features(target: Target, units: Units, session: Session) -> list[Feature]:
    if isinstance(target, Shape):
        return [({"ref": refs.to_region(target.name)}, shapes(target, session)[0])]
    find = Find(target, EVERY_ROW)
    found = session.features(find)
    # Shapes come in order of id, and rows perhaps in order of distance.
    by_id = sorted(range(len(found.ids)), key=found.ids.__getitem__)
    placed = dict(zip(by_id, shapes(target, session), strict=True))
    return [(row, placed[at]) for at, row in enumerate(answer_rows.features(find, found, units))]


def shapes(target: Target, session: Session) -> list[Any]:
    import numpy as np

    from geocontract.geo import reproject

    stored = [target.flat] if isinstance(target, Shape) else session.shapes(target)
    source = target.epsg if isinstance(target, Shape) else target.layer.crs
    return list(reproject.moved(np.array(stored, dtype=object), source, LONLAT))


def marked(found: list[Feature], side: str) -> list[Feature]:
    return [({_SIDE: side} | row, shape) for row, shape in found]


def together(parts: list[Any]) -> Any:
    import shapely

    present = [shape for shape in parts if shape is not None]
    return present[0] if len(present) == 1 else shapely.GeometryCollection(present)
