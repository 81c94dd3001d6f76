import json

import pyogrio
import pytest
import shapely
from pyproj import Geod, Transformer

import datasets
from geocontract.errors import GeocontractError
from geocontract.export import geojson, saving

GEOD = Geod(ellps="WGS84")


def collection(*shapes):
    rows = [({"ref": f"a:{i}", "name": "Été"}, shapely.from_wkt(s)) for i, s in enumerate(shapes)]
    return geojson.collection(rows)


def test_a_gis_reads_the_matches(tmp_path):
    path = tmp_path / "out.geojson"
    path.write_text(json.dumps(collection("POINT Z (1 2 3)", None, "POINT EMPTY")))
    table = pyogrio.read_dataframe(path)
    assert table.crs == "EPSG:4326"
    assert list(table["ref"]) == ["a:0", "a:1", "a:2"]
    assert set(table["name"]) == {"Été"}
    assert list(table.geometry) == [shapely.Point(1, 2), None, None]


def test_rings_follow_the_right_hand_rule():
    (feature,) = collection("POLYGON ((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 1, 2 2, 1 1))")["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert shape.exterior.is_ccw
    assert not shape.interiors[0].is_ccw


@pytest.mark.parametrize("epsg", [4326, 3460])
def test_the_antimeridian_is_cut_whatever_the_stored_crs(tmp_path, request, epsg):
    ring = [GEOD.fwd(179.99, -17, bearing, 5000)[:2] for bearing in range(0, 360, 10)]
    move = Transformer.from_crs(4326, epsg, always_xy=True)
    layers = {
        "isles": datasets.Layer("polygon", epsg, [shapely.Polygon(list(move.itransform(ring)))])
    }
    data = datasets.store("files", layers, tmp_path / "data", request)
    with datasets.toolset_of(layers, tmp_path / "tools").connect(data) as runner:
        (feature,) = runner.geojson("isles")["features"]
    parts = shapely.geometry.shape(feature["geometry"]).geoms
    assert sorted(round(part.centroid.x) for part in parts) == [-180, 180]
    area = sum(GEOD.geometry_area_perimeter(part)[0] for part in parts)
    assert area == pytest.approx(
        abs(GEOD.polygon_area_perimeter(*zip(*ring, strict=True))[0]), rel=0.001
    )


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.geojson"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(GeocontractError, match="No space"):
        saving.replace(path, b"new")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
