"""Lints a spec: the errors that stop `generate`, then the warnings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from geocontract.check import outline, risks, style
from geocontract.check.rules import LINT, WARNINGS, Finding, Remark, quote
from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.emit.generate import Draft
from geocontract.emit.templates import Templates, compact
from geocontract.spec import naming, resolve
from geocontract.spec.diagnostics import Diagnostic, KeyPath, SpecError
from geocontract.spec.resolve import Resolved
from geocontract.spec.syntax import Lint
from geocontract.validation.operations import AMONG

# These take a ref to any layer, whichever `layers` their tool offers.
_PLACES = ("region", "from_ref", "per_ref")


@dataclass(frozen=True)
class Linted:
    findings: list[Finding]
    sizes: dict[str, int] = field(default_factory=dict)
    """The bytes of each provider's definitions, as they are sent."""


def spec(path: Path, templates: Templates, ignore: Iterable[str] = ()) -> Linted:
    try:
        resolved = resolve.read(path)
    except SpecError as error:
        return Linted(in_order(map(_error, error.diagnostics)))
    draft = Draft(resolved, templates)
    errors, document = resolved.findings.diagnostics, resolved.findings.document
    settings = resolved.written.lint
    remarks = [
        *_settings(resolved),
        *style.check(outline.of_spec(resolved), ("tools",), settings),
        *_unused(resolved),
        *_risks(draft),
    ]
    places = {name: ("tools", name) for name in resolved.surface.tools}
    findings = [
        Finding(LINT[r.rule], r.message, document.file, *document.position(r.at))
        for r in wanted(remarks, settings, ignore, places)
    ]
    # With an error some tools may be missing, and a size would mislead.
    whole = {} if errors else draft.definitions
    sizes = {name: len(compact(tools).encode()) for name, tools in whole.items()}
    return Linted(in_order([*map(_error, errors), *findings]), sizes)


def wanted(
    remarks: Iterable[Remark], settings: Lint, ignore: Iterable[str], tools: Mapping[str, KeyPath]
) -> Iterator[Remark]:
    """The remarks that are not switched off. `tools` says where each tool stands."""
    everywhere = {*settings.ignore, *ignore}
    for remark in remarks:
        spared = [tools[n] for n in settings.ignore_only.get(remark.rule, ()) if n in tools]
        off = remark.rule in everywhere or any(remark.at[: len(at)] == at for at in spared)
        if not off or remark.rule not in WARNINGS:
            yield remark


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(set(findings), key=lambda f: (f.line, f.column, f.rule.id, f.message))


def _error(found: Diagnostic) -> Finding:
    return Finding(LINT[found.rule], found.message, found.file, found.line, found.column)


def _settings(resolved: Resolved) -> Iterator[Remark]:
    settings = resolved.written.lint
    named: dict[KeyPath, str] = {("ignore", i): rule for i, rule in enumerate(settings.ignore)}
    named |= {("ignore_only", rule): rule for rule in settings.ignore_only}
    for at, rule in named.items():
        if rule not in WARNINGS:
            cure = "it is an error" if rule in LINT else wording.cure(rule, WARNINGS)
            yield Remark(
                "unknown-name", ("lint", *at), f"there is no warning {quote(rule)}; {cure}"
            )
    tools = resolved.written.tools or resolved.surface.tools
    for rule, names in settings.ignore_only.items():
        for index, name in enumerate(names):
            if name not in tools and not resolved.findings.damaged(("tools", name)):
                message = f"there is no tool {quote(name)}; {wording.cure(name, tools)}"
                yield Remark("unknown-name", ("lint", "ignore_only", rule, index), message)


def _unused(resolved: Resolved) -> Iterator[Remark]:
    surface, written = resolved.surface, resolved.written
    # What a faulty tool or layer would have used is not known.
    if any(resolved.findings.damaged((section,)) for section in ("tools", "layers", "bounds")):
        return
    yield from _unread(surface)
    for name in written.bounds.keys() - resolved.used_bounds:
        message = f"no parameter or description uses {quote(name)}; remove it, or check its name"
        yield Remark("unused-bound", ("bounds", name), message)
    parameters = [p for tool in surface.tools.values() for _, p in tool.arguments.walk()]
    fields = [field for layer in surface.layers.values() for field in layer.fields.values()]
    used = {p.unit for p in parameters} | {field.unit for field in fields}
    names = [p.name for p in parameters] + [field.name for field in fields]
    for unit in written.units.custom.keys() - used:
        ending = next((name for name in names if naming.suffix(name, [unit])), None)
        cure = f"set it on {quote(ending)}" if ending else "remove it"
        message = f"no parameter or field has the unit {quote(unit)}; {cure}"
        yield Remark("unused-unit", ("units", "custom", unit), message)


def _unread(surface: Surface) -> Iterator[Remark]:
    built_in = [tool for tool in surface.tools.values() if tool.operation]
    if surface.layers and not built_in:
        message = (
            "no tool reads the layers, since `tools` replaces the built-in tools; "
            "list those that you want, such as `find_features: {operation: find}`"
        )
        yield Remark("unused-layer", ("tools",), message)
        return
    parameters = [parameter for tool in built_in for parameter in tool.parameters]
    if any(parameter.name in _PLACES for parameter in parameters):
        return
    read = {name for p in parameters if p.name in AMONG.values() for name in p.enum}
    for name in surface.layers.keys() - read:
        message = f"no tool reads {quote(name)}; add it to the `layers` of one, or remove it"
        yield Remark("unused-layer", ("layers", name), message)


def _risks(draft: Draft) -> Iterator[Remark]:
    # The dialects of one provider share its limits, so the first speaks for them all.
    first = {dialect.messages: name for name, dialect in reversed(draft.dialects.items())}
    for name in first.values():
        schemas = {tool["name"]: tool["schema"] for tool in draft.entries[name]}
        for tool, message in risks.exceeded(schemas, draft.dialects[name]):
            yield Remark("provider-risk", ("tools", tool) if tool else ("tools",), message)
