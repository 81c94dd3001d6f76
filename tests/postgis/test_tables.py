"""Tables whose rows, keys or values are not what they seem."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import datasets
import support
from datasets import Layer, ids, ok, ref, region
from servers import execute

POINTS = "SELECT n, ST_Point(10, 50 + n / 1000.0, 4326) FROM generate_series({}, {}) n"
STORED = f"""
CREATE TABLE inherited (id int, geom geometry(Point, 4326));
CREATE TABLE first_child () INHERITS (inherited);
CREATE TABLE second_child () INHERITS (inherited);
INSERT INTO first_child {POINTS.format(1, 5)};
INSERT INTO second_child {POINTS.format(6, 10)};
CREATE VIEW united AS TABLE first_child UNION ALL TABLE second_child;
CREATE VIEW doubled AS TABLE first_child UNION ALL TABLE first_child;
CREATE TABLE keyed_parent (id int PRIMARY KEY, geom geometry(Point, 4326));
CREATE TABLE unbound_child () INHERITS (keyed_parent);
INSERT INTO keyed_parent {POINTS.format(1, 5)};
INSERT INTO unbound_child {POINTS.format(5, 6)};

CREATE EXTENSION postgres_fdw;
CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '127.0.0.1', port '{{port}}', dbname '{{name}}');
CREATE USER MAPPING FOR PUBLIC SERVER loopback;
CREATE FOREIGN TABLE remote (id int, geom geometry(Point, 4326))
  SERVER loopback OPTIONS (table_name 'inherited');

CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE odd (
  id text COLLATE any_case, code text COLLATE any_case, until timestamptz, day date,
  share float8, geom geometry(Point, 4326));
INSERT INTO odd VALUES ('1', 'ab', 'infinity', 'infinity', 0.1::float8 + 0.2::float8),
  ('2', 'AB', '-infinity', '-infinity', NULL), ('3', 'cd', '2020-01-01Z', '2020-01-01', NULL),
  ('4a', NULL, NULL, NULL, NULL);
