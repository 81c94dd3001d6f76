"""Any CRS, and rows whose position is impossible, far away, past 180 or of another kind."""

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import CRS, Geod, Transformer

from datasets import region

XY = {"x_column": "lon", "y_column": "lat"}
CUSTOM = "+proj=laea +lat_0=43 +lon_0=-72 +x_0=1234 +y_0=0 +datum=WGS84 +units=us-ft"


def near(project, wkt, radius_m=5, **more):
    arguments = {"predicate": "dwithin", "radius_m": radius_m, "region": region(wkt)}
    return project.call("spatial_query", **arguments, **more)


def town(count=40):
    return [f"POINT ({13.3 + n % 7 / 50} {52.4 + n / 200})" for n in range(count)]


@pytest.mark.parametrize(
    ("crs", "suffix"), [(CUSTOM, "shp"), (CUSTOM, "fgb"), ("ESRI:102003", "gpkg")]
)
def test_a_crs_with_no_epsg_code(project, crs, suffix):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(-71.5, 43.2)
    wkb, options = shapely.to_wkb([shapely.Point(x, y)]), {"geometry_type": "Point"}
    pyogrio.raw.write(project.data / f"a.{suffix}", wkb, [], [], crs=CRS(crs).to_wkt(), **options)
    assert project.draft()["a"].epsg == 0
    metres = Geod(ellps="WGS84").inv(-71.5, 43.2, -71.5, 43.21)[2]
    (found,) = near(project, "POINT (-71.5 43.21)", 2000)["features"]
    assert found["distance_m"] == pytest.approx(metres, abs=0.01)
    keys = {"epsg": None, "extent": [-72, 43, -71, 44]}
    project.declare(a=keys | {"crs": crs})
    assert project.verify() == []
    project.declare(a=keys | {"crs": "ESRI:102008"})
    assert project.call()["code"] == "data_mismatch"
    assert (project.sync(), project.verify()) == (0, [])
    project.declare(a={})
    assert (project.sync(), "in place of `epsg`" in project.said.stdout) == (1, True)


@pytest.mark.parametrize("kind", ["csv", "shp", "geojson"])
def test_init_is_told_a_crs_that_nothing_declares(project, kind):
    project.points("good.gpkg", {"n": [1]})
    if kind == "csv":
        project.text("a.csv", "Rechtswert;Hochwert\n390383,1;5821321,9\n")
    else:
        project.store(f"a.{kind}", ["POINT (390383.1 5821321.9)"], epsg=None)
    assert list(project.draft()) == ["good"]
    assert "`--crs`" in project.said.stderr
    project.options = "--crs", "EPSG:25833"
    assert {name: v.epsg for name, v in project.draft().items()} == {"a": 25833, "good": 4326}
    lon, lat = Transformer.from_crs(25833, 4326, always_xy=True).transform(390383.1, 5821321.9)
    assert near(project, f"POINT ({lon} {lat})")["matched"] == 1
    project.spec.write_text(project.spec.read_text().replace("epsg: 25833", "epsg: 25832"))
    assert "that CRS may be wrong" in project.call()["message"]


@pytest.mark.parametrize(
    ("keys", "bad"),
    [
        (XY, ["500,1", "1,95", "-999,-999", "east,1", ",", "1,"]),
        ({"wkt_column": "lon"}, ["POINT (1 95),", "POINT (1,", "POINT EMPTY,", ",x"]),
        ({"lat_lon_column": "lon"}, ['"(95.0, 1.0)",', "Main Street,", ",x"]),
    ],
)
def test_a_bad_position_costs_only_its_row(project, keys, bad):
    good = {"x_column": "1,2", "wkt_column": "POINT (1 2),", "lat_lon_column": '"(2.0, 1.0)",'}
    rows = [good[next(iter(keys))]] * 5 + bad
    project.text("a.csv", "lon,lat,n\n" + "".join(f"{row},1\n" for row in rows))
    project.declare(a=keys)
    answer = near(project, "POINT (1 2)")
    assert answer["matched"] == 5
    assert f"has {len(bad)} in all" in answer["notes"][0]["message"]
    assert project.call()["matched"] == len(rows)
    assert project.verify() == [(1, "impossible-position")]
    assert "first in row 7" in project.said.stdout
    assert project.sync() == 0


