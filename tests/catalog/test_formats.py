"""Each format, loose and in an archive, is drafted and read, and leaves nothing beside it."""

import io
import json
import sqlite3
import struct
import zipfile
from datetime import date, datetime

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pyogrio.raw
import pytest
import shapely

from geocontract.backends.files.formats import file

NAMES, PLACES = ["Süßwerk", "Nordbad"], [(13.42, 52.51), (13.38, 52.53)]
XY = {"x_column": "lon", "y_column": "lat"}
NAMED = {"fields": {"name": {"type": "string"}}}


def frame(shapes=None):
    shapes = shapely.points(PLACES) if shapes is None else shapes
    return geopandas.GeoDataFrame({"name": NAMES}, geometry=shapes, crs=4326)


def kmz(project):
    frame().to_file(project.data / "doc.kml", driver="KML")
    project.zip("a.kmz")


def plain_parquet(project):
    lon, lat = zip(*PLACES, strict=True)
    table = pa.table({"name": pa.array(NAMES).dictionary_encode(), "lon": lon, "lat": lat})
    pyarrow.parquet.write_table(table, project.data / "a.parquet")


ROWS = [("name", "lon", "lat"), *((name, *xy) for name, xy in zip(NAMES, PLACES, strict=True))]
WRITERS = {
    "csv": lambda p: p.text("a.csv", "".join("{},{},{}\n".format(*row) for row in ROWS)),
    "tsv": lambda p: p.text("a.tsv", "".join("{}\t{}\t{}\n".format(*row) for row in ROWS)),
    "xlsx": lambda p: p.workbook("a.xlsx", Sheet1=ROWS),
    "geoparquet": lambda p: frame().to_crs(25833).to_parquet(p.data / "a.parquet"),
    "geoarrow": lambda p: frame().to_parquet(p.data / "a.parquet", geometry_encoding="geoarrow"),
    "parquet": plain_parquet,
    "gdb": lambda p: frame().to_file(p.data / "a.gdb", driver="OpenFileGDB"),
    "kml": lambda p: frame().to_file(p.data / "a.kml", driver="KML"),
    "kmz": kmz,
    **{
        suffix: lambda p, suffix=suffix: frame().to_file(p.data / f"a.{suffix}")
        for suffix in ("gml", "geojsonl", "geojson", "shp", "gpkg", "fgb")
    },
}


@pytest.mark.parametrize("is_zipped", [False, True], ids=["loose", "zipped"])
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format(project, kind, is_zipped):
    WRITERS[kind](project)
    if is_zipped:
        project.zip("a.zip", "Straßen 2024/")
    before = sorted(project.data.rglob("*"))
    assert project.draft()["a"].label == "name"
    found = {(f["name"], f["longitude"], f["latitude"]) for f in project.call()["features"]}
    assert found == set(ROWS[1:])
    assert project.verify() == []
    assert sorted(project.data.rglob("*")) == before


def test_gml_with_no_schema_is_given_none(project):
    WRITERS["gml"](project)
    (project.data / "a.xsd").unlink()
    project.draft()
    assert project.values("latitude") == [52.51, 52.53]
    assert [path.name for path in project.data.iterdir()] == ["a.gml"]


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_polygons_in_geoparquet(project, encoding):
    holed = shapely.box(0, 0, 3, 3).difference(shapely.box(1, 1, 2, 2))
    frame([None, holed]).to_parquet(project.data / "a.parquet", geometry_encoding=encoding)
    frame([None, holed]).to_file(project.data / "b.gpkg")
    project.draft()
    assert project.values("area_m2") == project.values("area_m2", "b")
    assert project.values("longitude")[0] is None


def test_curves_become_lines(project):
    arc = struct.pack("<BII6d", 1, 8, 3, 499_900, 0, 500_000, 100, 500_100, 0)
    options = {"geometry_type": "Unknown", "crs": "EPSG:32631"}
    pyogrio.raw.write(project.data / "a.gpkg", np.array([arc], dtype=object), [], [], **options)
    project.draft()
    assert project.values("length_m") == [pytest.approx(100 * np.pi, rel=0.002)]


