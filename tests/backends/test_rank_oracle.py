"""Rankings, directions and parts of dates on both backends, against brute force."""

import math
import random
import statistics
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import shapely

import datasets
from backends import oracle
from backends.test_against_oracle import KINDS, SITES, random_shape
from datasets import Layer, ids, ok, ref

pytestmark = pytest.mark.slow

STATS = {
    "count": len,
    "sum": sum,
    "mean": statistics.mean,
    "median": statistics.median,
    "min": min,
    "max": max,
}
SIZES = {"line": ("length_m", "length"), "polygon": ("area_m2", "area")}
MERGING = pytest.mark.parametrize("merged", [False, True], ids=["each", "merged"])


class World:
    """Three layers and some zones, of which one is far from everything and one has no shape."""

    def __init__(self, name):
        site, rng = SITES[name], random.Random(name)
        self.centre, self.layers = site.centre, {}
        for layer, kind, count in [*((kind, kind, 20) for kind in KINDS), ("zones", "polygon", 6)]:
            epsg, size_m = (site.other_epsg, 4000) if layer == "zones" else (site.epsg, 1500)
            shapes = [random_shape(rng, site, kind, epsg, size_m) for _ in range(count)]
            if layer == "zones":
                far = shapely.Point(oracle.GEOD.fwd(*site.centre, 70, 30_000)[:2]).buffer(0.001)
                shapes.append(oracle.reproject(far, 4326, epsg))
            shapes.append(None)
            columns = {
                "score": ("integer", [rng.choice([None, 0, 1, 1, 2, 7]) for _ in shapes]),
                "team": ("string", [[None, "b", "a", "B", "a"][n % 5] for n in range(len(shapes))]),
            }
            self.layers[layer] = Layer(kind, epsg, shapes, columns, geography=site.geography)
        self.flat = {
            name: {
                n: oracle.flattened(shape, layer.epsg, site.centre).simplify(0.01)
                for n, shape in enumerate(layer.shapes, 1)
                if shape
            }
            for name, layer in self.layers.items()
        }

    def values(self, layer, field):
        return dict(enumerate(self.layers[layer].columns[field][1], 1))

    def rows(self, layer, merged):
        """The ids of each row's features, by the row's ref or group."""
        teams = self.values(layer, "team")
        if not merged:
            return {f"{layer}:{n}": [n] for n in teams}
        return {t: [n for n in teams if teams[n] == t] for t in set(teams.values()) - {None}}

    def expected(self, layer, other, merged, figure):
        """`figure` gets a row's shapes and the other layer's, by id, less the row's own."""
        found = {}
        for key, members in self.rows(layer, merged).items():
            own = {n: self.flat[layer][n] for n in members if n in self.flat[layer]}
            others = {n: s for n, s in self.flat[other].items() if layer != other or n not in own}
            found[key] = figure(own, others) if own else None
        return found


@pytest.fixture(
    scope="module",
    params=["lonlat at 60N", "lonlat over the antimeridian", "UTM over the antimeridian", "feet"],
)
def world(request, tmp_path_factory):
    world = World(request.param)
    world.toolset = datasets.toolset_of(world.layers, tmp_path_factory.mktemp("tools"), format=2)
    return world


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runner(request, world, tmp_path_factory):
    data = datasets.store(request.param, world.layers, tmp_path_factory.mktemp("data"), request)
    with world.toolset.connect(data, timeout=60) as runner:
        yield runner


def rank(runner, layer, merged, *figures, **more):
    merging = {"merge_by": "team"} if merged else {}
    return ok(runner, "spatial_rank", layer=layer, figures=list(figures), **merging, **more)


def numbers(answer):
    """Each row's number. Rows must go highest first, with nulls last and ties by id or value."""
    found = {row.get("ref") or row["group"]: row["value"] for row in answer["rows"]}

    def place(key):
        tie = int(key.split(":")[1]) if ":" in key else key
        return math.inf if found[key] is None else -found[key], tie

    assert list(found) == sorted(found, key=place)
    return found


