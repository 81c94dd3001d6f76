"""Gathers the shapes behind an answer, in lon/lat, for a map or a GeoJSON file."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.protocol import Session
from geocontract.contract import refs
from geocontract.contract.layers import LONLAT
from geocontract.contract.predicates import DISTANCE_PREDICATES, converse
from geocontract.contract.surface import Units
from geocontract.export.matches import Feature, Matches
from geocontract.geo import reproject
from geocontract.query.queries import Find, Measure, Page, Query, Relate, Summarise, operands
from geocontract.query.selections import Relation, Selection, Shape, Target
from geocontract.runtime import bodies, captions, centroids
from geocontract.runtime.executor import Executor

_EVERY_ROW = Page(2**62)
# More would be a blot, and slow to draw.
_MOST_LINKS = 1000
# No field's name starts with an underscore, so this hides none.
_SIDE = "_side"


def collect(query: Query, executor: Executor) -> Matches:
    """The whole match, not one page of it."""
    units = executor.surface.units

    def work(session: Session) -> Matches:
        if isinstance(query, Relate):
            return _pairs(query, units, session)
        if isinstance(query, Measure):
            return _ends(query, units, session)
        return _selected(query, units, session)

    return executor.engine.run(query, Deadline(executor.timeout_s), work)


def _selected(query: Find | Summarise, units: Units, session: Session) -> Matches:
    selection = query.selection
    if isinstance(query, Summarise) and query.zones:
        predicate = "intersects" if query.radius_m is None else "dwithin"
        selection = replace(selection, relation=Relation(predicate, query.zones, query.radius_m))
    features, relation = _features(selection, units, session), selection.relation
    regions = _shapes(relation.target, session) if relation else []
    radius_m = relation.radius_m if relation else None
    return Matches(
        title=captions.title(query, units),
        features=features,
        regions=[shape for shape in regions if shape is not None],
        radius_m=radius_m,
        radius_label=captions.length(radius_m or 0, units),
        features_label=f"{selection.layer.name}: {len(features):,}",
        others_label=captions.name(relation.target) if relation else "",
    )


def _pairs(query: Relate, units: Units, session: Session) -> Matches:
    is_apart = query.predicate in DISTANCE_PREDICATES
    radius_m = query.radius_m if is_apart else None
    lefts, rights = (_features(side, units, session) for side in _candidates(query))
    pairs, matched = [], 0
    # Other pairs meet, and a line between them would pass for a distance.
    if is_apart:
        page = _EVERY_ROW if query.predicate == "nearest" else Page(_MOST_LINKS)
        found = session.pairs(replace(query, page=page))
        pairs, matched = bodies.pairs(query, found, units), found.matched
    if query.predicate == "nearest":
        key = units.distance_name
        gaps = {pair["left"]["ref"]: pair[key] for pair in pairs}
        chosen = {pair["right"]["ref"] for pair in pairs}
        lefts = [(row | {key: gaps[row["ref"]]}, s) for row, s in lefts if row["ref"] in gaps]
        # A right feature's closest left one need not be its partner, so it gets no distance.
        rights = [
            ({name: value for name, value in row.items() if name != key}, shape)
            for row, shape in rights
            if row["ref"] in chosen
        ]
    links = _links(pairs[:_MOST_LINKS], lefts, rights)
    first = "the first " if matched > _MOST_LINKS else ""
    return Matches(
        title=captions.title(query, units),
        features=_marked(lefts, "left"),
        partners=_marked(rights, "right"),
        regions=[],
        radius_m=radius_m,
        radius_label=captions.length(radius_m or 0, units),
        links=links,
        features_label=f"Left, {query.left.layer.name}: {len(lefts):,}",
        others_label=f"Right, {query.right.layer.name}: {len(rights):,}",
        links_label=f"Pairs, by their shortest lines: {first}{len(links):,}",
    )


def _candidates(query: Relate) -> tuple[Selection, Selection]:
    """Each side is selected by the other, since there may be far more pairs than features."""
    if query.predicate == "nearest" and query.radius_m is None:
        return query.left, query.right
    predicate = "dwithin" if query.predicate == "nearest" else query.predicate
    radius_m = query.radius_m if predicate == "dwithin" else None
    return (
        replace(query.left, relation=Relation(predicate, query.right, radius_m)),
        replace(query.right, relation=Relation(converse(predicate), query.left, radius_m)),
    )


def _links(
    pairs: list[dict[str, Any]], lefts: list[Feature], rights: list[Feature]
) -> list[tuple[Any, Any]]:
    starts, ends = _by_ref(lefts), _by_ref(rights)
    return [
        (_together(starts[left]), _together(ends[right]))
        for pair in pairs
        # The data may have changed since the pairs were found.
        if (left := pair["left"]["ref"]) in starts and (right := pair["right"]["ref"]) in ends
    ]


def _ends(query: Measure, units: Units, session: Session) -> Matches:
    starts, ends = (_features(end, units, session) for end in operands(query))
    if query.between_centroids:
        centres = [centroids.centroid(end, session) for end in operands(query)]
        one, other = map(shapely.Point, centres)
        metres = centroids.distance_m(*centres)
    else:
        one, other = (_together([shape for _, shape in side]) for side in (starts, ends))
        metres = session.distance_m(query.one, query.other)
    return Matches(
        title=captions.title(query, units),
        features=_marked(starts, "from"),
        partners=_marked(ends, "to"),
        regions=[],
        radius_m=None,
        radius_label="",
        links=[(one, other)],
        features_label=f"From {captions.name(query.one)}",
        others_label=f"To {captions.name(query.other)}",
        links_label=f"Distance: {captions.length(metres, units)}",
    )


def _marked(features: list[Feature], side: str) -> list[Feature]:
    return [({_SIDE: side} | row, shape) for row, shape in features]


def _by_ref(features: list[Feature]) -> dict[str, list[Any]]:
    shapes = defaultdict(list)
    for row, shape in features:
        if shape is not None:
            shapes[row["ref"]].append(shape)
    return shapes


def _together(shapes: list[Any]) -> Any:
    present = [shape for shape in shapes if shape is not None]
    return present[0] if len(present) == 1 else shapely.GeometryCollection(present)


def _features(target: Target, units: Units, session: Session) -> list[Feature]:
    if isinstance(target, Shape):
        return [({"ref": refs.to_region(target.name)}, _shapes(target, session)[0])]
    find = Find(target, _EVERY_ROW)
    found = session.features(find)
    # Shapes come in order of id, and rows perhaps in order of distance.
    by_id = sorted(range(len(found.ids)), key=found.ids.__getitem__)
    shapes = dict(zip(by_id, _shapes(target, session), strict=True))
    return [(row, shapes[at]) for at, row in enumerate(bodies.features(find, found, units))]


def _shapes(target: Target, session: Session) -> list[Any]:
    if isinstance(target, Shape):
        shapes, epsg = [target.flat], target.epsg
    else:
        shapes, epsg = list(session.shapes(target)), target.layer.epsg
    return list(reproject.moved(np.array(shapes, dtype=object), epsg, LONLAT))
