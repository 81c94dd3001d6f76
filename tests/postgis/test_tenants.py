"""Many callers on one pool: `rows` in a scope, and the database's own row-level security."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import datasets
import support
from datasets import ids, region
from geocontract import Scope
from geocontract.backends.postgis.pool import POOL_SIZE
from servers import execute

TENANTS = 1000
# Tenant t has the sites 3t, 3t + 1 and 3t + 2. All lie within a few kilometres.
STORED = f"""
DO $$ BEGIN CREATE ROLE reader LOGIN; EXCEPTION WHEN duplicate_object THEN END $$;
CREATE TABLE sites (id int PRIMARY KEY, tenant int, geom geometry(Point, 4326));
INSERT INTO sites SELECT n, n / 3, ST_Point(10 + n % 50 / 1e3, 50 + n / 50 / 1e3, 4326)
  FROM generate_series(0, {3 * TENANTS - 1}) n;
UPDATE sites SET geom = NULL WHERE id = 5;
CREATE INDEX ON sites (tenant); CREATE INDEX ON sites USING gist (geom); ANALYZE sites;
CREATE TABLE guarded (LIKE sites INCLUDING ALL); INSERT INTO guarded TABLE sites; ANALYZE guarded;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (tenant = nullif(current_setting('app.tenant', true), '')::int);
CREATE VIEW filtered AS SELECT * FROM sites WHERE tenant::text = current_setting('app.tenant');

CREATE TABLE visits (id int PRIMARY KEY, site int);
INSERT INTO visits VALUES (1, 0), (2, 1), (3, 3), (4, NULL), (5, -1);

CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE flawed (id int, org text COLLATE any_case, is_open bool, size numeric, geom geometry);
INSERT INTO flawed VALUES (1, 'O''Neil \\ $1', true, 1, 'SRID=4326;POINT(0 0)'),
  (NULL, 'o''neil \\ $1', false, 0.5, 'SRID=3857;POINT(0 0)');

CREATE TABLE crowd (LIKE sites INCLUDING ALL);
INSERT INTO crowd SELECT n, n % 2, ST_Point(10 + n % 200 / 1e2, 50 + n / 200 / 1e2, 4326)
  FROM generate_series(0, 39999) n;
