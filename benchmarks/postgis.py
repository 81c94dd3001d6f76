"""`runner.call` on PostGIS, beside the naive query and beside SQL tuned by hand."""

import tempfile
from functools import partial
from pathlib import Path

import shapely

from benchmarks import layers, measure, points
from benchmarks.layers import Database
from benchmarks.points import EPSG, LARGE, NEAREST, PAGE, RADIUS_M, SMALL, Found, Place
from geocontract import Runner
from geocontract.cli.options import load_toolset

DEPOTS, JOIN_M = 1000, 500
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
    measure.slower(f"{work}, against hand-tuned", ours_s, tuned_s, 2, 0.001)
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


def main(database: Database, folder: Path) -> None:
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


if __name__ == "__main__":
    with layers.connect() as connection, tempfile.TemporaryDirectory() as temporary:
        main(connection, Path(temporary))
