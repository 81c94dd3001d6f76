"""`spatial_query`: the features of one layer that stand in some relation to a region."""

from dataclasses import replace
from typing import Any

from geocontract.contract import refs
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import rejection
from geocontract.geo import extents
from geocontract.operations import advice, answer_schemas, bearings, examples, find
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import Schema, array
from geocontract.operations.checks import Checks
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Find
from geocontract.query.selections import Relation, Selection
from geocontract.validation import samples

_NO_DIRECTION = "The rows of {} have no position of their own, so no direction. Leave this out."


def check(call: Checks) -> None:
    layer, predicate = call.selection(), call.valid.get("predicate")
    call.order_by(layer)
    measured = predicate in DISTANCE_PREDICATES
    if call.region("region", layer, measured=measured):
        call.note_within_point()
    if layer and layer.located_by and "direction" in call.valid:
        call.verdict.reject("direction", "rule", _NO_DIRECTION.format(layer.name))
    if predicate == "nearest" and "order_by" in call.sent and call.valid.get("offset"):
        message = "With nearest, order_by orders the features found. Leave offset out; raise limit."
        call.verdict.reject("offset", "rule", message)
    if predicate == "nearest":
        call.note_limit_of_one("Others may be as near, or nearly; raise limit to see them.")
    else:
        call.note_limit_of_one()
    call.note_radius(measured)


def plan(call: Planner) -> Find:
    predicate, target = call.arguments["predicate"], call.region("region", call.arguments["region"])
    radius_m = call.radius_m if predicate in DISTANCE_PREDICATES else None
    count = call.page.end if predicate == "nearest" else None
    azimuth = bearings.DIRECTIONS.get(call.arguments.get("direction", ""))
    return find.plan(call, Relation(predicate, target, radius_m, count, azimuth))


def answer(query: Find, reply: Reply) -> Answer:
    selection, relation = query.selection, query.selection.relation
    assert relation
    origin = _origin(query, relation, reply)
    found = reply.session.features(replace(query, with_centroids=origin is not None))
    more = {bearings.KEY: bearings.from_origin(origin, found.centroids)} if origin else {}
    body = find.page(query, found, reply, **more)
    if relation.count and query.order_by:
        body["next_offset"] = None
    advice.on_no_geometry(reply, selection)
    advice.on_locations(reply, selection, relation.target, relation.predicate)
    return body


def _origin(query: Find, relation: Relation, reply: Reply) -> tuple[float, float] | None:
    """The centroid from which bearings are taken, if the answer has any."""
    target, has_direction = relation.target, relation.azimuth is not None
    if not (bearings.offered(reply.surface) and (query.by_distance or has_direction)):
        return None
    if located := bearings.unplaced(query.selection, target):
        problem = _NO_DIRECTION.format(located.name)
    elif (count := reply.count(target)) > 1:
        problem = f"This needs a region of one shape, and the ref holds {count}. Give one's ref."
    else:
        is_empty = isinstance(target, Selection) and not reply.session.has_geometry(target)
        return None if is_empty else bearings.centroid(target, reply.session)
    if has_direction:
        raise rejection("direction", "rule", problem)
    return None


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    beside = answer_schemas.distance(surface.units) | bearings.schema(surface)
    return find.answer_schema(tool, surface) | {"features": array(answer_schemas.feature(beside))}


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


OPERATION = replace(
    find.OPERATION,
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
)
