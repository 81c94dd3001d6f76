"""`spatial_summarise`: counts and totals, overall, by a field or per zone."""

from dataclasses import replace

from geocontract.operations import advice, answer_rows, totals
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query.rows import Group, Summary
from geocontract.query.selections import Figure, Metric, Selection, Shape, Summarise

_CUTTING = ("intersects", "dwithin", "crosses", "overlaps", "contains")
# Of more features some are all but sure to be cut, and to find out would be slow.
_MOST_TESTED = 1000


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
        limit=call.page.limit,
        offset=call.page.offset,
        date_part=arguments.get("date_part"),
        order=arguments.get("order", "value" if "date_part" in arguments else "highest"),
        whole=arguments.get("whole", False),
        keep=call.keep,
    )


def answer(query: Summarise, reply: Reply) -> Answer:
    found, selection, zones = reply.session.summary(query), query.selection, query.zones
    if found.caveats.mixed:
        raise totals.mixed(
            "where", selection, "Filter to one value, or group by that field.", reply
        )
    page = reply.page_of(groups(query, found))
    totals.note(found.caveats, [metric.field for metric in query.metrics], selection, reply)
    if zones is not None or any(metric.field.is_size for metric in query.metrics):
        advice.on_no_geometry(reply, selection)
    if zones is not None:
        advice.on_figure_locations(
            reply, zones, Figure("count", selection, radius_m=query.radius_m)
        )
    elif found.overall.count and any(metric.stat == "sum" for metric in query.metrics):
        _note_whole_features(selection, found.overall.count, reply)
    if isinstance(zones, Selection) and zones.layer is selection.layer:
        message = "A zone does not count itself, only the others that it reaches."
        reply.note("same_layer", f"{message} For the zones' own figures, give among_ref.")
    if isinstance(zones, Selection) and found.matched > 1 and page:
        advice.on_shared_label(reply, zones, page[0]["zone"]["label"])
    if query.date_part and query.order == "lowest":
        reply.note("empty_periods", "Periods with no features are left out, so some may have 0.")
    if not found.overall.count and not query.keep:
        advice.on_near_miss(reply, selection)
    if isinstance(zones, Shape):
        reply.result = replace(zones, summary=query)
    elif zones:
        reply.result = Selection(zones.layer, summary=query)
    body = {"groups": page, "overall": _figures(query, found.overall)}
    body |= reply.paging(page, found.matched, query.page)
    return body if zones or query.group_by else body | {"matched": found.overall.count}


def groups(query: Summarise, found: Summary) -> list[Answer]:
    return [_keys(query, group) | _figures(query, group) for group in found.groups]


def _note_whole_features(selection: Selection, count: int, reply: Reply) -> None:
    """A sum among the result of a spatial query looks like the sum within its region."""
    step: Selection | None = selection
    while step and not (step.relation and step.relation.predicate in _CUTTING):
        step = step.among
    if not (step and step.relation and "per_ref" in reply.tool.arguments.members):
        return
    layer, region, radius_m = selection.layer, step.relation.target, step.relation.radius_m
    shapes = reply.surface.layers[layer.located_by.layer] if layer.located_by else layer
    if shapes.kind == "point" or not (radius_m or region.kind == "polygon"):
        return
    if count > _MOST_TESTED or reply.session.cuts(region, selection, radius_m):
        message = "This adds up whole features, even where they reach outside the region."
        reply.note("whole_features", f"{message} For only the part inside, give it as per_ref.")


def _keys(query: Summarise, group: Group) -> Answer:
    row: Answer = {}
    if isinstance(zones := query.zones, Shape):
        row["zone"] = {"ref": zones.ref, "label": zones.name}
    elif zones and group.zone:
        row["zone"] = answer_rows.named(zones.layer, group.zone)
    if query.group_by:
        row["value"] = answer_rows.plain(group.value)
    return row


def _figures(query: Summarise, group: Group) -> Answer:
    metrics = zip(query.metrics, group.metrics, strict=True)
    return {"count": group.count} | {m.name: answer_rows.figure(n, m) for m, n in metrics}
