"""Random shapes in awkward places, on both engines, against brute force."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
import shapely

import datasets
from backends import oracle
from datasets import Layer, ids, ok, ref, region

pytestmark = pytest.mark.slow

KINDS = ("point", "line", "polygon")


@dataclass
class Site:
    centre: tuple
    epsg: int
    other_epsg: int
    geography: bool = False


SITES = {
    "lonlat at 60N": Site((15, 60), 4326, 32633),
    "lonlat over the antimeridian": Site((180, -17), 4326, 32760),
    "lonlat around the pole": Site((0, 89.98), 4326, 3413),
    "geography over the antimeridian": Site((180, 65), 4326, 32660, geography=True),
    "UTM at 78N": Site((20, 78), 32633, 4326),
    "UTM over the antimeridian": Site((180, 52), 32660, 4326),
    "feet": Site((-74, 40.7), 2263, 3857),
    "Mercator at 75N over the antimeridian": Site((180, 75), 3857, 4326),
    "polar stereographic": Site((0, -89.99), 3031, 4326),
}


def random_shape(rng, site, kind, epsg, size_m=1500):
    while True:
        lon, lat, _ = oracle.GEOD.fwd(*site.centre, rng.uniform(0, 360), rng.uniform(0, 6000))
        corners = [
            oracle.GEOD.fwd(lon, lat, 72 * n + rng.uniform(0, 50), rng.uniform(0.3, 1) * size_m)[:2]
            for n in range(5)
        ]
        lonlat = {
            "point": shapely.Point(lon, lat),
            "line": shapely.LineString(corners[:3]),
            "polygon": shapely.Polygon(corners),
        }[kind]
        shape = oracle.reproject(lonlat, 4326, epsg)
        tears = epsg in (4326, 3857) and np.ptp(shapely.get_coordinates(lonlat)[:, 0]) > 60
        if shape.is_valid and not tears:
            return shape


class World:
    def __init__(self, name):
        self.site = site = SITES[name]
        rng = random.Random(name)
        self.layers = {
            kind: Layer(
                kind,
                site.epsg,
                [random_shape(rng, site, kind, site.epsg) for _ in range(24)],
                {"score": ("integer", [rng.randrange(5) for _ in range(24)])},
                geography=site.geography,
            )
            for kind in KINDS
        }
        zones = [random_shape(rng, site, "polygon", site.other_epsg, 4000) for _ in range(5)]
        self.layers["zones"] = Layer("polygon", site.other_epsg, zones)

    def lonlat(self, name):
        layer = self.layers[name]
        return [oracle.reproject(shape, layer.epsg, 4326) for shape in layer.shapes]

    def flat(self, name):
        layer = self.layers[name]
        return [oracle.flattened(shape, layer.epsg, self.site.centre) for shape in layer.shapes]

    def regions(self, seed, count):
        rng = random.Random(seed)
        for number in range(count):
            epsg = rng.choice([self.site.epsg, self.site.other_epsg])
            yield rng, random_shape(rng, self.site, KINDS[number % 3], epsg, 3000), epsg


@pytest.fixture(scope="module", params=SITES)
def world(request, tmp_path_factory):
    world = World(request.param)
    world.toolset = datasets.toolset_of(world.layers, tmp_path_factory.mktemp("tools"))
    return world


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runner(request, world, tmp_path_factory):
    data = datasets.store(request.param, world.layers, tmp_path_factory.mktemp("data"), request)
    with world.toolset.connect(data) as runner:
        yield runner


def close(metres, between_points=False):
    return pytest.approx(metres, abs=0.001) if between_points else pytest.approx(metres, 5e-4, 0.05)


def check_matches(answer, truth, radius, between_points=False):
    found = dict(zip(ids(answer), (f["distance_m"] for f in answer["features"]), strict=True))
    assert list(found.values()) == sorted(found.values())
    for fid, metres in enumerate(truth, 1):
        if fid in found:
            assert found[fid] == close(metres, between_points)
        if radius != close(metres):
            assert (fid in found) == (metres < radius)


@pytest.mark.parametrize("kind", KINDS)
def test_radius_and_nearest(world, runner, kind):
    for rng, shape, epsg in world.regions(kind, 6):
        lonlat = oracle.reproject(shape, epsg, 4326)
        truth = [oracle.distance(lonlat, feature) for feature in world.lonlat(kind)]
        points = kind == "point" and shape.geom_type == "Point"
        asked, radius = {"layer": kind, "region": region(shape, epsg)}, rng.uniform(500, 6000)
        within = ok(runner, "spatial_query", **asked, predicate="dwithin", radius_m=radius)
        check_matches(within, truth, radius, points)
        beyond = ok(runner, "spatial_query", **asked, predicate="beyond", radius_m=radius)
        assert sorted(ids(within) + ids(beyond)) == list(range(1, 25))
        nearest = ok(runner, "spatial_query", **asked, predicate="nearest", limit=4)["features"]
        assert [f["distance_m"] for f in nearest] == [close(m, points) for m in sorted(truth)[:4]]


def test_nearest_from_the_other_side_of_the_world(world, runner):
    lon, lat = world.site.centre
    far = shapely.Point((lon + 330) % 360 - 180, -lat / 2)
    truth = sorted(oracle.distance(far, feature) for feature in world.lonlat("point"))
    asked = {"layer": "point", "region": region(far), "predicate": "nearest", "limit": 3}
    found = ok(runner, "spatial_query", **asked)["features"]
    assert [f["distance_m"] for f in found] == [close(m, True) for m in truth[:3]]


def verdicts(predicate, feature, shape):
    """What the predicate could be if the shape were a metre off; near a boundary, both."""
    moves = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
    test = getattr(shapely, predicate)
    return {bool(test(feature, shapely.transform(shape, lambda xy, m=m: xy + m))) for m in moves}


@pytest.mark.parametrize("kind", KINDS)
def test_planar_predicates(world, runner, kind):
    features, hits = world.flat(kind), 0
    zones = [(ref(f"zones:{n}"), zone) for n, zone in enumerate(world.flat("zones"), 1)]
    inline = [
        (region(shape, epsg), oracle.flattened(shape, epsg, world.site.centre))
        for _, shape, epsg in world.regions(kind, 3)
    ]
    for asked, shape in zones[:3] + inline:
        for predicate in ("intersects", "within", "contains", "disjoint"):
            found = ids(ok(runner, "spatial_query", layer=kind, region=asked, predicate=predicate))
            hits += len(found) * (predicate == "intersects")
            for fid, feature in enumerate(features, 1):
                assert (fid in found) in verdicts(predicate, feature, shape), (predicate, fid)
    assert hits


@pytest.mark.parametrize(
    ("left", "right"), [("point", "point"), ("zones", "line"), ("point", "zones")]
)
def test_joins_and_sets(world, runner, left, right):
    truth = np.array(
        [[oracle.distance(a, b) for b in world.lonlat(right)] for a in world.lonlat(left)]
    )
    if left == right:
        np.fill_diagonal(truth, np.inf)
    sides = {"left_layer": left, "right_layer": right, "limit": 1000}

    def found(**asked):
        pairs = ok(runner, "spatial_relate", **sides, **asked)["pairs"]
        place = [
            [int(p[side]["ref"].split(":")[1]) - 1 for side in ("left", "right")] for p in pairs
        ]
        return {tuple(at): pair["distance_m"] for at, pair in zip(place, pairs, strict=True)}

    near = zip(*np.nonzero(truth <= 1234), strict=True)
    assert found(predicate="dwithin", radius_m=1234) == {at: close(truth[at]) for at in near}
    assert list(found(predicate="nearest").values()) == [close(m) for m in truth.min(axis=1)]
    asked = {"layer": left, "region": ref(right), "predicate": "dwithin", "radius_m": 900}
    check_matches(ok(runner, "spatial_query", **asked), truth.min(axis=1), 900)
    measured = ok(runner, "spatial_measure", from_ref=left, to_ref=right, rule="edge")
    assert measured["distance_m"] == close(0 if left == right else truth.min())


@pytest.mark.parametrize(("kind", "size"), [("line", "length"), ("polygon", "area")])
def test_parts_inside_zones(world, runner, kind, size):
    field = {"length": "length_m", "area": "area_m2"}[size]
    metrics = [{"stat": "sum", "field": field}]
    answer = ok(runner, "spatial_summarise", layer=kind, per_ref="zones", metrics=metrics)
    features, zones = world.flat(kind), world.flat("zones")

    def inside(zone):
        # Near a pole, an edge straight in lon/lat is far from the geodesic that is measured.
        slack = 0.05 if abs(world.site.centre[1]) > 89 else 1e-3
        return pytest.approx(sum(getattr(f & zone, size) for f in features), rel=slack, abs=1)

    found = {group["zone"]["ref"]: group[f"sum_{field}"] for group in answer["groups"]}
    assert found == {f"zones:{n}": inside(zone) for n, zone in enumerate(zones, 1)}
    assert answer["overall"][f"sum_{field}"] == inside(shapely.union_all(zones))
