"""JSON Schema for a tool's arguments or result, inlined, in the dialect of one provider."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from geocontract.contract.parameters import REFERENCE, Choice, Parameter, nesting
from geocontract.contract.surface import Tool
from geocontract.emit import identifiers
from geocontract.emit.describe import Describer
from geocontract.emit.dialect import CANONICAL, Dialect
from geocontract.spec import patterns
from geocontract.validation.provider_encoding import as_pairs, number_as_text

Schema = dict[str, Any]

DRAFT = "https://json-schema.org/draft/2020-12/schema"

# A dialect that drops the second keyword drops the first too.
_DROPPED_WITH = {
    "exclusiveMinimum": "minimum",
    "exclusiveMaximum": "maximum",
    "minProperties": "minItems",
    "maxProperties": "maxItems",
}
# For a dialect in which everything must have a type.
_ANY_SCALAR = tuple(Parameter(name="", type=kind) for kind in ("string", "number", "boolean"))
_ANY = (*_ANY_SCALAR, Parameter(name="", type="array", items=_ANY_SCALAR[0]))


def constraints(parameter: Parameter) -> Schema:
    """The keywords that say what one value may be, apart from what lies inside it."""
    counted = "Properties" if parameter.type == "map" else "Items"
    keywords = {
        "enum": parameter.enum or None,
        "exclusiveMinimum" if parameter.excludes_min else "minimum": parameter.min,
        "exclusiveMaximum" if parameter.excludes_max else "maximum": parameter.max,
        "minLength": parameter.min_length,
        "maxLength": parameter.max_length,
        "pattern": parameter.pattern,
        "format": parameter.format,
        f"min{counted}": parameter.min_items,
        f"max{counted}": parameter.max_items,
        "default": parameter.default,
    }
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def for_tool(tool: Tool, dialect: Dialect, describer: Describer) -> Schema:
    builder = _Builder(dialect, describer)
    schema = {"type": builder.spelt("object"), **builder.members(tool.arguments, True, top=True)}
    return {key: value for key, value in schema.items() if key not in dialect.drops_at_root}


def for_result(returns: Parameter, describer: Describer) -> Schema:
    return _Builder(CANONICAL, describer, titles=True).node(returns)


def definitions(
    tools: Iterable[Tool], describers: Mapping[str, Describer], names: Mapping[int, str]
) -> dict[str, Schema]:
    """Canonical schemas by name, each after those that it refers to. `names` is by identity."""
    found: dict[str, Schema] = {}

    class Referring(_Builder):
        def node(
            self, parameter: Parameter, *, described: bool = True, top: bool = False
        ) -> Schema:
            if not (name := names.get(id(parameter))):
                return super().node(parameter, described=described)
            schema = super().node(replace(parameter, nullable=False), described=described)
            use = {key: schema.pop(key) for key in ("description", "default") if key in schema}
            found.setdefault(name, schema)
            ref = {"$ref": name}
            return use | ({"anyOf": [ref, {"type": "null"}]} if parameter.nullable else ref)

    for tool in tools:
        schema = Referring(CANONICAL, describers[tool.name]).members(tool.arguments, True)
        found[names[id(tool.arguments)]] = {"type": "object"} | schema
    return found


class _Builder:
    def __init__(self, dialect: Dialect, describer: Describer, *, titles: bool = False) -> None:
        self._titles = titles
        self._dialect = dialect
        self._describer = describer

    def spelt(self, kind: str) -> str:
        return kind.upper() if self._dialect.upper_case_types else kind

    def node(self, parameter: Parameter, *, described: bool = True, top: bool = False) -> Schema:
        """A geometry's own parts are not `described`: its description covers them once."""
        dialect = self._dialect
        is_pairs = parameter.type == "map" and dialect.maps_as_pairs
        form = as_pairs(parameter) if is_pairs else parameter
        all_keywords = constraints(form)
        if parameter.pattern is not None:
            all_keywords["pattern"] = patterns.for_grammars(parameter.pattern)
        kept = {key: value for key, value in all_keywords.items() if self._carries(key, value)}
        if "default" in kept:
            kept["default"] = dialect.spelling.encode(parameter, parameter.default)
        if dialect.flattens and top:
            description = self._describer.with_contents(parameter)
        elif described:
            dropped = all_keywords.keys() - kept.keys()
            if parameter.branches:
                dropped |= set(dialect.drops)
            null = dialect.null_for_omitted
            description = self._describer.parameter(parameter, dropped, null_for_omitted=null)
        else:
            description = ""
        about = {"description": description} if description else {}
        if self._titles and parameter.type_name:
            about["title"] = identifiers.pascal(parameter.type_name)
        nullable = parameter.nullable or (dialect.null_for_omitted and not parameter.required)
        if parameter.type == "any" and not dialect.bare_unions:
            return about | kept
        if parameter.type in ("geometry", "union", "any"):
            return self._union(self._branches(parameter, described), about | kept, nullable, top)

        if dialect.spelling.is_text(parameter):
            kept |= {"format": "enum", "enum": list(map(number_as_text, parameter.enum))}
        kind = "object" if form.type == "map" else form.type
        schema = {"type": self.spelt(kind), **about, **kept}
        if parameter.type == "object":
            schema |= self.members(parameter, described)
        elif form.items and (kind == "array" or "additionalProperties" not in dialect.drops):
            inner = self.node(form.items, described=described)
            schema["items" if kind == "array" else "additionalProperties"] = inner
        return self._or_null(schema) if nullable else schema

    def members(self, parent: Parameter, described: bool, *, top: bool = False) -> Schema:
        dialect = self._dialect
        members: Schema = {
            "properties": {
                member.name: self.node(member, described=described, top=top)
                for member in parent.parameters
            },
            "required": [
                m.name for m in parent.parameters if m.required or dialect.null_for_omitted
            ],
        }
        if "additionalProperties" not in dialect.drops:
            members["additionalProperties"] = parent.open
        return members

    def _or_null(self, schema: Schema) -> Schema:
        if self._dialect.upper_case_types:  # OpenAPI has no type null.
            return schema | {"nullable": True}
        if "enum" in schema and not self._dialect.null_for_omitted and not self._dialect.flattens:
            # Anthropic refuses an enum beside two types:
            # https://github.com/BerriAI/litellm/pull/37882
            listed = {key: schema.pop(key) for key in ("type", "enum")}
            return schema | {"anyOf": [listed, {"type": "null"}]}
        listed = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
        return schema | {"type": [schema["type"], "null"], **listed}

    def _branches(self, parameter: Parameter, described: bool) -> list[Schema]:
        if parameter.type == "geometry":
            is_whole = self._dialect is CANONICAL
            forms = parameter.branches.values() if is_whole else _merged(parameter)
            return [self.node(form, described=False) for form in forms]
        branches: list[Schema] = []
        for option in (self.node(each, described=described) for each in parameter.any_of or _ANY):
            # A union inside a union would count twice against a provider's limits.
            inner = option.get("anyOf", [option])
            branches += _with_description(inner, option) if "anyOf" in option else inner
        return branches

    def _union(self, branches: list[Schema], about: Schema, nullable: bool, top: bool) -> Schema:
        dialect = self._dialect
        if nullable and dialect.upper_case_types:
            branches[0] = self._or_null(branches[0])
        elif nullable:
            branches.append({"type": "null"})
        if len(branches) == 1:
            return _with_description(branches, about)[0]
        if dialect.bare_unions:
            return {"anyOf": _with_description(branches, about)}
        # Some hosts send a parameter that has no type as a string, and some drop `anyOf`. A strict
        # dialect would take a type beside `anyOf` for an open object.
        kinds = [branch.get("type") for branch in branches]
        if dialect.compiles or not all(isinstance(kind, str) for kind in kinds):
            return {**about, "anyOf": branches}
        first, *others = dict.fromkeys(kinds)
        if (others in ([], ["null"]) and first != "array") or (dialect.flattens and top):
            about = {"type": [first, *others] if others else first} | about
        return {**about, "anyOf": branches}

    def _carries(self, keyword: str, value: Any) -> bool:
        dialect, kind = self._dialect, _DROPPED_WITH.get(keyword, keyword)
        if kind in dialect.drops or keyword in dialect.drops:
            return False
        match kind:
            case "format":
                return value not in dialect.drops_formats
            case "pattern":
                return not (dialect.drops_patterns and re.search(dialect.drops_patterns, value))
            case "minItems":
                return dialect.largest_min_items is None or value <= dialect.largest_min_items
            case "minimum" | "maximum":
                return dialect.largest_bound is None or abs(value) <= dialect.largest_bound
        return True


