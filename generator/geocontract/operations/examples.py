"""Choices from a spec that the worked calls of several operations share."""

from collections.abc import Callable
from typing import Any

from geocontract.contract.layers import Layer
from geocontract.contract.surface import Surface, Tool
from geocontract.validation import samples

_RADIUS_M = 250


def layers(tool: Tool, surface: Surface, parameter: str = "layer") -> list[Layer]:
    return [surface.layers[str(name)] for name in tool.arguments.members[parameter].enum]


def first(candidates: list[Layer], wanted: Callable[[Layer], object]) -> Layer:
    return next(filter(wanted, candidates), candidates[0])


def is_point(layer: Layer) -> bool:
    return layer.geometry == "point"


def is_polygon(layer: Layer) -> bool:
    return layer.geometry == "polygon"


def coded(layer: Layer) -> tuple[str, Any] | None:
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
