"""Odd but common data: what `init` drafts, what `verify` finds and what calls answer agree."""

import json
import sqlite3
import struct

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import CRS

import servers
import support
from geocontract.geo import epsg_codes

POINT = {"type": "Point", "coordinates": [10, 50]}
LAYER = "  a: {description: A., geometry: %s, epsg: 4326, extent: [0, 0, 11, 60], fields: {%s}}\n"


def find(project, layer="a", **arguments):
    toolset = support.load(support.generate(project.spec.read_bytes(), project.spec.parent / "out"))
    with toolset.connect(project.data) as runner:
        return json.loads(json.dumps(runner.call("find_features", {"layer": layer, **arguments})))


def rules(project):
    return {rule for _, rule in project.verify()} - {"missing-index"}


def column(project, values):
    project.geojson("a.geojson", *((POINT, {"v": value}) for value in values))


@pytest.mark.parametrize(
    "values",
    [
        ["08:30:00", "17:00:00.250"],
        ["2020/01/02", "2020/01/03"],
        ["2020-01-02T03:04:05.1+02:00", "2020-01-02"],
        ["2020-02-31", "2020-01-01"],
    ],
)
def test_geojson_text_that_looks_like_a_time_is_given_as_written(project, values):
    column(project, values)
    project.write(LAYER % ("point", "v: {type: string}"))
    assert rules(project) == set()
    assert [each["v"] for each in find(project)["features"]] == values
    for op in ("eq", "matches"):
        assert find(project, where=[{"field": "v", "op": op, "value": values[0]}])["matched"] == 1


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (["08:30:00", None], "string", "08:30:00"),
        (["2020/01/02", None], "date", "2020-01-02"),
        (["2020/01/02 03:04:05+02"], "datetime", "2020-01-02T01:04:05Z"),
        (["2020-02-31", "2020-01-01"], "string", "2020-02-31"),
        ([{"k": 1}], "string", '{ "k": 1 }'),
        ([[True], [False, True]], None, None),
        ([[1, 2]], None, None),
        ([["x"]], None, None),
    ],
)
def test_what_is_drafted_from_geojson_answers(project, values, kind, first):
    column(project, values)
    field = project.init()["a"].fields.get("v")
    assert (field and field.type, rules(project)) == (kind, set())
    assert find(project)["features"][0].get("v") == first


def test_times_in_a_sequence_of_features(project):
    feature = {"type": "Feature", "geometry": POINT, "properties": {"v": "08:30:00"}}
    (project.data / "a.json").write_text(f"{json.dumps(feature)}\n" * 2)
    project.init()
    assert find(project)["features"][0]["v"] == "08:30:00"


def test_a_date_that_does_not_exist_in_a_shapefile(project):
    project.points("a.shp", {"v": np.array(["2020-02-28"], "datetime64[D]"), "n": [1]})
    table = project.data / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"20200228", b"20200231"))
    assert project.init()["a"].fields["v"].type == "date"
    assert '1 row ("2020-02-31"; first in the row with feature id 0)' in project.said.stderr
    project.write(LAYER % ("point", "v: {type: date}"))
    assert rules(project) == {"impossible-date"}
    assert [each["v"] for each in find(project)["features"]] == [None]
    assert find(project, order_by={"field": "v", "direction": "asc"})["code"] == "data_mismatch"


def test_binary_data_is_no_field(project):
    project.points("a.gpkg", {"n": [1]})
    database = sqlite3.connect(project.data / "a.gpkg")
    database.execute("ALTER TABLE a ADD COLUMN photo BLOB DEFAULT x'ff00'")
    database.close()
    assert list(project.init()["a"].fields) == ["n", "longitude", "latitude"]


@pytest.mark.parametrize("code_page", [0, 0x57])
def test_a_shapefile_that_does_not_declare_its_encoding(project, code_page):
    for name, text in {"a": "Cafe", "plain": "Cafe", "modern": "Café"}.items():
        project.points(f"{name}.shp", {"name": [text]})
        (project.data / f"{name}.cpg").unlink()
        with (project.data / f"{name}.dbf").open("r+b") as table:
            table.seek(29)
            table.write(bytes([code_page]))
    table = project.data / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"Cafe", "Café".encode("cp1252")))
    drafted = {name: layer.read_options.encoding for name, layer in project.init().items()}
    assert (drafted, project.verify()) == ({"a": "cp1252", "modern": None, "plain": None}, [])
    assert [find(project, name)["features"][0]["name"] for name in ("a", "modern")] == ["Café"] * 2
    project.write(LAYER % ("point", "name: {type: string}"))
    assert [rule for _, rule in project.verify()] == ["no-encoding"]
    (project.data / "a.cpg").write_text("1252\n")
    assert project.verify() == []
    assert find(project)["features"][0]["name"] == "Café"


