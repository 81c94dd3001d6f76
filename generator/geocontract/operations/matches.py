"""The shapes behind a ref or an answer, for a map or a GeoJSON file."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shapely import Point

from geocontract.contract.layers import Field
from geocontract.contract.predicates import DISTANCE_PREDICATES, converse
from geocontract.export import links, shades
from geocontract.export.geojson import Feature
from geocontract.export.scene import MapLayer
from geocontract.operations import (
    captions,
    geometries,
    map_layers,
    measure,
    rank,
    relate,
    sql,
    summarise,
    totals,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.geometries import EVERY_ROW, PLACE, Reader
from geocontract.query.queries import Find, Measure, Query, Rank, Relate, SqlQuery
from geocontract.query.rows import Caveats
from geocontract.query.selections import (
    Page,
    Ranking,
    Relation,
    Selection,
    Shape,
    Summarise,
    Target,
    Top,
)

# More would be a blot, and slow to draw.
_MOST_LINKS = 1000
# Of what was counted. More would hide the shading, which one zone does not have.
_MOST_BESIDE, _MOST_IN_ONE_ZONE = 100, 10_000
_SIDE = "_side"


@dataclass(frozen=True)
class Matches:
    title: str
    features: list[Feature]
    """For GeoJSON. They include no region or link, so that a GIS opens them as one layer."""
    layers: list[MapLayer]
    no_backdrops: frozenset[str] = frozenset()
    """The layers that are drawn in full already, or that would not be seen."""


def of_query(query: Query, reader: Reader) -> Matches:
    if isinstance(query, Rank):
        return _of_ranking(query.ranking, reader)
    if isinstance(query, Summarise) and query.zones:
        return _of_zones(query, query.zones, reader)
    # A distance to a located row is to its stand-in point, so that is what these two show.
    if isinstance(query, Measure):
        return _of_measure(query, replace(reader, locators=()))
    if isinstance(query, Relate):
        return _of_relate(query, replace(reader, locators=()))
    if isinstance(query, SqlQuery):
        query = sql.as_find(query)
    if isinstance(query, Find) and query.top:
        top = Top(query.top, query.order_by, query.descending)
        return _of_selection(replace(query.selection, top=top), reader)
    return _of_selection(query.selection, reader)


def of_ref(target: Target, reader: Reader) -> Matches:
    """A result is drawn as its call was."""
    if summary := target.summary:
        assert summary.zones
        return _of_zones(summary, target if isinstance(target, Shape) else summary.zones, reader)
    if isinstance(target, Shape):
        return of_places([target], reader)
    return _of_ranking(target.ranking, reader) if target.ranking else _of_selection(target, reader)


def of_places(places: Sequence[Shape], reader: Reader) -> Matches:
    names = [captions.heading(reader.words.name(place)) for place in places]
    found = [
        ({"ref": place.ref, "label": name}, geometries.shapes(place, reader.session)[0])
        for place, name in zip(places, names, strict=True)
    ]
    return Matches(names[0], found, [map_layers.with_rows(names[0], found, reader.words)])


def _of_selection(selection: Selection, reader: Reader) -> Matches:
    """The whole match, not one page of it, with what it was compared with."""
    found, relation, words = reader.features(selection), selection.relation, reader.words
    layers, whole = [_listed_features(selection, found, reader)], _whole_layers(selection)
    if relation:
        # A distance from a located row is from its stand-in point.
        of_regions = replace(reader, locators=()) if relation.radius_m else reader
        shapes = [shape for _, shape in of_regions.features(relation.target, ())]
        regions = MapLayer("region", captions.heading(words.name(relation.target)), shapes)
        layers += [regions, *map_layers.reach(regions, relation.radius_m, words)]
        whole |= _whole_layers(relation.target)
    return Matches(captions.heading(words.name(selection)), found, layers, whole)


def _of_zones(query: Summarise, zones: Target, reader: Reader) -> Matches:
    """Each zone with its totals, and under `group_by` its groups too."""
    every, words = replace(query, zones=zones, limit=EVERY_ROW.limit, offset=0), reader.words
    order = "lowest" if query.order == "lowest" else "highest"
    keep = None if query.group_by else query.keep
    plain = replace(every, group_by=None, date_part=None, order=order, keep=keep)
    found = reader.session.summary(plain)
    rows = [row.pop("zone") | row for row in summarise.groups(plain, found)]
    # The answer has no such totals, as it keeps the groups apart.
    rows = [row | {query.metrics[at].name: None for at in found.caveats.mixed} for row in rows]
    counted, within = words.name(query.selection), words.within(query.radius_m)
    headings = {m.name: words.total(m.stat, m.field, counted) + within for m in query.metrics}
    headings["count"] = words.total("count", None, counted) + within
    first, groups = next(iter(headings)), defaultdict(list)
    if query.group_by:
        for group in summarise.groups(every, reader.session.summary(every)):
            groups[group.pop("zone")["ref"]].append(group)
        rows = [row | {"groups": groups[row["ref"]]} for row in rows]
        rows = [row for row in rows if row["groups"] or not query.keep]
    columns = {heading: [row[key] for row in rows] for key, heading in headings.items()}
    if query.group_by:
        by = query.date_part or query.group_by.name
        columns[f"by {captions.spaced(by)}"] = [
            _groups_in_words(row["groups"], first, query.group_by) for row in rows
        ]
    shapes = geometries.grouped(reader.features(zones, ()), "ref")
    features = [(row, shapes.get(row["ref"])) for row in rows]
    field = query.metrics[0].field if query.metrics else None
    near = Relation("intersects" if query.radius_m is None else "dwithin", zones, query.radius_m)
    inside = Selection(query.selection.layer, among=query.selection, relation=near)
    name, is_one = words.name(zones, 1), len(rows) == 1 and not query.keep
    named = {"label": captions.heading(name)} if isinstance(zones, Shape) else {}
    own = map_layers.with_rows(
        headings[first], [(r | named, s) for r, s in features], words, columns
    )
    own = _shaded(own, columns[headings[first]], field, found.caveats)
    if is_one and own.figures:
        title = f"{headings[first]} {'of' if within else 'in'} {name}"
        own = replace(own, role="region", label=f"{own.label}: {shades.text(own.figures[0])}")
        others = _in_one_zone(inside, field, reader)
    else:
        title, others = words.ordered(name, headings[first], keep), _beside(zones, inside, reader)
    layers = [own, *others, *map_layers.reach(own, query.radius_m, words)]
    shaded = query.selection if is_one and field and field.column else zones
    return Matches(captions.heading(title), features, layers, _hidden_by(shaded, reader))


def _in_one_zone(counted: Selection, field: Field | None, reader: Reader) -> list[MapLayer]:
    """One figure makes no map, so what was counted is shaded, by what each feature holds."""
    if reader.session.count(counted) > _MOST_IN_ONE_ZONE:
        return []
    found, words = reader.features(counted), reader.words
    if not (field and field.column):
        layer = map_layers.with_rows(words.name(counted), found, words)
        return [replace(map_layers.shaded(layer), is_framed=False)]
    label = f"{captions.plural(counted.layer)}, by {words.field(field)}"
    figures = [row[field.name] for row, _ in found]
    layer = map_layers.shaded(map_layers.with_rows(label, found, words), figures)
    # A few may be far larger than the zone, as countries are.
    return [replace(layer, is_framed=len(found) > 5)]


def _groups_in_words(groups: list[Answer], figure: str, by: Field) -> str:
    meanings = {choice.value: choice.meaning for choice in by.values}
    named = ((meanings.get(each["value"]) or each["value"], each[figure]) for each in groups)
    return "; ".join(
        f"{'none' if value is None else value}: {shades.text(n)}" for value, n in named
    )


def _of_ranking(ranking: Ranking, reader: Reader) -> Matches:
    """Every kept row, as the answer has it, with its shape."""
    found, words = reader.session.ranked(Rank(ranking, EVERY_ROW)), reader.words
    rows, layer = rank.rows(ranking, found), ranking.selection.layer
    key, column = ("group", ranking.merge_by.name) if ranking.merge_by else ("ref", "ref")
    features = reader.features(ranking.selection, (column,) if ranking.merge_by else ())
    shapes = geometries.grouped(features, column)
    places = {row["ref"]: {PLACE: row[PLACE]} for row, _ in features if PLACE in row}
    factor = _legible_scale(ranking, [row["value"] for row in rows])
    scaled = replace(ranking, scale=ranking.scale or factor)
    columns = {words.number(scaled): [row["value"] and row["value"] * factor for row in rows]}
    for at, figure in enumerate(ranking.figures if ranking.combine else ()):
        columns[words.figure(figure, layer)] = [row["figures"][at] for row in rows]
    figure = next((each for each in ranking.figures if each.target), ranking.figures[0])
    ranked = [(row | places.get(row.get("ref"), {}), shapes.get(row[key])) for row in rows]
    legend, figures = next(iter(columns.items()))
    own = map_layers.with_rows(legend, ranked, words, columns, ranking.merge_by)
    own = _shaded(own, figures, None if ranking.combine else figure.field, found.caveats)
    kept = Selection(layer, ranking=ranking) if ranking.keep or ranking.top else ranking.selection
    others = _beside(kept, figure.target, reader)
    if others and figure.stat == "covered":
        others += map_layers.reach(others[0], figure.radius_m, words)
    title = captions.heading(words.kept(ranking if ranking.keep else scaled))
    hidden = _hidden_by(kept, reader) | _whole_layers(figure.target if others else None)
    return Matches(title, ranked, [own, *others], hidden)


def _legible_scale(ranking: Ranking, values: list[Any]) -> int:
    """A share reads best in percent, and a tiny rate for each thousand or million."""
    if ranking.combine != "ratio" or ranking.scale:
        return 1
    if captions.is_share(ranking):
        return 100
    most = max((abs(value) for value in values if value), default=1)
    return int(1000 ** min(math.ceil(-math.log10(most) / 3), 3)) if most < 0.01 else 1


def _shaded(layer: MapLayer, figures: list[Any], field: Field | None, caveats: Caveats) -> MapLayer:
    """With what a reader must know of the figures."""
    if 0 in caveats.mixed:
        return replace(layer, about="Not shaded, as one total would mix rows that are kept apart.")
    about = [field.description] if field and field.description else []
    if caveats.is_split:
        layer, about = replace(layer, label=f"{layer.label}, estimated"), [*about, totals.ESTIMATED]
    if lacking := caveats.lacking.get(0):
        about.append(f"Left out, as they have no value: {lacking:,}.")
    return map_layers.shaded(layer, figures, " ".join(about))


def _beside(rows: Target, counted: Target | None, reader: Reader) -> list[MapLayer]:
    """What was counted for the rows, if there is little of it."""
    if counted is None:
        return []
    if isinstance(counted, Selection) and (
        (isinstance(rows, Selection) and counted.layer is rows.layer)
        or counted.layer.located_by
        or reader.session.count(counted) > _MOST_BESIDE
    ):
        return []
    label = captions.heading(reader.words.name(counted))
    return [MapLayer("region", label, geometries.shapes(counted, reader.session), is_framed=False)]


def _of_measure(query: Measure, reader: Reader) -> Matches:
    words, session = reader.words, reader.session
    origin, goal = words.name(query.one), words.name(query.other)
    starts, ends = reader.features(query.one), reader.features(query.other)
    if query.between_centroids:
        one, other = map(Point, measure.ends(query, session))
    else:
        one, other = (geometries.together([shape for _, shape in side]) for side in (starts, ends))
    what = "Distance between centroids" if query.between_centroids else "Distance"
    start = map_layers.with_rows(f"From {origin}{_stand_ins(query.one, reader)}", starts, words)
    end = map_layers.with_rows(f"To {goal}{_stand_ins(query.other, reader)}", ends, words)
    distance = f"Distance: {words.length(measure.distance_m(query, session))}"
    link = MapLayer("link", distance, [links.between(one, other)])
    return Matches(
        title=f"{what} from {origin} to {goal}",
        features=_marked(starts, "from") + _marked(ends, "to"),
        layers=[start, replace(end, role="region"), link],
        no_backdrops=_whole_layers(query.one, query.other),
    )


def _of_relate(query: Relate, reader: Reader) -> Matches:
    units = reader.surface.units
    is_apart = query.predicate in DISTANCE_PREDICATES
    radius_m = query.radius_m if is_apart else None
    lefts, rights = map(reader.features, _candidates(query))
    pairs, matched = [], 0
    # Other pairs meet, and a line between them would pass for a distance.
    if is_apart:
        page = EVERY_ROW if query.predicate == "nearest" else Page(_MOST_LINKS)
        found = reader.session.pairs(replace(query, page=page))
        pairs, matched = relate.rows(query, found, units), found.matched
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
    lines = _links(pairs[:_MOST_LINKS], lefts, rights)
    first = "the first " if matched > _MOST_LINKS else ""
    layers = [
        _listed_features(query.left, lefts, reader),
        partners := replace(_listed_features(query.right, rights, reader), role="region"),
        MapLayer("link", f"Pairs, by their shortest lines: {first}{len(lines):,}", lines),
        *map_layers.reach(partners, radius_m, reader.words),
    ]
    features = _marked(lefts, "left") + _marked(rights, "right")
    return Matches(captions.heading(_title(query, reader.words)), features, layers)


def _title(query: Relate, words: captions.Captions) -> str:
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


def _links(pairs: list[Answer], lefts: list[Feature], rights: list[Feature]) -> list[Any]:
    starts, ends = geometries.grouped(lefts, "ref"), geometries.grouped(rights, "ref")
    return [
        links.between(starts[left], ends[right])
        for pair in pairs
        # The data may have changed since the pairs were found.
        if (left := pair["left"]["ref"]) in starts and (right := pair["right"]["ref"]) in ends
    ]


def _listed_features(selection: Selection, found: list[Feature], reader: Reader) -> MapLayer:
    label = f"{captions.plural(selection.layer)}: {len(found):,}{_stand_ins(selection, reader)}"
    return map_layers.shaded(map_layers.with_rows(label, found, reader.words))


def _stand_ins(target: Target, reader: Reader) -> str:
    by = target.layer.located_by if isinstance(target, Selection) else None
    return ", at stand-in points" if by and by.layer not in reader.locators else ""


def _whole_layers(*drawn: Target | None) -> frozenset[str]:
    return frozenset(t.layer.name for t in drawn if isinstance(t, Selection) and t.is_whole)


def _hidden_by(shaded: Target, reader: Reader) -> frozenset[str]:
    """A whole layer of shaded polygons would cover any others."""
    if isinstance(shaded, Selection) and shaded.is_whole and shaded.layer.geometry == "polygon":
        return frozenset(n for n, of in reader.surface.layers.items() if of.geometry == "polygon")
    return _whole_layers(shaded)


def _marked(found: list[Feature], side: str) -> list[Feature]:
    return [({_SIDE: side} | row, shape) for row, shape in found]
