"""Values that the author typed, read as the type that they belong to."""

from typing import Any

from geocontract.contract import wording
from geocontract.contract.parameters import Choice, Parameter
from geocontract.spec import document, key_hints, patterns, prose
from geocontract.spec.context import Context
from geocontract.spec.diagnostics import KeyPath
from geocontract.validation.formats import FORMATS
from geocontract.validation.messages import between, has_type


def as_typed(value: Any, expected: Parameter, path: KeyPath, context: Context) -> Any:
    """Where text is expected, `1.10` and `true` mean what was typed."""
    if expected.items and isinstance(value, list):
        return [as_typed(v, expected.items, (*path, i), context) for i, v in enumerate(value)]
    if isinstance(value, dict):
        members = expected.members
        return {
            key: as_typed(item, members[key], (*path, key), context) if key in members else item
            for key, item in value.items()
        }
    node = context.findings.document.find(path) if expected.type == "string" else None
    return node.text if node and node.text and value is not None else value


def choices(
    written: Any, expected: Parameter, path: KeyPath, context: Context
) -> tuple[Choice, ...]:
    """A `values` key: a list, or a mapping from each value to its meaning."""
    if written is None:
        return ()
    found: dict[Any, Choice] = {}
    for step, item in written.items() if isinstance(written, dict) else enumerate(written):
        at = (*path, step)
        if isinstance(step, int):
            value, meaning = as_typed(item, expected, at, context), ""
        else:
            value = step if expected.type == "string" else document.scalar(step)
            meaning = as_typed(item, Parameter(name="", type="string"), at, context) or ""
        if not isinstance(meaning, str):
            context.findings.report(at, "bad-value", "the meaning of a value is a piece of text")
        elif not has_type(expected, value):
            quoting = "put quotes around it" if expected.type == "string" else None
            fix = quoting or key_hints.unquote(value) or "remove it"
            shown = wording.echo(wording.literal(value))
            context.findings.report(
                at, "bad-value", f"{shown} is not of type {expected.type}; {fix}"
            )
        elif problem := conflict(value, expected) or (value in found and "is listed twice"):
            context.findings.report(at, "bad-value", f"{wording.literal(value)} {problem}")
        else:
            found[value] = Choice(value, prose.fill(meaning, at, context))
    return tuple(found.values())


def conflict(value: Any, expected: Parameter) -> str | None:
    """The constraint that a value of the right type breaks."""
    if expected.format and not FORMATS[expected.format].accepts(value):
        return f"is not {FORMATS[expected.format].words}"
    if expected.pattern and not patterns.matches(expected.pattern, value):
        return "does not match the pattern"
    size, low, high = value, expected.min, expected.max
    if isinstance(value, str):
        size, low, high = len(value), expected.min_length, expected.max_length
    if not between(size, low, high):
        return f"is outside the bounds ({wording.span(low, high)})"
    return None
