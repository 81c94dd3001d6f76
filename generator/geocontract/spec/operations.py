"""Turns a built-in tool into an ordinary declaration, fitted to the user's layers and units."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from string import Template
from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.parameters import REF_LENGTH
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.operations.registry import BUILT_IN
from geocontract.spec import bounds, document, syntax
from geocontract.spec.context import Context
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


@cache
def declarations() -> dict[str, Any]:
    """The built-in tools by their default names."""
    source = resources.files("geocontract.operations").joinpath("declarations.yaml").read_bytes()
    tools: dict[str, Any] = document.parse(source, "declarations.yaml").root.plain()
    return tools


def _template(operation: str | None) -> Any:
    return next(t for t in declarations().values() if t["operation"] == operation)


def parameters_of(operation: str | None) -> list[str]:
    return list(_template(operation)["parameters"])


def roles(operation: str) -> dict[str, str]:
    """What each parameter stands for, by paths such as `where[].field`. See the declarations."""

    def walk(path: str, node: dict[str, Any]) -> Iterable[tuple[str, str]]:
        if "role" in node:
            yield path, node["role"]
        if "items" in node:
            yield from walk(f"{path}[]", node["items"])
        for name, member in node.get("parameters", {}).items():
            yield from walk(f"{path}.{name}".lstrip("."), member)

    return dict(walk("", _template(operation)))


def omitted_with(operation: str, omit: list[str], context: Context) -> list[str]:
    needs = _filled(BUILT_IN[operation].omitted_with, {"radius": context.units.radius_name})
    return [name for name, needed in needs.items() if needed in omit]


def declare(
    operation: str, layers: list[Layer], predicates: list[str], context: Context
) -> syntax.Tool:
    def names(pick: Callable[[Layer], dict[str, Field]]) -> list[str]:
        return sorted({name for layer in layers for name in pick(layer)})

    limit, offset = context.bounds["limit"], context.bounds["offset"]
    forms = ["a layer's name", "a feature's ref", "a result_ref"]
    saved = [refs.to_region(name) for name in context.spec.regions]
    forms += saved if len(saved) <= 3 else [f"a saved region ({refs.to_region('NAME')})"]
    facts = {
        "layers": [layer.name for layer in layers],
        "fields": names(lambda layer: layer.fields),
        "groupable": names(fields.groupable),
        "measurable": names(fields.measurable),
        "predicates": {name: _MEANINGS[name] for name in predicates},
        "radius": context.units.radius_name,
        "distance": context.units.distance,
        "ref_length": REF_LENGTH,
        "refs": wording.listing(forms),
        "limit": bounds.page_size(limit),
        "offset": offset.default or offset.min,
    }
    tool = _filled(_template(operation), facts)
    parameters = {name: p for name, p in tool["parameters"].items() if not _is_empty(p)}
    if "predicate" in parameters and not set(predicates) & set(DISTANCE_PREDICATES):
        del parameters[context.units.radius_name]
    rules = list(_offered(tool.get("rules", []), predicates, parameters))
    return syntax.Tool.model_validate(tool | {"parameters": parameters, "rules": rules})


def _filled(node: Any, facts: dict[str, Any]) -> Any:
    if isinstance(node, dict):
        return {
            _filled(k, facts): _filled(value, facts) for k, value in node.items() if k != "role"
        }
    if isinstance(node, list):
        return [_filled(item, facts) for item in node]
    if not isinstance(node, str) or "$" not in node:
        return node
    return facts[node[1:]] if node[1:] in facts else Template(node).substitute(facts)


def _is_empty(parameter: dict[str, Any]) -> bool:
    inner = [*parameter.get("parameters", {}).values(), *filter(None, [parameter.get("items")])]
    return ("values" in parameter and not parameter["values"]) or any(map(_is_empty, inner))


def _offered(rules: list[Any], predicates: list[str], parameters: dict[str, Any]) -> Iterable[Any]:
    for rule in rules:
        offered = [name for name in rule["when"]["predicate"] if name in predicates]
        if offered and (rule.get("require") or rule["forbid"]) in parameters:
            yield rule | {"when": {"predicate": offered}}
