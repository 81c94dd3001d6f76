import os
import re
import sys

import pytest
import yaml

import support
from geocontract.backends import inventory
from geocontract.catalog import draft, names

POINT = {"type": "Point", "coordinates": [10, 50]}


def columns(layer):
    return {name: field.column for name, field in layer.fields.items() if field.column}


def test_the_town_is_drafted_and_verifies(project, town):
    project.data = town
    layers = project.init()
    assert {name: (v.geometry, v.epsg, v.id, v.label) for name, v in layers.items()} == {
        "census": ("polygon", 27700, None, "code"),
        "flood_zones": ("polygon", 3857, None, "risk"),
        "hydrants": ("point", 4326, "tag", "tag"),
        "roads": ("line", 32630, "road_no", "name"),
        "parcels": ("polygon", 27700, None, "address"),
        "buildings": ("polygon", 27700, None, "name"),
        "zoning": ("polygon", 27700, "CODE", "name"),
    }
    assert [choice.value for choice in layers["parcels"].fields["land_use"].values] == list("CIPR")
    assert layers["buildings"].fields["listed"].type == "boolean"
    assert project.verify() == []


@pytest.mark.parametrize("name", ["cambridge", "world"])
def test_real_data_is_drafted(project, name):
    project.data = support.public_data(name)
    assert project.init().keys() == support.surface_of(support.spec_path(name)).layers.keys()
    assert {rule for _, rule in project.verify()} == {"invalid-shapes"}


def test_the_starter_generates(project):
    assert support.cli("init", "--spec", project.spec).exit_code == 0
    assert "spatial_query" in support.files_of(project.spec.read_bytes())["reference.md"]


def test_the_commented_tools_are_those_that_a_spec_gets_anyway(project):
    project.points("a.gpkg", {"n": [1]})
    project.init()
    for text in project.spec.read_text(), draft.starter().text:
        listed = re.sub(r"(?m)^# (tools:|  \w+: \{operation)", r"\1", text)
        assert len(yaml.safe_load(listed)["tools"]) == 7
        assert support.files_of(listed) == support.files_of(text)


@pytest.mark.parametrize(
    ("data", "name"),
    [("data", "city_trees"), ("GIS", "city_trees"), ("parks", "parks"), ("_", "city_trees")],
)
def test_data_with_no_telling_name_takes_the_project_s(project, tmp_path, monkeypatch, data, name):
    project.points("a.gpkg", {"n": [1]})
    (root := tmp_path / "City Trees").mkdir()
    project.data.rename(root / data)
    monkeypatch.chdir(root)
    assert support.cli("init", f"{data}/").exit_code == 0
    assert support.surface_of(root / "spec/tools.yaml").name == name


def test_nothing_is_overwritten(project):
    project.write("mine")
    result = support.cli("init", "--spec", project.spec)
    assert (result.exit_code, "never overwrites" in result.stderr) == (2, True)
    assert project.spec.read_text().endswith("mine")


def test_one_file_from_the_environment(project, monkeypatch):
    project.points("a.gpkg", {"n": [1]})
    project.points("b.gpkg", {"n": [1]})
    monkeypatch.setenv("GEOCONTRACT_DATA", str(project.data / "a.gpkg"))
    assert support.cli("init", "--spec", project.spec).exit_code == 0
    assert list(support.surface_of(project.spec).layers) == ["a"]
    assert support.cli("verify", project.spec).exit_code == 0


def test_awkward_names_become_safe_and_distinct(project):
    odd = ["Land Use", "land_use", "ref", "area_m2", "2020", "Straße", "名前", "a: {b} #c", "no"]
    project.points("region.gpkg", {name: ["x"] for name in [*odd, "x" * 90, "x" * 91, "a\nb"]})
    for file in ("north/Roads.fgb", "south/roads.geojson", "class.gpkg", "1 {x}, 'y'.gpkg"):
        project.points(file, {"n": [1]})
    layers = project.init()
    assert set(layers) == {"source_region", "roads", "roads_2", "class", "layer_1_x_y"}
    assert columns(layers["source_region"]) == {
        "land_use_2": "Land Use",
        "land_use": "land_use",
        "source_ref": "ref",
        "source_area_m2": "area_m2",
        "field_2020": "2020",
        "strasse": "Straße",
        "ming_qian": "名前",
        "a_b_c": "a: {b} #c",
        "no": "no",
        "x" * 52: "x" * 90,
        "x" * 52 + "_2": "x" * 91,
        "a_b": "a\nb",
    }
    assert project.verify() == []


def test_codes_stay_text_and_names_get_no_list(project):
    codes = ["0123", "1.10", "12:30", "NO", "a, b", "null", "{x}", "é\u2028"]
    people = ["Ann Lee", "Bo Ray"] * 12
    data = {"code": codes * 3, "who": people, "owner": ["a", "b"] * 12, "floors": [1, 2] * 12}
    project.points("a.gpkg", data | {"road_class": [1, 2] * 12, "all": list(map(str, range(24)))})
    fields = project.init()["a"].fields
    listed = {name: [c.value for c in f.values] for name, f in fields.items() if f.values}
    assert listed == {"code": codes, "road_class": [1, 2]}
    plain = yaml.safe_load(project.spec.read_text(encoding="utf-8"))
    assert plain["layers"]["a"]["fields"]["code"]["values"] == codes


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *[
            ("height_m", "m"),
            ("speed_mph", "mph"),
            ("duration_min", "min"),
            ("source_area_m2", "m2"),
        ],
        *[
            (name, None)
            for name in ("height", "pop_min", "pop_m", "zip_l", "built_in", "under_5_years")
        ],
    ],
)
def test_a_unit_is_not_guessed(name, unit):
    assert names.unit(name) == unit