def test_a_geopackage_layer_of_any_geometry_with_heights(project):
    project.store("a.gpkg", ["POINT Z (10 50 7)"], {"n": [4]})
    project.points("a.gpkg", {"n": [1]}, layer="b")
    with sqlite3.connect(project.data / "a.gpkg") as database:
        database.execute("UPDATE gpkg_geometry_columns SET z = 1 WHERE table_name = 'a'")
    database.close()
    assert list(project.draft()) == ["a", "b"]
    assert project.call()["features"] == [{"ref": "a:1", "n": 4, "longitude": 10, "latitude": 50}]


@pytest.mark.parametrize(
    ("file_layer", "name"),
    [
        *((each, "road") for each in ("shapes/roads.shp", "roads.shp", "roads")),
        *((each, "well") for each in ("wells", "shapes/town.gpkg/wells")),
        ("nothing", None),
        (None, None),
    ],
)
def test_file_layer_names_a_member(project, file_layer, name):
    project.points("roads.shp", {"name": ["road"]})
    for layer in ("well", "tree"):
        project.points("town.gpkg", {"name": [layer]}, layer=f"{layer}s")
    project.zip("a.zip", "shapes/")
    project.declare(a={"file": "a.zip", "file_layer": file_layer} | NAMED)
    if name:
        assert project.values("name") == [name]
    else:
        assert project.call()["code"] == "data_mismatch"
        assert project.verify() == [(1, "unreadable")]
        assert '"shapes/roads.shp" or "shapes/town.gpkg"' in project.said.stdout


