"""Counts and totals: overall, by value, and per zone."""

from typing import Any

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.files import joins
from geocontract.backends.files.arrays import Array, Indices, run_starts
from geocontract.backends.files.columns import Values
from geocontract.backends.files.operand import Narrowing, Operand
from geocontract.backends.files.table import Table, sizes
from geocontract.geo.crs import Floats
from geocontract.query.queries import Summarise
from geocontract.query.rows import Group, Named, Summary


def plain(query: Summarise, table: Table, rows: Indices) -> Summary:
    overall = _overall(query, table, rows, None)
    if query.group_by is None:
        return Summary(overall)
    return _grouped(query, table, overall, rows, np.zeros(len(rows), dtype=np.intp), None, None)


def zoned(
    query: Summarise,
    table: Table,
    narrow: Narrowing,
    zones: Operand,
    places: Indices,
    names: list[Named],
    deadline: Deadline,
) -> Summary:
    """`names` lists every zone, and `places` says which of them the operand's geometries are."""
    parts = whole_parts = None
    if query.radius_m is not None:
        place, rows, _ = joins.pairs_within(zones, query.radius_m, table, narrow, deadline)
    else:
        overlay = joins.meeting(zones, "intersects", table, narrow, deadline)
        place, rows = overlay.place, overlay.rows
        if any(metric.field.column is None for metric in query.metrics):
            parts, whole_parts = _parts_inside(query, table, overlay, deadline)
    overall = _overall(query, table, np.unique(rows), whole_parts)
    return _grouped(query, table, overall, rows, places[place], parts, names)


def _parts_inside(
    query: Summarise, table: Table, overlay: joins.Overlay, deadline: Deadline
) -> tuple[Floats, Floats]:
    """The size of each feature inside each of its zones, and inside their union."""
    measure = next(metric.field for metric in query.metrics if metric.field.column is None)
    features, covered = overlay.features, overlay.holds(deadline, "covers")

    def inside(shapes: Array, zones: Array) -> Floats:
        pieces = np.empty(len(shapes), dtype=object)
        for low in range(0, len(shapes), 100):
            deadline.check()
            batch = slice(low, low + 100)
            pieces[batch] = shapely.intersection(shapes[batch], zones[batch])
        return sizes(pieces, overlay.epsg, measure, table.layer)

    parts = np.zeros(len(features))
    parts[covered] = sizes(features[covered], overlay.epsg, measure, table.layer)
    parts[~covered] = inside(features[~covered], overlay.probes[overlay.place[~covered]])
    if not len(parts):
        return parts, parts
    order = overlay.rows.argsort(kind="stable")
    starts = run_starts(overlay.rows[order])
    ends = np.append(starts[1:], len(order))
    totals = np.maximum.reduceat(parts[order], starts)
    # Only a feature that several zones cut, and none covers, needs their union.
    shared = np.flatnonzero((ends - starts > 1) & ~np.logical_or.reduceat(covered[order], starts))
    unions: dict[tuple[int, ...], Any] = {}
    around = np.empty(len(shared), dtype=object)
    for at, feature in enumerate(shared):
        deadline.check()
        zones = tuple(overlay.place[order[starts[feature] : ends[feature]]].tolist())
        if zones not in unions:
            unions[zones] = shapely.union_all(overlay.probes[list(zones)])
        around[at] = unions[zones]
    totals[shared] = inside(features[order[starts[shared]]], around)
    return parts, totals


def _overall(query: Summarise, table: Table, rows: Indices, parts: Floats | None) -> Group:
    figures = _figures(query, table, rows, np.zeros(len(rows), dtype=np.intp), 1, parts)
    return Group(None, None, len(rows), [figure.tolist()[0] for figure in figures])


def _grouped(
    query: Summarise,
    table: Table,
    overall: Group,
    rows: Indices,
    zone: Indices,
    parts: Floats | None,
    names: list[Named] | None,
) -> Summary:
    values = table.values(query.group_by, rows) if query.group_by else None
    width = len(rows) + 1
    keys = zone * width + (values.ranks() if values else 0)
    empty = np.setdiff1d(np.arange(len(names or ())), zone) * width
    keys, member, group = np.unique(np.append(keys, empty), return_index=True, return_inverse=True)
    group = group[: len(rows)]
    counts = np.bincount(group, minlength=len(keys))
    figures = _figures(query, table, rows, group, len(keys), parts)
    # The keys are in order of zone and then value, which is how ties fall.
    size = figures[0].ranks(descending=True) if figures else -counts
    page = size.argsort(kind="stable")[: query.limit]
    columns = [figure.take(page).tolist() for figure in figures]
    groups = [
        Group(
            zone=None if names is None else names[keys[at] // width],
            value=values.take(member[[at]]).tolist()[0] if values and counts[at] else None,
            count=int(counts[at]),
            metrics=[column[n] for column in columns],
        )
        for n, at in enumerate(page.tolist())
    ]
    return Summary(overall, groups, len(keys))


def _figures(
    query: Summarise, table: Table, rows: Indices, group: Indices, groups: int, parts: Floats | None
) -> list[Values]:
    figures = []
    for metric in query.metrics:
        if parts is not None and metric.field.column is None:
            values, of = parts, group
        else:
            column = table.values(metric.field, rows)
            values, of = column.values[~column.null], group[~column.null]
        counts = np.bincount(of, minlength=groups)
        if metric.stat == "mean":
            found: Array = np.bincount(of, values, groups) / np.maximum(counts, 1)
        elif metric.stat == "sum":
            # Python's integers cannot overflow.
            large = values.dtype.kind == "i" and np.abs(values.astype(float)).sum() > 2**62
            found = np.zeros(groups, dtype=object if large else values.dtype)
            np.add.at(found, of, values.astype(found.dtype))
        else:
            found = np.zeros(groups, dtype=values.dtype)
            found[of] = values
            (np.minimum if metric.stat == "min" else np.maximum).at(found, of, values)
        figures.append(Values(found, (counts == 0) & (metric.stat != "sum")))
    return figures
