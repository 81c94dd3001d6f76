"""Zones that tile a layer conserve its total, wherever on earth it lies and however it is drawn."""

import random

import numpy as np
import pytest
import shapely

import datasets
from backends import oracle
from backends.test_against_oracle import SITES, random_shape
from datasets import Layer, ok

pytestmark = pytest.mark.slow

KINDS = ("point", "line", "polygon")
# A projected CRS in which the site is in one piece, for zones that are to meet exactly.
TILED = {
    "lonlat at 60N": 32633,
    "lonlat over the antimeridian": 32760,
    "UTM over the antimeridian": 32660,
    "feet": 2263,
    "Mercator at 75N over the antimeridian": 32660,
    "polar stereographic": 3031,
}


def tiles(rng, site, epsg):
    centre = oracle.reproject(shapely.Point(site.centre), 4326, epsg)
    reach = 40_000 if epsg == 2263 else 12_000
    seeds = [
        (centre.x + rng.gauss(0, reach / 4), centre.y + rng.gauss(0, reach / 4)) for _ in range(9)
    ]
    frame = centre.buffer(reach, cap_style="square")
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.MultiPoint(seeds), extend_to=frame))
    return [cell for cell in cells & frame if cell.area]


def bow_tie(polygon):
    xy = shapely.get_coordinates(polygon)
    return shapely.Polygon(xy[[0, 2, 1, 3, 4]])


def out_and_back(line):
    xy = shapely.get_coordinates(shapely.get_parts(line)[0])
    return shapely.LineString([*xy, *xy[-2::-1]])


@pytest.fixture(scope="module", params=TILED)
def world(request, tmp_path_factory):
    site, rng = SITES[request.param], random.Random(request.param)
    zones = tiles(rng, site, TILED[request.param])
    layers = {"zones": Layer("polygon", TILED[request.param], zones)}
    for kind in KINDS:
        shapes = [random_shape(rng, site, kind, site.epsg) for _ in range(30)]
        if kind == "polygon":
            shapes[:10] = map(bow_tie, shapes[:10])
        if kind == "line":
            shapes[:10] = map(out_and_back, shapes[:10])
        if site.epsg == TILED[request.param]:
            # Some lie exactly on borders.
            corners = [shapely.get_coordinates(zone)[:2] for zone in zones]
            on_borders = {
                "point": lambda xy: shapely.Point(xy[0]),
                "line": lambda xy: shapely.LineString(
                    xy[[0, 1, 0] if xy[0, 1] < xy[1, 1] else [0, 1]]
                ),
            }
            shapes += list(map(on_borders[kind], corners)) if kind in on_borders else zones[:3]
        amounts = {"amount": ("integer", [rng.randrange(1, 1000) for _ in shapes])}
        layers[kind] = Layer(kind, site.epsg, shapes, amounts)
    return layers, datasets.toolset_of(layers, tmp_path_factory.mktemp("tools"), format=2)


@pytest.mark.parametrize("engine", datasets.ENGINES)
def test_the_zones_add_up_to_the_layer(world, engine, tmp_path, request):
    layers, toolset = world
    with toolset.connect(datasets.store(engine, layers, tmp_path, request), timeout=60) as runner:
        for kind in KINDS:
            total = pytest.approx(np.sum(layers[kind].columns["amount"][1]), rel=1e-4)
            metrics = [{"stat": "sum", "field": "amount"}]
            answer = ok(runner, "spatial_summarise", layer=kind, per_ref="zones", metrics=metrics)
            assert sum(group["sum_amount"] for group in answer["groups"]) == total, kind
            assert answer["overall"]["sum_amount"] == total, kind
