"""What a provider would refuse in a definition, as its record says."""

import re
from collections.abc import Iterator
from typing import Any

from geocontract.check.rules import quote
from geocontract.check.tools_json import schemas
from geocontract.check.tools_json.envelopes import Definition
from geocontract.emit import budgets
from geocontract.emit.dialect import Dialect
from geocontract.spec.diagnostics import KeyPath
from geocontract.validation.formats import FORMATS

Refusal = tuple[KeyPath, str]

_NEEDS_BACKTRACKING = r"\(\?<?[=!]|\\[1-9]"


def check(definitions: list[Definition], dialect: Dialect) -> Iterator[Refusal]:
    """Each message is what follows "would refuse"."""
    for definition in definitions:
        for at, what in _envelope(definition, dialect):
            yield at, f"{what}, in {quote(definition.name)}"
        for at, keywords in definition.schema.written.items():
            for inner, what in (*_keywords(keywords, dialect), *_structure(keywords, dialect)):
                yield (*at, *inner), f"{what}, in {quote(definition.name)}"
    places = {definition.name: definition.at for definition in definitions}
    inlined = {each.name: each.schema.root.plain.inlined() for each in definitions}
    for tool, excess in budgets.exceeded(inlined, dialect.limits):
        yield () if tool is None else places[tool], f"this: it takes {excess.rpartition(';')[0]}"


def _envelope(definition: Definition, dialect: Dialect) -> Iterator[Refusal]:
    at, schema = definition.at, definition.schema
    if not re.fullmatch(dialect.tool_name, definition.name):
        yield (*at, "name"), f"a name that does not match `{dialect.tool_name}`"
    if (most := dialect.longest_description) and len(definition.description) > most:
        yield (*at, "description"), f"a description of over {most} characters"
    if dialect.needs_description and not definition.description:
        yield (*at, "description"), "an empty description"
    root = schema.written.get(schema.root.at, {})
    if schemas.types(root) != ["object"]:
        yield schema.root.at, "a schema whose `type` is not object"
    elif dialect.needs_root_properties and "properties" not in root:
        yield schema.root.at, "a schema with no `properties`"
    for keyword in root.keys() & dialect.refuses_at_root:
        yield (*schema.root.at, keyword), f"`{keyword}` at the root"
    if schema.recursive and dialect.refuses_recursion:
        yield schema.root.at, "a recursive schema"
    output = definition.written.get("outputSchema")
    is_object = isinstance(output, dict) and output.get("type") == "object"
    if dialect.needs_object_output and output is not None and not is_object:
        yield (*at, "outputSchema"), "an `outputSchema` whose `type` is not object"


def _keywords(keywords: dict[str, Any], dialect: Dialect) -> Iterator[Refusal]:
    for keyword in (*dialect.refuses, *(dialect.drops if dialect.refuses_drops else ())):
        if keyword in keywords:
            yield (keyword,), f"`{keyword}`"
    if dialect.largest_min_items and keywords.get("minItems", 0) > dialect.largest_min_items:
        yield ("minItems",), f"`minItems` above {dialect.largest_min_items}"
    for keyword in ("minimum", "maximum"):
        if dialect.largest_bound and abs(keywords.get(keyword, 0)) > dialect.largest_bound:
            yield (keyword,), f"a bound beyond {dialect.largest_bound}"
    if dialect.compiles:
        known = FORMATS.keys() - dialect.drops_formats
        if "format" in keywords and keywords["format"] not in known:
            yield ("format",), f"the format {quote(keywords['format'])}"
        for refused in filter(None, [_NEEDS_BACKTRACKING, dialect.drops_patterns]):
            if found := re.search(refused, keywords.get("pattern", "")):
                yield ("pattern",), f"{quote(found[0])} in a pattern"
    if dialect.needs_types and not keywords.keys() & {"type", "anyOf", "oneOf", "allOf", "$ref"}:
        yield (), "a schema with no `type`"
    if dialect.enums_as_text and not all(isinstance(v, str) for v in keywords.get("enum", ())):
        yield ("enum",), "an `enum` of anything but text"
    listed = [*keywords.get("enum", ()), keywords.get("const")]
    if dialect.needs_scalar_enums and any(isinstance(value, list | dict) for value in listed):
        yield ("enum" if "enum" in keywords else "const",), "an array or object as a listed value"
    if dialect.upper_case_types and isinstance(keywords.get("type"), list):
        yield ("type",), "a list of types"


def _structure(keywords: dict[str, Any], dialect: Dialect) -> Iterator[Refusal]:
    kinds = schemas.types(keywords)
    if "array" in kinds and dialect.needs_items and not isinstance(keywords.get("items"), dict):
        yield (), "an array with no `items`"
    if "object" in kinds and dialect.compiles and keywords.get("additionalProperties") is not False:
        yield (), "an object without `additionalProperties: false`"
    for keyword, bare in (("anyOf", dialect.bare_unions), ("$ref", dialect.bare_refs)):
        if bare and keyword in keywords and len(keywords) > 1:
            yield (keyword,), f"other keys beside `{keyword}`"
    for keyword in dialect.refuses_beside_unions if "anyOf" in keywords else ():
        if keyword in keywords:
            yield (keyword,), f"`{keyword}` beside `anyOf`"
    required = set(keywords.get("required", ()))
    for name in keywords.get("properties", ()):
        if dialect.null_for_omitted and name not in required:
            yield ("properties", name), f"{quote(name)} being left out of `required`"
        if dialect.property_name and not re.fullmatch(dialect.property_name, name):
            yield ("properties", name), f"the property name {quote(name)}"
