"""The validator with all its checks, beside three that check the schema alone. All read text."""

import json
import math
from typing import Any

import jsonschema
import jsonschema_rs
from generated import models, toolset
from pydantic import BaseModel, create_model

from benchmarks import measure

TOOL = "spatial_query"
SCHEMA = json.loads((measure.ROOT / f"generated/schemas/{TOOL}.json").read_bytes())


def near(coordinates: list[float], epsg: int) -> dict[str, Any]:
    region = {"type": "Point", "coordinates": coordinates, "epsg": epsg}
    return {"layer": "hydrants", "region": region, "predicate": "dwithin", "radius_m": 200}


def within_circle(vertices: int) -> dict[str, Any]:
    turns = [math.tau * n / (vertices - 1) for n in range(vertices - 1)]
    ring = [
        [round(-3.19 + math.cos(t) / 100, 7), round(55.95 + math.sin(t) / 200, 7)] for t in turns
    ]
    region = {"type": "Polygon", "coordinates": [[*ring, ring[0]]], "epsg": 4326}
    return {"layer": "hydrants", "region": region, "predicate": "within"}


def plain_model() -> type[BaseModel]:
    """The generated model's own fields, on a base that adds nothing."""
    own = models.SpatialQueryArguments.model_fields
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in own.items()}
    return create_model("Plain", **fields)


def compare(work: str, arguments: dict[str, Any], batch: int, least: float) -> None:
    text, plain = json.dumps(arguments), plain_model()
    python, rust = jsonschema.Draft202012Validator(SCHEMA), jsonschema_rs.validator_for(SCHEMA)
    # Each of these raises unless it accepts the call.
    ours, *theirs = measure.race(
        25,
        lambda: toolset.validate(TOOL, text),
        lambda: python.validate(json.loads(text)),
        lambda: rust.validate(json.loads(text)),
        lambda: plain.model_validate_json(text),
        batch=batch,
    )
    measure.faster(f"{work}, against jsonschema", ours, theirs[0], least)
    measure.faster("  against jsonschema-rs", ours, theirs[1])
    measure.faster("  against plain Pydantic", ours, theirs[2])


if __name__ == "__main__":
    compare("validate a lon/lat point", near([-3.19, 55.95], 4326), 100, 4)
    compare("validate a projected point", near([325800, 673900], 27700), 100, 4)
    compare("validate 1,000 vertices", within_circle(1000), 3, 15)
