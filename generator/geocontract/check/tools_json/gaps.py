"""What a hand-written schema leaves open, and a spec would not."""

import re
from collections.abc import Iterator

from geocontract.check import english
from geocontract.check.rules import quote
from geocontract.check.tools_json import claims
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.places import Place
from geocontract.emit.dialect import Dialect
from geocontract.spec import naming
from geocontract.spec.diagnostics import Diagnostic
from geocontract.validation.formats import FORMATS

CLOSED_IN_WORDS = re.compile(r"\b(unlisted|unknown|extra) keys are rejected", re.IGNORECASE)


def check(definition: Definition, places: list[Place], dialect: Dialect) -> Iterator[Diagnostic]:
    """Where `dialect` cannot carry a constraint, saying it in the description is enough."""
    tool = quote(definition.name)
    yield from claims.in_tool(definition.description, places, tool, definition.at)
    for place in places:
        name = f"{quote(place.path)} of {tool}" if place.path else f"the schema of {tool}"
        yield from claims.in_parameter(place, name)
        if _is_open(place, dialect):
            message = f"{name} takes any key, so an invented one passes unnoticed"
            cure = "list its `properties` and set `additionalProperties` to false"
            yield Diagnostic(place.node.at, "open-object", f"{message}; {cure}")
        if not place.in_geometry:
            yield from _number(place, name, dialect)
            yield from _length(place, name, dialect)


def _is_open(place: Place, dialect: Dialect) -> bool:
    node = place.node
    # The branches of a union are judged one by one.
    if "object" not in node.types or (node.branches and not node.members):
        return False
    if "additionalProperties" in (*dialect.drops, *(() if place.path else dialect.drops_at_root)):
        return bool(place.path) and not node.members
    closers = ("additionalProperties", "unevaluatedProperties")
    return not any(node.keywords.get(keyword) is False for keyword in closers)


def _number(place: Place, name: str, dialect: Dialect) -> Iterator[Diagnostic]:
    node = place.node
    if not {"integer", "number"} & set(node.types) or place.any_value:
        return
    if unit := naming.usual_unit("_".join(english.words(place.name))):
        message = f"{name} has no unit; rename it to, say, {quote(f'{place.name}_{unit}')}"
        yield Diagnostic(node.at, "unit-in-name", message)
    said = {claim.kind: claim.number for claim in claims.about(place, "number")}
    missing = [
        f"`{keyword}`"
        for kind, keyword in (("least", "minimum"), ("most", "maximum"))
        if not node.keywords.keys() & {keyword, f"exclusive{keyword.title()}"}
        and not any(k == kind and _cannot_carry(keyword, n, dialect) for k, n in said.items())
    ]
    if missing and not node.values:
        cure = "state its range in the description" if "maximum" in dialect.drops else "bound it"
        yield Diagnostic(node.at, "unbounded", f"{name} has no {' or '.join(missing)}; {cure}")


def _cannot_carry(keyword: str, number: float, dialect: Dialect) -> bool:
    too_large = dialect.largest_bound is not None and abs(number) > dialect.largest_bound
    return keyword in dialect.drops or too_large


def _length(place: Place, name: str, dialect: Dialect) -> Iterator[Diagnostic]:
    node, keywords = place.node, place.node.keywords
    named_format = any(known.words in place.description for known in FORMATS.values())
    fixed_text = node.values or "format" in keywords or named_format
    for kind, keyword, settled in (
        ("string", "maxLength", fixed_text),
        ("array", "maxItems", keywords.get("items") is False),
    ):
        if kind not in node.types or keyword in keywords or settled or node.branches:
            continue
        if keyword not in dialect.drops:
            cure = f"add `{keyword}`"
        elif any(claim.kind == "most" for claim in claims.about(place, kind)):
            continue
        else:
            cure = "state the most in the description"
        yield Diagnostic(node.at, "unbounded-length", f"{name} may be of any length; {cure}")
