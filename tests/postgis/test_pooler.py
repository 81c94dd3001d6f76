"""Behind PgBouncer in transaction mode, each transaction may run on another server connection."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import datasets
import support
from datasets import Layer, ids, ok, region
from servers import execute

NAMES = ("oaks", "elms")
LAYERS = {
    name: Layer(
        "point",
        4326,
        [f"POINT(10 {50 + n / 1000})" for n in range(5)],
        {"name": ("string", [f"{name} {n}" for n in range(5)])},
        {"id": "fid"},
    )
    for name in NAMES
}
LEFT_BEHIND = """SELECT (SELECT count(*) FROM pg_prepared_statements),
  (SELECT count(*) FROM pg_cursors WHERE name <> ''),
  (SELECT string_agg(name, ',') FROM pg_settings WHERE source = 'session'
     AND name NOT IN ('application_name', 'client_encoding')),
  coalesce(current_setting('app.left_behind', true), '')"""


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    return datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("tools"))


@pytest.mark.parametrize("engine", ["postgis", "pgbouncer"])
def test_threads_get_the_rows_of_the_layer_that_they_ask_for(toolset, engine, request, tmp_path):
    def ask(number):
        name, near = NAMES[number % 2], {"region": region("POINT(10 50)"), "predicate": "nearest"}
        if number % 3:
            return name, ok(runner, "find_features", layer=name)
        return name, ok(runner, "spatial_query", layer=name, **near)

    url = datasets.store(engine, LAYERS, tmp_path, request)
    with toolset.connect(url, timeout=60) as runner, ThreadPoolExecutor(8) as threads:
        for name, answer in threads.map(ask, range(48)):
            assert [each["name"] for each in answer["features"]] == LAYERS[name].columns["name"][1]


def test_nothing_is_left_on_a_connection_for_the_next_client(toolset, request, tmp_path):
    url = datasets.store("pgbouncer", {"elms": LAYERS["elms"]}, tmp_path, request)
    execute(
        url,
        """CREATE VIEW stray AS SELECT *, set_config('app.left_behind', 'yes', false) FROM elms;
        CREATE VIEW oaks AS SELECT fid, name, geom FROM stray""",
    )
    with toolset.connect(url) as runner:
        for _ in range(8):
            assert ids(ok(runner, "find_features", layer="oaks")) == [1, 2, 3, 4, 5]
    assert support.cli("init", url, "--spec", tmp_path / "drafted.yaml").exit_code == 0
    # Each open transaction holds another of the pooler's connections.
    with psycopg.connect(url) as one, psycopg.connect(url) as other:
        for connection in (one, other):
            assert connection.execute(LEFT_BEHIND).fetchall() == [(0, 0, None, "")]
