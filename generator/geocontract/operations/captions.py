"""A query in words, for the title and the legend of a map."""

from geocontract.contract import refs, wording
from geocontract.contract.surface import Units
from geocontract.operations import answer_rows
from geocontract.query.selections import AnyOf, Filter, Selection, Shape, Target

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
_OPS = {"eq": "=", "ne": "≠", "lt": "<", "lte": "≤", "gt": ">", "gte": "≥"}


def name(target: Target) -> str:
    """An earlier result is not spelt out, since it may be many queries deep."""
    if isinstance(target, Shape):
        return refs.to_region(target.name) if target.name else f"a {target.geometry['type']}"
    if target.id is not None:
        return refs.to_feature(target.layer, target.id)
    if target.among and not (target.where or target.relation):
        return name(target.among)
    return target.layer.name if target.is_whole else f"selected {target.layer.name}"


def length(metres: float, units: Units) -> str:
    return f"{wording.number(answer_rows.distances([metres], units)[0])} {units.distance}"


def selection(chosen: Selection, units: Units) -> str:
    words = name(chosen.among) if chosen.among else chosen.layer.name
    if chosen.where:
        words += f" ({', '.join(map(_condition, chosen.where))})"
    if relation := chosen.relation:
        words += f" {predicate(relation.predicate, relation.radius_m, units)}"
        words += f" {name(relation.target)}"
        if relation.predicate == "nearest":
            words += cap(relation.radius_m, units)
    return words


def predicate(test: str, radius_m: float | None, units: Units) -> str:
    return _PREDICATES[test].format(length(radius_m or 0, units))


def cap(radius_m: float | None, units: Units) -> str:
    return "" if radius_m is None else f", within {length(radius_m, units)}"


def _condition(condition: Filter) -> str:
    if isinstance(condition, AnyOf):
        return " or ".join(map(_condition, condition.conditions))
    field, op = condition.field.name, condition.op
    if op == "is_null":
        return f"{field} is {'null' if condition.value else 'not null'}"
    return f"{field} {_OPS.get(op, op)} {wording.literal(condition.value)}"
