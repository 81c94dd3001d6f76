"""The answers of the demo's questions, worked out with GeoPandas and none of the product."""

import geopandas
import pytest
import shapely
import yaml

import support

# Distances from the town hall are exact in it, and over the town the rest are nearly so.
LOCAL = "+proj=aeqd +lon_0=-3.19 +lat_0=55.95 +ellps=WGS84"
HALL = shapely.Point(0, 0)


def test_every_answer_is_right(town):
    def read(file, layer=None):
        return geopandas.read_file(town / file, layer=layer).to_crs(4326).to_crs(LOCAL)

    parcels, buildings = read("town.gpkg", "parcels"), read("town.gpkg", "buildings")
    roads, hydrants, floods = map(read, ["roads.fgb", "hydrants.geojson", "flood_zones.gpkg"])
    zones = read("zoning.shp").set_index("NAME").geometry
    named, tagged = buildings.set_index("name").geometry, hydrants.set_index("tag")
    broken = tagged[tagged.status == "repair"]
    at_risk = parcels[parcels.intersects(floods.union_all())]
    found = {
        "repairs": len(broken),
        "listed": buildings.listed.sum(),
        "parks": sorted(parcels[parcels.land_use == "P"].address),
        "overdue": (hydrants.inspected < "2024-07-01").sum(),
        "near_hall": (hydrants.distance(HALL) <= 200).sum(),
        "nearest": [*tagged.distance(HALL).nsmallest(3).index],
        "harbour_area": zones["Harbour"].area,
        "high_street": roads[roads.name == "High Street"].length.sum(),
        "fire_to_school": named["Fire Station"].distance(named["Primary School"]),
        "lifeboat_zone": zones[zones.intersects(named["Lifeboat Station"])].index.item(),
        "fire_roads": sorted({*roads[roads.distance(named["Fire Station"]) <= 60].name}),
        "school_repair": broken.distance(named["Primary School"]).idxmin(),
        "flooded": parcels.intersects(floods[floods.risk == "high"].union_all()).sum(),
        "flooded_value": at_risk.groupby("land_use").value_gbp.sum().to_dict(),
        "kiln_flow": hydrants[hydrants.within(zones["Kiln Works"])].flow_lps.mean(),
        "per_zone": {name: buildings.within(zone).sum() for name, zone in zones.items()},
    }
    questions = yaml.safe_load((support.ROOT / "demo/questions.yaml").read_text())
    assert found == {
        each["id"]: pytest.approx(each["answer"], rel=each["tolerance"] / 4)
        if "tolerance" in each
        else each["answer"]
        for each in questions
    }
