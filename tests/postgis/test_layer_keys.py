"""The keys of a layer that say how to read it, and rows with odd positions, on tables."""

import json

import pytest
import shapely

import datasets
import support
from backends.oracle import GEOD
from datasets import ids, ok, ref, region
from servers import execute

STORED = """
CREATE TABLE wards (code text PRIMARY KEY, geom geometry(Polygon, 32633));
INSERT INTO wards VALUES
  ('1', 'POLYGON((0 0, 900 0, 900 100, 100 100, 100 800, 900 800, 900 900, 0 900, 0 0))'),
  ('2', 'POLYGON((100 100, 900 100, 900 800, 100 800, 100 100))'),
  ('03', 'POLYGON((1000 0, 1900 900, 1900 0, 1000 900, 1000 0))'), ('4', NULL);
UPDATE wards SET geom = ST_Translate(geom, 500000, 6650000);
CREATE TABLE shops (id int PRIMARY KEY, ward numeric, kind int, staff int, secret text);
INSERT INTO shops VALUES
  (1, 1.0, 7, 1), (2, 1, 8, 2), (3, 2, 7, 4), (4, 3, 9, 8), (5, NULL, NULL, 16);
CREATE TABLE kinds (code text, name text, ward text);
INSERT INTO kinds VALUES ('7', 'baker', '03'), ('8', 'grocer', '2'), ('09', 'florist', '1');
CREATE TABLE twice AS TABLE kinds UNION ALL TABLE kinds;

CREATE TABLE readings (
  id int PRIMARY KEY, level float4, count numeric, note text, day date, local timestamp,
  instant timestamptz, written text, geom geometry(Point, 4326));
INSERT INTO readings VALUES
  (1, 0.5, 3, 'fine', '2022-03-09', '2022-07-01 12:00', '2022-03-09 23:30Z', '2022-07-01 12:00'),
  (2, -9999, -0.5, 'n/a', '1900-01-01', '1900-01-01 00:00', NULL, '2022-07-01T12:00:00+09:00'),
  (3, -3.4028235e38, NULL, '', NULL, '2022-01-01 12:00', NULL, 'n/a'),
  (4, NULL, NULL, NULL, NULL, NULL, NULL, ' ');

CREATE TABLE mixed (id int PRIMARY KEY, geom geometry(Geometry, 4326));
INSERT INTO mixed VALUES (1, 'POINT(0 0)'), (2, 'LINESTRING(0 0, 1 1)'), (3, 'MULTIPOINT(1 1)');
CREATE TABLE typos (id int PRIMARY KEY, geom geometry(Point, 4326));
INSERT INTO typos VALUES (1, 'POINT(10 85)'), (2, 'POINT(10 95)'), (3, 'POINT(10 84)'),
  (4, 'POINT(-9999 -9999)'), (5, 'POINT(10 83)');
CREATE TABLE grid_typos (id int PRIMARY KEY, geom geometry(Point, 32633));
INSERT INTO grid_typos SELECT id, CASE WHEN id IN (2, 4) THEN ST_Point(1e38, -1e38, 32633)
  ELSE ST_Transform(geom, 32633) END FROM typos;
CREATE TABLE buoys (id int PRIMARY KEY, geom geometry(Point, 4326));
INSERT INTO buoys VALUES (1, 'POINT(179 0)'), (2, 'POINT(181 0)'), (3, 'POINT(350 0)');
CREATE TABLE seas (id int PRIMARY KEY, geom geometry(Polygon, 4326));
INSERT INTO seas VALUES
  (1, ST_MakeEnvelope(178, -1, 182, 1)), (2, ST_MakeEnvelope(349, -1, 351, 1));
CREATE TABLE plain (id int PRIMARY KEY, x numeric, "Y" float8, wkt text);
INSERT INTO plain VALUES
  (1, 10, 50, 'POINT(10 50)'), (2, NULL, 50, ''),
  (3, 11, 50, '{"type": "Point", "coordinates": [11, 50]}');
"""
WORLD = {"epsg": 4326, "extent": [-180, -90, 180, 90], "geometry": "point"}
KINDS = {"kinds": {"table": "kinds", "key": "code", "column": "kind"}}
SHOP = {"staff": {"type": "integer"}, "kind": {"type": "string", "column": "name", "from": "kinds"}}
SHOPS = {"table": "shops", "joins": KINDS, "fields": SHOP, "label": "kind"}
IN_WARDS = {"layer": "wards", "column": "ward"}
READINGS = {
    "level": {"type": "number", "nulls": ["-9999", "-3.4028235e+38", "n/a"]},
    "count": {"type": "integer", "nulls": ["-0.5"]},
    "note": {"type": "string", "nulls": ["n/a"]},
    "day": {"type": "date", "nulls": ["1900-01-01"]},
    "local": {"type": "datetime", "nulls": ["1900-01-01"]},
    "instant": {"type": "date"},
    "written": {"type": "datetime", "nulls": ["n/a"]},
}
LAYERS = {
    "wards": WORLD | {"epsg": 32633, "geometry": "polygon"},
    "shops": SHOPS | {"located_by": IN_WARDS},
    "placed_shops": SHOPS | {"located_by": IN_WARDS, "other_geometries": "skip"},
    "skipped": SHOPS | {"located_by": IN_WARDS | {"column": "kind"}, "other_geometries": "skip"},
    "by_kind": SHOPS | {"located_by": IN_WARDS | {"from": "kinds"}},
    "misplaced": SHOPS | {"located_by": IN_WARDS | {"column": "kind"}},
    "doubled": SHOPS
    | {"located_by": IN_WARDS, "joins": {"kinds": KINDS["kinds"] | {"table": "twice"}}},
    "no_lookup": SHOPS
    | {"located_by": IN_WARDS, "joins": {"kinds": KINDS["kinds"] | {"table": "x"}}},
    "no_key": SHOPS | {"located_by": IN_WARDS, "joins": {"kinds": KINDS["kinds"] | {"key": "x"}}},
    "no_code": SHOPS | {"located_by": IN_WARDS | {"column": "x"}},
    "readings": WORLD | {"fields": READINGS},
    "day_first": WORLD
    | {"table": "readings", "fields": {"written": {"type": "date", "format": "%d.%m.%Y"}}},
    "points": WORLD | {"table": "mixed", "other_geometries": "skip"},
    "lines": WORLD | {"table": "mixed", "other_geometries": "skip", "geometry": "line"},
    "typos": WORLD,
    "grid_typos": WORLD | {"epsg": 32633},
    "buoys": WORLD,
    "by_axes": WORLD | {"table": "plain", "x_column": "x", "y_column": "Y"},
    "by_wkt": WORLD | {"table": "plain", "wkt_column": "wkt"},
    "seas": WORLD | {"geometry": "polygon"},
}


