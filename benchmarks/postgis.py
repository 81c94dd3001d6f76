"""`runner.call` on PostGIS, beside the naive query and beside SQL tuned by hand."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import psycopg
import shapely

from benchmarks import latency, layers, measure, points
from benchmarks.layers import Database
from benchmarks.points import EPSG, LARGE, NEAREST, PAGE, RADIUS_M, SMALL, Found, Place
from geocontract import Runner, Toolset
from geocontract.cli.options import load_toolset

DEPOTS, JOIN_M = 1000, 500
FIRST = {
    "point": ("Point", "spot"),
    "line": ("LineString", "ST_MakeLine(spot, ST_Translate(spot, 0.001, 0.001))"),
}
_HERE = "ST_SetSRID(ST_MakePoint(%(lon)s, %(lat)s), 4326)"


def _geography(epsg: int) -> str:
    return "geom::geography" if epsg == 4326 else "ST_Transform(geom, 4326)::geography"


def _near(point: str, metres: str, epsg: int) -> str:
    """A padded box selects candidates by index, and `geography` gives their exact distance."""
    up = f"{metres} / 110574.0"
    across = f"{metres} / (111319 * cosd(least(89.9, abs(ST_Y({point})) + {up})))"
    box = f"ST_Expand(ST_Translate({point}, turn, 0), {across}, {up})"
    if epsg != 4326:
        box = f"ST_Envelope(ST_Transform(ST_Segmentize({box}, {across} / 16), {epsg}))"
    on_the_map = f"abs(ST_X({point}) + turn) < 180 + {across}"
    boxes = f"ARRAY(SELECT {box} FROM unnest(ARRAY[0, -360, 360]) turn WHERE {on_the_map})"
    return f"geom && ANY({boxes}) AND ST_DWithin({_geography(epsg)}, {point}::geography, {metres})"


def statement(table: str, epsg: int, question: str, *, tuned: bool) -> str:
    distance = f"ST_Distance({_geography(epsg)}, {_HERE}::geography)"
    if question == "radius":
        naive = f"ST_DWithin({_geography(epsg)}, {_HERE}::geography, {RADIUS_M})"
        test = _near(_HERE, str(RADIUS_M), epsg) if tuned else naive
        return f"""SELECT id, count(*) OVER (), name, {distance} AS metres FROM {table}
            WHERE {test} ORDER BY metres, id LIMIT {PAGE}"""
    bound = f"""WITH bound AS MATERIALIZED (SELECT max({distance}) + 0.001 AS reach FROM (
        SELECT geom FROM {table} WHERE NOT ST_IsEmpty(geom)
        ORDER BY geom <-> (SELECT ST_Transform({_HERE}, {epsg})) LIMIT {NEAREST}) seeds)"""
    test = _near(_HERE, "(SELECT reach FROM bound)", epsg) if tuned else "true"
    return f"""{bound if tuned else ""} SELECT id, {NEAREST}, name, {distance} AS metres
        FROM {table} WHERE {test} ORDER BY metres, id LIMIT {NEAREST}"""


def ask(database: Database, table: str, text: str, place: Place) -> Found:
    rows = database.execute(text, {"lon": place[0], "lat": place[1]}).fetchall()
    features = [{"ref": f"{table}:{n}", "name": name, "distance_m": m} for n, _, name, m in rows]
    return features, rows[0][1]


def compare(runner: Runner, database: Database, crs: str, question: str) -> None:
    table, epsg, places = f"{crs}_{LARGE}", EPSG[crs], points.places(40)
    ours = partial(points.ask, runner, table, question)
    small = partial(points.ask, runner, f"{crs}_{SMALL}", question)
    tuned = partial(ask, database, table, statement(table, epsg, question, tuned=True))
    naive = partial(ask, database, table, statement(table, epsg, question, tuned=False), places[0])
    everywhere = partial(points.at_each, places)
    points.agree(everywhere(ours)(), everywhere(tuned)())
    points.agree([ours(places[0])], [naive()])
    times = measure.race(15, *map(everywhere, (ours, tuned, small)))
    ours_s, tuned_s, small_s = (seconds / len(places) for seconds in times)
    work = f"PostGIS {crs} {question}"
    measure.faster(f"{work}, against unindexed", ours_s, measure.race(2, naive)[0], 200)
    measure.slower(f"{work}, against hand-tuned", ours_s, tuned_s, 2, 0.0005)
    measure.slower(f"{work}, against a tenth the rows", ours_s, small_s, 2)


def compare_join(runner: Runner, database: Database, crs: str) -> None:
    def ours(size: int) -> object:
        sides = {"left_layer": "depots", "right_layer": f"{crs}_{size}", "limit": PAGE}
        answer = runner.call("spatial_relate", sides | {"predicate": "dwithin", "radius_m": JOIN_M})
        refs = [[p[s]["ref"].partition(":")[2] for s in ("left", "right")] for p in answer["pairs"]]
        return [(int(left), int(right), answer["matched"]) for left, right in refs]

    epsg = EPSG[crs]
    text = f"""SELECT depot.id, near.id, count(*) OVER ()
        FROM (SELECT id, geom AS spot FROM depots ORDER BY id OFFSET 0) depot,
        LATERAL (SELECT id, ST_Distance({_geography(epsg)}, spot::geography) AS metres
          FROM {crs}_{LARGE} WHERE {_near("spot", str(JOIN_M), epsg)} OFFSET 0) near
        ORDER BY depot.id, metres, near.id LIMIT {PAGE}"""

    def tuned() -> object:
        return database.execute(text).fetchall()

    measure.agree(ours(LARGE), tuned())
    ours_s, tuned_s, small_s = measure.race(9, partial(ours, LARGE), tuned, partial(ours, SMALL))
    measure.slower(f"PostGIS {crs} join, against hand-tuned", ours_s, tuned_s, 2, 0.001)
    measure.slower(f"PostGIS {crs} join, against a tenth the rows", ours_s, small_s, 2)


def compare_afar(toolset: Toolset, folder: Path, database: Database, latency_ms: float) -> None:
    """Both rivals go through a relay that delays each round trip."""
    table, places = f"lonlat_{LARGE}", points.places(40)
    with (
        latency.relay(database, folder, latency_ms / 1000) as url,
        toolset.connect(url) as runner,
        psycopg.connect(url, autocommit=True, prepare_threshold=None) as far,
    ):
        far.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")
        ours = points.at_each(places, partial(points.ask, runner, table, "radius"))
        text = statement(table, 4326, "radius", tuned=True)
        tuned = points.at_each(places, partial(ask, far, table, text))
        points.agree(ours(), tuned())
        ours_s, tuned_s = (seconds / len(places) for seconds in measure.race(5, ours, tuned))
    work = f"PostGIS radius, {latency_ms:g} ms away, against hand-tuned"
    measure.slower(work, ours_s, tuned_s, 2, 0.0005)


def compare_first_calls(database: Database, folder: Path, sizes: list[int]) -> None:
    """Each on a new runner. The tables are equally dense, and are made by the server."""
    spec = {}
    for kind, (name, shape) in FIRST.items():
        for size in sizes:
            width = 4 * (size / LARGE) ** 0.5
            spot = (
                f"ST_Point(-74 + (random() - 0.5) * {width}, 41 + (random() - 0.5) * {width}, 4326)"
            )
            database.execute(
                f"""SELECT setseed(0); CREATE UNLOGGED TABLE {kind}_{size} AS
                SELECT id, 'feature' AS name, {shape}::geometry({name}, 4326) AS geom
                FROM (SELECT id, {spot} AS spot FROM generate_series(1, {size}) id) spots;
                ALTER TABLE {kind}_{size} ADD PRIMARY KEY (id);
                CREATE INDEX ON {kind}_{size} USING gist (geom); ANALYZE {kind}_{size}"""
            )
            spec[f"{kind}_{size}"] = layers.declared(kind, 4326, [-180, -90, 180, 90])
    toolset = load_toolset(layers.generate(folder, format=2, layers=spec))

    def first_call(layer: str) -> None:
        with toolset.connect(layers.DATABASE_URL) as runner:
            points.ask(runner, layer, "radius", (-74, 41))

    for kind in FIRST:
        small_s, large_s = measure.race(5, *(partial(first_call, f"{kind}_{n}") for n in sizes))
        work = f"PostGIS first call, {sizes[1]:,} {kind}s against {sizes[0]:,}"
        measure.slower(work, large_s, small_s, 2)


def compare_warm_calls(database: Database, folder: Path, latency_ms: float) -> None:
    sizes = {f"{name}_{n}": (epsg, n) for name, epsg in EPSG.items() for n in (LARGE, SMALL)}
    for name, (epsg, count) in sizes.items():
        points.dataset(count, epsg).load(database, name)
    layers.numbered(4326, shapely.points(points.places(DEPOTS))).load(database, "depots")
    toolset = load_toolset(points.generate(sizes | {"depots": (4326, SMALL)}, folder))
    with toolset.connect(layers.DATABASE_URL) as runner:
        for crs in EPSG:
            for question in points.QUESTIONS:
                compare(runner, database, crs, question)
            compare_join(runner, database, crs)
    compare_afar(toolset, folder, database, latency_ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["warm", "first"], help="One kind of call.")
    parser.add_argument("--latency-ms", type=float, default=5, help="Added to each round trip.")
    parser.add_argument(
        "--rows", type=int, nargs=2, default=[LARGE, 20 * LARGE], help="For the first calls."
    )
    given = parser.parse_args()
    with (
        layers.connect() as database,
        tempfile.TemporaryDirectory() as warm,
        tempfile.TemporaryDirectory() as first,
    ):
        if given.only != "first":
            compare_warm_calls(database, Path(warm), given.latency_ms)
        if given.only != "warm":
            compare_first_calls(database, Path(first), given.rows)


if __name__ == "__main__":
    main()
