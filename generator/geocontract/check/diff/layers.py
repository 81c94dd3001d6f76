"""Compares the layers, fields and saved regions of two surfaces."""

from collections.abc import Iterator
from dataclasses import replace

from geocontract.check.diff import change, parameters
from geocontract.check.diff.change import Location
from geocontract.contract import wording
from geocontract.contract.layers import Extent, Field, Layer, Region
from geocontract.geo import extents
from geocontract.spec.diagnostics import Diagnostic
from geocontract.validation import fields, geometry
from geocontract.validation.verdict import Verdict

_SOURCE = ("geometry", "epsg", "id", "label", "file", "file_layer", "table", "geometry_column")


def layer(old: Layer, new: Layer, where: Location) -> Iterator[Diagnostic]:
    yield from change.words("description", old.description, new.description, where)
    for key in _SOURCE:
        if (before := getattr(old, key)) != (after := getattr(new, key)):
            yield where.inside(key).change("source-changed", change.went(f"`{key}`", before, after))
    if old.extent != new.extent:
        rule = "extent-moved" if _leaves_behind(old.extent, new.extent) else "extent-changed"
        boxes = (", ".join(map(wording.number, extent)) for extent in (old.extent, new.extent))
        yield where.inside("extent").change(rule, change.went("the extent", *boxes))
    where = where.inside("fields")
    yield from change.keys("field", old.fields, new.fields, where)
    for name, field in old.fields.items():
        if name in new.fields:
            yield from _field(field, new.fields[name], where.inside(name))


def region(old: Region, new: Region, where: Location) -> Iterator[Diagnostic]:
    yield from change.words("description", old.description, new.description, where)
    if old.geometry == new.geometry:
        return
    if _measurable(old) and not _measurable(new):
        yield where.change("region-removed", "it is now too wide to measure distances from")
    yield where.change("region-changed", "the geometry changed")


def _field(old: Field, new: Field, where: Location) -> Iterator[Diagnostic]:
    if old.column and not new.column:
        yield where.change("field-removed", "it is now a measure, which cannot be grouped by")
    elif old.column != new.column:
        yield where.change("source-changed", change.went("the column", old.column, new.column))
    # A type also decides which comparisons and statistics apply, whatever the values are.
    if old.type != new.type and (old.type, new.type) != ("integer", "number"):
        yield where.change("type-changed", change.went("the type", old.type, new.type))
        return
    before, after = (
        replace(fields.operand(field), description=field.description) for field in (old, new)
    )
    yield from parameters.compare(before, after, where)


def _leaves_behind(old: Extent, new: Extent) -> bool:
    """Whether a position of the old extent is so far from the new one that it looks wrong."""
    # Of all longitudes, the one opposite the middle of the new extent is farthest from it.
    opposite = (extents.centre(new)[0] + 360) % 360 - 180
    return any(
        extents.gap_m((lon, lat, lon, lat), new) > geometry.FAR_M
        for lon in (old[0], old[2], *([opposite] if extents.holds(old, opposite, old[1]) else []))
        for lat in (old[1], old[3], min(max(0, old[1]), old[3]))
    )


def _measurable(saved: Region) -> bool:
    verdict = Verdict()
    geometry.check_measurable(saved.geometry, "geometry", verdict)
    return not verdict.errors
