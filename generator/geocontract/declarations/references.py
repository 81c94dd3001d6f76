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
from geocontract.validation import mismatches, parts, rules


@dataclass(frozen=True)
class Ref:
    path: str
    text: str
    is_place: bool
    """Whether it stands for a region, and so must have a geometry."""
    layers: tuple[str, ...] = ()
    """Those that it may name. Empty for any."""

    def of_another_layer(self) -> ArgumentRejected:
        advice = f"Give a ref of {wording.choices(self.layers)}, from an earlier answer."
        return rejection(self.path, "unknown_ref", advice)


def check(call: Checks) -> None:
    surface, verdict = call.surface, call.verdict
    for path, expected, value in parts.of(call.tool.arguments, call.tool.defaults | call.sent):
        if verdict.full:
            return
        if path and expected.rules and isinstance(value, dict):
            rules.check_inner(expected, value, path, verdict)
        if expected.role == "bbox" and _has_four_numbers(value):
            from geocontract.validation import geometry  # Loads pyproj.

            geometry.check_bbox(value, path, surface.frames, _areas(surface), verdict)
        elif verdict.errors and not mismatches.fits(expected, value):
            continue
        elif ref := _as_ref(path, expected, value, surface):
            try:
                _check_ref(ref, surface)
            except ArgumentRejected as rejected:
                verdict.reject(**rejected.errors[0])
        elif expected.branch_for(value):
            from geocontract.validation import geometry

            near = geometry.area_meant(value, surface.frames, _areas(surface))
            geometry.check(value, path, surface.frames, near, verdict)


def refs_in(tool: Tool, arguments: dict[str, Any], surface: Surface) -> Iterator[Ref]:
    for path, expected, value in parts.of(tool.arguments, arguments):
        if ref := _as_ref(path, expected, value, surface):
            yield ref


def _as_ref(path: str, expected: Parameter, value: Any, surface: Surface) -> Ref | None:
    if expected.branch_for(value) and value["type"] == REFERENCE:
        return Ref(f"{path}.ref", value["ref"], is_place=True)
    layers = [option.layer for option in expected.options if option.role == "ref"]
    if not layers or not isinstance(value, str):
        return None
    ref = Ref(path, value, False, tuple(filter(None, layers)) if all(layers) else ())
    try:
        _check_ref(ref, surface)
    except ArgumentRejected:
        # Where other text would do, only what reads as a ref is one.
        if any(not other.role and mismatches.fits(other, value) for other in expected.options):
            return None
    return ref


def _check_ref(ref: Ref, surface: Surface) -> None:
    """As far as the spec can tell. The layer of a result is known only when it is planned."""
    try:
        parsed = refs.parse(ref.text, surface, ref.path)
    except ArgumentRejected as rejected:
        raise (ref.of_another_layer() if ref.layers else rejected) from None
    in_layer = isinstance(parsed, refs.LayerRef) and parsed.layer.name in ref.layers
    if ref.layers and not in_layer and not isinstance(parsed, refs.ResultRef):
        raise ref.of_another_layer()


def _has_four_numbers(box: Any) -> bool:
    number = Parameter(name="side", type="number")
    return isinstance(box, dict) and all(mismatches.fits(number, box.get(s)) for s in BBOX_SIDES)


def _areas(surface: Surface) -> list[Area]:
    """Where a shape is expected to lie."""
    if surface.extent:
        return [Area("the expected area", surface.extent)]
    return [Area(layer.name, layer.extent) for layer in surface.layers.values()]
