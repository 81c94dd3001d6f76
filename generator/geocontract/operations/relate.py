"""`spatial_relate`: pairs of features from two layers."""

from dataclasses import replace
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import limits
from geocontract.contract.predicates import DISTANCE_PREDICATES, NEGATIONS, converse
from geocontract.contract.surface import Surface, Tool, Units
from geocontract.export.matches import Feature, Matches
from geocontract.operations import (
    advice,
    answer_rows,
    answer_schemas,
    captions,
    examples,
    geometries,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import (
    FLAG,
    NAMED,
    PAGING,
    Schema,
    array,
    record,
)
from geocontract.operations.captions import Captions
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Page, Relate
from geocontract.query.rows import Pairs
from geocontract.query.selections import Relation, Selection

_SIDES = {"left_layer": "left_among_ref", "right_layer": "right_among_ref"}
# More would be a blot, and slow to draw.
_MOST_LINKS = 1000


def check(call: Checks) -> None:
    for layer, among in _SIDES.items():
        call.among(among, call.layer(layer))
    if (right := call.layer("right_layer")) and right.geometry == "point":
        call.note_within_point()
    call.note_limit_of_one()
    call.note_radius(call.valid.get("predicate") in DISTANCE_PREDICATES)


def plan(call: Planner) -> Relate:
    left, right = (call.selection(layer, among) for layer, among in _SIDES.items())
    return Relate(left, right, call.arguments["predicate"], call.radius_m, call.page)


def answer(query: Relate, reply: Reply) -> Answer:
    found = reply.session.pairs(query)
    rows = reply.fitted(_rows(query, found, reply.surface.units))
    advice.on_no_geometry(reply, query.left, query.right)
    advice.on_locations(reply, query.left, query.right, query.predicate)
    return {
        "pairs": rows,
        **reply.paging(rows, found.matched, query.page),
        "matched": min(found.matched, limits.COUNTED_PAIRS),
        "matched_is_exact": found.matched <= limits.COUNTED_PAIRS,
    }


def _rows(query: Relate, found: Pairs, units: Units) -> list[Answer]:
    rows = []
    for left, right, metres in found.rows:
        row: Answer = {"left": answer_rows.named(query.left.layer, left)}
        row["right"] = answer_rows.named(query.right.layer, right)
        if metres is not None:
            row[units.distance_name] = answer_rows.distances([metres], units)[0]
        rows.append(row)
    return rows


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    pair = record({"left": NAMED, "right": NAMED}, answer_schemas.distance(surface.units))
    return {"pairs": array(pair), **PAGING, "matched_is_exact": FLAG}


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = examples.layers(tool, surface, "left_layer")
    left = examples.first(layers, examples.is_point)
    others = [layer for layer in layers if layer is not left] or layers
    right = examples.first(others, examples.is_polygon)
    meets = ["intersects"] if right.geometry == "polygon" and right is not left else []
    test = examples.predicate(tool, surface, *meets, "nearest", "dwithin")
    return {"left_layer": left.name, "right_layer": right.name, **test}


def matches(query: Relate, surface: Surface, session: Session) -> Matches:
    words = Captions(units := surface.units, session)
    is_apart = query.predicate in DISTANCE_PREDICATES
    radius_m = query.radius_m if is_apart else None
    lefts, rights = (geometries.features(side, units, session) for side in _candidates(query))
    pairs, matched = [], 0
    # Other pairs meet, and a line between them would pass for a distance.
    if is_apart:
        page = geometries.EVERY_ROW if query.predicate == "nearest" else Page(_MOST_LINKS)
        found = session.pairs(replace(query, page=page))
        pairs, matched = _rows(query, found, units), found.matched
    if query.predicate == "nearest":
        key = units.distance_name
        gaps = {pair["left"]["ref"]: pair[key] for pair in pairs}
        chosen = {pair["right"]["ref"] for pair in pairs}
        lefts = [(row | {key: gaps[row["ref"]]}, s) for row, s in lefts if row["ref"] in gaps]
        # A right feature's closest left one need not be its partner, so it gets no distance.
        rights = [
            ({name: value for name, value in row.items() if name != key}, shape)
            for row, shape in rights
            if row["ref"] in chosen
        ]
    links = _links(pairs[:_MOST_LINKS], lefts, rights)
    first = "the first " if matched > _MOST_LINKS else ""
    return Matches(
        title=captions.heading(_title(query, words)),
        features=geometries.marked(lefts, "left"),
        partners=geometries.marked(rights, "right"),
        radius_m=radius_m,
        radius_label=words.length(radius_m),
        links=links,
        features_label=f"{geometries.counted(query.left, lefts)} (left)",
        others_label=f"{geometries.counted(query.right, rights)} (right)",
        links_label=f"Pairs, by their shortest lines: {first}{len(links):,}",
    )


def _title(query: Relate, words: Captions) -> str:
    left, right = words.name(query.left), words.name(query.right)
    if query.predicate == "nearest":
        return f"{left}, each with the nearest of {right}{words.within(query.radius_m)}"
    return f"{left} {words.predicate(query.predicate, query.radius_m)} {right}"


def _candidates(query: Relate) -> tuple[Selection, Selection]:
    """Each side is selected by the other, since there may be far more pairs than features."""
    if query.predicate == "nearest" and query.radius_m is None:
        return query.left, query.right
    predicate = "dwithin" if query.predicate == "nearest" else query.predicate
    radius_m = query.radius_m if predicate == "dwithin" else None
    return (
        replace(query.left, relation=Relation(predicate, query.right, radius_m)),
        replace(query.right, relation=Relation(converse(predicate), query.left, radius_m)),
    )


def _links(
    pairs: list[Answer], lefts: list[Feature], rights: list[Feature]
) -> list[tuple[Any, Any]]:
    starts, ends = geometries.grouped(lefts, "ref"), geometries.grouped(rights, "ref")
    return [
        (starts[left], ends[right])
        for pair in pairs
        # The data may have changed since the pairs were found.
        if (left := pair["left"]["ref"]) in starts and (right := pair["right"]["ref"]) in ends
    ]


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    matches=matches,
    without_predicates=tuple(NEGATIONS),
)
