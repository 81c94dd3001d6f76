"""Wrong calls derived from the spec, each with the field and code that it must get."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import REFERENCE, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.validator import Validator
from geocontract.emit.examples import errors_of
from geocontract.emit.identifiers import unused
from geocontract.errors import RejectionCode
from geocontract.validation import mismatches, samples

# A case is meant to be read, so lengths past this are left to the validator's own tests.
_LONGEST = 64

_Case = tuple[dict[str, Any], str, RejectionCode]


def calls(
    tool: Tool, example: dict[str, Any], surface: Surface, validator: Validator
) -> Iterator[dict[str, Any]]:
    for arguments, field, code in _cases(tool, example, surface):
        got = {error["field"]: error["code"] for error in errors_of(tool, arguments, validator)}
        # The verdict comes from the spec alone. A validator that disagrees is our bug.
        assert got.get(field) == code, f"{tool.name}: {field} got {got}, not {code}"
        yield {"tool": tool.name, "arguments": arguments, "field": field, "code": code}
    for arguments, field, code in _past_the_schema(tool, example, surface):
        # Whether one of these applies depends on the rest of the example.
        got = {error["field"]: error["code"] for error in errors_of(tool, arguments, validator)}
        if got == {field: code}:
            yield {"tool": tool.name, "arguments": arguments, "field": field, "code": code}


def _past_the_schema(tool: Tool, example: dict[str, Any], surface: Surface) -> Iterator[_Case]:
    """Calls that the schema takes: a broken rule, another layer's field, a bad value or shape."""
    members = tool.arguments.members
    for rule in tool.rules:
        call = example | {each.parameter: each.values[0] for each in rule.when if each.values}
        for name in (*rule.require, *rule.exactly_one_of[:1]):
            left_out = (name, *rule.exactly_one_of)
            yield {key: value for key, value in call.items() if key not in left_out}, name, "rule"
        for name in rule.forbid:
            yield call | {name: samples.value(members[name], surface)}, name, "rule"
    if tool.operation and "where" in members:
        own = surface.layers[example["layer"]].fields
        others = (name for layer in surface.layers.values() for name in layer.fields)
        for name in islice((name for name in others if name not in own), 1):
            condition = {"field": name, "op": "is_null", "value": True}
            yield example | {"where": [condition]}, "where[0].field", "not_in_enum"
        for name in islice((name for name, f in own.items() if f.numeric and not f.values), 1):
            condition = {"field": name, "op": "eq", "value": "1"}
            yield example | {"where": [condition]}, "where[0].value", "wrong_type"
    for name, parameter in members.items():
        if REFERENCE in parameter.geometries:
            region = {"type": REFERENCE, "ref": unused("nowhere", surface.layers)}
            yield example | {name: region}, f"{name}.ref", "unknown_ref"
        if "Point" in parameter.geometries and LONLAT in parameter.frames:
            point = {"type": "Point", "coordinates": [200, 100], "epsg": LONLAT}
            yield example | {name: point}, name, "invalid_geometry"
        if "Polygon" in parameter.geometries:
            shape = samples.geometry(replace(parameter, geometries=("Polygon",)), surface)
            ring = shape["coordinates"][0]
            opened = shape | {"coordinates": [[*ring[:-1], [ring[0][0], ring[2][1]]]]}
            yield example | {name: opened}, name, "invalid_geometry"


def _cases(tool: Tool, example: dict[str, Any], surface: Surface) -> Iterator[_Case]:
    extra = unused("unexpected", tool.arguments.members)
    yield example | {extra: True}, extra, "unknown_field"
    for parameter in tool.parameters:
        name = parameter.name
        without = {key: value for key, value in example.items() if key != name}
        if parameter.required:
            yield without, name, "missing"
        for wrong, code in _wrong(parameter, surface):
            yield example | {name: wrong}, name, code
        if (shape := example.get(name)) and parameter.type == "geometry":
            inline = shape if "epsg" in shape else samples.geometry(parameter, surface)
            frameless = {key: value for key, value in inline.items() if key != "epsg"}
            yield example | {name: frameless}, f"{name}.epsg", "missing"


def _wrong(parameter: Parameter, surface: Surface) -> Iterator[tuple[Any, RejectionCode]]:
    if parameter.values:
        yield unused("unlisted", parameter.enum), "not_in_enum"
        return
    if parameter.type in ("integer", "number"):
        yield str(samples.value(parameter, surface)), "wrong_type"
    else:
        mistyped = (v for v in ("text", 0, True, [0]) if not mismatches.has_type(parameter, v))
        for wrong in islice(mistyped, 1):
            yield wrong, "wrong_type"
    ends = (parameter.min, parameter.excludes_min, -1), (parameter.max, parameter.excludes_max, 1)
    for limit, is_excluded, step in ends:
        # At this size a float cannot tell a bound from its neighbour.
        if limit is not None and abs(limit) < 2**52:
            yield limit if is_excluded else round(limit + step, 12), "out_of_range"
    most = parameter.max_items if parameter.items else parameter.max_length
    if parameter.min_length or parameter.min_items:
        yield _of_length(parameter, 0, surface), "bad_length"
    if most is not None and most < _LONGEST:
        yield _of_length(parameter, most + 1, surface), "bad_length"


def _of_length(parameter: Parameter, length: int, surface: Surface) -> Any:
    if not parameter.items:
        return "x" * length
    sized = replace(parameter, min_items=length, max_items=length, example=None, default=None)
    return samples.value(sized, surface)
