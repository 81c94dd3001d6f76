"""Format 1 keeps the tools that it was released with, and format 2 only adds to them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mutations
import support

HERE = Path(__file__).parent
FIVE_TOOLS = (HERE / "five_tools/spec.yaml").read_text(encoding="utf-8")
RELEASED = {
    "1": "1/generated/providers/mcp.json",
    "five_tools": "five_tools/released.json",
}


def structure(schema):
    """A schema without its prose, or keywords that say what would hold without them."""
    if isinstance(schema, list):
        return [structure(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key not in ("description", "title")}
    if kept.get("additionalProperties") is True:
        del kept["additionalProperties"]
    if "anyOf" in kept and all(each.get("type") == kept.get("type") for each in kept["anyOf"]):
        kept.pop("type", None)
    named = {name: structure(each) for name, each in kept.pop("properties", {}).items()}
    return {key: structure(value) for key, value in kept.items()} | (
        named and {"properties": named}
    )


@pytest.mark.parametrize("folder", RELEASED)
def test_format_1_generates_the_tools_that_it_did(folder):
    released = json.loads((HERE / RELEASED[folder]).read_bytes())
    files = support.files_of((HERE / folder / "spec.yaml").read_bytes())
    today = json.loads(files["providers/mcp.json"])
    assert [tool["name"] for tool in today] == [tool["name"] for tool in released]
    for new, old in zip(today, released, strict=True):
        assert structure(new["inputSchema"]) == structure(old["inputSchema"])
        assert list(new["inputSchema"]["properties"]) == list(old["inputSchema"]["properties"])
        assert structure(new["outputSchema"]) == structure(old["outputSchema"])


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
        {"from_ref": "hydrants:2", "to_ref": "parcels:7", "rule": "edge"},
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


@pytest.fixture(scope="module")
def runners(town, tmp_path_factory):
    specs = FIVE_TOOLS, support.in_format_2(FIVE_TOOLS)
    old, new = (
        support.load(support.generate(spec, tmp_path_factory.mktemp("upgrade") / "generated"))
        for spec in specs
    )
    with old.connect(town) as one, new.connect(town) as two:
        yield one, two


def losses(old, new, path=()):
    """The paths in `old` that `new` lacks, or has another value at."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from losses(old[key], new[key], (*path, key)) if key in new else [(*path, key)]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, (*path, index))
    elif old != new:
        yield path


@pytest.mark.slow
@pytest.mark.parametrize("tool", CALLS)
def test_a_call_of_format_1_has_the_same_answer_in_format_2(runners, tool):
    seeds, answered = CALLS[tool], set()
    schema = json.loads(support.files_of(FIVE_TOOLS)[f"schemas/{tool}.json"])
    choices = [
        value
        for path, values in mutations.places(schema)
        if path[-1:] == ("enum",)
        for value in values
    ]

    @st.composite
    def recombined(draw):
        """Most random damage is rejected, so these swap whole arguments and choices instead."""
        call = dict(draw(st.sampled_from(seeds)))
        for name in draw(st.sets(st.sampled_from(list(schema["properties"])), max_size=2)):
            known = [seed[name] for seed in seeds if name in seed]
            call[name] = draw(
                st.sampled_from([None, *known, *schema["properties"][name].get("enum", ())])
            )
        return {name: value for name, value in call.items() if value is not None}

    @settings(max_examples=150)
    @given(recombined() | mutations.mutated(seeds, choices, most=2))
    def same_answer(arguments):
        old = runners[0].call(tool, arguments)
        assert old["status"] != "failed"
        if old["status"] == "ok":
            new = runners[1].call(tool, arguments)
            answered.add(json.dumps(arguments, sort_keys=True))
            assert {each["code"] for each in old["notes"]} <= {n["code"] for n in new["notes"]}
            # A note may name a newer tool, and a ref records that `matches` now ignores accents.
            assert {path[0] for path in losses(old, new)} <= {"notes", "result_ref"}
            assert old.keys() <= new.keys()

    same_answer()
    assert len(answered) >= 10
