"""Turns a JSON Schema into a declaration that accepts the same values, or says how it does not."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import Any

from geocontract.check.rules import quote
from geocontract.check.tools_json import schemas
from geocontract.check.tools_json.schemas import ANYTHING, NEVER, Reader, SchemaNode
from geocontract.contract import limits
from geocontract.contract.parameters import UNSET
from geocontract.contract.surface import Units
from geocontract.errors import GeocontractError
from geocontract.spec import bounds
from geocontract.spec.context import NAME_LENGTH
from geocontract.validation.formats import FORMATS

Schema = dict[str, Any]

_ANNOTATIONS = ("description", "title", "default", "example", "examples")
_RENAMED = {
    "string": {"minLength": "min_length", "maxLength": "max_length", "pattern": "pattern"},
    "array": {"minItems": "min_items", "maxItems": "max_items"},
    "map": {"minProperties": "min_items", "maxProperties": "max_items"},
}
_OF_OBJECTS = ("dependencies", "dependentRequired", "dependentSchemas", "patternProperties")
_NOT_CARRIED = {
    "any": ("not", "if", "$dynamicRef", "$recursiveRef"),
    "integer": ("multipleOf",),
    "number": ("multipleOf",),
    "array": ("uniqueItems", "contains"),
    "map": (*_OF_OBJECTS, "propertyNames"),
    "object": (*_OF_OBJECTS, "propertyNames", "minProperties", "maxProperties"),
}
# A schema with no `type` is taken to be of the type that its keywords are for.
_IMPLIED = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", *_RENAMED["array"]),
    "string": tuple(_RENAMED["string"]),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_SCALARS = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}


class Declaration(dict[str, Any]):
    """The keys of a tool or a parameter, with the comments to write above it."""

    def __init__(self, **keys: Any) -> None:
        super().__init__(keys)
        self.losses: list[str] = []
        """How it differs from the schema that it came from."""
        self.todo: list[str] = []
        self.was: str | None = None
        """Its name, if it had to be given another."""
        self.has_sample = False
        """Whether an example was made up for it, so that one that fails is not tried again."""

    def walk(self, path: str = "") -> Iterator[tuple[str, "Declaration"]]:
        yield path, self
        for name, member in self.get("parameters", {}).items():
            yield from member.walk(f"{path}.{name}".lstrip("."))
        for option in self.get("one_of", ()):
            yield from option.walk(path)
        for key, inner in (("items", f"{path}[]"), ("returns", "returns")):
            if key in self:
                yield from self[key].walk(inner)


class Translator:
    """Translates one schema. Of a result, an object is as open as its schema leaves it."""

    def __init__(self, reader: Reader, *, is_result: bool = False) -> None:
        self._root, self._merged, self._is_result = reader.root, reader.merged, is_result

    def arguments(self) -> Declaration:
        """The whole schema as the `parameters` and `rules` of a tool."""
        schema, losses = dict(self._root.keywords), list(self._root.losses)
        if "type" in schema and "object" not in schemas.all_types(schema):
            raise GeocontractError("its arguments are not an object")
        for key in ("anyOf", "oneOf"):
            if key in schema and not _exactly_one(schema):
                losses.append(f"`{key}` at the root is not checked, and its keys are optional")
                members = [option.keywords.get("properties", {}) for option in schema.pop(key)]
                names = {n: _any_of(m[n] for m in members if n in m) for m in members for n in m}
                schema["properties"] = names | schema.get("properties", {})
        if (declared := self._object(schema, 1)) is None:
            raise GeocontractError("no call can meet its schema")
        declared.losses += [*losses, *_not_carried(schema, "any", "object")]
        del declared["type"]
        return declared

    def value(self, node: SchemaNode, depth: int = 1) -> Declaration | None:
        """None if no value can meet the schema."""
        schema, losses = node.keywords, list(node.losses)
        if schema.get("type") == [] or not (options := self._options(schema, depth, losses)):
            return None
        declared = _either(options)
        declared.losses += [*losses, *_not_carried(schema, "any")]
        said = [schema.get("description"), declared.pop("description", None)]
        if description := " ".join(dict.fromkeys(filter(None, said))):
            declared["description"] = description
        if schema.get("default") is not None:
            declared["default"] = schema["default"]
        shown = schema.get("examples")
        example = shown[0] if isinstance(shown, list) and shown else schema.get("example")
        if example is not None:
            declared["example"] = example
        return declared

    def _options(self, schema: Schema, depth: int, losses: list[str]) -> list[Declaration]:
        null = [Declaration(type="null")] if schema.get("nullable") is True else []
        for key in ("anyOf", "oneOf"):
            if key in schema and not (key == "oneOf" and _exactly_one(schema)):
                apart = (key, "nullable", *_ANNOTATIONS, *_NOT_CARRIED["any"])
                shared = SchemaNode({k: v for k, v in schema.items() if k not in apart})
                found = [self.value(self._merged(each, shared), depth) for each in schema[key]]
                options = list(filter(None, found))
                if key == "oneOf" and any(_may_overlap(*two) for two in permutations(options, 2)):
                    losses.append("a value that meets several options of `oneOf` is accepted")
                return options + null
        kinds = schemas.all_types(schema)
        if "enum" in schema:
            return _listed(schema, kinds, losses) + null
        if "type" not in schema:
            kinds = [kind for kind, keys in _IMPLIED.items() if schema.keys() & keys]
            losses += [f"it has no `type`, and is taken for type {kind}" for kind in kinds]
            kinds = kinds or ["any"]
        if depth + 1 >= limits.ARGUMENT_LEVELS and {"array", "object"} & set(kinds):
            losses.append("it is nested too deeply, so any value is accepted")
            kinds = ["any"]
        if "number" in kinds:
            kinds = [kind for kind in kinds if kind != "integer"]
        return [*filter(None, (self._typed(kind, schema, depth) for kind in kinds)), *null]

    def _typed(self, kind: str, schema: Schema, depth: int) -> Declaration | None:
        if kind == "object" and not (schema.get("properties") or schema.get("required")):
            kind = "map"
        declared = self._object(schema, depth + 1) if kind == "object" else _scalar(kind, schema)
        if declared and kind in ("array", "map"):
            inner = _items(schema, declared) if kind == "array" else _map_values(schema)
            declared["items"] = items = self.value(inner, depth + 1)
            if items is None:
                declared.update(items=Declaration(type="any"), max_items=0)
            else:
                items.pop("default", None)
        if declared is None or _is_empty(declared):
            return None
        declared.losses += _not_carried(schema, kind) if kind != "any" else []
        return declared

    def _object(self, schema: Schema, depth: int) -> Declaration | None:
        declared = Declaration(type="object", parameters={})
        members, required = schema.get("properties", {}), schema.get("required", [])
        others = schema.get("additionalProperties", ANYTHING)
        if self._is_result:
            declared |= {"open": True} if self.value(others, depth) else {}
        elif "additionalProperties" in schema and self.value(others, depth):
            declared.losses.append("keys that it does not list are now refused")
        for name in dict.fromkeys([*members, *required]):
            member = self.value(members.get(name, others), depth)
            if member is None and name in required:
                return None
            if member is None:
                continue
            if name in required:
                member.pop("default", None)
            elif "default" not in member:
                member["omitted"] = UNSET
            usable = portable_name(name, declared["parameters"], {*members, *required})
            if usable != name and self._is_result:
                # Nothing would rename the key in what is returned.
                declared["open"] = True
                declared.losses.append(f"{quote(name)} is not declared, as its name is refused")
                continue
            if usable != name:
                member.was = name
                member.losses.append(f"it was {quote(name)}, a name that providers refuse")
            _keep_unbounded(usable, member)
            declared["parameters"][usable] = member
        if names := _exactly_one(schema):
            declared["rules"] = [{"exactly_one_of": names}]
        return declared


def portable_name(name: str, taken: Any, spoken_for: Any) -> str:
    """`name` in the characters that providers take, and apart from every other."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    if stem != name:
        stem = stem.strip("_")
    usable, count = stem[:NAME_LENGTH] or "unnamed", 1
    while usable in taken or (usable != name and usable in spoken_for):
        count += 1
        usable = f"{stem[: NAME_LENGTH - 6]}_{count}"
    return usable


