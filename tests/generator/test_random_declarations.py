"""Seeded tools of every kind of declaration, nested at random, under awkward names."""

import json
import random

import pytest

import calls_around
import instances
from geocontract import ArgumentRejected
from geocontract.emit import folder, rejected, schema
from geocontract.emit.dialect import CANONICAL
from geocontract.emit.generate import Draft, render
from geocontract.emit.templates import Templates
from geocontract.spec.resolve import resolve
from geocontract.validation.arguments import to_json

pytestmark = pytest.mark.slow

NAMES = ["a", "class", "json", "_x", "type", "ring", "Value", "model_config", "list", "9z", "self"]
LEAVES = [
    {"type": "string", "max_length": 3},
    {"type": "string", "values": ["a", "1"]},
    {"type": "string", "format": "date"},
    {"type": "integer", "exclusive_min": 0, "max": 5},
    {"type": "integer", "values": [0, 1]},
    {"type": "number", "values": [0.5, 1]},
    {"type": "number", "min": 1, "exclusive_max": 1.5},
    {"type": "geometry", "geometries": ["Point", "Polygon"]},
    *({"type": kind} for kind in ("boolean", "any", "bbox", "ref", "region")),
]
WORLD = {"description": "d", "geometry": "point", "epsg": 4326, "extent": [-180, -90, 180, 90]}


def declaration(rng, depth, types):
    kind = rng.choice(["leaf", "array", "map", "object", "one_of"] if depth else ["leaf"])
    if kind == "leaf":
        declared = rng.choice(LEAVES + [{"type": name} for name in types])
    elif kind == "object":
        declared = {"type": kind, "parameters": members(rng, depth - 1, types)}
    elif kind == "one_of":
        declared = {kind: [declaration(rng, depth - 1, types) for _ in range(rng.randint(1, 3))]}
    else:
        declared = {"type": kind, "max_items": 2, "items": declaration(rng, depth - 1, types)}
    return declared | {"nullable": rng.random() < 0.2}


def members(rng, depth, types):
    return {
        name: declaration(rng, depth, types) | rng.choice([{}, {"omitted": "none"}])
        for name in rng.sample(NAMES, rng.randint(0, 3))
    }


@pytest.mark.parametrize("seed", range(25))
def test_the_validator_the_model_and_the_schemas_agree(seed, tmp_path):
    rng, types = random.Random(seed), {}
    for name in ("point", "shared"):
        types[name] = declaration(rng, 1, types)
    tools = {
        f"t{n}": {"ignore": "unbounded", "parameters": members(rng, 2, types)} for n in range(4)
    }
    spec = {"format": 2, "name": "r", "version": "1.0.0", "providers": ["openai-chat"]}
    spec |= {"layers": {"world": WORLD}, "types": types, "tools": tools}
    resolved = resolve(json.dumps(spec).encode(), "spec.yaml")
    draft = Draft(resolved, Templates())
    folder.write(render(draft, resolved, Templates()), tmp_path)
    alone = calls_around.models_of(tmp_path)
    for tool, entry in zip(
        resolved.surface.tools.values(), draft.entries["openai-chat"], strict=True
    ):
        assert list(
            rejected.calls(tool, draft.examples[tool.name], resolved.surface, draft.validator)
        )
        canonical = schema.for_tool(tool, CANONICAL, draft.describers[tool.name])
        judge, provider = instances.judge(canonical), instances.judge(entry["schema"])
        for call in instances.around(canonical, rng, 25):
            try:
                model = draft.validator.validate(tool.name, json.dumps(call)).arguments
            except ArgumentRejected as error:
                codes = {each["code"] for each in error.errors}
                assert not judge(call) or codes <= {
                    "unknown_ref",
                    "invalid_geometry",
                    "swapped_axes",
                }
                if not judge(call) or "unknown_ref" in codes:
                    assert calls_around.refusals(alone[tool.name], call)
                continue
            assert judge(call) and not calls_around.refusals(alone[tool.name], call)
            assert to_json(model, defaults=False) == call
            assert provider(draft.dialects["openai-chat"].spelling.encode(tool.arguments, call))
