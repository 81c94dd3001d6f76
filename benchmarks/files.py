"""The file backend on a GeoPackage of points, warm and from a cold process, beside GeoPandas."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import measure, points
from benchmarks.geopandas_peer import Peer
from benchmarks.points import EPSG, LARGE, SMALL, Found
from geocontract import Runner
from geocontract.cli.options import load_toolset

MEMORY_LIMIT_MB = 600
LAYERS = {f"{crs}_{n}": (EPSG[crs], n) for crs in ("lonlat", "utm") for n in (LARGE, SMALL)}


def write(folder: Path) -> None:
    for name, (epsg, count) in LAYERS.items():
        points.dataset(count, epsg).write(folder / f"{name}.gpkg")


def cold(folder: Path, tools: Path, crs: str, question: str) -> None:
    layer = f"{crs}_{LARGE}"
    call = json.dumps(points.call(layer, question, points.places(1)[0]))

    def ours() -> Found:
        flags: list[str | Path] = ["--tools", tools, "--data", folder]
        done = measure.run([*measure.COMMAND, "call", "spatial_query", call, *flags])
        return points.found(json.loads(done.output))

    def theirs() -> Found:
        peer = [sys.executable, "-m", "benchmarks.geopandas_peer"]
        rows, matched = json.loads(measure.run([*peer, folder / f"{layer}.gpkg", call]).output)
        return rows, matched

    points.agree([ours()], [theirs()])
    ours_s, theirs_s = measure.race(3, ours, theirs)
    measure.faster(f"files {crs} {question}, cold, against GeoPandas", ours_s, theirs_s, 2)


def memory(folder: Path, tools: Path, crs: str) -> None:
    """The peak of a process that has loaded the whole layer and answered both questions."""
    calls = [
        points.call(f"{crs}_{LARGE}", q, p) for p in points.places(9) for q in points.QUESTIONS
    ]
    lines = "\n".join(json.dumps({"tool": "spatial_query", "arguments": call}) for call in calls)
    peak = measure.run(
        [*measure.COMMAND, "call", "--tools", tools, "--data", folder], lines
    ).peak_mb
    verdict = "" if peak < MEMORY_LIMIT_MB else "  MISSED"
    print(f"files {crs}, warm: {peak:.0f} MB at the peak, of {MEMORY_LIMIT_MB}{verdict}")


def warm(runner: Runner, peer: Peer, crs: str, question: str) -> None:
    places = points.places(100)
    everywhere = partial(points.at_each, places)
    ours = everywhere(partial(points.ask, runner, f"{crs}_{LARGE}", question))
    small = everywhere(partial(points.ask, runner, f"{crs}_{SMALL}", question))
    theirs = everywhere(lambda place: peer.ask(points.call(f"{crs}_{LARGE}", question, place)))
    points.agree(ours(), theirs())
    ours_s, theirs_s, small_s = (s / len(places) for s in measure.race(15, ours, theirs, small))
    measure.slower(f"files {crs} {question}, warm, against GeoPandas", ours_s, theirs_s, 1)
    measure.slower(f"files {crs} {question}, against a tenth the rows", ours_s, small_s, 2)


def main(folder: Path) -> None:
    measure.in_new_process(write, folder)
    tools, systems = points.generate(LAYERS, folder), ("lonlat", "utm")
    for crs in systems:
        memory(folder, tools, crs)
        for question in points.QUESTIONS:
            cold(folder, tools, crs, question)
    with load_toolset(tools).connect(folder) as runner:
        for crs in systems:
            peer = Peer(str(folder / f"{crs}_{LARGE}.gpkg"))
            for question in points.QUESTIONS:
                warm(runner, peer, crs, question)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
