"""Shifted and cut rows, encodings, time zones and unknown CRSs."""

import json

import pytest

import support
from geocontract import Scope

XY = {"x_column": "lon", "y_column": "lat"}
GOOD = "".join(f"{n} Main Street,{n},school,10.{n}001,50.{n}001,\n" for n in range(1, 9))
HEADER = "address,beds,kind,lon,lat,note\n"


@pytest.mark.parametrize(
    "row",
    [
        "9 Main Street, Suite B,90,school,10.5001,50.5001,",
        "9 Main Street, Suite B,90,school,10.5001,50.5001",
        "9 Main Street,9,000,school,10.5001,50.5001,",
        "90,school,10.5001,50.5001,,",
    ],
)
def test_a_row_whose_cells_have_shifted_is_a_bad_row(project, row):
    project.text("a.csv", f"{HEADER}{row}\n{GOOD}")
    beds = project.draft()["a"].fields["beds"]
    assert (beds.type, beds.nulls) == ("integer", ())
    assert project.verify() == [(project.verify()[0][0], "unreadable-rows")]
    assert "first in row 2" in project.said.stdout


def test_every_caller_is_told_of_a_bad_row(project):
    project.text("a.csv", "lon,lat,name,team\n1,1,a,x\n2,2,b, Ltd,x\n3,3,c,y\n")
    project.declare(a=XY)
    with project.connect(scope=lambda _: Scope(rows={"a": {"team": "x"}})) as runner:
        notes = runner.call("spatial_summarise", {"layer": "a"})["notes"]
    assert "unreadable_value" in [note["code"] for note in notes]


def test_a_short_last_row_is_a_cut_file(project):
    project.declare(a=XY)
    with project.connect() as runner:
        for last, code in (("3,3", "unavailable"), ("3,3\n", "unavailable"), ("3,3,", None)):
            project.text("a.csv", f"lon,lat,n\n1,1,1\n2,2,2\n{last}")
            assert runner.call("find_features", {"layer": "a"}).get("code") == code


def test_utf8_with_a_damaged_line_is_refused_by_its_number(project):
    (project.data / "a.csv").write_bytes(
        b"lon,lat,name\n" + "1,1,Núñez\n".encode() * 3 + b"1,1,\xfc\n"
    )
    said = support.cli("init", project.data, "--spec", project.spec)
    assert (said.exit_code, "not in UTF-8 (line 5)" in said.stderr) == (2, True)


def test_a_shapefile_that_is_wrong_about_itself(project):
    project.points("a.shp", {"name": ["Río Añil"], "popA": [1], "popB": [2]})
    project.text("a.cpg", "1252")
    table = project.data / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"popB", b"popA"))
    project.draft()
    assert "the second popA is read as popA_2" in project.said.stderr
    assert list(project.call()["features"][0].values())[1:4] == ["Río Añil", 1, 2]


@pytest.mark.parametrize(
    ("times", "zone"),
    [
        (["2022-12-31T21:30-05:00"], "-05:00"),
        (["2022-12-31T21:30+10:00"], "+10:00"),
        (["2022-12-31T21:30-05:00", "2022-07-31T21:30-04:00"], "America/New_York"),
        ([1672441200000, 1672354800000, 1672268400000], "+01:00"),
        (["2022-12-31T21:30Z", "2022-12-31T21:31Z"], "UTC"),
    ],
)
def test_the_zone_that_the_times_show(project, times, zone):
    project.text("a.csv", "lon,lat,seen_time\n" + "".join(f"1,1,{time}\n" for time in times))
    assert project.draft()["a"].fields["seen_time"].timezone == zone
    if zone == "-05:00":
        answer = project.call("spatial_summarise", group_by="seen_time", date_part="year")
        assert [group["value"] for group in answer["groups"]] == [2022]


def test_an_unknown_crs_gets_candidates_and_is_given_by_file(project):
    project.store("town.gpkg", ["POLYGON ((13.3 52.4, 13.5 52.4, 13.5 52.6, 13.3 52.4))"])
    project.text("a.csv", "x,y\n390383.1,5821321.9\n")
    project.text("b.csv", "x,y\n1491681.2,6891041.7\n")
    assert list(project.draft()) == ["town"]
    assert "EPSG:25833" in project.said.stderr.partition("It would lie among")[2]
    project.options = ("--crs", "EPSG:3857", "--crs", "a.csv=EPSG:25833")
    assert [layer.epsg for layer in project.draft().values()] == [25833, 3857, 4326]
    said = support.cli(
        "init", project.data, "--spec", project.data / "x.yaml", "--crs", "c.csv=3857"
    )
    assert (said.exit_code, "c.csv, which is not among" in said.stderr) == (2, True)


def test_degrees_are_preferred_to_shapes_in_an_unknown_crs(project):
    project.text(
        "a.csv", 'shape,lon,lat\n"LINESTRING (390383 5821321, 390390 5821330)",13.4,52.5\n'
    )
    project.store(
        "b.shp", ["LINESTRING (390383 0, 0 1)"], {"lon": [13.4], "lat": [52.5]}, epsg=None
    )
    for layer in project.draft().values():
        assert (layer.geometry_columns, layer.extent) == (XY, (13.4, 52.5, 13.4, 52.5))
    assert project.verify() == []


def test_a_draft_gives_an_editor_its_schema(project):
    project.points("a.gpkg", {"n": [1]})
    project.draft()
    name = project.spec.read_text().splitlines()[0].partition("yaml-language-server: $schema=")[2]
    assert json.loads((project.spec.parent / name).read_text()) == json.loads(
        support.cli("schema").stdout
    )
