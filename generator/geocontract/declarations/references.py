"""The refs and shapes in a call of the application's own tool, and their checks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from geocontract.contract import refs, wording
from geocontract.contract.layers import Area
from geocontract.contract.parameters import BBOX_SIDES, REFERENCE, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.call_checks import Checks
from geocontract.errors import ArgumentRejected, rejection
from geocontract.validation import check_tables, fields, mismatches, parts, rules
from geocontract.validation.checker import ITSELF, MESSAGES, Checker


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
        elif _is_reference(expected, value):
            call.run_at(path, value, check_tables.of_ref(expected, "ref"))
        elif expected.branch_for(value):
            from geocontract.validation import geometry

            geometry.check(value, path, surface.frames, expected_areas(surface), verdict)
        elif isinstance(value, str):
            call.run_at(path, {ITSELF: value}, check_tables.of_ref(expected))


def refs_in(tool: Tool, arguments: dict[str, Any], surface: Surface) -> Iterator[Ref]:
    """Those of a valid call."""
    for path, expected, value in parts.of(tool.arguments, arguments):
        if _is_reference(expected, value):
            yield Ref(f"{path}.ref", value["ref"], is_place=True, many=expected.many)
        for check in check_tables.of_ref(expected) if isinstance(value, str) else ():
            # Where other text would do, only what reads as a ref is one.
            check.run(reader := Checker(fields.catalogue(surface), {ITSELF: value}))
            if reader.named or re.match(f"(?s){refs.RESULT}:.", value):
                yield Ref(path, value, False, tuple(check.layers), check.many)


def _is_reference(expected: Parameter, value: Any) -> bool:
    return bool(expected.branch_for(value)) and value["type"] == REFERENCE


def _has_four_numbers(box: Any) -> bool:
    number = Parameter(name="side", type="number")
    return isinstance(box, dict) and all(mismatches.fits(number, box.get(s)) for s in BBOX_SIDES)


def expected_areas(surface: Surface) -> list[Area]:
    """Where a shape is expected to lie."""
    if surface.extent:
        return [Area("the expected area", surface.extent)]
    return [Area(layer.name, layer.extent) for layer in surface.layers.values() if layer.is_spatial]
