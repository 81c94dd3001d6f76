"""Compares the layers, fields and saved regions of two surfaces."""

from collections.abc import Iterator
from dataclasses import is_dataclass, replace
from functools import reduce
from typing import Any

from geocontract.check.diff import change, parameters
from geocontract.check.diff.change import Location
from geocontract.contract import wording
from geocontract.contract.layers import Extent, Field, Layer, ReadOptions, Region
from geocontract.geo import extents
from geocontract.spec.diagnostics import Diagnostic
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


def layer(old: Layer, new: Layer, where: Location) -> Iterator[Diagnostic]:
    yield from change.words("description", old.description, new.description, where)
    if old.is_spatial and not new.is_spatial:
        yield where.change("layer-removed", "it no longer has a position")
    yield from _source(old, new, where)
    if (apart := set(new.separate_by)) != set(old.separate_by):
        rule = "constraint-relaxed" if apart < set(old.separate_by) else "total-refused"
        keys = (", ".join(each.separate_by) or None for each in (old, new))
        yield where.inside("separate_by").change(rule, change.went("`separate_by`", *keys))
    if old.crs != new.crs:
        key = "crs" if new.crs_definition else "epsg"
        yield where.inside(key).change("source-changed", change.went(f"`{key}`", old.crs, new.crs))
    yield from extent(old.extent, new.extent, where.inside("extent"))
    where = where.inside("fields")
    yield from change.keys("field", old.fields, new.fields, where)
    for name, field in old.fields.items():
        if name in new.fields:
            yield from _field(field, new.fields[name], where.inside(name))


def extent(old: Extent | None, new: Extent | None, where: Location) -> Iterator[Diagnostic]:
    if old != new:
        rule = "extent-moved" if old and new and _leaves_behind(old, new) else "extent-changed"
        boxes = (box and ", ".join(map(wording.number, box)) for box in (old, new))
        yield where.change(rule, change.went("the extent", *boxes))


def region(old: Region, new: Region, where: Location) -> Iterator[Diagnostic]:
    yield from change.words("description", old.description, new.description, where)
    if old.geometry == new.geometry:
        return
    if _measurable(old) and not _measurable(new):
        yield where.change("region-removed", "it is now too wide to measure distances from")
    yield where.change("region-changed", "the geometry changed")


def _source(old: Layer | Field, new: Layer | Field, where: Location) -> Iterator[Diagnostic]:
    before, after = (
        dict(_settings({k: v for k, v in vars(each).items() if k not in _COMPARED_APART}))
        for each in (old, new)
    )
    for path in before | after:
        if (was := before.get(path)) != (now := after.get(path)):
            message = change.went(f"`{path[-1]}`", was, now)
            yield reduce(Location.inside, path, where).change("source-changed", message)


def _settings(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each plain value inside, under the keys that a spec gives it."""
    if isinstance(value, ReadOptions):
        path = path[:-1]
    if not (isinstance(value, dict) or is_dataclass(value)):
        yield (
            path,
            sorted(value) if isinstance(value, tuple) and "located_by" not in path else value,
        )
        return
    for key, inner in (value if isinstance(value, dict) else vars(value)).items():
        yield from _settings(inner, (*path, _KEYS.get(key, key)))


def _field(old: Field, new: Field, where: Location) -> Iterator[Diagnostic]:
    if old.column and not new.column:
        yield where.change("field-removed", "it is now computed, and cannot be grouped by")
    else:
        yield from _source(old, new, where)
    if old.additive != new.additive:
        rule = "constraint-relaxed" if new.additive else "total-refused"
        yield where.change(rule, f"its sum is {'now allowed' if new.additive else 'refused'}")
    if old.weight != new.weight:
        yield where.change("weight-changed", change.went("`weight`", old.weight, new.weight))
    yield from change.words("listing of its values", old.list_values, new.list_values, where)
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