ALTER DATABASE {{name}} SET extra_float_digits = 0;
"""


def layer(**keys):
    return Layer("point", 4326, [], keys={"id": "id"} | keys)


TYPES = {"code": "string", "until": "datetime", "day": "date", "share": "number"}
LAYERS = {
    "odd": layer(fields={name: {"type": kind} for name, kind in TYPES.items()}),
    **{name: layer() for name in ("inherited", "united", "remote", "doubled", "keyed_parent")},
    "wells": layer(),
    "plots": Layer("polygon", 32633, ["POLYGON((5e5 0, 500100 0, 500100 100, 5e5 100, 5e5 0))"]),
}
# The first five points are within this radius.
AROUND = {"region": region("POINT (10 50)"), "radius_m": 600}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    return datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("tools"))


@pytest.fixture(scope="module")
def runner(postgres, toolset):
    url = postgres.database()
    execute(url, STORED.format(port=postgres.port, name=url.rpartition("/")[2]))
    with toolset.connect(url) as connected:
        yield connected


def assert_halves(runner, name):
    near = ok(runner, "spatial_query", layer=name, predicate="dwithin", **AROUND)
    far = ok(runner, "spatial_query", layer=name, predicate="beyond", **AROUND)
    among = ok(runner, "spatial_summarise", layer=name, among_ref=near["result_ref"])
    assert (ids(near), ids(far)) == ([1, 2, 3, 4, 5], [6, 7, 8, 9, 10])
    assert among["overall"]["count"] == 5


def assert_mismatch(runner, name, saying):
    answer = runner.call("find_features", {"layer": name})
    assert answer.get("code") == "data_mismatch", answer
    assert saying in answer["message"]


@pytest.mark.parametrize("name", ["inherited", "united", "remote"])
def test_rows_from_several_tables_are_told_apart(runner, name):
    assert_halves(runner, name)


@pytest.mark.parametrize("name", ["doubled", "keyed_parent"])
def test_ids_that_repeat_across_tables_fail(runner, name):
    assert_mismatch(runner, name, "repeat")


def test_a_child_that_is_attached_later(postgres, toolset):
    url = postgres.database()
    execute(url, "CREATE TABLE wells (id int, geom geometry(Point, 4326))")
    execute(url, f"INSERT INTO wells {POINTS.format(1, 5)}")
    execute(url, f"CREATE TABLE later (LIKE wells); INSERT INTO later {POINTS.format(6, 10)}")
    with toolset.connect(url) as runner:
        assert ok(runner, "find_features", layer="wells")["matched"] == 5
        execute(url, "ALTER TABLE later INHERIT wells")
        assert_halves(runner, "wells")


@pytest.mark.parametrize(
    "made",
    [
        """CREATE TABLE wells (id int, geom geometry) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF wells DEFAULT""",
        "CREATE TABLE part (id int, geom geometry); CREATE VIEW wells AS TABLE part",
    ],
    ids=["partitioned", "view"],
)
def test_what_was_learnt_of_a_table_follows_its_rows(postgres, toolset, made):
    url = postgres.database()
    execute(url, f"{made}; INSERT INTO part {POINTS.format(1, 10)}")
    with toolset.connect(url) as runner:
        assert_halves(runner, "wells")
        execute(url, "INSERT INTO part VALUES (11, NULL)")
        answer = ok(runner, "spatial_query", layer="wells", predicate="beyond", **AROUND)
        assert "has 1 in all" in answer["notes"][-1]["message"]
        execute(url, f"INSERT INTO part {POINTS.format(1, 1)}")
        for _ in range(2):
            assert_mismatch(runner, "wells", "repeat")


@pytest.mark.parametrize("during_the_call", [False, True])
def test_an_invalid_shape_that_is_stored_later_is_repaired(postgres, toolset, during_the_call):
    url = postgres.database()
    datasets.write_table(url, "plots", LAYERS["plots"])
    bow_tie = "SRID=32633;POLYGON((5e5 0, 500100 100, 500100 0, 5e5 100, 5e5 0))"

    def area():
        return ok(runner, "find_features", layer="plots")["features"][0]["area_m2"]

    with toolset.connect(url) as runner, ThreadPoolExecutor() as threads:
        square = area()
        with psycopg.connect(url) as writer:
            writer.execute("LOCK plots; UPDATE plots SET geom = '" + bow_tie + "'")
            if during_the_call:
                waiting = threads.submit(area)
                while not writer.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount:
                    time.sleep(0.01)
        assert (waiting.result() if during_the_call else area()) == pytest.approx(square / 2)


def found(runner, field, op, value):
    where = [{"field": field, "op": op, "value": value}]
    features = ok(runner, "find_features", layer="odd", where=where)["features"]
    return " ".join(each["ref"].removeprefix("odd:") for each in features)


@pytest.mark.parametrize(
    ("field", "op", "value", "expected"),
    [
        ("until", "gt", "2021-01-01T00:00:00Z", "1"),
        ("until", "lt", "2021-01-01T00:00:00Z", "2 3"),
        ("until", "is_null", True, "4a"),
        ("day", "gte", "2020-01-01", "1 3"),
        ("day", "ne", "2020-01-01", "1 2"),
        ("code", "eq", "ab", "1"),
        ("code", "ne", "ab", "2 3"),
        ("code", "in", ["AB", "CD"], "2"),
        ("code", "matches", "b", "1 2"),
    ],
)
def test_infinite_dates_and_collations(runner, field, op, value, expected):
    assert found(runner, field, op, value) == expected


def test_an_infinite_date_is_shown_and_sorted_as_the_last_or_first(runner):
    order = {"field": "until", "direction": "desc"}
    features = ok(runner, "find_features", layer="odd", order_by=order)["features"]
    assert [each["day"] for each in features] == ["9999-12-31", "2020-01-01", "0001-01-01", None]
    assert [each["until"][:4] for each in features[:3]] == ["9999", "2020", "0001"]


def test_a_ref_is_exact_under_any_collation(runner):
    call = {"layer": "odd", "among_ref": "odd:4a"}
    assert runner.call("find_features", call)["matched"] == 1
    assert runner.call("find_features", call | {"among_ref": "odd:4A"})["status"] == "rejected"


def test_a_float_keeps_its_digits_whatever_the_database_sets(runner):
    assert ok(runner, "find_features", layer="odd")["features"][0]["share"] == 0.1 + 0.2


@pytest.mark.slow
def test_postgis_in_a_schema_off_the_search_path(postgres, toolset, tmp_path):
    execute(postgres.url(), "CREATE DATABASE hosted")
    url = postgres.url("hosted")
    execute(
        url,
        f"""CREATE SCHEMA "Ex tensions"; CREATE EXTENSION postgis SCHEMA "Ex tensions";
        SET search_path = public, "Ex tensions";
        CREATE TABLE wells (id int PRIMARY KEY, geom geometry(Point, 4326));
        CREATE INDEX ON wells USING gist (geom); INSERT INTO wells {POINTS.format(1, 10)}""",
    )
    with toolset.connect(url) as runner:
        assert_halves(runner, "wells")
        assert ids(
            ok(
                runner,
                "spatial_query",
                layer="wells",
                predicate="nearest",
                region=ref("wells:10"),
                limit=2,
            )
        ) == [9, 8]
    assert support.cli("init", url, "--spec", tmp_path / "spec.yaml").exit_code == 0
    assert support.cli("verify", tmp_path / "spec.yaml", "--data", url).exit_code == 0


@pytest.mark.parametrize("through_view", [False, True])
def test_row_security_that_hides_every_row_is_noted(postgres, toolset, through_view):
    url = postgres.database()
    name, table = url.rpartition("/")[2], "guarded" if through_view else "wells"
    execute(
        url,
        f"""CREATE TABLE {table} (id int PRIMARY KEY, geom geometry(Point, 4326));
        INSERT INTO {table} {POINTS.format(1, 10)}; ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
        {"CREATE VIEW wells WITH (security_invoker) AS TABLE guarded;" * through_view}
        CREATE ROLE {name} LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}""",
    )
    with toolset.connect(postgres.url(name, user=name)) as runner:
        hidden = ok(runner, "find_features", layer="wells")
        assert (hidden["matched"], [n["code"] for n in hidden["notes"]]) == (0, ["row_security"])
        execute(url, f"CREATE POLICY some_rows ON {table} USING (id < 3)")
        shown = ok(runner, "find_features", layer="wells")
        assert (ids(shown), shown["notes"]) == ([1, 2], [])
