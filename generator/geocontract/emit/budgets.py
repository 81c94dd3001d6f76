"""Measures tool schemas against a provider's published limits."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from geocontract.emit.dialect import Limits

_WORDS = {
    "tools": ("tools", "split the spec"),
    "optional_parameters": ("optional parameters in all", "`omit` or require some"),
    "unions": ("union types in all", "offer fewer tools"),
    "levels": ("levels of nesting", "flatten it"),
    "properties": ("properties", "split it"),
    "enum_values": ("enumerated values", "offer fewer"),
    "name_and_enum_characters": ("characters of names and values", "shorten them"),
    "long_enum_characters": ("characters in one long enumeration", "shorten its values"),
}


def nodes(schema: Mapping[str, Any], level: int = 0) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Every schema inside, with its level: one more for each property, `items` and branch."""
    yield level, schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for child in [*inner, *filter(None, [schema.get("items"), schema.get("additionalProperties")])]:
        yield from nodes(child, level + 1)


def left_out(schemas: Mapping[str, Mapping[str, Any]], limits: Limits) -> list[str]:
    """The tools for which there is no room, if each is taken in turn while it fits."""
    if not any(exceeded(schemas, limits)):
        return []
    taken: dict[str, Mapping[str, Any]] = {}
    for name, schema in schemas.items():
        if not any(exceeded(taken | {name: schema}, limits)):
            taken[name] = schema
    return [name for name in schemas if name not in taken]


def exceeded(
    schemas: Mapping[str, Mapping[str, Any]], limits: Limits
) -> Iterator[tuple[str | None, str]]:
    """What is over a limit, in words, with the tool to blame or None for the whole list."""
    totals: Counter[str] = Counter(tools=len(schemas))
    for tool, schema in schemas.items():
        levels, inside = zip(*nodes(schema), strict=True)
        names = [name for node in inside for name in node.get("properties", ())]
        enums = [node["enum"] for node in inside if "enum" in node]
        long = [enum for enum in enums if len(enum) > (limits.long_enum_values or 0)]
        totals["optional_parameters"] += len(names) - sum(
            len(n.get("required", ())) for n in inside
        )
        totals["unions"] += sum("anyOf" in n or isinstance(n.get("type"), list) for n in inside)
        counts = {
            "levels": max(levels),
            "properties": len(names),
            "enum_values": sum(map(len, enums)),
            "name_and_enum_characters": sum(map(_characters, [names, *enums])),
            "long_enum_characters": max(map(_characters, long), default=0),
        }
        yield from ((tool, said) for said in _over(counts, limits, f"`{tool}` has"))
    yield from ((None, said) for said in _over(totals, limits, "there are"))


def _characters(values: list[Any]) -> int:
    return sum(len(value) for value in values if isinstance(value, str))


def _over(counts: Mapping[str, int], limits: Limits, holder: str) -> Iterator[str]:
    for key, count in counts.items():
        if (limit := getattr(limits, key)) is not None and count > limit:
            what, fix = _WORDS[key]
            yield f"at most {limit} {what}, and {holder} {count}; {fix}"
