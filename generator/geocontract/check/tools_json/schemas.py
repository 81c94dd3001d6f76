"""JSON Schema as people write it, read into a tree for `lint` and for importing."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any
from urllib.parse import unquote

from geocontract.check.rules import quote
from geocontract.errors import GeocontractError
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.document import scalar

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
# References can multiply a small file without end.
_MOST_NODES = 100_000
_MOST_LEVELS = 100
_MEASURED = ("description", "enum", "pattern", "minLength", "maxLength", "minItems", "maxItems")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_BY_NAME = ("properties", "patternProperties")
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLD_SCHEMAS = (*_BY_NAME, *_LISTED, "items", "additionalItems", "additionalProperties")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_type(value: Any) -> bool:
    names = [value] if isinstance(value, str) else value
    return _is_names(names) and all(name.lower() in TYPES for name in names)


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


_WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    "type": _is_type,
    "required": _is_names,
    "items": _is(dict, list, bool),
    **dict.fromkeys(_BY_NAME, _is(dict)),
    **dict.fromkeys(["additionalItems", "additionalProperties"], _is(dict, bool)),
    **dict.fromkeys(["description", "pattern", "format", "$ref"], _is(str)),
    **dict.fromkeys(["enum", *_LISTED], _is(list)),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], _is_number),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], _is_count),
    **dict.fromkeys(["minProperties", "maxProperties"], _is_count),
}


@dataclass
class SchemaNode:
    """A schema with its `$ref` and `allOf` merged in. The schemas inside it are nodes too."""

    keywords: dict[str, Any] = field(default_factory=dict)
    at: KeyPath = field(default=(), compare=False)
    losses: tuple[str, ...] = field(default=(), compare=False)
    """How it differs from what was written."""

    @property
    def types(self) -> list[str]:
        return types(self.keywords) or (["object"] if self.members else [])

    @property
    def description(self) -> str:
        return str(self.keywords.get("description", ""))

    @property
    def values(self) -> list[Any]:
        return [value for value in self.keywords.get("enum", ()) if value is not None]

    @property
    def nullable(self) -> bool:
        return "null" in all_types(self.keywords) or self.keywords.get("nullable") is True

    @cached_property
    def members(self) -> dict[str, "SchemaNode"]:
        return {name: each.plain for name, each in self.keywords.get("properties", {}).items()}

    @cached_property
    def items(self) -> list["SchemaNode"]:
        """One, or one for each place of a tuple. The values of a map count as its items."""
        keys = ("items", "prefixItems", *(() if self.members else ["additionalProperties"]))
        return [each.plain for each in self._inside(*keys) if each != NEVER]

    @cached_property
    def branches(self) -> list["SchemaNode"]:
        options = self._inside("anyOf", "oneOf")
        return [each.plain for each in options if all_types(each.keywords) != ["null"]]

    @cached_property
    def plain(self) -> "SchemaNode":
        """With an option of null as `nullable`, and a lone other option taken in."""
        has_null = len(self._inside("anyOf", "oneOf")) > len(self.branches)
        keywords = self.keywords | ({"nullable": True} if has_null else {})
        if len(self.branches) == 1:
            own = {key: value for key, value in keywords.items() if key not in ("anyOf", "oneOf")}
            keywords = self.branches[0].keywords | own
        return replace(self, keywords=keywords)

    def _inside(self, *keys: str) -> list["SchemaNode"]:
        found = (self.keywords.get(key, []) for key in keys)
        return [each for one in found for each in (one if isinstance(one, list) else [one])]

    def inlined(self) -> dict[str, Any]:
        """The plain form that the limits of providers are measured on."""
        schema = {k: v for k, v in self.keywords.items() if k in _MEASURED}
        if self.nullable or len(self.types) > 1:
            schema["type"] = [*self.types, "null"]
        if self.members:
            schema["properties"] = {name: m.inlined() for name, m in self.members.items()}
            schema["required"] = list(self.members.keys() & self.keywords.get("required", ()))
        if self.items:
            schema["items"] = self.items[0].inlined()
        if self.branches:
            schema["anyOf"] = [branch.inlined() for branch in self.branches]
        return schema


ANYTHING, NEVER = SchemaNode(), SchemaNode({"type": []})


def types(keywords: dict[str, Any]) -> list[str]:
    """In lower case, and without null."""
    return [name for name in all_types(keywords) if name != "null"]


def all_types(keywords: dict[str, Any]) -> list[str]:
    given = keywords.get("type", [])
    return [name.lower() for name in ([given] if isinstance(given, str) else given)]


def _well_formed(raw: dict[str, Any]) -> dict[str, Any]:
    """Without the keywords whose values are of the wrong kind."""
    keywords = {}
    for key, value in raw.items():
        # Protobuf writes its 64-bit counts as text, and Gemini's definitions keep that.
        if _WELL_FORMED.get(key) is _is_count and isinstance(value, str) and value.isdecimal():
            keywords[key] = int(value[:18])
        elif key not in _WELL_FORMED or _WELL_FORMED[key](value):
            keywords[key] = value
    return keywords


def follow(ref: str, root: Any) -> tuple[Any, KeyPath]:
    """What a `$ref` points at, or None, and the steps that lead there."""
    head, *texts = unquote(ref).split("/")
    target, steps = root if head == "#" else None, []
    for text in texts:
        inside = dict(enumerate(target)) if isinstance(target, list) else target
        key = text.replace("~1", "/").replace("~0", "~")
        step = int(key[:9]) if isinstance(target, list) and key.isdecimal() else key
        target = inside.get(step) if isinstance(inside, dict) else None
        steps.append(step)
    return target, tuple(steps)


class Reader:
    """Reads one schema. Its references point into `document`, which by default is itself."""

    def __init__(self, raw: Any, at: KeyPath = (), document: Any = None) -> None:
        self.written: dict[KeyPath, dict[str, Any]] = {}
        """The well-formed keywords of each part, as a provider meets them."""
        self.problems: dict[KeyPath, str] = {}
        self.recursive = False
        self._document, self._top = (raw, at) if document is None else (document, ("#",))
        self._nodes = 0
        self.root = self._node(raw, at, ())

    def _node(self, raw: Any, at: KeyPath, above: tuple[KeyPath, ...]) -> SchemaNode:
        self._count(len(above))
        if isinstance(raw, SchemaNode):
            return raw
        if not isinstance(raw, dict):
            if not isinstance(raw, bool):
                self.problems[at] = "a schema is an object"
            return replace(NEVER if raw is False else ANYTHING, at=at)
        above, modern = (*above, at), _modern(raw)
        self.written[at], keywords = _well_formed(raw), _well_formed(modern)
        malformed = {
            k: f"`{k}` cannot be {quote(raw[k])}" for k in raw if k not in self.written[at]
        }
        self.problems |= {(*at, key): problem for key, problem in malformed.items()}
        for key in [key for key in keywords if key in _HOLD_SCHEMAS]:
            inner = keywords[key]
            if key in _BY_NAME:
                keywords[key] = {n: self._node(inner[n], (*at, key, n), above) for n in inner}
            elif isinstance(inner, list):
                keywords[key] = [self._node(s, (*at, key, n), above) for n, s in enumerate(inner)]
            else:
                keywords[key] = self._node(inner, (*at, key), above)
        parts = keywords.pop("allOf", [])
        if keywords.get("not") in ({}, True):
            parts.append(NEVER)
        if "$ref" in keywords:
            parts.append(self._referred(keywords.pop("$ref"), at, above))
        losses = (text for key, text in malformed.items() if key in modern and key not in keywords)
        return reduce(self.merged, parts, SchemaNode(keywords, at, tuple(losses)))

    def _referred(self, ref: str, at: KeyPath, above: tuple[KeyPath, ...]) -> SchemaNode:
        target, steps = follow(ref, self._document)
        if target is None:
            why = "points at nothing" if ref.startswith("#") else "is in another file"
            self.problems[*at, "$ref"] = f"{quote(ref)} points at nothing in this schema"
        elif (*self._top, *steps) in above:
            why, self.recursive = "is recursive", True
        else:
            return self._node(target, (*self._top, *steps), above)
        return SchemaNode(losses=(f"{quote(ref)} {why}, so any value is accepted for it",))

    def merged(self, one: SchemaNode, other: SchemaNode) -> SchemaNode:
        """What meets both. Where only one value of a keyword can be kept, it is that of `one`."""
        self._count(0)
        both, losses = other.keywords | one.keywords, [*one.losses, *other.losses]
        for key in [key for key in one.keywords if key in other.keywords]:
            a, b = one.keywords[key], other.keywords[key]
            if a == b:
                continue
            if key in (*_LOWER, *_UPPER):
                both[key] = max(a, b) if key in _LOWER else min(a, b)
            elif key == "type":
                both[key] = [kind for kind in _kinds(one) if kind in _kinds(other)]
            elif key == "enum":
                both[key] = [value for value in a if value in b]
            elif key == "required":
                both[key] = [*a, *b]
            elif key == "properties":
                both[key] = a | b | {name: self.merged(a[name], b[name]) for name in a if name in b}
            elif key in ("anyOf", "oneOf"):
                both[key] = [self.merged(option, SchemaNode({key: b})) for option in a]
            elif key in ("items", "additionalProperties") and list not in (type(a), type(b)):
                both[key] = self.merged(a, b)
            elif key in ("pattern", "format", "prefixItems", "items"):
                losses.append(f"a second `{key}` is not checked")
        return SchemaNode(both, one.at, tuple(losses))

    def _count(self, levels: int) -> None:
        self._nodes += 1
        if self._nodes > _MOST_NODES or levels > _MOST_LEVELS:
            raise GeocontractError(
                f"its references expand a schema past the limit of {_MOST_NODES:,} parts or "
                f"{_MOST_LEVELS} levels"
            )


def _kinds(node: SchemaNode) -> list[str]:
    kinds = all_types(node.keywords)
    return [*kinds, "integer"] if "number" in kinds and "integer" not in kinds else kinds


def _modern(raw: dict[str, Any]) -> dict[str, Any]:
    """The spellings of draft 4 and of Gemini as those of today, and `const` as an `enum`."""
    schema = dict(raw)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if schema.get("type") in ("INTEGER", "NUMBER") and isinstance(schema.get("enum"), list):
        schema["enum"] = [scalar(str(value)) for value in schema["enum"]]
    if schema.get("format") == "enum":
        del schema["format"]
    if isinstance(schema.get("description"), str):
        schema["description"] = schema["description"].strip()
    return schema
