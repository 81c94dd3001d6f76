"""From a cold process: a first answer as sorted GeoParquet grows, and a summary of a huge one."""

import argparse
import json
import math
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import layers, measure, points
from geocontract.backends.files.formats.contents import wkb_of_points
from geocontract.geo import crs

MOST_TIMES, MOST_MB, MOST_SUMMARY_MB = 2, 500, 2000
PLACE, PARTS, KINDS = points.places(1)[0], 8, 12
CORNERS = ("xmin", "ymin", "xmax", "ymax")
COVERING = {"bbox": {each: ["bbox", each] for each in CORNERS}}
COLUMNS = {"geometry": {"encoding": "WKB", "geometry_types": ["Point"], "covering": COVERING}}
GEO = json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": COLUMNS})
SUMMARY = {"layer": "huge", "group_by": "name", "metrics": [{"stat": "sum", "field": "people"}]}
BY_HAND = """import duckdb, json, sys
duckdb.sql("SET enable_progress_bar = false")
query = "SELECT name, sum(people) FROM read_parquet(?) GROUP BY name"
print(json.dumps(dict(duckdb.execute(query, sys.argv[1:]).fetchall())))"""


def table_of(xy: Any) -> pa.Table:
    numbers = np.arange(len(xy))
    columns = {
        "name": pa.array([f"kind {n}" for n in range(KINDS)]).take(numbers % KINDS),
        "people": numbers % 7,
        "geometry": wkb_of_points(*xy.T).cast(pa.binary()),
        "bbox": pa.StructArray.from_arrays([*xy.T, *xy.T], CORNERS),
    }
    return pa.table(columns, metadata={"geo": GEO})


def write(folder: Path, sizes: dict[str, int], group: int) -> tuple[Path, dict[str, int]]:
    """The package, and how many points of each layer lie within the radius."""
    near, declared = {}, {}
    for name, count in sizes.items():
        xy, path = points.scatter(count), folder / f"{name}.parquet"
        # In strips that are one row group wide, so that each group is about square.
        strips = np.array_split(xy[xy[:, 0].argsort()], math.isqrt(count // group) + 1)
        xy = np.concatenate([strip[strip[:, 1].argsort()] for strip in strips])
        close = xy[(np.abs(xy - PLACE) < 0.1).all(axis=1)]
        metres = crs.geodesics(close, np.tile(PLACE, (len(close), 1)))[1]
        near[name] = int((metres <= points.RADIUS_M).sum())
        targets = [path / f"part-{n}.parquet" for n in range(PARTS)] if name == "parts" else [path]
        for target, part in zip(targets, np.array_split(xy, len(targets)), strict=True):
            target.parent.mkdir(exist_ok=True)
            with pq.ParquetWriter(target, table_of(part[:1]).schema) as writer:
                for low in range(0, len(part), group):
                    writer.write_table(table_of(part[low : low + group]))
        declared[name] = points.declared(4326, count)
        declared[name]["fields"]["people"] = {"type": "integer"}
    return layers.generate(folder, format=2, layers=declared), near


def call(tools: Path, tool: str, arguments: dict[str, Any]) -> measure.Finished:
    flags: list[str | Path] = ["--tools", tools, "--data", tools.parent, "--timeout", "600"]
    return measure.run([*measure.COMMAND, "call", tool, json.dumps(arguments), *flags])


def growth(tools: Path, near: dict[str, int], question: str, rounds: int) -> None:
    def ask(layer: str) -> measure.Finished:
        return call(tools, "spatial_query", points.call(layer, question, PLACE))

    small, *large = near
    times = measure.race(rounds, *(partial(ask, layer) for layer in near))
    for layer, seconds in zip(large, times[1:], strict=True):
        finished, work = ask(layer), f"{question}, {layer} against {small}"
        expected = near[layer] if question == "radius" else points.NEAREST
        measure.agree(points.found(json.loads(finished.output))[1], expected)
        measure.slower(work, seconds, times[0], MOST_TIMES)
        measure.larger(f"{question}, {layer} against the limit", finished.peak_mb, MOST_MB, 1)


def summary(tools: Path) -> None:
    ours = call(tools, "spatial_summarise", SUMMARY)
    theirs = measure.run([sys.executable, "-c", BY_HAND, tools.parent / "huge.parquet"])
    groups = measure.ok(json.loads(ours.output))["groups"]
    measure.agree({each["value"]: each["sum_people"] for each in groups}, json.loads(theirs.output))
    measure.faster("summary, processor time against DuckDB", ours.processor_s, theirs.processor_s)
    measure.larger("summary, huge against the limit", ours.peak_mb, MOST_SUMMARY_MB, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=200_000)
    parser.add_argument("--large", type=int, default=8_000_000)
    parser.add_argument("--huge", type=int, default=50_000_000)
    parser.add_argument("--group", type=int, default=122_880)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    counts = {"small": given.small, "large": given.large, "parts": given.large, "huge": given.huge}
    with tempfile.TemporaryDirectory() as temporary:
        package, within = measure.in_new_process(write, Path(temporary), counts, given.group)
        for asked in points.QUESTIONS:
            growth(package, within, asked, given.rounds)
        summary(package)
