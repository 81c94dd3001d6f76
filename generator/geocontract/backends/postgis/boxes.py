"""SQL for what a spatial index is searched with: a box, a circle or a point."""

import math

from geocontract.backends.postgis import shapes
from geocontract.backends.postgis.measures import Measures
from geocontract.backends.postgis.statement import Bind, let
from geocontract.contract.layers import LONLAT, Crs
from geocontract.geo import crs, crs_bounds


def around(shape: str, measures: Measures, metres: str, system: Crs) -> str:
    """A box in `system` that holds all within `metres` of a shape, anywhere on earth.

    One that would wrap round the antimeridian spans every longitude.
    """
    west, south, east, north = crs_bounds.of(system)
    left, bottom, right, top = (f"ST_{side}(g)" for side in ("XMin", "YMin", "XMax", "YMax"))
    if not measures.only_points:
        # A geodesic bows towards the pole, and a shape this wide may cross the antimeridian.
        narrowing = f"cosd(least({right} - {left}, 180) / 2)"
        bottom = f"least({bottom}, atan2d(sind({bottom}), cosd({bottom}) * {narrowing}))"
        top = f"greatest({top}, atan2d(sind({top}), cosd({top}) * {narrowing}))"
        left = f"CASE WHEN {right} - {left} >= 180 THEN -540 ELSE {left} END"
    up = f"({metres} / {crs_bounds.SHORTEST_DEGREE_M} + 1e-7)"
    # A circle is widest on its poleward side, and one that holds a pole spans every longitude.
    poleward = "greatest(1e-12, cosd(least(90, greatest(-s, n))))"
    across = f"least(360, 1e-7 + {metres} / ({crs_bounds.EQUATOR_DEGREE_M} * {poleward}))"
    turn = "0" if east - west == 360 else f"360 * round(({west + east} - w - e) / 720)"
    corners = f"""SELECT CASE WHEN e - 360 > {west} THEN {west} ELSE greatest(w, {west}) END AS x0,
        CASE WHEN w + 360 < {east} THEN {east} ELSE least(e, {east}) END AS x1,
        greatest(s, {south}) AS y0, least(n, {north}) AS y1
      FROM (SELECT w + {turn} - {across} AS w, e + {turn} + {across} AS e, s, n FROM (
        SELECT {left} AS w, {bottom} - {up} AS s, {right} AS e, {top} + {up} AS n
        FROM (SELECT {measures.outline(shape)} AS g OFFSET 0) given OFFSET 0) tall OFFSET 0) wide"""
    box = shapes.envelope("x0", "y0", "x1", "y1")
    if system == LONLAT:
        return f"(SELECT {box} FROM ({corners}) box)"
    drawn = _projected(box, "greatest(x1 - x0, y1 - y0)", system)
    return f"(SELECT {drawn} FROM ({corners} OFFSET 0) box WHERE x0 < x1 AND y0 < y1)"


def around_point(lon: float, lat: float, metres: float, system: Crs, bind: Bind) -> str | None:
    """The same, worked out here. None if it would wrap, or leave the domain of `system`."""
    up = metres / crs_bounds.SHORTEST_DEGREE_M + 1e-7
    poleward = math.cos(math.radians(min(abs(lat) + up, 90)))
    across = metres / (crs_bounds.EQUATOR_DEGREE_M * poleward) + 1e-7
    corners = x0, y0, x1, y1 = lon - across, lat - up, lon + across, lat + up
    west, south, east, north = crs_bounds.of(system)
    if not (west < x0 and x1 < min(east, 180) and south < y0 and y1 < north):
        return None
    box = shapes.envelope(*(bind(each, "float8") for each in corners))
    return box if system == LONLAT else _projected(box, bind(x1 - x0, "float8"), system)


def _projected(box: str, degrees: str, system: Crs) -> str:
    """A lon/lat box, whose longer side is so many `degrees`."""
    outline = f"ST_Segmentize({box}, greatest({degrees}, 1.6) / 32)"
    # The margin covers the bends between those steps, and a datum shift that does not reverse.
    margin = f"0.005 * {shapes.diagonal('drawn')} + {1 / crs.unit_metres(system)!r}"
    return let("drawn", shapes.transform(outline, LONLAT, system), f"ST_Expand(drawn, {margin})")


def meets_circle(column: str, lonlat: str, metres: str) -> str:
    """Holds for a geography within `metres` of the box of a lon/lat geometry."""
    widest = "cosd(greatest(ST_YMin(g), -ST_YMax(g), 0))"
    degrees = f"(ST_YMax(g) - ST_YMin(g) + (ST_XMax(g) - ST_XMin(g)) * {widest}) / 2"
    # On the sphere, which is quicker and within 1% of the ellipsoid.
    reach = f"({degrees} * {crs.METRES_PER_DEGREE} + {metres}) * 1.01 + 0.01"
    centre = f"(SELECT ST_Centroid(ST_Envelope({lonlat}))::geography)"
    return f"ST_DWithin({column}, {centre}, (SELECT {reach} FROM ST_Envelope({lonlat}) g), false)"


def anchor(point: str, system: Crs) -> str:
    """A point in `system` that is near a lon/lat point, even one far outside its domain."""
    if not crs.is_geographic(system):
        west, south, east, north = crs_bounds.of(system)
        lon = f"ST_X({point})"
        if east > 180:
            lon = f"{lon} + CASE WHEN {lon} < {(west + east) / 2 - 180} THEN 360 ELSE 0 END"
        x = f"least(greatest({lon}, {west}), {east})"
        y = f"least(greatest(ST_Y({point}), {south}), {north})"
        point = f"ST_SetSRID(ST_MakePoint({x}, {y}), {LONLAT})"
    return shapes.transform(point, LONLAT, system)