ANALYZE crowd;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
"""
POINTS = {"geometry": "point", "epsg": 4326, "extent": [-180, -90, 180, 90], "id": "id"}
LAYERS = {
    **dict.fromkeys(["sites", "guarded", "filtered", "crowd"], POINTS),
    "flawed": POINTS | {"fields": {"size": {"type": "integer"}}},
    "visits": {"located_by": {"layer": "sites", "column": "site"}},
    "guarded_visits": {"table": "visits", "located_by": {"layer": "guarded", "column": "site"}},
    "filtered_visits": {"table": "visits", "located_by": {"layer": "filtered", "column": "site"}},
}
NEAR = {"region": region("POINT(10 50)"), "predicate": "dwithin", "radius_m": 20_000}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    layers = {name: {"description": ""} | keys for name, keys in LAYERS.items()}
    spec = json.dumps(json.loads(datasets.spec_of({})) | {"layers": layers})
    return support.load(support.generate(spec, tmp_path_factory.mktemp("tools")))


@pytest.fixture(scope="module")
def url(postgres):
    made = postgres.database()
    execute(made, STORED)
    return made.replace("postgres@", "reader@")


@pytest.fixture
def runner(toolset, url):
    """The context of a call is its scope."""
    with toolset.connect(url, scope=lambda given: given, timeout=60) as connected:
        yield connected


def tenant(number):
    settings = {"app.tenant": number}
    rows = {"sites": {"tenant": number}}
    return Scope(owner=number, rows=rows, settings=settings, layers=LAYERS)


def seen(runner, layer, scope, **call):
    answer = runner.call(
        "spatial_query" if call else "find_features", {"layer": layer, **call}, scope
    )
    assert answer["status"] == "ok", answer
    return sorted(ids(answer)), [note["code"] for note in answer["notes"]]


@pytest.mark.slow
@pytest.mark.parametrize("pooled", [False, True], ids=["directly", "through pgbouncer"])
def test_a_thousand_tenants_share_one_pool(toolset, postgres, url, pooled, request):
    def ask(turn):
        number = turn * 7 % TENANTS
        own = [3 * number, 3 * number + 1, 3 * number + 2]
        if turn < TENANTS:
            assert seen(runner, "guarded", tenant(number)) == (own, [])
        else:
            found = seen(runner, "guarded", tenant(number), **NEAR)
            assert found == (([3, 4], ["no_geometry"]) if number == 1 else (own, []))
        if turn % 10 == 0:
            assert seen(runner, "guarded", Scope()) == ([], ["row_security"])

    data = request.getfixturevalue("pgbouncer").url(url) if pooled else url
    with toolset.connect(data, scope=lambda given: given, timeout=60) as runner:
        with ThreadPoolExecutor(16) as threads:
            assert len(list(threads.map(ask, range(2 * TENANTS)))) == 2 * TENANTS
        connections = (
            "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND usename = 'reader'"
        )
        assert execute(postgres.url(), connections, [url.rpartition("/")[2]])[0][0] <= POOL_SIZE


@pytest.mark.parametrize("layer", ["sites", "guarded", "filtered"])
def test_what_is_known_of_one_callers_rows_is_not_anothers(runner, layer):
    for _ in range(2):
        assert seen(runner, layer, tenant(1), **NEAR) == ([3, 4], ["no_geometry"])
        assert seen(runner, layer, tenant(0), **NEAR) == ([0, 1, 2], [])
        assert seen(runner, layer, tenant(-1), **NEAR) == ([], [])


def test_a_hidden_feature_is_no_ref(runner):
    call = {"layer": "sites", "predicate": "nearest"}
    hidden, absent = (
        runner.call("spatial_query", call | {"region": datasets.ref(f"sites:{n}")}, tenant(0))
        for n in (3003, 2003)
    )
    assert json.dumps(hidden).replace("3003", "2003") == json.dumps(absent)
    assert hidden["status"] == "rejected"


def test_rows_are_hidden_with_the_feature_that_locates_them(runner):
    assert seen(runner, "visits", Scope())[0] == [1, 2, 3, 4, 5]
    # A row with no feature may be anybody's.
    for layer in ("visits", "guarded_visits", "filtered_visits"):
        assert [seen(runner, layer, tenant(n))[0] for n in (0, 1, -1)] == [[1, 2], [3], []]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ({"org": "O'Neil \\ $1"}, [1]),
        ({"org": ["O'Neil \\ $1", "x') OR true --", "\0"]}, [1]),
        ({"is_open": True}, [1]),
        ({"size": [1, "x"], "id": 1}, [1]),
        ({"org": []}, []),
        ({"id": "1 OR true"}, []),
    ],
)
def test_values_match_exactly_and_the_faults_of_hidden_rows_do_not_show(runner, rows, expected):
    assert runner.call("find_features", {"layer": "flawed"}, Scope())["code"] == "data_mismatch"
    assert seen(runner, "flawed", Scope(rows={"flawed": rows})) == (expected, [])


@pytest.mark.parametrize(
    "scope",
    [
        Scope(rows={"sites": {"tennant": 1}}),
        Scope(rows={"flawed": {"tennant": 1}, "sites": {}}),
        Scope(settings={"no such setting": 1}),
        Scope(settings={"role": "postgres"}),
    ],
    ids=["column", "column of another layer", "setting", "role"],
)
def test_a_scope_that_cannot_be_enforced_denies(runner, scope):
    assert runner.call("find_features", {"layer": "sites"}, scope)["code"] == "denied"


def test_a_scoped_radius_query_uses_the_index(runner):
    call = {"layer": "crowd", **NEAR, "radius_m": 3000}
    scope = Scope(rows={"crowd": {"tenant": 1}})
    plan = runner._pipeline.explain("spatial_query", call, runner._principal(scope), True)
    assert "Seq Scan on crowd" not in plan
    assert re.search("Index Scan (using|on) crowd_geom_idx", plan)
    assert sum(map(int, re.findall(r"Rows Removed by [\w ]+: (\d+)", plan))) < 100
