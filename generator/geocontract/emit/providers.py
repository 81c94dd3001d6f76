"""One provider's tool list: schemas from its dialect, inside the envelope of its template."""

from collections.abc import Mapping
from typing import Any

from geocontract.contract import limits
from geocontract.contract.surface import Surface, Tool
from geocontract.emit import budgets, schema
from geocontract.emit.describe import Describer, one_line
from geocontract.emit.dialect import Dialect
from geocontract.emit.templates import Templates
from geocontract.operations.answer_schemas import envelope
from geocontract.operations.registry import operation_of
from geocontract.spec.findings import Findings


def entries(
    surface: Surface,
    dialect: Dialect,
    examples: Mapping[str, dict[str, Any]],
    describers: Mapping[str, Describer],
    templates: Templates,
) -> list[dict[str, Any]]:
    """The `tools` variable of a provider's template."""

    def entry(tool: Tool) -> dict[str, Any]:
        arguments = schema.for_tool(tool, dialect, describers[tool.name])
        example = dialect.spelling.encode(tool.arguments, examples[tool.name])
        description = templates.text(
            "descriptions/tool.txt.jinja",
            tool=tool,
            example=None if dialect.takes_examples else example,
            open="additionalProperties" not in arguments,
        )
        return {
            "name": tool.name,
            "description": one_line(description),
            "schema": arguments,
            "example": example,
            "effect": tool.effect,
            "operation": tool.operation,
            "output_schema": envelope(operation_of(tool).answer_schema(tool, surface)),
        }

    return [entry(tool) for tool in surface.offered if tool.name in examples]


def check_limits(
    provider: str, dialect: Dialect, tools: list[dict[str, Any]], findings: Findings
) -> None:
    schemas = {tool["name"]: tool["schema"] for tool in tools}
    for name, excess in budgets.exceeded(schemas, dialect.limits):
        message = f"{provider} takes {excess}, or drop it from `providers`"
        findings.report(("tools", name) if name else ("providers",), "provider-limit", message)


def check_descriptions(
    surface: Surface, by_provider: Mapping[str, list[dict[str, Any]]], findings: Findings
) -> None:
    longest: dict[str, int] = {}
    for tools in by_provider.values():
        for entry in tools:
            longest[entry["name"]] = max(longest.get(entry["name"], 0), len(entry["description"]))
    for tool in surface.offered:
        # A tool with a faulty example has no entry, but its own words may be too long already.
        name, length = tool.name, longest.get(tool.name, len(one_line(tool.description)))
        if length > limits.TOOL_DESCRIPTION_LENGTH:
            message = (
                f"with its example the description of `{name}` has {length} characters, and "
                f"providers take at most {limits.TOOL_DESCRIPTION_LENGTH}; shorten one of them"
            )
            findings.report(("tools", name, "description"), "provider-limit", message)
