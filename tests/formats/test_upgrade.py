"""A spec of format 1 lists five tools, and they take every call that they took."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

import support

HERE = Path(__file__).parent
FIVE_TOOLS = (HERE / "five_tools/spec.yaml").read_text(encoding="utf-8")
RELEASED = {
    tool["name"]: tool for tool in json.loads((HERE / "five_tools/released.json").read_bytes())
}

HALL = {"type": "Reference", "ref": "region:town_hall"}
SPOT = {"type": "Point", "coordinates": [325800, 673900], "epsg": 27700}
WHERE = [
    {"field": "status", "op": "in", "value": ["ok", "repair"]},
    {"field": "tag", "op": "matches", "value": "1"},
    {"field": "inspected", "op": "is_null", "value": False},
]
PAGE = {"limit": 3, "offset": 1}
NEAR = {"predicate": "dwithin", "radius_m": 90}
CALLS = {
    "find_features": [
        {"layer": "hydrants", "where": WHERE, **PAGE},
        {"layer": "zoning", "order_by": {"field": "area_m2", "direction": "desc"}},
        {"layer": "roads", "among_ref": "roads:3"},
    ],
    "spatial_query": [
        {"layer": "hydrants", "region": HALL, "predicate": "nearest", "where": WHERE, **PAGE},
        {"layer": "roads", "region": SPOT, **NEAR},
        {"layer": "zoning", "region": {"type": "Reference", "ref": "flood_zones"}, **NEAR},
        {"layer": "zoning", "region": SPOT, "predicate": "contains"},
    ],
    "spatial_measure": [
        {"from_ref": "region:town_hall", "to_ref": "flood_zones", "rule": "edge"},
        {"from_ref": "roads:3", "to_ref": "zoning", "rule": "centroid"},
        {"from_ref": "hydrants:H002", "to_ref": "parcels:7", "rule": "edge"},
    ],
    "spatial_relate": [
        {"left_layer": "hydrants", "right_layer": "zoning", "predicate": "within", **PAGE},
        {"left_layer": "roads", "right_layer": "hydrants", "left_among_ref": "roads:3", **NEAR},
    ],
    "spatial_summarise": [
        {"layer": "hydrants", "group_by": "status", "where": WHERE, "limit": 1},
        {"layer": "roads", "per_ref": "zoning", "metrics": [{"stat": "sum", "field": "length_m"}]},
        {"layer": "hydrants", "per_ref": "region:town_hall", "radius_m": 90},
        {"layer": "hydrants", "metrics": [{"stat": "max", "field": "inspected"}]},
    ],
}


def test_format_1_is_format_2_with_its_five_tools_listed():
    unlisted = re.sub(r"(?m)^tools:\n(  .*\n)+", "", FIVE_TOOLS)
    assert "operation:" not in unlisted
    listed = FIVE_TOOLS.replace("format: 1", "format: 2")
    assert support.files_of(unlisted) == support.files_of(listed)


def test_calls_and_answers_still_fit_the_schemas_that_were_released(town, tmp_path):
    toolset = support.load(support.generate(FIVE_TOOLS, tmp_path / "generated"))
    with toolset.connect(town) as runner:
        for tool, calls in CALLS.items():
            for call in calls:
                jsonschema.validate(call, RELEASED[tool]["inputSchema"])
                answer = runner.call(tool, call)
                assert answer["status"] == "ok", answer
                jsonschema.validate(answer, RELEASED[tool]["outputSchema"])


@pytest.mark.parametrize(
    ("release", "some"),
    [
        ("1", {"tools.find.match", "tools.near.direction", "layers.wells.fields.longitude"}),
        ("2_every_step", {"tools.rank.scale", "tools.summarise.whole"}),
    ],
)
def test_diff_says_what_a_model_gains_over_a_stored_package(release, some):
    sides = HERE / release / "generated", HERE / release / "spec.yaml"
    changes = json.loads(support.cli("diff", *sides, "--format", "json").stdout)
    assert some <= {change["path"] for change in changes}
    assert {change["severity"] for change in changes} == {"prompt"}
