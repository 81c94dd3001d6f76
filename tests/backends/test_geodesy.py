"""Cases in which a tempting shortcut gives a wrong answer."""

import numpy as np
import pytest
import shapely

import datasets
import support
from datasets import Layer, ids, ok, region
from geocontract import CallFailed
from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.operand import Operand

CASES = support.cases("geodesy.json")
KINDS = {"POI": "point", "LIN": "line", "POL": "polygon"}


def layer_of(stored):
    shapes = [feature["wkt"] for feature in stored["features"]]
    kind = KINDS[next(filter(None, shapes))[:3]]
    return Layer(kind, stored["epsg"], shapes, geography=stored["storage"] == "geography")


LAYERS = {
    case["name"] + suffix: layer_of(case[key])
    for case in CASES
    for key, suffix in (("layer", ""), ("other_layer", "_other"))
    if key in case
}
REGIONS = {
    case["name"]: {"geometry": region(*case["question"]["geometry"].values())}
    for case in CASES
    if case["question"]["op"] == "distance_m"
}


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runner(request, tmp_path_factory):
    toolset = datasets.toolset_of(LAYERS, tmp_path_factory.mktemp("tools"), regions=REGIONS)
    data = datasets.store(request.param, LAYERS, tmp_path_factory.mktemp("data"), request)
    with toolset.connect(data) as runner:
        yield runner


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(runner, case):
    name, question, expected = case["name"], case["question"], case["expected"]
    op = question["op"]
    radius = {"radius_m": question["distance_m"]} if "distance_m" in question else {}
    if "ids" in expected:
        asked = {
            "predicate": op.replace("within_distance", "dwithin"),
            "limit": question.get("k", 9),
        }
        shape = region(*question["geometry"].values())
        found = ids(ok(runner, "spatial_query", layer=name, region=shape, **asked, **radius))
        assert (found if op == "nearest" else sorted(found)) == expected["ids"]
    elif "pairs" in expected:
        sides = {"left_layer": name, "right_layer": f"{name}_other"}
        pairs = ok(runner, "spatial_relate", **sides, predicate="dwithin", **radius)["pairs"]
        found = [
            [int(pair[side]["ref"].split(":")[1]) for side in ("left", "right")] for pair in pairs
        ]
        assert found == expected["pairs"]
    else:
        if op == "distance_m":
            ends = {"from_ref": f"region:{name}", "to_ref": f"{name}:1"}
            holder = ok(runner, "spatial_measure", **ends, rule="edge")
        else:
            holder = ok(runner, "find_features", layer=name)["features"][0]
        assert holder[op] == pytest.approx(expected["value"], abs=expected["tolerance"])


def test_a_search_that_times_out_while_it_indexes_edges_is_right_the_next_time():
    class Expiring(Deadline):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks > 3:
                raise self.passed()

    lons = np.linspace(0, 60, 120_000).reshape(-1, 4)
    lines = shapely.linestrings(np.stack([lons, 0 * lons], axis=-1))
    equator = Operand.of(lines, 4326, "line")
    spots = Operand.of(np.array([[1.0, 0.1], [59.0, -0.2]]), 4326, "point")
    with pytest.raises(CallFailed):
        joins.nearest(spots, equator, 1e6, Expiring(1))
    metres = joins.nearest(spots, equator, 1e6, Deadline(60))[0]
    assert metres == pytest.approx([11_057.4, 22_114.9], abs=0.5)
