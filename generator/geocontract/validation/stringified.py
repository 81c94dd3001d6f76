"""Undoes, on request, what some hosts do to an object or array: turn it into a string."""

from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Tool
from geocontract.validation import messages
from geocontract.validation.verdict import Verdict


def decode(tool: Tool, sent: Any, verdict: Verdict) -> Any:
    """A copy of `sent` with each such string parsed, and a note for each."""
    return _decoded(tool.arguments, sent, "", verdict)


def _decoded(expected: Parameter, value: Any, path: str, verdict: Verdict) -> Any:
    if (parsed := messages.unstringified(expected, value)) is not None:
        verdict.note("stringified", f"{path or 'arguments'} came as a string and was parsed.")
        value = parsed
    expected = expected.branch_for(value) or expected
    if expected.items and isinstance(value, list):
        return [_decoded(expected.items, v, f"{path}[{i}]", verdict) for i, v in enumerate(value)]
    if expected.type != "object" or not isinstance(value, dict):
        return value
    decoded = dict(value)
    for name in filter(value.__contains__, expected.members):
        member = expected.members[name]
        # A condition's value may really be text; only `in` says that it must be an array.
        if member.any_of and value.get("op") == "in":
            member = next(option for option in member.any_of if option.items)
        decoded[name] = _decoded(member, value[name], f"{path}.{name}".lstrip("."), verdict)
    return decoded
