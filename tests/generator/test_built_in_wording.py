"""What the built-in tools offer and say follows from the layers, and from what is omitted."""

import json
import re

import pytest

from geocontract.emit import schema
from geocontract.emit.describe import Describer
from geocontract.emit.dialect import CANONICAL
from geocontract.emit.generate import Draft
from geocontract.emit.templates import Templates
from geocontract.spec import operations
from geocontract.spec.resolve import resolve
from support import files_of

PLACE = {"description": "It.", "epsg": 4326, "extent": [10, 50, 11, 51]}
NUMBER, DATE = {"type": "number"}, {"type": "date"}
TRACTS = {
    "people": NUMBER,
    "income": NUMBER | {"weight": "people"},
    "age": NUMBER | {"additive": False},
}
TABLE = {"description": "It.", "geometry": "none"}
LAYERS = {
    "visits": TABLE | {"separate_by": "year", "fields": {"year": NUMBER, "day": DATE}},
    "buildings": PLACE | {"geometry": "polygon", "label": "name", "fields": {"name": NUMBER}},
    "tracts": PLACE | {"geometry": "polygon", "fields": TRACTS},
    "clinics": PLACE | {"geometry": "point"},
}
TEMPLATES = Templates()


def spec(layers=LAYERS, **keys):
    heading = {"format": 2, "name": "test", "version": "1.0.0", "providers": ["mcp"]}
    return json.dumps(heading | {"layers": layers} | keys)


def draft(layers=LAYERS, **keys):
    resolved = resolve(spec(layers, **keys).encode(), "spec.yaml")
    made = Draft(resolved, TEMPLATES)
    resolved.findings.raise_if_any()
    return made


def tools(made):
    return {tool["name"]: tool for tool in made.entries["mcp"]}


def only(*names):
    return {name: LAYERS[name] for name in names}


@pytest.mark.parametrize("layers", [LAYERS, only("clinics"), only("visits")])
def test_no_description_names_a_parameter_that_is_not_there(layers):
    """Each optional parameter is omitted in turn. Those named by a plain word are not sought."""
    written = {}
    for name, tool in tools(draft(layers)).items():
        optional = tool["schema"]["properties"].keys() - {"radius_m", *tool["schema"]["required"]}
        for omit in [[], *([each] for each in optional)]:
            written["_".join([name, *omit])] = {"operation": tool["operation"], "omit": omit}
    declared = {key for each in operations.declarations().values() for key in each["parameters"]}
    words = {name: name for name in declared if "_" in name}
    words |= {"metric": "metrics", "ratio": "combine", "zones": "per_ref", "where\\.": "where"}
    surface = resolve(spec(layers, tools=written).encode(), "spec.yaml").surface
    assert surface.tools.keys() == written.keys()
    for name, tool in surface.tools.items():
        arguments = schema.for_tool(tool, CANONICAL, Describer(tool, surface, TEMPLATES))
        said = json.dumps([tool.description, arguments])
        named = {needed for word, needed in words.items() if re.search(rf"\b{word}\b", said)}
        assert named <= arguments["properties"].keys(), name
        assert not re.search(r"\]\(|\$|not set", said), name


def test_what_does_not_add_up_is_said_where_a_model_chooses():
    for name in ("spatial_summarise", "spatial_rank"):
        said = json.dumps(tools(draft())[name]["schema"])
        assert "Never sum age or income. A mean weights income by people." in said
        assert "takes one year of visits at a time" in said
    prompt = files_of(spec())["prompt.md"]
    assert "- `income`: number. Does not add up; its mean is weighted by `people`.\n" in prompt
    assert "- `age`: number. Does not add up.\n" in prompt
    assert "no position: filter, summarise or rank it by its own fields.\nRows that" in prompt


def test_a_name_that_adds_up_in_another_layer_is_not_forbidden():
    layers = only("tracts") | {"visits": TABLE | {"fields": {"age": NUMBER}}}
    assert "Never sum a rate," in json.dumps(tools(draft(layers))["spatial_summarise"]["schema"])


def test_a_table_is_offered_only_where_it_needs_no_position():
    offering = {name for name, tool in tools(draft()).items() if '"visits"' in json.dumps(tool)}
    assert offering == {"find_features", "spatial_summarise", "spatial_rank", "describe_layers"}
    alone = tools(draft(only("visits")))
    assert alone.keys() == offering
    assert not re.search("radius|per_ref|whole|nearest", json.dumps([*alone.values()]))
    no_numbers = {"notes": TABLE | {"fields": {"day": DATE}}}
    assert tools(draft(no_numbers)).keys() == offering - {"spatial_rank"}


@pytest.mark.parametrize(
    ("layers", "tool", "said"),
    [
        (only("visits"), {"operation": "measure"}, "reads a layer with a position"),
        (LAYERS, {"operation": "query", "layers": ["visits"]}, "`visits` has no position"),
    ],
)
def test_a_spatial_tool_cannot_be_given_a_table(layers, tool, said):
    (found,) = resolve(spec(layers, tools={"t": tool}).encode(), "spec.yaml").findings.diagnostics
    assert said in found.message


def test_examples_count_in_zones_and_never_in_buildings():
    assert draft().examples["spatial_rank"] == {
        "layer": "tracts",
        "figures": [{"stat": "count", "ref": "clinics"}, {"stat": "own", "field": "people"}],
        "combine": "ratio",
        "scale": 1000,
    }
    examples = draft(only("visits", "buildings", "clinics")).examples
    nearest = [{"stat": "distance", "ref": "clinics"}]
    assert examples["spatial_rank"] == {"layer": "buildings", "figures": nearest}
    assert examples["spatial_summarise"] == {"layer": "buildings"}
    alone = draft(only("visits", "tracts")).examples["spatial_rank"]
    assert alone == {"layer": "tracts", "figures": [{"stat": "own", "field": "people"}]}


def test_a_tool_that_writes_takes_one_feature_unless_it_says_otherwise():
    ref = {"type": "ref", "layer": "clinics"}
    parameters = {"one": ref, "any": ref | {"many": True}, "site": {"type": "region"}}
    written = {effect: {"effect": effect, "parameters": parameters} for effect in ("read", "write")}
    single = {
        (name, key)
        for name, tool in tools(draft(tools=written)).items()
        for key, schema in tool["schema"]["properties"].items()
        if "exactly one feature" in schema["description"]
    }
    assert single == {("write", "one"), ("write", "site")}
