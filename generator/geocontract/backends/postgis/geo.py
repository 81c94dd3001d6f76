"""SQL expressions over geometry: frames, ground measures and search boxes."""

from geocontract.contract.layers import LONLAT, Field, LayerKind
from geocontract.geo import crs, crs_bounds
from geocontract.query.precision import DISTANCE_DIGITS, measure_scale


def lonlat(geometry: str, epsg: int) -> str:
    return geometry if epsg == LONLAT else f"ST_Transform({geometry}, {LONLAT})"


def geography(geometry: str, epsg: int) -> str:
    return f"({lonlat(geometry, epsg)})::geography"


def valid(geometry: str) -> str:
    """A stored collection is dissolved, since its parts may overlap and still count as valid."""
    mended = f"ST_MakeValid({geometry}, 'method=structure keepcollapsed=true')"
    # What mending collects is cut to its largest dimension, since older GEOS cannot relate it.
    return f"""CASE
      WHEN GeometryType({geometry}) = 'GEOMETRYCOLLECTION' THEN ST_UnaryUnion({mended})
      WHEN ST_IsValid({geometry}, 0) THEN {geometry} ELSE ST_CollectionExtract({mended}) END"""


def rounded(number: str, digits: int) -> str:
    return f"(round({number} * 1e{digits}::float8) / 1e{digits}::float8)"


def distance(one: str, other: str) -> str:
    return rounded(f"ST_Distance({one}, {other})", DISTANCE_DIGITS)


def size(geometry: str, epsg: int, kind: LayerKind, measure: Field) -> str:
    scale, digits = measure_scale(measure)
    function = "ST_Length" if kind == "line" else "ST_Area"
    return rounded(f"{function}({geography(geometry, epsg)}) / {scale!r}", digits)


def let(name: str, value: str, body: str) -> str:
    """`body` with `value` computed once, as `name`."""
    return f"(SELECT {body} FROM (SELECT {value} AS {name} OFFSET 0) {name}_once)"


def moved(geometry: str, source: int, target: int, *, is_points: bool, whole: bool) -> str:
    """The geometry in another frame, with its edges where they were.

    What lies outside the target's domain is cut off; if it must be `whole`, it becomes null.
    """
    if source == target:
        return geometry
    if not is_points and not crs.is_geographic(source):
        geometry = densified(geometry, source)
    geometry = lonlat(geometry, source)
    if not crs.is_geographic(target):
        geometry = _clipped(geometry, source, target, whole)
        geometry = geometry if is_points else densified(geometry, LONLAT)
    if target != LONLAT:
        geometry = f"ST_Transform({geometry}, {target})"
    return geometry if is_points else let("moved", geometry, valid("moved"))


def densified(geometry: str, epsg: int) -> str:
    finest = crs_bounds.STEP_M / crs.unit_metres(epsg)
    length = "(ST_Length(coarse) + ST_Perimeter(coarse))"
    step = f"greatest({length} / {crs_bounds.MOST_STEPS}, {finest!r})"
    return let("coarse", geometry, f"ST_Segmentize(coarse, {step})")


def _envelope(*corners: object) -> str:
    return f"ST_MakeEnvelope({', '.join(map(str, corners))}, {LONLAT})"


def _clipped(geometry: str, source: int, target: int, whole: bool) -> str:
    west, south, east, north = box = crs_bounds.of(target)
    if east > 180 and crs_bounds.of(source)[2] > 180:
        geometry = f"ST_ShiftLongitude({geometry})"
    elif east > 180:
        turned = f"ST_Intersection({valid('split')}, {_envelope(-180, -90, west, 90)})"
        kept = f"ST_Intersection({valid('split')}, {_envelope(west, -90, 180, 90)})"
        joined = f"ST_CollectionExtract(ST_Union({kept}, ST_Translate({turned}, 360, 0)))"
        geometry = let(
            "split", geometry, f"CASE WHEN ST_XMin(split) < {west} THEN {joined} ELSE split END"
        )
    inside = (
        f"ST_XMin(uncut) >= {west} AND ST_XMax(uncut) <= {east} "
        f"AND ST_YMin(uncut) >= {south} AND ST_YMax(uncut) <= {north}"
    )
    cut = "NULL" if whole else f"ST_Intersection({valid('uncut')}, {_envelope(*box)})"
    return let("uncut", geometry, f"CASE WHEN {inside} THEN uncut ELSE {cut} END")