def close(expected, rel=1e-9, slack=0):
    return {k: v if v is None else pytest.approx(v, rel, slack) for k, v in expected.items()}


def stat_of(stat, values):
    known = [value for value in values if value is not None]
    return STATS[stat](known) if known or (stat in ("count", "sum") and not values) else None


def centre(shape):
    return shape.centroid if shape.intersects(shape.centroid) else None


@MERGING
def test_own(world, runner, merged):
    scores = world.values("zones", "score")
    expected = {
        key: sum(known) if (known := [scores[n] for n in row if scores[n] is not None]) else None
        for key, row in world.rows("zones", merged).items()
    }
    assert numbers(rank(runner, "zones", merged, {"stat": "own", "field": "score"})) == expected


@MERGING
@pytest.mark.parametrize(
    ("layer", "other"), [*(("zones", kind) for kind in KINDS), ("polygon", "polygon")]
)
@pytest.mark.parametrize("rule", ["intersects", "within", 700])
def test_counts_and_statistics(world, runner, layer, other, rule, merged):
    scores = world.values(other, "score")

    def belongs(shape, zone):
        return shape.distance(zone) <= rule if rule == 700 else getattr(shape, rule)(zone)

    for stat in STATS:

        def figure(own, others, stat=stat):
            members = [n for n, s in others.items() if any(belongs(s, z) for z in own.values())]
            return stat_of(stat, members if stat == "count" else [scores[n] for n in members])

        asked = {"stat": stat, "ref": other, "radius_m" if rule == 700 else "predicate": rule}
        asked |= {} if stat == "count" else {"field": "score"}
        asked |= {"whole": True} if stat in ("sum", "mean") and rule != "within" else {}
        expected = world.expected(layer, other, merged, figure)
        assert numbers(rank(runner, layer, merged, asked)) == close(expected), stat


@MERGING
@pytest.mark.parametrize("other", SIZES)
@pytest.mark.parametrize(("layer", "radius"), [("zones", 0), ("zones", 400), ("point", 900)])
@pytest.mark.parametrize("stat", ["sum", "mean"])
def test_a_cut_feature_counts_by_its_share(world, runner, layer, other, radius, stat, merged):
    scores, size = world.values(other, "score"), SIZES[other][1]

    def figure(own, others):
        zone = shapely.union_all(shapely.buffer(list(own.values()), radius, quad_segs=128))
        shares = {n: getattr(s & zone, size) / getattr(s, size) for n, s in others.items()}
        known = {n: share for n, share in shares.items() if share and scores[n] is not None}
        total = sum(scores[n] * share for n, share in known.items())
        if not known:
            return None if stat == "mean" or any(shares.values()) else 0
        return total / sum(known.values()) if stat == "mean" else total

    asked = {"stat": stat, "ref": other, "field": "score"} | (
        {"radius_m": radius} if radius else {}
    )
    expected = world.expected(layer, other, merged, figure)
    assert numbers(rank(runner, layer, merged, asked)) == close(expected, 1e-3, 3e-3)


@MERGING
@pytest.mark.parametrize("other", KINDS)
def test_each_feature_belongs_to_the_zone_nearest_its_centroid(world, runner, other, merged):
    ranked = {n for row in world.rows("zones", merged).values() for n in row}
    zones = {n: zone for n, zone in world.flat["zones"].items() if n in ranked}
    nearest = Counter(
        min(zones, key=lambda n, at=shape.centroid: zones[n].distance(at))
        for shape in world.flat[other].values()
    )
    answer = rank(runner, "zones", merged, {"stat": "count", "ref": other, "predicate": "nearest"})
    expected = world.expected("zones", other, merged, lambda own, _: sum(nearest[n] for n in own))
    assert numbers(answer) == expected


