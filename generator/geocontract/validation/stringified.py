"""Undoes, on request, what some hosts do to an object or array: turn it into a string."""

from collections.abc import Callable
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation import mismatches
from geocontract.validation.verdict import Verdict

Choose = Callable[[Parameter, dict[str, Any]], Parameter]
"""Given a member of an object and that object, the form of the member that was meant."""


def decode(
    expected: Parameter, value: Any, choose: Choose, verdict: Verdict, path: str = ""
) -> Any:
    """A copy of `value` with each such string parsed, and a note for each."""
    if (parsed := mismatches.unstringified(expected, value)) is not None:
        verdict.note("stringified", f"{path or 'arguments'} came as a string and was parsed.")
        value = parsed
    expected = (expected.any_of and mismatches.closest_option(expected, value)) or expected
    expected = expected.branch_for(value) or expected
    if expected.type == "array" and expected.items and isinstance(value, list):
        return [
            decode(expected.items, v, choose, verdict, f"{path}[{i}]") for i, v in enumerate(value)
        ]
    if expected.type not in ("object", "map") or not isinstance(value, dict):
        return value
    decoded = dict(value)
    for key, item in value.items():
        if member := expected.items or expected.members.get(key):
            inner = mismatches.path_to(path, key)
            decoded[key] = decode(choose(member, value), item, choose, verdict, inner)
    return decoded
