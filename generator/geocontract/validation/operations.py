"""What the built-in tools ask of a call beyond its schema, and the notes that they give."""

from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.layers import LONLAT, Layer, Region
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import ArgumentRejected
from geocontract.geo import extents
from geocontract.validation import fields
from geocontract.validation.verdict import Verdict

LARGE_RADIUS = 0.4

AMONG = {"among_ref": "layer", "left_among_ref": "left_layer", "right_among_ref": "right_layer"}
"""Each parameter that narrows a layer, and the parameter that names that layer."""


def check(
    tool: Tool, sent: dict[str, Any], trusted: dict[str, Any], surface: Surface, verdict: Verdict
) -> None:
    layer = surface.layers.get(trusted.get("layer", ""))
    if layer:
        fields.check(tool, sent, layer, surface.units, verdict)
    measures = trusted.get("predicate") in DISTANCE_PREDICATES
    radius = trusted.get(surface.units.radius_name)
    for name, text in trusted.items():
        if name in AMONG:
            _among(name, text, surface.layers.get(trusted.get(AMONG[name], "")), surface, verdict)
        elif name.endswith("_ref"):
            measured = radius is not None or trusted.get("rule") == "edge"
            _referent(name, text, layer, measured, surface, verdict)
    pointlike = "right_layer" in trusted and _is_point(surface.layers[trusted["right_layer"]])
    if region := trusted.get("region"):
        if region["type"] == REFERENCE:
            referent = _referent("region.ref", region["ref"], layer, measures, surface, verdict)
            pointlike = _is_point(referent)
        else:
            _inline(region, layer, measures, surface, verdict)
            pointlike = region["type"].endswith("Point")
    elif layer and "region" in sent and "invalid_geometry" in verdict.within("region").values():
        from geocontract.validation import geometry

        geometry.reconsider(sent["region"], "region", surface.frames, layer, verdict)
    if pointlike and trusted.get("predicate") == "within":
        advice = "For features near it use dwithin; for those around it, contains."
        verdict.note("within_point", f"Only a coincident point lies within a point. {advice}")
    if sent.get("limit") == 1:
        advice = "This shows one row and hides any others; see matched before treating it as all."
        if tool.operation == "query" and trusted.get("predicate") == "nearest":
            advice = "Others may be as near, or nearly; raise limit to see them."
        verdict.note("limit_of_one", f"limit is 1. {advice}")
    if radius is not None and tool.operation == "summarise" and "per_ref" not in sent:
        verdict.note("unused_radius", "The radius was not used; it applies only with per_ref.")
    elif radius is not None and "predicate" in trusted and not measures:
        verdict.note("unused_radius", "This predicate does not use the radius; dwithin does.")
    elif radius is not None:
        _note_large_radius(radius, tool, surface, verdict)


def _inline(
    region: dict[str, Any], layer: Layer | None, measures: bool, surface: Surface, verdict: Verdict
) -> None:
    if layer and region["type"] == "Point" and _lies_in(layer, region):
        return
    from geocontract.validation import geometry

    geometry.check(region, "region", surface.frames, layer, verdict)
    if measures and verdict.sound("region"):
        geometry.check_measurable(region, "region", verdict)


def _lies_in(layer: Layer, point: dict[str, Any]) -> bool:
    """The commonest region of all, which in lon/lat needs neither numpy nor pyproj."""
    x, y = point["coordinates"][:2]
    if point["epsg"] == LONLAT:
        return extents.holds(layer.extent, x, y)
    from geocontract.geo import crs

    lonlat = crs.locate_plainly(x, y, int(point["epsg"]))
    return lonlat is not None and extents.holds(layer.extent, *lonlat)


def _parse(
    path: str, text: str, surface: Surface, verdict: Verdict
) -> refs.LayerRef | refs.ResultRef | Region | None:
    try:
        return refs.parse(text, surface, path)
    except ArgumentRejected as rejected:
        verdict.reject(**rejected.errors[0])
        return None


def _referent(
    path: str, text: str, layer: Layer | None, measures: bool, surface: Surface, verdict: Verdict
) -> Layer | Region | None:
    ref = _parse(path, text, surface, verdict)
    if not isinstance(ref, Region):
        return ref.layer if isinstance(ref, refs.LayerRef) else None
    from geocontract.validation import geometry

    if layer:
        geometry.note_if_outside(ref.geometry, layer, verdict)
    if measures:
        geometry.check_measurable(ref.geometry, path, verdict)
    return ref


def _among(path: str, text: str, layer: Layer | None, surface: Surface, verdict: Verdict) -> None:
    ref = _parse(path, text, surface, verdict)
    same_layer = isinstance(ref, refs.LayerRef) and ref.layer is layer
    if layer and not same_layer and not isinstance(ref, refs.ResultRef):
        verdict.reword(path, "unknown_ref", among_advice(layer))


def among_advice(layer: Layer) -> str:
    return f"Give the result_ref of an earlier answer about {layer.name} itself."


def _is_point(referent: Layer | Region | None) -> bool:
    if isinstance(referent, Region):
        return bool(referent.geometry["type"].endswith("Point"))
    return referent is not None and referent.geometry == "point"


def _note_large_radius(radius: float, tool: Tool, surface: Surface, verdict: Verdict) -> None:
    parameter = tool.arguments.members[surface.units.radius_name]
    if parameter.max is not None and radius > LARGE_RADIUS * parameter.max:
        unit = surface.units.words[surface.units.distance]
        message = f"The radius is {wording.number(radius)} {unit}, which is large. Check the unit."
        verdict.note("large_radius", message)
