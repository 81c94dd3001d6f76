"""Lints a file of hand-written tool definitions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from geocontract.check import lint, provider_risks, style
from geocontract.check.rules import quote
from geocontract.check.tools_json import envelopes, parameters, provider_limits, unconstrained
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.json_file import JsonFile
from geocontract.check.tools_json.provider_limits import Refusal
from geocontract.contract import wording
from geocontract.emit.dialect import Dialect
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.spec.diagnostics import Diagnostic
from geocontract.spec.syntax import Lint

# Where a definition goes with only its envelope changed, as an MCP host or a gateway does it.
_ELSEWHERE = ("openai-chat", "anthropic", "gemini", "bedrock")

_Records = Callable[[str], Dialect]
_Sent = dict[str, tuple[Dialect, list[Definition]]]
"""By the name to show for a provider, its record and what it is sent."""


def file(
    path: Path,
    templates: Templates,
    settings: Lint,
    providers: Sequence[str] = (),
    ignore: Iterable[str] = (),
) -> lint.LintResult:
    """What `providers` refuse is an error. By default that is the provider of the envelope."""
    known, record = templates.providers(), cache(templates.dialect)
    for name in providers:
        if name not in known:
            fix = wording.suggestion(name, known)
            raise GeocontractError(f"there is no provider {quote(name)}; {fix}")
    source = JsonFile(path)
    definitions = envelopes.read(source.value, source.file)

    def sent_to(names: Iterable[str], strict: bool | None = None) -> _Sent:
        modes = (_mode(name, strict, record) for name in names)
        return {name: (dialect, definitions) for name, dialect in modes}

    found, outlines = list(_malformed(definitions)), []
    targets = sent_to(providers)
    for definition in definitions:
        parts = parameters.of(definition)
        name, dialect = _mode(_written_for(definition, record), definition.strict, record)
        outlines.append(outline := parameters.outline(definition, parts))
        # A built-in tool may leave its names to `describe_layers`, and is still held to them.
        spared = "unbounded-length" if outline.operation else None
        found += (f for f in unconstrained.check(definition, parts, dialect) if f.rule != spared)
        if not providers:
            targets.setdefault(name, (dialect, []))[1].append(definition)
    found += style.check(outlines, (), settings)
    found += _refused(targets, {} if providers else sent_to(_ELSEWHERE, strict=False))
    found += _risks(targets)

    tools = {definition.name: definition.at for definition in definitions}
    findings = {each.located(source) for each in lint.wanted(found, settings, ignore, tools)}
    counts = {name: len(_refusers(sent_to([name]))) for name in known}
    return lint.LintResult(sorted(findings), counts)


def _mode(provider: str, strict: bool | None, record: _Records) -> tuple[str, Dialect]:
    """The name to show and the record for tools that are `strict`. None is the generated mode."""
    dialect = record(provider)
    if strict and dialect.with_strict:
        return dialect.with_strict, record(dialect.with_strict)
    if strict is False and dialect.without_strict:
        return provider, record(dialect.without_strict)
    return f"{provider} (strict)" if dialect.without_strict else provider, dialect


def _written_for(definition: Definition, record: _Records) -> str:
    """Ollama shares OpenAI's envelope. It shows in constraints that are given in words alone."""
    in_words = unconstrained.CLOSED_IN_WORDS.search(definition.description)
    if definition.provider == "openai-chat" and in_words and not definition.strict:
        used = {keyword for part in definition.schema.written.values() for keyword in part}
        if used.isdisjoint(record("ollama").drops):
            return "ollama"
    return definition.provider


def _malformed(definitions: list[Definition]) -> Iterator[Diagnostic]:
    names: set[str] = set()
    for definition in definitions:
        name = quote(definition.name)
        if definition.name in names:
            yield Diagnostic((*definition.at, "name"), "bad-name", f"two tools are called {name}")
        names.add(definition.name)
        for at, problem in definition.schema.problems.items():
            yield Diagnostic(at, "bad-value", f"the schema of {name} is not valid: {problem}")


def _refused(targets: _Sent, others: _Sent) -> Iterator[Diagnostic]:
    certain = _refusers(targets)
    possible = {found: by for found, by in _refusers(others).items() if found not in certain}
    for rule, refused in (("provider-limit", certain), ("not-portable", possible)):
        for (at, what), names in refused.items():
            yield Diagnostic(at, rule, f"{wording.listing(names, 'and')} would refuse {what}")


def _refusers(sent: _Sent) -> dict[Refusal, list[str]]:
    refused: dict[Refusal, list[str]] = {}
    for name, (dialect, definitions) in sent.items():
        for found in dict.fromkeys(provider_limits.check(definitions, dialect)):
            refused.setdefault(found, []).append(name)
    return refused


def _risks(sent: _Sent) -> Iterator[Diagnostic]:
    for dialect, definitions in sent.values():
        places = {tool.name: tool.at for tool in definitions}
        schemas = {tool.name: tool.schema.root.plain.inlined() for tool in definitions}
        for name, message in provider_risks.exceeded(schemas, dialect):
            yield Diagnostic(() if name is None else places[name], "provider-risk", message)
