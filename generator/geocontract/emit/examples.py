"""One short worked call for each tool, built from the spec and held to the generated validator."""

from collections.abc import Callable
from typing import Any

from geocontract.contract import refs
from geocontract.contract.layers import Layer
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.emit import samples
from geocontract.errors import ArgumentRejected, FieldError
from geocontract.geo import extents
from geocontract.spec.findings import Findings
from geocontract.spec.tools import key_path
from geocontract.validation.validator import Validator

_RADIUS_M = 250
_Arguments = dict[str, Any]


def worked(
    tool: Tool, surface: Surface, validator: Validator, findings: Findings
) -> _Arguments | None:
    """The arguments of the example, or None after reporting why there can be none."""
    wrong = _wrongly_declared(tool, surface, validator, findings)
    if tool.example is not None:
        example = tool.example
    elif not wrong:
        draft = _DRAFTS[tool.operation](tool, surface) if tool.operation else {}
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


def _layers(tool: Tool, surface: Surface, parameter: str = "layer") -> list[Layer]:
    return [surface.layers[str(name)] for name in tool.arguments.members[parameter].enum]


def _first(layers: list[Layer], wanted: Callable[[Layer], object]) -> Layer:
    return next(filter(wanted, layers), layers[0])


def _coded(layer: Layer) -> tuple[str, Any] | None:
    return next(((f.name, f.values[0].value) for f in layer.fields.values() if f.values), None)


def _predicate(tool: Tool, surface: Surface, *preferred: str) -> _Arguments:
    offered = tool.arguments.members["predicate"].enum
    predicate = next((name for name in preferred if name in offered), offered[0])
    if predicate not in ("dwithin", "beyond"):
        return {"predicate": predicate}
    radius = tool.arguments.members[surface.units.radius_name]
    wanted = float(f"{_RADIUS_M / surface.units.metres:.2g}")
    wanted = samples.within(int(wanted) if wanted.is_integer() else wanted, radius)
    return {"predicate": predicate, radius.name: wanted}


def _find(tool: Tool, surface: Surface) -> _Arguments:
    layer = _first(_layers(tool, surface), _coded)
    if not (coded := _coded(layer)):
        return {"layer": layer.name}
    return {"layer": layer.name, "where": [{"field": coded[0], "op": "eq", "value": coded[1]}]}


def _query(tool: Tool, surface: Surface) -> _Arguments:
    layer = _first(_layers(tool, surface), lambda layer: layer.geometry == "point")
    if surface.regions:
        region = {"type": REFERENCE, "ref": refs.to_region(next(iter(surface.regions)))}
        test = _predicate(tool, surface, "dwithin", "nearest", "intersects")
    else:
        parameter = tool.arguments.members["region"]
        region = samples.geometry(parameter, surface, extents.centre(layer.extent))
        # The middle of an extent may be empty land, where only `nearest` is sure to find something.
        test = _predicate(tool, surface, "nearest", "dwithin", "intersects")
    return {"layer": layer.name, "region": region, **test}


def _measure(tool: Tool, surface: Surface) -> _Arguments:
    layers = list(surface.layers.values())
    target = _first(layers, lambda layer: layer.geometry == "point")
    others = [layer.name for layer in layers if layer is not target]
    origin = [*map(refs.to_region, surface.regions), *others, refs.to_feature(target, 1)][0]
    return {"from_ref": origin, "to_ref": target.name, "rule": "edge"}


def _relate(tool: Tool, surface: Surface) -> _Arguments:
    layers = _layers(tool, surface, "left_layer")
    left = _first(layers, lambda layer: layer.geometry == "point")
    others = [layer for layer in layers if layer is not left] or layers
    right = _first(others, lambda layer: layer.geometry == "polygon")
    meets = ["intersects"] if right.geometry == "polygon" and right is not left else []
    test = _predicate(tool, surface, *meets, "nearest", "dwithin")
    return {"left_layer": left.name, "right_layer": right.name, **test}


def _summarise(tool: Tool, surface: Surface) -> _Arguments:
    layer = _first(_layers(tool, surface), _coded)
    call: _Arguments = {"layer": layer.name}
    if coded := _coded(layer):
        call["group_by"] = coded[0]
    if numeric := [field.name for field in layer.fields.values() if field.numeric and field.unit]:
        call["metrics"] = [{"stat": "mean", "field": numeric[-1]}]
    return call


_DRAFTS = {
    "find": _find,
    "query": _query,
    "measure": _measure,
    "relate": _relate,
    "summarise": _summarise,
}