def test_what_is_left_out_is_named_down_to_the_row(project):
    project.points("a.gpkg", {"n": [1]})
    project.store("far.gpkg", ["POINT (1 1)", None, "POINT (500 1)"])
    project.store("mixed.gpkg", ["POINT (1 1)", None, "LINESTRING (0 0, 1 1)", "POINT (2 2)"])
    (project.data / "more.ZIP").touch()
    (project.data / "old.7z").touch()
    (project.data / "plan.dxf").touch()
    project.init()
    for reason in (
        "([500.0, 1.0]; first in the row with feature id 3)",
        "mixed.gpkg: there is no geometry in 1 row (first in the row with feature id 2)",
        "more.ZIP: it cannot be read",
        "old.7z: only a .zip",
        "plan.dxf: that format is not read",
    ):
        assert reason in project.said.stderr
    assert project.sync() == 0


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "fgb"])
def test_an_esri_frame_gets_the_code_of_its_equal(project, suffix):
    shapes = shapely.to_wkb([shapely.Point(760_000, 2_960_000)])
    for name, crs in {"a": "ESRI:102686", "albers": "ESRI:102003"}.items():
        path = project.data / f"{name}.{suffix}"
        pyogrio.raw.write(path, shapes, [], [], geometry_type="Point", crs=crs)
    drafted = {name: layer.crs for name, layer in project.init().items()}
    assert drafted == {"a": 2249, "albers": "ESRI:102003"}
    assert find(project)["matched"] == find(project, "albers")["matched"] == 1


@pytest.mark.parametrize("change", [("2460625", "2460626"), ("-71.5", "-71.501")])
def test_a_frame_that_is_only_alike_gets_no_code(change):
    text = CRS("ESRI:102686").to_wkt("WKT1_ESRI").replace(*change)
    assert epsg_codes.epsg(text, 2249) is None


def test_a_multipatch_shapefile_is_no_layer(project):
    tin = struct.pack("<BIIBIII12d", 1, 1016, 1, 1, 1017, 1, 4, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0)
    shapes = np.array([tin], dtype=object)
    path = project.data / "a.shp"
    pyogrio.raw.write(path, shapes, [], [], geometry_type="Unknown", crs="EPSG:4326")
    project.write(LAYER % ("polygon", ""))
    assert rules(project) == {"unreadable"}
    assert "TINs" in project.said.stdout
    assert find(project)["code"] == "data_mismatch"


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb"])
@pytest.mark.parametrize(("folder", "stem"), [("Maps!", "a"), ("a,b #1?", "a;"), ("c: d", "a!")])
def test_punctuation_in_a_path_is_no_url(project, folder, stem, suffix):
    project.points(f"a.{suffix}", {"name": ["Zürich"]})
    for part in list(project.data.iterdir()):
        part.rename(part.with_stem(stem))
    project.data = project.data.rename(project.data.with_name(folder))
    assert list(project.init()) == ["a"]
    assert rules(project) == set()
    assert [each["name"] for each in find(project)["features"]] == ["Zürich"]


def test_every_layer_of_a_geopackage_is_found_under_such_a_path(project):
    project.points("a.gpkg", {"name": ["one"]})
    project.points("a.gpkg", {"name": ["other"]}, layer="b")
    project.data = project.data.rename(project.data.with_name("Maps!"))
    assert list(project.init()) == ["a", "b"]
    assert [each["name"] for each in find(project, "b")["features"]] == ["other"]


@pytest.mark.parametrize(("ids", "found"), [([1, 1, 2], {"repeated-ids"}), ([3, 1, 2], set())])
def test_repeated_feature_ids_of_geojson_are_reported(project, ids, found):
    listed = [{"type": "Feature", "id": n, "geometry": POINT, "properties": {}} for n in ids]
    collection = {"type": "FeatureCollection", "features": listed}
    (project.data / "a.geojson").write_text(json.dumps(collection))
    project.init()
    assert ("feature ids repeat" in project.said.stderr) == bool(found)
    assert rules(project) == found


