"""Resolves layers, their fields and saved regions."""

from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from geocontract.contract import refs
from geocontract.contract.layers import LONLAT, Extent, Field, Layer, Region
from geocontract.contract.parameters import Parameter, nesting
from geocontract.contract.surface import Units
from geocontract.spec import extents, naming, prose, syntax, values
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings
from geocontract.spec.scope import Scope, check_name
from geocontract.validation import fields

RESERVED_LAYERS = (refs.REGION, refs.RESULT)


def reserved_fields(units: Units) -> tuple[str, ...]:
    return "ref", units.distance_name, units.length_name, units.area_name


def resolve(name: str, written: syntax.Layer, scope: Scope) -> Layer:
    path, findings, units = ("layers", name), scope.findings, scope.units
    check_name(path, findings, RESERVED_LAYERS)
    check_frame(written.epsg, (*path, "epsg"), findings)
    extent = _extent(written, path, findings)
    if written.file and (PurePosixPath(written.file).root or PureWindowsPath(written.file).drive):
        findings.report((*path, "file"), "bad-value", "give a path relative to the data folder")
    found = {n: _field(n, f, (*path, "fields", n), scope) for n, f in written.fields.items()}
    if written.label is not None:
        findings.known(written.label, found, (*path, "fields"), (*path, "label"), "field")
    measure = {
        "line": (units.length_name, units.distance),
        "polygon": (units.area_name, units.area),
    }
    if written.geometry in measure:
        measure_name, unit = measure[written.geometry]
        found[measure_name] = Field(name=measure_name, type="number", unit=unit)
    return Layer(
        name=name,
        description=prose.fill(written.description, (*path, "description"), scope),
        geometry=written.geometry,
        epsg=written.epsg,
        extent=extent,
        id=written.id,
        label=written.label,
        file=written.file,
        file_layer=written.file_layer,
        table=written.table or name,
        geometry_column=written.geometry_column,
        fields=found,
    )


def _extent(written: syntax.Layer, path: KeyPath, findings: Findings) -> Extent:
    west, south, east, north = map(float, written.extent)
    extent, at = (west, south, east, north), (*path, "extent")
    if not extents.is_box(extent):
        findings.report(at, "bad-value", extents.ORDER)
    elif not findings.damaged((*path, "epsg")) and (misfit := extents.misfit(extent, written.epsg)):
        findings.report(at, "bad-value", misfit)
    return extent


def _field(name: str, written: syntax.LayerField, path: KeyPath, scope: Scope) -> Field:
    check_name(path, scope.findings, reserved_fields(scope.units))
    operand = fields.operand(Field(name=name, type=written.type))
    return Field(
        name=name,
        type=written.type,
        column=written.column or name,
        unit=written.unit and naming.check_unit(name, written.unit, path, scope),
        values=values.choices(written.values, operand, (*path, "values"), scope),
        description=prose.fill(written.description, (*path, "description"), scope),
    )


def check_frame(epsg: int, path: KeyPath, findings: Findings) -> None:
    if epsg == LONLAT:
        return
    from geocontract.geo import crs  # Loads pyproj.

    if not crs.is_known(epsg):
        message = f"EPSG:{epsg} is not a known geographic or projected frame; check the code"
        findings.report(path, "bad-value", message)


def region(name: str, written: syntax.Region, layers: dict[str, Layer], scope: Scope) -> Region:
    """A saved region passes the checks of an inline one, against the layer that suits it best."""
    from geocontract.validation import geometry
    from geocontract.validation.verdict import Verdict

    path, findings = ("regions", name), scope.findings
    at, shape = (*path, "geometry"), written.geometry.model_dump()
    check_name(path, findings)
    check_frame(shape["epsg"], (*at, "epsg"), findings)
    declared = Parameter(name=name, type="geometry", geometries=(shape["type"],))
    if not _fits(shape["coordinates"], declared.branches[shape["type"]].members["coordinates"]):
        pattern = "[" * (nesting(shape["type"]) + 1) + "x, y]" + ", ...]" * nesting(shape["type"])
        message = f"a {shape['type']} is {pattern}; a line has 2 positions or more, a ring 4"
        findings.report((*at, "coordinates"), "bad-value", message)
    if not findings.damaged(path) and not findings.damaged(("frames",)):
        sound = [layer for layer in layers.values() if not findings.damaged(("layers", layer.name))]
        verdict = Verdict()
        nearest = geometry.closest_layer(shape, sound)
        others = () if findings.damaged(("layers",)) else scope.frames
        geometry.check(shape, "geometry", others, nearest, verdict)
        for error in verdict.errors:
            findings.report(at, "bad-value", f"{error['code']}: {error['message']}")
    description = prose.fill(written.description, (*path, "description"), scope)
    return Region(name=name, geometry=shape, description=description)


def _fits(value: Any, expected: Parameter) -> bool:
    if expected.items is None:
        return isinstance(value, int | float) and not isinstance(value, bool)
    if not isinstance(value, list):
        return False
    counted = (expected.min_items or 0) <= len(value) <= (expected.max_items or len(value))
    return counted and all(_fits(item, expected.items) for item in value)
