"""Turns the place where a value was refused into a field, a code and what would be accepted."""

import math
from collections.abc import Iterable
from typing import Any

from geocontract.contract import wording
from geocontract.contract.parameters import Parameter, nesting
from geocontract.contract.surface import Units
from geocontract.errors import ArgumentRejected, RejectionCode
from geocontract.validation import expectations, json_input
from geocontract.validation.verdict import Verdict

ABSENT = object()
_OPEN_TRIANGLE = 3
_CONTAINERS: dict[str, type] = {"array": list, "object": dict, "geometry": dict}


def explain(
    places: Iterable[json_input.Location],
    root: Parameter,
    value: Any,
    units: Units,
    verdict: Verdict,
) -> None:
    for place in places:
        if verdict.full:
            return
        _descend(place, root, value, "", units, verdict)


def _descend(
    place: json_input.Location,
    expected: Parameter,
    value: Any,
    path: str,
    units: Units,
    verdict: Verdict,
) -> None:
    """Follow `place` for as long as the value has the declared shape, then blame what is there."""
    if expected.type == "geometry" and isinstance(value, dict):
        if branch := expected.branch_for(value):
            # Pydantic puts the tag of the chosen branch in the path.
            tagged = len(place) > 1 and place[0] == branch.name
            _descend(place[tagged:], branch, value, path, units, verdict)
        else:
            code: RejectionCode = "not_in_enum" if "type" in value else "missing"
            verdict.reject(f"{path}.type", code, f"Give {wording.choices(expected.geometries)}.")
    elif place and expected.type == "object" and isinstance(value, dict):
        name = str(place[0])
        shown = wording.echo(name) or '""'
        inner = f"{path}.{shown}" if path else shown
        if name not in expected.members:
            verdict.reject(inner, "unknown_field", _unknown(name, expected))
        elif problem := _misnested(expected, name, value):
            verdict.reject(inner, "wrong_type", problem)
        # One mistake in a list of coordinates is usually repeated in all the rest.
        elif name != "coordinates" or verdict.sound(inner):
            member = expected.members[name]
            _descend(place[1:], member, value.get(name, ABSENT), inner, units, verdict)
    elif place and expected.items and isinstance(value, list) and isinstance(place[0], int):
        index = place[0]
        _descend(place[1:], expected.items, value[index], f"{path}[{index}]", units, verdict)
    else:
        blame(expected, value, path or "arguments", units, verdict)


def _misnested(parent: Parameter, name: str, value: dict[str, Any]) -> str | None:
    """Coordinates at the wrong depth are one mistake, which no single position shows."""
    if name != "coordinates" or not _holds_positions(parent.members[name]):
        return None
    depth, first = 0, value.get(name)
    while isinstance(first, list) and first:
        depth, first = depth + 1, first[0]
    wanted = nesting(parent.name) + 1
    if depth in (0, wanted) or not isinstance(first, int | float):
        return None
    return (
        f"These arrays are nested {depth} deep, but a {parent.name} needs {wanted}. "
        f"Give {expectations.coordinates(parent.name)}."
    )


def _holds_positions(array: Parameter) -> bool:
    """The items of an author's own array bear its name, so only a geometry's can differ."""
    return array.items is not None and array.items.name != array.name


def blame(expected: Parameter, value: Any, path: str, units: Units, verdict: Verdict) -> None:
    """Reject `value`, which is known not to be what `expected` takes."""
    code, problem = _diagnose(expected, value)
    verdict.reject(path, code, f"{problem}Give {expectations.kind(expected, units)}.")


def _diagnose(expected: Parameter, value: Any) -> tuple[RejectionCode, str]:
    if value is ABSENT:
        return "missing", "This is required. "
    if expected.values:
        return "not_in_enum", meant(expected, value)
    if expected.any_of:
        fitting = [option for option in expected.any_of if has_type(option, value)]
        return _diagnose(fitting[0], value) if fitting else ("wrong_type", _got(value))
    if unstringified(expected, value) is not None:
        return "stringified", "This is JSON inside a string; send it without the quotes. "
    if not has_type(expected, value):
        optional = value is None and not expected.required
        return "wrong_type", _got(value) + ("To omit it, leave the key out. " if optional else "")
    if isinstance(value, list):
        is_ring = expected.name == "ring" and _holds_positions(expected)
        if is_ring and len(value) == _OPEN_TRIANGLE and value[0] != value[-1]:
            return "invalid_geometry", "The ring is open; repeat its first position last. "
        if between(len(value), expected.min_items, expected.max_items):
            return "wrong_type", "An item has the wrong type. "
        return "bad_length", _got_many(len(value), "item")
    if not isinstance(value, str):
        overflows = between(value, expected.min, expected.max)
        return "out_of_range", "Keep it between -1e307 and 1e307. " if overflows else ""
    if json_input.UNSTORABLE.search(value):
        return "bad_format", "Text may not hold NUL or a lone surrogate. "
    if not between(len(value), expected.min_length, expected.max_length):
        return "bad_length", _got_many(len(value), "character")
    return "bad_format", ""


def has_type(expected: Parameter, value: Any) -> bool:
    if isinstance(value, bool):
        return expected.type == "boolean"
    if isinstance(value, float):
        whole = value.is_integer() or math.isinf(value)
        return not math.isnan(value) and expected.type in ("number", "integer" if whole else "")
    if isinstance(value, int):
        return expected.type in ("integer", "number")
    if isinstance(value, str):
        return expected.type == "string"
    return isinstance(value, _CONTAINERS.get(expected.type, ()))


def unstringified(expected: Parameter, value: Any) -> Any:
    """The object or array that a host turned into the string `value`, or None."""
    if not isinstance(value, str) or expected.type not in _CONTAINERS:
        return None
    try:
        parsed = json_input.parse(value)
    except ArgumentRejected:
        return None
    return parsed if has_type(expected, parsed) else None


def between(size: float, low: float | None, high: float | None) -> bool:
    return (low is None or low <= size) and (high is None or size <= high)


def meant(expected: Parameter, value: Any) -> str:
    """Callers often send what a code means in place of the code."""
    said = value.casefold() if isinstance(value, str) and value else None
    codes = [choice.value for choice in expected.values if choice.meaning.casefold() == said]
    return f"That is the meaning of {wording.choices(codes)}. " if codes else ""


def _got_many(count: int, noun: str) -> str:
    return f"Got {wording.count(count, count, noun)}. "


def _got(value: Any) -> str:
    nouns = {str: "text", list: "an array", dict: "an object", int: "a number"}
    if value is None or isinstance(value, bool | float):
        return f"Got {wording.literal(value)}. "
    return f"Got {nouns.get(type(value), f'a Python {type(value).__name__}')}. "


def _unknown(name: str, expected: Parameter) -> str:
    guess = wording.closest(name, expected.members)
    hint = f"Did you mean {guess}? " if guess else ""
    return f"No such key. {hint}The keys are: {', '.join(expected.members) or 'none'}."
