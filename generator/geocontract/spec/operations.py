"""Turns a built-in tool into an ordinary declaration, for the user's layers and units."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from importlib import resources
from string import Template
from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.figures import DATE_PARTS, FIGURES, NUMERIC_PARTS, STATS
from geocontract.contract.layers import Field, Layer
from geocontract.contract.parameters import REF_LENGTH
from geocontract.contract.predicates import DIRECTIONS, DISTANCE_PREDICATES, SECTOR_DEG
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
_PASSAGE = re.compile(r"\[([^]]*)\]\((\w+)\)")
_NAMED = 4
"""Past so many, a description speaks of fields or layers by their kind and not by name."""
LISTED_FIELDS = 40
"""Past so many names, schemas leave the fields to a tool that describes them."""


@cache
def declarations() -> dict[str, Any]:
    """The built-in tools by their default names."""
    source = resources.files("geocontract.declarations").joinpath("built_in.yaml").read_bytes()
    tools: dict[str, Any] = document.parse(source, "built_in.yaml").root.plain()
    return tools


def declaration(operation: str | None) -> Any:
    return next(tool for tool in declarations().values() if tool["operation"] == operation)


def roles(operation: str) -> dict[str, str]:
    """What each parameter stands for, by paths such as `where[].field`. See the declarations."""

    def walk(path: str, node: dict[str, Any]) -> Iterator[tuple[str, str]]:
        if "role" in node:
            yield path, node["role"]
        if "items" in node:
            yield from walk(f"{path}[]", node["items"])
        for name, member in node.get("parameters", {}).items():
            yield from walk(f"{path}.{name}".lstrip("."), member)

    return dict(walk("", declaration(operation)))


def with_dependents(operation: str, omit: list[str], context: Context) -> list[str]:
    """`omit`, and the parameters that mean nothing without those."""
    declared = declaration(operation)["parameters"]
    needing = [name for name, each in declared.items() if each.get("needs") in omit]
    return [*omit, *_filled(needing, {"radius": context.units.radius_name})]


def declare(
    operation: str, layers: list[Layer], predicates: list[str], omit: list[str], context: Context
) -> syntax.Tool:
    """It still has the parameters in `omit`, but no description speaks of them."""
    facts = _facts(layers, predicates, context)
    describer = _describer(layers, context) if len(facts["fields"]) > LISTED_FIELDS else None
    present = {*predicates, *filter(facts.get, facts)}
    tool = _pruned(_filled(declaration(operation), facts), present, describer)
    tool["rules"] = list(_offered(tool.get("rules", []), predicates, tool["parameters"]))
    present |= tool["parameters"].keys() - with_dependents(operation, omit, context)
    return syntax.Tool.model_validate(_texts(tool, lambda text: _said(text, present)))


def _facts(layers: list[Layer], predicates: list[str], context: Context) -> dict[str, Any]:
    def names(pick: Callable[[Layer], dict[str, Field]]) -> list[str]:
        return sorted({name for layer in layers for name in pick(layer)})

    every = [field for layer in layers for field in layer.fields.values()]
    numbers = [field for field in every if field.numeric]
    dates, positions = any(f.temporal for f in every), any(layer.is_spatial for layer in layers)
    return {
        "layers": [layer.name for layer in layers],
        "fields": names(lambda layer: layer.fields),
        "groupable": names(fields.groupable),
        "measurable": names(fields.measurable),
        "numeric": names(fields.numeric),
        "rates": _always(_rate, numbers, "or", "a rate, mean or the like"),
        "weighted": _always(_weighted, numbers, "and", "a field by its weight"),
        "separated": _separated([layer for layer in layers if layer.separate_by]),
        "positions": positions,
        "distances": set(predicates) & set(DISTANCE_PREDICATES),
        "dates": dates,
        "times": any(field.type == "datetime" for field in every),
        "date_parts": list(DATE_PARTS) if dates else [],
        "parts": list(NUMERIC_PARTS) if dates else [],
        "stats": list(STATS),
        "figures": list(FIGURES) if positions else ["own"],
        "directions": list(DIRECTIONS),
        "sector": SECTOR_DEG,
        "predicates": {name: _MEANINGS[name] for name in predicates},
        "radius": context.units.radius_name,
        "distance": context.units.distance,
        "ref_length": REF_LENGTH,
        "name_length": NAME_LENGTH,
        "refs": refs.forms(context.spec.regions),
        "rows": max(context.bounds[name].max or 0 for name in ("limit", "offset")),
        **_first_page(context),
    }


def _rate(field: Field) -> str:
    return "" if field.additive else field.name


def _weighted(field: Field) -> str:
    return f"{field.name} by {field.weight}" if field.weight else ""


def _always(say: Callable[[Field], str], among: list[Field], conjunction: str, kind: str) -> str:
    """What there is to `say` of fields, or their `kind` if two of one name would differ."""
    said = {field.name: say(field) for field in among if say(field)}
    if len(said) > _NAMED or any(said.get(field.name, "") != say(field) for field in among):
        return kind
    return wording.listing(sorted(said.values()), conjunction) if said else ""


def _separated(layers: list[Layer]) -> str:
    said = [f"one {wording.listing(each.separate_by, 'and')} of {each.name}" for each in layers]
    return "one year, or the like, of some layers" if len(said) > _NAMED else ", and ".join(said)


def paging(context: Context) -> dict[str, syntax.Parameter]:
    """The parameters by which the built-in tools are paged."""
    declared, facts = declaration("find")["parameters"], _first_page(context)
    return {name: syntax.Parameter.model_validate(_filled(declared[name], facts)) for name in facts}


def _first_page(context: Context) -> dict[str, Any]:
    limit, offset = context.bounds["limit"], context.bounds["offset"]
    return {"limit": bounds.page_size(limit), "offset": offset.default or offset.min}


def _texts(node: Any, change: Callable[[str], Any]) -> Any:
    """With `change` applied to every key and every text."""
    if isinstance(node, dict):
        return {change(key): _texts(value, change) for key, value in node.items()}
    if isinstance(node, list):
        return [_texts(item, change) for item in node]
    return change(node) if isinstance(node, str) else node


def _filled(node: Any, facts: dict[str, Any]) -> Any:
    def filled(text: str) -> Any:
        is_whole = text.startswith("$") and text[1:] in facts
        return facts[text[1:]] if is_whole else Template(text).substitute(facts)

    return _texts(node, filled)


def _said(text: str, present: Collection[str]) -> str:
    return _PASSAGE.sub(lambda found: found[1] if found[2] in present else "", text).strip()


def _describer(layers: list[Layer], context: Context) -> str | None:
    """The name of a tool that lists the fields of all these layers."""
    for name, tool in context.tools.items():
        covers = tool.layers is None or {layer.name for layer in layers} <= set(tool.layers)
        is_usable = covers and not tool.deprecated and "layer" not in tool.omit
        if tool.operation == "describe" and is_usable:
            return name
    return None


def _pruned(node: dict[str, Any], present: set[str], describer: str | None) -> Any:
    """Without the parameters that are of no use here. None if this is one of those."""
    role, needed = node.pop("role", None), node.pop("needs", None)
    if not node.get("values", True) or (needed and needed not in present):
        return None
    if role == "field" and describer:
        del node["values"]
        pointer = f"{describer} lists the fields."
        node |= {
            "max_length": NAME_LENGTH,
            "description": f"{node.get('description', '')} {pointer}".strip(),
        }
    if "items" in node:
        node["items"] = _pruned(node["items"], present, describer)
        return node if node["items"] else None
    members = node.get("parameters", {})
    for name, member in list(members.items()):
        if _pruned(member, present | members.keys(), describer):
            continue
        if not {"omitted", "default"} & member.keys():
            return None
        del members[name]
    return node


def _offered(rules: list[Any], predicates: list[str], parameters: dict[str, Any]) -> Iterator[Any]:
    for rule in rules:
        offered = [name for name in rule["when"]["predicate"] if name in predicates]
        if offered and (rule.get("require") or rule["forbid"]) in parameters:
            yield rule | {"when": {"predicate": offered}}
