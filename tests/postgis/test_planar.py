"""The plane settles a pair in degrees only where the ellipsoid would agree."""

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
