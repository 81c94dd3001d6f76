"""JSON Schema for a tool's arguments, inlined, in the dialect of one provider."""

import re
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Tool
from geocontract.emit.describe import Describer
from geocontract.emit.dialect import Dialect
from geocontract.spec import patterns
from geocontract.validation.provider_encoding import number_as_text

Schema = dict[str, Any]

DRAFT = "https://json-schema.org/draft/2020-12/schema"


def constraints(parameter: Parameter) -> Schema:
    """The keywords that say what one value may be, apart from what lies inside it."""
    keywords = {
        "enum": parameter.enum or None,
        "minimum": parameter.min,
        "maximum": parameter.max,
        "minLength": parameter.min_length,
        "maxLength": parameter.max_length,
        "pattern": parameter.pattern,
        "format": parameter.format,
        "minItems": parameter.min_items,
        "maxItems": parameter.max_items,
        "default": parameter.default,
    }
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def for_tool(tool: Tool, dialect: Dialect, describer: Describer) -> Schema:
    kind = "OBJECT" if dialect.upper_case_types else "object"
    schema = {"type": kind, **_Builder(dialect, describer).members(tool.arguments, True, top=True)}
    return {key: value for key, value in schema.items() if key not in dialect.drops_at_root}


class _Builder:
    def __init__(self, dialect: Dialect, describer: Describer) -> None:
        self._dialect = dialect
        self._describer = describer

    def node(self, parameter: Parameter, *, described: bool = True, top: bool = False) -> Schema:
        """A geometry's own parts are not `described`: its description covers them once."""
        dialect = self._dialect
        all_keywords = constraints(parameter)
        if parameter.pattern is not None:
            all_keywords["pattern"] = patterns.for_grammars(parameter.pattern)
        kept = {key: value for key, value in all_keywords.items() if self._carries(key, value)}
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
        nullable = dialect.null_for_omitted and not parameter.required
        if parameter.type in ("geometry", "union"):
            return self._union(parameter, about, nullable)

        if "default" in kept:
            kept["default"] = dialect.spelling.encode(parameter, parameter.default)
        if dialect.spelling.is_text(parameter):
            kept |= {"format": "enum", "enum": list(map(number_as_text, parameter.enum))}
        if nullable and parameter.values:
            kept["enum"] = [*kept["enum"], None]
        kind = parameter.type.upper() if dialect.upper_case_types else parameter.type
        schema = {"type": [kind, "null"] if nullable else kind, **about, **kept}
        if parameter.items:
            schema["items"] = self.node(parameter.items, described=described)
        if parameter.type == "object":
            schema |= self.members(parameter, described)
        return schema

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
            members["additionalProperties"] = False
        return members

    def _union(self, parameter: Parameter, about: Schema, nullable: bool) -> Schema:
        branches = [self.node(option) for option in parameter.any_of] + [
            self.node(branch, described=False) for branch in parameter.branches.values()
        ]
        if nullable:
            branches.append({"type": "null"})
        if len(branches) == 1 or self._dialect.bare_unions:
            said = filter(None, [about.get("description"), branches[0].pop("description", None)])
            if description := " ".join(said):
                first = branches[0]
                branches[0] = {"type": first["type"], "description": description} | first
            return branches[0] if len(branches) == 1 else {"anyOf": branches}
        # A client that drops `anyOf` would leave a geometry with no type at all.
        typed = parameter.type == "geometry" and self._dialect.flattens
        return {**({"type": "object"} if typed else {}), **about, "anyOf": branches}

    def _carries(self, keyword: str, value: Any) -> bool:
        dialect = self._dialect
        if keyword in dialect.drops:
            return False
        match keyword:
            case "format":
                return value not in dialect.drops_formats
            case "pattern":
                return not (dialect.drops_patterns and re.search(dialect.drops_patterns, value))
            case "minItems":
                return dialect.largest_min_items is None or value <= dialect.largest_min_items
            case "minimum" | "maximum":
                return dialect.largest_bound is None or abs(value) <= dialect.largest_bound
        return True
