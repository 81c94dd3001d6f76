"""Resolves a tool. Built-in ones are declared first, then take the same path as the user's own."""

import re
from dataclasses import replace

from geocontract.contract import limits, wording
from geocontract.contract.layers import Layer
from geocontract.contract.parameters import Rule
from geocontract.contract.surface import Tool
from geocontract.declarations.registry import BUILT_IN
from geocontract.spec import (
    operations,
    parameters,
    places,
    prose,
    rules,
    services,
    sql_tools,
    syntax,
    values,
)
from geocontract.spec.context import Context
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings

IGNORABLE = ("unbounded", "unit-in-name", "typed-number")
_TOOL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


def resolve(
    name: str,
    written: syntax.Tool,
    layers: dict[str, Layer],
    predicates: tuple[str, ...],
    context: Context,
) -> Tool:
    path, findings = ("tools", name), context.findings
    if not _TOOL_NAME.fullmatch(name):
        rule = "a letter, then at most 63 letters, digits, underscores and hyphens"
        message = f"not every provider takes the name `{wording.echo(name)}`; use {rule}"
        findings.report(path, "provider-limit", message)
    for rule in written.ignore:
        findings.known(rule, IGNORABLE, (), (*path, "ignore"), "rule that can be ignored called")
    if written.operation:
        tool = _built_in(name, written, layers, predicates, context)
    else:
        tool = _own(name, written, layers, context)
        places.check_arguments(tool, context)
    tool = services.resolve(tool, written, context)
    own_rules = rules.resolve_all(written.rules, tool.arguments, path, context)
    with findings.ignoring(set(written.ignore) & set(IGNORABLE)):
        tool = _with_placeholders(tool, written, own_rules, context)
    # A tool with an error goes no further, so it gets here what checks it can.
    if findings.damaged(path):
        if not tool.operation and not findings.incomplete(path):
            values.check(tool.example, tool.arguments, (*path, "example"), context)
        check_length(name, tool.description, findings)
    return tool


def check_length(name: str, description: str, findings: Findings) -> None:
    if len(description) > limits.TOOL_DESCRIPTION_LENGTH:
        message = (
            f"with its example the description of `{name}` has {len(description)} characters, and "
            f"providers take at most {limits.TOOL_DESCRIPTION_LENGTH}; shorten one of them"
        )
        findings.report(("tools", name, "description"), "provider-limit", message)


def _own(name: str, written: syntax.Tool, layers: dict[str, Layer], context: Context) -> Tool:
    path, findings = ("tools", name), context.findings
    if all(findings.document.find((*path, key)) is None for key in ("parameters", "sql", "http")):
        message = "give `operation` for a built-in tool, or `parameters` (even `{}`) for your own"
        if not findings.incomplete(path):
            findings.report(path, "missing-key", message)
    for key in ("layers", "predicates", "omit"):
        if getattr(written, key) and not findings.incomplete(path):
            findings.report((*path, key), "bad-value", f"`{key}` is for tools with an `operation`")
    with findings.ignoring(set(written.ignore) & set(IGNORABLE)):
        own = replace(context, writes=written.effect != "read")
        members = parameters.resolve_all(written.parameters or {}, (*path, "parameters"), own)
        if written.sql:
            return sql_tools.resolve(Tool(name=name, parameters=members), written, layers, context)
        at = (*path, "returns")
        if written.returns and written.returns.columns is not None:
            findings.report((*at, "columns"), "bad-value", "`columns` is for tools with `sql`")
        returns = (
            parameters.resolve_result(written.returns, at, context) if written.returns else None
        )
    return Tool(
        name=name,
        effect=written.effect,
        idempotent=written.idempotent,
        parameters=members,
        returns=returns,
        open_world=written.open_world,
    )


