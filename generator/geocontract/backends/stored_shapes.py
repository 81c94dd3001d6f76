"""Turns stored geometry into shapes on the earth, and counts the rows that have none to give."""

import numpy as np
import shapely

from geocontract.backends import meshes
from geocontract.backends.checks import KINDS, Facts, RowName
from geocontract.contract.layers import LONLAT, Crs, LayerKind
from geocontract.geo import antimeridian, crs
from geocontract.geo.crs import Array, Floats

_EAST, _NORTH = crs.WORLD_AND_ROUNDING
# Some projections wrap a position that is many times round the earth onto it again.
_FARTHEST_M = 1e8


def points(xy: Floats, system: Crs, facts: Facts, row: RowName) -> Floats:
    """`xy`, changed in place. It is NaN where a row has no geometry."""
    present = ~np.isnan(xy[:, 0])
    impossible = present & ~_possible(xy, system)
    _count_impossible(xy[impossible], impossible, facts, row)
    xy[impossible] = np.nan
    facts.kinds["point"].add(present & ~impossible, row)
    if world := antimeridian.world_map(system):
        past = np.flatnonzero((np.abs(xy) > (world.limit, world.north)).any(axis=1))
        xy[past] = world.wrapped(xy[past])
    return xy


def shapes(wkb: Array, system: Crs, facts: Facts, row: RowName, *, validate: bool = False) -> Array:
    """Flat and cut at the antimeridian, but not yet valid. None where a row has no geometry."""
    with np.errstate(all="ignore"):
        found = shapely.from_wkb(wkb, on_invalid="ignore")
        malformed = wkb.astype(bool) & shapely.is_missing(found)
        found[malformed] = shapely.from_wkb(wkb[malformed], on_invalid="fix")
        impossible = malformed & shapely.is_missing(found)
        is_mesh = impossible.copy()
        is_mesh[impossible] = [meshes.is_one(each) for each in wkb[impossible]]
        facts.meshes.add(is_mesh, row)
        found[shapely.is_empty(found)] = None
        has_more = shapely.has_z(found) | (shapely.get_coordinate_dimension(found) > 2)
        found[has_more] = shapely.force_2d(found[has_more])

        xy, owners = shapely.get_coordinates(found, return_index=True)
        outside = ~_possible(xy, system)
        impossible[owners[outside]] = True
        _count_impossible(xy[outside], impossible & ~is_mesh, facts, row)
        found[impossible] = None
        dimensions = shapely.get_dimensions(found)
        for dimension, kind in enumerate(KINDS):
            facts.kinds[kind].add(dimensions == dimension, row)
        found = antimeridian.cut_each(found, system)
        if validate:
            invalid = (dimensions >= 0) & (malformed | ~shapely.is_valid(found))
            facts.invalid.add(invalid, lambda at: f"{row(at)}: {_fault(found[at], malformed[at])}")
    return found


def are_plain(boxes: Floats, system: Crs, kind: LayerKind) -> Array:
    """Which boxes can hold only shapes that are read where they are stored."""
    found: Array = _possible(boxes[:, :2], system) & _possible(boxes[:, 2:], system)
    if world := antimeridian.world_map(system):
        # Points on both sides of the antimeridian do not cross it.
        each = [boxes[:, [0, 1, 0, 1]], boxes[:, [2, 3, 2, 3]]] if kind == "point" else [boxes]
        found &= ~np.any(list(map(world.is_left, each)), axis=0)
    return found


def are_of_kind(wkb: Array, kind: LayerKind) -> Array:
    with np.errstate(all="ignore"):
        found = shapely.from_wkb(wkb, on_invalid="fix")
    return np.asarray(
        (shapely.get_dimensions(found) == KINDS.index(kind)) & ~shapely.is_empty(found)
    )


def _fault(shape: shapely.Geometry, is_malformed: bool) -> str:
    if is_malformed:
        return "an open ring, or too few positions"
    return str(shapely.is_valid_reason(shape)).replace("[", " at [")


def _count_impossible(xy: Floats, mask: Array, facts: Facts, row: RowName) -> None:
    facts.impossible.add(mask, row)
    if not facts.impossible.values:
        facts.impossible.values = xy[np.isfinite(xy).all(axis=1)][:1].tolist()


def _possible(xy: Floats, system: Crs) -> Array:
    x, y = xy.T
    if crs.is_in_degrees(system):
        return np.asarray((x >= -_EAST) & (x <= 360) & (np.abs(y) <= _NORTH))
    near: Array = np.maximum(np.abs(x), np.abs(y)) < _FARTHEST_M / crs.unit_metres(system)
    if near.any():
        # If a grid over all the positions lies on the earth, each need not be moved to see.
        across, up = (np.linspace(each[near].min(), each[near].max(), 9) for each in (x, y))
        if not _is_on_earth(np.dstack(np.meshgrid(across, up)).reshape(-1, 2), system).all():
            near[near] = _is_on_earth(xy[near], system)
    return near


def _is_on_earth(xy: Floats, system: Crs) -> Array:
    lon, lat = np.abs(crs.transform(xy, system, LONLAT)).T
    return np.asarray((lon <= _EAST) & (lat <= _NORTH))
