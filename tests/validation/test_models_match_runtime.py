"""A generated model alone against `toolset.validate`."""

import json

import pytest
from pydantic import ValidationError

import calls_around
import support
from geocontract import ArgumentRejected

NEEDS_A_LIBRARY = ("Not a valid shape", "half way round", "[easting, northing]")


def runtime_errors(toolset, tool, call):
    try:
        toolset.validate(tool, call)
    except ArgumentRejected as rejected:
        return rejected.errors
    return []


def needs_a_library(error):
    is_misread = error["code"] in ("swapped_axes", "wrong_frame")
    return is_misread or any(words in error["message"] for words in NEEDS_A_LIBRARY)


@pytest.mark.parametrize("name", ["demo", "census", "wide", "awkward", "backoffice"])
def test_they_agree(packages, toolsets, name):
    folder, toolset, verdicts = packages(name), toolsets(name), set()
    for tool, model in calls_around.models_of(folder).items():
        for call in calls_around.calls(folder, tool, 200):
            if not isinstance(call, dict):
                continue
            errors, refused = (
                runtime_errors(toolset, tool, call),
                calls_around.refusals(model, call),
            )
            if not errors or not all(map(needs_a_library, errors)):
                assert bool(errors) == bool(refused), (tool, call, errors, refused)
            verdicts |= set(refused.values()) or {"ok"}
    assert verdicts >= {"ok", "rule"}


def test_a_refusal_names_its_place_and_code(packages):
    model = calls_around.models_of(packages("demo"))["spatial_query"]
    call = {
        "layer": "roads",
        "region": {"type": "Reference", "ref": "zoning"},
        "predicate": "dwithin",
        "where": [
            {"field": "tag", "op": "eq", "value": "a"},
            {"field": "length_m", "op": "gt", "value": "5"},
        ],
    }
    assert calls_around.refusals(model, call) == {
        ("radius_m",): "rule",
        ("where", 0, "field"): "not_in_enum",
        ("where", 1, "value"): "wrong_type",
    }
    opened = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 1]]], "epsg": 4326}
    refused = calls_around.refusals(model, call | {"region": opened})
    assert refused == {("region", "Polygon"): "invalid_geometry"}


def test_none_leaves_out_a_keyword_but_null_is_no_value(packages, toolsets):
    model = calls_around.models_of(packages("demo"))["find_features"]
    made = model(layer="roads", where=None)
    assert toolsets("demo").validate("find_features", made).arguments.model_fields_set == {"layer"}
    with pytest.raises(ValidationError, match="left out"):
        model.model_validate_json(json.dumps({"layer": "roads", "where": None}))
    with pytest.raises(ValidationError, match="Not a field of roads"):
        model(layer="roads", order_by={"field": "tag", "direction": "asc"})


def test_parameters_may_have_the_names_that_the_models_use(tmp_path):
    flags = ", ".join(f"{n}: {{type: boolean, default: false}}" for n in ("checks", "checked"))
    spec = f"""
tools:
  t:
    parameters: {{{flags},
      rate: {{one_of: [{{type: number, values: [0.5, 2]}}, {{type: boolean}}]}}}}
    rules: [{{at_most_one_of: [checks, checked]}}]
"""
    model = calls_around.models_of(support.generate(support.HEAD + spec, tmp_path / "out"))["t"]
    assert not calls_around.refusals(model, {"rate": 0.5, "checks": True})
    assert calls_around.refusals(model, {"rate": 0.75})
    assert calls_around.refusals(model, {"rate": 2, "checks": True, "checked": True})
