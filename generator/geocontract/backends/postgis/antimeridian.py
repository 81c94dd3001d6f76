"""SQL that cuts a stored shape at the antimeridian, step for step as `geo.antimeridian` does."""

import math

from geocontract.backends.postgis.statement import let
from geocontract.contract.layers import Crs
from geocontract.geo import antimeridian, crs, edges
from geocontract.geo.antimeridian import LAPS, ROUNDING_DEG, WorldMap

_LAPS = f"generate_series({LAPS[0]}, {LAPS[-1]}) lap"


def needs_cut(geometry: str, system: Crs) -> str:
    """A test of its box alone, which holds for every shape that `cut` would change."""
    if not (world := antimeridian.world_map(system)):
        return "false"
    return f"(ST_XMax({geometry}) - ST_XMin({geometry}) > {world.east} OR {_past(geometry, world)})"


def suspects(geometry: str, system: Crs) -> str:
    """A test for the index of a geometry column, which holds wherever `needs_cut` does."""
    if not (world := antimeridian.world_map(system)):
        return "false"
    x, y, far = world.east, world.north, 9 * world.east
    boxes = [(0, -y, 0, y), (x, -y, far, y), (-far, -y, -x, y), (-far, y, far, far)]
    boxes.append((-far, -far, far, -y))
    return f"{geometry} && ANY(ARRAY[{', '.join(f'ST_MakeEnvelope{box}' for box in boxes)}])"


def cut(geometry: str, system: Crs, *, has_bands: bool = True) -> str:
    """Of a flat shape with straight edges. It is not yet valid, as its parts may overlap."""
    if not (world := antimeridian.world_map(system)):
        return geometry
    # A polygon's shell is its path 0. A line is its own.
    paths = f"""SELECT (array_agg(piece ORDER BY number))[1] AS shell, bool_or(moves) AS moves,
          ST_Union(piece) FILTER (WHERE number > 0) AS holes
        FROM (SELECT path[1] AS number, geom AS outline
            FROM ST_DumpRings(CASE WHEN ST_Dimension(part.geom) = 2 THEN part.geom END)
          UNION ALL SELECT 0, part.geom WHERE ST_Dimension(part.geom) < 2) paths,
        LATERAL ({_path(world, has_bands)}) pieces"""
    piece = """CASE WHEN NOT moves THEN part.geom WHEN holes IS NULL THEN shell
        ELSE ST_Difference(shell, holes) END"""
    whole = f"""SELECT CASE WHEN bool_or(moves) THEN ST_SetSRID(ST_CollectionHomogenize(
          ST_Collect(ST_SetSRID({piece}, 0) ORDER BY part.path)), ST_SRID(uncut)) ELSE uncut END
      FROM ST_Dump(uncut) part, LATERAL ({paths}) rings WHERE NOT ST_IsEmpty(part.geom)"""
    found = f"CASE WHEN {needs_cut('uncut', system)} THEN ({whole}) ELSE uncut END"
    return let("uncut", geometry, found)


def _past(geometry: str, world: WorldMap) -> str:
    return f"""(greatest(-ST_XMin({geometry}), ST_XMax({geometry})) > {world.limit}::float8
      OR greatest(-ST_YMin({geometry}), ST_YMax({geometry})) > {world.north}::float8)"""


def _clamped(value: str, most: float) -> str:
    return f"greatest({-most}::float8, least({most}::float8, {value}))"


def _edges(path: str, world: WorldMap) -> str:
    """A row for each vertex, with the edge that ends at it."""
    return f"""(SELECT *, sum(turn) OVER along AS laps,
          least(lag(abs(x - x0)) OVER along, lead(abs(x - x0)) OVER along) AS beside
        FROM (SELECT *, CASE WHEN abs(x - x0) > {world.east} THEN sign(x0 - x) ELSE 0 END AS turn
          FROM (SELECT path AS n, ST_X(geom) AS x, ST_Y(geom) AS y,
              lag(ST_X(geom)) OVER along AS x0, lag(ST_Y(geom)) OVER along AS y0
            FROM ST_DumpPoints({path}) WINDOW along AS (ORDER BY path)) vertices) turned
        WINDOW along AS (ORDER BY n)) edges"""


