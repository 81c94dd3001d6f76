"""Resolves layers, their fields and saved regions."""

import re
import zoneinfo
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from geocontract.contract import refs, time_zones, wording
from geocontract.contract.layers import (
    LONLAT,
    NUMBER_FORMAT,
    SERIAL_DAYS,
    UNIX_TIMES,
    UTC,
    Crs,
    Extent,
    Field,
    FieldType,
    Layer,
    Region,
)
from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Units
from geocontract.spec import (
    extents,
    key_hints,
    layer_syntax,
    naming,
    prose,
    sources,
    syntax,
    values,
)
from geocontract.spec.context import Context, check_name
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings
from geocontract.validation import expectations, fields, mismatches
from geocontract.validation.verdict import Verdict

RESERVED_LAYERS = (refs.REGION, refs.RESULT)


def reserved_fields(units: Units) -> tuple[str, ...]:
    return "ref", units.distance_name, units.length_name, units.area_name


def resolve(context: Context) -> dict[str, Layer]:
    _check_timezone(context.spec.timezone, context.findings)
    found = {name: _layer(name, written, context) for name, written in context.spec.layers.items()}
    return {name: _located(layer, found, context.findings) for name, layer in found.items()}


def epsg_codes(spec: syntax.Spec) -> list[int]:
    return sorted(crs for layer in spec.layers.values() if isinstance(crs := _crs(layer), int))


def _layer(name: str, written: layer_syntax.Layer, context: Context) -> Layer:
    path, findings, units = ("layers", name), context.findings, context.units
    check_name(path, findings, RESERVED_LAYERS)
    sources.check_geometry_keys(written, path, findings)
    crs, crs_key = _crs(written), (*path, "crs" if written.crs else "epsg")
    check_crs(crs, crs_key, findings)
    extent = _extent(written, crs, crs_key, findings)
    found = {
        n: _field(n, f, written, (*path, "fields", n), context) for n, f in written.fields.items()
    }
    if written.label is not None:
        findings.known(written.label, found, (*path, "fields"), (*path, "label"), "field")
    for key in written.separate_by:
        findings.known(key, found, (*path, "fields"), (*path, "separate_by"), "field")
    measure = {
        "line": (units.length_name, units.distance),
        "polygon": (units.area_name, units.area),
    }
    if written.geometry in measure:
        measure_name, unit = measure[written.geometry]
        found[measure_name] = Field(name=measure_name, type="number", unit=unit)
    if not written.located_by and written.geometry != "none":
        for axis in ("longitude", "latitude"):
            found.setdefault(axis, Field(name=axis, type="number", centroid=axis, unit="deg"))
    return written.into(
        Layer,
        name=name,
        description=prose.fill(written.description, (*path, "description"), context),
        geometry=written.geometry or "point",
        epsg=crs if isinstance(crs, int) else 0,
        crs_definition=crs if isinstance(crs, str) else None,
        extent=extent,
        skips_other_geometries=written.other_geometries == "skip",
        located_by=sources.located_by(written, path, findings),
        joins=sources.joins(written, path, findings),
        fields=found,
        **sources.location(name, written, path, findings),
    )


def _located(layer: Layer, layers: dict[str, Layer], findings: Findings) -> Layer:
    """A located table takes its CRS and extent from the layer that locates it."""
    if not layer.located_by:
        return layer
    name, at = layer.located_by.layer, ("layers", layer.name, "located_by", "layer")
    if not findings.known(name, layers, ("layers",), at, "layer"):
        return layer
    by = layers[name]
    if by.located_by or not by.is_spatial:
        findings.report(at, "bad-value", f"`{name}` has no geometry; name a layer that has")
    read = [each.column for each in by.fields.values() if each.column and not each.join]
    for column in (each for each in layer.located_by.key if each != by.id):
        fields_at, what = ("layers", name, "fields"), f"field of {name} with the column"
        findings.known(column, read, fields_at, (*at[:-1], "key"), what)
    return replace(layer.in_crs(by.crs), extent=by.extent)


def _crs(written: layer_syntax.Layer) -> Crs:
    if written.crs is None:
        return LONLAT if written.epsg is None else written.epsg
    return parsed_crs(written.crs)


def parsed_crs(text: str) -> Crs:
    code = re.fullmatch(r"(?:EPSG:)?([0-9]{1,9})", text.strip(), re.IGNORECASE)
    return int(code[1]) if code else text


def _extent(written: layer_syntax.Layer, crs: Crs, crs_key: KeyPath, findings: Findings) -> Extent:
    at = (*crs_key[:-1], "extent")
    extent = extents.read(written.extent or (-180, -90, 180, 90), at, findings)
    is_usable = extents.is_box(extent) and not findings.damaged(crs_key)
    if is_usable and (misfit := extents.misfit(extent, crs)):
        findings.report(at, "bad-value", misfit)
    return extent


