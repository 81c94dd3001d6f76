"""Joins JSON Schemas that all apply to one value, as under `allOf` or beside a `$ref`."""

from typing import Any

from geocontract.check.tools_json.schemas import all_types

Schema = dict[str, Any]

ANNOTATIONS = ("description", "title", "default", "example", "examples")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_ONE_ONLY = ("pattern", "format", "prefixItems")


def merged(one: Schema, other: Schema, losses: list[str]) -> Schema:
    """Where only one value of a keyword can be kept, it is that of `one`."""
    both = other | one
    for key in one.keys() & other.keys():
        a, b = one[key], other[key]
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
            both[key] = a | b | {name: {"allOf": [a[name], b[name]]} for name in a if name in b}
        elif key in ("anyOf", "oneOf"):
            both[key] = [{"allOf": [option, {key: b}]} for option in a]
        elif key in ("items", "additionalProperties") and list not in (type(a), type(b)):
            both[key] = {"allOf": [a, b]}
        elif key in (*_ONE_ONLY, "items"):
            losses.append(f"a second `{key}` is not checked")
    return both


def _kinds(schema: Schema) -> list[str]:
    kinds = all_types(schema)
    return [*kinds, "integer"] if "number" in kinds and "integer" not in kinds else kinds
