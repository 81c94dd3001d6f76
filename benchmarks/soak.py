"""Many MCP clients at once against `geocontract serve --http`, on the demo town.

Run it on Linux or macOS: `python -m benchmarks.soak`. It exits with status 1 unless every answer
is right, every call is logged once, and the server's memory stays flat.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely
from mcp import Client
from pyproj import Geod

from benchmarks.measure import COMMAND, ROOT
from geocontract.query.precision import DISTANCE_DIGITS

SAMPLES = 10
WARM_UP = 2
"""Samples of memory taken while layers load and threads start."""
MOST_GROWTH = 0.1
TOLERANCE_M = 0.001
PAGE = 20
LAST_RESULT = "the result_ref of the call before"


@dataclass(frozen=True)
class Question:
    tool: str
    arguments: dict[str, Any]
    expected: dict[str, Any]
    """Part of the answer."""


def holds(answer: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        return isinstance(answer, dict) and all(
            key in answer and holds(answer[key], part) for key, part in expected.items()
        )
    if isinstance(expected, list):
        same_length = isinstance(answer, list) and len(answer) == len(expected)
        return same_length and all(map(holds, answer, expected))
    if isinstance(expected, float):
        return isinstance(answer, int | float) and abs(answer - expected) <= TOLERANCE_M
    return bool(answer == expected)


class Oracle:
    """Makes up questions, and answers them by brute force with pyproj and Shapely."""

    def __init__(self, town: Path) -> None:
        features = json.loads((town / "hydrants.geojson").read_bytes())["features"]
        self._hydrants = [each["properties"] for each in features]
        self._refs = [f"hydrants:{each['tag']}" for each in self._hydrants]
        self._positions = np.array([each["geometry"]["coordinates"] for each in features])
        parcels = pyogrio.raw.read(town / "town.gpkg", layer="parcels", columns=["parcel_no"])
        self._parcels, self._numbers = shapely.from_wkb(parcels[2]), parcels[3][0]
        self._apart_m = np.array([m for at in self._positions for m, _ in self._distances(at)[1:]])
        self._chance = random.Random(0)

    def exchanges(self) -> Iterator[list[Question]]:
        """Questions that one client asks in a row."""
        kinds = [self._radius, self._nearest, self._box, self._find, self._measure]
        kinds += [self._relate, self._summarise, self._wrong]
        while True:
            yield self._chance.choice(kinds)()

    def _distances(self, position: Any) -> list[tuple[float, int]]:
        origins = np.broadcast_to(position, self._positions.shape)
        metres = Geod(ellps="WGS84").inv(*origins.T, *self._positions.T)[2]
        # A distance is rounded before it is compared with a radius.
        return sorted((float(m), index) for index, m in enumerate(metres.round(DISTANCE_DIGITS)))

    def _place(self) -> tuple[dict[str, Any], list[tuple[float, int]]]:
        while True:
            position = [self._chance.uniform(-3.2, -3.18), self._chance.uniform(55.945, 55.955)]
            ranked = self._distances(position)
            # Two hydrants equally far, to the rounding of an answer, may come in either order.
            if np.diff([metres for metres, _ in ranked[: PAGE + 1]]).min() > TOLERANCE_M:
                region = {"type": "Point", "coordinates": position, "epsg": 4326}
                return {"layer": "hydrants", "region": region}, ranked

    def _page(self, ranked: list[tuple[float, int]]) -> dict[str, Any]:
        rows = [{"ref": self._refs[index], "distance_m": metres} for metres, index in ranked]
        return {"status": "ok", "matched": len(rows), "features": rows[:PAGE]}

    def _radius(self) -> list[Question]:
        (place, ranked), radius = self._place(), self._chance.randint(50, 600)
        near = [each for each in ranked if each[0] <= radius]
        working = sorted(index for _, index in near if self._hydrants[index]["status"] == "ok")
        where = [{"field": "status", "op": "eq", "value": "ok"}]
        return [
            Question(
                "spatial_query",
                place | {"predicate": "dwithin", "radius_m": radius},
                self._page(near),
            ),
            Question(
                "find_features",
                {"layer": "hydrants", "among_ref": LAST_RESULT, "where": where},
                _listing([self._refs[index] for index in working]),
            ),
        ]

    def _nearest(self) -> list[Question]:
        (place, ranked), count = self._place(), self._chance.randint(1, PAGE)
        arguments = place | {"predicate": "nearest", "limit": count}
        return [Question("spatial_query", arguments, self._page(ranked[:count]))]

    def _box(self) -> list[Question]:
        west, south = self._chance.uniform(325e3, 326.3e3), self._chance.uniform(673.3e3, 674.4e3)
        box = shapely.box(west, south, west + 150, south + 100)
        region = json.loads(shapely.to_geojson(box)) | {"epsg": 27700}
        numbers = sorted(self._numbers[shapely.intersects(self._parcels, box)])
        arguments = {"layer": "parcels", "predicate": "intersects", "region": region}
        return [Question("spatial_query", arguments, _listing([f"parcels:{n}" for n in numbers]))]

    def _strong(self) -> tuple[dict[str, Any], list[int]]:
        least = self._chance.uniform(8, 38)
        where = [{"field": "flow_lps", "op": "gt", "value": least}]
        found = [index for index, each in enumerate(self._hydrants) if each["flow_lps"] > least]
        return {"layer": "hydrants", "where": where}, found

    def _find(self) -> list[Question]:
        arguments, found = self._strong()
        return [Question("find_features", arguments, _listing([self._refs[i] for i in found]))]

    def _summarise(self) -> list[Question]:
        arguments, found = self._strong()
        arguments["metrics"] = [{"stat": "sum", "field": "flow_lps"}]
        total = float(sum(self._hydrants[index]["flow_lps"] for index in found))
        overall = {"count": len(found), "sum_flow_lps": total}
        return [Question("spatial_summarise", arguments, {"status": "ok", "overall": overall})]

    def _measure(self) -> list[Question]:
        one = self._chance.randrange(len(self._refs))
        metres, other = self._chance.choice(self._distances(self._positions[one])[1:])
        arguments = {"from_ref": self._refs[one], "to_ref": self._refs[other], "rule": "edge"}
        return [Question("spatial_measure", arguments, {"status": "ok", "distance_m": metres})]

    def _relate(self) -> list[Question]:
        radius = self._chance.uniform(20, 200)
        count = int((self._apart_m <= radius).sum())
        arguments = {"left_layer": "hydrants", "right_layer": "hydrants", "predicate": "dwithin"}
        expected = {"status": "ok", "matched": count}
        return [Question("spatial_relate", arguments | {"radius_m": radius}, expected)]

    def _wrong(self) -> list[Question]:
        good: dict[str, Any] = self._place()[0] | {"predicate": "dwithin", "radius_m": 100}
        swapped = good["region"] | {"coordinates": good["region"]["coordinates"][::-1]}
        mistakes: list[tuple[str, Any, str]] = [
            ("radius_m", 1e6, "out_of_range"),
            ("layer", "wells", "not_in_enum"),
            ("limit", "5", "wrong_type"),
            ("among_ref", "result:00000000", "unknown_ref"),
            ("region", swapped, "swapped_axes"),
        ]
        name, value, code = self._chance.choice(mistakes)
        expected = {"status": "rejected", "errors": [{"code": code}]}
        return [Question("spatial_query", good | {name: value}, expected)]


def _listing(refs: list[str]) -> dict[str, Any]:
    return {"status": "ok", "matched": len(refs), "features": [{"ref": r} for r in refs[:PAGE]]}


def _identity(tool: str, arguments: Any, status: str) -> tuple[str, str, str]:
    return tool, status, json.dumps(arguments, sort_keys=True)


@dataclass
class Observed:
    calls: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    memory_mb: list[float] = field(default_factory=list)


@contextmanager
def serving(town: Path, log: Path) -> Iterator[tuple[str, int]]:
    """The server's URL and process id."""
    options = ["--tools", str(ROOT / "generated"), "--data", str(town), "--log", str(log)]
    command = [*COMMAND, "serve", *options, "--http", "127.0.0.1:0"]
    said = log.with_name("stderr")
    with said.open("wb") as stderr, subprocess.Popen(command, stderr=stderr) as server:
        try:
            while not (url := re.search(r"http://\S+/mcp", said.read_text())):
                if server.poll() is not None:
                    raise SystemExit(said.read_text())
                time.sleep(0.1)
            yield url[0], server.pid
        finally:
            server.terminate()


