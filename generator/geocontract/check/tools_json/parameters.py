"""The parameters of a hand-written definition, each with what its surroundings say about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from geocontract.check import english
from geocontract.check.outline import Entry, Outline
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.schemas import SchemaNode
from geocontract.contract.parameters import REFERENCE, Choice, Parameter, ParameterType
from geocontract.errors import ArgumentRejected
from geocontract.spec import operations
from geocontract.validation import json_input

_BY_RULE = re.compile(r"\bRequired when\b|\bexactly one of\b")


@dataclass(frozen=True, kw_only=True)
class SchemaPart:
    path: str
    name: str
    node: SchemaNode
    optional: bool = False
    description: str = ""
    """Its own, after that of the union that it is a branch of."""
    in_geometry: bool = False
    """A part of a GeoJSON-like object, which is described and bounded as a whole."""
    any_value: bool = False
    """The operand of a filter: a `value` beside an `op`, or a branch of a union of all scalars."""


def of(definition: Definition) -> list[SchemaPart]:
    """The root comes first. A union is one part, followed by one for each of its branches."""
    return list(_walk(SchemaPart(path="", name="", node=definition.schema.root.plain)))


def _walk(part: SchemaPart) -> Iterator[SchemaPart]:
    node = part.node
    yield part
    kinds = {kind for each in (node, *node.branches) for kind in each.types}
    for branch in node.branches:
        said = f"{part.description} {branch.description}".strip()
        mixed = {"string", "boolean"} <= kinds
        yield from _walk(replace(part, node=branch, description=said, any_value=mixed))
    for item in node.items:
        path, said = f"{part.path}[]", item.description
        yield from _walk(replace(part, path=path, node=item, description=said, optional=False))
    tag = node.members.get("type")
    shaped = tag is not None and ("coordinates" in node.members or tag.values == [REFERENCE])
    required = set(node.keywords.get("required", ()))
    for name, member in node.members.items():
        defaulted = member.keywords.get("default") is not None
        inner = SchemaPart(
            path=f"{part.path}.{name}" if part.path else name,
            name=name,
            node=member,
            optional=name not in required or member.nullable or defaulted,
            description=member.description,
            any_value=name == "value" and not node.members.keys().isdisjoint({"op", "operator"}),
            in_geometry=shaped and bool(part.path) and name in ("type", "coordinates", "ref"),
        )
        yield from _walk(inner)


def outline(definition: Definition, parts: list[SchemaPart]) -> Outline:
    entries: dict[str, Entry] = {}
    for part in parts:
        if part.path and not part.in_geometry:
            entry = Entry(part.path, part.node.at, _parameter(part))
            first = entries.setdefault(part.path, entry)
            # A key that several branches have is optional if it is so in any of them.
            if part.optional and first.parameter.required:
                entries[part.path] = entry
    operation = _operation(definition.schema.root)
    examples = definition.examples or _example_in(definition.description)
    return Outline(
        name=definition.name,
        at=definition.at,
        description=english.authored(definition.description),
        entries=list(entries.values()),
        operation=operation,
        example=None if operation else _sparsest(examples),
        example_at=(*definition.at, "input_examples"),
        demanded=frozenset(p.path for p in parts if _BY_RULE.search(p.description)),
    )


def _parameter(part: SchemaPart) -> Parameter:
    node = part.node
    # Some dialects allow nothing beside a union, and describe it in its first branch.
    said = part.description or next((branch.description for branch in node.branches), "")
    return Parameter(
        name=part.name,
        type=cast(ParameterType, node.types[0]) if len(node.types) == 1 else "union",
        description=english.authored(said, node.values),
        values=tuple(map(Choice, node.values)),
        format=node.keywords.get("format"),
        default=node.keywords.get("default"),
        omitted="" if part.optional else None,
    )


def _operation(root: SchemaNode) -> str | None:
    """A built-in tool is known by its required parameters, and the description of the first."""
    for tool in operations.declarations().values():
        name, first = next(iter((declared := tool["parameters"]).items()))
        required = {n for n, each in declared.items() if not each.keys() & {"default", "omitted"}}
        opening = re.split(r"[$\[]", first["description"])[0]
        has_all = {name, *required} <= root.members.keys()
        if has_all and root.members[name].description.startswith(opening):
            return str(tool["operation"])
    return None


def _example_in(description: str) -> list[dict[str, Any]]:
    try:
        example = json_input.parse(description.partition("Example: ")[2])
    except ArgumentRejected:
        return []
    return [example] if isinstance(example, dict) else []


def _sparsest(examples: list[dict[str, Any]]) -> dict[str, Any] | None:
    return min(examples, key=lambda e: sum(v is not None for v in e.values()), default=None)
