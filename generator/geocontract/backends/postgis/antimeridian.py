"""Shapes that cross the antimeridian are cut in memory, and a statement reads those instead.

One that lies wholly past it, as half do where longitudes run to 360, is only moved, in SQL.
"""

import json
from collections.abc import Mapping

import shapely

from geocontract.backends.postgis.shapes import digest
from geocontract.backends.postgis.statement import literal
from geocontract.contract.layers import Crs
from geocontract.geo import antimeridian
from geocontract.geo.antimeridian import WorldMap


def needs_cut(geometry: str, world: WorldMap) -> str:
    """A test of its box alone, which holds for every shape that is not read as it is stored."""
    return f"""(ST_XMax({geometry}) - ST_XMin({geometry}) > {world.east}
      OR greatest(-ST_XMin({geometry}), ST_XMax({geometry})) > {world.limit}::float8
      OR greatest(-ST_YMin({geometry}), ST_YMax({geometry})) > {world.north}::float8)"""


def suspects(geometry: str, world: WorldMap) -> str:
    """A test for an index, which holds wherever `needs_cut` does."""
    x, y, far = world.east, world.north, 9 * world.east
    boxes = [(0, -y, 0, y), (x, -y, far, y), (-far, -y, -x, y), (-far, y, far, far)]
    boxes.append((-far, -far, far, -y))
    return f"{geometry} && ANY(ARRAY[{', '.join(f'ST_MakeEnvelope{box}' for box in boxes)}])"


def is_past(geometry: str, world: WorldMap) -> str:
    return f"""(ST_XMin({geometry}) >= {world.east} AND ST_XMax({geometry}) <= {2 * world.east}
      AND greatest(-ST_YMin({geometry}), ST_YMax({geometry})) <= {world.north}::float8)"""


def cut_in_memory(wkb: Mapping[str, bytes], system: Crs, *, has_bands: bool) -> dict[str, str]:
    """By digest, those shapes that change, as hex WKB. Most, such as Russia, are cut already."""
    stored = shapely.from_wkb([*wkb.values()], on_invalid="fix")
    pieces = antimeridian.cut_each(stored, system, has_bands=has_bands)
    return {
        key: after.wkb_hex
        for key, before, after in zip(wkb, stored, pieces, strict=True)
        if after is not before
    }


def cut(geometry: str, world: WorldMap, cuts: Mapping[str, str]) -> str:
    """Of a shape that `needs_cut`. It is not yet valid, as its parts may overlap."""
    made = f"({literal(json.dumps(cuts), 'jsonb')} ->> {digest(geometry)})::geometry"
    moved = f"ST_Translate({geometry}, {-2 * world.east}, 0)"
    return f"""CASE WHEN {is_past(geometry, world)} THEN {moved}
      ELSE coalesce(ST_SetSRID({made}, ST_SRID({geometry})), {geometry}) END"""
