"""`spatial_measure`: the distance between two refs."""

from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import refs
from geocontract.contract.surface import Surface, Tool
from geocontract.export.matches import Matches
from geocontract.operations import (
    advice,
    answer_rows,
    answer_schemas,
    bearings,
    examples,
    geometries,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import Schema
from geocontract.operations.captions import Captions
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Measure
from geocontract.query.selections import Selection, Target

_ENDS = ("from_ref", "to_ref")
# A centroid reads every shape, which would slow a distance that the index finds at once.
_MOST_CENTRED = 20_000


def check(call: Checks) -> None:
    by_edge = (call.tool.fixed | call.valid).get("rule") == "edge"
    for name in _ENDS:
        call.place(name, call.valid.get(name), None, measured=by_edge)


def plan(call: Planner) -> Measure:
    one, other = (call.place(name, call.arguments[name], may_be_empty=False) for name in _ENDS)
    return Measure(one, other, call.arguments["rule"] == "centroid")


def answer(query: Measure, reply: Reply) -> Answer:
    metres, units = _distance_m(query, reply.session), reply.surface.units
    if not metres and not query.between_centroids:
        _note_same_layer(query.one, query.other, reply)
    advice.on_locations(reply, query.one, query.other, "nearest")
    body: Answer = {units.distance_name: answer_rows.distances([metres], units)[0]}
    if bearings.offered(reply.surface):
        body[bearings.KEY] = _bearing(query, reply)
    return body


def _bearing(query: Measure, reply: Reply) -> float | None:
    if bearings.unplaced(query.one, query.other):
        return None
    if (
        not query.between_centroids
        and (most := max(map(reply.count, (query.one, query.other)))) > 1
    ):
        message = "The bearing is between the centres of the refs, not their closest points."
        if most > _MOST_CENTRED:
            reply.note("bearing_of_sets", f"{message} For so many it takes rule centroid.")
            return None
        reply.note("bearing_of_sets", message)
    origin, end = _centroids(query, reply.session)
    return bearings.from_origin(origin, [end])[0]


def _distance_m(query: Measure, session: Session) -> float:
    if not query.between_centroids:
        return session.distance_m(query.one, query.other)
    from geocontract.backends import centroids

    return centroids.distance_m(*_centroids(query, session))


def _centroids(query: Measure, session: Session) -> list[tuple[float, float]]:
    return [bearings.centroid(end, session) for end in (query.one, query.other)]


def _note_same_layer(one: Target, other: Target, reply: Reply) -> None:
    if not (isinstance(one, Selection) and isinstance(other, Selection)):
        return
    if one.layer is other.layer and None in (one.id, other.id):
        message = (
            f"Both refs are of {one.layer.name}, and a feature that is in both is 0 from "
            "itself. The predicate nearest leaves it out."
        )
        reply.note("same_layer", message)


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    return answer_schemas.distance(surface.units) | bearings.schema(surface)


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = list(surface.layers.values())
    target = examples.first(layers, examples.is_point)
    others = [layer.name for layer in layers if layer is not target]
    origin = [*map(refs.to_region, surface.regions), *others, refs.to_feature(target, 1)][0]
    return {"from_ref": origin, "to_ref": target.name}


def matches(query: Measure, surface: Surface, session: Session) -> Matches:
    from shapely import Point

    words = Captions(units := surface.units, session)
    origin, goal = words.name(query.one), words.name(query.other)
    starts, ends = (geometries.features(end, units, session) for end in (query.one, query.other))
    if query.between_centroids:
        one, other = map(Point, _centroids(query, session))
    else:
        one, other = (geometries.together([shape for _, shape in side]) for side in (starts, ends))
    what = "Distance between centroids" if query.between_centroids else "Distance"
    return Matches(
        title=f"{what} from {origin} to {goal}",
        features=geometries.marked(starts, "from"),
        partners=geometries.marked(ends, "to"),
        links=[(one, other)],
        features_label=f"From {origin}",
        others_label=f"To {goal}",
        links_label=f"Distance: {words.length(_distance_m(query, session))}",
        whole_layers=geometries.whole_layers(query.one, query.other),
    )


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    matches=matches,
)
