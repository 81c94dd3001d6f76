"""`spatial_relate`: pairs of features from two layers."""

from geocontract.contract import limits
from geocontract.contract.surface import Units
from geocontract.operations import advice, answer_rows
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Relate
from geocontract.query.rows import Pairs


def plan(call: Planner) -> Relate:
    left, right = (call.selection(f"{s}_layer", f"{s}_among_ref") for s in ("left", "right"))
    return Relate(left, right, call.arguments["predicate"], call.radius_m, call.page)


def answer(query: Relate, reply: Reply) -> Answer:
    found = reply.session.pairs(query)
    page = reply.page_of(rows(query, found, reply.surface.units))
    advice.on_no_geometry(reply, query.left, query.right)
    advice.on_locations(reply, query.left, query.right, query.predicate)
    return {
        "pairs": page,
        **reply.paging(page, found.matched, query.page),
        "matched": min(found.matched, limits.COUNTED_PAIRS),
        "matched_is_exact": found.matched <= limits.COUNTED_PAIRS,
    }


def rows(query: Relate, found: Pairs, units: Units) -> list[Answer]:
    listed = []
    for left, right, metres in found.rows:
        row: Answer = {"left": answer_rows.named(query.left.layer, left)}
        row["right"] = answer_rows.named(query.right.layer, right)
        if metres is not None:
            row[units.distance_name] = answer_rows.distances([metres], units)[0]
        listed.append(row)
    return listed