def _not_carried(schema: Schema, *kinds: str) -> list[str]:
    says_nothing: tuple[object, ...] = (None, False, {}, {"type": "string"})
    keys = [key for kind in kinds for key in _NOT_CARRIED.get(kind, ())]
    return [f"`{key}` is not checked" for key in keys if schema.get(key) not in says_nothing]


def _exactly_one(schema: Schema) -> list[str]:
    """The names of a `oneOf` whose options each only require one listed key."""
    forms = [{"required": [name]} for name in schema.get("properties", ())]
    options = [option.keywords for option in schema.get("oneOf", ())]
    is_rule = len(options) > 1 and all(option in forms for option in options)
    return [option["required"][0] for option in options] if is_rule else []


def _scalar(kind: str, schema: Schema) -> Declaration:
    renamed = _RENAMED.get(kind, {}).items()
    keys = {new: schema[old] for old, new in renamed if old in schema}
    declared = Declaration(type=kind, **keys)
    if kind == "string" and schema.get("format") in FORMATS:
        declared["format"] = schema["format"]
    elif kind == "string" and "format" in schema:
        declared["description"] = f"Format: {schema['format']}."
    for key, sign in (("min", 1), ("max", -1)) if kind in ("integer", "number") else ():
        # With the sign turned for `max`, the greatest is the tightest.
        given = {False: f"{key}imum", True: f"exclusive{key.title()}imum"}.items()
        found = [(sign * schema[word], is_open) for is_open, word in given if word in schema]
        if found and kind == "integer":
            declared[key] = sign * max(math.floor(n) + 1 if o else math.ceil(n) for n, o in found)
        elif found:
            limit, is_open = max(found)
            declared[f"exclusive_{key}" if is_open else key] = sign * limit
    return declared


