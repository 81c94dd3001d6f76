"""For each built-in tool, the arguments of a worked call that fits the spec.

A model copies what it is shown, so each must be a question that a person might ask. Where names
give no sign of what the layers hold, it is one that makes sense of any.
"""

import re
from collections.abc import Callable
from typing import Any

from geocontract.contract import refs
from geocontract.contract.layers import Layer
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.geo import extents
from geocontract.validation import fields, samples

_RADIUS_M = 250
_ZONES = re.compile(
    r"(?i)(^|_)(zon(e|ing)|ward|district|neighbou?rhood|tract|count(r?y|r?ie)|region|state|province"
    r"|borough|parish(e)?|municipalit(y|ie)|commune|department)s?($|_)"
)
_PEOPLE = re.compile(r"(?i)(total_)?(people|population|pop|residents|inhabitants)(_(est|total))?")
# A density is per square kilometre or per acre.
_DENSITY_SCALES = {"m2": 1_000_000, "ft2": 43_560}


def _layers(tool: Tool, surface: Surface, parameter: str = "layer") -> list[Layer]:
    """Those that keep rows apart come last, since even their count says little."""
    offered = (surface.layers[str(name)] for name in tool.arguments.members[parameter].enum)
    return sorted(offered, key=lambda layer: bool(layer.separate_by))


def _first(candidates: list[Layer], wanted: Callable[[Layer], object]) -> Layer:
    return next(filter(wanted, candidates), candidates[0])


def _is_point(layer: Layer) -> bool:
    return layer.geometry == "point" and not layer.located_by


def _coded(layer: Layer) -> tuple[str, Any] | None:
    """A field that lists its values, and one of them."""
    return next(((f.name, f.values[0].value) for f in layer.fields.values() if f.values), None)


def _zoned(candidates: list[Layer]) -> tuple[Layer, Layer] | None:
    """A layer of points to count, and one of zones to count them in."""
    zones = [each for each in candidates if each.geometry == "polygon" and _ZONES.search(each.name)]
    if not (zones and any(map(_is_point, candidates))):
        return None
    # Districts have names, where flood zones have classes.
    return _first(candidates, _is_point), _first(zones, lambda each: "name" in (each.label or ""))


def _people(candidates: list[Layer]) -> tuple[Layer, str] | None:
    """A field that counts people and adds up, with its layer."""
    found = (
        (layer, name)
        for layer in candidates
        for name, field in fields.numeric(layer).items()
        if layer.is_spatial and not layer.separate_by and field.additive and _PEOPLE.fullmatch(name)
    )
    return next(found, None)


def _predicate(tool: Tool, surface: Surface, *preferred: str) -> dict[str, Any]:
    offered = tool.arguments.members["predicate"].enum
    chosen = next((name for name in preferred if name in offered), offered[0])
    if chosen not in ("dwithin", "beyond"):
        return {"predicate": chosen}
    radius = tool.arguments.members[surface.units.radius_name]
    wanted = float(f"{_RADIUS_M / surface.units.metres:.2g}")
    wanted = samples.within(int(wanted) if wanted.is_integer() else wanted, radius)
    return {"predicate": chosen, radius.name: wanted}


def find(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = _first(_layers(tool, surface), _coded)
    if not (coded := _coded(layer)):
        return {"layer": layer.name}
    return {"layer": layer.name, "where": [{"field": coded[0], "op": "eq", "value": coded[1]}]}


def query(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = _first(_layers(tool, surface), _is_point)
    if surface.regions:
        region = {"type": REFERENCE, "ref": refs.to_region(next(iter(surface.regions)))}
        test = _predicate(tool, surface, "dwithin", "nearest", "intersects")
    else:
        parameter = tool.arguments.members["region"]
        region = samples.geometry(parameter, surface, extents.centre(layer.extent))
        # The middle of an extent may be empty land, where only `nearest` is sure to find something.
        test = _predicate(tool, surface, "nearest", "dwithin", "intersects")
    return {"layer": layer.name, "region": region, **test}


def measure(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = [layer for layer in surface.layers.values() if layer.is_spatial]
    target = _first(layers, _is_point)
    # Polygons often hold the points, and are then no distance from them.
    layers.sort(key=lambda layer: layer.geometry == "polygon" or bool(layer.located_by))
    others = [layer.name for layer in layers if layer is not target]
    origin = [*map(refs.to_region, surface.regions), *others, refs.to_feature(target, 1)][0]
    return {"from_ref": origin, "to_ref": target.name}


def relate(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = _layers(tool, surface, "left_layer")
    if pair := _zoned(layers):
        test = _predicate(tool, surface, "intersects", "within")
        return {"left_layer": pair[0].name, "right_layer": pair[1].name, **test}
    right = _first(layers, _is_point)
    left = _first(layers, lambda layer: layer is not right)
    test = _predicate(tool, surface, "nearest", "dwithin", "intersects")
    return {"left_layer": left.name, "right_layer": right.name, **test}


def summarise(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers, members = _layers(tool, surface), tool.arguments.members
    people, pair = _people(layers), _zoned(layers)
    if people and pair and people[0] is not pair[1] and members.keys() >= {"metrics", "per_ref"}:
        total = {"stat": "sum", "field": people[1]}
        return {"layer": people[0].name, "per_ref": pair[1].name, "metrics": [total]}
    if pair and "per_ref" in members:
        return {"layer": pair[0].name, "per_ref": pair[1].name}
    layer = _first(layers, _coded)
    return {"layer": layer.name} | ({"group_by": coded[0]} if (coded := _coded(layer)) else {})


def rank(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers, has_scale = _layers(tool, surface), "scale" in tool.arguments.members
    if has_scale and (pair := _zoned(layers)):
        if people := _people(layers):
            base, scale = {"stat": "sum", "ref": people[0].name, "field": people[1]}, 1000
            base = {"stat": "own", "field": people[1]} if people[0] is pair[1] else base
        else:
            base = {"stat": "own", "field": surface.units.area_name}
            scale = _DENSITY_SCALES.get(surface.units.area, 1)
        if people or pair[1].size:
            figures = [{"stat": "count", "ref": pair[0].name}, base]
            call = {"layer": pair[1].name, "figures": figures, "combine": "ratio"}
            return call | ({"scale": scale} if scale > 1 else {})
    placed = [layer for layer in layers if layer.is_spatial]
    numbers = [(layer, field) for layer in layers for field in fields.numeric(layer).values()]
    if numbers and len(placed) < 2:
        layer, field = min(numbers, key=lambda each: (not each[0].is_spatial, not each[1].additive))
        return {"layer": layer.name, "figures": [{"stat": "own", "field": field.name}]}
    target = _first(placed, _is_point)
    layer = _first(placed, lambda each: each is not target)
    return {"layer": layer.name, "figures": [{"stat": "distance", "ref": target.name}]}


def describe(tool: Tool, surface: Surface) -> dict[str, Any]:
    if "layer" not in tool.arguments.members:
        return {}
    layer = _first(_layers(tool, surface), lambda each: each.label)
    return {"layer": layer.name} | ({"field": layer.label} if layer.label else {})
