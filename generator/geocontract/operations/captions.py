"""A query in words, for the title and the legend of a map."""

import re
from dataclasses import dataclass

from geocontract.backends.protocol import Session
from geocontract.contract import refs, wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.predicates import DIRECTIONS
from geocontract.contract.surface import Surface, Units
from geocontract.export import shades
from geocontract.operations import answer_rows
from geocontract.query.date_parts import DatePart
from geocontract.query.queries import Find
from geocontract.query.selections import (
    AnyOf,
    Figure,
    Filter,
    Page,
    Ranking,
    Relation,
    Selection,
    Shape,
    Target,
)

_PREDICATES = {
    "intersects": "intersecting",
    "within": "within",
    "contains": "containing",
    "disjoint": "disjoint from",
    "touches": "touching",
    "crosses": "crossing",
    "overlaps": "overlapping",
    "equals": "equal to",
    "dwithin": "within {} of",
    "beyond": "more than {} from",
    "nearest": "nearest to",
}
_OPS = {
    "eq": "is",
    "ne": "is not",
    "lt": "is under",
    "lte": "is at most",
    "gt": "is over",
    "gte": "is at least",
    "in": "is",
    "not_in": "is not",
}
_DATE_OPS = {"lt": "is before", "lte": "is up to", "gt": "is after", "gte": "is from"}
_STATS = {"sum": "total", "min": "lowest", "max": "highest"}
_DATE_STATS = {"min": "earliest", "max": "latest"}
_MEMBERSHIP = {"within": " wholly inside", "centre": " centred inside", "nearest": " nearest to it"}
_DIRECTIONS = {azimuth: name for name, azimuth in DIRECTIONS.items()}
# A result may be built on many others, and a title has room for only so many.
_DEPTH = 2
_SAME_UNITS = {"1,000 m": "km", "1,000,000 m²": "km²"}
_SYMBOLS = {
    "m2": "m²",
    "km2": "km²",
    "ft2": "ft²",
    "mi2": "mi²",
    "m3": "m³",
    "pct": "%",
    "percent": "%",
}
_SYMBOLS |= {unit: unit for unit in ("m", "km", "ft", "mi", "ha")}
# A description's first few words, if they end at a stop and read as the name of its features.
_NOUN_PHRASE = re.compile(
    r"(?!(?:An?|All|Each|Every|One|The|This) )"
    r"((?:[^\s,;:(]+ ){0,3}?[^\s,;:(.]{3,})(?:[,;:.](?: |$)| \(|$)"
)


