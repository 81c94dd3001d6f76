"""For each built-in tool, the arguments of a worked call that fits the spec."""

from collections.abc import Callable
from typing import Any

from geocontract.contract import refs
from geocontract.contract.layers import Layer
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.geo import extents
from geocontract.validation import fields, samples

_RADIUS_M = 250


def _layers(tool: Tool, surface: Surface, parameter: str = "layer") -> list[Layer]:
    return [surface.layers[str(name)] for name in tool.arguments.members[parameter].enum]


def first(candidates: list[Layer], wanted: Callable[[Layer], object]) -> Layer:
    return next(filter(wanted, candidates), candidates[0])


def is_point(layer: Layer) -> bool:
    return layer.geometry == "point"


def is_polygon(layer: Layer) -> bool:
    return layer.geometry == "polygon"


def _coded(layer: Layer) -> tuple[str, Any] | None:
    """A field that lists its values, and one of them."""
    return next(((f.name, f.values[0].value) for f in layer.fields.values() if f.values), None)


def zoned(candidates: list[Layer]) -> tuple[Layer, Layer] | None:
    """A layer of things to count, and one of zones to count them in."""
    polygons = [layer for layer in candidates if is_polygon(layer)]
    others = [layer for layer in candidates if not is_polygon(layer)]
    if not (polygons and others):
        return None
    # Districts have names, where parcels and footprints have numbers.
    return first(others, is_point), first(polygons, lambda layer: "name" in (layer.label or ""))


def predicate(tool: Tool, surface: Surface, *preferred: str) -> dict[str, Any]:
    offered = tool.arguments.members["predicate"].enum
    chosen = next((name for name in preferred if name in offered), offered[0])
    if chosen not in ("dwithin", "beyond"):
        return {"predicate": chosen}
    radius = tool.arguments.members[surface.units.radius_name]
    wanted = float(f"{_RADIUS_M / surface.units.metres:.2g}")
    wanted = samples.within(int(wanted) if wanted.is_integer() else wanted, radius)
    return {"predicate": chosen, radius.name: wanted}


def find(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = first(_layers(tool, surface), _coded)
    if not (coded := _coded(layer)):
        return {"layer": layer.name}
    return {"layer": layer.name, "where": [{"field": coded[0], "op": "eq", "value": coded[1]}]}


def query(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = first(_layers(tool, surface), is_point)
    if surface.regions:
        region = {"type": REFERENCE, "ref": refs.to_region(next(iter(surface.regions)))}
        test = predicate(tool, surface, "dwithin", "nearest", "intersects")
    else:
        parameter = tool.arguments.members["region"]
        region = samples.geometry(parameter, surface, extents.centre(layer.extent))
        # The middle of an extent may be empty land, where only `nearest` is sure to find something.
        test = predicate(tool, surface, "nearest", "dwithin", "intersects")
    return {"layer": layer.name, "region": region, **test}


def measure(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = list(surface.layers.values())
    target = first(layers, is_point)
    others = [layer.name for layer in layers if layer is not target]
    origin = [*map(refs.to_region, surface.regions), *others, refs.to_feature(target, 1)][0]
    return {"from_ref": origin, "to_ref": target.name}


def relate(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = _layers(tool, surface, "left_layer")
    left = first(layers, is_point)
    others = [layer for layer in layers if layer is not left] or layers
    right = first(others, is_polygon)
    meets = ["intersects"] if right.geometry == "polygon" and right is not left else []
    test = predicate(tool, surface, *meets, "nearest", "dwithin")
    return {"left_layer": left.name, "right_layer": right.name, **test}


def summarise(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = _layers(tool, surface)
    if "per_ref" in tool.arguments.members and (pair := zoned(layers)):
        return {"layer": pair[0].name, "per_ref": pair[1].name}
    layer = first(layers, _coded)
    call: dict[str, Any] = {"layer": layer.name}
    if coded := _coded(layer):
        call["group_by"] = coded[0]
    if numeric := [name for name, field in fields.numeric(layer).items() if field.unit]:
        call["metrics"] = [{"stat": "mean", "field": numeric[-1]}]
    return call


def rank(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = _layers(tool, surface)
    if (pair := zoned(layers)) and (area := pair[1].size):
        figures = [{"stat": "count", "ref": pair[0].name}, {"stat": "own", "field": area.name}]
        if "combine" in tool.arguments.members:
            return {"layer": pair[1].name, "figures": figures, "combine": "ratio"}
    return {"layer": layers[0].name, "figures": [{"stat": "distance", "ref": layers[-1].name}]}


def describe(tool: Tool, surface: Surface) -> dict[str, Any]:
    if "layer" not in tool.arguments.members:
        return {}
    layer = first(_layers(tool, surface), lambda each: each.label)
    return {"layer": layer.name} | ({"field": layer.label} if layer.label else {})
