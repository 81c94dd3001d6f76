"""Resolves one parameter: its bounds, unit, values and what it means to leave it out."""

from dataclasses import replace
from typing import Any

from geocontract.contract import limits, wording
from geocontract.contract.parameters import Bound, Parameter
from geocontract.spec import bounds, naming, patterns, syntax, values
from geocontract.spec.context import NAME, Context
from geocontract.spec.diagnostics import KeyPath

_NUMERIC_KEYS = {"values", "bound", "min", "max", "unit"}
_KEYS = {
    "string": {"values", "pattern", "format", "min_length", "max_length"},
    "integer": _NUMERIC_KEYS,
    "number": _NUMERIC_KEYS,
    "boolean": set(),
    "array": {"items", "min_items", "max_items", "unit"},
    "object": {"parameters"},
    "geometry": {"geometries"},
}
_TYPED_KEYS = set().union(*_KEYS.values())
# A MultiPolygon takes five of the levels that a call may have.
_GEOMETRY_LEVELS = 5


def resolve_all(
    written: dict[str, syntax.Parameter], path: KeyPath, context: Context, depth: int = 1
) -> tuple[Parameter, ...]:
    for name in written:
        if not NAME.fullmatch(name):
            rule = "a letter, then at most 63 letters, digits and underscores"
            message = f"not every provider takes the name `{wording.echo(name)}`; use {rule}"
            context.findings.report((*path, name), "provider-limit", message)
    return tuple(_resolve(name, p, (*path, name), context, depth) for name, p in written.items())


