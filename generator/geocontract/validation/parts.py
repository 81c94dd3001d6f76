"""The parts of a value, each beside its declaration."""

from collections.abc import Iterator
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation.mismatches import path_to


def of(expected: Parameter, value: Any, path: str = "") -> Iterator[tuple[str, Parameter, Any]]:
    """Outermost first, with their paths. A geometry is one part. Safe on an unchecked value."""
    yield path, expected, value
    if expected.items and isinstance(value, list):
        for index, item in enumerate(value):
            yield from of(expected.items, item, f"{path}[{index}]")
    elif expected.parameters and isinstance(value, dict):
        for name, member in expected.members.items():
            if name in value:
                yield from of(member, value[name], path_to(path, name))
