"""For each built-in tool, the errors and notes that its schema cannot express."""

from typing import Any

from geocontract.contract import wording
from geocontract.contract.figures import STATS
from geocontract.contract.layers import Field, Layer, Region
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.call_checks import Checks
from geocontract.validation import fields
from geocontract.validation.verdict import Verdict

NO_DIRECTION = "The rows of {} have no position of their own, so no direction. Leave this out."


ENDS = ("from_ref", "to_ref")


SIDES = {"left_layer": "left_among_ref", "right_layer": "right_among_ref"}


# The keys that a figure must have, by its stat, and those that it may have besides.
_KEYS = {
    "own": ({"field"}, set[str]()),
    "count": ({"ref"}, {"predicate", "radius"}),
    **dict.fromkeys(STATS, ({"ref", "field"}, {"predicate", "radius"})),
    "distance": ({"ref"}, {"radius"}),
    "covered": ({"ref"}, {"radius"}),
}


_OVERALL = ("count", *STATS)


def find(call: Checks) -> None:
    call.order_by(call.selection())
    call.note_limit_of_one()


def query(call: Checks) -> None:
    layer, predicate = call.selection(), call.valid.get("predicate")
    call.order_by(layer)
    measured = predicate in DISTANCE_PREDICATES
    if call.region("region", layer, measured=measured):
        call.note_within_point()
    if layer and layer.located_by and "direction" in call.valid:
        call.verdict.reject("direction", "rule", NO_DIRECTION.format(layer.name))
    if predicate == "nearest" and "order_by" in call.sent and call.valid.get("offset"):
        message = "With nearest, order_by orders the features found. Leave offset out; raise limit."
        call.verdict.reject("offset", "rule", message)
    if predicate == "nearest":
        call.note_limit_of_one("Others may be as near, or nearly; raise limit to see them.")
    else:
        call.note_limit_of_one()
    call.note_radius(measured)


def measure(call: Checks) -> None:
    by_edge = (call.tool.fixed | call.valid).get("rule") == "edge"
    for name in ENDS:
        call.place(name, call.valid.get(name), None, measured=by_edge)


def relate(call: Checks) -> None:
    for layer, among in SIDES.items():
        call.among(among, call.layer(layer))
    if (right := call.layer("right_layer")) and right.geometry == "point":
        call.note_within_point()
    call.note_limit_of_one()
    call.note_radius(call.valid.get("predicate") in DISTANCE_PREDICATES)


def summarise(call: Checks) -> None:
    if layer := call.selection():
        key = None
        if "group_by" in call.sent:
            key = call.field("group_by", call.sent["group_by"], layer, fields.groupable(layer))
        if "date_part" in call.valid:
            _check_date_part(call, key, layer)
        for path, metric in call.entries("metrics"):
            orders = metric.get("stat") not in ("sum", "mean", "median")
            usable = fields.measurable(layer) if orders else fields.numeric(layer)
            call.field(f"{path}.field", metric.get("field"), layer, usable)
    has_radius = call.radius is not None
    zones = call.place("per_ref", call.valid.get("per_ref"), layer, measured=has_radius)
    if layer and layer.geometry == "point" and isinstance(zones, Layer) and not has_radius:
        _note_no_radius("per_ref", zones, call.surface, call.verdict)
    call.note_limit_of_one()
    call.note_radius(
        "per_ref" in call.sent, "The radius was not used; it applies only with per_ref."
    )


def _check_date_part(call: Checks, key: Field | None, layer: Layer) -> None:
    if key and key.type == "date" and call.valid["date_part"] == "hour":
        message = f"{key.name} is a date, with no hour. Give another part."
        call.verdict.reject("date_part", "not_in_enum", message)
    elif not (key and key.temporal) and not call.verdict.rejects("group_by"):
        dates = [name for name, field in layer.fields.items() if field.temporal]
        advised = (
            f"Give {wording.choices(dates)} as group_by" if dates else f"{layer.name} has none"
        )
        call.verdict.reject("date_part", "rule", f"This needs a date to group by. {advised}.")


