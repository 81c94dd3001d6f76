"""Resolves one parameter: its type, bounds, unit, values and what it means to leave it out."""

import math
import re
from dataclasses import replace
from typing import Any

from geocontract.contract import limits, wording
from geocontract.contract.parameters import BBOX_SIDES, REF_LENGTH, REFERENCE, Bound, Parameter
from geocontract.spec import bounds, key_hints, naming, patterns, places, rules, syntax, values
from geocontract.spec.context import NAME_LENGTH, Context, check_name
from geocontract.spec.diagnostics import KeyPath

_NAME = re.compile(rf"[A-Za-z0-9_-]{{1,{NAME_LENGTH}}}")
_TYPED_KEYS = set().union(*syntax.TYPE_KEYS.values())
# The levels of a call that a value takes. Five is for a MultiPolygon.
_LEVELS = {"array": 1, "object": 1, "map": 1, "bbox": 1, "geometry": 5, "region": 5}


def resolve_all(
    written: dict[str, syntax.Parameter], path: KeyPath, context: Context, depth: int = 1
) -> tuple[Parameter, ...]:
    for name in written:
        if not _NAME.fullmatch(name):
            rule = f"at most {NAME_LENGTH} letters, digits and underscores"
            message = f"not every provider takes the name `{wording.echo(name)}`; use {rule}"
            context.findings.report((*path, name), "provider-limit", message)
    return tuple(_resolve(name, p, (*path, name), context, depth) for name, p in written.items())


def resolve_result(written: syntax.Parameter, path: KeyPath, context: Context) -> Parameter:
    return _resolve("result", written, path, replace(context, is_result=True), 0)


def check_types(context: Context) -> None:
    """A type is resolved wherever it is used. This finds the errors of those that never are."""
    # A spec's own type called `place` comes before the built-in one, which is newer.
    reserved = tuple(syntax.TYPE_KEYS.keys() - {"place"})
    for name in context.spec.types:
        check_name(("types", name), context.findings, reserved)
        if name not in context.used_types and name not in reserved:
            with context.findings.ignoring(["unbounded", "unit-in-name"]):
                _named(name, name, ("types", name), replace(context, used_types=set()), 0)


