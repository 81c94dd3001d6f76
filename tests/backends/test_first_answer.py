"""A first answer from a large file reads only part of it, and must not differ for that."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyproj import CRS

import datasets
from backends.oracle import reproject
from datasets import Layer, ok, ref, region
from geocontract import Scope
from geocontract.backends.files import large_files, reader
from geocontract.backends.files.formats import parquet

COUNT = 4000
HERE = region("POINT (15 60)")
RARE = [{"field": "n", "op": "eq", "value": 0}]
ONE = [{"field": "serial", "op": "lt", "value": 20}]
QUESTIONS = [
    ({"predicate": "dwithin", "radius_m": 4000}, True),
    ({"predicate": "dwithin", "radius_m": 20_000, "where": RARE}, True),
    ({"predicate": "nearest", "limit": 10, "offset": 3}, True),
    ({"predicate": "dwithin", "radius_m": 900, "region": region("LINESTRING(15 60, 16 61)")}, True),
    ({"predicate": "intersects", "region": region(shapely.box(15, 60, 15.2, 60.1))}, True),
    ({"predicate": "dwithin", "radius_m": 4000, "region": ref("marks:1")}, True),
    ({"predicate": "nearest", "where": ONE}, False),
    ({"predicate": "nearest", "region": region("POINT (20 62)")}, False),
    ({"predicate": "beyond", "radius_m": 4000}, False),
    ({"predicate": "dwithin", "radius_m": 9000, "region": ref("dots:900")}, False),
]
STORES = ["gpkg 4326 point", "gpkg 32633 point", "parquet 4326 point", "parts 32633 polygon"]


def write_parquet(path, layer, rows):
    shapes = np.array(layer.geometries)[rows]
    columns = {name: values[rows] for name, (_, values) in layer.columns.items()}
    corners = ("xmin", "ymin", "xmax", "ymax")
    boxes = pa.StructArray.from_arrays(
        list(shapely.bounds(shapes).T), corners, mask=pa.array(shapely.is_missing(shapes))
    )
    about = {"encoding": "WKB", "crs": CRS(layer.epsg).to_json_dict()}
    about["covering"] = {"bbox": {corner: ["bbox", corner] for corner in corners}}
    geo = json.dumps({"primary_column": "geometry", "columns": {"geometry": about}})
    table = pa.table(columns | {"geometry": shapely.to_wkb(shapes), "bbox": boxes})
    pq.write_table(table.replace_schema_metadata({"geo": geo}), path, row_group_size=200)


@pytest.fixture(scope="module", params=STORES)
def stored(request, tmp_path_factory):
    form, epsg, kind = request.param.split()
    folder, rng = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    xy = rng.uniform((14, 59), (16, 61), (COUNT, 2))
    shapes = shapely.points(xy[xy[:, 1].argsort()])
    shapes = shapes if kind == "point" else shapely.buffer(shapes, 0.01, quad_segs=1)
    shapes = [None, shapely.Point(), *reproject(shapes, 4326, int(epsg))]
    columns = {
        "n": ("integer", [n % 20 for n in range(len(shapes))]),
        "serial": ("integer", list(range(len(shapes)))),
    }
    dots = Layer(kind, int(epsg), shapes, columns, {"extent": [14, 59, 16, 61]})
    zones = [shapely.box(14.2, 59.5, 15, 60), shapely.box(14.8, 59.8, 15.5, 60.3)]
    layers = {"dots": dots, "marks": Layer("point", 4326, ["POINT(14.5 60.5)"])}
    layers["zones"] = Layer("polygon", 4326, zones)
    data = datasets.store("files", layers, folder / "data", request)
    if form != "gpkg":
        (data / "dots.gpkg").unlink()
    if form == "parquet":
        write_parquet(data / "dots.parquet", dots, slice(None))
    if form == "parts":
        (data / "dots.parquet").mkdir()
        for n, rows in enumerate([slice(2001), slice(2001, None)]):
            write_parquet(data / f"dots.parquet/part-{n}.parquet", dots, rows)
    return datasets.toolset_of(layers, folder / "out"), data, form


@pytest.fixture
def wholes(monkeypatch):
    """The layers that were read whole."""
    names, read = [], reader.read
    monkeypatch.setattr(large_files, "LARGE", 1000)
    monkeypatch.setattr(reader, "read", lambda *given: names.append(given[1].name) or read(*given))
    return names


@pytest.mark.parametrize(("question", "from_a_part"), QUESTIONS)
def test_the_first_answer_is_the_same_as_the_second(stored, wholes, question, from_a_part):
    arguments = {"layer": "dots", "region": HERE} | question
    with stored[0].connect(stored[1]) as runner:
        first = ok(runner, "spatial_query", **arguments)
        assert ("dots" not in wholes) == from_a_part
        assert ok(runner, "spatial_query", **arguments) == first
    assert "dots" in wholes
    assert first["matched"]
    assert any("has 2 in all" in note["message"] for note in first["notes"])


def test_under_a_scope(stored, wholes):
    scope = Scope(rows={"dots": {"n": [1, 2, 3]}})
    arguments = {"layer": "dots", "region": HERE, "predicate": "dwithin", "radius_m": 20_000}
    with stored[0].connect(stored[1], scope=lambda _: scope) as runner:
        first = ok(runner, "spatial_query", **arguments)
        # A GeoPackage's index cannot say whose the rows with no geometry are.
        assert ("dots" in wholes) == (stored[2] == "gpkg")
        assert ok(runner, "spatial_query", **arguments) == first
    assert {feature["n"] for feature in first["features"]} == {1, 2, 3}
    assert any("has 1 in all" in note["message"] for note in first["notes"])


def test_a_huge_file_is_loaded_only_when_a_question_needs_it(stored, wholes, monkeypatch):
    monkeypatch.setattr(large_files, "HUGE", COUNT)
    near = {"layer": "dots", "region": HERE, "predicate": "dwithin", "radius_m": 9000}
    with stored[0].connect(stored[1]) as runner:
        found = ok(runner, "spatial_query", **near)
        asked = {"layer": "dots", "among_ref": found["result_ref"], "group_by": "n"}
        groups = ok(runner, "spatial_summarise", **asked)
        assert (groups["overall"]["count"], wholes) == (found["matched"], [])
        assert ok(runner, "find_features", layer="dots")["matched"] == COUNT + 2
        assert ok(runner, "spatial_summarise", **asked) == groups


SERIAL = [{"stat": stat, "field": "serial"} for stat in ("sum", "mean", "median", "max")]
TOTALS = [
    {},
    {"where": RARE, "metrics": SERIAL},
    {"where": [{"field": "serial", "op": "lt", "value": 0}], "metrics": SERIAL},
    {"group_by": "n", "metrics": SERIAL, "keep": {"op": "gt", "value": 400_000}},
    {"per_ref": "zones", "metrics": SERIAL},
    {"per_ref": "zones", "group_by": "n", "metrics": SERIAL[:1], "radius_m": 3000},
    {"per_ref": "marks:1", "metrics": SERIAL[:1], "radius_m": 9000},
]
RANKS = [
    {"stat": "sum", "ref": "dots", "field": "serial"},
    {"stat": "count", "ref": "dots", "predicate": "nearest"},
]


@pytest.mark.parametrize("stored", STORES[2:], indirect=True)
def test_a_huge_file_is_totalled_in_batches(stored, wholes, monkeypatch):
    rows = {"dots": {"n": [0, 1]}, "zones": {}, "marks": {}} if stored[2] == "parts" else {}
    calls = [("spatial_summarise", {"layer": "dots"} | each) for each in TOTALS]
    calls += [("spatial_rank", {"layer": "zones", "figures": [each]}) for each in RANKS]

    def answers():
        with stored[0].connect(stored[1], scope=lambda _: Scope(rows=rows)) as runner:
            return [ok(runner, tool, **arguments) for tool, arguments in calls]

    loaded = answers()
    wholes.clear()
    monkeypatch.setattr(large_files, "HUGE", COUNT)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 1500)
    assert answers() == loaded
    assert "dots" not in wholes
