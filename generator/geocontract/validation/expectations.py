"""Says in words what a parameter accepts and when a rule applies."""

from geocontract.contract import wording
from geocontract.contract.parameters import Choice, Parameter, Rule, Trigger, nesting
from geocontract.contract.surface import Units
from geocontract.validation.formats import FORMATS

_RELATIONS = {"lt": "below", "lte": "at most", "gt": "above", "gte": "at least"}


def values(choices: tuple[Choice, ...]) -> str:
    if any(choice.meaning for choice in choices) and len(choices) <= wording.LISTED:
        return wording.listing(
            wording.literal(c.value) + (f" ({c.meaning})" if c.meaning else "") for c in choices
        )
    return wording.choices(choice.value for choice in choices)


def kind(parameter: Parameter, units: Units) -> str:
    """A noun phrase for the values that `parameter` takes, such as "an integer, 1 to 200"."""
    words = values(parameter.values) if parameter.values else _kind(parameter, units)
    return f"{words}; or null" if parameter.nullable and parameter.type != "any" else words


def _kind(parameter: Parameter, units: Units) -> str:
    match parameter.type:
        case "any":
            return "any JSON value"
        case "string" if parameter.role == "ref":
            return f"a ref of {parameter.layer}" if parameter.layer else "a ref"
        case "map":
            assert parameter.items
            count = wording.count(parameter.min_items, parameter.max_items, "key") or "any keys"
            return f"an object with {count}, each with {kind(parameter.items, units)} as its value"
        case "boolean":
            return "true or false"
        case "integer" | "number":
            noun = "an integer" if parameter.type == "integer" else "a number"
            return _joined(noun, quantity(parameter, units))
        case "string":
            return _joined(
                FORMATS[parameter.format].words if parameter.format else "text",
                wording.count(parameter.min_length, parameter.max_length, "character"),
                f"matching {parameter.pattern}" if parameter.pattern else "",
            )
        case "array":
            assert parameter.items
            count = wording.count(parameter.min_items, parameter.max_items, "item")
            each = kind(parameter.items, units)
            return f"an array of {count}, each {each}" if count else f"an array, each {each}"
        case "object" if not parameter.members:
            return "an empty object"
        case "object":
            return f"an object with {wording.listing(parameter.members, 'and')}"
        case "geometry":
            return f"an object whose type is {wording.choices(parameter.geometries)}"
        case "union":
            return "; or ".join(kind(option, units) for option in parameter.any_of)


def coordinates(tag: str) -> str:
    """The coordinates of a type of geometry in outline, such as `[[x, y], ...]`."""
    return "[" * nesting(tag) + "[x, y]" + ", ...]" * nesting(tag)


def quantity(parameter: Parameter, units: Units) -> str:
    span = wording.span(parameter.min, parameter.max)
    if parameter.excludes_min or parameter.excludes_max:
        ends = {
            "gt" if parameter.excludes_min else "gte": parameter.min,
            "lt" if parameter.excludes_max else "lte": parameter.max,
        }
        span = _comparisons({op: limit for op, limit in ends.items() if limit is not None})
    unit = units.words[parameter.unit] if parameter.unit else ""
    return f"{span} {unit}".strip() if span else unit and f"in {unit}"


def when(rule: Rule) -> str:
    return " and ".join(map(_trigger, rule.when))


def _trigger(trigger: Trigger) -> str:
    test = _comparisons(trigger.comparisons) or wording.choices(trigger.values)
    return f"{trigger.parameter} is {test}"


def _comparisons(limits: dict[str, float]) -> str:
    return " and ".join(f"{_RELATIONS[op]} {wording.number(n)}" for op, n in limits.items())


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
