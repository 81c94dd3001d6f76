"""The examples of docs/services.md, on the demo's town."""

import asyncio
import re

import geopandas
import pytest
import shapely
from mcp import Client

import support
from datasets import ok, ref
from geocontract.mcp import server
from services import real

pytestmark = pytest.mark.slow

PAGE = (support.ROOT / "docs/services.md").read_text(encoding="utf-8")
HALL = {"type": "Point", "coordinates": [-3.19, 55.95]}
# In the form that Nominatim's reference gives for `format=geojson`.
FOUND = {"type": "Feature", "properties": {"display_name": "Hall", "osm_id": 1}, "geometry": HALL}


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


def point(lon, lat):
    return {"type": "Point", "coordinates": [lon, lat], "epsg": 4326}


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "services.yaml").write_text(block("yaml"))
    (folder / "tools.yaml").write_text(support.spec_text("demo") + "include: [services.yaml]\n")
    done = support.cli("generate", folder / "tools.yaml", "--out", folder / "generated")
    assert done.exit_code == 0, done.output
    return support.load(folder / "generated")


@pytest.fixture(scope="module")
def runner(toolset, tmp_path_factory, town, service, env):
    folder = tmp_path_factory.mktemp("streets")
    with real.valhalla() as valhalla, real.osrm(folder) as osrm:
        for name, url in {"NOMINATIM": service.url, "VALHALLA": valhalla, "OSRM": osrm}.items():
            env.setenv(f"{name}_URL", url)
        with toolset.connect(town) as connected:
            yield connected


def test_people_within_a_walk_of_an_address(runner, service, town):
    service.replies({"type": "FeatureCollection", "features": [FOUND]})
    exec(block("python"), names := {"runner": runner})  # noqa: S102  The manual is ours.
    assert dict(service.heard[0].query)["q"] == "Town Hall, Kelpie Bay"
    assert "coordinates" not in str([names["found"], names["area"], names["summary"]])

    walk = geopandas.GeoDataFrame.from_features(runner.geojson(names["area"]["ref"]), crs=4326)
    (walk,) = walk.to_crs(27700).geometry
    # At 5.1 km/h on a grid of streets, the area is a diamond that reaches 850 m.
    assert walk.area == pytest.approx(2 * 850**2, rel=0.15)
    tracts = geopandas.read_file(town / "census.gpkg")
    people = (tracts.people * tracts.intersection(walk).area / tracts.area).sum()
    assert 0 < people < tracts.people.sum()
    assert names["summary"]["overall"]["sum_people"] == pytest.approx(people, rel=1e-3)


def test_a_route_is_a_line_that_other_tools_take(runner):
    route = ok(runner, "walking_route", start=ref("region:town_hall"), end=point(-3.1852, 55.9518))
    line = route["result"]["line"]
    # Three blocks east and two north.
    assert line["length_m"] == pytest.approx(500, rel=0.01)
    assert route["result"]["duration_s"] == pytest.approx(500 / (5 / 3.6), rel=0.05)
    (feature,) = runner.geojson(line["ref"])["features"]
    assert shapely.geometry.shape(feature["geometry"]).coords[0] == (-3.19, 55.95)
    near = {"region": ref(line["ref"]), "predicate": "dwithin", "radius_m": 100}
    assert ok(runner, "spatial_query", layer="hydrants", **near)["matched"] > 0
    nowhere = ok(runner, "walking_route", start=point(-3.19, 55.95), end=point(-3.19, 55.95))
    assert nowhere["result"]["line"]["geometry"] == "Point"


def test_a_place_far_from_any_street_fails(runner):
    far = point(-3.25, 55.95)
    assert "found nothing" in runner.call("walkable_area", {"start": far, "minutes": 5})["message"]
    assert "segment" in runner.call("walking_route", {"start": far, "end": far})["message"]


def test_an_mcp_client_takes_the_answer(toolset, runner):
    async def ask():
        async with Client(server(toolset, runner)) as client:
            call = {"start": ref("region:town_hall"), "minutes": 5}
            return (await client.call_tool("walkable_area", call)).structured_content

    assert asyncio.run(ask())["result"]["geometry"] == "Polygon"
