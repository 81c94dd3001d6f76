"""Resolves the rules of a tool or an object against its parameters."""

import math
from typing import Any

from geocontract.contract import wording
from geocontract.contract.parameters import COMPARISONS, Parameter, Rule, Trigger
from geocontract.spec import key_hints, syntax, values
from geocontract.spec.context import Context
from geocontract.spec.diagnostics import KeyPath
from geocontract.validation.mismatches import fits, has_type

_GROUPS = ("exactly_one_of", "at_most_one_of")
_LISTS = ("require", "forbid", *_GROUPS)


def resolve_all(
    written: list[syntax.Rule], parent: Parameter, owner: KeyPath, context: Context
) -> tuple[Rule, ...]:
    """`owner` is the tool or object that has these rules."""
    return tuple(
        _resolve(rule, parent, (*owner, "rules", i), context) for i, rule in enumerate(written)
    )


def _resolve(written: syntax.Rule, arguments: Parameter, path: KeyPath, context: Context) -> Rule:
    findings, owner = context.findings, path[:-2]

    def member(name: str, at: KeyPath) -> Parameter | None:
        section = (*owner, "parameters")
        known = findings.known(name, arguments.members, section, at, "parameter")
        return arguments.members[name] if known else None

    lists = {key: tuple(dict.fromkeys(getattr(written, key))) for key in _LISTS}
    for key, names in lists.items():
        if key in _GROUPS and len(names) == 1:
            findings.report((*path, key), "bad-value", f"`{key}` needs two parameters or more")
        for name in names:
            if (parameter := member(name, (*path, key))) and parameter.required:
                message = f"`{name}` is always required; say what happens when it is `omitted`"
                if not findings.damaged((*owner, "parameters", name)):
                    findings.report((*path, key), "bad-value", message)
    if not findings.incomplete(path):
        if not any(lists.values()) and not written.note:
            actions = wording.listing(f"`{key}`" for key in (*_LISTS, "note"))
            findings.report(path, "missing-key", f"this rule does nothing; add {actions}")
        elif not written.when and (written.require or written.forbid):
            findings.report(path, "missing-key", "`require` and `forbid` need a `when`")
        elif both := set(written.require) & set(written.forbid):
            findings.report(path, "bad-value", f"`{min(both)}` is both required and forbidden")
    triggers = [
        _trigger(parameter, test, (*path, "when", name), context)
        for name, test in written.when.items()
        if (parameter := member(name, (*path, "when", name)))
    ]
    for name in written.when.keys() & set(written.require):
        tested = arguments.members.get(name)
        if tested and tested.omitted and not findings.damaged(path):
            message = f"`when` holds only if `{name}` is sent, so requiring it does nothing"
            findings.report((*path, "require"), "bad-value", f"{message}; remove it", usable=True)
    return Rule(when=tuple(triggers), hint=written.hint, note=written.note, **lists)


def _trigger(parameter: Parameter, test: Any, path: KeyPath, context: Context) -> Trigger:
    name, report = parameter.name, context.findings.report
    if context.findings.damaged((*path[:-4], "parameters", name)):
        return Trigger(parameter=name)
    if isinstance(test, dict):
        if parameter.type not in ("integer", "number") or not test:
            report(path, "bad-value", f"give the values of `{name}`; only numbers are compared")
        for op, limit in test.items():
            if op not in COMPARISONS:
                report(
                    (*path, op), "unknown-key", f"unknown test; use {wording.choices(COMPARISONS)}"
                )
            elif not has_type(Parameter(name=name, type="number"), limit):
                hint = key_hints.unquote(limit) or "write one"
                report((*path, op), "bad-value", f"`{op}` takes a number; {hint}")
        trigger = Trigger(parameter=name, comparisons=test)
        if not context.findings.damaged(path) and not _can_hold(trigger, parameter):
            span = wording.choices(parameter.enum) if parameter.values else _range(parameter)
            message = f"this never holds, since `{name}` is {span}; change the test or remove it"
            report(path, "bad-value", message)
        return trigger
    places = {(*path, i): v for i, v in enumerate(test)} if isinstance(test, list) else {path: test}
    found = {at: values.as_typed(value, parameter, at, context) for at, value in places.items()}
    if not found or parameter.holds("array", "object", "map", "geometry", "any"):
        report(path, "bad-value", "`when` takes one or more values of a text, number or boolean")
        return Trigger(parameter=name)
    for at, value in found.items():
        never = f"`{name}` is never {wording.echo(wording.literal(value))}"
        if not has_type(parameter, value) or (parameter.values and value not in parameter.enum):
            fix = wording.choices(parameter.enum) if parameter.values else f"a {parameter.type}"
            report(at, "bad-value", f"{never}; use {fix}")
        elif problem := values.conflict(value, parameter, context):
            report(at, "bad-value", f"{never}, which {problem}; change it or remove it")
    return Trigger(parameter=name, values=tuple(found.values()))


def _range(parameter: Parameter) -> str:
    kind = "a whole number" if parameter.type == "integer" else "one number"
    return ", ".join(filter(None, [kind, wording.span(parameter.min, parameter.max)]))


def _can_hold(trigger: Trigger, parameter: Parameter) -> bool:
    """If any value meets the comparisons, one at or next to a limit or a bound does."""
    if parameter.values:
        return any(map(trigger.holds, parameter.enum))
    edges = [
        n for n in (parameter.min, parameter.max, *trigger.comparisons.values()) if n is not None
    ]
    near: list[float]
    if parameter.type == "integer":
        near = [math.floor(edge) + step for edge in edges for step in (-1, 0, 1)]
    else:
        near = [math.nextafter(edge, to) for edge in edges for to in (-math.inf, edge, math.inf)]
    return any(trigger.holds(n) and fits(parameter, n) for n in near)
