"""Builds the data of Kelpie Bay, the made-up town that spec/tools.yaml describes.

usage: python demo/build_town.py FOLDER

The town is laid out in metres east and north of the town hall, and each layer is then moved
into the frame that the spec declares for it. The same seed always gives the same town.
"""

import argparse
import math
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely
from pyproj import Transformer
from shapely import LineString, Point, Polygon, box

SEED = 1824
GRID = 27700
TOWN_HALL = Transformer.from_crs(4326, GRID, always_xy=True).transform(-3.19, 55.95)

# North to south run the lanes, by their distance east; west to east the streets, by their north.
LANES = dict(
    zip(
        range(-810, 811, 180),
        [
            *("West Port", "Mill Lane", "Cooper's Wynd", "Kirk Brae", "Harbour Road"),
            *("Market Lane", "Selkie Wynd", "Rope Walk", "Kiln Lane", "East Port"),
        ],
        strict=True,
    )
)
STREETS = dict(
    zip(
        range(-730, 711, 180),
        [
            *("Moor Road", "Heather Street", "Rowan Street", "School Street", "High Street"),
            *("Castle Street", "Herring Street", "Salt Street", "Shore Road"),
        ],
        strict=True,
    )
)
MAIN_ROADS = ("High Street", "Harbour Road", "Shore Road")
WEST, EAST, SOUTH, NORTH = min(LANES), max(LANES), min(STREETS), max(STREETS)
VERGE_M = 6
PLOTS_PER_SIDE = 7

PARKS = [Point(-360, -280), Point(360, 260)]
PUBLIC_BUILDINGS = {
    "Town Hall": Point(0, 5),
    "Kelpie Bay Library": Point(-150, 10),
    "Fire Station": Point(220, -30),
    "Primary School": Point(-130, -170),
    "St Bride's Kirk": Point(-300, 190),
    "Lifeboat Station": Point(-60, 690),
}
ZONES = {
    "HB": ("Harbour", box(WEST, 530, 270, NORTH)),
    "IN": ("Kiln Works", box(270, 350, EAST, NORTH)),
    "TC": ("Town Centre", box(-270, -190, 270, 530)),
    "RW": ("West End", box(WEST, -190, -270, 530)),
    "RE": ("East End", box(270, -190, EAST, 350)),
    "RS": ("Moorside", box(WEST, SOUTH, EAST, -190)),
}
# The odds of residential, commercial and industrial use. Other zones are nearly all homes.
USES = {"HB": (4, 4, 2), "IN": (0, 1, 9), "TC": (5, 5, 0)}
POUNDS_PER_M2 = {"R": 140, "C": 260, "I": 90, "P": 5}
SURNAMES = ("Baird", "Cowan", "Drummond", "Geddes", "Kerr", "Lennox", "Moffat", "Nairn", "Rennie")

Row = tuple[Point | LineString | Polygon, dict[str, Any]]


@dataclass(frozen=True)
class Plot:
    shape: Polygon
    address: str
    use: str
    faces_south: bool


def build(folder: Path) -> None:
    """Write the town's files into `folder`, replacing those of an earlier run."""
    chance = random.Random(SEED)
    plots = list(_plots(chance))
    roads = list(_roads())
    folder.mkdir(parents=True, exist_ok=True)
    # GDAL adds to a GeoPackage that exists, so the files are made aside and then moved.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".building-") as name:
        aside = Path(name)
        _write(aside / "town.gpkg", "parcels", GRID, list(_parcels(plots, chance)))
        _write(aside / "town.gpkg", "buildings", GRID, list(_buildings(plots, chance)))
        _write(aside / "roads.fgb", "roads", 32630, roads)
        _write(aside / "zoning.shp", "zoning", GRID, list(_zoning()))
        _write(aside / "hydrants.geojson", "hydrants", 4326, list(_hydrants(roads, chance)))
        _write(aside / "flood_zones.gpkg", "flood_zones", 3857, list(_flood_zones()))
        _write(aside / "census.gpkg", "census", GRID, list(_census(plots, chance)))
        for path in list(aside.iterdir()):
            path.replace(folder / path.name)


def _plots(chance: random.Random) -> Iterator[Plot]:
    """Each block is a park, or two rows of plots that stand back to back."""
    blocks = product(pairwise(STREETS), enumerate(pairwise(LANES)))
    for (south, north), (block, (west, east)) in blocks:
        land = box(west + VERGE_M, south + VERGE_M, east - VERGE_M, north - VERGE_M)
        if any(map(land.contains, PARKS)):
            yield Plot(land, f"{STREETS[south]} Gardens", "P", faces_south=True)
            continue
        zone = next(code for code, (_, area) in ZONES.items() if area.contains(land))
        left, bottom, right, top = land.bounds
        back = (bottom + top) / 2 + chance.uniform(-12, 12)
        for street, low, high in ((south, bottom, back), (north, back, top)):
            fences = np.linspace(left, right, PLOTS_PER_SIDE + 1)
            fences[1:-1] += [chance.uniform(-4, 4) for _ in fences[1:-1]]
            for place, (start, end) in enumerate(pairwise(fences)):
                number = 2 * (block * PLOTS_PER_SIDE + place) + (1 if street == south else 2)
                use = chance.choices("RCI", USES.get(zone, (24, 1, 0)))[0]
                shape = box(start, low, end, high)
                yield Plot(shape, f"{number} {STREETS[street]}", use, street == south)