@pytest.mark.parametrize(
    ("shapes", "epsg", "extent"),
    [
        (["POINT (177.5 -17)", "POINT (-178.25 -18)"], 4326, (177.5, -18, -178.25, -17)),
        (["LINESTRING (-170 0, 170 1)"], 4326, (170, 0, -170, 1)),
        (["POLYGON ((-180 -90, 180 -90, 180 90, -180 90, -180 -90))"], 4326, (-180, -90, 180, 90)),
        (["POINT (-0.0004 0.0004)", "POINT EMPTY", None], 4326, (-0.001, 0, 0, 0.001)),
        (["LINESTRING (3228265.3 0, 3450904.2 0)"], 3832, (179, 0, -179, 0)),
        (["POLYGON ((-1e5 -1e5, 1e5 -1e5, 0 1e5, -1e5 -1e5))"], 3031, (-180, -90, 180, -88.698)),
    ],
)
def test_extents(project, shapes, epsg, extent):
    project.store("a.gpkg", shapes, epsg=epsg)
    assert project.init()["a"].extent == pytest.approx(extent, abs=0.0011)
    assert project.verify() == []


def test_an_id_is_filled_and_distinct(project):
    project.points(
        "a.fgb", {"id": ["a", "a"], "gid": ["a", None], "uid": ["", "b"], "x_id": [1, 2]}
    )
    assert project.init()["a"].id == "x_id"


def test_layers_that_cannot_be_used_are_named(project):
    project.points("good.gpkg", {"n": [1]})
    project.store("bare.shp", ["POINT (1 1)"], epsg=None)
    project.store("metres.geojson", ["POINT (500000 6650000)"])
    project.geojson("empty.geojson")
    (project.data / "broken\n.gpkg").write_text("not a database")
    (project.data / "package.json").write_text("{}")
    (project.data / "._good.gpkg").write_text("left by another system")
    assert list(project.init()) == ["good"]
    for reason in (
        "bare.shp: it has no .prj file",
        "metres.geojson: it holds positions that cannot be in EPSG:4326 (they are probably in a",
        "empty.geojson: it has no shapes",
        "broken\\n.gpkg: ",
        "package.json: ",
    ):
        assert reason in project.said.stderr
        assert f"# - {reason}" in project.spec.read_text()
    assert "._good" not in project.said.output


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_unicode(project):
    project.points("good.gpkg", {"n": [1]})
    project.geojson(os.fsdecode(b"caf\xe9.geojson"), (POINT, {}))
    assert list(project.init()) == ["good"]


def test_a_file_that_is_cut_short_is_left_out(project):
    project.points("good.gpkg", {"n": [1]})
    for file in ("a.fgb", "b.shp", "c.gpkg", "d.geojson"):
        project.points(file, {"n": list(range(500))})
        content = (project.data / file).read_bytes()
        (project.data / file).write_bytes(content[: len(content) * 3 // 4])
    assert list(project.init()) == ["good"]


def test_loose_geojson(project):
    ring = {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9]]]}
    bow_tie = {"type": "Polygon", "coordinates": [[[0, 0], [20, 20], [20, 0], [0, 30], [0, 0]]]}
    first = {"tags": ["a"], "meta": {"k": 1}, "mixed": 1, "at": "12:30:00", "n": 1, "": "x"}
    second = {"mixed": "a", "n": None, "seen": "2024-01-01T00:00:00+02:00", "none": None}
    project.geojson("a.geojson", (ring, first), (bow_tie, second), (None, {}))
    layer = project.init()["a"]
    assert layer.extent == (0, 0, 20, 30)
    assert (layer.fields["n"].type, layer.fields["seen"].type) == ("integer", "datetime")
    assert "tags" not in layer.fields
    assert "No field can hold the column tags" in project.spec.read_text()
    assert [rule for _, rule in project.verify()] == ["invalid-shapes"]
    assert "in 2 rows" in project.said.stdout


@pytest.mark.slow
def test_the_largest_draft_fits_every_provider(project):
    for number in range(draft.MOST_LAYERS + 1):
        wide = {f"{'c' * 40}_{number}_{i}": [1.5] for i in range(3)}
        shape = (
            "LINESTRING (5e5 0, 5e5 9)" if number % 2 else "POLYGON ((5e5 0, 6e5 0, 6e5 9, 5e5 0))"
        )
        epsg = 32601 + number % draft.MOST_FRAMES
        project.store(f"{'n' * 45}{number}.fgb", [shape], wide | {"name": ["x"]}, epsg=epsg)
    layers = project.init()
    assert len(layers) == draft.MOST_LAYERS
    assert all(layer.label == "name" and len(columns(layer)) == 4 for layer in layers.values())
    assert "put it in another spec" in project.said.stderr


def test_a_long_scan_shows_progress(project):
    project.store("a.fgb", ["POINT (1 1)"] * (inventory.BATCH_ROWS + 1))
    project.init()
    assert "50,000 rows\n  50,001 rows" in project.said.stderr


@pytest.mark.parametrize("data", ["data", "nowhere", "mysql://me:secret@db/x", "password=secret"])
def test_unusable_data_writes_nothing(project, data, monkeypatch):
    monkeypatch.chdir(project.data.parent)
    result = support.cli("init", data)
    assert result.exit_code == 2
    assert "secret" not in result.output
    assert not project.spec.parent.exists()
