"""`type: place`: a geometry that a tool returns, and that a model is shown as a ref."""

from typing import Any, get_args

from geocontract.contract.parameters import Choice, GeometryType, Parameter
from geocontract.contract.surface import Tool
from geocontract.spec import syntax
from geocontract.spec.context import Context


def resolve(name: str, written: syntax.Parameter, context: Context) -> Parameter:
    """The object that the model sees."""
    kinds, units = written.geometries or get_args(GeometryType), context.units
    members = [
        Parameter(name="ref", type="string", description="Give it to other tools as a ref."),
        Parameter(name="geometry", type="string", values=tuple(map(Choice, kinds))),
        Parameter(name="longitude", type="number", description="Of its centroid."),
        Parameter(name="latitude", type="number", description="Of its centroid."),
    ]
    for size, ending in {units.length_name: "LineString", units.area_name: "Polygon"}.items():
        if any(having := [kind.endswith(ending) for kind in kinds]):
            members.append(Parameter(name=size, type="number", omitted=None if all(having) else ""))
    return Parameter(
        name=name, type="object", role="place", type_name="place", parameters=tuple(members)
    )


def check_arguments(tool: Tool, context: Context) -> None:
    for member in tool.parameters:
        if any(each.role == "place" for each in member.parts):
            message = "only `returns` holds a place; a parameter takes its ref as a `region`"
            at = ("tools", tool.name, "parameters", member.name)
            context.findings.report(at, "bad-value", message)


def are_returned(spec: syntax.Spec) -> bool:
    """Whether a ref has something to name even if there are no layers."""
    return "place" not in spec.types and _mentions(spec.model_dump(include={"tools", "types"}))


def _mentions(node: Any) -> bool:
    if isinstance(node, dict):
        return node.get("type") == "place" or any(map(_mentions, node.values()))
    return isinstance(node, list) and any(map(_mentions, node))
