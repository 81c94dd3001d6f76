"""Lints a file of hand-written tool definitions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from geocontract.check import lint, risks, style
from geocontract.check.rules import quote
from geocontract.check.tools_json import envelopes, gaps, places, refusals
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.json_file import JsonFile
from geocontract.check.tools_json.refusals import Refusal, Target
from geocontract.contract import wording
from geocontract.emit.dialect import Dialect
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.spec.diagnostics import Diagnostic
from geocontract.spec.syntax import Lint

# Where a definition goes with only its envelope changed, as an MCP host or a gateway does it.
_ELSEWHERE = ("openai-chat", "anthropic", "gemini", "bedrock")


@dataclass(frozen=True)
class Linted:
    findings: list[Diagnostic]
    refusals: dict[str, int]
    """By provider, how many things it would refuse if it were sent these schemas."""


def file(
    path: Path,
    templates: Templates,
    settings: Lint,
    providers: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> Linted:
    """What `providers` refuse is an error. By default that is the provider of the envelope."""
    dialects = {name: templates.dialect(name) for name in refusals.PROVIDERS}
    for name in providers:
        if name not in dialects:
            cure = wording.cure(name, dialects)
            raise GeocontractError(f"there is no provider {quote(name)}; {cure}")
    source = JsonFile(path)
    definitions = envelopes.read(source.value, str(path))
    every = {name: refusals.target(name, dialect) for name, dialect in dialects.items()}
    homes = [_home(definition, dialects) for definition in definitions]
    walked = [places.of(definition) for definition in definitions]

    found = list(style.check(list(map(places.outline, definitions, walked)), (), settings))
    found += _malformed(definitions)
    bound: dict[Target, list[Definition]] = {every[name]: definitions for name in providers}
    for definition, inside, home in zip(definitions, walked, homes, strict=True):
        found += gaps.check(definition, inside, home.dialect)
        if not providers:
            bound.setdefault(home, []).append(definition)
    others = [refusals.target(name, dialects[name], strict=False) for name in _ELSEWHERE]
    found += _refused(bound, {} if providers else dict.fromkeys(others, definitions))
    found += _risks(bound)

    tools = {definition.name: definition.at for definition in definitions}
    findings = {each.located(source) for each in lint.wanted(found, settings, ignore, tools)}
    counts = {name: len(set(refusals.check(definitions, by))) for name, by in every.items()}
    return Linted(sorted(findings), counts)


def _home(definition: Definition, dialects: dict[str, Dialect]) -> Target:
    """The provider that a definition was written for."""
    provider = definition.provider
    # Ollama shares OpenAI's envelope. It shows in constraints that are given in words alone.
    if provider == "openai-chat" and gaps.CLOSED_IN_WORDS.search(definition.description):
        used = {keyword for part in definition.schema.written.values() for keyword in part}
        if not definition.strict and not used & set(dialects["ollama"].drops):
            provider = "ollama"
    return refusals.target(provider, dialects[provider], strict=definition.strict)


def _malformed(definitions: list[Definition]) -> Iterator[Diagnostic]:
    names: set[str] = set()
    for definition in definitions:
        name = quote(definition.name)
        if definition.name in names:
            yield Diagnostic((*definition.at, "name"), "bad-name", f"two tools are called {name}")
        names.add(definition.name)
        for at, fault in definition.schema.faults.items():
            yield Diagnostic(at, "bad-value", f"the schema of {name} is not valid: {fault}")


def _refused(
    bound: dict[Target, list[Definition]], others: dict[Target, list[Definition]]
) -> Iterator[Diagnostic]:
    certain = _by_whom(bound)
    possible = {found: by for found, by in _by_whom(others).items() if found not in certain}
    for rule, refused in (("provider-limit", certain), ("not-portable", possible)):
        for (at, what), names in refused.items():
            yield Diagnostic(at, rule, f"{wording.listing(names, 'and')} would refuse {what}")


def _by_whom(sent: dict[Target, list[Definition]]) -> dict[Refusal, list[str]]:
    refused: dict[Refusal, list[str]] = {}
    for target, definitions in sent.items():
        for found in dict.fromkeys(refusals.check(definitions, target)):
            refused.setdefault(found, []).append(target.name)
    return refused


def _risks(bound: dict[Target, list[Definition]]) -> Iterator[Diagnostic]:
    for target, definitions in bound.items():
        tools = {definition.name: definition for definition in definitions}
        schemas = {name: tool.schema.root.inlined() for name, tool in tools.items()}
        for name, message in risks.exceeded(schemas, target.dialect):
            yield Diagnostic(() if name is None else tools[name].at, "provider-risk", message)
