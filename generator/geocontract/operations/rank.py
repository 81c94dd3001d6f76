"""`spatial_rank`: one number for each feature, such as a rate or a distance, in order."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from geocontract.backends.protocol import Session
from geocontract.contract import wording
from geocontract.contract.layers import Layer, Region
from geocontract.contract.surface import Surface, Tool
from geocontract.export.matches import Matches
from geocontract.operations import (
    advice,
    answer_rows,
    examples,
    geometries,
)
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import (
    COUNT,
    PAGING,
    RESULT_REF,
    TEXT,
    Schema,
    array,
    record,
)
from geocontract.operations.captions import Captions
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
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
from geocontract.validation import fields
from geocontract.validation.verdict import Verdict

if TYPE_CHECKING:
    from geocontract.backends.ranking import Ranked

_OF_A_FIELD = ("sum", "mean", "median", "min", "max")
# The keys that a figure must have, by its stat, and those that it may have besides.
_KEYS = {
    "own": ({"field"}, set[str]()),
    "count": ({"ref"}, {"predicate", "radius"}),
    **dict.fromkeys(_OF_A_FIELD, ({"ref", "field"}, {"predicate", "radius"})),
    "distance": ({"ref"}, {"radius"}),
    "covered": ({"ref"}, {"radius"}),
}
_OVERALL = ("count", *_OF_A_FIELD)


def check(call: Checks) -> None:
    layer, verdict, figures = call.selection(), call.verdict, call.entries("figures")
    if layer and "merge_by" in call.sent:
        call.field("merge_by", call.sent["merge_by"], layer, fields.groupable(layer))
    for path, figure in figures:
        if verdict.is_valid(f"{path}.stat"):
            _check_keys(call, path, figure)
        text = figure.get("ref") if verdict.is_valid(f"{path}.ref") else None
        measured = figure.get("stat") == "distance" or call.surface.units.radius_name in figure
        other = call.place(f"{path}.ref", text, layer, measured=measured)
        if layer and verdict.is_valid(f"{path}.stat"):
            _check_figure(path, figure, layer, other, call.tool, call.surface, verdict)
    if len(figures) == 2 and "combine" not in call.sent:
        verdict.reject("combine", "rule", "This is required with two figures.")
    if len(figures) == 1 and "combine" in call.sent:
        verdict.reject("combine", "rule", "This must be left out unless there are two figures.")


def _check_keys(call: Checks, path: str, figure: dict[str, Any]) -> None:
    stat, radius = figure["stat"], call.surface.units.radius_name
    required, optional = _KEYS[stat]
    for key, name in {
        "ref": "ref",
        "field": "field",
        "predicate": "predicate",
        "radius": radius,
    }.items():
        if key in required and name not in figure:
            call.verdict.reject(f"{path}.{name}", "rule", f"This is required when stat is {stat}.")
        elif name in figure and key not in required | optional:
            message = f"This must be left out when stat is {stat}."
            call.verdict.reject(f"{path}.{name}", "rule", message)
    if "predicate" in figure and radius in figure:
        call.verdict.note("unused_predicate", f"{path}: the radius takes the predicate's place.")


def _check_figure(
    path: str,
    figure: dict[str, Any],
    layer: Layer,
    other: Layer | Region | None,
    tool: Tool,
    surface: Surface,
    verdict: Verdict,
) -> None:
    """`other` is what its ref stands for, or None while that is not known."""
    stat, radius = figure["stat"], surface.units.radius_name
    source = layer if stat == "own" else other
    if isinstance(other, Region) and stat in _OVERALL:
        message = "A saved region has no features to count or total. Give a layer or a result_ref."
        verdict.reject(f"{path}.ref", "unknown_ref", message)
    elif isinstance(source, Layer) and "field" in figure:
        # A ref may name any layer, but only the tool's own layers give up their fields.
        usable = (
            fields.numeric(source) if source.name in tool.arguments.members["layer"].enum else {}
        )
        fields.named(figure["field"], f"{path}.field", source, usable, verdict)
    kind = other.geometry["type"].lower() if isinstance(other, Region) else other and other.geometry
    if stat == "covered" and layer.size is None:
        message = f"The points of {layer.name} have no area or length. Give count or distance."
        verdict.reject(f"{path}.stat", "not_in_enum", message)
    elif stat == "covered" and kind and not kind.endswith("polygon") and radius not in figure:
        message = "This is required when stat is covered and ref is not polygons."
        verdict.reject(f"{path}.{radius}", "rule", message)
    elif stat in _OVERALL and radius not in figure:
        needs_area = kind == "point" or figure.get("predicate", "intersects") != "intersects"
        if needs_area:
            advice.on_no_radius(path, layer, surface, verdict)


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
        _check_figure(path, figure, layer, source, call.tool, call.surface, verdict)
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


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    number = {"type": ["number", "null"]}
    row = record(
        {"value": number, "figures": array(number)}, {"ref": TEXT, "label": {}, "group": {}}
    )
    overall = record({"count": COUNT} | dict.fromkeys(_OF_A_FIELD, number), {"ratio": number})
    return {"rows": array(row), "overall": overall, **PAGING, **RESULT_REF}


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = examples.layers(tool, surface)
    if (pair := examples.zoned(layers)) and (area := pair[1].size):
        figures = [{"stat": "count", "ref": pair[0].name}, {"stat": "own", "field": area.name}]
        if "combine" in tool.arguments.members:
            return {"layer": pair[1].name, "figures": figures, "combine": "ratio"}
    return {"layer": layers[0].name, "figures": [{"stat": "distance", "ref": layers[-1].name}]}


def matches(query: Rank, surface: Surface, session: Session) -> Matches:
    """Every kept row, as the answer has it, with its shape."""
    ranking, words = query.ranking, Captions(surface.units, session)
    found = session.figures(ranking)
    rows = _rows(ranking, found, _ranked(query, found), geometries.EVERY_ROW)
    key, column = ("group", ranking.merge_by.name) if ranking.merge_by else ("ref", "ref")
    shapes = geometries.grouped(
        geometries.features(ranking.selection, words.units, session), column
    )
    figure = next((each for each in ranking.figures if each.target), ranking.figures[0])
    drawn = geometries.shaded(
        [(row, shapes.get(row[key])) for row in rows],
        [row["value"] for row in rows],
        of=_kept(ranking) if ranking.keep else ranking.selection,
        beside=figure.target,
        title=words.kept(ranking),
        legend=words.number(ranking),
        words=words,
    )
    radius_m = figure.radius_m if figure.stat == "covered" else None
    label = words.length(radius_m)
    return replace(drawn, lowest_first=not query.descending, radius_m=radius_m, radius_label=label)


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    matches=matches,
)
