"""The validator with all its checks, beside two that check the schema alone. All read text.

With a git revision as its argument, it also times that release's validator on the same calls.
"""

import json
import math
import subprocess
import sys
import tempfile
from typing import Any

import jsonschema
import jsonschema_rs
from generated import toolset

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


def compare(work: str, arguments: dict[str, Any], batch: int, least: float) -> None:
    text = json.dumps(arguments)
    python, rust = jsonschema.Draft202012Validator(SCHEMA), jsonschema_rs.validator_for(SCHEMA)
    # Each of these raises unless it accepts the call.
    ours, *theirs = measure.race(
        25,
        lambda: toolset.validate(TOOL, text),
        lambda: python.validate(json.loads(text)),
        lambda: rust.validate(json.loads(text)),
        batch=batch,
    )
    measure.faster(f"{work}, against jsonschema", ours, theirs[0], least)
    measure.faster("  against jsonschema-rs", ours, theirs[1])


# The best of many short runs, so that what else the machine does is left out.
TIMER = """
import json, sys, timeit
sys.path[:0] = [f"{sys.argv[1]}/{part}" for part in (".", "generator", "templates")]
from generated import toolset
tool, text = json.load(sys.stdin)
print(min(timeit.repeat(lambda: toolset.validate(tool, text), number=10, repeat=500)) / 10)
"""


def against(revision: str) -> None:
    condition = {"field": "flow_lps", "op": "gt", "value": 3}
    figures = [{"stat": "count", "ref": "hydrants"}, {"stat": "own", "field": "area_m2"}]
    calls = {
        "a lon/lat point": (TOOL, near([-3.19, 55.95], 4326)),
        "1,000 vertices": (TOOL, within_circle(1000)),
        "two conditions": ("find_features", {"layer": "hydrants", "where": [condition] * 2}),
        "a ratio": ("spatial_rank", {"layer": "zoning", "figures": figures, "combine": "ratio"}),
    }
    with tempfile.TemporaryDirectory() as earlier:
        tree = subprocess.check_output(["git", "archive", revision], cwd=measure.ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=tree, check=True)
        for work, (tool, arguments) in calls.items():
            given = json.dumps([tool, json.dumps(arguments)])
            ours, theirs = (
                float(measure.run([sys.executable, "-c", TIMER, root], given).output)
                for root in (measure.ROOT, earlier)
            )
            measure.slower(f"validate {work}, against {revision}", ours, theirs, 1)


if __name__ == "__main__":
    compare("validate a lon/lat point", near([-3.19, 55.95], 4326), 100, 4)
    compare("validate a projected point", near([325800, 673900], 27700), 100, 4)
    compare("validate 1,000 vertices", within_circle(1000), 3, 15)
    for revision in sys.argv[1:]:
        against(revision)
