"""The same rows give the same answers from CSV, a workbook, GeoParquet, a zip and PostGIS."""

import csv
import random
import zipfile
from datetime import date, timedelta

import geopandas
import pytest
import shapely
import xlsxwriter

import datasets
from datasets import Layer, ref, region

EPSG = 25833
TYPES = {"code": "integer", "name": "string", "beds": "integer", "fee": "number", "day": "date"}
TYPES |= {"dry": "boolean"}
WORDS = ["Süßwerk", "007", "a;b", 'say "hi"', "12", "Mühle, alt", "-"]


def shape(kind, rng):
    x, y = rng.randrange(390_000_00, 395_000_00) / 100, rng.randrange(5_820_000, 5_825_000)
    if kind == "line":
        return shapely.LineString([(x, y), (x + rng.randint(1, 900), y), (x, y + 400)])
    return shapely.Point(x, y) if kind == "point" else shapely.box(x, y, x + 900, y + 700)


def layer_of(kind, rng, count=30):
    def column(draw):
        return [draw() if rng.random() < 0.85 else None for _ in range(count)]

    values = {
        "code": rng.sample(range(1, 200), count),
        "name": column(lambda: rng.choice(WORDS)),
        "beds": column(lambda: rng.randint(-5, 120)),
        "fee": column(lambda: rng.randint(-(10**6), 10**6) / 100),
        "day": column(lambda: date(2021, 12, 1) + timedelta(rng.randint(0, 90))),
        "dry": column(lambda: rng.random() < 0.5),
    }
    shapes = [shape(kind, rng), *column(lambda: shape(kind, rng))[1:]]
    return Layer(kind, EPSG, shapes, {name: (TYPES[name], values[name]) for name in TYPES})


def table_of(layer):
    """Its rows under a header, and the keys that say where the geometry is."""
    columns = {name: values for name, (_, values) in layer.columns.items()}
    if layer.kind == "point":
        columns |= {axis: [s and getattr(s, axis) for s in layer.shapes] for axis in "xy"}
    else:
        columns["wkt"] = [s and s.wkt for s in layer.shapes]
    keys = {f"{name}_column": name for name in columns.keys() - TYPES}
    return [list(columns), *zip(*columns.values(), strict=True)], keys


def as_csv(stem, layer):
    def spelt(value):
        if isinstance(value, float):
            return str(value).replace(".", ",")
        return value.strftime("%d.%m.%Y") if isinstance(value, date) else value

    rows, keys = table_of(layer)
    with stem.with_suffix(".csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(map(spelt, row) for row in rows)
    fields = layer.spec["fields"]
    fields["day"]["format"], fields["name"]["nulls"] = "%d.%m.%Y", [""]
    return keys | {"encoding": "cp1252", "delimiter": ";", "decimal": ",", "fields": fields}


def as_workbook(stem, layer):
    rows, keys = table_of(layer)
    with xlsxwriter.Workbook(stem.with_suffix(".xlsx"), {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows, start=2):
            sheet.write_row(number, 0, row)
    return keys | {"header_row": 3}


def as_geoparquet(stem, layer):
    columns = {name: values for name, (_, values) in layer.columns.items()}
    frame = geopandas.GeoDataFrame(columns, geometry=layer.shapes, crs=EPSG)
    frame.to_parquet(stem.with_suffix(".parquet"))
    return {}


def as_zipped_shapefile(stem, layer):
    datasets.write_file(stem.with_suffix(".shp"), layer)
    parts = list(stem.parent.glob(f"{stem.name}.*"))
    with zipfile.ZipFile(stem.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for part in parts:
            archive.write(part, part.name)
            part.unlink()
    return {}


def question(layers, rng):
    name = rng.choice(list(layers))
    field = rng.choice(list(TYPES))
    value = rng.choice([v for v in layers[name].columns[field][1] if v is not None])
    op = rng.choice(["eq", "ne"] + ["gt", "lte"] * (field not in ("name", "dry")))
    test = {"field": field, "op": op, "value": value.isoformat() if field == "day" else value}
    where = {"where": [rng.choice([test, {"field": field, "op": "is_null", "value": True}])]}
    order = {"field": rng.choice(list(TYPES)), "direction": rng.choice(["asc", "desc"])}
    here = region(shape("point", rng), EPSG)
    metrics = [{"stat": rng.choice(["sum", "min", "median"]), "field": rng.choice(["beds", "fee"])}]
    tool, arguments = rng.choice(
        [
            ("find_features", where | {"order_by": order}),
            ("spatial_query", where | {"predicate": "dwithin", "region": here, "radius_m": 2000}),
            ("spatial_query", {"predicate": "intersects", "region": ref("polygons")}),
            ("spatial_summarise", {"group_by": field, "metrics": metrics}),
            ("spatial_summarise", {"per_ref": "polygons", "metrics": metrics}),
        ]
    )
    return tool, {"layer": name, **arguments}


def flat(value):
    if isinstance(value, dict):
        return [part for key, item in value.items() for part in (key, *flat(item))]
    return [part for item in value for part in flat(item)] if isinstance(value, list) else [value]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_five_storages_agree(tmp_path, request, seed):
    rng = random.Random(seed)
    layers = {f"{kind}s": layer_of(kind, rng) for kind in ("point", "line", "polygon")}
    questions = [question(layers, rng) for _ in range(40)]

    def answers(data, keys):
        for name, layer in layers.items():
            layer.keys = {"id": "code", "label": "name", "extent": [13, 52, 14, 53]} | keys[name]
        out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        with datasets.toolset_of(layers, out, format=2).connect(data) as runner:
            found = [datasets.ok(runner, tool, **arguments) for tool, arguments in questions]
        return [answer | {"result_ref": None} for answer in found]

    database = datasets.store("postgis", layers, None, request)
    expected = answers(database, dict.fromkeys(layers, {}))  # noqa: RUF024
    assert sum(bool(each.get("features") or each.get("groups")) for each in expected) > 30
    for write in (as_csv, as_workbook, as_geoparquet, as_zipped_shapefile):
        (folder := tmp_path / write.__name__).mkdir()
        for layer in layers.values():
            layer.keys = {}
        found = answers(folder, {name: write(folder / name, each) for name, each in layers.items()})
        for asked, ours, theirs in zip(questions, found, expected, strict=True):
            close = [
                pytest.approx(v, rel=1e-5, abs=1e-6) if type(v) is float else v
                for v in flat(theirs)
            ]
            assert flat(ours) == close, (write.__name__, asked)
