"""Checks and notes that several operations share. Each operation names its own parameters."""

from dataclasses import dataclass
from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.layers import LONLAT, Field, Layer, Region
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import ArgumentRejected
from geocontract.geo import extents
from geocontract.validation import fields
from geocontract.validation.verdict import Verdict

LARGE_RADIUS = 0.4
_ONE_ROW = "This shows one row and hides any others; see matched before treating it as all."


@dataclass(slots=True)
class Checks:
    tool: Tool
    surface: Surface
    sent: dict[str, Any]
    valid: dict[str, Any]
    """The arguments in which nothing is wrong so far, with defaults."""
    verdict: Verdict

    def layer(self, name: str = "layer") -> Layer | None:
        return self.surface.layers.get(self.valid.get(name, ""))

    @property
    def radius(self) -> float | None:
        return self.valid.get(self.surface.units.radius_name)

    def entries(self, name: str) -> list[tuple[str, dict[str, Any]]]:
        """Each is checked even if its neighbours are malformed, so that all errors show at once."""
        items = self.sent.get(name)
        # A list that is too long was rejected without a look at its items.
        if not isinstance(items, list) or self.verdict.rejects(name) or self.verdict.full:
            return []
        return [(f"{name}[{i}]", item) for i, item in enumerate(items) if isinstance(item, dict)]

    def field(self, path: str, name: Any, layer: Layer, usable: dict[str, Field]) -> Field | None:
        return fields.named(name, path, layer, usable, self.verdict)

    def selection(self) -> Layer | None:
        """Check `where` and `among_ref` against `layer`, and return that layer."""
        if layer := self.layer():
            for path, entry in self.entries("where") if "where" in self.sent else ():
                fields.check_condition(entry, path, self.tool, layer, self.surface, self.verdict)
        self.among("among_ref", layer)
        return layer

    def order_by(self, layer: Layer | None) -> None:
        order = self.sent.get("order_by")
        if layer and isinstance(order, dict) and not self.verdict.rejects("order_by"):
            self.field("order_by.field", order.get("field"), layer, layer.fields)

    def among(self, name: str, layer: Layer | None) -> None:
        """A ref that narrows `layer`."""
        if name not in self.valid:
            return
        ref = self._parse(name, self.valid[name])
        same_layer = isinstance(ref, refs.LayerRef) and ref.layer is layer
        if layer and not same_layer and not isinstance(ref, refs.ResultRef):
            self.verdict.reword(name, "unknown_ref", among_advice(layer))

    def place(
        self, path: str, text: str | None, near: Layer | None, *, measured: bool
    ) -> Layer | Region | None:
        """A ref that is compared with the layer `near`. Returns what the spec knows of it."""
        ref = None if text is None else self._parse(path, text)
        if not isinstance(ref, Region):
            return ref.layer if isinstance(ref, refs.LayerRef) else None
        from geocontract.validation import geometry

        if near:
            geometry.note_if_outside(ref.geometry, near, self.verdict)
        if measured:
            geometry.check_measurable(ref.geometry, path, self.verdict)
        return ref

    def region(self, name: str, near: Layer | None, *, measured: bool) -> bool:
        """A ref or an inline geometry. Returns whether it is known to be made of points."""
        region, verdict = self.valid.get(name), self.verdict
        if region and region["type"] == REFERENCE:
            found = self.place(f"{name}.ref", region["ref"], near, measured=measured)
            if isinstance(found, Region):
                return bool(found.geometry["type"].endswith("Point"))
            return found is not None and found.geometry == "point"
        if region and near and region["type"] == "Point" and _lies_in(near, region):
            return True
        if region:
            from geocontract.validation import geometry

            geometry.check(region, name, self.surface.frames, near, verdict)
            if measured and verdict.is_valid(name):
                geometry.check_measurable(region, name, verdict)
            return bool(region["type"].endswith("Point"))
        if near and name in self.sent and "invalid_geometry" in verdict.within(name).values():
            from geocontract.validation import geometry

            geometry.reconsider(self.sent[name], name, self.surface.frames, near, verdict)
        return False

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

    def _parse(self, path: str, text: str) -> refs.LayerRef | refs.ResultRef | Region | None:
        try:
            return refs.parse(text, self.surface, path)
        except ArgumentRejected as rejected:
            self.verdict.reject(**rejected.errors[0])
            return None


def among_advice(layer: Layer) -> str:
    return f"Give the result_ref of an earlier answer about {layer.name} itself."


def _lies_in(layer: Layer, point: dict[str, Any]) -> bool:
    """The commonest region of all, which in lon/lat needs neither numpy nor pyproj."""
    x, y = point["coordinates"][:2]
    if point["epsg"] == LONLAT:
        return extents.holds(layer.extent, x, y)
    from geocontract.geo import crs

    lonlat = crs.locate_plainly(x, y, int(point["epsg"]))
    return lonlat is not None and extents.holds(layer.extent, *lonlat)
