"""A seeded city of polygons and lines. Its area grows with its rows, so its density is constant."""

import argparse
import math
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from benchmarks import layers
from benchmarks.layers import Dataset

UTM = 32633
GEOMETRY = {
    "parcels": "polygon",
    "roads": "line",
    "stops": "point",
    "zones": "polygon",
    "basins": "polygon",
}
EXTENT = [12.0, 51.0, 16.0, 56.0]
BACKENDS = ["files", "postgis"]

_SOUTH_WEST = np.array([400_000, 5_800_000])
_GROUND_PER_ROW_M2 = 9000
_ROWS_PER_SUBURB = 4000
_ROWS_PER_STOP = _ROWS_PER_ZONE = 100
_BLOCKS_PER_STREET, _EDGES_PER_BLOCK, _EDGE_M = 20, 6, 15
_RAILWAY_M = 300_000


def parser(description: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--rows", type=int, default=100_000, help="parcels, and as many roads")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    return options


def build(rows: int, seed: int) -> dict[str, Dataset]:
    """So many parcels and road blocks, a hundredth as many stops and zones, and three basins."""
    rng = np.random.default_rng(seed)
    side = math.sqrt(rows * _GROUND_PER_ROW_M2)
    suburbs = _SOUTH_WEST + side * rng.uniform(0.15, 0.85, (rows // _ROWS_PER_SUBURB + 1, 2))
    blocks = _blocks(rng, suburbs, rows)
    kerbs = blocks.reshape(-1, 2)

    def near_roads(count: int, spread_m: float) -> Any:
        return rng.choice(kerbs, count) + rng.normal(0, spread_m, (count, 2))

    # One very long edge must not slow the search for every other line.
    railway = shapely.LineString([_SOUTH_WEST, _SOUTH_WEST + np.array([0, _RAILWAY_M])])
    streets = [f"street {block // _BLOCKS_PER_STREET}" for block in range(len(blocks))]
    plots = _outlines(near_roads(rows, 45), rng.uniform(8, 16, (rows, 8)))
    return {
        "parcels": replace(layers.numbered(UTM, plots), numbers={"people": np.arange(rows) % 9}),
        "roads": Dataset(
            UTM, np.array([*shapely.linestrings(blocks), railway]), [*streets, "rail"]
        ),
        "stops": layers.numbered(UTM, shapely.points(near_roads(rows // _ROWS_PER_STOP, 5))),
        "zones": layers.numbered(UTM, _zones(near_roads(rows // _ROWS_PER_ZONE, 45), side)),
        "basins": layers.numbered(UTM, _basins(rng, side, vertices=rows)),
    }


def _blocks(rng: np.random.Generator, suburbs: Any, rows: int) -> Any:
    """Each street winds out from near a suburb's centre, and is stored as one line for a block."""
    streets, edges = rows // _BLOCKS_PER_STREET, _BLOCKS_PER_STREET * _EDGES_PER_BLOCK
    starts = rng.choice(suburbs, streets) + rng.normal(0, 1000, (streets, 2))
    turns = rng.normal(0, 0.1, (streets, edges + 1)).cumsum(axis=1)
    steps = _EDGE_M * _directions(rng.uniform(0, math.tau, (streets, 1)) + turns)
    paths = starts[:, None] + steps.cumsum(axis=1)
    vertices = np.arange(0, edges, _EDGES_PER_BLOCK)[:, None] + np.arange(_EDGES_PER_BLOCK + 1)
    return paths[:, vertices].reshape(-1, _EDGES_PER_BLOCK + 1, 2)


def _zones(centres: Any, side: float) -> Any:
    """They tile the city, and are small where it is dense."""
    limits = shapely.box(*_SOUTH_WEST, *(_SOUTH_WEST + side)) | shapely.multipoints(centres)
    ground = shapely.envelope(limits)
    cells = shapely.voronoi_polygons(shapely.multipoints(centres), extend_to=ground)
    return shapely.segmentize(shapely.intersection(shapely.get_parts(cells), ground), 150)


def _basins(rng: np.random.Generator, side: float, vertices: int) -> Any:
    """Three polygons that are rough at every scale, as a coast is."""
    waves = np.zeros((3, vertices // 2 + 1), dtype=complex)
    orders = np.arange(2, vertices // 20)
    waves[:, orders] = np.exp(1j * rng.uniform(0, math.tau, (3, len(orders)))) / orders**1.2
    shore = np.fft.irfft(waves, vertices)
    centres = _SOUTH_WEST + side * np.array([[0.25, 0.7], [0.75, 0.72], [0.5, 0.27]])
    return _outlines(centres, side * (0.18 + 0.06 * shore / np.abs(shore).max()))


def _outlines(centres: Any, radii: Any) -> Any:
    around = _directions(np.linspace(0, math.tau, radii.shape[1], endpoint=False))
    return shapely.polygons(centres[:, None] + radii[..., None] * around)


def _directions(angles: Any) -> Any:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
