"""Parquet as its writers leave it: in parts, with arcs for edges, and with no metadata."""

import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyproj import CRS, Geod

import datasets
import support
from datasets import Layer, ids, ok, region

SPHERE = Geod(a=6_371_000, f=0)


def write(path, shapes, columns=None, **about):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({**(columns or {}), "geometry": shapely.to_wkb(shapely.from_wkt(shapes))})
    geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB", **about}}}
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)


class Typed(pa.ExtensionType):
    """Arrow writes this as Parquet's own GEOMETRY or GEOGRAPHY."""

    def __init__(self, **about):
        self.about = about
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.about).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, text):
        return cls(**json.loads(text))


def write_typed(path, shapes, metadata=None, **about):
    wkb = Typed(**about).wrap_array(pa.array(shapely.to_wkb(shapely.from_wkt(shapes)), pa.binary()))
    with pq.ParquetWriter(path, pa.schema({"geometry": wkb.type}), store_schema=False) as writer:
        writer.write_table(pa.table({"geometry": wkb}))
        writer.add_key_value_metadata(metadata or {})


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    columns = {"n": ("integer", []), "year": ("integer", [])}
    layers = {
        "areas": Layer("polygon", 4326, []),
        "sites": Layer("point", 4326, [], columns),
        "marks": Layer("point", 25832, []),
    }
    return datasets.toolset_of(layers, tmp_path_factory.mktemp("tools"))


@pytest.mark.parametrize("writer", [write, write_typed])
def test_spherical_edges_are_arcs(tools, tmp_path, writer):
    cap = "POLYGON((0 80, 120 80, -120 80, 0 80))"
    shapes = [shapely.box(0, 50, 40, 60).wkt, shapely.box(160, -20, -160, 20).wkt, cap, None]
    writer(tmp_path / "areas.parquet", shapes, edges="spherical")
    ((_, south),), ((_, north),) = SPHERE.npts(0, 50, 40, 50, 1), SPHERE.npts(0, 60, 40, 60, 1)
    expected = {(20, south - 0.01): [], (20, south + 0.01): [1], (20, north - 0.01): [1]}
    expected |= {(175, 0): [2], (-175, 0): [2], (0, 0): [], (60, 86): [3], (60, 83): []}
    with tools.connect(tmp_path) as runner:
        for xy, wanted in expected.items():
            asked = {"layer": "areas", "region": region(shapely.Point(xy))}
            assert ids(ok(runner, "spatial_query", predicate="contains", **asked)) == [
                n - 1 for n in wanted
            ]
        areas = [each["area_m2"] for each in ok(runner, "find_features", layer="areas")["features"]]
    geodesic = map(Geod(ellps="WGS84").geometry_area_perimeter, shapely.from_wkt(shapes[:3]))
    assert areas[:3] == pytest.approx([abs(area) for area, _ in geodesic], rel=5e-4)


def test_a_crs_under_a_key_is_checked(tools, tmp_path):
    for epsg, status in {25832: "ok", 25833: "failed"}.items():
        metadata = {"grid": CRS(epsg).to_json()}
        write_typed(
            tmp_path / "marks.parquet", ["POINT(500000 6e6)"], metadata, crs="projjson:grid"
        )
        with tools.connect(tmp_path) as runner:
            assert runner.call("find_features", {"layer": "marks"})["status"] == status


def test_wkb_with_no_metadata(tools, tmp_path):
    pq.write_table(pa.table({"geom": [shapely.box(0, 0, 1, 1).wkb]}), tmp_path / "areas.parquet")
    with tools.connect(tmp_path) as runner:
        asked = {"layer": "areas", "predicate": "contains", "region": region("POINT(0.5 0.5)")}
        assert ids(ok(runner, "spatial_query", **asked)) == [0]


def parts(folder):
    write(folder / "year=2020/part-0.parquet", ["POINT(1 1)", "POINT(2 2)"], {"n": [1, 2]})
    write(folder / "year=2021/part-0.parquet", ["POINT(3 3)"], {"n": pa.array([3], pa.int8())})
    (folder / "_SUCCESS").touch()
    return folder


def rows(runner):
    found = ok(runner, "find_features", layer="sites")["features"]
    return [(each["ref"], each["n"], each["year"]) for each in found]


ROWS = [("sites:0", 1, 2020), ("sites:1", 2, 2020), ("sites:2", 3, 2021)]


def test_a_folder_of_parts_is_one_layer_and_may_grow(tools, tmp_path):
    folder = parts(tmp_path / "sites.parquet")
    with tools.connect(tmp_path) as runner:
        assert rows(runner) == ROWS
        write(folder / "year=2021/part-1.parquet", ["POINT(4 4)"], {"n": [4]})
        assert rows(runner) == [*ROWS, ("sites:3", 4, 2021)]


@pytest.mark.parametrize("name", ["sites", "zipped"])
def test_init_drafts_one_layer_from_parts(tmp_path, name):
    (data := tmp_path / "data").mkdir()
    if name == "zipped":
        with zipfile.ZipFile(data / "sites.zip", "w") as archive:
            for file in parts(tmp_path / "sites.parquet").rglob("*"):
                archive.write(file, file.relative_to(tmp_path))
    else:
        parts(data / name)
    done = support.cli("init", data, "--spec", tmp_path / "spec.yaml")
    assert done.exit_code == 0, done.output
    toolset = support.load(support.generate((tmp_path / "spec.yaml").read_text(), tmp_path / "out"))
    with toolset.connect(data) as runner:
        assert rows(runner) == ROWS


@pytest.mark.parametrize(
    ("extra", "about", "code", "saying"),
    [
        ("part-9.parquet", {"crs": CRS(3857).to_json_dict()}, "data_mismatch", "different CRSs"),
        ("_temporary/0/part-9.parquet", {}, "unavailable", "cannot be read"),
        ("_delta_log/0.checkpoint.parquet", {}, "data_mismatch", "log"),
    ],
)
def test_parts_that_make_no_whole(tools, tmp_path, extra, about, code, saying):
    write(parts(tmp_path / "sites.parquet") / extra, ["POINT(4 4)"], {"n": [4]}, **about)
    with tools.connect(tmp_path) as runner:
        answer = runner.call("find_features", {"layer": "sites"})
    assert (answer["code"], saying in answer["message"]) == (code, True)
