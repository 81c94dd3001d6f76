"""What each provider refuses in a definition.

The generator's dialect records cover only keywords that it could write. This adds the rest.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from geocontract.check.rules import quote
from geocontract.check.tools_json import schemas
from geocontract.check.tools_json.envelopes import Definition
from geocontract.contract import limits
from geocontract.emit import budgets
from geocontract.emit.dialect import Dialect, Limits
from geocontract.spec.diagnostics import KeyPath
from geocontract.validation.formats import FORMATS

Refusal = tuple[KeyPath, str]

_UNIONS = ("anyOf", "oneOf", "allOf")
_NEEDS_BACKTRACKING = r"\(\?<?[=!]|\\[1-9]"


@dataclass(frozen=True, kw_only=True)
class Demands:
    tool_name: str = "[A-Za-z0-9_-]{1,64}"
    property_name: str | None = None
    longest_description: int | None = None
    needs_description: bool = False
    not_at_root: tuple[str, ...] = ()
    needs_root_properties: bool = False
    needs_items: bool = False
    needs_typed_enums: bool = False
    keywords: tuple[str, ...] = ()
    """Refused wherever they stand."""
    refuses_drops: bool = False
    """What the dialect drops is refused, and not merely ignored."""
    strict: bool = False
    """Objects must be closed, and formats and patterns be ones that it can compile."""
    bare_refs: bool = False
    recursion: bool = True


# https://github.com/github/github-mcp-server/issues/1548
# https://github.com/modelcontextprotocol/servers/issues/799
_OPENAI = Demands(
    longest_description=limits.TOOL_DESCRIPTION_LENGTH,
    not_at_root=(*_UNIONS, "enum", "not"),
    needs_root_properties=True,
    needs_items=True,
)
# https://developers.openai.com/api/docs/guides/structured-outputs
_OPENAI_STRICT = replace(
    _OPENAI,
    strict=True,
    needs_typed_enums=True,
    bare_refs=True,
    keywords=("oneOf", "allOf", "not", "if", "prefixItems", "uniqueItems"),
)
# https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools
_ANTHROPIC = Demands(
    tool_name="[A-Za-z0-9_-]{1,128}", property_name="[A-Za-z0-9_.-]{1,64}", not_at_root=_UNIONS
)
_GEMINI = Demands(tool_name="[A-Za-z_][A-Za-z0-9_.:-]{0,127}")
_NUMERIC = ("exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_DEMANDS = {
    "openai-chat": _OPENAI_STRICT,
    "openai-responses": _OPENAI_STRICT,
    "anthropic": _ANTHROPIC,
    # https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
    "anthropic-strict": replace(
        _ANTHROPIC, strict=True, refuses_drops=True, recursion=False, keywords=(*_NUMERIC, "oneOf")
    ),
    "gemini": _GEMINI,
    # The google-genai SDK's `Schema` type has no field for these keywords.
    "gemini-openapi": replace(
        _GEMINI,
        property_name="[A-Za-z0-9_]{1,64}",
        not_at_root=("anyOf",),
        needs_items=True,
        needs_typed_enums=True,
        keywords=(
            *_NUMERIC,
            *("additionalProperties", "const", "oneOf", "allOf", "not", "if"),
            *("$ref", "$schema", "prefixItems", "uniqueItems"),
        ),
    ),
    "bedrock": Demands(needs_description=True),
    "mistral": Demands(),
    "ollama": Demands(tool_name="(?s:.+)"),
    # https://modelcontextprotocol.io/specification/2026-07-28/server/tools
    "mcp": Demands(tool_name="[A-Za-z0-9_.-]{1,128}"),
}
PROVIDERS = tuple(_DEMANDS)


@dataclass(frozen=True)
class Target:
    name: str
    dialect: Dialect
    demands: Demands


def target(provider: str, dialect: Dialect, *, strict: bool = True) -> Target:
    """`strict` matters only for OpenAI, whose dialects describe its strict mode."""
    if _DEMANDS[provider] is _OPENAI_STRICT and not strict:
        lenient = Dialect(messages=dialect.messages, limits=Limits(tools=dialect.limits.tools))
        return Target(provider, lenient, _OPENAI)
    suffix = " (strict)" if _DEMANDS[provider] is _OPENAI_STRICT else ""
    return Target(provider + suffix, dialect, _DEMANDS[provider])


def check(definitions: list[Definition], by: Target) -> Iterator[Refusal]:
    """Each message is what follows "refuses"."""
    for definition in definitions:
        for at, what in _envelope(definition, by.demands):
            yield at, f"{what}, in {quote(definition.name)}"
        for at, keywords in definition.schema.written.items():
            for inner, what in (*_keywords(keywords, by), *_structure(keywords, by)):
                yield (*at, *inner), f"{what}, in {quote(definition.name)}"
    places = {definition.name: definition.at for definition in definitions}
    inlined = {definition.name: definition.schema.root.inlined() for definition in definitions}
    for tool, excess in budgets.exceeded(inlined, by.dialect.limits):
        yield () if tool is None else places[tool], f"this: it takes {excess.rpartition(';')[0]}"


def _envelope(definition: Definition, demands: Demands) -> Iterator[Refusal]:
    at, schema = definition.at, definition.schema
    if not re.fullmatch(demands.tool_name, definition.name):
        yield (*at, "name"), f"a name that does not match `{demands.tool_name}`"
    if (most := demands.longest_description) and len(definition.description) > most:
        yield (*at, "description"), f"a description of over {most} characters"
    if demands.needs_description and not definition.description:
        yield (*at, "description"), "an empty description"
    root = schema.written.get(schema.root.at, {})
    if schemas.types(root) != ["object"]:
        yield schema.root.at, "a schema whose `type` is not object"
    elif demands.needs_root_properties and "properties" not in root:
        yield schema.root.at, "a schema with no `properties`"
    for keyword in root.keys() & demands.not_at_root:
        yield (*schema.root.at, keyword), f"`{keyword}` at the root"
    if schema.recursive and not demands.recursion:
        yield schema.root.at, "a recursive schema"


def _keywords(keywords: dict[str, Any], by: Target) -> Iterator[Refusal]:
    dialect, demands = by.dialect, by.demands
    for keyword in (*demands.keywords, *(dialect.drops if demands.refuses_drops else ())):
        if keyword in keywords:
            yield (keyword,), f"`{keyword}`"
    if dialect.largest_min_items and keywords.get("minItems", 0) > dialect.largest_min_items:
        yield ("minItems",), f"`minItems` above {dialect.largest_min_items}"
    for keyword in ("minimum", "maximum"):
        if dialect.largest_bound and abs(keywords.get(keyword, 0)) > dialect.largest_bound:
            yield (keyword,), f"a bound beyond {dialect.largest_bound}"
    if demands.strict:
        if (
            "format" in keywords
            and keywords["format"] not in FORMATS.keys() - dialect.drops_formats
        ):
            yield ("format",), f"the format {quote(keywords['format'])}"
        for refused in filter(None, [_NEEDS_BACKTRACKING, dialect.drops_patterns]):
            if found := re.search(refused, keywords.get("pattern", "")):
                yield ("pattern",), f"{quote(found[0])} in a pattern"
    if "enum" in keywords and demands.needs_typed_enums and "type" not in keywords:
        yield ("enum",), "an `enum` with no `type`"
    if dialect.enums_as_text and not all(isinstance(v, str) for v in keywords.get("enum", ())):
        yield ("enum",), "an `enum` of anything but text"
    if dialect.upper_case_types and isinstance(keywords.get("type"), list):
        yield ("type",), "a list of types"


def _structure(keywords: dict[str, Any], by: Target) -> Iterator[Refusal]:
    dialect, demands, kinds = by.dialect, by.demands, schemas.types(keywords)
    if "array" in kinds and demands.needs_items and not isinstance(keywords.get("items"), dict):
        yield (), "an array with no `items`"
    if "object" in kinds and demands.strict and keywords.get("additionalProperties") is not False:
        yield (), "an object without `additionalProperties: false`"
    for keyword, bare in (("anyOf", dialect.bare_unions), ("$ref", demands.bare_refs)):
        if bare and keyword in keywords and len(keywords) > 1:
            yield (keyword,), f"other keys beside `{keyword}`"
    required = set(keywords.get("required", ()))
    for name in keywords.get("properties", ()):
        if dialect.null_for_omitted and name not in required:
            yield ("properties", name), f"{quote(name)} being left out of `required`"
        if demands.property_name and not re.fullmatch(demands.property_name, name):
            yield ("properties", name), f"the property name {quote(name)}"
