"""One short worked call for each tool, built from the spec and held to the generated validator."""

from typing import Any

from geocontract.contract.surface import Surface, Tool
from geocontract.errors import ArgumentRejected, FieldError
from geocontract.operations.registry import operation_of
from geocontract.spec.findings import Findings
from geocontract.spec.tools import key_path
from geocontract.validation import samples
from geocontract.validation.validator import Validator

_Arguments = dict[str, Any]


def worked(
    tool: Tool, surface: Surface, validator: Validator, findings: Findings
) -> _Arguments | None:
    """The arguments of the example, or None after reporting why there can be none."""
    wrong = _wrongly_declared(tool, surface, validator, findings)
    if tool.example is not None:
        example = tool.example
    elif not wrong:
        draft = operation_of(tool).example(tool, surface)
        example = samples.lawful(tool, draft, surface)
    else:
        return None
    errors = errors_of(tool, example, validator)
    for error in errors:
        if any(_is_inside(error["field"], field) for field in wrong):
            continue
        problem = f"`{error['field']}` is rejected as {error['code']}: {error['message']}"
        if tool.example is not None:
            at = ("tools", tool.name, "example", error["field"])
            findings.report(at, "bad-example", f"in the example, {problem}")
        else:
            owner = "the tool" if error["code"] == "rule" or tool.operation else "the parameter"
            message = f"give {owner} an `example`; in the one made up for it, {problem}"
            findings.report(key_path(tool.name, error["field"]), "bad-example", message)
    return None if wrong or errors else example


def errors_of(tool: Tool, arguments: _Arguments, validator: Validator) -> list[FieldError]:
    try:
        validator.validate(tool.name, arguments)
    except ArgumentRejected as rejected:
        return rejected.errors
    return []


def _wrongly_declared(
    tool: Tool, surface: Surface, validator: Validator, findings: Findings
) -> list[str]:
    """The fields whose default or own example is wrong, used in the worked call or not."""
    wrong: list[str] = []
    for path, parameter in () if tool.operation else tool.arguments.walk():
        field = path.replace("[]", "[0]")
        # What lies inside a wrong value cannot be reached through it.
        if any(_is_inside(field, outer) for outer in wrong):
            continue
        for key, given in (("default", parameter.default), ("example", parameter.example)):
            if given is None:
                continue
            call = samples.placed(tool.arguments, {}, path, given, surface)
            for error in errors_of(tool, call, validator):
                if _is_inside(error["field"], field) and error["code"] != "rule":
                    message = f"this {key} is rejected as {error['code']}: {error['message']}"
                    at = (*key_path(tool.name, path), key)
                    findings.report(at, "bad-example" if key == "example" else "bad-value", message)
                    wrong.append(field)
    return wrong


def _is_inside(field: str, outer: str) -> bool:
    return f"{field}.".startswith((f"{outer}.", f"{outer}["))
