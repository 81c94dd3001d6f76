"""Each generated model against its canonical schema, as judged by `jsonschema`."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

import mutations
import support
from geocontract.validation.arguments import from_json

TOOLS = {
    "cambridge": [
        "find_features",
        "spatial_query",
        "spatial_measure",
        "spatial_relate",
        "spatial_summarise",
    ],
    "backoffice": ["search_orders", "get_order", "send_email", "set_delivery_area"],
    "awkward": ["everything", "no-arguments", "old_way"],
}
# What docs/calls.md lists under "Stricter than the schema".
STRICTER = {"rule", "invalid_geometry", "swapped_axes", "wrong_frame", "unknown_ref", "bad_format"}
BY_LAYER = ("where[", "order_by.field", "group_by", "metrics[", "fields[", "date_part")


def full(schema, pick):
    """A value with every optional key, taking the `pick`th choice wherever there is one."""
    if "anyOf" in schema:
        return full(schema["anyOf"][pick % len(schema["anyOf"])], pick)
    if "enum" in schema:
        return schema["enum"][pick % len(schema["enum"])]
    if schema["type"] == "object":
        return {name: full(inner, pick) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [full(schema["items"], pick)] * max(schema.get("minItems", 1), 1)
    if schema["type"] == "string":
        samples = {"email": "a@example.com", "uuid": "5f0c1f0e-8d4b-4c57-9a3e-2b6f0d7a9c11"}
        patterns = {"^c-[0-9]+$": "c-1", "^file_[a-z0-9]+$": "file_a"}
        return samples.get(schema.get("format")) or patterns.get(schema.get("pattern"), "abc")
    return True if schema["type"] == "boolean" else schema.get(["minimum", "maximum"][pick % 2], 3)


def edges(schema):
    for _, node in mutations.places(schema):
        for keyword, limit in node.items() if isinstance(node, dict) else ():
            if keyword in ("minimum", "maximum"):
                yield from (limit - 1, limit + 1, float(limit), limit + 0.5)
            elif keyword in ("minLength", "maxLength"):
                yield from ("a" * n for n in (limit - 1, limit, limit + 1))
            elif keyword in ("minItems", "maxItems"):
                yield from ([full(node["items"], 0)] * n for n in (limit - 1, limit, limit + 1))


@pytest.mark.parametrize(("name", "tool"), [(name, tool) for name in TOOLS for tool in TOOLS[name]])
@pytest.mark.parametrize("examples", [50, pytest.param(400, marks=pytest.mark.slow)])
def test_model_and_schema_agree(packages, toolsets, name, tool, examples):
    schema = json.loads((packages(name) / f"schemas/{tool}.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    checker = jsonschema.FormatChecker(["uuid"])
    checker.checks("email")(lambda text: not isinstance(text, str) or "@" in text)
    judge = jsonschema.Draft202012Validator(schema, format_checker=checker)
    example = json.loads((packages(name) / f"examples/{tool}.json").read_text())["arguments"]
    model = type(toolsets(name).validate(tool, example).arguments)
    seeds, verdicts = [example, *(full(schema, pick) for pick in range(5))], set()

    @settings(max_examples=examples)
    @given(mutations.mutated(seeds, list(edges(schema)), most=2), st.booleans())
    def agree(arguments, as_text):
        try:
            accepted = bool(from_json(model, arguments))
        except ValidationError:
            accepted = False
        assert accepted == judge.is_valid(arguments)
        verdicts.add(accepted)
        found = support.faults(
            toolsets(name), tool, json.dumps(arguments) if as_text else arguments
        )
        if accepted:
            assert all(
                code in STRICTER or field.startswith(BY_LAYER) for field, code in found.items()
            )
        else:
            assert found

    agree()
    assert verdicts == {True, False}
