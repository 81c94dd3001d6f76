"""What the runtime adds to a tool's table of checks: notes, and what needs a geometry library."""

from collections.abc import Mapping
from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.figures import OF_FEATURES
from geocontract.contract.layers import LONLAT, Layer, Region
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.contract.surface import Surface, Tool
from geocontract.geo import extents
from geocontract.validation import fields, mismatches
from geocontract.validation.checker import MESSAGES, Expected
from geocontract.validation.rules import Judge
from geocontract.validation.verdict import Verdict

LARGE_RADIUS = 0.4
_ONE_ROW = "This shows one row and hides any others; see matched before treating it as all."


class Checks(Judge):
    valid: dict[str, Any]
    """The arguments in which the tool's table of checks found nothing wrong, with defaults."""
    results: Mapping[str, Layer] | None = None
    """By the path of its ref, the layer that a result turned out to be of."""

    def __init__(self, tool: Tool, surface: Surface, sent: dict[str, Any], verdict: Verdict):
        Judge.__init__(self, fields.catalogue(surface), sent, verdict)
        self.tool, self.surface = tool, surface

    def layer_of_result(self, key: str) -> str | None:
        layer = self.results.get(self.field(key)) if self.results else None
        return layer.name if layer else None

    def compare(self, key: str, expected: Expected) -> None:
        value, verdict = self.sent.get(key, mismatches.ABSENT), self.verdict
        is_sound = verdict.is_clear or verdict.is_valid(self.field(key))
        if is_sound and not expected.problem(value):
            return
        # The schema knows only what some field takes, and this one may take less.
        field = self.surface.layers[self.named["layer"][0]].fields[self.named["field"][0]]
        declared = dict(self.tool.arguments.walk())[f"where[].{key}"]
        path, units = self.field(key), self.surface.units
        verdict.refine(path, fields.explain(value, expected, field, declared, path, units))

    def declared(self, name: str = "layer") -> Layer | None:
        return self.surface.layers.get(self.valid.get(name, ""))

    @property
    def radius(self) -> float | None:
        return self.valid.get(self.surface.units.radius_name)

    def place(
        self, path: str, text: str | None, near: Layer | None, *, measured: bool
    ) -> Layer | Region | None:
        """A valid ref that is compared with the layer `near`. Returns what the spec knows of it."""
        head, _, name = (text or "").partition(":")
        if head != refs.REGION:
            return self.surface.layers.get(head)
        ref = self.surface.regions[name]
        from geocontract.validation import geometry

        if near:
            geometry.note_if_outside(ref.geometry, near, self.verdict)
        if measured:
            geometry.check_measurable(ref.geometry, path, self.verdict)
        return ref

    def region(self, name: str, near: Layer | None, *, measured: bool) -> bool:
        """A ref or an inline geometry. Returns whether it is known to be made of points."""
        if not (region := self.valid.get(name)):
            is_open = [*self.verdict.within(name).values()] == ["invalid_geometry"]
            if near and is_open and not self.verdict.full:
                from geocontract.validation import geometry

                geometry.reconsider(self.sent[name], name, self.surface.frames, near, self.verdict)
            return False
        if region["type"] == REFERENCE:
            found = self.place(f"{name}.ref", region["ref"], near, measured=measured)
            if isinstance(found, Region):
                return bool(found.geometry["type"].endswith("Point"))
            return found is not None and found.geometry == "point"
        if not (near and region["type"] == "Point" and _lies_in(near, region)):
            from geocontract.validation import geometry

            geometry.check(region, name, self.surface.frames, [near] if near else [], self.verdict)
            if measured and self.verdict.is_valid(name):
                geometry.check_measurable(region, name, self.verdict)
        return bool(region["type"].endswith("Point"))

    def note_within_point(self) -> None:
        if self.valid.get("predicate") == "within":
            advice = "For features near it use dwithin; for those around it, contains."
            message = f"Only a coincident point lies within a point. {advice}"
            self.verdict.note("within_point", message)

    def note_limit_of_one(self, advice: str = _ONE_ROW) -> None:
        if self.sent.get("limit") == 1:
            self.verdict.note("limit_of_one", f"limit is 1. {advice}")

    def note_radius(
        self, is_used: bool, unused: str = "This predicate does not use the radius; dwithin does."
    ) -> None:
        if (radius := self.radius) is None:
            return
        units = self.surface.units
        most = self.tool.arguments.members[units.radius_name].max
        if not is_used:
            self.verdict.note("unused_radius", unused)
        elif most is not None and radius > LARGE_RADIUS * most:
            size = f"{wording.number(radius)} {units.words[units.distance]}"
            self.verdict.note(
                "large_radius", f"The radius is {size}, which is large. Check the unit."
            )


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
    for name in ("from_ref", "to_ref"):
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


def _note_no_radius(call: Checks, path: str, zones: Layer) -> None:
    if zones.geometry != "polygon":
        problem = f"Only what lies exactly on the {zones.geometry}s of {zones.name} counts."
        fix = f"For what is near them, give {call.surface.units.radius_name}."
        call.verdict.note("no_radius", f"{path}: {problem} {fix}")


def among_advice(layer: Layer) -> str:
    return MESSAGES["among"].format(layer=layer.name)


def _lies_in(layer: Layer, point: dict[str, Any]) -> bool:
    """The commonest region of all, which in lon/lat needs neither numpy nor pyproj."""
    x, y = point["coordinates"][:2]
    if point["epsg"] == LONLAT:
        return extents.holds(layer.extent, x, y)
    from geocontract.geo import crs

    lonlat = crs.locate_plainly(x, y, int(point["epsg"]))
    return lonlat is not None and extents.holds(layer.extent, *lonlat)
