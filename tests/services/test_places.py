"""`type: place`, and shapes on their way to a service."""

import json
import time

import numpy as np
import pyproj
import pytest
import shapely

import datasets
import support
from datasets import ENGINES, Layer, ids, ok, ref
from geocontract import Scope

GEOD = pyproj.Geod(ellps="WGS84")
TO_GRID = pyproj.Transformer.from_crs(4326, 27700, always_xy=True)
AREA = shapely.Polygon([(-3.2, 55.94), (-3.18, 55.943), (-3.19, 55.96)])
ROUTE = shapely.LineString([(-3.2, 55.94), (-3.19, 55.95), (-3.18, 55.95)])
SPOTS = shapely.points(np.random.default_rng(1).uniform([-3.21, 55.93], [-3.17, 55.97], (60, 2)))
NEAR = {"extent": [-3.3, 55.9, -3.1, 56.0]}
PLOTS = [shapely.box(325000, 673000, 325200, 673100), shapely.box(325200, 673000, 325400, 673100)]
LAYERS = {
    "spots": Layer("point", 4326, list(SPOTS), keys=NEAR),
    "plots": Layer("polygon", 27700, PLOTS, keys=NEAR),
}
PLACE = {"type": "place"}
OWN = {
    "fetch": {"http": {"service": "maps"}, "returns": PLACE},
    "several": {
        "http": {"service": "maps"},
        "returns": {
            "type": "map",
            "items": {"one_of": [{"type": "string"}, PLACE | {"geometries": ["Point"]}]},
        },
    },
    "draw": {"parameters": {}, "returns": {"type": "array", "items": PLACE}},
    "send": {
        "effect": "write",
        "parameters": {"at": {"type": "region", "many": True}},
        "http": {
            "service": "maps",
            "method": "POST",
            "body": ["{at.longitude}", "{at.latitude}", "{at.bbox}", "{at.geojson}"],
        },
    },
}
BUILT_IN = {name: {"operation": name} for name in ("find", "query", "measure", "summarise")}
KEYS = {"format": 2, "services": {"maps": {"url": {"env": "MAPS_URL"}}}}
HANDLERS = {"draw": lambda *_: [ROUTE, {"type": "Point", "coordinates": [-3.19, 55.95, 8]}]}


def geojson(shape):
    return json.loads(shapely.to_geojson(shape))


@pytest.fixture(scope="module")
def toolset(tmp_path_factory, service, env):
    env.setenv("MAPS_URL", service.url)
    folder = tmp_path_factory.mktemp("places") / "generated"
    return datasets.toolset_of(LAYERS, folder, tools=BUILT_IN | OWN, **KEYS)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return datasets.store("files", LAYERS, tmp_path_factory.mktemp("data"), None)


@pytest.fixture(scope="module")
def runner(toolset, files):
    with toolset.connect(files, handlers=HANDLERS) as connected:
        yield connected


@pytest.fixture(scope="module", params=ENGINES)
def either(request, toolset, tmp_path_factory):
    data = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    with toolset.connect(data, handlers=HANDLERS) as connected:
        yield connected


def test_a_model_sees_a_ref_and_measures_but_no_coordinates(runner, service):
    service.replies({"type": "Feature", "geometry": geojson(AREA), "properties": {}})
    seen = ok(runner, "fetch")["result"]
    assert seen.pop("ref").startswith("result:")
    assert seen == {
        "geometry": "Polygon",
        "longitude": pytest.approx(AREA.centroid.x, abs=1e-5),
        "latitude": pytest.approx(AREA.centroid.y, abs=1e-5),
        "area_m2": pytest.approx(abs(GEOD.geometry_area_perimeter(AREA)[0])),
    }
    line, point = ok(runner, "draw")["result"]
    assert line["length_m"] == pytest.approx(GEOD.geometry_length(ROUTE))
    assert list(point.values())[1:] == ["Point", -3.19, 55.95]


def test_its_ref_works_as_a_region_does(either, service):
    service.replies(geojson(AREA))
    area, (line, point) = ok(either, "fetch")["result"], ok(either, "draw")["result"]
    inside = list(np.flatnonzero(shapely.within(SPOTS, AREA)) + 1)
    found = ok(
        either, "query", layer="spots", region=ref(area["ref"]), predicate="within", limit=99
    )
    assert sorted(ids(found)) == inside != []
    summary = ok(either, "summarise", layer="spots", per_ref=area["ref"])
    assert summary["overall"]["count"] == len(inside)
    on_grid = [
        shapely.transform(s, TO_GRID.transform, interleaved=False) for s in (ROUTE, SPOTS[0])
    ]
    apart = ok(either, "measure", from_ref=line["ref"], to_ref="spots:1")["distance_m"]
    assert apart == pytest.approx(shapely.distance(*on_grid), rel=1e-3)
    (feature,) = either.geojson(point["ref"])["features"]
    assert feature["geometry"]["coordinates"] == [-3.19, 55.95]


