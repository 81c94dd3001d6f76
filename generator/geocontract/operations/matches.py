"""The shapes behind each kind of answer, for a map or a GeoJSON file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract.predicates import DISTANCE_PREDICATES, converse
from geocontract.contract.surface import Surface, Tool
from geocontract.export.matches import Feature, Matches
from geocontract.operations import captions, geometries, measure, rank, relate, sql, summarise
from geocontract.operations.answer_rows import Answer
from geocontract.operations.captions import Captions
from geocontract.query.queries import Find, Measure, Page, Rank, Relate, SqlQuery, Summarise
from geocontract.query.selections import Relation, Selection, Target

# More would be a blot, and slow to draw.
_MOST_LINKS = 1000


def _of_find(query: Find, surface: Surface, session: Session) -> Matches:
    words = Captions(surface.units, session)
    return geometries.selected(query.selection, words.name(query.selection), words)


def _of_measure(query: Measure, surface: Surface, session: Session) -> Matches:
    from shapely import Point

    words = Captions(units := surface.units, session)
    origin, goal = words.name(query.one), words.name(query.other)
    starts, ends = (geometries.features(end, units, session) for end in (query.one, query.other))
    if query.between_centroids:
        one, other = map(Point, measure._centroids(query, session))
    else:
        one, other = (geometries.together([shape for _, shape in side]) for side in (starts, ends))
    what = "Distance between centroids" if query.between_centroids else "Distance"
    return Matches(
        title=f"{what} from {origin} to {goal}",
        features=geometries.marked(starts, "from"),
        partners=geometries.marked(ends, "to"),
        links=[(one, other)],
        features_label=f"From {origin}",
        others_label=f"To {goal}",
        links_label=f"Distance: {words.length(measure._distance_m(query, session))}",
        whole_layers=geometries.whole_layers(query.one, query.other),
    )


def _of_relate(query: Relate, surface: Surface, session: Session) -> Matches:
    words = Captions(units := surface.units, session)
    is_apart = query.predicate in DISTANCE_PREDICATES
    radius_m = query.radius_m if is_apart else None
    lefts, rights = (geometries.features(side, units, session) for side in _candidates(query))
    pairs, matched = [], 0
    # Other pairs meet, and a line between them would pass for a distance.
    if is_apart:
        page = geometries.EVERY_ROW if query.predicate == "nearest" else Page(_MOST_LINKS)
        found = session.pairs(replace(query, page=page))
        pairs, matched = relate._rows(query, found, units), found.matched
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
        title=captions.heading(_title(query, words)),
        features=geometries.marked(lefts, "left"),
        partners=geometries.marked(rights, "right"),
        radius_m=radius_m,
        radius_label=words.length(radius_m),
        links=links,
        features_label=f"{geometries.counted(query.left, lefts)} (left)",
        others_label=f"{geometries.counted(query.right, rights)} (right)",
        links_label=f"Pairs, by their shortest lines: {first}{len(links):,}",
    )


def _title(query: Relate, words: Captions) -> str:
    left, right = words.name(query.left), words.name(query.right)
    if query.predicate == "nearest":
        return f"{left}, each with the nearest of {right}{words.within(query.radius_m)}"
    return f"{left} {words.predicate(query.predicate, query.radius_m)} {right}"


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
    pairs: list[Answer], lefts: list[Feature], rights: list[Feature]
) -> list[tuple[Any, Any]]:
    starts, ends = geometries.grouped(lefts, "ref"), geometries.grouped(rights, "ref")
    return [
        (starts[left], ends[right])
        for pair in pairs
        # The data may have changed since the pairs were found.
        if (left := pair["left"]["ref"]) in starts and (right := pair["right"]["ref"]) in ends
    ]


def _of_summarise(query: Summarise, surface: Surface, session: Session) -> Matches:
    words = Captions(surface.units, session)
    if query.zones is None:
        by = f" by {captions.spaced(query.group_by.name)}" if query.group_by else ""
        title = f"Summary of {words.name(query.selection)}{by}"
        return geometries.selected(query.selection, title, words)
    predicate = "intersects" if query.radius_m is None else "dwithin"
    counted = replace(query.selection, relation=Relation(predicate, query.zones, query.radius_m))
    return _shaded_zones(query, query.zones, counted, words)


def _shaded_zones(query: Summarise, zones: Target, counted: Selection, words: Captions) -> Matches:
    """Each zone with its totals, and under `group_by` its groups too."""
    session, lowest_first = words.session, query.order == "lowest"
    every = replace(query, limit=geometries.EVERY_ROW.limit, offset=0)
    totals = replace(
        every, group_by=None, date_part=None, order="lowest" if lowest_first else "highest"
    )
    rows = [
        summarise._keys(totals, group)["zone"] | summarise._figures(totals, group)
        for group in session.summary(totals).groups
    ]
    if query.group_by:
        groups = {row["ref"]: row.setdefault("groups", []) for row in rows}
        for group in session.summary(every).groups:
            keys = summarise._keys(every, group)
            groups.get(keys.pop("zone")["ref"], []).append(keys | summarise._figures(every, group))

    shapes = geometries.grouped(geometries.features(zones, words.units, session), "ref")
    first = query.metrics[0] if query.metrics else None
    stat, field = (first.stat, first.field) if first else ("count", None)
    legend = words.total(stat, field, words.name(query.selection)) + words.within(query.radius_m)
    drawn = geometries.shaded(
        [(row, shapes.get(row["ref"])) for row in rows],
        [row[first.name if first else "count"] for row in rows],
        of=zones,
        beside=counted,
        title=f"{words.name(zones)}, by {legend}",
        legend=legend,
        words=words,
    )
    return replace(
        drawn,
        lowest_first=lowest_first,
        radius_m=query.radius_m,
        radius_label=words.length(query.radius_m),
        radius_is_of_features=True,
    )


def _of_rank(query: Rank, surface: Surface, session: Session) -> Matches:
    """Every kept row, as the answer has it, with its shape."""
    ranking, words = query.ranking, Captions(surface.units, session)
    rows = rank.rows(ranking, session.ranked(Rank(ranking, geometries.EVERY_ROW)))
    key, column = ("group", ranking.merge_by.name) if ranking.merge_by else ("ref", "ref")
    shapes = geometries.grouped(
        geometries.features(ranking.selection, words.units, session), column
    )
    figure = next((each for each in ranking.figures if each.target), ranking.figures[0])
    drawn = geometries.shaded(
        [(row, shapes.get(row[key])) for row in rows],
        [row["value"] for row in rows],
        of=Selection(ranking.selection.layer, ranking=ranking)
        if ranking.keep
        else ranking.selection,
        beside=figure.target,
        title=words.kept(ranking),
        legend=words.number(ranking),
        words=words,
    )
    radius_m = figure.radius_m if figure.stat == "covered" else None
    label = words.length(radius_m)
    return replace(
        drawn, lowest_first=not ranking.descending, radius_m=radius_m, radius_label=label
    )


def _of_sql(query: SqlQuery, surface: Surface, session: Session) -> Matches:
    return _of_find(sql._as_find(query), surface, session)


_BY_OPERATION: dict[str | None, Any] = {
    "find": _of_find,
    "query": _of_find,
    "measure": _of_measure,
    "relate": _of_relate,
    "summarise": _of_summarise,
    "rank": _of_rank,
}


def collector(tool: Tool) -> Callable[[Any, Surface, Session], Matches] | None:
    """None if the tool's answers have no shapes."""
    return _of_sql if tool.sql and tool.sql.layer else _BY_OPERATION.get(tool.operation)