def test_an_empty_id_is_reported(project):
    column(project, ["x", ""])
    project.write((LAYER % ("point", "")).replace("fields:", "id: v, fields:"))
    assert rules(project) == {"null-ids"}


def test_a_layer_named_in_another_script_is_described_in_it(project):
    project.geojson("公園.geojson", (POINT, {}))
    assert [layer.description for layer in project.init().values()] == ["公園."]


@pytest.mark.parametrize("source", ["a.geojson", "a.gpkg"])
def test_an_export_never_takes_the_place_of_a_layer(project, source):
    project.points(source, {"name": ["x"]})
    project.write(LAYER % ("point", ""))
    before = {path: path.read_bytes() for path in project.data.iterdir()}
    tools = support.generate(project.spec.read_bytes(), project.spec.parent / "out")
    call = "call", "find_features", '{"layer": "a"}', "--tools", tools, "--data", project.data
    refused = support.cli(*call, "--geojson", project.data / "../data/a.geojson")
    assert (refused.exit_code, "layer a is read from there" in refused.stderr) == (2, True)
    assert {path: path.read_bytes() for path in project.data.iterdir()} == before
    assert support.cli(*call, "--geojson", project.data / "found.geojson").exit_code == 0


@pytest.fixture
def database(project, postgres):
    project.data = postgres.database()
    good = "CREATE TABLE good AS SELECT 1 AS id, 'SRID=4326;POINT(1 1)'::geometry"
    servers.execute(project.data, good)
    return lambda statements: servers.execute(project.data, statements)


MESHES = {
    "PolyhedralSurfaceZ": "POLYHEDRALSURFACE Z (((0 0 0, 0 1 0, 1 1 0, 0 0 0)))",
    "TinZ": "TIN Z (((0 0 0, 0 1 0, 1 1 0, 0 0 0)))",
    "Triangle": "TRIANGLE ((0 0, 0 1, 1 1, 0 0))",
}


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("kind", MESHES)
def test_meshes_are_no_layer(project, database, kind, is_declared):
    modifier = f"({kind}, 4326)" if is_declared else ""
    database(f"""CREATE TABLE a (id int PRIMARY KEY, geom geometry{modifier});
        INSERT INTO a VALUES (7, 'SRID=4326;{MESHES[kind]}')""")
    assert list(project.init()) == ["good"]
    assert "a: it holds polyhedral surfaces" in project.said.stderr
    project.write(LAYER % ("polygon", ""))
    assert rules(project) == {"unreadable"}
    assert find(project)["code"] == "data_mismatch"


@pytest.mark.parametrize(
    ("stored", "kind", "value"),
    [
        ("date", "date", "0044-03-15 BC"),
        ("date", "date", "20200-01-01"),
        ("timestamptz", "datetime", "0001-01-01 00:30+01"),
    ],
)
def test_a_date_that_no_answer_can_hold(project, database, stored, kind, value):
    database(f"""CREATE TABLE a (id int PRIMARY KEY, v {stored}, geom geometry(Point, 4326));
        INSERT INTO a VALUES (1, 'infinity', 'POINT(1 1)'), (2, '0001-01-01 00:00Z', NULL)""")
    assert "v" in project.init()["a"].fields
    assert rules(project) == set()
    database(f"INSERT INTO a VALUES (3, '{value}', NULL)")
    assert rules(project) == {"impossible-date"}
    assert find(project)["code"] == "data_mismatch"


def test_a_row_of_a_table_is_named_by_its_key(project, database):
    database("""CREATE TABLE a (gid int PRIMARY KEY, geom geometry);
        INSERT INTO a VALUES (5, 'SRID=4326;POINT(1 1)'), (9, 'SRID=3857;POINT(1 1)');
        CREATE TABLE esri AS SELECT 1 AS id, 'SRID=102686;POINT(1 1)'::geometry;
        CREATE TABLE own AS SELECT 1 AS id, 'SRID=990001;POINT(1 1)'::geometry""")
    assert project.init()["esri"].epsg == 2249  # Esri's code for the same CRS.
    assert project.call(layer="esri")["features"][0]["longitude"] == pytest.approx(-73.65, abs=0.01)
    assert "EPSG:3857 in the row with gid 9" in project.said.stderr
    assert "(it is in SRID 990001); assign" in project.said.stderr
