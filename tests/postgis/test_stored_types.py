"""Tables with no position, keys that are spelt another way, zones, and old or locked servers."""

import json

import pytest
import yaml

import datasets
import support
from datasets import ids, ok
from geocontract import Scope
from servers import execute

STORED = """
CREATE TABLE budget (office text, spent numeric, at timestamptz, local timestamp);
INSERT INTO budget VALUES ('parks', 0.10, '2022-12-31T21:30-05:00', '2022-12-31 21:30'),
  ('parks', 0.20, NULL, NULL), ('roads', 1500599.45, NULL, NULL), ('Total', 9, NULL, NULL);
CREATE TABLE towns (id int PRIMARY KEY, code text, name text, geom geometry(Point, 4326));
INSERT INTO towns VALUES (1, '01007', 'Åre-Øst', 'POINT(1 1)'), (2, '12001', 'ΒΌΛΟΣ', 'POINT(2 2)'),
  (3, '-99', NULL, 'POINT(3 3)'), (4, '-99', NULL, 'POINT(4 4)');
CREATE TABLE counts (id int PRIMARY KEY, state int, county int, geoid text, town text);
INSERT INTO counts VALUES (1, 1, 7, '0500US01007', 'ARE ØST'), (2, 12, 1, '0500US12001', 'Βόλος'),
  (3, NULL, 1, '', '');
CREATE TABLE calls AS SELECT unnest(ARRAY[1, 1, 2]) AS town, 'noise' AS kind;
CREATE TABLE sales (
  id int PRIMARY KEY, tenant int, code int, until timestamptz, geom geometry(Point, 4326));
INSERT INTO sales SELECT n, n % 2, n, 'infinity' FROM generate_series(1, 5000) n;
CREATE INDEX ON sales (code); ANALYZE;
CREATE TABLE ponds (id int PRIMARY KEY, geom geometry(Polygon, 4326));
INSERT INTO ponds VALUES (1, ST_MakeEnvelope(0, 0, 1, 1));
"""
WORLD = {"epsg": 4326, "extent": [-180, -90, 180, 90], "geometry": "point"}
TEXT, NUMBER, MOMENT = ({"type": kind} for kind in ("string", "number", "datetime"))
BY_CODE = {"layer": "towns", "key": "code"}
KEYS = {
    "padded": BY_CODE | {"column": ["state", "county"], "digits": [2, 3], "ignore": "^-99$"},
    "prefixed": BY_CODE | {"column": "geoid", "ignore": r"^\d+US|^-99$"},
    "named": {"layer": "towns", "key": "name", "column": "town", "match": "loose"},
    "doubled": BY_CODE | {"column": "geoid"},
}
LAYERS = {
    "budget": {
        "geometry": "none",
        "skip_rows": {"office": ["Total"]},
        "fields": {"office": TEXT, "spent": NUMBER, "at": MOMENT, "local": MOMENT},
    },
    "towns": WORLD | {"fields": {"code": TEXT, "name": TEXT}},
    **{name: {"table": "counts", "located_by": by} for name, by in KEYS.items()},
    "calls": {"located_by": {"layer": "towns", "column": "town"}, "fields": {"kind": TEXT}},
    "sales": WORLD | {"fields": {"code": {"type": "integer"}, "until": MOMENT}},
    "ponds": WORLD | {"geometry": "polygon"},
}
QUERIES = {
    "total": ("SELECT round(sum(spent), 2)::text AS a FROM {budget}", {"columns": {"a": TEXT}}),
    "days": (
        "SELECT at::date::text AS a, local::date::text AS b FROM {budget} WHERE at IS NOT NULL",
        {"columns": {"a": TEXT, "b": TEXT}},
    ),
    "sale": ("SELECT id FROM {sales} WHERE code = 7", {"layer": "sales"}),
}


def generated(folder, timezone):
    tools = {name: {"operation": name} for name in ("find", "summarise", "rank")}
    for name, (text, returns) in QUERIES.items():
        (folder / f"{name}.sql").write_text(text)
        tools[name] = {"description": "Ask.", "sql": f"{name}.sql", "returns": returns}
    layers = {name: {"description": ""} | keys for name, keys in LAYERS.items()}
    spec = json.loads(datasets.spec_of({}, timezone=timezone, tools=tools)) | {"layers": layers}
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    done = support.cli("generate", folder / "spec.yaml", "--out", folder / "out")
    assert done.exit_code == 0, done.output
    return folder / "out"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("tools"), "-05:00")


@pytest.fixture(scope="module")
def url(postgres):
    execute(made := postgres.database(), STORED)
    return made


@pytest.fixture(scope="module")
def runner(tools, url):
    with support.load(tools).connect(url, scope=lambda given: given or Scope(), timeout=60) as made:
        yield made


