"""Gathers the shapes behind an answer, in lon/lat, for a map or a GeoJSON file."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from geocontract import wording
from geocontract.engines.deadline import Deadline
from geocontract.engines.files import reframe
from geocontract.export import antimeridian
from geocontract.export.matches import Matches
from geocontract.query import (
    Find,
    Measure,
    Page,
    Query,
    Relate,
    Relation,
    Selection,
    Session,
    Shape,
    Target,
    operands,
)
from geocontract.running import bodies, centroids
from geocontract.running.executor import Executor
from geocontract.surface import LONLAT, Units

_EVERY_ROW = Page(2**62)
# More would be a blot, and slow to draw.
_MOST_LINKS = 1000

_Links = tuple[list[tuple[Any, Any]], str]
"""The shapes to join, and what the legend calls the lines."""


def collect(title: str, query: Query, executor: Executor) -> Matches:
    """The whole match, not one page of it."""
    units = executor.surface.units
    selection, regions, radius_m = _subject(query)

    def work(session: Session) -> Matches:
        links: _Links = [], ""
        if isinstance(query, Relate):
            links = _pair_links(query, session)
        elif isinstance(query, Measure):
            links = _measure_link(query, units, session)
        return Matches(
            title=title,
            features=_features(selection, units, session) if selection else [],
            regions=[s for region in regions for s in _shapes(region, session) if s is not None],
            radius_m=radius_m,
            radius_label="" if radius_m is None else _length(radius_m, units),
            links=links[0],
            links_label=links[1],
        )

    return executor.engine.run(query, Deadline(executor.timeout_s), work)


def _subject(query: Query) -> tuple[Selection | None, list[Target], float | None]:
    """The features to show, what they were compared with, and at what radius."""
    if isinstance(query, Find):
        if relation := query.selection.relation:
            return query.selection, [relation.target], relation.radius_m
        return query.selection, [], None
    if isinstance(query, Measure):
        ends = [query.one, query.other]
        shown = next((end for end in reversed(ends) if isinstance(end, Selection)), None)
        return shown, [end for end in ends if end is not shown], None
    if isinstance(query, Relate):
        if query.predicate == "nearest" and query.radius_m is None:
            return query.left, [query.right], None
        predicate = "dwithin" if query.predicate == "nearest" else query.predicate
        radius_m = query.radius_m if predicate == "dwithin" else None
        paired = replace(query.left, relation=Relation(predicate, query.right, radius_m))
        return paired, [query.right], radius_m
    if query.zones is None:
        return query.selection, [], None
    test = Relation(
        "intersects" if query.radius_m is None else "dwithin", query.zones, query.radius_m
    )
    return replace(query.selection, relation=test), [query.zones], query.radius_m


def _pair_links(query: Relate, session: Session) -> _Links:
    found = session.pairs(replace(query, page=Page(_MOST_LINKS)))
    if not found.rows:
        return [], ""
    lefts, rights = _by_id(query.left, session), _by_id(query.right, session)
    links = [
        (_together(lefts[left[0]]), _together(rights[right[0]]))
        for left, right, _ in found.rows
        # The data may have changed since the pairs were found.
        if left[0] in lefts and right[0] in rights
    ]
    if query.predicate not in ("dwithin", "nearest"):
        # These pairs meet, so the line across their gap would show nothing.
        links = [(_inside(one), _inside(other)) for one, other in links]
    first = "the first " if found.matched > len(found.rows) else ""
    return links, f"Pairs: {first}{len(links):,}"


def _measure_link(query: Measure, units: Units, session: Session) -> _Links:
    if query.between_centroids:
        one, other = (shapely.Point(centroids.centroid(e, session)) for e in operands(query))
        metres = centroids.distance_m(query.one, query.other, session)
    else:
        one, other = (_together(_shapes(end, session)) for end in operands(query))
        metres = session.distance_m(query.one, query.other)
    return [(one, other)], f"Distance: {_length(metres, units)}"


def _by_id(selection: Selection, session: Session) -> dict[Any, list[Any]]:
    ids = sorted(session.features(Find(selection, _EVERY_ROW)).ids)
    shapes = defaultdict(list)
    for each, shape in zip(ids, _shapes(selection, session), strict=True):
        if shape is not None:
            shapes[each].append(shape)
    return shapes


def _together(shapes: list[Any]) -> Any:
    present = [shape for shape in shapes if shape is not None]
    return present[0] if len(present) == 1 else shapely.GeometryCollection(present)


def _inside(shape: Any) -> Any:
    return shapely.point_on_surface(antimeridian.cut(shape))


def _length(metres: float, units: Units) -> str:
    return f"{wording.number(bodies.distances([metres], units)[0])} {units.distance}"


def _features(selection: Selection, units: Units, session: Session) -> list[tuple[Any, Any]]:
    find = Find(selection, _EVERY_ROW)
    found = session.features(find)
    # Shapes come in order of id, and rows perhaps in order of distance.
    by_id = sorted(range(len(found.ids)), key=found.ids.__getitem__)
    shapes = dict(zip(by_id, _shapes(selection, session), strict=True))
    return [(row, shapes[at]) for at, row in enumerate(bodies.features(find, found, units))]


def _shapes(target: Target, session: Session) -> list[Any]:
    if isinstance(target, Shape):
        shapes, epsg = [target.flat], target.epsg
    else:
        shapes, epsg = list(session.shapes(target)), target.layer.epsg
    return list(reframe.moved(np.array(shapes, dtype=object), epsg, LONLAT))
