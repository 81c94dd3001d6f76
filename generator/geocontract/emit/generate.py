"""From a resolved spec to the text of every file. Writing and `--check` both start here."""

import json
from typing import Any

from geocontract import package
from geocontract.contract.surface import Surface
from geocontract.declarations.validator import Validator
from geocontract.emit import (
    answer_types,
    constants,
    examples,
    formatting,
    identifiers,
    models,
    outputs,
    providers,
    reference,
    rejected,
    schema,
)
from geocontract.emit.describe import Describer
from geocontract.emit.dialect import CANONICAL
from geocontract.emit.folder import MANIFEST
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.spec.resolve import Resolved

_PYTHON = ["__init__.py", "answers.py", "checks.py", "constants.py", "models.py", "runner.py"]


class Draft:
    """Everything that can still find an error in the spec: models, examples and tool lists."""

    def __init__(self, resolved: Resolved, templates: Templates) -> None:
        surface, findings = resolved.surface, resolved.findings
        self.describers = {
            name: Describer(tool, surface, templates) for name, tool in surface.tools.items()
        }
        self.models = models.Models(surface, self.describers)
        self.validator = Validator(surface, self.models.load())
        # A spatial example is checked against these, so it needs them to be valid.
        unsure = any(findings.damaged((key,)) for key in ("layers", "frames", "regions", "extent"))
        self.examples: dict[str, dict[str, Any]] = {}
        for name, tool in surface.tools.items():
            if unsure and (tool.operation or any(p.geometries or p.role for p in tool.declared)):
                continue
            if (example := examples.worked(tool, surface, self.validator, findings)) is not None:
                self.examples[name] = example
        available = templates.providers()
        self.dialects = {
            name: templates.dialect(name)
            for index, name in enumerate(surface.providers)
            if findings.known(name, available, (), ("providers", index), "provider")
        }
        for index, name in enumerate(resolved.written.outputs):
            findings.known(name, templates.outputs(), (), ("outputs", index), "output")
        self.entries = {
            name: providers.entries(surface, dialect, self.examples, self.describers, templates)
            for name, dialect in self.dialects.items()
        }
        for name, dialect in self.dialects.items():
            providers.check_limits(name, dialect, self.entries[name], templates, findings)
        providers.check_descriptions(surface, self.entries, findings)
        self.definitions = {
            name: _tool_list(name, tools, resolved, templates)
            for name, tools in self.entries.items()
        }

    @property
    def not_strict(self) -> dict[str, list[str]]:
        """By strict provider, the tools that are emitted without `strict`."""
        strict = {n: tools for n, tools in self.entries.items() if self.dialects[n].compiles}
        loose = {n: [t["name"] for t in tools if not t["strict"]] for n, tools in strict.items()}
        return {name: tools for name, tools in loose.items() if tools}


def generate(resolved: Resolved, templates: Templates) -> dict[str, str]:
    """The text of each file by its path. Raises `SpecError` with every error of the spec."""
    return render(Draft(resolved, templates), resolved, templates)


def render(draft: Draft, resolved: Resolved, templates: Templates) -> dict[str, str]:
    resolved.findings.raise_if_any()
    surface = resolved.surface
    dialects = {name: dialect.provider for name, dialect in draft.dialects.items()}
    contents = package.dump(surface, dialects, templates.own)
    heading = {"name": surface.name, "version": surface.version}
    sections = constants.sections(surface, contents["digest"])
    named = {"constants": sections, "same_as": constants.same_as(sections)}
    files = _python(draft, surface, templates, heading | named)
    files[".gitattributes"] = templates.text("gitattributes.jinja", **heading)
    files[package.CONTENTS] = pretty(contents)
    files |= {package.definitions_path(n): pretty(tools) for n, tools in draft.definitions.items()}
    given = heading | reference.variables(surface, draft.examples, draft.describers)
    pages = {page: templates.text(f"{page}.jinja", **given) for page in reference.PAGES}
    files |= pages

    wrong_calls: list[dict[str, Any]] = []
    for name, tool in surface.tools.items():
        arguments = schema.for_tool(tool, CANONICAL, draft.describers[name])
        about = {"$schema": schema.DRAFT, "title": name, "description": tool.description}
        files[f"schemas/{name}.json"] = pretty(about | arguments)
        example = draft.examples[name]
        call = templates.data("examples/call.json.jinja", tool=name, arguments=example)
        files[f"examples/{name}.json"] = pretty(call)
        wrong_calls += rejected.calls(tool, example, surface, draft.validator)
    files["examples/rejected.jsonl"] = "".join(json.dumps(call) + "\n" for call in wrong_calls)

    for name in dict.fromkeys(resolved.written.outputs):
        tools = providers.entries(surface, CANONICAL, draft.examples, draft.describers, templates)
        given = outputs.variables(surface, tools) | heading | named | {"pages": pages}
        given |= outputs.parts(surface, draft.models, draft.describers)
        files |= outputs.render(name, templates, [*files, MANIFEST], **given)
    return dict(sorted(files.items()))


def _python(
    draft: Draft, surface: Surface, templates: Templates, given: dict[str, Any]
) -> dict[str, str]:
    tools, classes = surface.tools.items(), draft.models.classes
    types, answers = answer_types.AnswerTypes(surface, answer_types.PYTHON), {}
    for name, tool in tools:
        stem = identifiers.pascal(name)
        body = providers.answer_keys(tool, surface, draft.describers[name])
        by_status = types.add(tool, body, f"{stem}Ok")
        answers[name] = types.define(f"{stem}Answer", " | ".join(by_status))
    handlers = {
        name: answer_types.Key(f"Callable[[models.{classes[name]}, Any], object]", not tool.http)
        for name, tool in tools
        if tool.has_handler
    }
    given = given | {"definitions": types.definitions, "answers": answers, "handlers": handlers}
    given |= {"models": draft.models.source, "checks": draft.models.tables}
    paths = [*_PYTHON, formatting.SETTINGS]
    files = {path: templates.text(f"{path}.jinja", **given) for path in paths}
    header = templates.text("_header.jinja", **given).strip()
    copies = {path: f"# {header}\n{source}" for path, source in models.support().items()}
    return formatting.python(files | copies)


def _tool_list(name: str, tools: list[Any], resolved: Resolved, templates: Templates) -> list[Any]:
    template, surface = f"providers/{name}.json.jinja", resolved.surface
    rendered = templates.data(template, tools=tools, name=surface.name, version=surface.version)
    if not isinstance(rendered, list):
        raise GeocontractError(f"{template}: a provider's template must render a JSON list")
    return rendered


def pretty(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=2) + "\n"