@pytest.mark.parametrize(
    ("row", "cause"),
    [("41.8,-97.6", "swapped"), ("390383,5821321", "projected CRS"), ('"1,5","2,5"', "`decimal`")],
)
def test_mostly_bad_positions_refuse_the_layer_with_the_cause(project, row, cause):
    project.text("a.csv", f"lon,lat\n1,1\n{row}\n{row}\n")
    project.declare(a=XY)
    answer = project.call()
    assert (answer["code"], cause in answer["message"]) == ("data_mismatch", True)
    assert project.sync() == 1


def test_longitudes_past_180(project):
    project.store("a.gpkg", ["POINT (180.1 -16)", "POINT (179 -16)"])
    project.store("b.gpkg", [shapely.box(179, 0, 181, 1).wkt, shapely.box(200, 0, 202, 1).wkt])
    project.store("c.gpkg", ["LINESTRING (179 0, 180 0, 181 0)"])
    layers = project.draft()
    assert layers["a"].extent == (179, -16, -179.9, -16)
    assert project.values("longitude") == [-179.9, 179]
    across, whole = project.values("area_m2", "b")
    assert across == pytest.approx(whole, rel=1e-3)
    assert project.values("length_m", "c") == [pytest.approx(2 * 111_319.49)]
    for lon, matched in {179.5: 1, -179.5: 1, -159: 1, 0: 0}.items():
        inside = {"predicate": "intersects", "region": region(f"POINT ({lon} 0.5)")}
        assert project.call("spatial_query", "b", **inside)["matched"] == matched
    assert project.verify() == []


@pytest.mark.parametrize("strays", [["POINT (52.5 1)"], ["POINT (0 0)"] * 10])
def test_strays_do_not_stretch_the_extent(project, strays):
    project.store("a.gpkg", town() + strays)
    assert project.draft()["a"].extent == (13.3, 52.4, 13.42, 52.595)
    assert "first in the row with feature id 41" in project.said.stderr
    assert near(project, "POINT (52.5 13.4)")["errors"][0]["code"] == "swapped_axes"
    assert near(project, strays[0])["matched"] == len(strays)
    assert [rule for _, rule in project.verify()] == ["stray-rows"]
    assert (project.sync(), "unchanged" in project.said.stdout) == (0, True)
    project.declare(a={})
    assert project.verify() == []


def test_scattered_data_has_no_strays(project):
    lonlat = np.random.default_rng(0).uniform((-170, -60), (170, 70), (200, 2))
    project.store("a.gpkg", shapely.to_wkt(shapely.points(lonlat)))
    project.store("b.gpkg", town() + ["POINT (11.5 48.1)"] * 5)
    assert project.draft()["b"].extent[1] == 48.1
    assert "stray" not in project.said.stderr


def test_a_mixed_file_is_one_layer_for_each_kind(project):
    shapes = ["POINT (1 1)", shapely.box(2, 2, 3, 3).wkt, None, "MULTIPOINT (4 4, 5 5)"]
    project.store("a.geojson", shapes, {"n": [1, 2, 3, 4]})
    layers = project.draft()
    assert layers["a_polygons"].extent == (2, 2, 3, 3)
    assert {name: project.values("n", name) for name in layers} == {
        "a_points": [1, 4],
        "a_polygons": [2],
    }
    assert project.verify() == []


def test_calls_and_sync_agree_about_a_mixed_layer(project):
    project.store("a.gpkg", ["POINT (1 1)", "LINESTRING (0 0, 1 1)"])
    project.declare(a={})
    assert (project.call()["matched"], project.sync()) == (2, 0)
    assert "other_geometries: skip" in project.said.stdout
    project.declare(a={"geometry": "polygon"})
    assert (project.call()["code"], project.sync()) == ("data_mismatch", 1)
