"""Turns the place where a value was refused into a field, a code and what would be accepted."""

import math
from collections.abc import Iterable
from typing import Any

from geocontract import wording
from geocontract.errors import ArgumentRejected, RejectionCode
from geocontract.surface import Parameter, Units
from geocontract.validation import accepted, gate
from geocontract.validation.verdict import Verdict

_ABSENT = object()
_CONTAINERS: dict[str, type] = {"array": list, "object": dict, "geometry": dict}


def explain(
    places: Iterable[gate.Location], root: Parameter, value: Any, units: Units, verdict: Verdict
) -> None:
    for place in places:
        if verdict.full:
            return
        _descend(place, root, value, "", units, verdict)


def _descend(
    place: gate.Location, expected: Parameter, value: Any, path: str, units: Units, verdict: Verdict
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
        # One mistake in a list of coordinates is usually repeated in all the rest.
        elif name != "coordinates" or verdict.sound(inner):
            member = expected.members[name]
            _descend(place[1:], member, value.get(name, _ABSENT), inner, units, verdict)
    elif place and expected.items and isinstance(value, list) and isinstance(place[0], int):
        index = place[0]
        _descend(place[1:], expected.items, value[index], f"{path}[{index}]", units, verdict)
    else:
        blame(expected, value, path or "arguments", units, verdict)


def blame(expected: Parameter, value: Any, path: str, units: Units, verdict: Verdict) -> None:
    """Reject `value`, which is known not to be what `expected` takes."""
    code, problem = _diagnose(expected, value)
    verdict.reject(path, code, f"{problem}Give {accepted.kind(expected, units)}.")


def _diagnose(expected: Parameter, value: Any) -> tuple[RejectionCode, str]:
    if value is _ABSENT:
        return "missing", "This is required. "
    if expected.values:
        return "not_in_enum", ""
    if expected.any_of:
        fitting = [option for option in expected.any_of if has_type(option, value)]
        return _diagnose(fitting[0], value) if fitting else ("wrong_type", _got(value))
    if unstringified(expected, value) is not None:
        return "stringified", "This is JSON inside a string; send it without the quotes. "
    if not has_type(expected, value):
        optional = value is None and not expected.required
        return "wrong_type", _got(value) + ("To omit it, leave the key out. " if optional else "")
    if isinstance(value, list):
        if expected.name == "ring" and len(value) > 2 and value[0] != value[-1]:
            return "invalid_geometry", "The ring is open; repeat its first position last. "
        if _counted(len(value), expected.min_items, expected.max_items):
            return "wrong_type", "An item has the wrong type. "
        return "bad_length", f"Got {len(value)} items. "
    if not isinstance(value, str):
        return "out_of_range", ""
    if gate.UNSTORABLE.search(value):
        return "bad_format", "Text may not hold NUL or a lone surrogate. "
    if not _counted(len(value), expected.min_length, expected.max_length):
        return "bad_length", f"Got {len(value)} characters. "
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
        parsed = gate.parse(value)
    except ArgumentRejected:
        return None
    return parsed if has_type(expected, parsed) else None


def _counted(count: int, fewest: int | None, most: int | None) -> bool:
    return (fewest or 0) <= count and (most is None or count <= most)


def _got(value: Any) -> str:
    nouns = {str: "text", list: "an array", dict: "an object", int: "a number"}
    if value is None or isinstance(value, bool | float):
        return f"Got {wording.literal(value)}. "
    return f"Got {nouns.get(type(value), f'a Python {type(value).__name__}')}. "


def _unknown(name: str, expected: Parameter) -> str:
    guess = wording.closest(name, expected.members)
    hint = f"Did you mean {guess}? " if guess else ""
    return f"No such key. {hint}The keys are: {', '.join(expected.members) or 'none'}."
