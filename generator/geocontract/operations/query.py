"""`spatial_query`: the features of one layer that stand in some relation to a region."""

from dataclasses import replace

from geocontract.contract.predicates import BEARING, DIRECTIONS, DISTANCE_PREDICATES
from geocontract.errors import rejection
from geocontract.operations import advice, bearings, find
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Find
from geocontract.query.selections import Relation, Selection
from geocontract.validation.check_tables import NO_DIRECTION


def plan(call: Planner) -> Find:
    predicate, target = call.arguments["predicate"], call.region("region", call.arguments["region"])
    radius_m = call.radius_m if predicate in DISTANCE_PREDICATES else None
    count = None
    if predicate == "nearest":
        count = call.page.end if "order_by" in call.arguments else call.top or call.page.end
    azimuth = DIRECTIONS.get(call.arguments.get("direction", ""))
    return find.plan(call, Relation(predicate, target, radius_m, count, azimuth))


def answer(query: Find, reply: Reply) -> Answer:
    selection, relation = query.selection, query.selection.relation
    assert relation
    origin = _origin(query, relation, reply)
    found = find.features(replace(query, with_centroids=origin is not None), reply)
    more = {BEARING: bearings.from_origin(origin, found.centroids)} if origin else {}
    body = find.page(query, found, reply, **more)
    if relation.count and query.order_by:
        body["next_offset"] = None
    advice.on_no_geometry(reply, selection)
    advice.on_locations(reply, selection, relation.target, relation.predicate)
    return body


def _origin(query: Find, relation: Relation, reply: Reply) -> tuple[float, float] | None:
    """The centroid from which bearings are taken, if the answer has any."""
    target, has_direction = relation.target, relation.azimuth is not None
    if not (query.by_distance or has_direction):
        return None
    if located := bearings.unplaced(query.selection, target):
        problem = NO_DIRECTION.format(located.name)
    elif (count := reply.count(target)) > 1:
        problem = f"This needs a region of one shape, and the ref holds {count}. Give one's ref."
    else:
        is_empty = isinstance(target, Selection) and not reply.session.has_geometry(target)
        return None if is_empty else bearings.centroid(target, reply.session)
    if has_direction:
        raise rejection("direction", "rule", problem)
    return None
