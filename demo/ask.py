"""Asks the demo town a few questions, as a model would, and prints each call and its answer.

usage: python -m demo.ask FOLDER
"""

import json
import sys
from typing import Any

from generated import toolset

from geocontract import Runner

TOWN_HALL = {"type": "Reference", "ref": "region:town_hall"}


def ask(runner: Runner, question: str, tool: str, **arguments: Any) -> dict[str, Any]:
    answer = runner.call(tool, arguments)
    print(f"\n# {question}\n{tool} {json.dumps(arguments)}")
    for key, value in answer.items():
        if isinstance(value, list):
            print(*(f"  {key}: {json.dumps(row)}\n" for row in value), sep="", end="")
        elif key not in ("tool", "arguments", "schema_version"):
            print(f"  {key}: {json.dumps(value)}")
    if answer["status"] == "failed":
        sys.exit(1)
    return answer


def tour(runner: Runner) -> None:
    ask(
        runner,
        "How many people live within 500 m of the town hall? The circle cuts the census tracts.",
        "spatial_summarise",
        layer="census",
        per_ref="region:town_hall",
        radius_m=500,
        metrics=[{"stat": "sum", "field": "people"}],
    )
    ask(
        runner,
        "Which three hydrants in service are nearest the town hall?",
        "spatial_query",
        layer="hydrants",
        region=TOWN_HALL,
        predicate="nearest",
        where=[{"field": "status", "op": "eq", "value": "ok"}],
        limit=3,
    )
    ask(
        runner,
        "A wrong call: latitude comes first, and the radius has no unit.",
        "spatial_query",
        layer="hydrants",
        region={"type": "Point", "coordinates": [55.95, -3.19], "epsg": 4326},
        predicate="dwithin",
        radius=200,
    )
    flooded = ask(
        runner,
        "Which parcels may flood? They are on the British grid, and the zones in Web Mercator.",
        "spatial_query",
        layer="parcels",
        region={"type": "Reference", "ref": "flood_zones"},
        predicate="intersects",
        limit=2,
    )
    ask(
        runner,
        "What are all of those worth, by use?",
        "spatial_summarise",
        layer="parcels",
        among_ref=flooded["result_ref"],
        group_by="use",
        metrics=[{"stat": "sum", "field": "value_gbp"}, {"stat": "sum", "field": "area_m2"}],
    )
    ask(
        runner,
        "Which zones have the most parcels for each hydrant?",
        "spatial_rank",
        layer="zoning",
        figures=[
            {"stat": "count", "ref": "parcels", "predicate": "centre"},
            {"stat": "count", "ref": "hydrants"},
        ],
        combine="ratio",
        limit=3,
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with toolset.connect(sys.argv[1]) as connected:
        tour(connected)
