"""Lints a spec: the errors that stop `generate`, then the warnings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from geocontract.check import bare_tables, outline, provider_risks, style
from geocontract.check.rules import LINT, WARNINGS, quote
from geocontract.contract import wording
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.emit import reference
from geocontract.emit.generate import Draft
from geocontract.emit.templates import Templates, compact
from geocontract.operations.registry import operation_of
from geocontract.spec import naming, operations, resolve
from geocontract.spec.diagnostics import Diagnostic, KeyPath, SpecError
from geocontract.spec.resolve import Resolved
from geocontract.spec.syntax import Lint
from geocontract.validation import samples


@dataclass(frozen=True)
class LintResult:
    findings: list[Diagnostic]
    by_provider: dict[str, int]
    """For a spec the bytes that each is sent, and otherwise how many things it would refuse."""


def spec(path: Path, templates: Templates, ignore: Iterable[str] = ()) -> LintResult:
    try:
        resolved = resolve.read(path)
    except SpecError as error:
        return LintResult(error.diagnostics, {})
    draft = Draft(resolved, templates)
    errors, document = resolved.findings.diagnostics, resolved.findings.document
    settings = resolved.written.lint
    found = [
        *_settings(resolved),
        *style.check(outline.of_spec(resolved), ("tools",), settings),
        *_unused(resolved),
        *bare_tables.check(resolved.surface),
        *_examples(resolved.surface, draft),
        *_risks(draft),
    ]
    # With an error some tools may be missing, and a size would mislead.
    whole = {} if errors else draft.definitions
    if whole:
        found += _prompt(resolved, draft, templates)
    places = {name: ("tools", name) for name in resolved.surface.tools}
    findings = {each.located(document) for each in wanted(found, settings, ignore, places)}
    sizes = {name: len(compact(tools).encode()) for name, tools in whole.items()}
    return LintResult(sorted({*errors, *findings}), sizes)


def wanted(
    found: Iterable[Diagnostic], settings: Lint, ignore: Iterable[str], tools: Mapping[str, KeyPath]
) -> Iterator[Diagnostic]:
    """The findings that are not switched off. `tools` says where each tool stands."""
    everywhere = {*settings.ignore, *ignore}
    for each in found:
        spared = [tools[n] for n in settings.ignore_only.get(each.rule, ()) if n in tools]
        off = each.rule in everywhere or any(each.path[: len(at)] == at for at in spared)
        if not off or each.rule not in WARNINGS:
            yield each


def _settings(resolved: Resolved) -> Iterator[Diagnostic]:
    settings = resolved.written.lint
    named: dict[KeyPath, str] = {("ignore", i): rule for i, rule in enumerate(settings.ignore)}
    named |= {("ignore_only", rule): rule for rule in settings.ignore_only}
    for at, rule in named.items():
        if rule not in WARNINGS:
            fix = "it is an error" if rule in LINT else wording.suggestion(rule, WARNINGS)
            message = f"there is no warning {quote(rule)}; {fix}"
            yield Diagnostic(("lint", *at), "unknown-name", message)
    tools = resolved.written.tools or resolved.surface.tools
    for rule, names in settings.ignore_only.items():
        for index, name in enumerate(names):
            if name not in tools and not resolved.findings.damaged(("tools", name)):
                message = f"there is no tool {quote(name)}; {wording.suggestion(name, tools)}"
                yield Diagnostic(("lint", "ignore_only", rule, index), "unknown-name", message)


def _unused(resolved: Resolved) -> Iterator[Diagnostic]:
    surface, written = resolved.surface, resolved.written
    # What a broken tool or layer would have used is not known.
    if any(resolved.findings.damaged((key,)) for key in ("tools", "layers", "bounds", "types")):
        return
    yield from _unread(surface)
    for name in written.bounds.keys() - resolved.used_bounds:
        message = f"no parameter or description uses {quote(name)}; remove it, or check its name"
        yield Diagnostic(("bounds", name), "unused-bound", message)
    parameters = [p for tool in surface.tools.values() for p in outline.declared(tool)]
    types = {p.type_name for p in parameters} | {each.type for each in written.types.values()}
    for name in written.types.keys() - types:
        message = f"no parameter has the type {quote(name)}; remove it, or check its name"
        yield Diagnostic(("types", name), "unused-type", message)
    fields = [field for layer in surface.layers.values() for field in layer.fields.values()]
    used = {p.unit for p in parameters} | {field.unit for field in fields}
    names = [p.name for p in parameters] + [field.name for field in fields]
    for unit in written.units.custom.keys() - used:
        ending = next((name for name in names if naming.suffix(name, [unit])), None)
        fix = f"set it on {quote(ending)}" if ending else "remove it"
        message = f"no parameter or field has the unit {quote(unit)}; {fix}"
        yield Diagnostic(("units", "custom", unit), "unused-unit", message)


def _unread(surface: Surface) -> Iterator[Diagnostic]:
    read = {name for tool in surface.tools.values() for name in _layers_read(tool, surface)}
    if surface.layers and not read:
        message = (
            "no tool reads the layers, since `tools` replaces the built-in tools; "
            "list those that you want, such as `find_features: {operation: find}`"
        )
        yield Diagnostic(("tools",), "unused-layer", message)
        return
    read |= {layer.located_by.layer for layer in surface.layers.values() if layer.located_by}
    for name in surface.layers.keys() - read:
        message = f"no tool reads {quote(name)}; add it to the `layers` of one, or remove it"
        yield Diagnostic(("layers", name), "unused-layer", message)


def _layers_read(tool: Tool, surface: Surface) -> Iterator[str]:
    roles = operations.roles(tool.operation) if tool.operation else {}
    yield from tool.sql.layers if tool.sql else ()
    for path, parameter in tool.arguments.walk():
        role = roles.get(path, parameter.role)
        if role == "layer":
            yield from map(str, parameter.enum)
        elif role in ("place", "ref") or REFERENCE in parameter.geometries:
            # It may be a ref to any layer, whichever `layers` its tool offers.
            yield from [parameter.layer] if parameter.layer else surface.layers


def _examples(surface: Surface, draft: Draft) -> Iterator[Diagnostic]:
    for tool in surface.offered:
        if tool.name in draft.examples and samples.is_made_up(tool, draft.examples[tool.name]):
            fix = "give it an `example`, or give one to each required parameter"
            message = f"a model is shown no example of {quote(tool.name)}; {fix}"
            yield Diagnostic(("tools", tool.name), "missing-example", message)


def _prompt(resolved: Resolved, draft: Draft, templates: Templates) -> Iterator[Diagnostic]:
    surface, most = resolved.surface, resolved.written.lint.max_prompt_characters
    given = reference.variables(surface, draft.examples, draft.describers)
    text = templates.text("prompt.md.jinja", name=surface.name, version=surface.version, **given)
    at, size = ("layers" if surface.layers else "description",), f"{len(text)} characters"
    if len(text) > most:
        fix = "offer fewer layers, fields or values, or split the spec"
        message = f"the prompt has {size}, over the limit of {most}; {fix}"
        yield Diagnostic(at, "long-prompt", message)
    # With a tool that describes the data, a server's instructions only point to that.
    if not any(operation_of(tool).describes_data for tool in surface.offered):
        for dialect in draft.dialects.values():
            limit, harm = dialect.risks.get("instructions", (len(text), ""))
            if len(text) > limit:
                fix = "shorten them, or offer `describe_layers` of `format: 2`"
                message = f"the MCP instructions have {size}, and past {limit} {harm}; {fix}"
                yield Diagnostic(at, "provider-risk", message)


def _risks(draft: Draft) -> Iterator[Diagnostic]:
    # The dialects of one provider share its limits, so the first speaks for them all.
    first = {dialect.messages: name for name, dialect in reversed(draft.dialects.items())}
    for name in first.values():
        schemas = {tool["name"]: tool["schema"] for tool in draft.entries[name]}
        for tool, message in provider_risks.exceeded(schemas, draft.dialects[name]):
            yield Diagnostic(("tools", tool) if tool else ("tools",), "provider-risk", message)
