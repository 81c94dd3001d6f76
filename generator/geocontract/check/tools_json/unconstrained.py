"""What a hand-written schema leaves open, and a spec would not."""

import re
from collections.abc import Iterator

from geocontract.check import english
from geocontract.check.rules import quote
from geocontract.check.tools_json import stated_limits
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.parameters import SchemaPart
from geocontract.check.tools_json.schemas import NEVER
from geocontract.emit.dialect import Dialect
from geocontract.spec import naming
from geocontract.spec.diagnostics import Diagnostic
from geocontract.validation.formats import FORMATS

CLOSED_IN_WORDS = re.compile(r"\b(unlisted|unknown|extra) keys are rejected", re.IGNORECASE)


def check(
    definition: Definition, parts: list[SchemaPart], dialect: Dialect
) -> Iterator[Diagnostic]:
    """Where `dialect` cannot carry a constraint, saying it in the description is enough."""
    tool = quote(definition.name)
    yield from stated_limits.in_tool(definition.description, parts, tool, definition.at)
    for part in parts:
        name = f"{quote(part.path)} of {tool}" if part.path else f"the schema of {tool}"
        yield from stated_limits.in_parameter(part, name)
        if _is_open(part, dialect):
            message = f"{name} takes any key, so an invented one passes unnoticed"
            fix = "list its `properties` and set `additionalProperties` to false"
            yield Diagnostic(part.node.at, "open-object", f"{message}; {fix}")
        if not part.in_geometry:
            yield from _unit(part, name, definition)
            yield from _number(part, name, dialect)
            yield from _length(part, name, dialect)


def _is_open(part: SchemaPart, dialect: Dialect) -> bool:
    node = part.node
    # The branches of a union are judged one by one.
    if "object" not in node.types or (node.branches and not node.members):
        return False
    # A map takes any key on purpose, and says what its values are.
    if part.path and node.items and node.items[0].keywords:
        return False
    if "additionalProperties" in (*dialect.drops, *(() if part.path else dialect.drops_at_root)):
        return bool(part.path) and not node.members and "The keys are any" not in part.description
    is_closed = node.keywords.get("additionalProperties") == NEVER
    return not is_closed and node.keywords.get("unevaluatedProperties") is not False


def _is_quantity(part: SchemaPart) -> bool:
    return bool({"integer", "number"} & set(part.node.types)) and not part.any_value


def _unit(part: SchemaPart, name: str, definition: Definition) -> Iterator[Diagnostic]:
    around = f"{definition.name} {definition.description}"
    lacks = naming.missing_unit("_".join(english.words(part.name)), part.description, around)
    if lacks and _is_quantity(part):
        unit, condition = lacks
        message = f"{name} has no unit; rename it to {quote(f'{part.name}_{unit}')}{condition}"
        yield Diagnostic(part.node.at, "unit-in-name", message)


def _number(part: SchemaPart, name: str, dialect: Dialect) -> Iterator[Diagnostic]:
    node = part.node
    said = {claim.kind: claim.number for claim in stated_limits.about(part, "number")}
    words = english.words(part.description)
    missing = [
        f"`{keyword}`"
        for kind, keyword, beyond in (("least", "minimum", "above"), ("most", "maximum", "below"))
        if not node.keywords.keys() & {keyword, f"exclusive{keyword.title()}"}
        and not any(k == kind and _cannot_carry(keyword, n, dialect) for k, n in said.items())
        and not (beyond in words and {keyword, f"exclusive{keyword.title()}"} & set(dialect.drops))
    ]
    if missing and _is_quantity(part) and not node.values:
        fix = "state its range in the description" if "maximum" in dialect.drops else "bound it"
        yield Diagnostic(node.at, "unbounded", f"{name} has no {' or '.join(missing)}; {fix}")


def _cannot_carry(keyword: str, number: float, dialect: Dialect) -> bool:
    too_large = dialect.largest_bound is not None and abs(number) > dialect.largest_bound
    return keyword in dialect.drops or too_large


def _length(part: SchemaPart, name: str, dialect: Dialect) -> Iterator[Diagnostic]:
    node, keywords = part.node, part.node.keywords
    named_format = any(known.words in part.description for known in FORMATS.values())
    fixed_text = node.values or "format" in keywords or named_format
    for kind, keyword, settled in (
        ("string", "maxLength", fixed_text),
        ("array", "maxItems", keywords.get("items") == NEVER),
        ("object", "maxProperties", not node.items or _is_open(part, dialect)),
    ):
        if kind not in node.types or keyword in keywords or settled or node.branches:
            continue
        if keyword not in dialect.drops:
            fix = f"add `{keyword}`"
        elif any(claim.kind == "most" for claim in stated_limits.about(part, kind)):
            continue
        else:
            fix = "state the most in the description"
        yield Diagnostic(node.at, "unbounded-length", f"{name} may be of any length; {fix}")
