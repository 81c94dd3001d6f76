"""What the checks on style see of a tool, whether it comes from a spec or was written by hand."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from geocontract.contract.parameters import Parameter, Rule
from geocontract.contract.surface import Tool
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.resolve import Resolved
from geocontract.validation import rules


@dataclass(frozen=True)
class Entry:
    path: str
    """Such as `where[].field`."""
    at: KeyPath
    parameter: Parameter
    """Its description holds the author's own words alone."""

    @property
    def top(self) -> bool:
        return self.path == self.parameter.name

    @property
    def is_part(self) -> bool:
        """Whether it is an item or an option, which the description of the whole covers."""
        return self.path.endswith("]") or self.path.rstrip("0123456789").endswith("|")


@dataclass(frozen=True, kw_only=True)
class Outline:
    name: str
    at: KeyPath
    description: str
    entries: list[Entry]
    operation: str | None = None
    """If set, the parameters are the generator's, and the author cannot reword them."""
    rules: tuple[Rule, ...] = ()
    example: dict[str, Any] | None = None
    example_at: KeyPath = ()
    demanded: frozenset[str] = frozenset()
    """Optional parameters that a rule makes the example give."""

    @property
    def parameters(self) -> list[Parameter]:
        return list({entry.path: entry.parameter for entry in self.entries if entry.top}.values())


def of_spec(resolved: Resolved) -> list[Outline]:
    types: set[str] = set()
    return [_outline(tool, types) for tool in resolved.surface.offered]


def _entries(parent: Parameter, path: str, at: KeyPath, types: set[str]) -> Iterator[Entry]:
    """What the author wrote. The inside of a named type is given once, at its declaration."""
    if parent.role or parent.type_name in types:
        return
    if parent.type_name:
        types.add(parent.type_name)
        at = ("types", parent.type_name)
    inner = [
        *(Entry(f"{path}|{n}", (*at, "one_of", n), p) for n, p in enumerate(parent.any_of)),
        *([Entry(f"{path}[]", (*at, "items"), parent.items)] if parent.items else []),
        *(
            Entry(f"{path}.{name}".lstrip("."), (*at, "parameters", name), member)
            for name, member in parent.members.items()
        ),
    ]
    for entry in inner:
        yield entry
        yield from _entries(entry.parameter, entry.path, entry.at, types)


def _outline(tool: Tool, types: set[str]) -> Outline:
    given = tool.defaults | (tool.example or {})
    try:
        binding = [rule for rule in tool.rules if rules.applies(rule, given)]
    except TypeError:  # The example is mistyped, which is an error of its own.
        binding = []
    return Outline(
        name=tool.name,
        at=("tools", tool.name),
        description=tool.description,
        entries=list(_entries(tool.arguments, "", ("tools", tool.name), types)),
        operation=tool.operation,
        rules=tool.rules,
        example=tool.example,
        example_at=("tools", tool.name, "example"),
        demanded=frozenset(n for rule in binding for n in (*rule.require, *rule.exactly_one_of)),
    )