def _field(
    name: str,
    written: layer_syntax.LayerField,
    layer: layer_syntax.Layer,
    path: KeyPath,
    context: Context,
) -> Field:
    check_name(path, context.findings, reserved_fields(context.units))
    bare = _of_type(name, written, path, context)
    if written.join:
        joins = (*path[:2], "joins")
        context.findings.known(written.join, layer.joins, joins, (*path, "from"), "join")
    if written.weight:
        numbers = [
            n for n, f in layer.fields.items() if f.type in ("integer", "number") and n != name
        ]
        context.findings.known(written.weight, numbers, path[:-1], (*path, "weight"), "number")
    if written.format and (problem := _format_problem(written.format, bare)):
        context.findings.report((*path, "format"), "bad-value", problem)
    for key in ("flags", "weight"):
        if getattr(written, key) and not bare.numeric:
            context.findings.report((*path, key), "bad-value", f"only a number has `{key}`")
    listed = values.choices(written.values, fields.operand(bare), (*path, "values"), context)
    return written.into(
        Field,
        name=name,
        type=bare.type,
        type_name=bare.type_name,
        column=written.column or name,
        unit=written.unit and naming.check_unit(name, written.unit, path, context),
        values=listed or bare.values,
        description=prose.fill(written.description, (*path, "description"), context),
        additive=written.additive and not written.weight,
        timezone=context.spec.timezone if bare.temporal else UTC,
    )


def _of_type(name: str, written: layer_syntax.LayerField, path: KeyPath, context: Context) -> Field:
    kind: Any = written.type
    if kind in layer_syntax.FIELD_TYPES:
        return Field(name=name, type=kind)
    findings, at, types = context.findings, (*path, "type"), context.spec.types
    usable = [n for n, t in types.items() if t.values and t.type in layer_syntax.FIELD_TYPES]
    if kind in usable:
        if written.values:
            findings.report((*path, "values"), "bad-value", f"`{kind}` lists them; remove this")
        # Its own errors are reported where it is declared, or used by a parameter.
        bare = Field(name=name, type=cast(FieldType, types[kind].type), type_name=kind)
        where = ("types", kind, "values")
        listed = values.choices(types[kind].values, fields.operand(bare), where, context)
        return replace(bare, values=listed)
    if kind in types:
        problem = "a field's named type is text or a number with `values`"
        findings.report(at, "bad-value", f"`{kind}` is not allowed for `type`; {problem}")
    else:
        key_hints.report_type(kind, [*layer_syntax.FIELD_TYPES, *usable], at, findings)
    findings.drop(path)
    return Field(name=name, type="string")


def _format_problem(pattern: str, field: Field) -> str | None:
    if field.numeric and not NUMBER_FORMAT.fullmatch(pattern):
        return 'the `format` of a number is how the file would spell 1234.5, such as `"1,234.5"`'
    if not (field.numeric or field.temporal):
        return "`format` is for a number, date or datetime; remove it, or change the `type`"
    if field.numeric or pattern in (*UNIX_TIMES, SERIAL_DAYS):
        return None
    sample = datetime(2003, 4, 5).astimezone()
    try:
        if datetime.strptime(sample.strftime(pattern), pattern).year == sample.year:
            return None
    except (ValueError, re.error):
        pass
    return 'this is no `strptime` pattern with a year in it; write, say, `"%d.%m.%Y"`'


def _check_timezone(name: str, findings: Findings) -> None:
    if name == UTC or time_zones.OFFSET.fullmatch(name):
        return
    if name not in (known := zoneinfo.available_timezones()):
        guess = wording.closest(name, known) or "Europe/Berlin"
        message = f"`{wording.echo(name)}` is no IANA time zone; write, say, `{guess}` or `-05:00`"
        findings.report(("timezone",), "bad-value", message)


def check_crs(given: Crs, path: KeyPath, findings: Findings) -> None:
    if given == LONLAT:
        return
    from geocontract.geo import crs  # Loads pyproj.

    if not crs.is_known(given):
        named, what = (f"EPSG:{given}", "code") if isinstance(given, int) else ("this", "text")
        message = f"{named} is not a known geographic or projected CRS; check the {what}"
        findings.report(path, "bad-value", message)


def region(name: str, written: syntax.Region, layers: dict[str, Layer], context: Context) -> Region:
    """A saved region passes the checks of an inline one, against the layer that suits it best."""
    from geocontract.validation import geometry  # Loads pyproj.

    path, findings = ("regions", name), context.findings
    at, shape = (*path, "geometry"), written.geometry.model_dump()
    check_name(path, findings)
    check_crs(shape["epsg"], (*at, "epsg"), findings)
    declared = Parameter(name=name, type="geometry", geometries=(shape["type"],))
    coordinates = declared.branches[shape["type"]].members["coordinates"]
    if not mismatches.fits(coordinates, shape["coordinates"]):
        pattern = expectations.coordinates(shape["type"])
        message = f"a {shape['type']} is {pattern}; a line has 2 positions or more, a ring 4"
        findings.report((*at, "coordinates"), "bad-value", message)
    if not findings.damaged(path) and not findings.damaged(("frames",)):
        valid = [layer for layer in layers.values() if not findings.damaged(("layers", layer.name))]
        verdict = Verdict()
        others = () if findings.damaged(("layers",)) else context.frames
        geometry.check(shape, "geometry", others, valid, verdict)
        for error in verdict.errors:
            findings.report(at, "bad-value", f"{error['code']}: {error['message']}")
    description = prose.fill(written.description, (*path, "description"), context)
    return Region(name=name, geometry=shape, description=description)
