"""Where a value breaks its declaration: each field, its code and what would be accepted.

A generated model only says yes or no, quickly. The reasons come from the declaration, which also
serves where there is no model: for the defaults in a spec, and for what a handler returns.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from geocontract.contract import limits, wording
from geocontract.contract.parameters import Parameter, count_positions, nesting
from geocontract.contract.surface import Units
from geocontract.errors import ArgumentRejected, RejectionCode
from geocontract.validation import expectations, formats, json_input
from geocontract.validation.arguments import carries
from geocontract.validation.checker import MESSAGES
from geocontract.validation.verdict import Verdict

ABSENT = object()
_OPEN_TRIANGLE = 3
_CONTAINERS: dict[str, type] = {"array": list, "object": dict, "map": dict, "geometry": dict}

_Problem = tuple[RejectionCode, str]


class Mismatch(NamedTuple):
    path: str
    code: RejectionCode
    problem: str
    expected: Parameter | None = None
    """What to give instead, unless `problem` says so."""

    def message(self, units: Units) -> str:
        advice = f"Give {expectations.kind(self.expected, units)}." if self.expected else ""
        return self.problem + advice


def reject(expected: Parameter, value: Any, path: str, units: Units, verdict: Verdict) -> None:
    """Record whatever is wrong with `value`."""
    for mismatch in find(expected, value, path):
        if verdict.full:
            return
        verdict.reject(mismatch.path or "arguments", mismatch.code, mismatch.message(units))


def fits(expected: Parameter, value: Any) -> bool:
    return next(find(expected, value), None) is None


def find(expected: Parameter, value: Any, path: str = "") -> Iterator[Mismatch]:
    if value is None and expected.nullable:
        return
    if expected.type == "any" and isinstance(value, list | dict):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from find(expected, item, path_to(path, step))
    elif expected.any_of and (option := closest_option(expected, value)):
        for mismatch in find(option, value, path):
            yield _widened(mismatch, expected, path)
    elif problem := _problem(expected, value):
        yield Mismatch(path, *problem, expected)
    elif expected.type == "geometry":
        yield from _in_geometry(expected, value, path)
    elif expected.type == "object":
        for name, member in expected.members.items():
            if name in value or member.required:
                yield from find(member, value.get(name, ABSENT), path_to(path, name))
        if not expected.open:
            yield from _unknown_keys(expected, value, path)
    else:
        for step, member, item in expected.inside(value):
            yield from find(member, item, path_to(path, step))


def _widened(mismatch: Mismatch, union: Parameter, path: str) -> Mismatch:
    """Where any option would do, the message names them all: the value itself, or a tag."""
    if mismatch.path == path:
        return mismatch._replace(expected=union)
    tag = mismatch.expected
    if tag and len(tag.values) == 1 and mismatch.path == path_to(path, tag.name):
        tags = (option.members.get(tag.name) for option in union.options)
        values = dict.fromkeys(value for each in tags if each for value in each.values)
        return mismatch._replace(expected=replace(tag, values=tuple(values)))
    return mismatch


def closest_option(union: Parameter, value: Any) -> Parameter | None:
    """The first option that `value` fits, or else the one that it seems to be meant for."""
    options = [option for option in union.options if has_type(option, value)]
    if len(options) > 1:
        return min(options, key=lambda option: _distance(option, value))
    return options[0] if options else None


def _distance(option: Parameter, value: Any) -> tuple[int, ...]:
    """An object is known first by a tag with one value, then by its keys, then by its errors."""
    errors = len(list(islice(find(option, value), limits.ERRORS_PER_CALL)))
    if not errors:
        return ()
    members = (option.branch_for(value) or option).members
    known = [members[key] for key in value if key in members] if isinstance(value, dict) else []
    tags = [fits(member, value[member.name]) for member in known if len(member.values) == 1]
    return tags.count(False) - tags.count(True), -len(known), errors


def path_to(parent: str, key: str | int) -> str:
    if isinstance(key, int):
        return f"{parent}[{key}]"
    shown = wording.echo(key) or '""'
    return f"{parent}.{shown}" if parent else shown


def _problem(expected: Parameter, value: Any) -> _Problem | None:
    """What is wrong with `value` itself, apart from what lies inside it."""
    if value is ABSENT:
        return "missing", "This is required. "
    if expected.values:
        is_listed = has_type(expected, value) and value in expected.enum
        return None if is_listed else ("not_in_enum", meant(expected, value))
    if not has_type(expected, value):
        if unstringified(expected, value) is not None:
            return "stringified", "This is JSON inside a string; send it without the quotes. "
        optional = value is None and not expected.required
        return "wrong_type", _got(value) + ("To omit it, leave the key out. " if optional else "")
    if isinstance(value, str):
        return _text_problem(expected, value)
    if isinstance(value, list):
        # The items of an author's own array bear its name, so only a geometry's ring differs.
        is_ring = expected.name == "ring" and expected.items and expected.items.name != "ring"
        if is_ring and len(value) == _OPEN_TRIANGLE and value[0] != value[-1]:
            return "invalid_geometry", "The ring is open; repeat its first position last. "
        if not between(len(value), expected.min_items, expected.max_items):
            return "bad_length", _got_many(len(value), "item")
    elif isinstance(value, dict):
        if not between(len(value), expected.min_items, expected.max_items):
            return "bad_length", _got_many(len(value), "key")
    else:
        if not in_bounds(expected, value):
            return "out_of_range", ""
        if not carries(value):
            return "out_of_range", "Keep it between -1e307 and 1e307. "
    return None


def _text_problem(expected: Parameter, text: str) -> _Problem | None:
    if not carries(text):
        return "bad_format", "Text may not hold NUL or a lone surrogate. "
    if not between(len(text), expected.min_length, expected.max_length):
        return "bad_length", _got_many(len(text), "character")
    if expected.format and not formats.FORMATS[expected.format].accepts(text):
        return "bad_format", ""
    if expected.pattern and not formats.matches(expected.pattern, text):
        return "bad_format", ""
    return None


def _in_geometry(expected: Parameter, shape: dict[str, Any], path: str) -> Iterator[Mismatch]:
    if not (branch := expected.branch_for(shape)):
        code: RejectionCode = "not_in_enum" if "type" in shape else "missing"
        yield Mismatch(path_to(path, "type"), code, f"Give {wording.choices(expected.geometries)}.")
        return
    for name, member in branch.members.items():
        inner = path_to(path, name)
        if member.items and (problem := too_many_vertices(expected, shape) or _misnested(shape)):
            yield Mismatch(inner, *problem)
        else:
            # One mistake in a list of coordinates is usually repeated in all the rest.
            yield from islice(find(member, shape.get(name, ABSENT), inner), 1)
    yield from _unknown_keys(branch, shape, path)


def too_many_vertices(expected: Parameter, shape: dict[str, Any]) -> _Problem | None:
    if between(count := count_positions(shape), None, expected.max_vertices):
        return None
    return "bad_length", MESSAGES["vertices"].format(count=count, most=expected.max_vertices)


def _misnested(shape: dict[str, Any]) -> _Problem | None:
    """Coordinates at the wrong depth are one mistake, which no single position shows."""
    tag, depth, first = shape["type"], 0, shape.get("coordinates")
    while isinstance(first, list) and first:
        depth, first = depth + 1, first[0]
    wanted = nesting(tag) + 1
    if depth in (0, wanted) or not isinstance(first, int | float):
        return None
    return "wrong_type", (
        f"These arrays are nested {depth} deep, but a {tag} needs {wanted}. "
        f"Give {expectations.coordinates(tag)}."
    )


def _unknown_keys(expected: Parameter, value: dict[str, Any], path: str) -> Iterator[Mismatch]:
    for name in value:
        if name not in expected.members:
            guess = wording.closest(name, expected.members)
            hint = f"Did you mean {guess}? " if guess else ""
            message = f"No such key. {hint}The keys are: {', '.join(expected.members) or 'none'}."
            yield Mismatch(path_to(path, name), "unknown_field", message)


def has_type(expected: Parameter, value: Any) -> bool:
    if expected.any_of:
        return any(has_type(option, value) for option in expected.any_of)
    if expected.type == "any":
        is_nan = isinstance(value, float) and math.isnan(value)
        return isinstance(value, str | int | float | list | dict) and not is_nan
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
    if not isinstance(value, str) or has_type(expected, value):
        return None
    try:
        parsed = json_input.parse(value)
    except ArgumentRejected:
        return None
    return parsed if isinstance(parsed, list | dict) and has_type(expected, parsed) else None


def in_bounds(expected: Parameter, number: float) -> bool:
    at_min = expected.excludes_min and number == expected.min
    at_max = expected.excludes_max and number == expected.max
    return between(number, expected.min, expected.max) and not at_min and not at_max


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