@MERGING
@pytest.mark.parametrize("other", ["point", "polygon"])
def test_by_its_centre_a_feature_is_in_one_zone_only(world, runner, other, merged):
    centres = {n: centre(shape) for n, shape in world.flat[other].items()}
    assert None not in centres.values()
    ranked = {n for row in world.rows("zones", merged).values() for n in row}
    zones = {n: zone for n, zone in world.flat["zones"].items() if n in ranked}
    first = Counter(
        next((n for n, zone in zones.items() if zone.intersects(point)), None)
        for point in centres.values()
    )
    answer = rank(runner, "zones", merged, {"stat": "count", "ref": other, "predicate": "centre"})
    expected = world.expected("zones", other, merged, lambda own, _: sum(first[n] for n in own))
    assert numbers(answer) == expected
    assert "counted_twice" not in [note["code"] for note in answer["notes"]]


@MERGING
@pytest.mark.parametrize("other", SIZES)
@pytest.mark.parametrize("stat", ["sum", "median"])
def test_a_size_counts_only_the_part_inside(world, runner, other, stat, merged):
    field, size = SIZES[other]

    def figure(own, others):
        zone = shapely.union_all(list(own.values()))
        return stat_of(
            stat, [getattr(s & zone, size) for s in others.values() if s.intersects(zone)]
        )

    answer = rank(runner, "zones", merged, {"stat": stat, "ref": other, "field": field})
    assert numbers(answer) == close(world.expected("zones", other, merged, figure), 3e-3, 1)


@MERGING
@pytest.mark.parametrize(
    ("layer", "other"),
    [("point", "point"), ("line", "line"), ("zones", "point"), ("line", "zones")],
)
def test_distance(world, runner, layer, other, merged):
    def figure(own, others):
        return min(a.distance(b) for a in own.values() for b in others.values())

    expected = world.expected(layer, other, merged, figure)
    # The oracle's edges are straight in their CRS, and stray by up to this from the geodesics.
    found = numbers(rank(runner, layer, merged, {"stat": "distance", "ref": other}))
    assert found == close(expected, 1e-4, 1.5)
    capped = rank(runner, layer, merged, {"stat": "distance", "ref": other, "radius_m": 500})
    assert numbers(capped) == {k: None if m is None or m > 500 else m for k, m in found.items()}


@MERGING
@pytest.mark.parametrize(
    ("layer", "other", "radius"),
    [
        ("zones", "polygon", 0),
        ("line", "zones", 0),
        ("polygon", "polygon", 0),
        ("zones", "point", 900),
        ("zones", "line", 200),
        ("line", "line", 300),
        ("polygon", "zones", 500),
    ],
)
def test_covered(world, runner, layer, other, radius, merged):
    size = SIZES[world.layers[layer].kind][1]

    def figure(own, others):
        shapes = list(others.values())
        cover = shapely.union_all(
            shapely.buffer(shapes, radius, quad_segs=128) if radius else shapes
        )
        return sum(getattr(shape & cover, size) for shape in own.values())

    asked = {"stat": "covered", "ref": other} | ({"radius_m": radius} if radius else {})
    expected = world.expected(layer, other, merged, figure)
    slack = 2 if size == "length" else 1500
    assert numbers(rank(runner, layer, merged, asked)) == close(expected, 1e-3, slack)


@MERGING
def test_the_result_of_a_ranking_holds_the_features_of_the_rows_kept(world, runner, merged):
    figures = {"stat": "count", "ref": "point"}, {"stat": "own", "field": "score"}
    counts, scores = (numbers(rank(runner, "zones", merged, figure)) for figure in figures)
    ratios = {k: n / scores[k] if scores[k] and n is not None else None for k, n in counts.items()}
    assert numbers(rank(runner, "zones", merged, *figures, combine="ratio")) == close(ratios, 1e-5)
    answer = rank(runner, "zones", merged, figures[0], keep={"op": "gte", "value": 2}, limit=1)
    rows = world.rows("zones", merged)
    kept = sorted(n for key, count in counts.items() if (count or 0) >= 2 for n in rows[key])
    assert kept
    assert ids(ok(runner, "find_features", layer="zones", among_ref=answer["result_ref"])) == kept


