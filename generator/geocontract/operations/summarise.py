"""`spatial_summarise`: counts and totals, overall, by a field or per zone."""

from dataclasses import replace
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import refs
from geocontract.contract.surface import Surface, Tool, Units
from geocontract.export.matches import Matches
from geocontract.operations import answer_rows, captions, examples, geometries
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import COUNT, COUNTS, NAMED, Schema, array, record
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.queries import Metric, Summarise
from geocontract.query.rows import Group
from geocontract.query.selections import Relation, Shape
from geocontract.validation import fields


def check(call: Checks) -> None:
    if layer := call.selection():
        if "group_by" in call.sent:
            call.field("group_by", call.sent["group_by"], layer, fields.groupable(layer))
        for path, metric in call.entries("metrics"):
            adds = metric.get("stat") in ("sum", "mean")
            usable = {n: f for n, f in fields.measurable(layer).items() if f.numeric or not adds}
            call.field(f"{path}.field", metric.get("field"), layer, usable)
    call.place("per_ref", call.valid.get("per_ref"), layer, measured=call.radius is not None)
    call.note_limit_of_one()
    call.note_radius(
        "per_ref" in call.sent, "The radius was not used; it applies only with per_ref."
    )


def plan(call: Planner) -> Summarise:
    arguments, selection = call.arguments, call.selection()
    named = selection.layer.fields
    metrics = [Metric(m["stat"], named[m["field"]]) for m in arguments.get("metrics", ())]
    return Summarise(
        selection=selection,
        group_by=named.get(arguments.get("group_by", "")),
        zones=call.place("per_ref", arguments["per_ref"]) if "per_ref" in arguments else None,
        radius_m=call.radius_m,
        metrics=tuple(dict.fromkeys(metrics)),
        limit=arguments["limit"],
    )


def answer(query: Summarise, reply: Reply) -> Answer:
    found = reply.session.summary(query)
    rows = reply.fitted([_keys(query, group) | _figures(query, group) for group in found.groups])
    if query.zones is not None or any(metric.field.is_size for metric in query.metrics):
        reply.note_no_geometry(query.selection)
    if not found.overall.count:
        reply.note_near_miss(query.selection)
    return {
        "groups": rows,
        "overall": _figures(query, found.overall),
        "returned": len(rows),
        "matched": found.matched,
        "truncated": len(rows) < found.matched,
    }


def _keys(query: Summarise, group: Group) -> Answer:
    row: Answer = {}
    if isinstance(zones := query.zones, Shape):
        row["zone"] = {"ref": refs.to_region(zones.name), "label": zones.name}
    elif zones and group.zone:
        row["zone"] = answer_rows.named(zones.layer, group.zone)
    if query.group_by:
        row["value"] = answer_rows.plain(group.value)
    return row


def _figures(query: Summarise, group: Group) -> Answer:
    metrics = zip(query.metrics, group.metrics, strict=True)
    return {"count": group.count} | {m.name: answer_rows.figure(n, m.field) for m, n in metrics}


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    group = record({"count": COUNT}, {"zone": NAMED, "value": {}})
    return {"groups": array(group), "overall": record({"count": COUNT}), **COUNTS}


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layer = examples.first(examples.layers(tool, surface), examples.coded)
    call: dict[str, Any] = {"layer": layer.name}
    if coded := examples.coded(layer):
        call["group_by"] = coded[0]
    if numeric := [name for name, f in fields.measurable(layer).items() if f.numeric and f.unit]:
        call["metrics"] = [{"stat": "mean", "field": numeric[-1]}]
    return call


def matches(query: Summarise, units: Units, session: Session) -> Matches:
    selection = query.selection
    title = f"Summary of {captions.selection(selection, units)}"
    if query.zones:
        predicate = "intersects" if query.radius_m is None else "dwithin"
        selection = replace(selection, relation=Relation(predicate, query.zones, query.radius_m))
        test = (
            "in" if query.radius_m is None else captions.predicate(predicate, query.radius_m, units)
        )
        title += f" {test} {captions.name(query.zones)}"
    title += f" by {query.group_by.name}" if query.group_by else ""
    return geometries.selected(selection, title, units, session)


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    matches=matches,
    option_meant=fields.option_meant,
    omitted_with={"$radius": "per_ref"},
)
