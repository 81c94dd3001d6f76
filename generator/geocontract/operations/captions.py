"""A query in words, for the title and the legend of a map."""

from dataclasses import dataclass

from geocontract.backends.protocol import Session
from geocontract.contract import refs, wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.predicates import DIRECTIONS
from geocontract.contract.surface import Units
from geocontract.operations import answer_rows
from geocontract.query.queries import Find, Page
from geocontract.query.selections import (
    AnyOf,
    Figure,
    Filter,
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
_MEMBERSHIP = {"within": " wholly inside", "centre": " centred inside"}
_DIRECTIONS = {azimuth: name for name, azimuth in DIRECTIONS.items()}
# A result may be built on many others, and a title has room for only so many.
_DEPTH = 2


@dataclass(frozen=True)
class Captions:
    units: Units
    session: Session

    def name(self, target: Target, depth: int = _DEPTH) -> str:
        if isinstance(target, Shape):
            return spaced(target.name) or f"the given {target.geometry['type']}"
        if target.id is not None:
            return self._feature(target)
        if target.ranking and depth:
            return self.kept(target.ranking, depth)
        words = spaced(target.layer.name)
        if not (depth or target.is_whole):
            return f"selected {words}"
        if target.among:
            words = self.name(target.among, depth - bool(target.where or target.relation))
        if target.where:
            words += f" where {' and '.join(map(_condition, target.where))}"
        if target.relation:
            words += f"{',' * bool(target.where)} {self._relation(target.relation, depth)}"
        return words

    def kept(self, ranking: Ranking, depth: int = _DEPTH) -> str:
        """The rows of a ranking, and their number."""
        words = self.name(ranking.selection, depth - 1)
        if ranking.merge_by:
            words += f", merged by {spaced(ranking.merge_by.name)}"
        if not ranking.keep:
            return f"{words}, by {self.number(ranking, depth - 1)}"
        op, limit = ranking.keep
        return (
            f"{words}, where {self.number(ranking, depth - 1)} {_OPS[op]} {wording.number(limit)}"
        )

    def number(self, ranking: Ranking, depth: int = 1) -> str:
        layer, first, last = ranking.selection.layer, ranking.figures[0], ranking.figures[-1]
        if ranking.combine == "ratio" and last.stat == "own" and last.field == layer.size:
            assert layer.size
            if first.stat == "covered":
                return f"share of {_bare(layer.size)} {self._cover(first, depth)}"
            return f"{self._figure(first, layer, depth)} per {_unit(layer.size)}"
        joint = " per " if ranking.combine == "ratio" else " less "
        return joint.join(self._figure(figure, layer, depth) for figure in ranking.figures)

    def total(self, stat: str, field: Field | None, of: str) -> str:
        """With no field, a count."""
        if field is None:
            return f"number of {of}"
        word = (_DATE_STATS if field.temporal else _STATS).get(stat, stat)
        return f"{word} {_field(field)} of {of}"

    def predicate(self, test: str, radius_m: float | None) -> str:
        return _PREDICATES[test].format(self.length(radius_m))

    def within(self, radius_m: float | None) -> str:
        return "" if radius_m is None else f" within {self.length(radius_m)}"

    def length(self, metres: float | None) -> str:
        shown = answer_rows.distances([metres or 0], self.units)[0]
        return f"{wording.number(shown)} {self.units.distance}"

    def _feature(self, feature: Selection) -> str:
        ref = refs.to_feature(feature.layer, feature.id)
        found = self.session.features(Find(feature, Page(1)))
        rows = answer_rows.features(Find(feature, Page(1)), found, self.units)
        label = rows[0].get(feature.layer.label or "") if rows else None
        return f"{label} ({ref})" if label else ref

    def _relation(self, relation: Relation, depth: int) -> str:
        words = self.predicate(relation.predicate, relation.radius_m)
        words += f" {self.name(relation.target, depth - 1)}"
        if relation.predicate == "nearest":
            words += self.within(relation.radius_m)
        if relation.azimuth is not None:
            words += f", to the {_DIRECTIONS[relation.azimuth]}"
        return words

    def _figure(self, figure: Figure, layer: Layer, depth: int) -> str:
        if figure.target is None:
            assert figure.field
            return _field(figure.field)
        if figure.stat == "covered" and layer.size:
            return f"{_field(layer.size)} {self._cover(figure, depth)}"
        other = self.name(figure.target, depth)
        if isinstance(of := figure.target, Selection) and of.layer is layer and of.id is None:
            other = f"other {other}"
        if figure.stat == "distance":
            return f"distance ({self.units.distance}) from {other}{self.within(figure.radius_m)}"
        rule = self.within(figure.radius_m) or _MEMBERSHIP.get(figure.predicate, "")
        return self.total(figure.stat, figure.field, other) + rule

    def _cover(self, figure: Figure, depth: int) -> str:
        assert figure.target
        test = "in" if figure.radius_m is None else self.predicate("dwithin", figure.radius_m)
        return f"{test} {self.name(figure.target, depth)}"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def heading(words: str) -> str:
    """A ref keeps its spelling."""
    return words if ":" in words.partition(" ")[0] else words[:1].upper() + words[1:]


def _field(field: Field) -> str:
    return f"{_bare(field)} ({_unit(field)})" if field.unit else spaced(field.name)


def _bare(field: Field) -> str:
    return spaced(field.name.removesuffix(f"_{field.unit}"))


def _unit(field: Field) -> str:
    return (field.unit or "").replace("m2", "m²").replace("ft2", "ft²")


def _condition(condition: Filter) -> str:
    if isinstance(condition, AnyOf):
        return " or ".join(map(_condition, condition.conditions))
    field, op, value = condition.field, condition.op, condition.value
    if op == "is_null":
        return f"{_field(field)} is {'missing' if value else 'known'}"
    meanings = {choice.value: f" ({choice.meaning})" for choice in field.values if choice.meaning}
    values = [
        f"{each if isinstance(each, str) else wording.literal(each)}{meanings.get(each, '')}"
        for each in (value if isinstance(value, list) else [value])
    ]
    test = (_OPS | _DATE_OPS if field.temporal else _OPS).get(op, spaced(op))
    return f"{_field(field)} {test} {wording.listing(values)}"