def test_a_table_with_no_position_and_no_key(runner, url):
    metrics = [{"stat": "sum", "field": "spent"}]
    groups = ok(runner, "summarise", layer="budget", group_by="office", metrics=metrics)["groups"]
    assert [each["sum_spent"] for each in groups] == pytest.approx([1500599.45, 0.3])
    figure = {"stat": "own", "field": "spent"}
    first = ok(runner, "rank", layer="budget", figures=[figure])["rows"][0]["ref"]
    # A ref follows its row, wherever that is moved.
    execute(url, "UPDATE budget SET office = office WHERE office = 'roads'")
    (row,) = ok(runner, "find", layer="budget", among_ref=first)["features"]
    assert row["office"] == "roads"


def test_a_located_table_with_no_key(runner):
    groups = ok(runner, "summarise", layer="calls", per_ref="towns", order="value")["groups"]
    assert [each["count"] for each in groups] == [2, 1, 0, 0]
    refs = {each["ref"] for each in ok(runner, "find", layer="calls")["features"]}
    assert sorted(ok(runner, "find", layer="calls", among_ref=r)["matched"] for r in refs) == [1, 2]


@pytest.mark.parametrize("layer", ["padded", "prefixed", "named"])
def test_keys_that_are_spelt_another_way(runner, layer):
    metrics = {"layer": layer, "per_ref": "towns", "order": "value"}
    groups = ok(runner, "summarise", **metrics)["groups"]
    assert [each["count"] for each in groups] == [1, 1, 0, 0]


def test_a_key_that_two_features_share_fails(runner):
    assert "repeats" in runner.call("find", {"layer": "doubled"})["message"]


def test_a_tool_in_sql_gets_numbers_in_their_stored_type(runner):
    assert ok(runner, "total")["rows"] == [{"a": "1500599.75"}]


def test_a_tool_in_sql_and_a_summary_agree_on_the_day(runner):
    assert ok(runner, "days")["rows"] == [{"a": "2022-12-31", "b": "2022-12-31"}]
    for field in ("at", "local"):
        answer = ok(runner, "summarise", layer="budget", group_by=field, date_part="day")
        assert {each["value"] for each in answer["groups"]} == {"2022-12-31", None}


@pytest.mark.slow
def test_a_zone_by_name_and_east_of_greenwich(url, tmp_path):
    with support.load(generated(tmp_path, "Europe/Oslo")).connect(url, timeout=60) as runner:
        assert ok(runner, "days")["rows"] == [{"a": "2023-01-01", "b": "2022-12-31"}]
        sale = ok(runner, "sale")
        (again,) = ok(runner, "find", layer="sales", among_ref=sale["result_ref"])["features"]
        assert sale["features"][0]["until"] == again["until"] == "9999-12-31T23:59:59Z"


def test_a_tool_in_sql_keeps_its_indexes_under_rows(tools, url, tmp_path):
    (tmp_path / "hooks.py").write_text(
        "import geocontract\n"
        "def scope(context): return geocontract.Scope(rows={'sales': {'tenant': 1}})\n"
    )
    where = ["--tools", tools, "--data", url, "--hooks", tmp_path / "hooks.py"]
    shown = support.cli("explain", "sale", "{}", *where)
    assert "tenant = ANY" in shown.stdout, shown.output
    assert "sales_code_idx" in shown.stdout


def test_on_old_geos_a_layer_is_refused_once_a_shape_needs_repair(postgres, tools):
    execute(url := postgres.database(), STORED)
    execute(
        url,
        """CREATE SCHEMA postgres;
        CREATE FUNCTION postgres.postgis_geos_version() RETURNS text RETURN '3.9.0-CAPI-1.16.2'""",
    )
    with support.load(tools).connect(url, timeout=60) as runner:
        assert ids(ok(runner, "find", layer="ponds")) == [1]
        execute(url, "INSERT INTO ponds VALUES (2, 'POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))')")
        assert "GEOS 3.10" in runner.call("find", {"layer": "ponds"})["message"]


def test_a_role_that_may_not_use_the_schema_of_postgis(postgres, tools, caplog):
    execute(postgres.url(), "CREATE ROLE outsider LOGIN")
    execute(postgres.url(), "CREATE DATABASE locked")
    execute(postgres.url("locked"), "CREATE SCHEMA gis; CREATE EXTENSION postgis SCHEMA gis")
    url = postgres.url("locked", "outsider")
    with support.load(tools).connect(url) as runner:
        assert runner.call("find", {"layer": "ponds"})["code"] == "denied"
    assert "GRANT USAGE ON SCHEMA gis" in caplog.text
    assert "GRANT USAGE" in support.cli("verify", tools.parent / "spec.yaml", "--data", url).output
