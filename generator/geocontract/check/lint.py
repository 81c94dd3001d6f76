"""Lints a spec: the errors that stop `generate`, then the warnings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from geocontract.check import english, outline, provider_risks, style, unused
from geocontract.check.rules import RULES, WARNINGS, quote
from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.emit import reference
from geocontract.emit.generate import Draft
from geocontract.emit.templates import Templates, compact
from geocontract.runtime import instructions
from geocontract.spec import resolve
from geocontract.spec.diagnostics import Diagnostic, KeyPath, SpecError
from geocontract.spec.resolve import Resolved
from geocontract.spec.syntax import Lint
from geocontract.validation import samples

_RATES = {
    *("rate", "ratio", "share", "pct", "percent", "percentage", "density", "index"),
    *("mean", "avg", "average", "median", "height", "elevation"),
}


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
        *unused.check(resolved),
        *_bare_tables(resolved.surface),
        *_examples(resolved.surface, draft),
        *_rates(resolved),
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
            fix = "it is an error" if rule in RULES["error"] else wording.suggestion(rule, WARNINGS)
            message = f"there is no warning {quote(rule)}; {fix}"
            yield Diagnostic(("lint", *at), "unknown-name", message)
    tools = resolved.written.tools or resolved.surface.tools
    for rule, names in settings.ignore_only.items():
        for index, name in enumerate(names):
            if name not in tools and not resolved.findings.damaged(("tools", name)):
                message = f"there is no tool {quote(name)}; {wording.suggestion(name, tools)}"
                yield Diagnostic(("lint", "ignore_only", rule, index), "unknown-name", message)


def _bare_tables(surface: Surface) -> Iterator[Diagnostic]:
    for tool in surface.tools.values():
        if tool.sql and tool.sql.text:
            from geocontract.spec import sql_escapes  # Loads sqlglot.

            if found := dict.fromkeys(sql_escapes.find(tool.sql)):
                message = (
                    f"its query has {wording.listing(found, 'and')}, so it is not offered under a "
                    "scope's `rows`, `layers` or `hide`; read each table as `{layer}`"
                )
                yield Diagnostic(("tools", tool.name, "sql"), "bare-table", message)


def _examples(surface: Surface, draft: Draft) -> Iterator[Diagnostic]:
    for tool in surface.offered:
        if tool.name in draft.examples and samples.is_made_up(tool, draft.examples[tool.name]):
            fix = "give it an `example`, or give one to each required parameter"
            message = f"a model is shown no example of {quote(tool.name)}; {fix}"
            yield Diagnostic(("tools", tool.name), "missing-example", message)


def _rates(resolved: Resolved) -> Iterator[Diagnostic]:
    for layer in resolved.surface.layers.values():
        for name, field in layer.fields.items():
            at = ("layers", layer.name, "fields", name)
            is_unsaid = field.additive and not resolved.findings.document.find((*at, "additive"))
            if field.numeric and is_unsaid and _RATES.intersection(english.words(name)):
                fix = "give it `additive: false` or a `weight`, or `additive: true` if it adds up"
                yield Diagnostic(at, "summed-rate", f"a model may sum {quote(name)}; {fix}")


def _prompt(resolved: Resolved, draft: Draft, templates: Templates) -> Iterator[Diagnostic]:
    surface, most = resolved.surface, resolved.written.lint.max_prompt_characters
    given = reference.variables(surface, draft.examples, draft.describers)
    text = templates.text("prompt.md.jinja", name=surface.name, version=surface.version, **given)
    at = ("layers" if surface.layers else "description",)
    if len(text) > most:
        fix = "offer fewer layers, fields or values, or split the spec"
        message = f"the prompt has {len(text)} characters, over the limit of {most}; {fix}"
        yield Diagnostic(at, "long-prompt", message)
    told = len(instructions.of(text, surface))
    for dialect in draft.dialects.values():
        limit, harm = dialect.risks.get("instructions", (told, ""))
        if told > limit:
            message = f"the MCP instructions have {told} characters, and past {limit} {harm}"
            fix = "shorten them, or offer `describe_layers`"
            yield Diagnostic(at, "provider-risk", f"{message}; {fix}")


def _risks(draft: Draft) -> Iterator[Diagnostic]:
    # Of dialects that share their risks, the first speaks for them all.
    first = {str(dialect.risks): name for name, dialect in reversed(draft.dialects.items())}
    for name in first.values():
        schemas = {tool["name"]: tool["schema"] for tool in draft.entries[name]}
        for tool, message in provider_risks.exceeded(schemas, draft.dialects[name]):
            yield Diagnostic(("tools", tool) if tool else ("tools",), "provider-risk", message)
