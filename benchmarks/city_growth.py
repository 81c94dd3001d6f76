"""How time and memory grow from a city to one ten times its size, and how a call times out."""

import argparse
import logging
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import city_layers, layers, measure
from benchmarks.city_layers import EXTENT, GEOMETRY, UTM
from benchmarks.city_questions import QUESTIONS
from geocontract import Runner
from geocontract.cli.options import load_toolset

SCALE, MOST_GROWTH = 10, 13
LAYERS = ("parcels", "zones", "stops")
ASKED = ("total area", "area in each zone", "within 400 m of each stop", "rank by count")
PATIENT_S, LIMIT_S, MOST_OVERRUN = 600, 2, 1.2
REPEATS, MOST_KEPT = 12, 1.1
ENDLESS = {
    "layer": "parcels",
    "figures": [{"stat": "covered", "ref": "parcels", "radius_m": 100}],
}


def store(folder: Path, rows: int, options: argparse.Namespace) -> Path:
    folder.mkdir()
    datasets, declared = city_layers.build(rows, options.seed), {}
    for name in LAYERS:
        declared[name] = layers.declared(GEOMETRY[name], UTM, EXTENT) | {"table": f"{name}_{rows}"}
        if "files" in options.backends:
            datasets[name].write(folder / f"{name}.gpkg")
        if "postgis" in options.backends:
            with layers.connect() as database:
                datasets[name].load(database, declared[name]["table"])
    return layers.generate(folder, format=2, layers=declared)


def connect(tools: Path, backend: str, timeout: float) -> Runner:
    data = tools.parent if backend == "files" else layers.DATABASE_URL
    return load_toolset(tools).connect(data, timeout=timeout)


def timed(runner: Runner, tool: str, arguments: dict[str, Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return runner.call(tool, arguments), time.perf_counter() - started


def read_layers(runner: Runner) -> None:
    """So that no later call pays for it. Under a short limit this may itself time out."""
    for name in LAYERS:
        runner.call("find_features", {"layer": name, "limit": 1})


def ask(tools: Path, backend: str) -> tuple[dict[str, float], float]:
    """The seconds of each question, asked once, and the memory that data and calls took."""
    seconds = {}
    with connect(tools, backend, PATIENT_S) as runner:
        idle_mb = measure.own_peak_mb()
        read_layers(runner)
        for name in ASKED:
            answer, seconds[name] = timed(runner, QUESTIONS[name].tool, QUESTIONS[name].arguments)
            measure.ok(answer)
    return seconds, measure.own_peak_mb() - idle_mb


def time_out(tools: Path, backend: str) -> None:
    logging.disable()
    seconds, peaks = [], []
    with connect(tools, backend, LIMIT_S) as runner:
        read_layers(runner)
        for _ in range(REPEATS):
            answer, taken = timed(runner, "spatial_rank", ENDLESS)
            measure.agree(answer.get("code"), "timeout")
            seconds.append(taken)
            peaks.append(measure.own_peak_mb())
    work = f"{backend}: a call that times out"
    measure.slower(f"{work}, against its limit", max(seconds), LIMIT_S, MOST_OVERRUN)
    # The first few go on building an index of edges, which is kept.
    half = REPEATS // 2
    measure.larger(f"{work}, {REPEATS} times against {half}", peaks[-1], peaks[half - 1], MOST_KEPT)


def main(options: argparse.Namespace, folder: Path) -> None:
    small, large = (
        measure.in_new_process(store, folder / str(rows), rows, options)
        for rows in (options.rows, SCALE * options.rows)
    )
    for backend in options.backends:
        (small_s, small_mb), (large_s, large_mb) = (
            measure.in_new_process(ask, tools, backend) for tools in (small, large)
        )
        for name in ASKED:
            work = f"{backend}: {name}, {SCALE}x the rows"
            measure.slower(work, large_s[name], small_s[name], MOST_GROWTH)
        if backend == "files":  # On PostGIS the rows are held by the server.
            measure.larger(f"files: memory, {SCALE}x the rows", large_mb, small_mb, MOST_GROWTH)
        measure.in_new_process(time_out, large, backend)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(city_layers.parser(__doc__).parse_args(), Path(temporary))
