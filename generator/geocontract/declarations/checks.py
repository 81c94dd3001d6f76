"""For each built-in tool, its notes, and the checks of shapes that need a geometry library."""

from geocontract.contract.layers import Layer, Region
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.declarations.call_checks import Checks
from geocontract.validation.check_tables import OF_FEATURES

ENDS = ("from_ref", "to_ref")
SIDES = {"left_layer": "left_among_ref", "right_layer": "right_among_ref"}


def find(call: Checks) -> None:
    call.note_limit_of_one()


def query(call: Checks) -> None:
    predicate = call.valid.get("predicate")
    measured = predicate in DISTANCE_PREDICATES
    if call.region("region", call.declared(), measured=measured):
        call.note_within_point()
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
    if (right := call.declared("right_layer")) and right.geometry == "point":
        call.note_within_point()
    call.note_limit_of_one()
    call.note_radius(call.valid.get("predicate") in DISTANCE_PREDICATES)


def summarise(call: Checks) -> None:
    layer, has_radius = call.declared(), call.radius is not None
    zones = call.place("per_ref", call.valid.get("per_ref"), layer, measured=has_radius)
    if layer and layer.geometry == "point" and isinstance(zones, Layer) and not has_radius:
        _note_no_radius(call, "per_ref", zones)
    call.note_limit_of_one()
    call.note_radius(
        "per_ref" in call.sent, "The radius was not used; it applies only with per_ref."
    )


def rank(call: Checks) -> None:
    layer = call.declared()
    for index, figure in enumerate(call.valid.get("figures", ())):
        if "ref" not in figure:
            continue
        path, has_radius = f"figures[{index}]", call.surface.units.radius_name in figure
        stat, predicate = figure["stat"], figure.get("predicate")
        measured = has_radius or stat == "distance" or predicate == "nearest"
        other = call.place(f"{path}.ref", figure["ref"], layer, measured=measured)
        if stat not in OF_FEATURES or predicate == "nearest" or isinstance(other, Region):
            continue
        needs_area = (other and other.geometry == "point") or predicate in ("within", "centre")
        if has_radius and predicate:
            message = f"{path}: the radius takes the predicate's place."
            call.verdict.note("unused_predicate", message)
        elif layer and needs_area and not has_radius:
            _note_no_radius(call, path, layer)


def describe(call: Checks) -> None:
    """Its table of checks says it all."""


def _note_no_radius(call: Checks, path: str, zones: Layer) -> None:
    if zones.geometry != "polygon":
        problem = f"Only what lies exactly on the {zones.geometry}s of {zones.name} counts."
        fix = f"For what is near them, give {call.surface.units.radius_name}."
        call.verdict.note("no_radius", f"{path}: {problem} {fix}")
