"""Both backends on polygons and lines, stored in UTM and in lon/lat, beside GeoPandas and SQL."""

import argparse
import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import geopandas
import numpy as np

from benchmarks import city_layers, layers, measure
from benchmarks.city_layers import EXTENT, GEOMETRY, UTM
from benchmarks.city_questions import QUESTIONS, GeoDataFrames, Question, pairs_within, query
from geocontract import Runner
from geocontract.cli.options import load_toolset

EPSG = {"utm": UTM, "lonlat": 4326}
MOST_TIMES = {"utm": 2, "lonlat": 4}
GRACE_S = 0.3
TIMEOUT_S = 60
DEPTH, SEEDS, NEIGHBOUR_M = 8, 50, 2
# The plane and the ellipsoid differ by up to 0.07% in area here, and at the rim of a radius.
TOLERANCE = 0.002


def check(work: str, ours: float, theirs: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=TOLERANCE, abs_tol=1):
        raise SystemExit(f"{work}: the answers differ: {ours} and {theirs}")


def compare(
    work: str, question: Question, runners: dict[str, Runner], rival: Callable[[], Any], rounds: int
) -> None:
    found = {}

    def ours(crs: str) -> None:
        found[crs] = question.read(measure.ok(runners[crs].call(question.tool, question.arguments)))

    def theirs() -> None:
        found["rival"] = float(rival())

    theirs_s, *times = measure.race(rounds, theirs, *(partial(ours, crs) for crs in runners))
    for crs, ours_s in zip(runners, times, strict=True):
        check(work, found[crs], found["rival"])
        strict = work.startswith("files") and question.most_times_geopandas
        target = (strict, 0) if strict else (MOST_TIMES[crs], GRACE_S)
        measure.slower(f"{work}, {crs}", ours_s, theirs_s, *target)


def compare_depths(work: str, runner: Runner, city: GeoDataFrames) -> None:
    """Each result is the parcels that neighbour those of the result before."""
    parcels = city["parcels"]
    rows = np.arange(SEEDS)
    where = [{"field": "name", "op": "in", "value": parcels["name"][rows].tolist()}]
    answer = measure.ok(runner.call("find_features", {"layer": "parcels", "where": where}))
    calls = []
    for _ in range(DEPTH):
        arguments = query("parcels", "dwithin", answer["result_ref"], radius_m=NEIGHBOUR_M)
        calls.append(partial(runner.call, "spatial_query", arguments))
        answer = measure.ok(calls[-1]())
        given, near = pairs_within(NEIGHBOUR_M, parcels.iloc[rows], parcels)
        rows = np.unique(near[near != rows[given]])
        check(work, answer["matched"], len(rows))
    deep_s, shallow_s = measure.race(5, calls[-1], calls[0])
    measure.slower(work, deep_s, shallow_s, DEPTH)


def main(options: argparse.Namespace, folder: Path, stack: ExitStack) -> None:
    datasets = city_layers.build(options.rows, options.seed)
    city = {
        name: geopandas.GeoDataFrame(
            {"name": each.names} | each.numbers, geometry=each.shapes, crs=UTM
        )
        for name, each in datasets.items()
    }
    database = stack.enter_context(layers.connect()) if "postgis" in options.backends else None
    runners: dict[str, dict[str, Runner]] = {backend: {} for backend in options.backends}
    for crs, epsg in EPSG.items():
        (place := folder / crs).mkdir()
        declared = {}
        for name, dataset in datasets.items():
            # The rivals' SQL reads the UTM tables, by their plain names.
            stored, table = dataset.to(epsg), name if epsg == UTM else f"{name}_{crs}"
            declared[name] = layers.declared(GEOMETRY[name], epsg, EXTENT, *dataset.numbers)
            declared[name]["table"] = table
            if "files" in runners:
                stored.write(place / f"{name}.gpkg")
            if database:
                stored.load(database, table)
        predicates = ["within", "dwithin", "beyond"]
        tools = load_toolset(
            layers.generate(place, format=2, layers=declared, predicates=predicates)
        )
        for backend, each in runners.items():
            data = place if backend == "files" else layers.DATABASE_URL
            each[crs] = stack.enter_context(tools.connect(data, timeout=TIMEOUT_S))

    def rival(backend: str, question: Question) -> Any:
        if backend == "postgis" and database:
            return database.execute(question.sql).fetchall()[0][0]
        return question.geopandas(city)

    for backend, each in runners.items():
        for name, question in QUESTIONS.items():
            if options.only in name:
                theirs = partial(rival, backend, question)
                compare(f"{backend}: {name}", question, each, theirs, options.rounds)
        for crs, runner in each.items():
            if options.only in (name := f"results {DEPTH} deep against 1"):
                compare_depths(f"{backend}: {name}, {crs}", runner, city)


if __name__ == "__main__":
    parser = city_layers.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="after one that is not counted")
    parser.add_argument("--only", default="", help="ask the questions whose names hold this")
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as resources:
        main(parser.parse_args(), Path(temporary), resources)
