"""Seeded calls of a generated package's tools, many of which fail only a check past the schema."""

import copy
import importlib.util
import json
import random
import sys
from functools import cache

from pydantic import ValidationError

import instances
import mutations

OPERANDS = [1, 7, 24, 2.5, True, "a", "é", "STRASSE", "2024-02-29", "2023-02-29", [1, 2], ["a"]]
OPERANDS += ["2024-03-15T09:30:00Z", "2024-03-15T09:30:00", ["2024-02-29"], [True]]


@cache
def _modules(folder):
    """Imported under a name of its own, so that no toolset's classes are replaced."""
    name = f"alone_{len(sys.modules)}"
    found = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    found.loader.exec_module(sys.modules.setdefault(name, importlib.util.module_from_spec(found)))
    return sys.modules[name].models


def models_of(folder):
    return _modules(folder).BY_TOOL


def refusals(model, call):
    """The type of each error that the model finds, by its location."""
    try:
        model.model_validate(call)
    except ValidationError as error:
        return {each["loc"]: each["type"] for each in error.errors()}
    return {}


def calls(folder, tool, count):
    rng, catalogue = random.Random(0), _modules(folder).checks.CATALOGUE
    schema = json.loads((folder / f"schemas/{tool}.json").read_bytes())
    example = json.loads((folder / f"examples/{tool}.json").read_bytes())["arguments"]
    refs = ["result:a", "result:", "region:no", "no", *(f"region:{r}" for r in catalogue.regions)]
    refs += [name + end for name in catalogue.layers for end in ("", "", ":1", ":")]

    def likely(call, key, value):
        """Random text is never a ref or a field, and a random shape hardly ever a closed one."""
        layer = catalogue.layers.get(str(call.get("layer")))
        names = list(layer.fields) if layer else []
        if isinstance(value, str) and (key.endswith("ref") or key in ("site", "asset", "tract")):
            return rng.choice(refs)
        if names and key in ("field", "group_by", "merge_by"):
            return rng.choice(names)
        if names and key == "fields":
            return rng.sample(names, 1)
        if key == "value" and "where" in call:
            codes = [code for name in names for code in layer.fields[name].values]
            return rng.choice(OPERANDS + codes[:5])
        if key == "coordinates":
            for _, part in mutations.places(value):
                if isinstance(part, list) and len(part) > 1 and rng.random() < 0.15:
                    part[0] = rng.choice([179, -179, 180, 181]) if part[0] == 0 else part[-1]
        return value

    found = []
    for call in copy.deepcopy(instances.around(schema, rng, count)):
        if isinstance(call, dict) and call:
            for _, part in list(mutations.places(call)):
                for key in part if isinstance(part, dict) and rng.random() < 0.9 else ():
                    part[key] = copy.deepcopy(likely(call, key, part[key]))
            # With many random keys, one mistake would hide the verdict on the others.
            kept = {*rng.sample(sorted(call), min(2, len(call))), "layer"}
            call = rng.choice([call, *[example | {k: call[k] for k in kept if k in call}] * 3])
        found.append(call)
    return found
