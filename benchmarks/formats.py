"""A first answer from a cold process: beside SedonaDB, and as a CSV grows."""

import json
import math
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import shapely
from pyproj import Transformer

from benchmarks import layers, measure, points
from benchmarks.points import EPSG, LARGE, PAGE, RADIUS_M, SMALL
from geocontract.cli.options import load_toolset

ROWS, MOST_TIMES = 600_000, 3
MOST_GROWTH = 13
UTM, PLACE = EPSG["utm"], points.places(1)[0]
SPATIAL = {"utm.parquet": UTM, "lonlat.parquet": 4326, "utm.fgb": UTM}
TABLES = {f"rows_{count}.csv": count for count in (1000, SMALL, LARGE)}


def layer_of(file: str) -> str:
    return file.replace(".", "_")


def write(folder: Path) -> Path:
    declared = {}
    for file, epsg in SPATIAL.items():
        dataset = points.dataset(ROWS, epsg)
        if file.endswith(".parquet"):
            table = geopandas.GeoDataFrame({"name": dataset.names}, geometry=dataset.shapes)
            table.set_crs(epsg).to_parquet(folder / file)
        else:
            dataset.write(folder / file)
        declared[layer_of(file)] = points.declared(epsg, ROWS) | {"file": file}
    for file, count in TABLES.items():
        dataset = points.dataset(count, 4326)
        rows = zip(dataset.names, shapely.get_coordinates(dataset.shapes).tolist(), strict=True)
        lines = (f"{name},{lon},{lat}\n" for name, (lon, lat) in rows)
        (folder / file).write_text("name,lon,lat\n" + "".join(lines))
        keys = {"file": file, "x_column": "lon", "y_column": "lat"}
        declared[layer_of(file)] = points.declared(4326, count) | keys
    return layers.generate(folder, format=2, layers=declared)


def ask(tools: Path, file: str) -> measure.Finished:
    call = json.dumps(points.call(layer_of(file), "radius", PLACE))
    flags: list[str | Path] = ["--tools", tools, "--data", tools.parent]
    return measure.run([*measure.COMMAND, "call", "spatial_query", call, *flags])


def against_sedona(tools: Path, file: str) -> None:
    """SedonaDB always gets the UTM copy, so a count may differ at the rim of the radius."""
    copy = tools.parent / file.replace("lonlat", "utm")
    x, y = Transformer.from_crs(4326, UTM, always_xy=True).transform(*PLACE)
    question = map(str, (UTM, x, y, RADIUS_M, PAGE))
    peer = [sys.executable, "-m", "benchmarks.sedona_peer", str(copy), *question]
    features, matched = points.found(json.loads(ask(tools, file).output))
    nearest = json.loads(measure.run(peer).output)[0]
    measure.agree(features[0]["name"], nearest["name"])
    measure.agree(True, math.isclose(matched, nearest["matched"], abs_tol=1))
    ours_s, theirs_s = measure.race(7, partial(ask, tools, file), partial(measure.run, peer))
    measure.slower(f"{file}, cold, against SedonaDB", ours_s, theirs_s, MOST_TIMES)


def load(tools: Path, file: str) -> tuple[float, float]:
    """The seconds and megabytes of a first answer, once the smallest file has loaded the code."""
    with load_toolset(tools).connect(tools.parent) as runner:
        points.ask(runner, layer_of(next(iter(TABLES))), "radius", PLACE)
        started, idle_mb = time.perf_counter(), measure.own_peak_mb()
        points.ask(runner, layer_of(file), "radius", PLACE)
        return time.perf_counter() - started, measure.own_peak_mb() - idle_mb


def csv_growth(tools: Path) -> None:
    rounds = [[measure.in_new_process(load, tools, f) for f in [*TABLES][1:]] for _ in range(5)]
    (small_s, small_mb), (large_s, large_mb) = np.median(rounds, axis=0)
    measure.slower("CSV, 10x the rows", large_s, small_s, MOST_GROWTH)
    measure.larger("CSV, 10x the rows", large_mb, small_mb, MOST_GROWTH)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        package = measure.in_new_process(write, Path(temporary))
        for name in SPATIAL:
            against_sedona(package, name)
        csv_growth(package)
