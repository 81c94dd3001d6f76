"""Undoes, on request, what some hosts do to an object or array: turn it into a string."""

from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation import mismatches, parts
from geocontract.validation.checker import LIST_OPS
from geocontract.validation.verdict import Verdict


def decode(
    expected: Parameter, value: Any, verdict: Verdict, path: str = "", *, is_built_in: bool = False
) -> Any:
    """A copy of `value` with each such string parsed, and a note for each."""
    if (parsed := mismatches.unstringified(expected, value)) is not None:
        verdict.note("stringified", f"{path or 'arguments'} came as a string and was parsed.")
        value = parsed

    def decoded(step: Any, member: Parameter, item: Any) -> Any:
        # A condition's value may really be text. Only its op can say that it must be an array.
        if is_built_in and step == "value" and value.get("op") in LIST_OPS:
            member = member.option("array") or member
        inner = mismatches.path_to(path, step)
        return decode(member, item, verdict, inner, is_built_in=is_built_in)

    return parts.mapped(expected, value, decoded)
