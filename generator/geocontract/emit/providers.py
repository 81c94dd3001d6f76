"""One provider's tool list: schemas from its dialect, inside the envelope of its template."""

from collections.abc import Mapping
from typing import Any

from geocontract.contract.surface import Surface, Tool
from geocontract.emit import budgets, schema
from geocontract.emit.describe import Describer, one_line
from geocontract.emit.dialect import Dialect
from geocontract.emit.templates import Templates
from geocontract.operations.answer_schemas import envelope
from geocontract.operations.registry import operation_of
from geocontract.spec.findings import Findings
from geocontract.spec.tools import check_length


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
    entries = [entry for tools in by_provider.values() for entry in tools]
    for tool in surface.offered:
        # A tool with a wrong example has no entry, but its own words may be too long already.
        texts = [entry["description"] for entry in entries if entry["name"] == tool.name]
        check_length(tool.name, max(texts, key=len, default=tool.description), findings)
