"""Values that fit a parameter, and calls that are put together from them."""

import copy
import json
from typing import Any

from geocontract.contract import limits
from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import REFERENCE, Parameter, nesting
from geocontract.contract.surface import Surface, Tool
from geocontract.geo import extents
from geocontract.validation import rules
from geocontract.validation.formats import FORMATS

_SIDE_DEG = 0.01


def value(parameter: Parameter, surface: Surface) -> Any:
    """The author's example, or else the plainest value that fits."""
    for given in (parameter.example, parameter.default, *parameter.enum):
        if given is not None:
            return copy.deepcopy(given)
    match parameter.type:
        case "integer" | "number":
            return within(1, parameter)
        case "boolean":
            return True
        case "string" if parameter.format:
            return FORMATS[parameter.format].sample
        case "string":
            return "text".ljust(_fitting(parameter.min_length or 0, 1), "t")[: parameter.max_length]
        case "array":
            assert parameter.items
            count = parameter.min_items or min(
                1, 1 if parameter.max_items is None else parameter.max_items
            )
            item = value(parameter.items, surface)
            return [copy.deepcopy(item) for _ in range(_fitting(count, len(json.dumps(item))))]
        case "object":
            return {m.name: value(m, surface) for m in parameter.parameters if m.required}
        case "geometry":
            return geometry(parameter, surface)
        case "union":
            return value(parameter.any_of[0], surface)


def _fitting(count: int, each_bytes: int) -> int:
    """A minimum may be more than any call can hold. The example then fails, and says so."""
    return min(count, limits.ARGUMENT_BYTES // each_bytes)


def within(wanted: float, parameter: Parameter) -> float:
    low = wanted if parameter.min is None else max(wanted, parameter.min)
    return low if parameter.max is None else min(low, parameter.max)


def geometry(
    parameter: Parameter, surface: Surface, place: tuple[float, float] | None = None
) -> dict[str, Any]:
    """The simplest accepted shape, at `place` or else in the first layer or the first frame."""
    kind = min((kind for kind in parameter.geometries if kind != REFERENCE), key=nesting)
    epsg = LONLAT if LONLAT in parameter.frames else parameter.frames[0]
    lon, lat = place or _somewhere(parameter, surface)
    corner = [
        lon - _SIDE_DEG if lon > 0 else lon + _SIDE_DEG,
        lat - _SIDE_DEG if lat > 0 else lat + _SIDE_DEG,
    ]
    ring = [
        [round(x, 4), round(y, 4)] for x, y in [(lon, lat), (corner[0], lat), corner, (lon, lat)]
    ]
    if epsg != LONLAT:
        import numpy as np

        from geocontract.geo import crs

        digits = 4 if crs.is_geographic(epsg) else 0
        ring = crs.transform(np.array(ring), LONLAT, epsg).round(digits).tolist()
    shapes = {"Point": ring[0], "LineString": ring[:2], "Polygon": [ring]}
    single = shapes[kind.removeprefix("Multi")]
    return {"type": kind, "coordinates": single if kind in shapes else [single], "epsg": epsg}


def _somewhere(parameter: Parameter, surface: Surface) -> tuple[float, float]:
    for layer in surface.layers.values():
        return extents.centre(layer.extent)
    for epsg in parameter.frames:
        if epsg != LONLAT:
            from geocontract.geo import crs

            if area := crs.definition(epsg).area_of_use:
                return extents.centre(area.bounds)
    return 10.0, 50.0


def completed(tool: Tool, call: dict[str, Any], surface: Surface) -> dict[str, Any]:
    """`call` with what its tool's schema and rules demand added, in the declared order."""
    members = tool.arguments.members
    call = {p.name: value(p, surface) for p in tool.parameters if p.required} | call
    # Meeting one rule can trigger another.
    for rule in tool.rules * len(tool.rules):
        if not rules.applies(rule, tool.defaults | call):
            continue
        needed = list(rule.require)
        if rule.exactly_one_of and not call.keys() & set(rule.exactly_one_of):
            needed.append(min(rule.exactly_one_of, key=lambda n: members[n].example is None))
        call = {name: value(members[name], surface) for name in needed} | call
        call = {name: item for name, item in call.items() if name not in rule.forbid}
    return {name: call[name] for name in members if name in call}
