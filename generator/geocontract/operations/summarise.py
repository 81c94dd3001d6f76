"""`spatial_summarise`: counts and totals, overall, by a field or per zone."""

from dataclasses import replace
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import refs, wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.surface import Surface, Tool
from geocontract.export.matches import Matches
from geocontract.operations import advice, answer_rows, captions, examples, geometries
from geocontract.operations.answer_rows import Answer
from geocontract.operations.answer_schemas import (
    COUNT,
    COUNTS,
    NAMED,
    OPEN,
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
from geocontract.query import precision
from geocontract.query.queries import Metric, Summarise
from geocontract.query.rows import Group
from geocontract.query.selections import Relation, Selection, Shape, Target
from geocontract.validation import fields

DATE_PARTS = ("year", "month", "day", "month_of_year", "weekday", "hour")
_LARGE_BESIDE_RADIUS = 0.5


def check(call: Checks) -> None:
    if layer := call.selection():
        key = None
        if "group_by" in call.sent:
            key = call.field("group_by", call.sent["group_by"], layer, fields.groupable(layer))
        if "date_part" in call.valid:
            _check_date_part(call, key, layer)
        for path, metric in call.entries("metrics"):
            orders = metric.get("stat") not in ("sum", "mean", "median")
            usable = fields.measurable(layer) if orders else fields.numeric(layer)
            call.field(f"{path}.field", metric.get("field"), layer, usable)
    has_radius = call.radius is not None
    zones = call.place("per_ref", call.valid.get("per_ref"), layer, measured=has_radius)
    if layer and layer.geometry == "point" and isinstance(zones, Layer) and not has_radius:
        advice.on_no_radius("per_ref", zones, call.surface, call.verdict)
    call.note_limit_of_one()
    call.note_radius(
        "per_ref" in call.sent, "The radius was not used; it applies only with per_ref."
    )


def _check_date_part(call: Checks, key: Field | None, layer: Layer) -> None:
    if key and key.type == "date" and call.valid["date_part"] == "hour":
        message = f"{key.name} is a date, with no hour. Give another part."
        call.verdict.reject("date_part", "not_in_enum", message)
    elif not (key and key.temporal) and not call.verdict.rejects("group_by"):
        dates = [name for name, field in layer.fields.items() if field.temporal]
        advised = (
            f"Give {wording.choices(dates)} as group_by" if dates else f"{layer.name} has none"
        )
        call.verdict.reject("date_part", "rule", f"This needs a date to group by. {advised}.")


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
    if _pages(reply.surface):
        return body | reply.paging(rows, found.matched, query.page)
    counts = {"returned": len(rows), "matched": found.matched}
    return body | counts | {"truncated": len(rows) < found.matched}


def _pages(surface: Surface) -> bool:
    return surface.format >= 2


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
        row["zone"] = {"ref": refs.to_region(zones.name), "label": zones.name}
    elif zones and group.zone:
        row["zone"] = answer_rows.named(zones.layer, group.zone)
    if query.group_by:
        row["value"] = answer_rows.plain(group.value)
    return row


def _figures(query: Summarise, group: Group) -> Answer:
    metrics = zip(query.metrics, group.metrics, strict=False)
    return {"count": group.count} | {m.name: answer_rows.figure(n, m.field) for m, n in metrics}


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    group = record({"count": COUNT}, {"zone": NAMED, "value": {}}) | OPEN
    paging = PAGING if _pages(surface) else COUNTS
    return {"groups": array(group), "overall": record({"count": COUNT}) | OPEN, **paging}


def example(tool: Tool, surface: Surface) -> dict[str, Any]:
    layers = examples.layers(tool, surface)
    if (
        surface.format >= 2
        and "per_ref" in tool.arguments.members
        and (pair := examples.zoned(layers))
    ):
        return {"layer": pair[0].name, "per_ref": pair[1].name}
    layer = examples.first(layers, examples.coded)
    call: dict[str, Any] = {"layer": layer.name}
    if coded := examples.coded(layer):
        call["group_by"] = coded[0]
    if numeric := [name for name, field in fields.numeric(layer).items() if field.unit]:
        call["metrics"] = [{"stat": "mean", "field": numeric[-1]}]
    return call


def matches(query: Summarise, surface: Surface, session: Session) -> Matches:
    words = Captions(surface.units, session)
    if query.zones is None:
        by = f" by {captions.spaced(query.group_by.name)}" if query.group_by else ""
        title = f"Summary of {words.name(query.selection)}{by}"
        return geometries.selected(query.selection, title, words)
    predicate = "intersects" if query.radius_m is None else "dwithin"
    counted = replace(query.selection, relation=Relation(predicate, query.zones, query.radius_m))
    drawn = _shaded_zones(query, query.zones, counted, words)
    if surface.format >= 2:
        return drawn
    # Format 1 was released with the features that were counted in its GeoJSON, and not the zones.
    return replace(drawn, written_instead=geometries.features(counted, surface.units, session))


def _shaded_zones(query: Summarise, zones: Target, counted: Selection, words: Captions) -> Matches:
    """Each zone with its totals, and under `group_by` its groups too."""
    session, lowest_first = words.session, query.order == "lowest"
    every = replace(query, limit=geometries.EVERY_ROW.limit, offset=0)
    totals = replace(
        every, group_by=None, date_part=None, order="lowest" if lowest_first else "highest"
    )
    rows = [
        _keys(totals, group)["zone"] | _figures(totals, group)
        for group in session.summary(totals).groups
    ]
    if query.group_by:
        groups = {row["ref"]: row.setdefault("groups", []) for row in rows}
        for group in session.summary(every).groups:
            keys = _keys(every, group)
            groups.get(keys.pop("zone")["ref"], []).append(keys | _figures(every, group))

    shapes = geometries.grouped(geometries.features(zones, words.units, session), "ref")
    first = query.metrics[0] if query.metrics else None
    stat, field = (first.stat, first.field) if first else ("count", None)
    legend = words.total(stat, field, words.name(query.selection)) + words.within(query.radius_m)
    drawn = geometries.shaded(
        [(row, shapes.get(row["ref"])) for row in rows],
        [row[first.name if first else "count"] for row in rows],
        of=zones,
        beside=counted,
        title=f"{words.name(zones)}, by {legend}",
        legend=legend,
        words=words,
    )
    return replace(
        drawn,
        lowest_first=lowest_first,
        radius_m=query.radius_m,
        radius_label=words.length(query.radius_m),
        radius_is_of_features=True,
    )


OPERATION = Operation(
    check=check,
    plan=plan,
    answer=answer,
    answer_schema=answer_schema,
    example=example,
    matches=matches,
    option_meant=fields.option_meant,
    omitted_with={"$radius": "per_ref", "match": "where", "date_part": "group_by"},
)
