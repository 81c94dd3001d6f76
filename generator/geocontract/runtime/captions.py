"""A query in words, for the title and the legend of a map."""

from geocontract.contract import refs, wording
from geocontract.contract.surface import Units
from geocontract.query.queries import Find, Measure, Query, Relate
from geocontract.query.selections import Condition, Selection, Shape, Target
from geocontract.runtime import bodies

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


def title(query: Query, units: Units) -> str:
    if isinstance(query, Find):
        return _selection(query.selection, units)
    if isinstance(query, Measure):
        what = "Distance between centroids" if query.between_centroids else "Distance"
        return f"{what} from {name(query.one)} to {name(query.other)}"
    if isinstance(query, Relate):
        left, right = name(query.left), name(query.right)
        if query.predicate == "nearest":
            return f"{left}, each with the nearest of {right}{_cap(query.radius_m, units)}"
        return f"{left} {_predicate(query.predicate, query.radius_m, units)} {right}"
    by = f" by {query.group_by.name}" if query.group_by else ""
    test = "in" if query.radius_m is None else _predicate("dwithin", query.radius_m, units)
    zones = f" {test} {name(query.zones)}" if query.zones else ""
    return f"Summary of {_selection(query.selection, units)}{zones}{by}"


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
    return f"{wording.number(bodies.distances([metres], units)[0])} {units.distance}"


def _selection(selection: Selection, units: Units) -> str:
    words = name(selection.among) if selection.among else selection.layer.name
    if selection.where:
        words += f" ({', '.join(map(_condition, selection.where))})"
    if relation := selection.relation:
        words += f" {_predicate(relation.predicate, relation.radius_m, units)}"
        words += f" {name(relation.target)}"
        if relation.predicate == "nearest":
            words += _cap(relation.radius_m, units)
    return words


def _predicate(predicate: str, radius_m: float | None, units: Units) -> str:
    return _PREDICATES[predicate].format(length(radius_m or 0, units))


def _cap(radius_m: float | None, units: Units) -> str:
    return "" if radius_m is None else f", within {length(radius_m, units)}"


def _condition(condition: Condition) -> str:
    field, op = condition.field.name, condition.op
    if op == "is_null":
        return f"{field} is {'null' if condition.value else 'not null'}"
    return f"{field} {_OPS.get(op, op)} {wording.literal(condition.value)}"
