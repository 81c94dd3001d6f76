"""`spatial_summarise`: counts and totals, overall, by a field or per zone."""

from dataclasses import replace

from geocontract.contract.layers import Field
from geocontract.operations import advice, answer_rows
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.query import precision
from geocontract.query.queries import Metric, Summarise
from geocontract.query.rows import Group
from geocontract.query.selections import Selection, Shape

_LARGE_BESIDE_RADIUS = 0.5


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
    )


def answer(query: Summarise, reply: Reply) -> Answer:
    size = next((metric.field for metric in query.metrics if metric.field.is_size), None)
    takes_whole = size is not None and query.zones is not None and query.radius_m is not None
    # The largest feature tells whether taking them whole matters.
    largest = [Metric("max", size)] if size and takes_whole else []
    found = reply.session.summary(replace(query, metrics=(*query.metrics, *largest)))
    rows = reply.fitted([_keys(query, group) | _figures(query, group) for group in found.groups])
    if query.zones is not None or size:
        advice.on_no_geometry(reply, query.selection)
    if query.zones is not None:
        test = "intersects" if query.radius_m is None else "dwithin"
        advice.on_locations(reply, query.selection, query.zones, test)
    if isinstance(query.zones, Selection) and found.matched > 1 and rows:
        advice.on_shared_label(reply, query.zones, rows[0]["zone"]["label"])
    if size and takes_whole and found.overall.count:
        _note_whole_features(query, size, found.overall.metrics[-1], reply)
    if query.date_part and query.order == "lowest":
        reply.note("empty_periods", "Periods with no features are left out, so some may have 0.")
    if not found.overall.count:
        advice.on_near_miss(reply, query.selection)
    body = {"groups": rows, "overall": _figures(query, found.overall)}
    return body | reply.paging(rows, found.matched, query.page)


def _note_whole_features(query: Summarise, size: Field, largest: float, reply: Reply) -> None:
    is_area = query.selection.layer.geometry == "polygon"
    across_m = ((largest or 0) * precision.measure_scale(size)[0]) ** (0.5 if is_area else 1)
    if across_m > (query.radius_m or 0) * _LARGE_BESIDE_RADIUS:
        message = f"With a radius, {size.name} counts each feature whole, and some are large."
        if rank := reply.surface.offering("rank"):
            message += f" For only the part within the radius, use {rank.name} with stat covered."
        reply.note("whole_features", message)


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
    metrics = zip(query.metrics, group.metrics, strict=False)
    return {"count": group.count} | {m.name: answer_rows.figure(n, m.field) for m, n in metrics}
