"""One short worked call for each tool, built from the spec and held to the generated validator."""

from dataclasses import replace
from typing import Any

from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.registry import declaration_of
from geocontract.declarations.validator import Validator, check_meaning
from geocontract.errors import ArgumentRejected, FieldError
from geocontract.spec import values
from geocontract.spec.findings import Findings
from geocontract.spec.tools import key_path
from geocontract.validation import samples
from geocontract.validation.verdict import Verdict

_Arguments = dict[str, Any]


def unchecked(tool: Tool, surface: Surface) -> _Arguments:
    if tool.example is not None:
        return tool.example
    return samples.completed(tool.arguments, declaration_of(tool).example(tool, surface), surface)


def worked(
    tool: Tool, surface: Surface, validator: Validator, findings: Findings
) -> _Arguments | None:
    """The arguments of the example, or None after reporting why there can be none."""
    if not tool.operation:
        _check_declared(tool, surface, findings)
    if tool.example is None and findings.damaged(("tools", tool.name)):
        return None
    example = unchecked(tool, surface)
    for error in errors_of(tool, example, validator):
        if tool.example is not None:
            values.report(**error, path=("tools", tool.name, "example"), findings=findings)
        else:
            owner = "the tool" if error["code"] == "rule" or tool.operation else "the parameter"
            problem = f"`{error['field']}` is rejected as {error['code']}: {error['message']}"
            message = f"give {owner} an `example`; in the one made up for it, {problem}"
            findings.report(key_path(tool.name, error["field"]), "bad-example", message)
    return None if findings.damaged(("tools", tool.name)) else example


def errors_of(tool: Tool, arguments: _Arguments, validator: Validator) -> list[FieldError]:
    try:
        validator.validate(tool.name, arguments)
    except ArgumentRejected as rejected:
        return rejected.errors
    return []


def _check_declared(tool: Tool, surface: Surface, findings: Findings) -> None:
    """Each default and example fits its schema by now. Its shapes, refs and rules must hold too."""
    for path, parameter in tool.arguments.walk():
        alone = Tool(name=tool.name, parameters=(replace(parameter, default=None),))
        for key, given in (("default", parameter.default), ("example", parameter.example)):
            verdict, at = Verdict(), (*key_path(tool.name, path), key)
            if given is not None:
                check_meaning(alone, surface, {parameter.name: given}, verdict)
            for error in verdict.errors:
                values.report("", error["code"], error["message"], at, findings)
