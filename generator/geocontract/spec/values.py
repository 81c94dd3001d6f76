"""Values that the author typed, read as the type that they belong to."""

import re
from typing import Any

from geocontract.contract import wording
from geocontract.contract.parameters import Choice, Parameter
from geocontract.spec import document, key_hints, prose
from geocontract.spec.context import Context
from geocontract.spec.diagnostics import KeyPath, RuleId
from geocontract.spec.findings import Findings
from geocontract.validation import expectations, mismatches, parts


def as_typed(value: Any, expected: Parameter, path: KeyPath, context: Context) -> Any:
    """Where text is expected, `1.10` and `true` mean what was typed."""
    if isinstance(value, list | dict):
        return parts.mapped(
            expected, value, lambda step, part, item: as_typed(item, part, (*path, step), context)
        )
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
        elif not mismatches.has_type(expected, value):
            quoting = "put quotes around it" if expected.type == "string" else None
            fix = quoting or key_hints.unquote(value) or "remove it"
            shown = wording.echo(wording.literal(value))
            context.findings.report(
                at, "bad-value", f"{shown} is not of type {expected.type}; {fix}"
            )
        elif problem := conflict(value, expected, context) or (
            value in found and "is listed twice"
        ):
            context.findings.report(at, "bad-value", f"{wording.literal(value)} {problem}")
        else:
            found[value] = Choice(value, prose.fill(meaning, at, context))
    return tuple(found.values())


def conflict(value: Any, expected: Parameter, context: Context) -> str | None:
    """The constraint that a value of the right type breaks."""
    if mismatches.fits(expected, value):
        return None
    return f"does not match its declaration: {expectations.kind(expected, context.units)}"


def check(value: Any, expected: Parameter, path: KeyPath, context: Context) -> None:
    """Report a `default` or `example` that breaks its declaration, unless that has an error."""
    findings, owner = context.findings, path[:-1]
    unsure = expected.holds("geometry") and any(map(findings.damaged, [("frames",), ("layers",)]))
    if value is None or unsure or not context.checks_examples:
        return
    for mismatch in mismatches.find(expected, value):
        member = re.split(r"[.\[]", mismatch.path)[0]
        if not findings.damaged((*owner, "parameters", member) if member else owner):
            report(mismatch.path, mismatch.code, mismatch.message(context.units), path, findings)


def report(field: str, code: str, message: str, path: KeyPath, findings: Findings) -> None:
    """`path` ends with `default` or `example`, and `field` is the part of it that is rejected."""
    subject = f"in this {path[-1]}, `{field}`" if field else f"this {path[-1]}"
    rule: RuleId = "bad-example" if path[-1] == "example" else "bad-value"
    findings.report((*path, field), rule, f"{subject} is rejected as {code}: {message}")
