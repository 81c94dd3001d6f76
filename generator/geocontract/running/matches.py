"""Gathers the shapes behind an answer, in lon/lat, for a map or a GeoJSON file."""

from dataclasses import replace
from typing import Any

import numpy as np

from geocontract import wording
from geocontract.engines.deadline import Deadline
from geocontract.engines.files import reframe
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
)
from geocontract.running import bodies
from geocontract.running.executor import Executor
from geocontract.surface import LONLAT, Units

_EVERY_ROW = Page(2**62)


def collect(title: str, query: Query, executor: Executor) -> Matches:
    """The whole match, not one page of it."""
    units = executor.surface.units
    selection, regions, radius_m = _subject(query)

    def work(session: Session) -> Matches:
        label = ""
        if radius_m is not None:
            label = f"{wording.number(bodies.distances([radius_m], units)[0])} {units.distance}"
        return Matches(
            title=title,
            features=_features(selection, units, session) if selection else [],
            regions=[s for region in regions for s in _shapes(region, session) if s is not None],
            radius_m=radius_m,
            radius_label=label,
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
