"""`spatial_measure`: the distance between two refs."""

from geocontract.backends.protocol import Session
from geocontract.contract.predicates import BEARING
from geocontract.operations import advice, answer_rows, bearings
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Measure
from geocontract.query.selections import Selection, Target

# A centroid reads every shape, which would slow a distance that the index finds at once.
_MOST_CENTRED = 20_000


def plan(call: Planner) -> Measure:
    ends = ("from_ref", "to_ref")
    one, other = (call.place(name, call.arguments[name], may_be_empty=False) for name in ends)
    return Measure(one, other, call.arguments["rule"] == "centroid")


def answer(query: Measure, reply: Reply) -> Answer:
    metres, units = distance_m(query, reply.session), reply.surface.units
    if not metres and not query.between_centroids:
        _note_same_layer(query.one, query.other, reply)
    advice.on_locations(reply, query.one, query.other, "nearest")
    distance = answer_rows.distances([metres], units)[0]
    return {units.distance_name: distance, BEARING: _bearing(query, reply)}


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
    origin, end = ends(query, reply.session)
    return bearings.from_origin(origin, [end])[0]


def distance_m(query: Measure, session: Session) -> float:
    if not query.between_centroids:
        return session.distance_m(query.one, query.other)
    from geocontract.backends import centroids

    return centroids.distance_m(*ends(query, session))


def ends(query: Measure, session: Session) -> list[tuple[float, float]]:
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
