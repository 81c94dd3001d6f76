"""The ways that a layer may be stored in PostGIS."""

import pytest

import datasets
from backends.oracle import GEOD
from datasets import Layer, ids, ok, region
from servers import execute

STORED = """
CREATE SCHEMA "Public Works";
CREATE TABLE "Public Works"."Wells;--" (
  "Well ID" int PRIMARY KEY, "Name ""%s"" $1" text, "Shape" geometry(PointZ, 4326), other geometry);
INSERT INTO "Public Works"."Wells;--"
  SELECT n, 'well ' || n, ST_SetSRID(ST_MakePoint(10, 50 + n / 1000.0, 9000), 4326)
  FROM generate_series(1, 5) n;
CREATE VIEW seen AS SELECT "Well ID" AS id, ST_Transform("Shape", 25832) AS geom
  FROM "Public Works"."Wells;--";
CREATE MATERIALIZED VIEW kept AS SELECT id, ST_Transform(geom, 4326)::geography AS geom FROM seen;
CREATE TABLE parted (id int, geom geometry) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (3);
CREATE TABLE parted_high PARTITION OF parted FOR VALUES FROM (3) TO (9);
INSERT INTO parted SELECT id, ST_Multi(geom) FROM seen;
CREATE TABLE mixed (id int PRIMARY KEY, geom geometry);
INSERT INTO mixed SELECT id, CASE WHEN id = 4 THEN ST_Transform(geom, 3857) ELSE geom END FROM seen;
CREATE TABLE frameless AS SELECT id, ST_SetSRID(geom, 0)::geometry AS geom FROM seen;
CREATE TABLE metres_as_degrees AS SELECT id, ST_SetSRID(geom, 4326) AS geom FROM seen;
CREATE TABLE ponds (id int PRIMARY KEY, geom geometry(CurvePolygon, 25832));
INSERT INTO ponds VALUES (1,
  'SRID=25832;CURVEPOLYGON(CIRCULARSTRING(499900 5500000, 500100 5500000, 499900 5500000))');
CREATE TABLE lifts (id int PRIMARY KEY, geom geometry(LineStringZM, 4326));
INSERT INTO lifts VALUES (1, 'SRID=4326;LINESTRING ZM (10 50 0 0, 10 50.001 1000 1)');
CREATE TABLE nothing (id int PRIMARY KEY, geom geometry);
"""


def layer(epsg=25832, kind="point", **keys):
    return Layer(kind, epsg, [], keys={"id": "id"} | keys)


WELLS = {"table": "Public Works.Wells;--", "geometry_column": "Shape", "id": "Well ID"}
LAYERS = {
    "wells": layer(4326, fields={"name": {"type": "string", "column": 'Name "%s" $1'}}, **WELLS),
    "kept": layer(4326),
    "metres_as_degrees": layer(4326),
    "ponds": layer(kind="polygon"),
    "lifts": layer(4326, "line"),
    **{name: layer() for name in ("seen", "parted", "mixed", "frameless", "nothing", "absent")},
}
NEAR = {"region": region("POINT (10 50.0032)"), "predicate": "dwithin", "radius_m": 150}


@pytest.fixture(scope="module")
def runner(postgres, tmp_path_factory):
    """As a role that can only select."""
    url = postgres.database()
    name = url.rpartition("/")[2]
    execute(url, STORED)
    execute(
        url,
        f"""CREATE ROLE {name} LOGIN; REVOKE TEMPORARY ON DATABASE {name} FROM PUBLIC;
        GRANT USAGE ON SCHEMA "Public Works" TO {name};
        GRANT SELECT ON ALL TABLES IN SCHEMA public, "Public Works" TO {name}""",
    )
    toolset = datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("stored") / "out")
    with toolset.connect(postgres.url(name, user=name)) as connected:
        yield connected


@pytest.mark.parametrize("name", ["wells", "seen", "kept", "parted"])
def test_every_storage_gives_the_same_answers(runner, name):
    near = ok(runner, "spatial_query", layer=name, **NEAR)
    assert ids(near) == [3, 4, 2]
    expected = [GEOD.inv(10, 50.0032, 10, 50 + n / 1000)[2] for n in (3, 4, 2)]
    assert [f["distance_m"] for f in near["features"]] == pytest.approx(expected, abs=0.001)
    box = region("POLYGON ((9 50.0015, 11 50.0015, 11 50.0035, 9 50.0035, 9 50.0015))")
    assert ids(ok(runner, "spatial_query", layer=name, region=box, predicate="within")) == [2, 3]
    pairs = ok(
        runner,
        "spatial_relate",
        left_layer=name,
        right_layer=name,
        predicate="dwithin",
        radius_m=120,
    )
    assert pairs["matched"] == 8


def test_names_with_capitals_quotes_and_placeholders(runner):
    where = [{"field": "name", "op": "matches", "value": "L 2"}]
    found = ok(runner, "find_features", layer="wells", where=where)
    assert [(each["ref"], each["name"]) for each in found["features"]] == [("wells:2", "well 2")]


def test_curves_are_measured_and_heights_are_not(runner):
    (pond,) = ok(runner, "find_features", layer="ponds")["features"]
    assert pond["area_m2"] == pytest.approx(3.14159265 * (100 / 0.9996) ** 2, rel=0.0005)
    (lift,) = ok(runner, "find_features", layer="lifts")["features"]
    assert lift["length_m"] == pytest.approx(GEOD.inv(10, 50, 10, 50.001)[2], abs=0.001)


def test_an_empty_table_is_an_empty_answer(runner):
    assert ok(runner, "spatial_query", layer="nothing", **NEAR)["matched"] == 0


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mixed", "different CRSs"),
        ("frameless", "no known CRS"),
        ("metres_as_degrees", "cannot be in EPSG:4326"),
        ("absent", "does not exist"),
    ],
)
def test_a_table_that_would_mislead_fails(runner, name, said):
    answer = runner.call("spatial_query", {"layer": name} | NEAR)
    assert (answer["status"], answer["code"]) == ("failed", "data_mismatch")
    assert said in answer["message"]
