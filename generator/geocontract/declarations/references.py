"""The refs and shapes in a call of the application's own tool, and their checks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.layers import Area
from geocontract.contract.parameters import BBOX_SIDES, REFERENCE, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.call_checks import Checks
from geocontract.errors import ArgumentRejected, rejection
from geocontract.validation import check_tables, mismatches, parts, rules
from geocontract.validation.checker import ITSELF, MESSAGES


@dataclass(frozen=True)
class Ref:
    path: str
    text: str
    is_place: bool
    """Whether it stands for a region, and so must have a geometry."""
    layers: tuple[str, ...] = ()
    """Those that it may name. Empty for any."""
    many: bool = True
    """Whether it may stand for anything but exactly one feature."""

    def of_another_layer(self) -> ArgumentRejected:
        advice = MESSAGES["other_layer"].format(layers=wording.choices(self.layers))
        return rejection(self.path, "unknown_ref", advice)


def check(call: Checks) -> None:
    surface, verdict = call.surface, call.verdict
    for path, expected, value in parts.of(call.tool.arguments, call.tool.defaults | call.sent):
        if verdict.full:
            return
        if path and expected.rules and isinstance(value, dict):
            rules.check_inner(expected, value, path, verdict)
            rules.add_notes(expected, verdict.valid(expected.defaults | value, path), verdict)
        if expected.role == "bbox" and _has_four_numbers(value):
            from geocontract.validation import geometry  # Loads pyproj.

            geometry.check_bbox(value, path, surface.frames, expected_areas(surface), verdict)
        elif verdict.errors and not mismatches.fits(expected, value):
            continue
        elif ref := _as_ref(path, expected, value, surface):
            call.run_at(ref.path, {ITSELF: ref.text}, check_tables.of_ref(expected))
        elif expected.branch_for(value):
            from geocontract.validation import geometry

            near = geometry.area_meant(value, surface.frames, expected_areas(surface))
            geometry.check(value, path, surface.frames, near, verdict)


def refs_in(tool: Tool, arguments: dict[str, Any], surface: Surface) -> Iterator[Ref]:
    for path, expected, value in parts.of(tool.arguments, arguments):
        if ref := _as_ref(path, expected, value, surface):
            yield ref


def _as_ref(path: str, expected: Parameter, value: Any, surface: Surface) -> Ref | None:
    if expected.branch_for(value) and value["type"] == REFERENCE:
        return Ref(f"{path}.ref", value["ref"], is_place=True, many=expected.many)
    if not isinstance(value, str) or not any(each.role == "ref" for each in expected.options):
        return None
    (check,) = check_tables.of_ref(expected)
    ref = Ref(path, value, False, tuple(check.layers), check.many)
    # Where other text would do, only what reads as a ref is one.
    is_text = any(not each.role and mismatches.fits(each, value) for each in expected.options)
    return None if is_text and not _reads_as(ref, surface) else ref


def _reads_as(ref: Ref, surface: Surface) -> bool:
    try:
        parsed = refs.parse(ref.text, surface, ref.path)
    except ArgumentRejected:
        return False
    in_layer = isinstance(parsed, refs.LayerRef) and parsed.layer.name in ref.layers
    return not ref.layers or in_layer or isinstance(parsed, refs.ResultRef)


def _has_four_numbers(box: Any) -> bool:
    number = Parameter(name="side", type="number")
    return isinstance(box, dict) and all(mismatches.fits(number, box.get(s)) for s in BBOX_SIDES)


def expected_areas(surface: Surface) -> list[Area]:
    """Where a shape is expected to lie."""
    if surface.extent:
        return [Area("the expected area", surface.extent)]
    return [Area(layer.name, layer.extent) for layer in surface.layers.values() if layer.is_spatial]
