"""Neither the plane nor rounding may decide what lies on a rim or a border."""

import random

import pytest
import shapely

import datasets
from backends.oracle import GEOD
from datasets import Layer, ids, ok, ref

LATITUDES, RADII_M = (0, 52, -74), (50, 15_000)


def ring(rng, lat, radius_m):
    """Points in every direction, and their distances, which are within 3% of the radius."""
    metres = [radius_m * (1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-4, -1.5)) for _ in range(90)]
    return [(GEOD.fwd(10, lat, 4 * n, m)[:2], m) for n, m in enumerate(metres)]


@pytest.mark.parametrize("lat", LATITUDES)
def test_the_rim_of_a_radius(lat, tmp_path, request):
    rng = random.Random(lat)
    spots = [spot for radius_m in RADII_M for spot in ring(rng, lat, radius_m)]
    layers = {
        "wells": Layer("point", 4326, [shapely.Point(xy) for xy, _ in spots]),
        "masts": Layer("point", 4326, [shapely.Point(10, lat)] * 2),
    }
    data = datasets.store("postgis", layers, tmp_path, request)
    call = {"layer": "wells", "predicate": "beyond", "region": ref("masts"), "limit": 200}
    with datasets.toolset_of(layers, tmp_path).connect(data, timeout=60) as runner:
        for radius_m in RADII_M:
            expected = [n for n, (_, metres) in enumerate(spots, 1) if metres > radius_m]
            assert ids(ok(runner, "spatial_query", **call, radius_m=radius_m)) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_centre_on_a_border_goes_to_the_first_zone(order, tmp_path, request):
    zones = [shapely.box(8.50, 47.36, 8.52, 47.39), shapely.box(8.52, 47.36, 8.54, 47.39)]
    layers = {
        "zones": Layer("polygon", 4326, zones[::order]),
        "parks": Layer("polygon", 4326, [shapely.box(8.51, 47.37, 8.53, 47.38)]),
    }
    data = datasets.store("postgis", layers, tmp_path, request)
    figure = {"stat": "count", "ref": "parks", "predicate": "centre"}
    with datasets.toolset_of(layers, tmp_path).connect(data, timeout=60) as runner:
        rows = ok(runner, "spatial_rank", layer="zones", figures=[figure])["rows"]
    assert [(row["ref"], row["value"]) for row in rows] == [("zones:1", 1), ("zones:2", 0)]
