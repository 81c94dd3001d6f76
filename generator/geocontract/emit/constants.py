"""Every bound and enumeration of a surface, as the named constants of `constants.py`."""

from collections.abc import Iterator
from typing import Any

from geocontract.contract.parameters import BOUND_KEYS
from geocontract.contract.surface import Surface, Tool
from geocontract.emit import identifiers

_Constant = tuple[tuple[str, ...], Any]


def sections(surface: Surface, digest: str) -> dict[str, dict[str, Any]]:
    """Each constant, by its name, under the heading that it belongs to."""
    groups: dict[str, list[_Constant]] = {
        "The tool surface": [
            (("name",), surface.name),
            (("version",), surface.version),
            (("digest",), digest),
            (("tools",), tuple(tool.name for tool in surface.offered)),
            (("layers",), tuple(surface.layers)),
            (("regions",), tuple(surface.regions)),
            (("predicates",), surface.predicates),
            (("frames",), surface.frames),
            (("geometries",), surface.geometries),
            (("distance_unit",), surface.units.distance),
            (("area_unit",), surface.units.area),
        ],
        "Bounds": [
            ((name, fact), value)
            for name, bound in surface.bounds.items()
            for fact, value in vars(bound).items()
        ],
        "Constants": [((name,), value) for name, value in surface.constants.items()],
    }
    for layer in surface.layers.values():
        groups[f"Layer {layer.name}"] = [
            ((layer.name, "epsg"), (layer.epsg or None) if layer.is_spatial else None),
            ((layer.name, "crs"), layer.crs_definition),
            ((layer.name, "extent"), layer.extent if layer.is_spatial else None),
            ((layer.name, "fields"), tuple(layer.fields)),
            *(
                ((layer.name, field.name, "values"), tuple(c.value for c in field.values))
                for field in layer.fields.values()
            ),
        ]
    groups |= {
        f"Tool {tool.name}": list(_of_tool(tool, surface)) for tool in surface.tools.values()
    }

    taken: set[str] = set()
    named: dict[str, dict[str, Any]] = {}
    for heading, constants in groups.items():
        for parts, value in constants:
            if value is not None and value != ():
                name = identifiers.unused(identifiers.constant(*parts), taken, "_")
                taken.add(name)
                named.setdefault(heading, {})[name] = value
    return named


def same_as(named: dict[str, dict[str, Any]]) -> dict[str, str]:
    """For a list of values that an earlier constant has too, the name of that one."""
    first: dict[str, str] = {}
    lists = {n: repr(v) for each in named.values() for n, v in each.items() if type(v) is tuple}
    found = {name: first.setdefault(text, name) for name, text in lists.items()}
    return {name: same for name, same in found.items() if name != same and "_VALUES" in name}


def _of_tool(tool: Tool, surface: Surface) -> Iterator[_Constant]:
    for path, parameter in tool.arguments.walk():
        if tool.operation and "|" in path:
            continue  # The caps on a condition's value only guard the server.
        stem = (tool.name, path.replace("[]", "_item"))
        shared = vars(surface.bounds[parameter.bound]) if parameter.bound else {}
        yield (*stem, "values"), tuple(parameter.enum)
        for fact in BOUND_KEYS:
            value = getattr(parameter, fact)
            if value != shared.get(fact) and not isinstance(value, list | dict):
                yield (*stem, fact), value
