import json

import pyogrio
import pytest
import shapely

from geocontract.errors import GeocontractError
from geocontract.export import geojson
from geocontract.export.matches import Matches


def matches(*shapes):
    features = [
        ({"ref": f"a:{i}", "name": "Été"}, shapely.from_wkt(s)) for i, s in enumerate(shapes)
    ]
    return Matches("Title", features, [shapely.Point(0, 0)], 5, "5 m")


def written(tmp_path, shape):
    geojson.write(matches(shape), tmp_path / "out.geojson")
    (feature,) = json.loads((tmp_path / "out.geojson").read_bytes())["features"]
    return shapely.geometry.shape(feature["geometry"])


def test_a_gis_reads_the_matches(tmp_path):
    path = tmp_path / "out.geojson"
    geojson.write(matches("POINT Z (1 2 3)", None, "POINT EMPTY"), path)
    table = pyogrio.read_dataframe(path)
    assert table.crs == "EPSG:4326"
    assert list(table["ref"]) == ["a:0", "a:1", "a:2"]
    assert set(table["name"]) == {"Été"}
    assert list(table.geometry) == [shapely.Point(1, 2), None, None]


def test_rings_follow_the_right_hand_rule(tmp_path):
    shape = written(tmp_path, "POLYGON ((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 1, 2 2, 1 1))")
    assert shape.exterior.is_ccw
    assert not shape.interiors[0].is_ccw


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("LINESTRING (179 0, -179 2)", "MULTILINESTRING ((179 0, 180 1), (-180 1, -179 2))"),
        (
            "POLYGON ((179 0, -179 0, -179 1, 179 1, 179 0))",
            (
                "MULTIPOLYGON (((179 0, 180 0, 180 1, 179 1, 179 0)),"
                "((-180 0, -179 0, -179 1, -180 1, -180 0)))"
            ),
        ),
        (
            "POLYGON ((0 80, 120 80, -120 80, 0 80))",
            "POLYGON ((-180 80, 180 80, 180 90, -180 90, -180 80))",
        ),
        ("POLYGON ((-180 -90, 180 -90, 180 -80, -180 -80, -180 -90))", None),
        ("MULTIPOINT (179 0, -179 0)", None),
    ],
)
def test_the_antimeridian_is_cut(tmp_path, given, expected):
    assert written(tmp_path, given).equals(shapely.from_wkt(expected or given))


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.geojson"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(GeocontractError, match="No space"):
        geojson.write(matches("POINT (1 2)"), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
