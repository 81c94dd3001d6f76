"""`spatial_rank`: one number for each feature, such as a rate or a distance, in order."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from geocontract.contract import wording
from geocontract.contract.layers import Layer
from geocontract.declarations.checks import check_figure
from geocontract.operations import (
    advice,
    answer_rows,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Page, Rank
from geocontract.query.rows import Figures
from geocontract.query.selections import (
    Condition,
    Figure,
    Ranking,
    Selection,
)
from geocontract.validation.verdict import Verdict

if TYPE_CHECKING:
    from geocontract.backends.ranking import Ranked


def plan(call: Planner) -> Rank:
    arguments, rows = call.arguments, call.selection()
    figures = [
        _figure(call, f"figures[{at}]", each, rows.layer)
        for at, each in enumerate(arguments["figures"])
    ]
    keep = arguments.get("keep")
    ranking = Ranking(
        selection=rows,
        figures=tuple(figures),
        merge_by=rows.layer.fields.get(arguments.get("merge_by", "")),
        combine=arguments.get("combine"),
        keep=keep and (keep["op"], float(keep["value"])),
        distance_unit_m=call.surface.units.metres,
    )
    return Rank(ranking, call.page, arguments["order"] == "highest")


def _figure(call: Planner, path: str, figure: dict[str, Any], layer: Layer) -> Figure:
    target = call.place(f"{path}.ref", figure["ref"]) if "ref" in figure else None
    source = target.layer if isinstance(target, Selection) else layer
    if isinstance(target, Selection):
        # Only now is the layer of an earlier result known.
        verdict = Verdict()
        check_figure(path, figure, layer, source, call.tool, call.surface, verdict)
        verdict.raise_if_rejected()
    radius_m = call.metres(figure.get(call.surface.units.radius_name))
    predicate = figure.get("predicate") if radius_m is None else None
    field = source.fields.get(figure.get("field", ""))
    return Figure(figure["stat"], target, field, predicate or "intersects", radius_m)


def answer(query: Rank, reply: Reply) -> Answer:
    ranking = query.ranking
    found = reply.session.figures(ranking)
    ranked = _ranked(query, found)
    rows = reply.fitted(_rows(ranking, found, ranked, query.page))
    _notes(ranking, found, reply)
    for at, figure in enumerate(ranking.figures):
        if figure.stat == "sum" and any(row["figures"][at] == 0 for row in rows):
            _note_zero_sum(figure, reply)
    if rows and not ranking.merge_by:
        advice.on_shared_label(reply, ranking.selection, rows[0]["label"])
    reply.result = _kept(ranking)
    whole = ("count", "sum", "min", "max") if _is_whole(ranking) else ("count",)
    overall = {name: answer_rows.number(n, name in whole) for name, n in ranked.overall().items()}
    return {"rows": rows, "overall": overall, **reply.paging(rows, len(ranked.order), query.page)}


def _ranked(query: Rank, found: Figures) -> "Ranked":
    from geocontract.backends.ranking import Ranked

    return Ranked(query.ranking, found, descending=query.descending)


def _rows(ranking: Ranking, found: Figures, ranked: "Ranked", page: Page) -> list[Answer]:
    rows = []
    for at in ranked.order[page.offset : page.end].tolist():
        if ranking.merge_by:
            row = {"group": answer_rows.plain(found.keys[at])}
        else:
            row = answer_rows.named(ranking.selection.layer, (found.keys[at], found.labels[at]))
        figures = zip(ranked.figures, ranking.figures, strict=True)
        row["value"] = answer_rows.number(ranked.numbers[at], _is_whole(ranking))
        row["figures"] = [answer_rows.number(column[at], f.is_whole) for column, f in figures]
        rows.append(row)
    return rows


def _is_whole(ranking: Ranking) -> bool:
    return ranking.combine != "ratio" and all(figure.is_whole for figure in ranking.figures)


def _kept(ranking: Ranking) -> Selection:
    """Without `keep` the figures decide nothing, so a later call need not work them out again."""
    rows = ranking.selection
    if ranking.keep:
        return Selection(rows.layer, ranking=ranking)
    if ranking.merge_by:
        return replace(rows, where=(Condition(ranking.merge_by, "is_null", False),))
    return rows


def _notes(ranking: Ranking, found: Figures, reply: Reply) -> None:
    for figure in ranking.figures:
        if figure.target:
            sides = [
                side for side in (ranking.selection, figure.target) if isinstance(side, Selection)
            ]
            advice.on_no_geometry(reply, *sides)
            advice.on_locations(reply, ranking.selection, figure.target, figure.test)
    if found.unmerged and ranking.merge_by:
        features = wording.count(found.unmerged, found.unmerged, "feature")
        reply.note("no_merge_value", f"Left out, with no {ranking.merge_by.name}: {features}.")
    if found.counted_twice:
        message = "Some features count in several rows, so the rows do not add up."
        reply.note("counted_twice", f"{message} The predicate centre counts each once.")


def _note_zero_sum(figure: Figure, reply: Reply) -> None:
    """In a table of statistics, a zone with no figure is not a zone with none of the thing."""
    field, target = figure.field, figure.target
    if field and isinstance(target, Selection) and (target.layer.located_by or field.nulls):
        message = f"A sum of 0 may mean that no {field.name} is known there."
        reply.note("zero_sum", f"{message} The stat max gives null for such rows.")
