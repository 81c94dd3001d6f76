"""Checks the fields that a call names, and the values it compares them with, against one layer."""

from typing import Any

from geocontract import wording
from geocontract.surface import COMPARISONS, Field, Layer, Parameter, Units
from geocontract.validation import faults
from geocontract.validation.formats import FORMATS
from geocontract.validation.verdict import Verdict

_BIGINT = 2**63 - 1


def check(sent: dict[str, Any], layer: Layer, units: Units, verdict: Verdict) -> None:
    """Each entry is checked even if its neighbours are malformed, so all faults show at once."""
    if sent.keys().isdisjoint(("where", "order_by", "group_by", "metrics")):
        return
    for path, condition in _entries(sent, "where", verdict):
        field = _named(condition.get("field"), f"{path}.field", layer, layer.fields, verdict)
        if not field or not verdict.sound(f"{path}.op") or "value" not in condition:
            continue
        # The model knows only what some field takes, and this one may take less.
        closer = verdict if verdict.sound(f"{path}.value") else Verdict()
        _condition(field, condition["op"], condition["value"], path, units, closer)
        if closer is not verdict:
            verdict.refine(f"{path}.value", "wrong_type", closer)
    if isinstance(order := sent.get("order_by"), dict) and not verdict.rejects("order_by"):
        _named(order.get("field"), "order_by.field", layer, layer.fields, verdict)
    if "group_by" in sent:
        _named(sent["group_by"], "group_by", layer, groupable(layer), verdict)
    for path, metric in _entries(sent, "metrics", verdict):
        adds = metric.get("stat") in ("sum", "mean")
        usable = {n: f for n, f in measurable(layer).items() if f.numeric or not adds}
        _named(metric.get("field"), f"{path}.field", layer, usable, verdict)


def groupable(layer: Layer) -> dict[str, Field]:
    return {name: field for name, field in layer.fields.items() if field.column is not None}


def measurable(layer: Layer) -> dict[str, Field]:
    return {name: field for name, field in layer.fields.items() if field.numeric or field.temporal}


def _entries(sent: dict[str, Any], name: str, verdict: Verdict) -> list[tuple[str, Any]]:
    items = sent.get(name)
    # A list that is too long was refused without a look at its items.
    if not isinstance(items, list) or verdict.rejects(name) or verdict.full:
        return []
    return [(f"{name}[{i}]", item) for i, item in enumerate(items) if isinstance(item, dict)]


def _named(
    name: Any, path: str, layer: Layer, usable: dict[str, Field], verdict: Verdict
) -> Field | None:
    if isinstance(name, str) and name in usable and verdict.sound(path):
        return usable[name]
    advice = f"Give {wording.choices(usable)}." if usable else "It has none that can be."
    message = f"Not a field of {layer.name} that can be used here. {advice}"
    # The model's own message lists the fields of every layer, which would mislead.
    verdict.reword(path, "not_in_enum", message)
    return None


def _condition(
    field: Field, op: str, value: Any, path: str, units: Units, verdict: Verdict
) -> None:
    if (op == "matches" and field.type != "string") or (
        op in COMPARISONS and field.type == "boolean"
    ):
        ops = ["eq", "ne", *(() if field.type == "boolean" else COMPARISONS), "in", "is_null"]
        message = f"{field.name} is of type {field.type}. Give {wording.listing(ops)}."
        verdict.reject(f"{path}.op", "not_in_enum", message)
        return
    path = f"{path}.value"
    expected = operand(field, op)
    if op != "in":
        operands = [(path, value)]
    elif isinstance(value, list):
        operands = [(f"{path}[{i}]", item) for i, item in enumerate(value)]
    else:
        array = Parameter(name="value", type="array", items=expected)
        faults.blame(array, value, path, units, verdict)
        return
    for place, item in operands:
        if not verdict.full and not _fits(expected, item):
            faults.blame(expected, item, place, units, verdict)


def operand(field: Field, op: str = "eq") -> Parameter:
    """What `field` may be compared with."""
    if op in ("is_null", "matches"):
        return Parameter(name="value", type="boolean" if op == "is_null" else "string")
    if field.type == "date" or field.type == "datetime":
        shape = "date" if field.type == "date" else "date-time"
        return Parameter(name="value", type="string", format=shape, values=field.values)
    return Parameter(name="value", type=field.type, unit=field.unit, values=field.values)


def _fits(expected: Parameter, value: Any) -> bool:
    if not faults.has_type(expected, value):
        return False
    if expected.values:
        return value in expected.enum
    if expected.format:
        return FORMATS[expected.format].accepts(value)
    return expected.type != "integer" or abs(value) <= _BIGINT
