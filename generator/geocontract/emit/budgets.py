"""Measures tool schemas against a provider's published limits."""

from collections.abc import Iterator, Mapping
from typing import Any

from geocontract.emit.dialect import Limits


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
    optional = unions = 0
    for tool, schema in schemas.items():
        levels, inside = zip(*nodes(schema), strict=True)
        names = [name for node in inside for name in node.get("properties", ())]
        enums = [node["enum"] for node in inside if "enum" in node]
        sizes = [sum(len(v) for v in enum if isinstance(v, str)) for enum in enums]
        long = [
            size
            for size, enum in zip(sizes, enums, strict=True)
            if len(enum) > (limits.long_enum_values or 0)
        ]
        optional += len(names) - sum(len(node.get("required", ())) for node in inside)
        unions += sum("anyOf" in node or isinstance(node.get("type"), list) for node in inside)
        for count, limit, what, fix in (
            (max(levels), limits.levels, "levels of nesting", "flatten it"),
            (len(names), limits.properties, "properties", "split it"),
            (sum(map(len, enums)), limits.enum_values, "enumerated values", "offer fewer"),
            (
                sum(map(len, names)) + sum(sizes),
                limits.name_and_enum_characters,
                "characters of names and values",
                "shorten them",
            ),
            (
                max(long, default=0),
                limits.long_enum_characters,
                "characters in one long enumeration",
                "shorten its values",
            ),
        ):
            if limit is not None and count > limit:
                yield tool, f"at most {limit} {what}, and `{tool}` has {count}; {fix}"
    for count, limit, what, fix in (
        (len(schemas), limits.tools, "tools", "split the spec"),
        (
            optional,
            limits.optional_parameters,
            "optional parameters in all",
            "`omit` or require some",
        ),
        (unions, limits.unions, "union types in all", "offer fewer tools"),
    ):
        if limit is not None and count > limit:
            yield None, f"at most {limit} {what}, and there are {count}; {fix}"
