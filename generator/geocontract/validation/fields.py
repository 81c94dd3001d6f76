"""Checks the fields that a call names, and the values it compares them with, against one layer."""

import re
from dataclasses import replace
from typing import Any

from geocontract.contract import wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.parameters import COMPARISONS, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.query import text_patterns
from geocontract.validation import expectations, mismatches
from geocontract.validation.verdict import Verdict

LIST_OPS = ("in", "not_in")
_BIGINT = 2**63 - 1
_OWN_OPERAND = {
    "is_null": Parameter(name="value", type="boolean"),
    **dict.fromkeys(text_patterns.OPS, Parameter(name="value", type="string")),
}


def check_condition(
    entry: dict[str, Any], path: str, tool: Tool, layer: Layer, surface: Surface, verdict: Verdict
) -> None:
    name, hint = entry.get("field"), ""
    if isinstance(name, str) and name not in layer.fields:
        offered = (surface.layers[str(each)] for each in tool.arguments.members["layer"].enum)
        # Small models often pick the right field and the wrong layer.
        if len(holders := [each.name for each in offered if name in each.fields]) == 1:
            hint = f" The layer {holders[0]} has it."
    field = named(name, f"{path}.field", layer, layer.fields, verdict, hint)
    if not field or not verdict.is_valid(f"{path}.op"):
        return
    op, value, at = entry["op"], entry.get("value", mismatches.ABSENT), f"{path}.value"
    if not _applies(op, field):
        ops = [each for each in _declared(tool, "op").enum if _applies(str(each), field)]
        message = f"{field.name} is of type {field.type}. Give {wording.choices(ops)}."
        verdict.reject(f"{path}.op", "not_in_enum", message)
    elif verdict.is_valid(at):
        _operand(field, op, value, None, at, surface, verdict)
    else:
        # The model knows only what some field takes, and this one may take less.
        closer = Verdict()
        _operand(field, op, value, _declared(tool, "value"), at, surface, closer)
        verdict.refine(at, closer)


def _declared(tool: Tool, key: str) -> Parameter:
    return dict(tool.arguments.walk())[f"where[].{key}"]


def _applies(op: str, field: Field) -> bool:
    if op in text_patterns.OPS:
        return field.type == "string"
    return op not in COMPARISONS or field.type != "boolean"


def option_meant(declared: Parameter, entry: dict[str, Any]) -> Parameter:
    """A condition's value may really be text. Only its op can say that it must be an array."""
    return (entry.get("op") in LIST_OPS and _option(declared, "array")) or declared


def groupable(layer: Layer) -> dict[str, Field]:
    return {name: field for name, field in layer.fields.items() if field.column is not None}


def measurable(layer: Layer) -> dict[str, Field]:
    """What has a least and a greatest value. A mean of longitudes would be no place."""
    fields = layer.fields.items()
    return {name: f for name, f in fields if (f.numeric or f.temporal) and not f.centroid}


def numeric(layer: Layer) -> dict[str, Field]:
    return {name: field for name, field in measurable(layer).items() if field.numeric}


def named(
    name: Any, path: str, layer: Layer, usable: dict[str, Field], verdict: Verdict, hint: str = ""
) -> Field | None:
    if isinstance(name, str) and name in usable and verdict.is_valid(path):
        return usable[name]
    advice = f"Give {wording.choices(usable)}." if usable else "It has none that can be."
    message = f"Not a field of {layer.name} that can be used here. {advice}{hint}"
    # The model's own message lists the fields of every layer, which would mislead.
    verdict.reword(path, "not_in_enum", message)
    return None


def _operand(
    field: Field,
    op: str,
    value: Any,
    declared: Parameter | None,
    path: str,
    surface: Surface,
    verdict: Verdict,
) -> None:
    """`declared` is the schema's own `value`, given if the model has not vouched for its limits."""
    expected, units = operand(field, op), surface.units
    if declared:
        expected = _capped(expected, declared)
    if op not in LIST_OPS:
        operands = [(path, value)]
    elif isinstance(value, list) and not (declared and _miscounted(value, declared)):
        operands = [(f"{path}[{i}]", item) for i, item in enumerate(value)]
    else:
        array = Parameter(name="value", type="array", items=expected)
        mismatches.reject(
            _capped(array, declared) if declared else array, value, path, units, verdict
        )
        return
    for place, item in operands:
        is_whole = expected.type == "integer" and mismatches.has_type(expected, item)
        overflows = is_whole and abs(item) > _BIGINT
        limited = replace(expected, min=-_BIGINT, max=_BIGINT) if overflows else expected
        mismatches.reject(limited, item, place, units, verdict)
    searches_codes = op in text_patterns.OPS and field.values and isinstance(value, str)
    if searches_codes and not _in_a_code(op, value, field, surface):
        codes = operand(field)
        message = (
            f"{mismatches.meant(codes, value)}{op} reads the codes of {field.name}, and none "
            f"holds this text. Use eq or in with {expectations.kind(codes, units)}."
        )
        verdict.reject(path, "not_in_enum", message)


def _in_a_code(op: str, text: str, field: Field, surface: Surface) -> bool:
    # One letter may stand for two, so a code can hold text of twice its length and no more.
    codes = [code for c in field.values if 2 * len(code := str(c.value)) >= len(text)]
    # The backends' own pattern knows more spellings, but is slow to compile.
    if not codes or any(code.lower().startswith(text.lower()) for code in codes):
        return bool(codes)
    pattern = text_patterns.pattern(op, text, ignores_accents=surface.ignores_accents)
    return any(re.search(pattern, code) for code in codes)


def _option(declared: Parameter, kind: str) -> Parameter | None:
    return next((option for option in declared.any_of if option.type == kind), None)


def _capped(expected: Parameter, declared: Parameter) -> Parameter:
    """`expected` with the limits that the schema sets on any value of its type."""
    option = _option(declared, expected.type)
    if not option or expected.format:
        return expected
    return replace(
        expected,
        max_length=option.max_length,
        min_items=option.min_items,
        max_items=option.max_items,
    )


def _miscounted(items: list[Any], declared: Parameter) -> bool:
    array = _option(declared, "array")
    return array is not None and not mismatches.between(
        len(items), array.min_items, array.max_items
    )


def operand(field: Field, op: str = "eq") -> Parameter:
    """What `field` may be compared with."""
    if op in _OWN_OPERAND:
        return _OWN_OPERAND[op]
    if field.type == "date" or field.type == "datetime":
        shape = "date" if field.type == "date" else "date-time"
        return Parameter(name="value", type="string", format=shape, values=field.values)
    return Parameter(name="value", type=field.type, unit=field.unit, values=field.values)
