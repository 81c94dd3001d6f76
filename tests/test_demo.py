"""The demo town, through the commands that a new user runs first."""

import json
import subprocess
import sys

import geopandas
import pyogrio.raw
import pytest
import shapely

import support
from backends.oracle import GEOD
from support import ROOT, cli

EXAMPLES = sorted((ROOT / "generated/examples").glob("*.json"))
WITH_FEATURES = [path for path in EXAMPLES if path.stem != "describe_layers"]
HALL = {"type": "Reference", "ref": "region:town_hall"}
NEAR = {"layer": "hydrants", "region": HALL, "predicate": "dwithin", "radius_m": 250, "limit": 2}


def call(town, tool, arguments, *flags):
    return cli(
        "call", tool, json.dumps(arguments), "--tools", ROOT / "generated", "--data", town, *flags
    )


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_finds_something(town, path):
    answer = json.loads(call(town, *json.loads(path.read_text()).values()).stdout)
    notes = [note["code"] for note in answer["notes"] if note["code"] != "estimated"]
    # The example of a measure ends at a whole layer, and is told what its bearing is to.
    assert (answer["status"], notes) == ("ok", ["bearing_of_sets"] * ("bearing_deg" in answer))
    assert next(answer[key] for key in ("returned", "distance_m", "distinct") if key in answer) > 0


def test_the_people_near_the_hall_are_the_circles_share_of_each_tract(town):
    local = "+proj=aeqd +lon_0=-3.19 +lat_0=55.95 +ellps=WGS84"
    tracts = geopandas.read_file(town / "census.gpkg").to_crs(4326).to_crs(local)
    shares = tracts.intersection(shapely.Point(0, 0).buffer(500, 256)).area / tracts.area
    near = {"layer": "census", "per_ref": "region:town_hall", "radius_m": 500}
    done = call(town, "spatial_summarise", near | {"metrics": [{"stat": "sum", "field": "people"}]})
    people = json.loads(done.stdout)["overall"]["sum_people"]
    assert people == pytest.approx((shares * tracts.people).sum(), rel=1e-3)


def test_the_tour_has_answers_and_a_rejection(town):
    command = [sys.executable, "-m", "demo.ask", town]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert (said.count('status: "ok"'), said.count('status: "rejected"')) == (5, 1)
    assert "swapped_axes" in said


def test_a_draft_of_the_town_answers_as_its_spec_does(town, tmp_path):
    assert cli("init", town, "--spec", tmp_path / "spec.yaml").exit_code == 0
    drafted = support.load(support.generate((tmp_path / "spec.yaml").read_text(), tmp_path / "out"))
    total = {"layer": "parcels", "metrics": [{"stat": "sum", "field": "area_m2"}]}
    expected = json.loads(call(town, "spatial_summarise", total).stdout)["overall"]
    with drafted.connect(town) as runner:
        assert runner.call("spatial_summarise", total)["overall"] == expected
        for path in (tmp_path / "out/examples").glob("*.json"):
            assert runner.call(*json.loads(path.read_text()).values())["status"] == "ok"


def test_the_export_holds_the_whole_match_each_shape_with_its_own_row(town, tmp_path):
    files = ["--geojson", tmp_path / "near.geojson", "--map", tmp_path / "near.html"]
    answer = json.loads(call(town, "spatial_query", NEAR, *files).stdout)
    meta, _, shapes, columns = pyogrio.raw.read(tmp_path / "near.geojson")
    metres = dict(zip(meta["fields"], columns, strict=True))["distance_m"]
    assert len(shapes) == answer["matched"] > answer["returned"]
    for point, expected in zip(shapely.from_wkb(shapes), metres, strict=True):
        assert GEOD.inv(-3.19, 55.95, point.x, point.y)[2] == pytest.approx(expected, abs=0.02)
    assert "250 m" in (tmp_path / "near.html").read_text()


@pytest.mark.parametrize("path", WITH_FEATURES, ids=lambda path: path.stem)
def test_every_tool_can_be_exported_in_lonlat(town, tmp_path, path):
    files = ["--geojson", tmp_path / "out.geojson", "--map", tmp_path / "out.html"]
    assert call(town, *json.loads(path.read_text()).values(), *files).exit_code == 0
    shapes = shapely.from_wkb(pyogrio.raw.read(tmp_path / "out.geojson")[2])
    assert len(shapes)
    assert shapely.within(shapes, shapely.box(-3.21, 55.94, -3.17, 55.96)).all()
    assert "<title>" in (tmp_path / "out.html").read_text()


def test_a_rejected_call_exports_nothing(town, tmp_path):
    done = call(town, "spatial_query", NEAR | {"radius_m": -1}, "--geojson", tmp_path / "x.geojson")
    assert (done.exit_code, list(tmp_path.iterdir())) == (1, [])


def test_a_description_of_the_layers_exports_nothing_and_says_so(town, tmp_path):
    done = call(town, "describe_layers", {}, "--map", tmp_path / "x.html")
    assert (done.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert "no features" in done.stderr
