"""A first answer from a cold process, as sorted GeoParquet grows."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import geopandas
import numpy as np

from benchmarks import layers, measure, points
from geocontract.geo import crs

MOST_TIMES, MOST_MB = 2, 500
PLACE, PARTS = points.places(1)[0], 8


def write(folder: Path, sizes: dict[str, int], group: int) -> tuple[Path, dict[str, int]]:
    """The package, and how many points of each layer lie within the radius."""
    near = {}
    for name, count in sizes.items():
        xy = points.scatter(count)
        metres = crs.geodesics(xy, np.tile(PLACE, (count, 1)))[1]
        near[name] = int((metres <= points.RADIUS_M).sum())
        shapes = geopandas.points_from_xy(*xy.T, crs=4326)
        table = geopandas.GeoDataFrame({"name": np.arange(count).astype(str)}, geometry=shapes)
        table, path = table.sort_values("geometry"), folder / f"{name}.parquet"
        targets = [path / f"part-{n}.parquet" for n in range(PARTS)] if name == "parts" else [path]
        for target, rows in zip(targets, np.array_split(range(count), len(targets)), strict=True):
            target.parent.mkdir(exist_ok=True)
            table.iloc[rows].to_parquet(
                target, index=False, write_covering_bbox=True, row_group_size=group
            )
    declared = {name: points.declared(4326, count) for name, count in sizes.items()}
    return layers.generate(folder, format=2, layers=declared), near


def ask(tools: Path, layer: str, question: str) -> measure.Finished:
    call = json.dumps(points.call(layer, question, PLACE))
    flags: list[str | Path] = ["--tools", tools, "--data", tools.parent]
    return measure.run([*measure.COMMAND, "call", "spatial_query", call, *flags])


def growth(tools: Path, near: dict[str, int], question: str, rounds: int) -> None:
    small, *large = near
    times = measure.race(rounds, *(partial(ask, tools, layer, question) for layer in near))
    for layer, seconds in zip(large, times[1:], strict=True):
        finished, work = ask(tools, layer, question), f"{question}, {layer} against {small}"
        expected = near[layer] if question == "radius" else points.NEAREST
        measure.agree(points.found(json.loads(finished.output))[1], expected)
        measure.slower(work, seconds, times[0], MOST_TIMES)
        measure.larger(f"{question}, {layer} against the limit", finished.peak_mb, MOST_MB, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {
        "small": 200_000,
        "large": 8_000_000,
        "group": 122_880,
        "rounds": 5,
    }.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    given = parser.parse_args()
    counts = {"small": given.small, "large": given.large, "parts": given.large}
    with tempfile.TemporaryDirectory() as temporary:
        written = measure.in_new_process(write, Path(temporary), counts, given.group)
        for asked in points.QUESTIONS:
            growth(*written, asked, given.rounds)