def test_all_that_an_archive_holds_is_drafted_or_named(project):
    project.points("roads.shp", {"n": [1]})
    project.text("readme.txt", "Roads, as surveyed.\nSee the web site.\n")
    project.text("codes.csv", "code,meaning\nA,avenue\n")
    project.text("._roads.shp", "left by another system")
    project.text("plan.dxf", "")
    project.zip("a.zip")
    assert list(project.draft()) == ["roads", "codes"]
    left_out = [line for line in project.said.stderr.splitlines() if line.startswith("Left")]
    assert [line.split(":")[0].rpartition(" ")[2] for line in left_out] == ["plan.dxf"]


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.kmz"])
def test_an_archive_that_expands_too_far_is_refused_unread(project, name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("a.csv", "lon,lat\n1,2\n")
        archive.infolist()[0].file_size = file.MOST_EXPANDED_BYTES // 2
    (project.data / name).write_bytes(content.getvalue())
    project.declare(a={"file": name} | XY)
    answer = project.call()
    assert (answer["code"], "300 times its size" in answer["message"]) == ("data_mismatch", True)


@pytest.mark.parametrize("kind", ["xlsx", "geoparquet", "kmz", "kml", "gml", "zip"])
def test_a_file_that_is_cut_short_gives_no_answer(project, kind):
    WRITERS.get(kind, WRITERS["csv"])(project)
    if kind == "zip":
        project.zip("a.zip")
    project.draft()
    path = min(project.data.iterdir())
    whole = path.read_bytes()
    with project.connect() as runner:
        for size in (0, 10, len(whole) // 2, len(whole) - 30):
            path.write_bytes(whole[:size])
            assert runner.call("find_features", {"layer": "a"}).get("code") == "unavailable", size


def test_a_bad_line_of_geojson_costs_only_its_row(project):
    WRITERS["geojsonl"](project)
    path = project.data / "a.geojsonl"
    path.write_bytes(path.read_bytes()[:-30])
    project.declare(a=NAMED)
    answer = project.call()
    assert (answer["matched"], answer["notes"][0]["code"]) == (1, "unreadable_value")
    assert project.verify() == [(1, "unreadable-rows")]


def test_a_table_does_not_hide_the_layer_beside_it(project):
    project.points("a.gpkg", {"name": ["layer"]})
    WRITERS["csv"](project)
    project.declare(a=NAMED)
    assert project.values("name") == ["layer"]


def test_sheets(project):
    rows = [
        ["Sites"],
        [],
        [None, "name", "lon", "lat", "opened", "seen", "dry", "code"],
        [None, "a", 13.4, 52.5, date(2020, 1, 2), datetime(2020, 1, 2, 3, 4), True, "01"],
        [None, None, 13.5, 52.5, "25.12.2021", None, False, 10115],
    ]
    project.workbook("a.xlsx", Notes=[["Source: the survey"]], Data=rows)
    layer = project.draft()["a"]
    assert (layer.file_layer, layer.read_options.header_row) == ("Data", 3)
    assert "a.xlsx, sheet Notes" in project.said.stderr
    assert [list(feature.values())[1:6] for feature in project.call()["features"]] == [
        ["a", "2020-01-02", "2020-01-02T03:04:00Z", True, "01"],
        [None, "2021-12-25", None, False, "10115"],
    ]


def test_a_call_reads_a_file_just_as_the_spec_says(project):
    project.text("a.csv", "Title\nname;lon;lat\nSüßwerk;13,42;52,51\n", "cp1252")
    keys = {"encoding": "cp1252", "delimiter": ";", "decimal": ",", "header_row": 2}
    project.declare(a=keys | XY | NAMED)
    assert project.values("name") == ["Süßwerk"]
    for left_out in keys:
        project.declare(a=keys | XY | NAMED | {left_out: None})
        assert project.call()["code"] == "data_mismatch", left_out


def test_quotes_and_rows_of_the_wrong_width(project):
    rows = 'lon,lat,name\n1,1,"Lido" Ltd\n2,2\n3,3,"a,\n""b"""\n4,4,x,y\n5,5, "c, d",,\n'
    project.text("a.csv", rows)
    project.declare(a=XY | NAMED)
    answer = project.call()
    assert [f["name"] for f in answer["features"]] == ["Lido Ltd", "", 'a,\n"b"', "", "c, d"]
    assert [note["code"] for note in answer["notes"]] == ["unreadable_value"]
    assert project.verify() == [(1, "unreadable-rows")]
    assert "first in row 5" in project.said.stdout
    project.text("a.csv", rows + '6,6,"open\n7,7,swallowed\n')
    assert project.call()["code"] == "data_mismatch"
    project.verify()
    assert "not closed (line 8)" in project.said.stdout


@pytest.mark.parametrize(
    ("said", "codec", "text"),
    [("65001", "utf-8", "Школа"), ("ANSI 1250", "cp1250", "Věž"), ("88595", "iso8859-5", "Школа")],
)
def test_the_encoding_of_a_shapefile(project, said, codec, text):
    project.points("a.shp", {"name": ["x" * 20]})
    table = project.data / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"x" * 20, text.encode(codec).ljust(20)))
    project.text("a.cpg", said)
    project.declare(a=NAMED)
    assert project.values("name") == [text]
    project.text("a.cpg", "1252")
    project.declare(a=NAMED | {"encoding": codec})
    assert project.values("name") == [text]


def test_text_that_a_dbf_cuts_inside_a_character(project):
    project.points("a.shp", {"name": ["abcd"]})
    table = project.data / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"abcd", "abcé".encode()[:4]))
    project.declare(a=NAMED)
    assert project.values("name") == ["abc"]


@pytest.mark.parametrize(
    ("more", "kinds", "words"),
    [
        ({}, ["Feature", "feature"], "only 1 of its 2 features"),
        ({"exceededTransferLimit": True}, ["Feature"], "exceededTransferLimit"),
        ({"numberMatched": 5000}, ["Feature"], "numberMatched is 5,000"),
    ],
)
def test_geojson_that_is_not_all_there(project, more, kinds, words):
    point = {"type": "Point", "coordinates": [1, 2]}
    features = [{"type": kind, "geometry": point, "properties": {}} for kind in kinds]
    project.text(
        "a.geojson", json.dumps({"type": "FeatureCollection", "features": features} | more)
    )
    project.draft()
    assert words in project.said.stderr
    assert [rule for _, rule in project.verify()] == ["incomplete"]
    assert project.call()["code"] == "data_mismatch"
    project.declare(a={"partial": True})
    assert (project.call()["matched"], project.verify()) == (1, [])