@pytest.fixture(scope="module")
def runner(postgres, tmp_path_factory):
    url = postgres.database()
    execute(url, STORED)
    layers = {name: {"description": ""} | keys for name, keys in LAYERS.items()}
    # As an abbreviation, CET has no summer time. As a zone it has.
    spec = json.dumps(json.loads(datasets.spec_of({}, timezone="CET")) | {"layers": layers})
    toolset = support.load(support.generate(spec, tmp_path_factory.mktemp("tools")))
    with toolset.connect(url) as connected:
        yield connected


def column(runner, layer, field, **more):
    return [each[field] for each in ok(runner, "find_features", layer=layer, **more)["features"]]


def skipped(answer):
    (note,) = (each["message"] for each in answer["notes"] if each["code"] == "no_geometry")
    return int(note.split()[-3])


def test_a_join_compares_keys_as_text_and_keeps_rows_with_no_match(runner):
    assert column(runner, "shops", "kind") == ["baker", "grocer", "baker", None, None]
    where = [{"field": "kind", "op": "eq", "value": "baker"}]
    assert column(runner, "shops", "staff", where=where) == [1, 4]


@pytest.mark.parametrize(
    ("layer", "totals", "nowhere"),
    [
        ("shops", {"1": 3, "2": 4, "03": 0, "4": 0}, 2),
        ("by_kind", {"1": 0, "2": 2, "03": 5, "4": 0}, 2),
    ],
)
def test_totals_for_the_locating_features_are_exact(runner, layer, totals, nowhere):
    """The centroid of ward 1 lies in ward 2, and ward 03 is not valid."""
    metrics = [{"stat": "sum", "field": "staff"}]
    answer = ok(runner, "spatial_summarise", layer=layer, per_ref="wards", metrics=metrics)
    assert {g["zone"]["ref"].partition(":")[2]: g["sum_staff"] for g in answer["groups"]} == totals
    assert skipped(answer) == nowhere


