"""The parts of a value, each beside its declaration. Safe on a value that is not yet checked."""

from collections.abc import Iterator
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation.mismatches import closest_option, path_to

Part = tuple[str, Parameter, Any]


def of(expected: Parameter, value: Any, path: str = "") -> Iterator[Part]:
    """`value` and all that lies inside it, outermost first. A geometry is one part."""
    if expected.any_of and isinstance(value, list | dict):
        expected = closest_option(expected, value) or expected
    yield path, expected, value
    for inner, member, item in inside(expected, value, path):
        yield from of(member, item, inner)


def inside(expected: Parameter, value: Any, path: str = "") -> Iterator[Part]:
    """The items of an array, the values of a map, or the members of an object."""
    if expected.type == "array" and expected.items and isinstance(value, list):
        for index, item in enumerate(value):
            yield path_to(path, index), expected.items, item
    elif expected.type in ("object", "map") and isinstance(value, dict):
        for key, item in value.items():
            if member := expected.items or expected.members.get(key):
                yield path_to(path, key), member, item