@pytest.mark.parametrize(
    ("name", "shape"), [("plots:1", PLOTS[0]), ("plots", shapely.union(*PLOTS))]
)
def test_a_service_is_sent_degrees(either, service, name, shape):
    service.replies({})
    ok(either, "send", at=ref(name))
    lon, lat, box, sent = service.heard[0].body
    assert TO_GRID.transform(lon, lat) == pytest.approx(shape.centroid.coords[0], abs=0.05)
    sent = shapely.geometry.shape(sent)
    assert (list(sent.bounds), sent.geom_type) == (box, "Polygon")
    back = shapely.transform(sent, TO_GRID.transform, interleaved=False)
    assert shapely.hausdorff_distance(back, shape) < 0.05


def test_a_ref_with_no_position_sends_nothing(runner, service):
    service.replies({})
    far = {"type": "Point", "coordinates": [-3.29, 55.99], "epsg": 4326}
    empty = ok(runner, "query", layer="plots", region=far, predicate="intersects")["result_ref"]
    for name in (empty, "plots:9", "result:0"):
        assert runner.call("send", {"at": ref(name)})["errors"][0]["code"] == "unknown_ref"
    assert service.heard == []


def test_a_place_may_lie_anywhere_in_a_result(runner, service):
    service.replies({"a": "none", "b": {"type": "Point", "coordinates": ["-3.19", "55.95"]}})
    result = ok(runner, "several")["result"]
    assert (result["a"], result["b"]["latitude"]) == ("none", 55.95)
    service.replies({"a": geojson(AREA)})
    assert "result.a is a Polygon, and not a Point" in runner.call("several", {})["message"]


def polygon(*ring):
    return {"type": "Polygon", "coordinates": [[[x / 100 - 3.2, y / 100 + 55.94] for x, y in ring]]}


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (polygon((0, 0), (1, 1), (1, 0), (0, 1), (0, 0)), "self-intersection"),
        (polygon((0, 0), (1, 1), (1, 0), (0, 1)), "a ring is open"),
        (polygon((0, 0), (1, 0), (2, 0), (0, 0)), "invalid Polygon"),
        ({"type": "Polygon", "coordinates": []}, "empty"),
        ({"type": "Polygon", "coordinates": [1, 2]}, "malformed"),
        ({"type": "Point", "coordinates": [None, 2]}, "malformed"),
        ({"type": "Point", "coordinates": "12"}, "malformed"),
        ({"type": "Point", "coordinates": [325000, 673000]}, "not in degrees"),
        ({"type": "Point", "coordinates": [55.95, -3.19]}, "swapped"),
        ({"type": "Point", "coordinates": [1, 2], "epsg": 27700}, "not in degrees"),
        ("_p~iF~ps|U", "not a GeoJSON"),
    ],
)
def test_what_is_no_place_fails_with_its_cause(runner, service, sent, cause):
    service.replies(sent)
    answer = runner.call("fetch", {})
    assert (answer["status"], answer["retry"]) == ("failed", False)
    assert cause in answer["message"]


def test_a_flaw_that_moves_no_ground_is_mended(runner, service):
    service.replies(polygon((0, 0), (1, 0), (1, 1), (2, 2), (1, 1), (0, 1), (0, 0)))
    answer = ok(runner, "fetch")
    square = abs(GEOD.geometry_area_perimeter(shapely.box(-3.2, 55.94, -3.19, 55.95))[0])
    assert answer["result"]["area_m2"] == pytest.approx(square)
    assert [note["code"] for note in answer["notes"]] == ["mended_place"]


def test_a_place_across_the_antimeridian_is_small(runner, service):
    ring = [[179.9, -17], [-179.9, -17], [-179.9, -16.9], [179.9, -16.9], [179.9, -17]]
    service.replies({"type": "Polygon", "coordinates": [ring]})
    seen = ok(runner, "fetch")["result"]
    expected = abs(GEOD.geometry_area_perimeter(shapely.Polygon(ring))[0])
    assert (abs(seen["longitude"]), seen["area_m2"]) == pytest.approx((180, expected), rel=1e-4)
    ok(runner, "send", at=ref(seen["ref"]))
    assert service.heard[1].body[2] == pytest.approx([179.9, -17, -179.9, -16.9])


def test_a_place_is_its_owner_s_and_lapses(toolset, files, tmp_path):
    options = {"handlers": HANDLERS, "results": tmp_path / "store", "results_lifetime": 1}
    with toolset.connect(files, scope=lambda owner: Scope(owner=owner), **options) as runner:
        call = {"from_ref": runner.call("draw", {}, "ann")["result"][0]["ref"], "to_ref": "spots"}
        assert runner.call("measure", call, "bob")["errors"][0]["code"] == "unknown_ref"
        assert runner.call("measure", call, "ann")["status"] == "ok"
        time.sleep(1.1)
        assert runner.call("measure", call, "ann")["errors"][0]["code"] == "unknown_ref"


def test_a_spec_needs_no_layers(toolset, service, tmp_path):
    spec = json.dumps(
        KEYS | {"name": "bare", "version": "1.0.0", "providers": ["mcp"], "tools": OWN}
    )
    bare = support.load(support.generate(spec, tmp_path / "generated"))
    service.replies({})
    with bare.connect(handlers=HANDLERS, scope=lambda _: Scope(owner="ann")) as runner:
        ok(runner, "send", at=ref(ok(runner, "draw")["result"][0]["ref"]))
    assert service.heard[0].body[3] == geojson(ROUTE)