def resident_mb(pid: int) -> float:
    if (status := Path(f"/proc/{pid}/statm")).exists():
        return int(status.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6


async def soak(url: str, pid: int, exchanges: list[list[Question]], clients: int) -> Observed:
    seen, waiting = Observed(), iter(exchanges)
    total = sum(map(len, exchanges))
    marks = {total * step // SAMPLES for step in range(1, SAMPLES + 1)}

    async def ask(client: Client, question: Question, before: dict[str, Any]) -> dict[str, Any]:
        arguments = {
            key: before.get("result_ref") if value == LAST_RESULT else value
            for key, value in question.arguments.items()
        }
        started = time.perf_counter()
        result = await client.call_tool(question.tool, arguments, read_timeout_seconds=60)
        seen.seconds.append(time.perf_counter() - started)
        answer: dict[str, Any] = result.structured_content
        seen.calls[_identity(question.tool, arguments, answer["status"])] += 1
        if not holds(answer, question.expected) or result.is_error != (answer["status"] != "ok"):
            seen.wrong.append(f"{arguments}\n  expected {question.expected}\n  got {answer}")
        if len(seen.seconds) in marks:
            seen.memory_mb.append(resident_mb(pid))
        return answer

    async def converse() -> None:
        async with Client(url) as client:
            for exchange in waiting:
                answer: dict[str, Any] = {}
                for question in exchange:
                    answer = await ask(client, question, answer)

    await asyncio.gather(*(converse() for _ in range(clients)))
    return seen


def first(calls: int, exchanges: Iterator[list[Question]]) -> Iterator[list[Question]]:
    while calls:
        yield (exchange := next(exchanges)[:calls])
        calls -= len(exchange)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()
    if options.calls < 10 * SAMPLES or options.clients < 1:
        parser.error(f"give at least {10 * SAMPLES} calls and one client")
    with tempfile.TemporaryDirectory() as folder:
        town, log = Path(folder, "town"), Path(folder, "calls.jsonl")
        subprocess.run([sys.executable, ROOT / "demo/build_town.py", town], check=True)
        exchanges = list(first(options.calls, Oracle(town).exchanges()))
        with serving(town, log) as (url, pid):
            started = time.perf_counter()
            seen = asyncio.run(soak(url, pid, exchanges, options.clients))
            elapsed = time.perf_counter() - started
        lines = map(json.loads, log.read_bytes().splitlines())
        logged = Counter(_identity(x["tool"], x["arguments"], x["status"]) for x in lines)

    missing, extra = (seen.calls - logged).total(), (logged - seen.calls).total()
    growth = max(seen.memory_mb) / seen.memory_mb[WARM_UP - 1] - 1
    cuts = statistics.quantiles(seen.seconds, n=100)
    for (tool, status), count in sorted(Counter(key[:2] for key in seen.calls.elements()).items()):
        print(f"{count:>7,}  {tool}, {status}")
    print(f"{seen.calls.total():,} calls from {options.clients} clients in {elapsed:.0f} s")
    print(f"latency: median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms")
    print(f"wrong answers: {len(seen.wrong)}", *seen.wrong[:3], sep="\n")
    print(f"log: {logged.total():,} lines, {missing} missing, {extra} extra")
    print("server MB at each tenth:", *(f"{each:.0f}" for each in seen.memory_mb))
    print(f"growth after warming up: {growth:.1%}, of at most {MOST_GROWTH:.0%}")
    if seen.wrong or missing or extra or growth > MOST_GROWTH:
        sys.exit(1)


if __name__ == "__main__":
    main()
