"""Values that fit a parameter, and calls that are put together from them."""

import copy
import json
from typing import Any

from geocontract.contract import limits, refs
from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import BBOX_SIDES, REFERENCE, Parameter, nesting
from geocontract.contract.surface import Surface, Tool
from geocontract.geo import extents
from geocontract.validation import mismatches, rules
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
        case "string" if parameter.role == "ref":
            named = [*surface.layers, *map(refs.to_region, surface.regions)]
            name = parameter.layer or named[0]
            return name if parameter.many or name not in surface.layers else f"{name}:1"
        case "string" if parameter.format:
            return FORMATS[parameter.format].sample
        case "string":
            return "text".ljust(_fitting(parameter.min_length or 0, 1), "t")[: parameter.max_length]
        case "array" | "map":
            assert parameter.items
            count = parameter.min_items or min(
                1, 1 if parameter.max_items is None else parameter.max_items
            )
            item = value(parameter.items, surface)
            items = [copy.deepcopy(item) for _ in range(_fitting(count, len(json.dumps(item))))]
            return {f"key{n}": v for n, v in enumerate(items)} if parameter.type == "map" else items
        case "object" if parameter.role == "bbox":
            lon, lat = _somewhere(parameter, surface)
            (west, east), (south, north) = sorted([lon, _beside(lon)]), sorted([lat, _beside(lat)])
            sides = (round(side, 4) for side in (west, south, east, north))
            return dict(zip(BBOX_SIDES, sides, strict=True))
        case "object":
            return completed(parameter, {}, surface)
        case "geometry":
            return geometry(parameter, surface)
        case "union":
            return value(min(parameter.any_of, key=lambda option: option.example is None), surface)
        case "any":
            return "text"


def is_made_up(tool: Tool, example: dict[str, Any]) -> bool:
    """Whether `example` holds text, a number or a shape that the author did not choose."""

    def invented(expected: Parameter, given: Any) -> bool:
        if expected.example is not None or expected.default is not None or expected.values:
            return False
        if expected.any_of:
            return invented(mismatches.closest_option(expected, given) or expected.any_of[0], given)
        if expected.type in ("object", "array"):
            return any(invented(inner, item) for _, inner, item in expected.inside(given))
        return expected.type != "boolean"

    return not tool.operation and tool.example is None and invented(tool.arguments, example)


def _fitting(count: int, each_bytes: int) -> int:
    """A minimum may be more than any call can hold. The example then fails, and says so."""
    return min(count, limits.ARGUMENT_BYTES // each_bytes)


def within(wanted: float, parameter: Parameter) -> float:
    low = wanted if parameter.min is None else max(wanted, parameter.min)
    number = low if parameter.max is None else min(low, parameter.max)
    if mismatches.in_bounds(parameter, number):
        return number
    if parameter.min is None or parameter.max is None:
        return number + 1 if parameter.excludes_min else number - 1
    return (parameter.min + parameter.max) / 2


def geometry(
    parameter: Parameter, surface: Surface, place: tuple[float, float] | None = None
) -> dict[str, Any]:
    """The simplest accepted shape, at `place` or else in the first layer or the first CRS."""
    kind = min((kind for kind in parameter.geometries if kind != REFERENCE), key=nesting)
    epsg = LONLAT if LONLAT in parameter.frames else parameter.frames[0]
    lon, lat = place or _somewhere(parameter, surface)
    corner = [_beside(lon), _beside(lat)]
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


def _beside(degrees: float) -> float:
    return degrees - _SIDE_DEG if degrees > 0 else degrees + _SIDE_DEG


def _somewhere(parameter: Parameter, surface: Surface) -> tuple[float, float]:
    if surface.extent:
        return extents.centre(surface.extent)
    for layer in surface.layers.values():
        if layer.is_spatial:
            return extents.centre(layer.extent)
    for epsg in parameter.frames:
        if epsg != LONLAT:
            from geocontract.geo import crs

            if area := crs.definition(epsg).area_of_use:
                return extents.centre(area.bounds)
    return 10.0, 50.0


def completed(parent: Parameter, given: dict[str, Any], surface: Surface) -> dict[str, Any]:
    """`given` with what the object's schema and rules demand added, in the declared order."""
    members = parent.members
    required = [p for p in parent.parameters if p.required and p.name not in given]
    given = {p.name: value(p, surface) for p in required} | given
    # Meeting one rule can trigger another.
    for rule in parent.rules * len(parent.rules):
        if not rules.applies(rule, parent.defaults | given):
            continue
        needed = list(rule.require)
        if rule.exactly_one_of and not given.keys() & set(rule.exactly_one_of):
            needed.append(min(rule.exactly_one_of, key=lambda n: members[n].example is None))
        given = {name: value(members[name], surface) for name in needed} | given
        given = {name: item for name, item in given.items() if name not in rule.forbid}
    return {name: given[name] for name in members if name in given}
