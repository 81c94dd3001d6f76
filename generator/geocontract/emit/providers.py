"""One provider's tool list: schemas from its dialect, inside the envelope of its template."""

import re
from collections.abc import Mapping
from typing import Any

from geocontract.contract import limits
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.answer_schemas import by_status, envelope
from geocontract.declarations.registry import declaration_of
from geocontract.emit import budgets, schema, sizes
from geocontract.emit.describe import Describer, one_line
from geocontract.emit.dialect import Dialect
from geocontract.emit.templates import Templates
from geocontract.spec.findings import Findings
from geocontract.spec.tools import check_length
from geocontract.validation import samples


def entries(
    surface: Surface,
    dialect: Dialect,
    examples: Mapping[str, dict[str, Any]],
    describers: Mapping[str, Describer],
    templates: Templates,
) -> list[dict[str, Any]]:
    """The `tools` variable of a provider's template."""

    def entry(tool: Tool, strict: bool) -> dict[str, Any]:
        own = dialect if strict or not dialect.compiles else dialect.unenforced
        arguments = sizes.limited(tool, surface, own, describers[tool.name])
        example = dialect.spelling.encode(tool.arguments, examples[tool.name])
        shown = [] if samples.is_made_up(tool, examples[tool.name]) else [example]
        # Some hosts strip the descriptions of parameters, so the axis order is said here too.
        for axes in dict.fromkeys([tool.arguments.holds("geometry"), False]):
            text = templates.text(
                "descriptions/tool.txt.jinja",
                tool=tool,
                example=example if shown and not dialect.takes_examples else None,
                open="additionalProperties" not in arguments,
                axes=axes,
            )
            if len(description := one_line(text)) <= limits.TOOL_DESCRIPTION_LENGTH:
                break
        body = answer_keys(tool, surface, describers[tool.name])
        return {
            "name": tool.name,
            "title": tool.title,
            "description": description,
            "schema": arguments,
            "strict": strict,
            "example": example,
            "examples": shown,
            "effect": tool.effect,
            "idempotent": tool.idempotent or tool.effect == "read",
            "open_world": tool.has_handler if tool.open_world is None else tool.open_world,
            "deferred": tool.deferred,
            "operation": tool.operation,
            "has_handler": tool.has_handler,
            "output_schema": envelope(body),
            "answers": by_status(body),
        }

    tools = [tool for tool in surface.offered if tool.name in examples]
    closed = [t.name for t in tools if dialect.compiles and not t.arguments.holds("map", "any")]
    made = {tool.name: entry(tool, tool.name in closed) for tool in tools}
    for name in budgets.left_out({n: made[n]["schema"] for n in closed}, dialect.limits):
        made[name] = entry(surface.tools[name], False)
    return list(made.values())


def answer_keys(tool: Tool, surface: Surface, describer: Describer) -> schema.Schema:
    """JSON Schema for each key that is particular to this tool's answers."""
    result = {"result": schema.for_result(tool.returns, describer)} if tool.returns else {}
    return declaration_of(tool).answer_schema(tool, surface) | result


def check_limits(
    provider: str,
    dialect: Dialect,
    tools: list[dict[str, Any]],
    templates: Templates,
    findings: Findings,
) -> None:
    schemas = {tool["name"]: tool["schema"] for tool in tools}
    bound = {t["name"]: t["schema"] for t in tools if t["strict"] or not dialect.compiles}
    excesses = list(budgets.exceeded(bound, dialect.limits))
    if dialect.without_strict and bound != schemas:
        excesses += budgets.exceeded(schemas, templates.dialect(dialect.without_strict).limits)
    for name, excess in excesses:
        message = f"{provider} takes {excess}, or drop it from `providers`"
        findings.report(("tools", name) if name else ("providers",), "provider-limit", message)
    for tool, arguments in schemas.items() if dialect.property_name else ():
        for name in (n for _, node in budgets.nodes(arguments) for n in node.get("properties", ())):
            if not re.fullmatch(dialect.property_name or "", name):
                fix = "rename it, or drop that from `providers`"
                message = f"{provider} takes no parameter named `{name}`; {fix}"
                findings.report(("tools", tool, "parameters", name), "provider-limit", message)


def check_descriptions(
    surface: Surface, by_provider: Mapping[str, list[dict[str, Any]]], findings: Findings
) -> None:
    entries = [entry for tools in by_provider.values() for entry in tools]
    for tool in surface.offered:
        # A tool with a wrong example has no entry, but its own words may be too long already.
        texts = [entry["description"] for entry in entries if entry["name"] == tool.name]
        check_length(tool.name, max(texts, key=len, default=tool.description), findings)