def rank(call: Checks) -> None:
    layer, verdict, figures = call.selection(), call.verdict, call.entries("figures")
    if layer and "merge_by" in call.sent:
        call.field("merge_by", call.sent["merge_by"], layer, fields.groupable(layer))
    for path, figure in figures:
        if verdict.is_valid(f"{path}.stat"):
            _check_keys(call, path, figure)
        text = figure.get("ref") if verdict.is_valid(f"{path}.ref") else None
        measured = figure.get("stat") == "distance" or call.surface.units.radius_name in figure
        other = call.place(f"{path}.ref", text, layer, measured=measured)
        if layer and verdict.is_valid(f"{path}.stat"):
            check_figure(path, figure, layer, other, call.tool, call.surface, verdict)
    if len(figures) == 2 and "combine" not in call.sent:
        verdict.reject("combine", "rule", "This is required with two figures.")
    if len(figures) == 1 and "combine" in call.sent:
        verdict.reject("combine", "rule", "This must be left out unless there are two figures.")


def _check_keys(call: Checks, path: str, figure: dict[str, Any]) -> None:
    stat, radius = figure["stat"], call.surface.units.radius_name
    required, optional = _KEYS[stat]
    for key, name in {
        "ref": "ref",
        "field": "field",
        "predicate": "predicate",
        "radius": radius,
    }.items():
        if key in required and name not in figure:
            call.verdict.reject(f"{path}.{name}", "rule", f"This is required when stat is {stat}.")
        elif name in figure and key not in required | optional:
            message = f"This must be left out when stat is {stat}."
            call.verdict.reject(f"{path}.{name}", "rule", message)
    if "predicate" in figure and radius in figure:
        call.verdict.note("unused_predicate", f"{path}: the radius takes the predicate's place.")


def check_figure(
    path: str,
    figure: dict[str, Any],
    layer: Layer,
    other: Layer | Region | None,
    tool: Tool,
    surface: Surface,
    verdict: Verdict,
) -> None:
    """`other` is what its ref stands for, or None while that is not known."""
    stat, radius = figure["stat"], surface.units.radius_name
    source = layer if stat == "own" else other
    if isinstance(other, Region) and stat in _OVERALL:
        message = "A saved region has no features to count or total. Give a layer or a result_ref."
        verdict.reject(f"{path}.ref", "unknown_ref", message)
    elif isinstance(source, Layer) and "field" in figure:
        # A ref may name any layer, but only the tool's own layers give up their fields.
        usable = (
            fields.numeric(source) if source.name in tool.arguments.members["layer"].enum else {}
        )
        fields.named(figure["field"], f"{path}.field", source, usable, verdict)
    kind = other.geometry["type"].lower() if isinstance(other, Region) else other and other.geometry
    if stat == "covered" and layer.size is None:
        message = f"The points of {layer.name} have no area or length. Give count or distance."
        verdict.reject(f"{path}.stat", "not_in_enum", message)
    elif stat == "covered" and kind and not kind.endswith("polygon") and radius not in figure:
        message = "This is required when stat is covered and ref is not polygons."
        verdict.reject(f"{path}.{radius}", "rule", message)
    elif stat in _OVERALL and radius not in figure:
        needs_area = kind == "point" or figure.get("predicate", "intersects") != "intersects"
        if needs_area:
            _note_no_radius(path, layer, surface, verdict)


def describe(call: Checks) -> None:
    if "field" in call.sent and "layer" not in call.sent:
        call.verdict.reject("layer", "rule", "This is required with field.")
    elif "field" in call.sent and (layer := call.layer()):
        call.field("field", call.sent["field"], layer, layer.fields)


def _note_no_radius(path: str, zones: Layer, surface: Surface, verdict: Verdict) -> None:
    if zones.geometry != "polygon":
        problem = f"Only what lies exactly on the {zones.geometry}s of {zones.name} counts."
        fix = f"For what is near them, give {surface.units.radius_name}."
        verdict.note("no_radius", f"{path}: {problem} {fix}")
