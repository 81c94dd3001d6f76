"""The sound part of a faulty tool, so that its defaults and examples are tried in the same run."""

from dataclasses import replace
from typing import Any

from geocontract.contract.parameters import Parameter, Rule
from geocontract.contract.surface import Tool
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings


def of(tool: Tool, findings: Findings) -> Tool | None:
    """`tool` without its faulty parameters and rules. None if what is left would mislead."""
    path = ("tools", tool.name)
    if not findings.damaged(path):
        return tool
    separable = {"rules", "effect", "ignore", *(() if tool.operation else ["parameters"])}
    if findings.incomplete(path) or not findings.damaged_only_under(path, separable):
        return None
    arguments = tool.arguments if tool.operation else _object(tool.arguments, path, findings)
    rules = () if findings.damaged((*path, "rules")) else tool.rules
    return replace(
        tool,
        parameters=arguments.parameters,
        rules=tuple(rule for rule in rules if _named(rule) <= arguments.members.keys()),
        example=_trimmed(tool.example, arguments, path, findings),
    )


def _parameter(parameter: Parameter, path: KeyPath, findings: Findings) -> Parameter | None:
    if not findings.damaged(path):
        return parameter
    if findings.incomplete(path):
        return None
    if parameter.type == "object" and findings.damaged_only_under(path, {"parameters"}):
        left = _object(parameter, path, findings)
    elif parameter.items and findings.damaged_only_under(path, {"items"}):
        left = replace(parameter, items=_parameter(parameter.items, (*path, "items"), findings))
    else:
        return None
    if not left.items and not left.parameters:
        return None
    return replace(
        left,
        default=_trimmed(left.default, left, path, findings),
        example=_trimmed(left.example, left, path, findings),
    )


def _object(parent: Parameter, path: KeyPath, findings: Findings) -> Parameter:
    members = (_parameter(p, (*path, "parameters", p.name), findings) for p in parent.parameters)
    return replace(parent, parameters=tuple(filter(None, members)))


def _trimmed(value: Any, left: Parameter, path: KeyPath, findings: Findings) -> Any:
    """A default or example, without what it gives for the parameters that were taken out."""
    if left.items and isinstance(value, list):
        return [_trimmed(item, left.items, (*path, "items"), findings) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _trimmed(item, left.members[key], at, findings) if key in left.members else item
        for key, item in value.items()
        for at in [(*path, "parameters", key)]
        if key in left.members or not findings.damaged(at)
    }


def _named(rule: Rule) -> set[str]:
    tested = (trigger.parameter for trigger in rule.when)
    return {*tested, *rule.require, *rule.forbid, *rule.exactly_one_of, *rule.at_most_one_of}
