"""Limits that are reported but not published, or that belong to one host of a provider's shape."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from geocontract.check.rules import quote
from geocontract.emit import budgets
from geocontract.emit.dialect import Dialect, Risk
from geocontract.emit.templates import compact

Schema = Mapping[str, Any]
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems")


def _each(keyword: str, schema: Schema) -> list[Any]:
    return [node[keyword] for _, node in budgets.nodes(schema) if keyword in node]


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _object_levels(schema: Schema) -> int:
    """Azure does not say that arrays or unions count, so only objects do."""
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    inner += filter(None, [schema.get("items")])
    return ("properties" in schema) + max(map(_object_levels, inner), default=0)


# For each risk: how one schema is measured, what the figure is called, and the fix.
_MEASURES: dict[Risk, tuple[Callable[[Schema], int], str, str]] = {
    "properties": (lambda s: sum(map(len, _each("properties", s))), "{} properties", "split it"),
    "object_levels": (_object_levels, "{} levels of objects", "flatten it"),
    "schema_bytes": (lambda s: _bytes(compact(s)), "a schema of {} bytes", "shorten or split it"),
    "length": (
        lambda s: max((n for keyword in _LENGTHS for n in _each(keyword, s)), default=0),
        "a text or array of length {}",
        "lower it",
    ),
    "unanchored_patterns": (
        lambda s: sum(p[:1] + p[-1:] != "^$" for p in _each("pattern", s)),
        "{} unanchored patterns",
        "start each with `^` and end it with `$`",
    ),
    "total_max_items": (
        lambda s: sum(_each("maxItems", s)),
        "arrays whose sizes add up to {}",
        "lower the largest",
    ),
    "total_enum_bytes": (
        lambda s: sum(_bytes(v) for enum in _each("enum", s) for v in enum if isinstance(v, str)),
        "{} bytes of listed values",
        "offer fewer",
    ),
}


def exceeded(schemas: Mapping[str, Schema], dialect: Dialect) -> Iterator[tuple[str | None, str]]:
    """What is at risk, in words, with the tool to blame or None for the whole list."""
    for risk in dialect.risks.keys() & _MEASURES.keys():
        (limit, harm), (measure, noun, fix) = dialect.risks[risk], _MEASURES[risk]
        counts: dict[str | None, int] = {tool: measure(s) for tool, s in schemas.items()}
        if risk.startswith("total_"):
            counts = {None: sum(counts.values())}
        for tool, count in counts.items():
            if count > limit:
                has = "the tools have" if tool is None else f"{quote(tool)} has"
                past = f"past {limit} " if limit else ""
                yield tool, f"{has} {noun.format(count)}, and {past}{harm}; {fix}"
