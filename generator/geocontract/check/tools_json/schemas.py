"""JSON Schema as people write it, read into a tree with its references followed."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from geocontract.check.rules import quote
from geocontract.errors import GeocontractError
from geocontract.spec.diagnostics import KeyPath

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
# References can multiply a small file without end.
_MOST_NODES = 100_000
_MOST_LEVELS = 100
_MEASURED = ("description", "enum", "pattern", "minLength", "maxLength", "minItems", "maxItems")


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
    "properties": _is(dict),
    "items": _is(dict, list, bool),
    **dict.fromkeys(["description", "pattern", "format", "$ref"], _is(str)),
    **dict.fromkeys(["enum", "anyOf", "oneOf", "allOf", "prefixItems"], _is(list)),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], _is_number),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], _is_count),
    **dict.fromkeys(["minProperties", "maxProperties"], _is_count),
}


@dataclass
class SchemaNode:
    at: KeyPath
    keywords: dict[str, Any] = field(default_factory=dict)
    members: dict[str, "SchemaNode"] = field(default_factory=dict)
    items: list["SchemaNode"] = field(default_factory=list)
    """One, or one for each place of a tuple. The values of a map count as its items."""
    branches: list["SchemaNode"] = field(default_factory=list)
    nullable: bool = False

    @property
    def types(self) -> list[str]:
        return types(self.keywords) or (["object"] if self.members else [])

    @property
    def description(self) -> str:
        return str(self.keywords.get("description", ""))

    @property
    def values(self) -> list[Any]:
        if "const" in self.keywords:
            return [self.keywords["const"]]
        return [value for value in self.keywords.get("enum", ()) if value is not None]

    def absorb(self, other: "SchemaNode") -> None:
        """Take in a schema that also applies here. What this one says itself comes first."""
        required = [*other.keywords.get("required", ()), *self.keywords.get("required", ())]
        self.keywords = other.keywords | self.keywords | {"required": required}
        self.members = other.members | self.members
        self.items = self.items or other.items
        self.branches = self.branches or other.branches
        self.nullable |= other.nullable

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


def types(keywords: dict[str, Any]) -> list[str]:
    """In lower case, and without null."""
    return [name for name in all_types(keywords) if name != "null"]


def all_types(keywords: dict[str, Any]) -> list[str]:
    given = keywords.get("type", [])
    return [name.lower() for name in ([given] if isinstance(given, str) else given)]


def well_formed(raw: dict[str, Any]) -> dict[str, Any]:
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


class InputSchema:
    """The schema of one tool's arguments."""

    def __init__(self, raw: Any, at: KeyPath) -> None:
        self.written: dict[KeyPath, dict[str, Any]] = {}
        """The well-formed keywords of each part, as a provider meets them."""
        self.problems: dict[KeyPath, str] = {}
        self.recursive = False
        self._raw, self._at, self._nodes = raw, at, 0
        self.root = self._node(raw, at, ())

    def _node(self, raw: Any, at: KeyPath, above: tuple[KeyPath, ...]) -> SchemaNode:
        self._nodes += 1
        if self._nodes > _MOST_NODES or len(above) > _MOST_LEVELS:
            raise GeocontractError(
                f"with its references followed, a schema passes the limit of {_MOST_NODES:,} "
                f"parts or {_MOST_LEVELS} levels"
            )
        if at in above:
            self.recursive = True
            return SchemaNode(at)
        if not isinstance(raw, dict):
            if not isinstance(raw, bool):
                self.problems[at] = "a schema is an object"
            return SchemaNode(at)
        above = (*above, at)
        keywords = self.written[at] = well_formed(raw)
        for key in raw.keys() - keywords.keys():
            self.problems[*at, key] = f"`{key}` cannot be {quote(raw[key])}"

        def each(key: str) -> Iterator[SchemaNode]:
            inner = keywords.get(key, [])
            if not isinstance(inner, list):
                yield self._node(inner, (*at, key), above)
                return
            for index, part in enumerate(inner):
                yield self._node(part, (*at, key, index), above)

        node = SchemaNode(at, keywords, items=[*each("items"), *each("prefixItems")])
        for name, member in keywords.get("properties", {}).items():
            node.members[name] = self._node(member, (*at, "properties", name), above)
        if not node.members and isinstance(keywords.get("additionalProperties"), dict):
            node.items += each("additionalProperties")
        options = [*each("anyOf"), *each("oneOf")]
        node.branches = [b for b in options if all_types(b.keywords) != ["null"]]
        node.nullable = (
            len(options) > len(node.branches)
            or "null" in all_types(keywords)
            or keywords.get("nullable") is True
        )
        if len(node.branches) == 1:
            node.absorb(node.branches.pop())
        for part in [*each("allOf"), *self._referred(keywords.get("$ref"), at, above)]:
            node.absorb(part)
        return node

    def _referred(
        self, ref: str | None, at: KeyPath, above: tuple[KeyPath, ...]
    ) -> list[SchemaNode]:
        if ref is None:
            return []
        target, steps = follow(ref, self._raw)
        if target is None:
            self.problems[*at, "$ref"] = f"{quote(ref)} points at nothing in this schema"
            return []
        return [self._node(target, (*self._at, *steps), above)]