def _built_in(
    name: str,
    written: syntax.Tool,
    layers: dict[str, Layer],
    predicates: tuple[str, ...],
    context: Context,
) -> Tool:
    path, findings = ("tools", name), context.findings
    assert written.operation
    for key, what in {"parameters": "parameters", "sql": "query", "returns": "answer"}.items():
        if getattr(written, key) is not None:
            message = f"a built-in tool has its own {what}; remove this, or remove `operation`"
            findings.report((*path, key), "bad-value", message)
    if written.effect != "read":
        findings.report((*path, "effect"), "bad-value", "built-in tools only read; remove this")
    if written.predicates and "predicate" not in operations.roles(written.operation).values():
        findings.report((*path, "predicates"), "bad-value", "this operation takes no predicate")
    chosen = _chosen(written, layers, path, findings)
    offered = list(dict.fromkeys(written.predicates or predicates))
    if unusable := BUILT_IN[written.operation].without_predicates:
        offered = [predicate for predicate in offered if predicate not in unusable]
        if not offered or set(written.predicates or ()) & set(unusable):
            message = f"this tool needs predicates other than {wording.listing(unusable, 'and')}"
            findings.report((*path, "predicates"), "bad-value", message)
    if not chosen or not offered:
        findings.drop((*path, "layers"))
        return Tool(name=name, operation=written.operation)

    declared = operations.declare(written.operation, chosen, offered, written.omit, context)
    # A value is as unbounded as the field that it is compared with.
    with findings.ignoring(["unbounded"]):
        members = parameters.resolve_all(declared.parameters or {}, (*path, "built-in"), context)
    tool = Tool(name=name, operation=written.operation, parameters=members)
    resolved = rules.resolve_all(declared.rules, tool.arguments, (*path, "built-in"), context)
    tool = replace(tool, description=declared.description or "", rules=resolved)
    return _without(tool, written.omit, context)


def _chosen(
    written: syntax.Tool, layers: dict[str, Layer], path: KeyPath, findings: Findings
) -> list[Layer]:
    """The layers that a built-in tool offers."""
    reads = BUILT_IN[str(written.operation)].reads
    usable = {name: layer for name, layer in layers.items() if reads(layer)}
    if not usable and not findings.damaged(("layers",)):
        lack = "a layer with a position; remove it" if layers else "layers; add `layers`"
        findings.report(path, "missing-key", f"this built-in tool reads {lack}")
    for name in written.layers or ():
        known = findings.known(name, layers, ("layers",), (*path, "layers"), "layer")
        if known and name not in usable:
            message = f"`{name}` has no position, which this tool needs; take it out"
            findings.report((*path, "layers"), "bad-value", message)
    return [usable[name] for name in dict.fromkeys(written.layers or usable) if name in usable]


def _without(tool: Tool, omit: list[str], context: Context) -> Tool:
    at, findings = ("tools", tool.name, "omit"), context.findings
    optional = [p.name for p in tool.parameters if not p.required]
    for name in omit:
        # An invalid layer may have lost the fields that this parameter chooses from.
        declared = operations.declaration(tool.operation)["parameters"]
        if not (findings.damaged(("layers",)) and name in declared):
            findings.known(name, optional, (), at, "optional parameter")
        for rule in tool.rules:
            if name in rule.require:
                needing = wording.listing(map(str, rule.when[0].values), "and")
                message = f"`{name}` is needed for {needing}; take that out of `predicates` too"
                findings.report(at, "bad-value", message)
    omit = operations.with_dependents(str(tool.operation), omit, context)
    return replace(
        tool,
        parameters=tuple(p for p in tool.parameters if p.name not in omit),
        rules=tuple(rule for rule in tool.rules if not set(rule.forbid) & set(omit)),
        fixed={name: value for name, value in tool.defaults.items() if name in omit},
    )


def _with_placeholders(
    tool: Tool, written: syntax.Tool, own_rules: tuple[Rule, ...], context: Context
) -> Tool:
    """Fill the placeholders, which can be done only once every parameter is known."""
    path, words = ("tools", tool.name), prose.Filler(tool.arguments, context)
    return replace(
        tool,
        title=written.title,
        deferred=written.deferred,
        description=words.description(written.description or "", path) or tool.description,
        deprecated=words.text(written.deprecated, (*path, "deprecated")),
        parameters=tool.parameters if tool.operation else words.members(tool.arguments, path),
        returns=tool.returns and words.parameter(tool.returns, (*path, "returns")),
        rules=(*tool.rules, *words.rules(own_rules, path)),
        example=values.as_typed(written.example, tool.arguments, (*path, "example"), context),
    )


def key_path(tool: str, parameter_path: str) -> KeyPath:
    """Where a parameter such as `where[].field` or `site|1` is declared in the spec."""
    path: list[str | int] = ["tools", tool]
    for option, item, name in re.findall(r"\|(\d+)|(\[\d*\])|([^.\[|]+)", parameter_path):
        path += ["one_of", int(option)] if option else ["items"] if item else ["parameters", name]
    return tuple(path)