def boxes(around: str, metres: str, epsg: int, *, is_point: bool) -> str:
    """An array of boxes in the frame `epsg` that hold all within `metres` of a lon/lat geometry."""
    west, south, east, north = crs_bounds.of(epsg)
    left, bottom, right, top = (f"ST_{side}({around})" for side in ("XMin", "YMin", "XMax", "YMax"))
    if not is_point:
        # A geodesic bows towards the pole, and a shape this wide may cross the antimeridian.
        narrowing = f"cosd(least({right} - {left}, 180) / 2)"
        bottom = f"least({bottom}, atan2d(sind({bottom}), cosd({bottom}) * {narrowing}))"
        top = f"greatest({top}, atan2d(sind({top}), cosd({top}) * {narrowing}))"
        left = f"CASE WHEN {right} - {left} >= 180 THEN -540 ELSE {left} END"
    up = f"{metres} / {crs_bounds.SHORTEST_DEGREE_M} + 1e-7"
    # A circle is widest on its poleward side, and one that holds a pole spans every longitude.
    poleward = "greatest(1e-12, cosd(least(90, greatest(-s, n))))"
    across = f"least(360, 1e-7 + {metres} / ({crs_bounds.EQUATOR_DEGREE_M} * {poleward}))"
    box = _envelope("x0", "y0", "x1", "y1")
    if epsg != LONLAT:
        outline = f"ST_Segmentize({box}, greatest(x1 - x0, y1 - y0, 1.6) / 32)"
        # The margin covers the bends between those steps, and a datum shift that does not reverse.
        margin = "0.005 * greatest(ST_XMax(t) - ST_XMin(t), ST_YMax(t) - ST_YMin(t))"
        margin += f" + {1 / crs.unit_metres(epsg)!r}"
        projected = f"ST_Envelope(ST_Transform({outline}, {epsg}))"
        box = f"(SELECT ST_Expand(t, {margin}) FROM {projected} t)"
    return f"""(SELECT array_agg({box})
    FROM (SELECT w - dx AS w, s, e + dx AS e, n FROM (
      SELECT *, {across} AS dx FROM (
        SELECT {left} AS w, {bottom} - ({up}) AS s, {right} AS e, {top} + {up} AS n
        OFFSET 0) tall OFFSET 0) wide) grown,
      unnest('{{0,-360,360}}'::int[]) turn,
      LATERAL (SELECT greatest(w + turn, {west}) AS x0, greatest(s, {south}) AS y0,
        least(e + turn, {east}) AS x1, least(n, {north}) AS y1) box
    WHERE x0 < x1 AND y0 < y1)::geometry[]"""


def anchor(around: str, epsg: int, *, is_point: bool) -> str:
    """A point of the frame `epsg` that is near a lon/lat geometry, even one far outside it."""
    point = around if is_point else f"ST_Centroid(ST_Envelope({around}))"
    if crs.is_geographic(epsg):
        return point if epsg == LONLAT else f"ST_Transform({point}, {epsg})"
    west, south, east, north = crs_bounds.of(epsg)
    lon = f"ST_X({point})"
    if east > 180:
        lon = f"{lon} + CASE WHEN {lon} < {(west + east) / 2 - 180} THEN 360 ELSE 0 END"
    x, y = (
        f"least(greatest({lon}, {west}), {east})",
        f"least(greatest(ST_Y({point}), {south}), {north})",
    )
    return f"ST_Transform(ST_SetSRID(ST_MakePoint({x}, {y}), {LONLAT}), {epsg})"


def circle(around: str) -> tuple[str, str]:
    """The centre, and a radius in metres, of a circle that holds a geometry's lon/lat box."""
    south, north = f"ST_YMin({around})", f"ST_YMax({around})"
    widest = f"cosd(greatest({south}, -{north}, 0))"
    degrees = f"({north} - {south} + (ST_XMax({around}) - ST_XMin({around})) * {widest}) / 2"
    centre = f"ST_Centroid(ST_Envelope({around}))::geography"
    return centre, f"{degrees} * {crs.METRES_PER_DEGREE}"