@pytest.mark.parametrize("kind", KINDS)
def test_centroids_and_directions(world, runner, kind):
    def lonlat(point):
        azimuth = math.degrees(math.atan2(point.x, point.y))
        return oracle.GEOD.fwd(*world.centre, azimuth, math.hypot(point.x, point.y))[:2]

    centroids = {n: lonlat(shape.centroid) for n, shape in world.flat[kind].items()}
    *found, lacking = ok(runner, "find_features", layer=kind)["features"]
    assert (lacking["longitude"], lacking["latitude"]) == (None, None)
    for feature, expected in zip(found, centroids.values(), strict=True):
        assert oracle.GEOD.inv(feature["longitude"], feature["latitude"], *expected)[2] < 1
    order = {"field": "latitude", "direction": "desc"}
    northmost = ids(ok(runner, "find_features", layer=kind, order_by=order, limit=3))
    assert northmost == sorted(centroids, key=lambda n: -centroids[n][1])[:3]

    zone = world.flat["zones"][1]
    bearings = {n: oracle.GEOD.inv(*lonlat(zone.centroid), *at)[0] for n, at in centroids.items()}
    for direction, azimuth in (("north", 0), ("southeast", 135), ("west", 270)):
        inside = [n for n, each in bearings.items() if abs((each - azimuth + 180) % 360 - 180) < 45]
        asked = {"layer": kind, "region": ref("zones:1"), "direction": direction}
        near = ok(runner, "spatial_query", **asked, predicate="dwithin", radius_m=50_000)
        assert sorted(ids(near)) == inside
        nearest = ok(runner, "spatial_query", **asked, predicate="nearest", limit=2)
        assert ids(nearest) == ids(near)[:2]


def cap_m2(lon, lat, radius_m):
    azimuths = np.linspace(0, 360, 2000, endpoint=False)
    ring = oracle.GEOD.fwd([lon] * 2000, [lat] * 2000, azimuths, [radius_m] * 2000)[:2]
    return oracle.GEOD.polygon_area_perimeter(*(axis[::-1] for axis in ring))[0] % 5.10065622e14


DISCS = [(15, 60, 50), (180, -17, 3000), (40, 89, 500_000), (0, -90, 2e6), (100, 5, 1.2e7)]
MOMENTS = [
    start + timedelta(minutes=50 * n)
    for start in (datetime(2022, 3, 26, 21), datetime(2022, 10, 29, 20), datetime(1969, 12, 31, 20))
    for n in range(12)
]
FIXED = {
    "globe": Layer("polygon", 4326, [shapely.box(-180, -90, 180, 90)]),
    "discs": Layer("point", 4326, [shapely.Point(lon, lat) for lon, lat, _ in DISCS]),
    "routes": Layer("line", 4326, ["LINESTRING(-10 0, 20 0)"]),
    "halves": Layer("polygon", 32633, [shapely.box(x, 0, x + 100, 100) for x in (5e5, 5e5 - 100)]),
    "plots": Layer(
        "polygon",
        32633,
        [shapely.box(5e5 - 90, 10, 5e5 + 20, 90) - shapely.box(5e5 - 80, 15, 5e5 + 20, 85)],
    ),
    "posts": Layer("point", 32633, ["POINT(500000 50)"]),
    "events": Layer(
        "point",
        4326,
        ["POINT(0 0)"] * (len(MOMENTS) + 1),
        {
            "at": ("datetime", [*(moment.isoformat() for moment in MOMENTS), None]),
            "on": ("date", [*(moment.date().isoformat() for moment in MOMENTS), None]),
        },
    ),
}
PARTS = {
    "year": lambda moment: moment.year,
    "month": lambda moment: f"{moment:%Y-%m}",
    "day": lambda moment: f"{moment:%Y-%m-%d}",
    "month_of_year": lambda moment: moment.month,
    "weekday": lambda moment: moment.isoweekday(),
    "hour": lambda moment: moment.hour,
}


@pytest.fixture(scope="module", params=datasets.ENGINES)
def fixed(request, tmp_path_factory):
    keys = {"format": 2, "timezone": "Europe/Berlin"}
    toolset = datasets.toolset_of(FIXED, tmp_path_factory.mktemp("tools"), **keys)
    data = datasets.store(request.param, FIXED, tmp_path_factory.mktemp("data"), request)
    with toolset.connect(data, timeout=60) as runner:
        yield runner


