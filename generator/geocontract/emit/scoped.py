"""Generates in memory the view of a caller from whom some tools, layers or fields are hidden."""

from dataclasses import replace
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.scope import Hidden
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.validator import check_meaning
from geocontract.emit import generate
from geocontract.emit.templates import Templates
from geocontract.runtime.views import View
from geocontract.spec import scoped
from geocontract.validation import mismatches
from geocontract.validation.verdict import Verdict


def view_without(hidden: Hidden, whole: View) -> View:
    resolved = scoped.without(hidden, whole.surface)
    tools = resolved.surface.tools.items()
    if unfit := {name for name, tool in tools if not _has_valid_defaults(tool, resolved.surface)}:
        return view_without(replace(hidden, tools=hidden.tools | unfit), whole)
    surface = replace(
        resolved.surface, tools={name: _cleaned(tool, resolved.surface) for name, tool in tools}
    )
    resolved, templates = replace(resolved, surface=surface), Templates(whole.contents.templates)
    draft = generate.Draft(resolved, templates)
    # A limit of one provider is no reason to refuse this caller, but a tool that broke is.
    if draft.examples.keys() != surface.tools.keys():
        resolved.findings.raise_if_any()
    files = generate.shown(draft, surface, templates)
    return View(replace(whole.contents, surface=surface), draft.validator, files.__getitem__)


def _cleaned(tool: Tool, surface: Surface) -> Tool:
    """An example of the author's that names something hidden gives way to a made-up one."""

    def cleaned(parameter: Parameter) -> Parameter:
        if not _accepts(parameter, parameter.example, surface):
            parameter = replace(parameter, example=None)
        return parameter.mapped(cleaned)

    example = tool.example if _is_valid(tool, tool.example, surface) else None
    return replace(tool, example=example, parameters=tool.arguments.mapped(cleaned).parameters)


def _has_valid_defaults(tool: Tool, surface: Surface) -> bool:
    given = (each for _, each in tool.arguments.walk() if each.default is not None)
    return bool(tool.operation) or all(_accepts(each, each.default, surface) for each in given)


def _accepts(parameter: Parameter, value: Any, surface: Surface) -> bool:
    return _is_valid(Tool(name="alone", parameters=(parameter,)), {parameter.name: value}, surface)


def _is_valid(tool: Tool, arguments: Any, surface: Surface) -> bool:
    if not mismatches.fits(tool.arguments, arguments):
        return False
    check_meaning(tool, surface, arguments, verdict := Verdict())
    return not verdict.errors