def _is_empty(declared: Declaration) -> bool:
    """Whether its bounds leave no value."""
    low, high = (
        next((n for key, n in declared.items() if end in key.split("_")), None)
        for end in ("min", "max")
    )
    is_open = bool(declared.keys() & {"exclusive_min", "exclusive_max"})
    return low is not None and high is not None and (low > high or (low == high and is_open))


def _listed(schema: Schema, kinds: list[str], losses: list[str]) -> list[Declaration]:
    """One option for each type of value. Values that break a bound are taken out later."""
    by_kind: dict[str, list[Any]] = {}
    for value in schema["enum"]:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        kind = _SCALARS.get(type(value), "any")
        if kind == "integer" and ("number" in kinds or float in map(type, schema["enum"])):
            kind = "integer" if kinds == ["integer"] else "number"
        if "type" not in schema or kind in (*kinds, "any"):
            by_kind.setdefault(kind, []).append(value)
    options = []
    for kind, values in by_kind.items():
        options.append(option := _scalar(kind, schema))
        if kind in ("string", "integer", "number"):
            option["values"] = list(dict.fromkeys(values))
        elif kind == "any" or (kind == "boolean" and len(set(values)) == 1):
            losses.append(f"it is not held to {quote(values)}")
    return options


def _items(schema: Schema, declared: Declaration) -> Any:
    """One schema for every item of an array, which may be a tuple."""
    places, rest = schema.get("prefixItems", []), schema.get("items", ANYTHING)
    if isinstance(rest, list):
        places, rest = rest, schema.get("additionalItems", ANYTHING)
    if places and (rest == NEVER or declared.get("max_items", math.inf) <= len(places)):
        declared["max_items"] = min(declared.get("max_items", math.inf), len(places))
        rest = places[0]
    if all(place == rest for place in places):
        return rest
    declared.losses.append("each place of the tuple takes what any of them did")
    return _any_of([*places, rest])


def _map_values(schema: Schema) -> Any:
    others, patterns = schema.get("additionalProperties", ANYTHING), schema.get("patternProperties")
    return _any_of([*patterns.values(), others]) if patterns else others


def _any_of(options: Iterable[SchemaNode]) -> SchemaNode:
    return SchemaNode({"anyOf": list(options)})


def _either(given: list[Declaration]) -> Declaration:
    """One declaration that takes what any of these does."""
    nullable = any(each.get("nullable") or each.get("type") == "null" for each in given)
    options: list[Declaration] = []
    for option in (inner for each in given for inner in each.get("one_of", [each])):
        option.pop("nullable", None)
        plain = {"type", "values"}
        twin = next((o for o in options if o.keys() == plain and o["type"] == option["type"]), None)
        if twin and option.keys() == plain:
            twin["values"] = list(dict.fromkeys(twin["values"] + option["values"]))
        elif option["type"] != "null" and option not in options:
            options.append(option)
    options = [option for option in options if option["type"] == "any"][:1] or options
    if not options:
        return Declaration(type="null")
    losses = [loss for each in given if not any(each is o for o in options) for loss in each.losses]
    declared = options[0] if len(options) == 1 else Declaration(one_of=options)
    for option in declared.get("one_of", ()):
        option.pop("default", None)
    declared.losses += losses
    if nullable and declared.get("type") != "any":
        declared["nullable"] = True
    return declared


def _may_overlap(one: Declaration, other: Declaration) -> bool:
    """Whether a value of `one` may also have met the schema that `other` came from."""
    if one.get("nullable") and (other.get("nullable") or other.get("type") == "null"):
        return True
    alike = {"integer": "number", "map": "object"}
    kinds = {alike.get(kind, kind) for kind in (one.get("type", "any"), other.get("type", "any"))}
    if len(kinds) > 1:
        return "any" in kinds
    if "values" in one and "values" in other:
        return not set(one["values"]).isdisjoint(other["values"])
    members = one.get("parameters")
    return members is None or all(
        name in members and _may_overlap(members[name], needed)
        for name, needed in other.get("parameters", {}).items()
        if not needed.keys() & {"default", "omitted"}
    )


def _keep_unbounded(name: str, declared: Declaration) -> None:
    """A number named like a built-in bound would take that bound, which its schema never had."""
    if name in bounds.defaults(Units()):
        for path, inner in declared.walk():
            is_bare = not inner.keys() & {"min", "max", "exclusive_min", "exclusive_max", "values"}
            if not path.strip("[]") and inner.get("type") in ("integer", "number") and is_bare:
                inner["bound"] = None