def _resolve(
    name: str, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    findings, kind = context.findings, written.type or "one_of"
    given = {key for key in written.model_fields_set if getattr(written, key) is not None}
    if not _has_known_type(written, path, context):
        return Parameter(name=name, type="any", omitted=written.omitted)
    keys = syntax.TYPE_KEYS.get(kind, set())
    for key in sorted(given & _TYPED_KEYS - keys):
        takes = wording.listing(f"`{key}`" for key in sorted(keys))
        message = f"`{key}` does not apply to type {kind}, which takes {takes}"
        findings.report((*path, key), "bad-value", message)
    if {"default", "omitted"} <= given:
        findings.report((*path, "omitted"), "bad-value", "give `default` or `omitted`, not both")
    if depth + _LEVELS.get(kind, 0) > limits.ARGUMENT_LEVELS:
        message = f"a call may be nested at most {limits.ARGUMENT_LEVELS} levels deep; flatten this"
        findings.report(path, "too-large", message)
        return Parameter(name=name, type="any")

    parameter = _typed(name, written, path, context, depth)
    nullable = written.nullable or parameter.nullable
    default, omitted = parameter.default, parameter.omitted
    if written.model_fields_set & {"default"} or written.omitted:
        default = values.as_typed(written.default, parameter, (*path, "default"), context)
        omitted = written.omitted or ("the same as null" if default is None else None)
    if "default" in written.model_fields_set - given and not nullable:
        message = "null is no value; say what happens in `omitted`, or add `nullable: true`"
        findings.report((*path, "default"), "bad-value", message)
    elif default is not None and parameter.type == "geometry":
        message = "a geometry takes no default; say what happens in `omitted`"
        findings.report((*path, "default"), "bad-value", message)
    example = values.as_typed(written.example, parameter, (*path, "example"), context)
    if not findings.damaged(path):
        values.check(default, parameter, (*path, "default"), context)
        values.check(example, parameter, (*path, "example"), context)
    return replace(
        parameter,
        description=written.description or parameter.description,
        nullable=nullable,
        default=default,
        omitted=omitted,
        example=parameter.example if example is None else example,
    )


def _has_known_type(written: syntax.Parameter, path: KeyPath, context: Context) -> bool:
    findings, kind, known = context.findings, written.type, [*syntax.TYPE_KEYS, *context.spec.types]
    if kind is None and not written.one_of:
        _lacks(path, context, "`type` is required here, or else `one_of`; add it")
    elif kind is not None and written.one_of:
        findings.report((*path, "one_of"), "bad-value", "give `type` or `one_of`, not both")
    elif kind is None or kind in known:
        return True
    else:
        key_hints.report_type(kind, known, (*path, "type"), findings)
    return False


def _typed(
    name: str, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    many = not context.writes if written.many is None else written.many
    match written.type:
        case None:
            return _union(name, written.one_of or [], path, context, depth)
        case "integer" | "number":
            return _number(Parameter(name=name, type=written.type), written, path, context)
        case "string":
            return _text(Parameter(name=name, type="string"), written, path, context)
        case "boolean":
            return Parameter(name=name, type="boolean")
        case "array" | "map":
            collection = Parameter(name=name, type=written.type)
            return _collection(collection, written, path, context, depth)
        case "object":
            return _object(name, written, path, context, depth)
        case "geometry" | "region":
            by_ref = [REFERENCE] if written.type == "region" else []
            if by_ref:
                _check_referents(None, path, context)
            most: Any = None if context.is_result else context.bound(bounds.VERTICES).max
            forms = tuple(dict.fromkeys([*by_ref, *(written.geometries or context.geometries)]))
            return Parameter(
                name=name,
                type="geometry",
                geometries=forms,
                frames=context.frames,
                max_vertices=most,
                many=many or not by_ref,
            )
        case "place" if "place" not in context.spec.types:
            return places.resolve(name, written, context)
        case "ref":
            _check_referents(written.layer, path, context)
            ref = Parameter(name=name, type="string", role="ref", max_length=REF_LENGTH)
            return replace(ref, layer=written.layer, many=many)
        case "bbox":
            sides = (Parameter(name=s, type="number", min=-n, max=n) for s, n in BBOX_SIDES.items())
            return Parameter(name=name, type="object", role="bbox", parameters=tuple(sides))
        case "any":
            _unbounded(path, context, f"`{name}` takes any value; declare its type")
            return Parameter(name=name, type="any", nullable=True)
        case named:
            return _named(name, named, (*path, "type"), context, depth)


def _named(name: str, type_name: str, at: KeyPath, context: Context, depth: int) -> Parameter:
    findings, path = context.findings, ("types", type_name)
    if type_name in context.open_types:
        message = f"`{type_name}` holds itself, and not every provider takes recursion; flatten it"
        findings.report(at, "bad-value", message)
    elif len(context.open_types) > limits.SPEC_LEVELS or next(context.uses) > limits.TYPE_USES:
        message = f"types may be used at most {limits.TYPE_USES:,} times, those inside others too"
        findings.report(("types",), "too-large", f"{message}, and {limits.SPEC_LEVELS} deep")
        findings.drop(at)
    else:
        context.used_types.add(type_name)
        written = context.spec.types[type_name]
        inner = replace(context, open_types=(*context.open_types, type_name))
        parameter = _resolve(name, written, path, inner, depth)
        if findings.damaged(path):
            findings.drop(at)
        return replace(parameter, type_name=type_name)
    return Parameter(name=name, type="any")


def _union(
    name: str, written: list[syntax.Parameter], path: KeyPath, context: Context, depth: int
) -> Parameter:
    options = [
        _part(name, option, (*path, "one_of", index), context, depth)
        for index, option in enumerate(written)
    ]
    return Parameter(
        name=name,
        type="union",
        any_of=tuple(replace(option, nullable=option.type == "any") for option in options),
        nullable=any(option.nullable for option in options),
    )


def _part(
    name: str, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    """An option or an item, which is never left out and bears the name of the whole."""
    if written.default is not None or written.omitted is not None:
        context.findings.report(path, "bad-value", f"put `default` or `omitted` on `{name}` itself")
    return replace(_resolve(name, written, path, context, depth), default=None, omitted=None)


def _object(
    name: str, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    if written.parameters is None:
        _lacks(path, context, "an object needs `parameters`; for keys of any name, use `type: map`")
    members = resolve_all(written.parameters or {}, (*path, "parameters"), context, depth + 1)
    if written.open and not context.is_result:
        context.findings.report((*path, "open"), "bad-value", "only an object of `returns` is open")
    parameter = Parameter(name=name, type="object", parameters=members, open=bool(written.open))
    among = rules.resolve_all(written.rules or [], parameter, path, context)
    return replace(parameter, rules=among)


def _check_referents(layer: str | None, path: KeyPath, context: Context) -> None:
    findings, layers = context.findings, context.spec.layers
    if layer is not None:
        findings.known(layer, layers, ("layers",), (*path, "layer"), "layer")
    elif not (layers or context.spec.regions or places.are_returned(context.spec)):
        if findings.damaged(("layers",)):
            findings.drop((*path, "type"))
        else:
            findings.report(path, "missing-key", "a ref has nothing to name here; add `layers`")


def _number(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context
) -> Parameter:
    name, findings = parameter.name, context.findings
    if written.unit:
        unit = naming.check_unit(name, written.unit, path, context)
    else:
        unit = naming.implied_unit(name, path, context)
    parameter = _with_own_bounds(replace(parameter, unit=unit), written, path, context)
    bound, source = Bound(parameter.min, parameter.max), written.bound
    inline = bound != Bound()
    by_name = "bound" not in written.model_fields_set and not context.is_result
    if by_name and not inline and not written.values:
        names = [path[1], name] if path[:-1] == ("types",) else [name]
        declared = (n for n in names if n in context.bounds or findings.damaged(("bounds", n)))
        source = next(map(str, declared), None)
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
    default = None if context.is_result else bound.default
    parameter = replace(parameter, bound=source, min=bound.min, max=bound.max, default=default)
    return _enumerated(parameter, written, path, context)


def _with_own_bounds(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context
) -> Parameter:
    above, below = written.exclusive_min, written.exclusive_max
    for end, both in {"min": (written.min, above), "max": (written.max, below)}.items():
        if None not in both:
            context.findings.report(
                path, "bad-value", f"give `{end}` or `exclusive_{end}`, not both"
            )
    low, high = written.min if above is None else above, written.max if below is None else below
    if parameter.type == "integer":
        low = low if above is None else math.floor(above) + 1
        return replace(parameter, min=low, max=high if below is None else math.ceil(below) - 1)
    if low is not None and low == high and (above, below) != (None, None):
        context.findings.report(path, "bad-value", "no number lies between these bounds")
    return replace(
        parameter, min=low, max=high, excludes_min=above is not None, excludes_max=below is not None
    )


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
    pattern = _pattern(written.pattern, (*path, "pattern"), context)
    if not (written.values or written.format or written.max_length is not None):
        if written.pattern is None:
            fix = "give it `max_length`, `values` or a `format`"
            _unbounded(path, context, f"`{parameter.name}` takes any text; {fix}")
        elif pattern is not None and not patterns.limits_length(pattern):
            message = f"the pattern of `{parameter.name}` does not limit its length"
            _unbounded(path, context, f"{message}; give it `max_length`")
    bounds.check_order(Bound(written.min_length, written.max_length), path, context.findings)
    parameter = replace(
        parameter,
        pattern=pattern,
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
    name, kind, unit = parameter.name, parameter.type, parameter.unit
    return Parameter(name=name, type=kind, values=choices, unit=unit, default=parameter.default)


def _collection(
    parameter: Parameter, written: syntax.Parameter, path: KeyPath, context: Context, depth: int
) -> Parameter:
    if written.max_items is None:
        _unbounded(path, context, f"`{parameter.name}` takes any number of items; add `max_items`")
    bounds.check_order(Bound(written.min_items, written.max_items), path, context.findings)
    if (declared := written.items) is None:
        _lacks(path, context, f"type {parameter.type} needs `items`, with their type")
        return replace(parameter, type="any")
    if written.unit and not declared.unit:
        declared = declared.model_copy(update={"unit": written.unit})
    items = _part(parameter.name, declared, (*path, "items"), context, depth + 1)
    return replace(parameter, items=items, min_items=written.min_items, max_items=written.max_items)


def _unbounded(path: KeyPath, context: Context, message: str) -> None:
    if not context.is_result and not context.findings.incomplete(path):
        context.findings.report(path, "unbounded", message, usable=True)


def _lacks(path: KeyPath, context: Context, message: str) -> None:
    findings = context.findings
    if not findings.incomplete(path) and not findings.incomplete((*path, "parameters")):
        findings.report(path, "missing-key", message)