@dataclass(frozen=True)
class Captions:
    surface: Surface
    session: Session

    @property
    def units(self) -> Units:
        return self.surface.units

    def name(self, target: Target, depth: int = _DEPTH) -> str:
        if isinstance(target, Shape):
            # A stored result has the shape of a saved region, but not its name.
            saved = (r.name for r in self.surface.regions.values() if r.geometry == target.geometry)
            return spaced(target.name or next(saved, f"the given {target.kind}"))
        if target.id is not None:
            return self._feature(target)
        if (ranking := target.ranking) and not (ranking.keep or ranking.top):
            return self.name(ranking.selection, depth)
        if ranking and depth:
            return self.kept(ranking, depth)
        if (summary := target.summary) and summary.zones and not summary.keep:
            return self.name(summary.zones, depth)
        words = plural(target.layer)
        if target.summary or not (depth or target.is_whole):
            return f"selected {words}"
        if target.among:
            words = self.name(target.among, depth - bool(target.where or target.relation))
        if target.where:
            words += f" where {' and '.join(map(self._condition, target.where))}"
        if target.relation:
            words += f"{',' * bool(target.where)} {self._relation(target.relation, depth)}"
        if top := target.top:
            end = "first" if not top.order_by else "top" if top.descending else "bottom"
            by = f", by {self.field(top.order_by)}" if top.order_by else ""
            return f"the {end} {top.count:,} {words}{by}"
        return words

    def kept(self, ranking: Ranking, depth: int = _DEPTH) -> str:
        """The rows of a ranking, and their number."""
        words = self.name(ranking.selection, depth - 1)
        if ranking.merge_by:
            words += f", merged by {spaced(ranking.merge_by.name)}"
        if ranking.top:
            words = f"the {'top' if ranking.descending else 'bottom'} {ranking.top:,} {words}"
        return self.ordered(words, self.number(ranking, depth - 1), ranking.keep)

    def ordered(self, rows: str, number: str, keep: tuple[str, float] | None) -> str:
        if not keep:
            return f"{rows.removesuffix(f', by {number}')}, by {number}"
        return f"{rows}, where {number} {_OPS[keep[0]]} {wording.number(keep[1])}"

    def number(self, ranking: Ranking, depth: int = 1) -> str:
        layer, scale = ranking.selection.layer, ranking.scale or 1
        first, *rest = (self.figure(figure, layer, depth) for figure in ranking.figures)
        if ranking.combine != "ratio":
            return " less ".join([first, *rest])
        if is_share(ranking) and layer.size and scale in (1, 100):
            share = f"share of {_bare(layer.size)} {self._cover(ranking.figures[0], depth)}"
            return share if scale == 1 else f"{share} (%)"
        is_by_size = ranking.figures[1].stat == "own" and ranking.figures[1].field == layer.size
        base = self._unit(layer.size) if is_by_size and layer.size else rest[0]
        base = base if scale == 1 else f"{scale:,.10g} {base}"
        return f"{first} per {_SAME_UNITS.get(base, base)}"

    def total(self, stat: str, field: Field | None, of: str) -> str:
        """With no field, a count."""
        if field is None:
            return f"number of {of}"
        word = (_DATE_STATS if field.temporal else _STATS).get(stat, stat)
        # A mean of mean_income is still a mean income.
        return f"{word} {self.field(field).removeprefix(f'{word} ')} of {of}"

    def predicate(self, test: str, radius_m: float | None) -> str:
        return _PREDICATES[test].format(self.length(radius_m))

    def within(self, radius_m: float | None) -> str:
        return "" if radius_m is None else f" within {self.length(radius_m)}"

    def length(self, metres: float | None) -> str:
        shown = answer_rows.distances([metres or 0], self.units)[0]
        return f"{shades.text(shown, 4)} {self.units.distance}"

    def field(self, field: Field) -> str:
        if isinstance(field, DatePart):
            return f"{spaced(field.part)} of {spaced(field.name)}"
        return f"{_bare(field)} ({self._unit(field)})" if field.unit else spaced(field.name)

    def _unit(self, field: Field) -> str:
        unit = field.unit or ""
        return _SYMBOLS.get(unit) or self.units.words.get(unit, unit)

    def _condition(self, condition: Filter) -> str:
        if isinstance(condition, AnyOf):
            return " or ".join(map(self._condition, condition.conditions))
        field, op, value = condition.field, condition.op, condition.value
        if op == "is_null":
            return f"{self.field(field)} is {'missing' if value else 'known'}"
        meanings = {choice.value: choice.meaning for choice in field.values}
        values = [
            meanings.get(each) or (each if isinstance(each, str) else wording.literal(each))
            for each in (value if isinstance(value, list) else [value])
        ]
        test = (_OPS | _DATE_OPS if field.temporal else _OPS).get(op, spaced(op))
        return f"{self.field(field)} {test} {wording.listing(values)}"

    def _feature(self, feature: Selection) -> str:
        ref = refs.to_feature(feature.layer, feature.id)
        found = self.session.features(Find(feature, Page(1)))
        rows = answer_rows.features(Find(feature, Page(1)), found, self.units)
        label = rows[0].get(feature.layer.label or "") if rows else None
        return str(label or ref)

    def _relation(self, relation: Relation, depth: int) -> str:
        words = self.predicate(relation.predicate, relation.radius_m)
        words += f" {self.name(relation.target, depth - 1)}"
        if relation.predicate == "nearest":
            words += self.within(relation.radius_m)
        if relation.azimuth is not None:
            words += f", to the {_DIRECTIONS[relation.azimuth]}"
        return words

    def figure(self, figure: Figure, layer: Layer, depth: int = 1) -> str:
        if figure.target is None:
            assert figure.field
            return self.field(figure.field)
        if figure.stat == "covered" and layer.size:
            return f"{self.field(layer.size)} {self._cover(figure, depth)}"
        other = self.name(figure.target, depth)
        if isinstance(of := figure.target, Selection) and of.layer is layer and of.id is None:
            other = f"other {other}"
        if figure.stat == "distance":
            return f"distance ({self.units.distance}) from {other}{self.within(figure.radius_m)}"
        rule = _MEMBERSHIP.get(figure.predicate, "") + self.within(figure.radius_m)
        return self.total(figure.stat, figure.field, other) + rule

    def _cover(self, figure: Figure, depth: int) -> str:
        assert figure.target
        test = "in" if figure.radius_m is None else self.predicate("dwithin", figure.radius_m)
        return f"{test} {self.name(figure.target, depth)}"


def is_share(ranking: Ranking) -> bool:
    """Whether a ratio is the part of each row that something covers."""
    part, whole = ranking.figures
    size = ranking.selection.layer.size
    return part.stat == "covered" and whole.stat == "own" and whole.field == size


def spaced(name: str) -> str:
    return name.replace("_", " ")


def plural(layer: Layer) -> str:
    """What to call a layer's features in the middle of a sentence."""
    if not (found := _NOUN_PHRASE.match(layer.description)):
        return spaced(layer.name)
    # Capitals further on show a name or an abbreviation, which keeps its first too.
    return found[1].lower() if found[1][1:].islower() else found[1]


def heading(words: str) -> str:
    """A ref keeps its spelling."""
    return words if re.match(r"\w+:\S", words) else words[:1].upper() + words[1:]


def _bare(field: Field) -> str:
    return spaced(field.name.removesuffix(f"_{field.unit}"))
