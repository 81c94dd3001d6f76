"""How many rows PostGIS examines. A plan can say "Index Scan" and still read them all."""

import json
import re

import numpy as np
import pytest
import shapely

import datasets
import support
from backends.oracle import reproject
from datasets import Layer, ref, region

pytestmark = pytest.mark.slow

ROWS = 100_000
STORAGES = {"lonlat": 4326, "geog": 4326, "utm": 32618, "feet": 2263, "mercator": 3857}
HERE = region("POINT (-74 40.7)")
BLOCK = region(shapely.box(-74.01, 40.69, -73.99, 40.71))
SCAN = re.compile(
    r"(Seq|Index|Index Only|Bitmap Heap) Scan (?:using \S+ )?on (\w+).*rows=(\d+) loops=(\d+)"
)


@pytest.fixture(scope="module")
def city(postgres, tmp_path_factory):
    rng = np.random.default_rng(0)
    points = shapely.points(rng.uniform((-74.5, 40.2), (-73.5, 41.2), (ROWS, 2)))
    keys = {"extent": [-74.5, 40.2, -73.5, 41.2]}
    layers = {
        name: Layer("point", epsg, reproject(points, 4326, epsg), {}, keys, name == "geog")
        for name, epsg in STORAGES.items()
    }
    layers["depots"] = Layer("point", 4326, points[:5], keys=keys)
    layers["blocks"] = Layer("polygon", 4326, shapely.buffer(points[:5], 0.005), keys=keys)
    islands = shapely.MultiPolygon(
        [shapely.box(179, -17, 180, -16), shapely.box(-180, -17, -179, -16)]
    )
    lands = [islands, *shapely.buffer(points[:5000], 0.001, quad_segs=1)]
    layers["lands"] = Layer("polygon", 4326, lands)
    url = postgres.database()
    for name, layer in layers.items():
        datasets.write_table(url, name, layer)
    return url, support.generate(datasets.spec_of(layers), tmp_path_factory.mktemp("city") / "out")


def examined(city, table, tool, arguments):
    """The rows that scans of `table` gave or threw away, by EXPLAIN ANALYZE."""
    url, tools = city
    done = support.cli(
        "explain", tool, json.dumps(arguments), "--tools", tools, "--data", url, "--analyze"
    )
    assert done.exit_code == 0, done.output
    total = 0
    for node in done.stdout.split("-- Plan")[1].split("->"):
        if (scan := SCAN.search(node)) and scan[2] == table:
            removed = sum(map(int, re.findall(r"Rows Removed by [\w ]+: (\d+)", node)))
            total += (int(scan[3]) + removed) * int(scan[4])
    return total


def calls(layer):
    query, join = {"layer": layer, "region": HERE}, {"left_layer": "depots", "right_layer": layer}
    return {
        "radius": ("spatial_query", query | {"predicate": "dwithin", "radius_m": 1000}),
        "nearest": ("spatial_query", query | {"predicate": "nearest", "limit": 10}),
        "predicate": ("spatial_query", query | {"predicate": "within", "region": BLOCK}),
        "layer": ("spatial_query", query | {"predicate": "within", "region": ref("blocks")}),
        "join": ("spatial_relate", join | {"predicate": "dwithin", "radius_m": 500}),
        "nearest join": ("spatial_relate", join | {"predicate": "nearest"}),
        "overlay": ("spatial_relate", join | {"left_layer": "blocks", "predicate": "contains"}),
        "zones": ("spatial_summarise", {"layer": layer, "per_ref": "blocks"}),
        "measure": ("spatial_measure", {"from_ref": "blocks:1", "to_ref": layer, "rule": "edge"}),
    }


@pytest.mark.parametrize("kind", calls(""))
@pytest.mark.parametrize("layer", STORAGES)
def test_few_rows_are_examined(city, layer, kind):
    assert 0 < examined(city, layer, *calls(layer)[kind]) < ROWS / 100


def test_a_shape_cut_at_the_antimeridian_does_not_widen_other_searches(city):
    assert 0 < examined(city, "lands", *calls("lands")["nearest"]) < 100


@pytest.mark.parametrize("layer", ["lonlat", "utm"])
def test_a_join_of_very_many_pairs_stops_where_counting_does(city, layer):
    join = {"left_layer": layer, "right_layer": layer, "predicate": "dwithin", "radius_m": 2000}
    # Each point has over a hundred such neighbours, so the whole join examines over ten million.
    assert 0 < examined(city, layer, "spatial_relate", join) < 2 * ROWS


def test_the_count_sees_a_whole_scan(city):
    far = {"layer": "utm", "region": HERE, "predicate": "beyond", "radius_m": 1000}
    assert examined(city, "utm", "spatial_query", far) >= ROWS
