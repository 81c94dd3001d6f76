"""The parameters of a hand-written definition, each with what its surroundings say about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from geocontract.check import english
from geocontract.check.outline import Entry, Outline
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.schemas import Node
from geocontract.contract.parameters import REFERENCE, Choice, Parameter, ParameterType
from geocontract.errors import ArgumentRejected
from geocontract.spec import operations
from geocontract.validation import json_input

_BY_RULE = re.compile(r"\bRequired when\b|\bexactly one of\b")


@dataclass(frozen=True, kw_only=True)
class Place:
    path: str
    name: str
    node: Node
    optional: bool = False
    description: str = ""
    """Its own, after that of the union that it is a branch of."""
    in_geometry: bool = False
    """A part of a GeoJSON-like object, which is described and bounded as a whole."""
    any_value: bool = False
    """A branch of a union that takes every kind of scalar, as the operand of a filter does."""


def of(definition: Definition) -> list[Place]:
    """The root comes first. A union is one place, followed by one for each of its branches."""
    return list(_walk(Place(path="", name="", node=definition.schema.root)))


def _walk(place: Place) -> Iterator[Place]:
    node = place.node
    yield place
    kinds = {kind for part in (node, *node.branches) for kind in part.types}
    for branch in node.branches:
        said = f"{place.description} {branch.description}".strip()
        mixed = {"string", "boolean"} <= kinds
        yield from _walk(replace(place, node=branch, description=said, any_value=mixed))
    for item in node.items:
        path, said = f"{place.path}[]", item.description
        yield from _walk(replace(place, path=path, node=item, description=said, optional=False))
    tag = node.members.get("type")
    shaped = tag is not None and ("coordinates" in node.members or tag.values == [REFERENCE])
    required = set(node.keywords.get("required", ()))
    for name, member in node.members.items():
        defaulted = member.keywords.get("default") is not None
        inner = Place(
            path=f"{place.path}.{name}" if place.path else name,
            name=name,
            node=member,
            optional=name not in required or member.nullable or defaulted,
            description=member.description,
            in_geometry=shaped and bool(place.path) and name in ("type", "coordinates", "ref"),
        )
        yield from _walk(inner)


def outline(definition: Definition, places: list[Place]) -> Outline:
    entries: dict[str, Entry] = {}
    for place in places:
        if place.path and not place.in_geometry:
            entry = Entry(place.path, place.node.at, _parameter(place))
            first = entries.setdefault(place.path, entry)
            # A key that several branches have is optional if it is so in any of them.
            if place.optional and first.parameter.required:
                entries[place.path] = entry
    return Outline(
        name=definition.name,
        at=definition.at,
        description=english.authored(definition.description),
        entries=list(entries.values()),
        built_in=_is_built_in(definition.schema.root),
        example=_sparsest(definition.examples or _example_in(definition.description)),
        example_at=(*definition.at, "input_examples"),
        demanded=frozenset(p.path for p in places if _BY_RULE.search(p.description)),
    )


def _parameter(place: Place) -> Parameter:
    node = place.node
    # Some dialects allow nothing beside a union, and describe it in its first branch.
    said = place.description or next((branch.description for branch in node.branches), "")
    return Parameter(
        name=place.name,
        type=cast(ParameterType, node.types[0]) if len(node.types) == 1 else "union",
        description=english.authored(said, node.values),
        values=tuple(map(Choice, node.values)),
        format=node.keywords.get("format"),
        default=node.keywords.get("default"),
        omitted="" if place.optional else None,
    )


def _is_built_in(root: Node) -> bool:
    """Whether this is one of the generator's own tools, known by the words of its first key."""
    return any(
        name in root.members and root.members[name].description.startswith(declared["description"])
        for tool in operations.declarations().values()
        for name, declared in [next(iter(tool["parameters"].items()))]
    )


def _example_in(description: str) -> list[dict[str, Any]]:
    try:
        example = json_input.parse(description.partition("Example: ")[2])
    except ArgumentRejected:
        return []
    return [example] if isinstance(example, dict) else []


def _sparsest(examples: list[dict[str, Any]]) -> dict[str, Any] | None:
    return min(examples, key=lambda e: sum(v is not None for v in e.values()), default=None)