def _resolve(
    name: str, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    report = context.findings.report
    given = {key for key in written.model_fields_set if getattr(written, key) is not None}
    for key in sorted(given & _TYPED_KEYS - _KEYS[written.type]):
        fix = wording.listing(f"`{key}`" for key in sorted(_KEYS[written.type]))
        message = f"`{key}` does not apply to type {written.type}, which takes {fix}"
        report((*path, key), "bad-value", message)
    if {"default", "omitted"} <= given:
        report((*path, "omitted"), "bad-value", "give `default` or `omitted`, not both")
    if "default" in written.model_fields_set - given:
        report((*path, "default"), "bad-value", "null is no value; say what happens in `omitted`")
    levels = {"array": 1, "object": 1, "geometry": _GEOMETRY_LEVELS}.get(written.type, 0)
    if depth + levels > limits.ARGUMENT_LEVELS:
        message = f"a call may be nested at most {limits.ARGUMENT_LEVELS} levels deep; flatten this"
        report(path, "too-large", message)

    parameter = Parameter(
        name=name,
        type=written.type,
        description=written.description,
        default=written.default,
        omitted=written.omitted,
    )
    parameter = _shaped(parameter, written, path, context, depth)
    if written.any_of:
        first = replace(parameter, description="")
        others = (_resolve(name, option, path, context, depth) for option in written.any_of)
        return Parameter(
            name=name, type="union", description=written.description, any_of=(first, *others)
        )
    default = values.as_typed(parameter.default, parameter, (*path, "default"), context)
    example = values.as_typed(written.example, parameter, (*path, "example"), context)
    if not context.findings.damaged(path):
        values.check(default, parameter, (*path, "default"), context)
        values.check(example, parameter, (*path, "example"), context)
    return replace(parameter, default=default, example=example)


def _shaped(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    match written.type:
        case "integer" | "number":
            return _number(parameter, written, path, context)
        case "string":
            return _text(parameter, written, path, context)
        case "array":
            return _array(parameter, written, path, context, depth)
        case "object":
            if not written.parameters:
                _lacks(path, context, "an object needs `parameters`, since objects are closed")
            members = resolve_all(
                written.parameters or {}, (*path, "parameters"), context, depth + 1
            )
            return replace(parameter, parameters=members)
        case "geometry":
            if written.default is not None:
                message = "a geometry takes no default; say what happens in `omitted`"
                context.findings.report((*path, "default"), "bad-value", message)
            most: Any = context.bound(bounds.VERTICES).max
            geometries = tuple(dict.fromkeys(written.geometries or context.geometries))
            return replace(
                parameter, geometries=geometries, frames=context.frames, max_vertices=most
            )
        case "boolean":
            return parameter


def _number(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context
) -> Parameter:
    name, findings = parameter.name, context.findings
    if written.unit:
        unit = naming.check_unit(name, written.unit, path, context)
    else:
        unit = naming.implied_unit(name, path, context)
    inline = written.min is not None or written.max is not None
    source = written.bound
    if source is None and not inline and not written.values:
        declared = name in context.bounds or findings.damaged(("bounds", name))
        source = name if declared else None
    bound = Bound(written.min, written.max)
    if source is not None and inline:
        findings.report((*path, "bound"), "bad-value", "give `bound` or `min` and `max`, not both")
    elif source is not None:
        if findings.known(source, context.bounds, ("bounds",), (*path, "bound"), "bound"):
            bound = context.bound(source)
            _check_borrowed(source, unit, path, context)
            if bound.min is None and not written.values:
                fix = f"give it its own `min` and `max`, or add a `min` to `bounds.{source}`"
                _unbounded(
                    path, context, f"`{name}` takes the bound `{source}`, with no least; {fix}"
                )
    elif not written.values and (bound.min is None or bound.max is None):
        fix = "give it `min` and `max`, `values`, or an entry in `bounds`"
        _unbounded(path, context, f"`{name}` takes any number; {fix}")
    else:
        bounds.check_order(bound, path, findings)
    if written.type == "integer" and not bounds.all_whole(bound):
        findings.report(path, "bad-value", "the bounds of an integer are whole numbers")
    own = written.default is not None or written.omitted is not None
    parameter = replace(
        parameter,
        bound=source,
        min=bound.min,
        max=bound.max,
        unit=unit,
        default=written.default if own else bound.default,
    )
    return _enumerated(parameter, written, path, context)


def _check_borrowed(source: str, unit: str | None, path: KeyPath, context: Context) -> None:
    if context.findings.damaged(("bounds", source)):
        context.findings.drop((*path, "bound"))
    theirs = naming.suffix(source, context.units.words)
    if unit and theirs and theirs != unit:
        message = f"`{source}` is in {theirs} and bounds are never converted; use one in {unit}"
        context.findings.report((*path, "bound"), "unit-in-name", message, usable=True)


def _text(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context
) -> Parameter:
    if not (written.values or written.format or written.max_length is not None):
        fix = "give it `max_length`, `values` or a `format`"
        _unbounded(path, context, f"`{parameter.name}` takes any text; {fix}")
    bounds.check_order(Bound(written.min_length, written.max_length), path, context.findings)
    parameter = replace(
        parameter,
        pattern=_pattern(written.pattern, (*path, "pattern"), context),
        format=written.format,
        min_length=written.min_length,
        max_length=written.max_length,
    )
    return _enumerated(parameter, written, path, context)


def _pattern(pattern: str | None, path: KeyPath, context: Context) -> str | None:
    if pattern is None:
        return None
    try:
        return patterns.portable(pattern)
    except patterns.UnportableError as error:
        context.findings.report(path, "bad-value", f"this pattern cannot be used: {error}")
        return None


def _enumerated(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context
) -> Parameter:
    choices = values.choices(written.values, parameter, (*path, "values"), context)
    if not choices:
        return parameter
    # Each value was checked against the other constraints, so the list now says it all.
    return Parameter(
        name=parameter.name,
        type=parameter.type,
        description=parameter.description,
        values=choices,
        unit=parameter.unit,
        default=parameter.default,
        omitted=parameter.omitted,
    )


def _array(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    if written.max_items is None:
        _unbounded(path, context, f"`{parameter.name}` takes any number of items; add `max_items`")
    bounds.check_order(Bound(written.min_items, written.max_items), path, context.findings)
    if written.items is None:
        _lacks(path, context, "an array needs `items`, with their type")
        return parameter
    at = (*path, "items")
    if written.items.default is not None or written.items.omitted is not None:
        context.findings.report(at, "bad-value", "put `default` or `omitted` on the array itself")
    declared = written.items
    if written.unit and not declared.unit:
        declared = declared.model_copy(update={"unit": written.unit})
    items = replace(_resolve(parameter.name, declared, at, context, depth + 1), default=None)
    return replace(parameter, items=items, min_items=written.min_items, max_items=written.max_items)


def _unbounded(path: KeyPath, context: Context, message: str) -> None:
    if not context.findings.incomplete(path):
        context.findings.report(path, "unbounded", message, usable=True)


def _lacks(path: KeyPath, context: Context, message: str) -> None:
    if not context.findings.incomplete(path) and not context.findings.incomplete(
        (*path, "parameters")
    ):
        context.findings.report(path, "missing-key", message)
