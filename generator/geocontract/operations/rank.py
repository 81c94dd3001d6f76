"""`spatial_rank`: one number for each feature, such as a rate or a distance, in order."""

from typing import Any

from geocontract.contract import wording
from geocontract.contract.figures import COMBINING, EXACT, STATS
from geocontract.contract.layers import Layer
from geocontract.errors import rejection
from geocontract.operations import advice, answer_rows, totals
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query import precision
from geocontract.query.queries import Rank
from geocontract.query.rows import Ranked
from geocontract.query.selections import Figure, Ranking, Selection, Shape

_ONE_AT_A_TIME = "Find the rows with one value first, and give that result_ref here."


def plan(call: Planner) -> Rank:
    arguments, rows = call.arguments, call.selection()
    figures = [
        _figure(call, f"figures[{at}]", each, rows.layer)
        for at, each in enumerate(arguments["figures"])
    ]
    ranking = Ranking(
        selection=rows,
        figures=tuple(figures),
        merge_by=rows.layer.fields.get(arguments.get("merge_by", "")),
        combine=arguments.get("combine"),
        keep=call.keep,
        distance_unit_m=call.surface.units.metres,
        scale=arguments.get("scale"),
        descending=arguments["order"] == "highest",
        top=call.top,
    )
    return Rank(ranking, call.page)


def _figure(call: Planner, path: str, figure: dict[str, Any], layer: Layer) -> Figure:
    target = call.place(f"{path}.ref", figure["ref"]) if "ref" in figure else None
    if isinstance(target, Shape) and figure["stat"] in ("count", *STATS):
        message = "This ref is a shape, with no features to count or total. Give a layer's."
        raise rejection(f"{path}.ref", "unknown_ref", message)
    radius_m = call.metres(figure.get(call.surface.units.radius_name))
    predicate = figure.get("predicate", "intersects")
    if radius_m is not None and predicate != "nearest":
        predicate = "intersects"
    field = (target.layer if isinstance(target, Selection) else layer).fields.get(
        figure.get("field", "")
    )
    return Figure(figure["stat"], target, field, predicate, radius_m, figure.get("whole", False))


def answer(query: Rank, reply: Reply) -> Answer:
    ranking, found = query.ranking, reply.session.ranked(query)
    for at in found.caveats.mixed:
        path = f"figures[{at}].ref" if ranking.figures[at].target else "among_ref"
        raise totals.mixed(path, _source(ranking, at), _ONE_AT_A_TIME, reply)
    page = reply.page_of(rows(ranking, found))
    _notes(ranking, found, page, reply)
    reply.result = Selection(ranking.selection.layer, ranking=ranking)
    paging = reply.paging(page, found.matched, query.page)
    advice.on_order(reply, paging, ranking.top, is_tie=found.is_tie)
    return {"rows": page, "overall": _overall(ranking, found), **paging}


def rows(ranking: Ranking, found: Ranked) -> list[Answer]:
    listed = []
    for each in found.rows:
        if ranking.merge_by:
            row = {"group": answer_rows.plain(each.name[0])}
        else:
            row = answer_rows.named(ranking.selection.layer, each.name)
        figures = zip(each.figures, ranking.figures, strict=True)
        row["value"] = answer_rows.number(each.number, _is_integer(ranking))
        row["figures"] = [answer_rows.number(n, figure.is_integer) for n, figure in figures]
        listed.append(row)
    return listed


def _overall(ranking: Ranking, found: Ranked) -> Answer:
    is_ratio, meaningless = ranking.combine == "ratio", set[str]()
    if is_ratio:
        meaningless.add("sum")
    if not all(map(_adds_up, ranking.figures)):
        meaningless |= {"sum", "ratio"}
    if found.caveats.mixed_overall:
        meaningless |= {*COMBINING, "ratio"}
    digits = precision.RATIO_DIGITS if is_ratio else precision.SUM_DIGITS
    whole = EXACT if _is_integer(ranking) else ()
    overall = {
        name: None if name in meaningless else answer_rows.number(value, name in whole, digits)
        for name, value in found.overall.items()
    }
    return overall | {"count": found.overall["count"]}


def _adds_up(figure: Figure) -> bool:
    is_total = figure.stat == "sum" or figure.stat not in STATS
    return is_total and (figure.field is None or figure.field.additive)


def _is_integer(ranking: Ranking) -> bool:
    return ranking.combine != "ratio" and all(figure.is_integer for figure in ranking.figures)


def _source(ranking: Ranking, at: int) -> Selection:
    """The features whose field a figure reads."""
    target = ranking.figures[at].target
    return target if isinstance(target, Selection) else ranking.selection


def _notes(ranking: Ranking, found: Ranked, page: list[Answer], reply: Reply) -> None:
    sources = [_source(ranking, at) for at in range(len(ranking.figures))]
    separated = next((each for each in sources if each.layer.separate_by), ranking.selection)
    totals.note(found.caveats, [figure.field for figure in ranking.figures], separated, reply)
    for at, figure in enumerate(ranking.figures):
        if figure.target:
            advice.on_no_geometry(reply, ranking.selection, sources[at])
            advice.on_figure_locations(reply, ranking.selection, figure)
        is_statistic = figure.target and figure.field and sources[at].layer.located_by
        if is_statistic and figure.stat == "sum" and any(row["figures"][at] == 0 for row in page):
            message = f"A sum of 0 may mean that {sources[at].layer.name} has no row there."
            reply.note("zero_sum", f"{message} The stat count tells.")
    if found.unmerged and ranking.merge_by:
        features = wording.count(found.unmerged, found.unmerged, "feature")
        reply.note("no_merge_value", f"Left out, with no {ranking.merge_by.name}: {features}.")
    if found.counted_twice:
        message = "Some features count in several rows, so do not add the rows up."
        reply.note("counted_twice", f"{message} The predicate centre counts each once.")
    if page and not ranking.merge_by:
        advice.on_shared_label(reply, ranking.selection, page[0]["label"])