def _path(world: WorldMap, has_bands: bool) -> str:
    """Whether the point, line or one-ringed polygon `outline` `moves`, and its `piece`."""
    east, degree, rounding = world.east, world.degree, 2 * ROUNDING_DEG * world.degree
    judged = f"""SELECT bool_or(turn <> 0) AS jumps, sum(turn) AS winding, avg(y) AS middle,
          bool_or(abs(x - x0) > {2 * east - rounding}
            AND coalesce(beside, 0) <= {rounding}) AS round,
          bool_or(abs(x - x0) > {antimeridian.SLANTED_DEG * degree}
            AND abs(y - y0) > {ROUNDING_DEG * degree}) AS slanted,
          (max(x + {2 * east} * laps) - min(x + {2 * east} * laps)) / {degree} AS width,
          (max(y) - min(y)) / {degree} AS height
        FROM {_edges("outline", world)}"""
    is_small = f"""greatest(width, height) < {antimeridian.SMALL_DEG}
        AND height < greatest(1, {antimeridian.SLIVER} * width)"""
    is_band = f"""{has_bands} AND ST_Dimension(outline) = 2 AND NOT (slanted OR {is_small})
        AND ST_IsValid(outline, 0)"""
    x = f"""ST_X(outline) - CASE WHEN abs(ST_X(outline)) > {world.limit}
        THEN {2 * east} * round(ST_X(outline) / {2 * east}) ELSE 0 END"""
    step = edges.TRACE_M / crs.METRES_PER_DEGREE * degree
    line = f"CASE WHEN round THEN ST_Segmentize(outline, {step}) ELSE outline END"
    return f"""SELECT crosses OR {_past("outline", world)}
          OR round AND ST_Dimension(outline) = 1 AS moves,
        CASE ST_Dimension(outline)
          WHEN 0 THEN ST_Point({x}, {_clamped("ST_Y(outline)", world.north)})
          WHEN 1 THEN ({_line(line, world)}) ELSE ({_enclosed(world)}) END AS piece
      FROM (SELECT *, jumps AND NOT (round OR {is_band}) AS crosses
        FROM ({judged}) judged OFFSET 0) decided"""


def _enclosed(world: WorldMap) -> str:
    is_cap, turn = "crosses AND winding <> 0", 2 * world.east
    shift = f"crosses::int * laps + lap * CASE WHEN {is_cap} THEN winding ELSE 1 END"
    copies = f"""SELECT ST_MakeLine(ST_Point(x + {turn} * ({shift}), y) ORDER BY lap, n) AS ring
          FROM {_edges("outline", world)}, {_LAPS}
          GROUP BY CASE WHEN {is_cap} THEN 0 ELSE lap END"""
    beyond = f"CASE WHEN middle < 0 THEN {-2 * world.north} ELSE {2 * world.north} END"
    over = ", ".join(f"ST_Point(ST_X(ST_{end}Point(ring)), {beyond})" for end in ("End", "Start"))
    closed = f"""CASE WHEN {is_cap} THEN ST_MakeLine(ARRAY[ring, {over}, ST_StartPoint(ring)])
          ELSE ring END"""
    valid = f"ST_MakeValid(ST_MakePolygon({closed}), 'method=structure keepcollapsed=false')"
    box = f"ST_MakeEnvelope({-world.east}, {-world.north}, {world.east}, {world.north})"
    return f"""SELECT ST_Union(ST_CollectionExtract(ST_Intersection({valid}, {box}), 3))
        FROM ({copies}) copies"""


def _line(line: str, world: WorldMap) -> str:
    east, radian = world.east, world.east / math.pi
    tan, atan = ("sinh", "asinh") if world.is_mercator else ("tan", "atan")

    def end(x: str, y: str) -> str:
        crossing = f"""{atan}(({tan}(ya / {radian}) * sin((b - kept_{x}) / {radian})
            + {tan}(yb / {radian}) * sin((kept_{x} - a) / {radian})) / sin((b - a) / {radian}))"""
        return (
            f"ST_Point(kept_{x}, CASE WHEN kept_{x} = {x} THEN {y} ELSE {crossing} * {radian} END)"
        )

    laid = f"""SELECT x0 + {2 * east} * lap AS a, x + {2 * east} * (lap + turn) AS b, lap, n,
            {_clamped("y0", world.north)} AS ya, {_clamped("y", world.north)} AS yb
          FROM {_edges(line, world)}, {_LAPS} WHERE x0 IS NOT NULL"""
    return f"""SELECT ST_LineMerge(ST_Collect(
          ST_MakeLine({end("a", "ya")}, {end("b", "yb")}) ORDER BY lap, n))
        FROM (SELECT *, {_clamped("a", east)} AS kept_a, {_clamped("b", east)} AS kept_b
          FROM ({laid}) laid) clipped
        WHERE kept_a <> kept_b OR a = kept_a AND b = kept_b AND (abs(a) < {east} OR lap = 0)"""