def _merged(geometry: Parameter) -> list[Parameter]:
    """The inline forms as one, which is shorter. The validator still holds each to its own."""
    inline = [form for tag, form in geometry.branches.items() if tag != REFERENCE]
    if len(inline) == 1:
        return list(geometry.branches.values())
    nested = [Parameter(name="", type="number")]
    for _ in range(max(nesting(form.name) for form in inline)):
        nested.append(Parameter(name="", type="array", items=nested[-1]))
    items = tuple(nested[depth] for depth in sorted({nesting(form.name) for form in inline}))
    members = (
        Parameter(name="type", type="string", values=tuple(Choice(form.name) for form in inline)),
        Parameter(
            name="coordinates", type="array", items=Parameter(name="", type="union", any_of=items)
        ),
        inline[0].members["epsg"],
    )
    by_ref = [form for tag, form in geometry.branches.items() if tag == REFERENCE]
    return [*by_ref, Parameter(name="", type="object", parameters=members)]


def _with_description(branches: list[Schema], union: Schema) -> list[Schema]:
    """The branches, with the description of their union moved into the first."""
    first, *rest = branches
    said = " ".join(filter(None, [union.get("description"), first.get("description")]))
    head = {key: first[key] for key in ["type"] if key in first} | {"description": said}
    return [head | first | head, *rest] if said else branches
