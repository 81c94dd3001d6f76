"""Compares the layers, fields and saved regions of two surfaces."""

from collections.abc import Iterator
from dataclasses import replace

from geocontract.check.diff import change, parameters
from geocontract.check.diff.change import Change, Spot
from geocontract.contract import wording
from geocontract.contract.layers import Extent, Field, Layer, Region
from geocontract.geo import extents
from geocontract.validation import fields, geometry
from geocontract.validation.verdict import Verdict

_SOURCE = ("geometry", "epsg", "id", "label", "file", "file_layer", "table", "geometry_column")


def layer(old: Layer, new: Layer, spot: Spot) -> Iterator[Change]:
    yield from change.words("description", old.description, new.description, spot)
    for key in _SOURCE:
        if (before := getattr(old, key)) != (after := getattr(new, key)):
            yield Change("source-changed", spot.inside(key), change.went(f"`{key}`", before, after))
    if old.extent != new.extent:
        rule = "extent-moved" if _strands(old.extent, new.extent) else "extent-changed"
        boxes = (", ".join(map(wording.number, extent)) for extent in (old.extent, new.extent))
        yield Change(rule, spot.inside("extent"), change.went("the extent", *boxes))
    spot = spot.inside("fields")
    yield from change.keys("field", old.fields, new.fields, spot)
    for name, field in old.fields.items():
        if name in new.fields:
            yield from _field(field, new.fields[name], spot.inside(name))


def region(old: Region, new: Region, spot: Spot) -> Iterator[Change]:
    yield from change.words("description", old.description, new.description, spot)
    if old.geometry == new.geometry:
        return
    if _measurable(old) and not _measurable(new):
        yield Change("region-removed", spot, "it is now too wide to measure distances from")
    yield Change("region-changed", spot, "the geometry changed")


def _field(old: Field, new: Field, spot: Spot) -> Iterator[Change]:
    if old.column and not new.column:
        yield Change("field-removed", spot, "it is now a measure, which cannot be grouped by")
    elif old.column != new.column:
        yield Change("source-changed", spot, change.went("the column", old.column, new.column))
    # A type also decides which comparisons and statistics apply, whatever the values are.
    if old.type != new.type and (old.type, new.type) != ("integer", "number"):
        yield Change("type-changed", spot, change.went("the type", old.type, new.type))
        return
    before, after = (
        replace(fields.operand(field), description=field.description) for field in (old, new)
    )
    yield from parameters.compare(before, after, spot)


def _strands(old: Extent, new: Extent) -> bool:
    """Whether a position of the old extent is far enough from the new one to be second-guessed."""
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
