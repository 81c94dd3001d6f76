"""What can be done with each field of a layer, and why a value does not fit one."""

from dataclasses import replace
from typing import Any, cast

from geocontract.contract.layers import Field, Layer, Region
from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Surface, Units
from geocontract.validation import checker, expectations, mismatches
from geocontract.validation.checker import LIST_OPS, TEXT_FORMATS, TEXT_OPS, Expected
from geocontract.validation.verdict import Verdict


def groupable(layer: Layer) -> dict[str, Field]:
    return {name: field for name, field in layer.fields.items() if field.column is not None}


def measurable(layer: Layer) -> dict[str, Field]:
    """What has a least and a greatest value. A mean of longitudes would be no place."""
    fields = layer.fields.items()
    return {name: f for name, f in fields if (f.numeric or f.temporal) and not f.centroid}


def numeric(layer: Layer) -> dict[str, Field]:
    return {name: field for name, field in measurable(layer).items() if field.numeric}


def catalogue(surface: Surface) -> checker.Catalogue:
    """The layers and saved regions, with the traits that checks ask about."""
    if "catalogue" not in surface.memo:
        surface.memo["catalogue"] = checker.Catalogue(
            layers={name: _layer(layer) for name, layer in surface.layers.items()},
            regions={name: _region(region) for name, region in surface.regions.items()},
        )
    return cast(checker.Catalogue, surface.memo["catalogue"])


def _layer(layer: Layer) -> checker.Layer:
    numbers = numeric(layer)
    uses = {
        "groupable": groupable(layer),
        "measurable": measurable(layer),
        "temporal": [name for name, field in layer.fields.items() if field.temporal],
        "numeric": numbers,
        "additive": [name for name, field in numbers.items() if field.additive],
        "mergeable": [name for name, field in numbers.items() if field.additive or field.weight],
    }
    fields = {
        name: checker.Field(
            " ".join([field.type, *(use for use, names in uses.items() if name in names)]),
            values=[choice.value for choice in field.values] or (),
        )
        for name, field in layer.fields.items()
    }
    kind = layer.geometry if layer.is_spatial else "table"
    return checker.Layer(f"{kind} located" if layer.located_by else kind, fields)


def _region(region: Region) -> checker.Layer:
    kind = region.geometry["type"].lower().removeprefix("multi").removesuffix("string")
    return checker.Layer(f"{kind} region")


def operand(field: Field) -> Parameter:
    """What `field` may be compared with."""
    if field.type == "date" or field.type == "datetime":
        shape = TEXT_FORMATS[field.type]
        return Parameter(name="value", type="string", format=shape, values=field.values)
    return Parameter(name="value", type=field.type, unit=field.unit, values=field.values)


def explain(
    value: Any, expected: Expected, field: Field, declared: Parameter, path: str, units: Units
) -> Verdict:
    """All that is wrong with the value of a condition. `declared` is the schema's own `value`."""
    verdict, each = Verdict(), _capped(_parameter(expected, field), declared)
    array = _capped(Parameter(name="value", type="array", items=each), declared)
    if expected.op not in LIST_OPS:
        items = {path: value}
    elif type(value) is list and mismatches.between(len(value), array.min_items, array.max_items):
        items = {f"{path}[{index}]": item for index, item in enumerate(value)}
    else:
        items, each = {path: value}, array
    for place, item in items.items():
        # Only a number that passes them is told of the limits of a column.
        is_whole = each.type == "integer" and mismatches.has_type(each, item)
        limited = replace(each, min=expected.span[0], max=expected.span[1]) if is_whole else each
        mismatches.reject(limited, item, place, units, verdict)
    if expected.op in TEXT_OPS and expected.problem(value) == "not_in_enum":
        codes = operand(field)
        message = (
            f"{mismatches.meant(codes, value)}{expected.op} reads the codes of {field.name}, and "
            f"none holds this text. Use eq or in with {expectations.kind(codes, units)}."
        )
        verdict.reject(path, "not_in_enum", message)
    return verdict


def _parameter(expected: Expected, field: Field) -> Parameter:
    if expected.op == "is_null":
        return Parameter(name="value", type="boolean")
    if expected.op in TEXT_OPS:
        return Parameter(name="value", type="string")
    if expected.type != field.type:
        return Parameter(name="value", type="integer", min=expected.span[0], max=expected.span[1])
    return operand(field)


def _capped(expected: Parameter, declared: Parameter) -> Parameter:
    """`expected` with the limits that the schema sets on any value of its type."""
    option = declared.option(expected.type)
    if not option or expected.format:
        return expected
    return replace(
        expected,
        max_length=option.max_length,
        min_items=option.min_items,
        max_items=option.max_items,
    )
