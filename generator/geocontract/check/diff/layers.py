"""Compares the layers, fields and saved regions of two surfaces."""

from collections.abc import Iterator
from dataclasses import is_dataclass, replace
from functools import reduce
from typing import Any

from geocontract.check.diff import parameters
from geocontract.check.diff.change import Changes, Location
from geocontract.contract import wording
from geocontract.contract.layers import Extent, Field, Layer, ReadOptions, Region
from geocontract.geo import extents
from geocontract.validation import fields, geometry
from geocontract.validation.verdict import Verdict

# Any other attribute of a layer or field says where its data comes from, or how it is read.
_COMPARED_APART = {
    *("name", "description", "extent", "fields", "epsg", "crs_definition"),
    *("type", "unit", "values", "list_values", "timezone"),
    *("additive", "weight", "separate_by", "type_name"),
}
# The keys of the spec, where an attribute has another name.
_KEYS = {"join": "from", "skips_other_geometries": "other_geometries"}


def layer(old: Layer, new: Layer, where: Location) -> Changes:
    yield from where.words("description", old.description, new.description)
    if old.is_spatial and not new.is_spatial:
        yield where.change("layer-removed", "it no longer has a position")
    yield from _source(old, new, where)
    rule = "constraint-relaxed" if set(new.separate_by) < set(old.separate_by) else "total-refused"
    keys = (", ".join(sorted(each.separate_by)) or None for each in (old, new))
    yield from where.inside("separate_by").value(rule, "`separate_by`", *keys)
    key = "crs" if new.crs_definition else "epsg"
    yield from where.inside(key).value("source-changed", f"`{key}`", old.crs, new.crs)
    yield from extent(old.extent, new.extent, where.inside("extent"))
    yield from where.entries("field", old.fields, new.fields, _field)


def extent(old: Extent | None, new: Extent | None, where: Location) -> Changes:
    rule = "extent-moved" if old and new and _leaves_behind(old, new) else "extent-changed"
    boxes = (box and ", ".join(map(wording.number, box)) for box in (old, new))
    return where.value(rule, "the extent", *boxes)


def region(old: Region, new: Region, where: Location) -> Changes:
    yield from where.words("description", old.description, new.description)
    if old.geometry != new.geometry:
        if _measurable(old) and not _measurable(new):
            yield where.change("region-removed", "it is now too wide to measure distances from")
        yield where.change("region-changed", "the geometry changed")


def _source(old: Layer | Field, new: Layer | Field, where: Location) -> Changes:
    before, after = (
        dict(_settings({k: v for k, v in vars(each).items() if k not in _COMPARED_APART}))
        for each in (old, new)
    )
    for path in before | after:
        inner = reduce(Location.inside, path, where)
        yield from inner.value("source-changed", f"`{path[-1]}`", before.get(path), after.get(path))


def _settings(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each plain value inside, under the keys that a spec gives it."""
    if isinstance(value, ReadOptions):
        path = path[:-1]
    if isinstance(value, dict) or is_dataclass(value):
        for key, inner in (value if isinstance(value, dict) else vars(value)).items():
            yield from _settings(inner, (*path, _KEYS.get(key, key)))
    else:
        # Only the parts of a key are in an order that matters.
        is_set = isinstance(value, tuple) and "located_by" not in path
        yield path, sorted(value) if is_set else value


def _field(old: Field, new: Field, where: Location) -> Changes:
    if old.column and not new.column:
        yield where.change("field-removed", "it is now computed, and cannot be grouped by")
    else:
        yield from _source(old, new, where)
    if old.additive != new.additive:
        rule = "constraint-relaxed" if new.additive else "total-refused"
        yield where.change(rule, f"its sum is {'now allowed' if new.additive else 'refused'}")
    yield from where.value("weight-changed", "`weight`", old.weight, new.weight)
    yield from where.words("listing of its values", old.list_values, new.list_values)
    # A type also decides which comparisons and statistics apply, whatever the values are.
    if old.type != new.type and (old.type, new.type) != ("integer", "number"):
        yield from where.value("type-changed", "the type", old.type, new.type)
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
