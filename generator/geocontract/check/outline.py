"""What the checks on style see of a tool, whether it comes from a spec or was written by hand."""

from dataclasses import dataclass
from typing import Any

from geocontract.contract.parameters import Parameter, Rule
from geocontract.contract.surface import Tool
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.resolve import Resolved
from geocontract.spec.tools import key_path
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
    def item(self) -> bool:
        return self.path.endswith("[]")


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
    """A tool with an error may lack some parameters, so it would draw false warnings."""
    tools, findings = resolved.surface.offered, resolved.findings
    return [_outline(tool) for tool in tools if not findings.damaged(("tools", tool.name))]


def _outline(tool: Tool) -> Outline:
    given = tool.defaults | (tool.example or {})
    try:
        binding = [rule for rule in tool.rules if rules.applies(rule, given)]
    except TypeError:  # The example is mistyped, which is an error of its own.
        binding = []
    return Outline(
        name=tool.name,
        at=("tools", tool.name),
        description=tool.description,
        entries=[Entry(path, key_path(tool.name, path), p) for path, p in tool.arguments.walk()],
        operation=tool.operation,
        rules=tool.rules,
        example=tool.example,
        example_at=("tools", tool.name, "example"),
        demanded=frozenset(n for rule in binding for n in (*rule.require, *rule.exactly_one_of)),
    )