@pytest.mark.parametrize("number", range(len(DISCS)))
def test_a_disc_covers_its_own_area_anywhere_on_the_globe(fixed, number):
    asked = {"stat": "covered", "ref": f"discs:{number + 1}", "radius_m": DISCS[number][2]}
    (row,) = rank(fixed, "globe", False, asked)["rows"]
    assert row["value"] == pytest.approx(cap_m2(*DISCS[number]), rel=5e-4)


def test_a_corridor_along_a_long_edge(fixed):
    (row,) = rank(fixed, "globe", False, {"stat": "covered", "ref": "routes", "radius_m": 5000})[
        "rows"
    ]
    expected = oracle.GEOD.inv(-10, 0, 20, 0)[2] * 10_000 + math.pi * 5000**2
    assert row["value"] == pytest.approx(expected, rel=5e-4)


def test_a_centre_on_a_border_goes_to_the_lowest_id_and_one_off_its_shape_is_moved(fixed):
    def counts(other, **more):
        answer = rank(fixed, "halves", False, {"stat": "count", "ref": other, **more})
        return numbers(answer), "counted_twice" in [note["code"] for note in answer["notes"]]

    assert counts("posts") == ({"halves:1": 1, "halves:2": 0}, False)
    assert counts("plots") == ({"halves:1": 1, "halves:2": 1}, True)
    assert counts("posts", predicate="centre") == ({"halves:1": 1, "halves:2": 0}, False)
    assert counts("plots", predicate="centre") == ({"halves:1": 0, "halves:2": 1}, False)


@pytest.mark.parametrize(
    ("field", "part"),
    [("at", "hour"), *((f, p) for f in ("at", "on") for p in PARTS if p != "hour")],
)
def test_parts_of_dates_across_changes_of_summer_time(fixed, field, part):
    local = [each.replace(tzinfo=UTC).astimezone(ZoneInfo("Europe/Berlin")) for each in MOMENTS]
    counts = Counter(map(PARTS[part], local if field == "at" else MOMENTS))

    def groups(**more):
        answer = ok(
            fixed, "spatial_summarise", layer="events", group_by=field, date_part=part, **more
        )
        return [(group["value"], group["count"]) for group in answer["groups"]]

    by_value = [*sorted(counts.items()), (None, 1)]
    assert groups() == by_value
    assert groups(offset=1, limit=2) == by_value[1:3]
    assert groups(order="lowest") == sorted(by_value, key=lambda group: group[1])
    assert groups(order="highest") == sorted(by_value, key=lambda group: -group[1])


@pytest.mark.parametrize("kind", KINDS)
def test_distances_of_thousands_of_features(kind, tmp_path, request):
    """So many are searched for in clusters."""
    rng, origin = np.random.default_rng(0), np.array([500_000, 5_600_000])
    spots = shapely.points(origin + rng.uniform(0, 9000, (5000, 2)))
    homes = shapely.buffer(spots, rng.uniform(2, 60, len(spots)), quad_segs=1)
    paths = origin + rng.uniform(0, 9000, (60, 1, 2)) + rng.normal(0, 150, (60, 3, 2))
    others = {"point": shapely.points(paths[:, 0]), "line": shapely.linestrings(paths)}
    others = others.get(kind, shapely.polygons(paths))
    layers = {"homes": Layer("polygon", 32631, [*homes]), "others": Layer(kind, 32631, [*others])}
    expected = shapely.distance(homes[:, None], others).min(axis=1) / 0.9996
    toolset = datasets.toolset_of(layers, tmp_path / "tools", format=2)
    with toolset.connect(datasets.store("files", layers, tmp_path, request)) as runner:
        figures = [{"stat": "distance", "ref": "others"}]
        overall = ok(runner, "spatial_rank", layer="homes", figures=figures)["overall"]
    assert overall["sum"] == pytest.approx(expected.sum(), rel=2e-6)
    assert overall["max"] == pytest.approx(expected.max(), rel=1e-5)