def _parcels(plots: list[Plot], chance: random.Random) -> Iterator[Row]:
    for number, plot in enumerate(plots, start=1):
        value = plot.shape.area * POUNDS_PER_M2[plot.use] * chance.uniform(0.7, 1.4)
        owner = f"{chance.choice('AEFIJMRS')}. {chance.choice(SURNAMES)}"
        values = {
            "parcel_no": number,
            "address": plot.address,
            "land_use": plot.use,
            "value_gbp": int(round(value, -3)),
            "owner": "Kelpie Bay Council" if plot.use == "P" else owner,
        }
        yield plot.shape, values


def _buildings(plots: list[Plot], chance: random.Random) -> Iterator[Row]:
    for plot in plots:
        name = next((n for n, door in PUBLIC_BUILDINGS.items() if plot.shape.contains(door)), None)
        if plot.use == "P" or (name is None and chance.random() < 0.08):
            continue
        left, bottom, right, top = plot.shape.bounds
        is_home = plot.use == "R" and name is None
        side, garden = (chance.uniform(3, 5), chance.uniform(6, 10)) if is_home else (1.5, 4.0)
        depth = chance.uniform(9, 14) if is_home else chance.uniform(20, 45)
        low = bottom + garden if plot.faces_south else top - garden - depth
        is_old = plot.shape.distance(Point(0, 150)) < 300
        values = {
            "name": name,
            "height_m": round(chance.uniform(5, 9) if is_home else chance.uniform(7, 19), 1),
            "listed": is_old and (name is not None or chance.random() < 0.25),
        }
        yield box(left + side, low, right - side, low + depth), values


def _roads() -> Iterator[Row]:
    blocks = [
        *((STREETS[y], [(a, y), (b, y)]) for y, (a, b) in product(STREETS, pairwise(LANES))),
        *((LANES[x], [(x, a), (x, b)]) for x, (a, b) in product(LANES, pairwise(STREETS))),
    ]
    for number, (name, ends) in enumerate(blocks, start=1):
        kind = "main" if name in MAIN_ROADS else "residential"
        yield LineString(ends), {"road_no": number, "name": name, "class": kind}


def _zoning() -> Iterator[Row]:
    for code, (name, area) in ZONES.items():
        yield area, {"CODE": code, "NAME": name}


def _hydrants(roads: list[Row], chance: random.Random) -> Iterator[Row]:
    """One to a block of road: on the verge, or just inside somebody's plot."""
    for number, (road, about) in enumerate(roads, start=1):
        beside = shapely.offset_curve(road, chance.choice((-1, 1)) * chance.choice((4.5, 7.5)))
        values = {
            "tag": f"H{number:03}",
            "status": "repair" if chance.random() < 0.1 else "ok",
            "flow_lps": round(
                chance.uniform(*((25, 40) if about["class"] == "main" else (8, 25))), 1
            ),
            "inspected": date(2024, 1, 8) + timedelta(days=chance.randrange(700)),
        }
        yield beside.interpolate(chance.uniform(0.2, 0.8), normalized=True), values


def _flood_zones() -> Iterator[Row]:
    def contour(north: float, swing: float) -> list[tuple[float, float]]:
        # The ground is lowest behind the harbour.
        return [
            (x, north + swing * (0.4 * math.sin(x / 130) - math.exp(-(((x + 90) / 260) ** 2))))
            for x in range(WEST - 30, EAST + 31, 20)
        ]

    shore, high, low = contour(NORTH + 90, 40), contour(NORTH - 50, 90), contour(NORTH - 170, 150)
    yield Polygon([*high, *reversed(shore)]), {"risk": "high"}
    yield Polygon([*low, *reversed(high)]), {"risk": "low"}


def _census(plots: list[Plot], chance: random.Random) -> Iterator[Row]:
    """Tracts of three blocks by two, which the planning zones cut across."""
    tracts = product(pairwise([*STREETS][::2]), pairwise([*LANES][::3]))
    for number, ((south, north), (west, east)) in enumerate(tracts, start=1):
        tract = box(west, south, east, north)
        homes = [plot for plot in plots if plot.use == "R" and tract.contains(plot.shape)]
        households = sum(chance.randint(1, 4) for _ in homes)
        values = {
            "code": f"T{number:02}",
            "people": round(households * chance.uniform(1.9, 2.6)),
            "age": round(chance.uniform(16, 26) + chance.uniform(17, 26), 1),
        }
        yield tract, values


def _write(path: Path, layer: str, epsg: int, rows: list[Row]) -> None:
    move = Transformer.from_crs(GRID, epsg, always_xy=True).transform
    shapes = shapely.transform(
        [shape for shape, _ in rows],
        lambda xy: np.column_stack(move(*(xy + TOWN_HALL).T)).round(7 if epsg == 4326 else 2),
    )
    names = list(rows[0][1])
    pyogrio.raw.write(
        path,
        geometry=shapely.to_wkb(shapes),
        field_data=[_column([values[name] for _, values in rows]) for name in names],
        fields=names,
        layer=layer,
        geometry_type=rows[0][0].geom_type,
        crs=f"EPSG:{epsg}",
    )


def _column(values: list[Any]) -> Any:
    kinds = {bool: "bool", int: "int64", float: "float64", date: "datetime64[D]"}
    return np.array(values, dtype=kinds.get(type(values[0]), "object"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the data of the demo town.")
    parser.add_argument("folder", type=Path)
    target = parser.parse_args().folder
    try:
        build(target)
    except OSError as error:
        parser.error(f"cannot write to {target}: {error.strerror}")
