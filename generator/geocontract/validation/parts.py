"""The parts of a value, each beside its declaration. Safe on a value that is not yet checked."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation.mismatches import closest_option, path_to


def of(expected: Parameter, value: Any, path: str = "") -> Iterator[tuple[str, Parameter, Any]]:
    """`value` and all that lies inside it, outermost first. A geometry is one part."""
    if expected.any_of and isinstance(value, list | dict):
        expected = closest_option(expected, value) or expected
    yield path, expected, value
    for step, member, item in expected.inside(value):
        yield from of(member, item, path_to(path, step))


def form(expected: Parameter, value: Any) -> Parameter:
    """The option of a union, or the type of a geometry, that `value` is meant to be."""
    option = closest_option(expected, value) or expected
    return option.branch_for(value) or option


def mapped(expected: Parameter, value: Any, change: Callable[[Any, Parameter, Any], Any]) -> Any:
    """A copy of `value`, with `change` applied to each part directly inside it."""
    changed = copy(value) if isinstance(value, list | dict) else value
    for step, member, item in form(expected, value).inside(value):
        changed[step] = change(step, member, item)
    return changed
