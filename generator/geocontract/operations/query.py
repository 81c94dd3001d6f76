"""`spatial_query`: the features of one layer that stand in some relation to a region."""

from dataclasses import replace
from typing import Any

from geocontract.contract import refs
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.contract.surface import Surface, Tool
from geocontract.geo import extents
from geocontract.operations import examples, find
from geocontract.operations.checks import Checks
from geocontract.operations.planner import Planner
from geocontract.query.queries import Find
from geocontract.query.selections import Relation
from geocontract.validation import samples


def check(call: Checks) -> None:
    layer, predicate = call.selection(), call.valid.get("predicate")
    measured = predicate in DISTANCE_PREDICATES
    if call.region("region", layer, measured=measured):
        call.note_within_point()
    if predicate == "nearest":
        call.note_limit_of_one("Others may be as near, or nearly; raise limit to see them.")
    else:
        call.note_limit_of_one()
    call.note_radius(measured)


def plan(call: Planner) -> Find:
    predicate, target = call.arguments["predicate"], call.region("region", call.arguments["region"])
    radius_m = call.radius_m if predicate in DISTANCE_PREDICATES else None
    count = call.page.end if predicate == "nearest" else None
    return find.plan(call, Relation(predicate, target, radius_m, count))


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = examples.first(examples.layers(tool, surface), examples.is_point)
    if surface.regions:
        region = {"type": REFERENCE, "ref": refs.to_region(next(iter(surface.regions)))}
        test = examples.predicate(tool, surface, "dwithin", "nearest", "intersects")
    else:
        parameter = tool.arguments.members["region"]
        region = samples.geometry(parameter, surface, extents.centre(layer.extent))
        # The middle of an extent may be empty land, where only `nearest` is sure to find something.
        test = examples.predicate(tool, surface, "nearest", "dwithin", "intersects")
    return {"layer": layer.name, "region": region, **test}


OPERATION = replace(find.OPERATION, check=check, plan=plan, example=example)
