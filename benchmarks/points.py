"""Seeded layers of points, all equally dense, so that a question matches as many in each."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import Transformer

from benchmarks import layers, measure
from geocontract import Runner
from geocontract.geo.crs import Floats

LARGE, SMALL = 1_000_000, 100_000
EPSG = {"lonlat": 4326, "utm": 32618, "feet": 2263}
RADIUS_M, NEAREST, PAGE = 2000, 10, 50
QUESTIONS: dict[str, dict[str, Any]] = {
    "radius": {"predicate": "dwithin", "radius_m": RADIUS_M, "limit": PAGE},
    "nearest": {"predicate": "nearest", "limit": NEAREST},
}
_CENTRE = np.array([-74.0, 41.0])
_HALF_SIDE_OF_LARGE = np.array([2.3, 1.75])

Place = tuple[float, float]
Found = tuple[list[dict[str, Any]], int]
"""The features on a page, nearest first, and how many matched."""


def scatter(count: int, epsg: int = 4326, *, spread_as: int | None = None) -> Floats:
    half = _HALF_SIDE_OF_LARGE * math.sqrt((spread_as or count) / LARGE)
    lonlat = np.random.default_rng(count).uniform(_CENTRE - half, _CENTRE + half, (count, 2))
    return np.column_stack(Transformer.from_crs(4326, epsg, always_xy=True).transform(*lonlat.T))


def places(count: int) -> list[Place]:
    """Well inside even the small layers."""
    return [(lon, lat) for lon, lat in scatter(count, spread_as=SMALL // 2).tolist()]


def dataset(count: int, epsg: int) -> layers.Dataset:
    return layers.numbered(epsg, shapely.points(scatter(count, epsg)))


def declared(epsg: int, count: int) -> dict[str, Any]:
    half = _HALF_SIDE_OF_LARGE * math.sqrt(count / LARGE)
    return layers.declared("point", epsg, np.concatenate([_CENTRE - half, _CENTRE + half]).tolist())


def generate(sizes: dict[str, tuple[int, int]], folder: Path) -> Path:
    """The package for layers given by their EPSG code and size."""
    return layers.generate(folder, format=2, layers={n: declared(*s) for n, s in sizes.items()})


def call(layer: str, question: str, place: Place) -> dict[str, Any]:
    region = {"type": "Point", "coordinates": list(place), "epsg": 4326}
    return {"layer": layer, "region": region} | QUESTIONS[question]


def found(answer: Any) -> Found:
    return measure.ok(answer)["features"], answer["matched"]


def agree(ours: list[Found], theirs: list[Found]) -> None:
    for (rows, matched), (others, expected) in zip(ours, theirs, strict=True):
        measure.agree(matched, expected)
        for row, other in zip(rows, others, strict=True):
            measure.agree((row["ref"], row["name"]), (other["ref"], other["name"]))
            measure.agree(True, abs(row["distance_m"] - other["distance_m"]) <= 0.001)


def at_each(places: list[Place], rival: Callable[[Place], Found]) -> Callable[[], list[Found]]:
    return lambda: [rival(place) for place in places]


def ask(runner: Runner, layer: str, question: str, place: Place) -> Found:
    return found(runner.call("spatial_query", call(layer, question, place)))