def test_a_located_row_is_a_point_and_not_its_feature(runner):
    def near(target, predicate, **more):
        return ids(
            ok(runner, "spatial_query", layer="shops", region=target, predicate=predicate, **more)
        )

    corner = region("POINT(500110 6650110)", 32633)
    assert near(ref("wards:1"), "intersects") == [1, 2]
    assert near(corner, "intersects") == []
    assert near(corner, "dwithin", radius_m=100) == []
    assert near(corner, "dwithin", radius_m=2000) == near(corner, "nearest") == [1, 2, 3]
    assert near(ref("shops:1"), "dwithin", radius_m=1) == [2]


@pytest.mark.parametrize(
    ("layer", "saying"),
    [
        ("doubled", "repeat"),
        ("misplaced", "name no"),
        ("no_lookup", "does not exist"),
        ("no_key", "missing"),
        ("no_code", "missing"),
        ("day_first", "view"),
    ],
)
def test_keys_that_would_mislead_fail(runner, layer, saying):
    answer = runner.call("find_features", {"layer": layer})
    assert answer.get("code") == "data_mismatch", answer
    assert saying in answer["message"]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("level", [0.5, None, None, None]),
        ("count", [3, None, None, None]),
        ("note", ["fine", None, "", None]),
        ("day", ["2022-03-09", None, None, None]),
        ("local", ["2022-07-01T10:00:00Z", None, "2022-01-01T11:00:00Z", None]),
        ("instant", ["2022-03-10", None, None, None]),
        ("written", ["2022-07-01T10:00:00Z", "2022-07-01T03:00:00Z", None, None]),
    ],
)
def test_nulls_and_the_time_zone_hold_in_answers_and_in_filters(runner, field, values):
    def matching(op, value):
        where = [{"field": field, "op": op, "value": value}]
        return column(runner, "readings", field, where=where)

    first, present = values[0], [value for value in values if value is not None]
    assert column(runner, "readings", field) == values
    assert matching("is_null", False) == present
    assert matching("eq", first) == [first]
    assert matching("ne", first) == present[1:]


@pytest.mark.parametrize("layer", ["by_axes", "by_wkt"])
def test_a_plain_table_has_its_geometry_in_columns(runner, layer):
    call = {"layer": layer, "region": region("POINT(12 50)"), "predicate": "nearest"}
    nearest = ok(runner, "spatial_query", **call)
    assert (ids(nearest), skipped(nearest)) == ([3, 1], 1)
    assert nearest["features"][0]["distance_m"] == pytest.approx(GEOD.inv(12, 50, 11, 50)[2])


def test_other_geometries_are_skipped(runner):
    assert ids(ok(runner, "find_features", layer="points")) == [1, 3]
    assert ids(ok(runner, "find_features", layer="lines")) == [2]
    assert ids(ok(runner, "find_features", layer="placed_shops")) == [1, 2, 3]
    assert runner.call("find_features", {"layer": "skipped"})["code"] == "data_mismatch"


@pytest.mark.parametrize("layer", ["typos", "grid_typos"])
def test_a_row_with_an_impossible_position_has_no_geometry(runner, layer):
    call = {"layer": layer, "region": region("POINT(10 86)")}
    nearest = ok(runner, "spatial_query", predicate="nearest", **call)
    assert (ids(nearest), skipped(nearest)) == ([1, 3, 5], 2)
    assert ids(ok(runner, "spatial_query", predicate="beyond", radius_m=200_000, **call)) == [3, 5]
    assert ok(runner, "find_features", layer=layer)["matched"] == 5


def test_longitudes_past_180_are_wrapped_and_shapes_cut(runner):
    def found(layer, wkt, predicate="intersects", **more):
        call = {"layer": layer, "region": region(wkt), "predicate": predicate}
        return ids(ok(runner, "spatial_query", **call, **more))

    assert found("buoys", shapely.box(-179.5, -1, -5, 1)) == [2, 3]
    assert found("buoys", "POINT(-179.5 0)", "dwithin", radius_m=200_000) == [2, 1]
    assert [found("seas", f"POINT({lon} 0)") for lon in (179, -179, -10, 0)] == [[1], [1], [2], []]
    assert ids(
        ok(runner, "spatial_query", layer="buoys", region=ref("seas:1"), predicate="within")
    ) == [1, 2]
    whole = abs(GEOD.geometry_area_perimeter(shapely.box(-2, -1, 2, 1))[0])
    assert column(runner, "seas", "area_m2")[0] == pytest.approx(whole, rel=0.0005)
