"""Turns a built-in tool into an ordinary declaration, fitted to the user's layers and units."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from string import Template
from typing import Any

from geocontract.contract import refs
from geocontract.contract.figures import DATE_PARTS, NUMERIC_PARTS
from geocontract.contract.layers import Field, Layer
from geocontract.contract.parameters import REF_LENGTH
from geocontract.contract.predicates import DIRECTIONS, DISTANCE_PREDICATES, SECTOR_DEG
from geocontract.declarations.registry import BUILT_IN
from geocontract.spec import bounds, document, syntax
from geocontract.spec.context import NAME_LENGTH, Context
from geocontract.validation import fields

_MEANINGS = {
    "intersects": "shares any point",
    "within": "lies wholly inside",
    "contains": "wholly surrounds",
    "disjoint": "shares no point",
    "touches": "meets only at its edge",
    "crosses": "passes through",
    "overlaps": "partly covers",
    "equals": "is the same shape",
    "dwithin": "is within the radius",
    "beyond": "is farther than the radius",
    "nearest": "closest first",
}


LISTED_FIELDS = 40
"""Past so many names, schemas leave the fields to a tool that describes them."""


@cache
def _formats() -> dict[str, Any]:
    source = resources.files("geocontract.declarations").joinpath("built_in.yaml").read_bytes()
    formats: dict[str, Any] = document.parse(source, "built_in.yaml").root.plain()
    return formats


def declarations(spec_format: int = syntax.FORMAT) -> dict[str, Any]:
    """The built-in tools by their default names."""
    tools: dict[str, Any] = _formats()[f"format {spec_format}"]
    return tools


def declaration(operation: str | None, spec_format: int = syntax.FORMAT) -> Any:
    """None if that format has no such tool."""
    return next(
        (t for t in declarations(spec_format).values() if t["operation"] == operation), None
    )


def roles(operation: str) -> dict[str, str]:
    """What each parameter stands for, by paths such as `where[].field`. See the declarations."""

    def walk(path: str, node: dict[str, Any]) -> Iterable[tuple[str, str]]:
        if "role" in node:
            yield path, node["role"]
        if "items" in node:
            yield from walk(f"{path}[]", node["items"])
        for name, member in node.get("parameters", {}).items():
            yield from walk(f"{path}.{name}".lstrip("."), member)

    return dict(walk("", declaration(operation)))


def omitted_with(operation: str, is_kept: Callable[[str], bool], context: Context) -> list[str]:
    """The parameters that mean nothing without one that is not kept."""
    needs = _filled(BUILT_IN[operation].omitted_with, {"radius": context.units.radius_name})
    return [name for name, needed in needs.items() if not is_kept(needed)]


def declare(
    operation: str, layers: list[Layer], predicates: list[str], context: Context
) -> syntax.Tool:
    def names(pick: Callable[[Layer], dict[str, Field]]) -> list[str]:
        return sorted({name for layer in layers for name in pick(layer)})

    every_field = names(lambda layer: layer.fields)
    facts = {
        "layers": [layer.name for layer in layers],
        "fields": every_field,
        "groupable": names(fields.groupable),
        "measurable": names(fields.measurable),
        "numeric": names(fields.numeric),
        "date_parts": list(DATE_PARTS) if any(map(_has_dates, layers)) else [],
        "parts": list(NUMERIC_PARTS) if any(map(_has_dates, layers)) else [],
        "directions": list(DIRECTIONS),
        "sector": SECTOR_DEG,
        "predicates": {name: _MEANINGS[name] for name in predicates},
        "radius": context.units.radius_name,
        "distance": context.units.distance,
        "ref_length": REF_LENGTH,
        "refs": refs.forms(context.spec.regions),
        **_first_page(context),
    }
    describer = _describer(layers, context) if len(every_field) > LISTED_FIELDS else None
    tool = _fitted(_filled(declaration(operation, context.spec.format), facts), describer)
    parameters = tool["parameters"]
    for name in omitted_with(operation, parameters.__contains__, context):
        parameters.pop(name, None)
    if "predicate" in parameters and not set(predicates) & set(DISTANCE_PREDICATES):
        del parameters[context.units.radius_name]
    rules = list(_offered(tool.get("rules", []), predicates, parameters))
    return syntax.Tool.model_validate(tool | {"parameters": parameters, "rules": rules})


def paging(context: Context) -> dict[str, syntax.Parameter]:
    """The parameters by which the built-in tools are paged."""
    declared, facts = declaration("find", context.spec.format)["parameters"], _first_page(context)
    return {name: syntax.Parameter.model_validate(_filled(declared[name], facts)) for name in facts}


def _first_page(context: Context) -> dict[str, Any]:
    limit, offset = context.bounds["limit"], context.bounds["offset"]
    return {"limit": bounds.page_size(limit), "offset": offset.default or offset.min}


def _filled(node: Any, facts: dict[str, Any]) -> Any:
    if isinstance(node, dict):
        return {_filled(k, facts): _filled(value, facts) for k, value in node.items()}
    if isinstance(node, list):
        return [_filled(item, facts) for item in node]
    if not isinstance(node, str) or "$" not in node:
        return node
    return facts[node[1:]] if node[1:] in facts else Template(node).substitute(facts)


def _has_dates(layer: Layer) -> bool:
    return any(field.temporal for field in layer.fields.values())


def _describer(layers: list[Layer], context: Context) -> str | None:
    """The name of a tool that lists the fields of all these layers."""
    for name, tool in context.tools.items():
        covers = tool.layers is None or {layer.name for layer in layers} <= set(tool.layers)
        is_usable = covers and not tool.deprecated and "layer" not in tool.omit
        if tool.operation == "describe" and is_usable:
            return name
    return None


def _fitted(node: dict[str, Any], describer: str | None) -> Any:
    """Without the parameters that have nothing to choose from. None if this is one of those."""
    node = dict(node)
    role = node.pop("role", None)
    if "values" in node and not node["values"]:
        return None
    if role == "field" and describer:
        del node["values"]
        pointer = f"{describer} lists the fields."
        node |= {
            "max_length": NAME_LENGTH,
            "description": f"{node.get('description', '')} {pointer}".strip(),
        }
    if "items" in node:
        node["items"] = _fitted(node["items"], describer)
        return node if node["items"] else None
    if "parameters" in node:
        members = {name: _fitted(member, describer) for name, member in node["parameters"].items()}
        if any(not each and "omitted" not in node["parameters"][n] for n, each in members.items()):
            return None
        node["parameters"] = {name: member for name, member in members.items() if member}
    return node


def _offered(rules: list[Any], predicates: list[str], parameters: dict[str, Any]) -> Iterable[Any]:
    for rule in rules:
        offered = [name for name in rule["when"]["predicate"] if name in predicates]
        if offered and (rule.get("require") or rule["forbid"]) in parameters:
            yield rule | {"when": {"predicate": offered}}
