"""Notes that several operations give."""

from dataclasses import replace
from typing import Any

from geocontract.contract import wording
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed
from geocontract.operations.reply import Reply
from geocontract.query.selections import AnyOf, Condition, Figure, Selection, Target, goes_by_key

# Each value of an `in` that is tried with `matches` may cost a pass over the layer.
_MOST_NEAR_MISSES = 10


def on_no_geometry(reply: Reply, *selections: Selection) -> None:
    for name, layer in {each.layer.name: each.layer for each in selections}.items():
        if (count := reply.session.unlocated(layer)) is None:
            reply.note("no_geometry", f"Any rows of {name} with no geometry were skipped.")
        elif count:
            message = f"Rows with no geometry were skipped; {name} has {count} in all."
            reply.note("no_geometry", message)


def on_locations(reply: Reply, one: Target, other: Target, predicate: str) -> None:
    """Warn if the comparison uses the made-up position of a row that is located by a code."""
    if isinstance(one, Selection) and goes_by_key(one, predicate, other):
        return
    for rows in (one, other):
        if isinstance(rows, Selection):
            _note_stand_in(reply, rows.layer)


def _note_stand_in(reply: Reply, layer: Layer) -> None:
    if located := layer.located_by:
        by = located.layer if located.layer in reply.surface.layers else "another layer"
        message = (
            f"The rows of {layer.name} have no position of their own. Each stands at one "
            f"point inside its feature of {by}, so this is exact only for zones made of those."
        )
        reply.note("approximate_location", message)


def on_figure_locations(reply: Reply, zones: Target, figure: Figure) -> None:
    """Members are found by the features that locate them, and so are zones that have no radius."""
    assert figure.target
    if figure.stat in ("distance", "covered"):
        on_locations(reply, zones, figure.target, "nearest")
    elif figure.test in ("dwithin", "nearest") and isinstance(zones, Selection):
        _note_stand_in(reply, zones.layer)


def on_earlier_locations(reply: Reply, result: Selection) -> None:
    """An answer that builds on an approximate one is approximate too."""
    for step in result.lineage().values():
        if step.relation:
            on_locations(reply, step, step.relation.target, step.relation.predicate)
        if (ranking := step.ranking) and (ranking.keep or ranking.top):
            for figure in (each for each in ranking.figures if each.target):
                on_figure_locations(reply, step, figure)


def on_order(reply: Reply, paging: dict[str, Any], top: int | None, *, is_tie: bool) -> None:
    """For an answer whose rows are in an order that the call chose."""
    if is_tie:
        reply.note("tie", "top cuts between rows that are equal, and keeps the lowest ids.")
    if top is None and paging["truncated"] and "top" in reply.tool.arguments.members:
        message = f"result_ref stands for all {paging['matched']}. For only the first, give top."
        reply.note("ref_is_all", message)


def on_shared_label(reply: Reply, features: Selection, label: Any) -> None:
    """Ranking the blocks of streets is a plausible and wrong answer about streets."""
    layer, rank = features.layer, reply.surface.offering("rank")
    if not (rank and "merge_by" in rank.arguments.members and layer.label and label):
        return
    if layer.name not in rank.arguments.members["layer"].enum:
        return
    namesakes = Selection(layer, where=(Condition(layer.fields[layer.label], "eq", label),))
    if (count := reply.count(namesakes)) > 1:
        message = (
            f"{count} features of {layer.name} share the first row's {layer.label}, and each has "
            f"its own row. To count them as one, use {rank.name} with merge_by {layer.label}."
        )
        reply.note("shared_label", message)


def on_near_miss(reply: Reply, selection: Selection) -> None:
    """Say so if a text filter that found nothing would have found something with `matches`."""
    for index, test in enumerate(selection.where):
        for condition in test.conditions if isinstance(test, AnyOf) else [test]:
            field = condition.field
            if field.type != "string" or field.values or condition.op not in ("eq", "in"):
                continue
            texts = [condition.value] if condition.op == "eq" else condition.value
            # Empty text is a part of every value, so it would always seem a near miss.
            for text in list(dict.fromkeys(filter(None, texts)))[:_MOST_NEAR_MISSES]:
                where = list(selection.where)
                where[index] = Condition(field, "matches", text)
                try:
                    found = reply.session.exists(replace(selection, where=tuple(where)))
                except CallFailed:
                    return  # Advice is not worth losing the answer for.
                if found:
                    which = "that" if len(texts) == 1 else wording.echo(wording.literal(text))
                    message = f"No {field.name} is exactly {which}, but op matches finds some."
                    reply.note("try_matches", message)
                    return
