"""Rows that are written after a layer was opened, in a table that is scanned and one too large."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import shapely

import datasets
import support
from backends.oracle import GEOD, reproject
from datasets import ids, ok, region
from geocontract.backends.postgis import inspection, row_facts, table
from servers import Relay, execute, wait_until

ROWS = 3000
SPOT = "ST_Point(n % 60 / 3.0, 50 + n / 60 / 5.0, 4326)"
STORED = f"""
CREATE TABLE kinds (code int, name text);
INSERT INTO kinds VALUES (0, 'even'), (1, 'odd');
CREATE TABLE wells (id int PRIMARY KEY, kind int, depth numeric, geom geometry(Geometry, 4326));
INSERT INTO wells SELECT n, n % 2, 1, {SPOT} FROM generate_series(1, {ROWS}) n;
CREATE TABLE roads (id int PRIMARY KEY, geom geometry(Geometry, 4326));
INSERT INTO roads SELECT id, ST_MakeLine(geom, ST_Translate(geom, 0.001, 0)) FROM wells;
CREATE TABLE grid_roads (id int PRIMARY KEY, geom geometry(LineString, 3857));
INSERT INTO grid_roads SELECT id, ST_Transform(geom, 3857) FROM roads;
CREATE TABLE globe_roads (id int PRIMARY KEY, geom geography(LineString));
INSERT INTO globe_roads TABLE roads;
CREATE TABLE masts (id int PRIMARY KEY, geom geometry(Point, 32632));
INSERT INTO masts SELECT id, ST_Transform(geom, 32632) FROM wells;
CREATE TABLE loose (id int, geom geometry);
INSERT INTO loose SELECT id, geom FROM wells;
-- No name in a statement may be taken for one of these.
ALTER TABLE roads ADD n int, ADD g int, ADD shape int, ADD metres int, ADD distance int;
CREATE TABLE visits AS SELECT 1 AS id, 1 AS well;
CREATE VIEW seen_roads AS TABLE roads;
CREATE VIEW seen_loose AS TABLE loose;
CREATE INDEX ON wells USING gist (geom); CREATE INDEX ON masts USING gist (geom);
CREATE INDEX ON roads USING gist (geom); CREATE INDEX ON grid_roads USING gist (geom);
CREATE INDEX ON globe_roads USING gist (geom);
CREATE INDEX ON globe_roads USING gist ((geom::geometry));
ANALYZE;
"""
WORLD = {"epsg": 4326, "extent": [-180, -90, 180, 90], "geometry": "point", "id": "id"}
LINES = WORLD | {"geometry": "line"}
FIELDS = {
    "depth": {"type": "integer"},
    "kind": {"type": "string", "column": "name", "from": "kinds"},
}
LAYERS = {
    "wells": WORLD | {"fields": FIELDS, "joins": {"kinds": {"key": "code", "column": "kind"}}},
    **dict.fromkeys(["roads", "globe_roads", "seen_roads"], LINES),
    "grid_roads": LINES | {"epsg": 3857},
    "masts": WORLD | {"epsg": 32632},
    **dict.fromkeys(["loose", "seen_loose"], WORLD),
    "visits": {"id": "id", "located_by": {"layer": "loose", "column": "well"}},
}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    layers = {name: {"description": ""} | keys for name, keys in LAYERS.items()}
    spec = json.dumps(json.loads(datasets.spec_of({})) | {"layers": layers})
    return support.load(support.generate(spec, tmp_path_factory.mktemp("tools")))


@pytest.fixture(scope="module")
def stored(postgres):
    made = postgres.database()
    execute(made, STORED)
    return made


@pytest.fixture
def url(stored):
    yield stored
    tables = ("wells", "roads", "grid_roads", "globe_roads", "masts", "loose")
    undone = "".join(f"DELETE FROM {name} WHERE id = 0 OR id IS NULL;" for name in tables)
    execute(
        stored,
        f"{undone} DELETE FROM kinds WHERE name = 'again'; DELETE FROM loose WHERE geom IS NULL",
    )


@pytest.fixture(params=[pytest.param("scanned", marks=pytest.mark.slow), "large"])
def runner(request, toolset, url, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(inspection, "MOST_SCANNED", 100)
        monkeypatch.setattr(row_facts, "_SAMPLED", 10)
    with toolset.connect(url, timeout=60) as connected:
        yield connected


def near(runner, layer, lon, lat, radius_m=20):
    point = region(shapely.Point(lon, lat))
    return ok(
        runner, "spatial_query", layer=layer, predicate="dwithin", region=point, radius_m=radius_m
    )


def add(url, name, wkt, epsg=4326):
    execute(url, f"INSERT INTO {name} (id, geom) VALUES (0, 'SRID={epsg};{wkt}')")


@pytest.mark.parametrize(
    ("layer", "write", "saying"),
    [
        ("wells", "INSERT INTO kinds VALUES (1, 'again')", "repeats a key"),
        ("wells", "INSERT INTO wells VALUES (0, 0, 0.5)", "type"),
        ("loose", "INSERT INTO loose VALUES (NULL)", "no id"),
        ("loose", "INSERT INTO loose VALUES (0, 'SRID=4258;POINT(1 51)')", "different CRSs"),
        ("seen_loose", "INSERT INTO loose VALUES (1)", "ids repeat"),
        ("visits", "INSERT INTO loose VALUES (1)", "repeats an id"),
    ],
)
def test_a_fault_fails_the_very_next_call(runner, url, layer, write, saying):
    ok(runner, "find_features", layer=layer)
    execute(url, write)
    answer = runner.call("find_features", {"layer": layer})
    assert answer.get("code") == "data_mismatch", answer
    assert saying in answer["message"]


@pytest.mark.parametrize("layer", ["roads", "seen_roads", "grid_roads", "globe_roads"])
@pytest.mark.parametrize("degrees", [0.9, 15])
def test_a_long_edge_is_found_where_it_bows_out_of_its_box(runner, url, layer, degrees):
    ends, epsg = [(2, 55.1), (2 + degrees, 55.1)], LAYERS[layer]["epsg"]
    (middle,) = GEOD.npts(*ends[0], *ends[1], 1)
    assert GEOD.inv(*middle, middle[0], 55.1)[2] > 80 * degrees
    assert ids(near(runner, layer, *middle, 20 * degrees)) == []
    (line,) = reproject([shapely.LineString(ends)], 4326, epsg)
    add(url, layer.removeprefix("seen_"), line, epsg)
    assert ids(near(runner, layer, *middle, 20 * degrees)) == [0]


@pytest.mark.parametrize(
    ("layer", "wkt", "place"),
    [
        ("wells", "MULTIPOINT(5.1 55.1, 5.2 55.1)", (5.2, 55.1)),
        ("wells", "POINT(180.0005 10)", (-179.9995, 10)),
        ("wells", "POINT(350 10)", (-10, 10)),
        ("roads", "CIRCULARSTRING(5.1 55.1, 5.101 55.101, 5.102 55.1)", (5.101, 55.101)),
        ("roads", "LINESTRING(179.99 0, -179.99 0)", (180, 0)),
        ("roads", "LINESTRING(200 0, 200.01 0)", (-160, 0)),
        ("globe_roads", "LINESTRING(179.99 0, -179.99 0)", (180, 0)),
    ],
)
def test_a_new_kind_of_shape_is_found(runner, url, layer, wkt, place):
    assert ids(near(runner, layer, *place)) == []
    add(url, layer, wkt)
    assert ids(near(runner, layer, *place)) == [0]
    elsewhere = region(shapely.box(-1, -1, 1, 11))
    assert (
        ids(ok(runner, "spatial_query", layer=layer, predicate="intersects", region=elsewhere))
        == []
    )


@pytest.mark.parametrize("place", [(55, 50), (65, 5)])
def test_a_row_far_outside_the_zone_of_its_crs_is_found(runner, url, place):
    assert ids(near(runner, "masts", *place)) == []
    add(url, "masts", reproject([shapely.Point(place)], 4326, 32632)[0], 32632)
    assert ids(near(runner, "masts", *place)) == [0]


@pytest.mark.parametrize("wkt", ["POINT(10 95)", "POINT(-9999 -9999)", "POINT EMPTY"])
def test_a_row_with_no_position_is_skipped_and_noted(runner, url, wkt, request):
    def beyond():
        point = region("POINT(0 0)")
        answer = ok(
            runner, "spatial_query", layer="wells", predicate="beyond", region=point, radius_m=1
        )
        return answer["matched"], [
            n["message"] for n in answer["notes"] if n["code"] == "no_geometry"
        ]

    beyond()
    add(url, "wells", wkt)
    matched, (note,) = beyond()
    assert matched == ROWS
    assert ("Any rows" if "large" in request.node.name else "has 1 in all") in note


def test_calls_are_answered_while_writes_never_pause(runner, url):
    def write():
        with psycopg.connect(url, autocommit=True) as connection:
            while not done.is_set():
                connection.execute("UPDATE kinds SET name = name WHERE code = 0")

    done = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        writing = threads.submit(write)
        try:
            found = [ids(near(runner, layer, 1, 50)) for layer in ["roads", "wells"] * 3]
        finally:
            done.set()
        writing.result()
    assert found == [[3]] * 6


def test_a_call_after_a_write_does_not_scan_a_table_of_middling_size(toolset, url, monkeypatch):
    monkeypatch.setattr(table, "_SMALL", 100)
    with toolset.connect(url, timeout=60) as runner:
        assert near(runner, "masts", 1, 50)["notes"] == []
        add(url, "masts", "POINT EMPTY", 32632)
        (note,) = near(runner, "masts", 1, 50)["notes"]
    assert note["message"] == "Any rows of masts with no geometry were skipped."


@pytest.mark.parametrize("layer", ["masts", "loose"])
@pytest.mark.parametrize("radius_m", [10, 60_000, 4e6])
def test_the_first_page_of_a_radius_agrees_with_the_next(toolset, url, layer, radius_m):
    """The first page around one point has a statement of its own."""
    spots = execute(url, "SELECT id, ST_X(geom), ST_Y(geom) FROM wells")
    metres = sorted((GEOD.inv(5.01, 52.03, lon, lat)[2], n) for n, lon, lat in spots)
    expected = [n for apart, n in metres if apart <= radius_m]
    call = {"layer": layer, "predicate": "dwithin", "region": region("POINT(5.01 52.03)")}
    with toolset.connect(url, timeout=60) as runner:
        pages = [
            ok(runner, "spatial_query", **call, radius_m=radius_m, limit=5, offset=offset)
            for offset in (0, 5)
        ]
    assert ids(pages[0]) + ids(pages[1]) == expected[:10]
    assert [page["matched"] for page in pages] == [len(expected)] * 2


@pytest.mark.parametrize("engine", ["postgis", "pgbouncer"])
def test_a_warm_call_is_one_round_trip(toolset, url, engine, request, monkeypatch):
    monkeypatch.setattr(inspection, "MOST_SCANNED", 100)
    data = request.getfixturevalue("pgbouncer").url(url) if engine == "pgbouncer" else url
    with Relay(data) as relay, toolset.connect(relay.url, timeout=60) as runner:
        for writes in (False, True):
            trips = []
            for _ in range(4):
                if writes:
                    execute(url, "UPDATE kinds SET name = name")
                before = relay.round_trips
                assert ids(near(runner, "masts", 1, 50)) == [3]
                trips.append(relay.round_trips - before)
            assert min(trips) == 1


@pytest.mark.slow
@pytest.mark.parametrize("layer", ["masts", "seen_roads"])
def test_a_first_call_reads_few_rows_of_a_large_table(postgres, toolset, layer):
    url, name = postgres.database(), layer.removeprefix("seen_")
    spot = "ST_Point(n % 800 / 100.0 + 5, 50 + n / 800 / 100.0, 4326)"
    line = f"ST_MakeLine({spot}, ST_Translate({spot}, 0.001, 0))"
    shape = f"ST_Transform({spot}, 32632)" if layer == "masts" else line
    execute(
        url,
        f"""CREATE UNLOGGED TABLE {name} (
          id int PRIMARY KEY, geom geometry(Geometry, {LAYERS[layer]["epsg"]}));
        INSERT INTO {name} SELECT n, {shape} FROM generate_series(1, 520000) n;
        CREATE INDEX ON {name} USING gist (geom); ANALYZE {name};
        CREATE VIEW seen_{name} AS TABLE {name}; SELECT pg_stat_force_next_flush()""",
    )
    read = f"SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = '{name}'"
    before = execute(url, read)[0][0]
    with toolset.connect(url, timeout=60) as runner:
        assert ids(near(runner, layer, 5.03, 50)) == [3]
    wait_until(lambda: execute(url, read)[0][0] > before)
    assert execute(url, read)[0][0] - before < 30_000
