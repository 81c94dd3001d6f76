"""Counts and totals: overall, by value, and per zone."""

from dataclasses import dataclass

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.files.aggregates import aggregate
from geocontract.backends.files.columns import Values
from geocontract.backends.files.date_parts import date_part
from geocontract.backends.files.table import Table, in_unit
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.arrays import Indices, distinct
from geocontract.backends.geometry.operand import Narrowing, Operand
from geocontract.backends.geometry.overlay import Overlay
from geocontract.geo.crs import Floats
from geocontract.query.queries import Summarise
from geocontract.query.rows import Group, Named, Summary


@dataclass(frozen=True)
class Summariser:
    query: Summarise
    table: Table
    deadline: Deadline

    def plain(self, rows: Indices) -> Summary:
        overall = self._overall(rows, None)
        if self.query.group_by is None:
            return Summary(overall)
        return self._grouped(overall, rows, np.zeros_like(rows), None, None)

    def zoned(
        self, narrow: Narrowing, zones: Operand, places: Indices, names: list[Named]
    ) -> Summary:
        """`names` lists every zone, and `places` says which of them the operand's shapes are."""
        query, parts, whole_parts = self.query, None, None
        if query.radius_m is not None:
            place, rows = joins.pairs_within(
                zones, query.radius_m, self.table, narrow, self.deadline
            )
        else:
            overlay = Overlay(zones, "intersects", self.table, self.deadline)
            place, rows = overlay.pairs(narrow)
            if any(metric.field.is_size for metric in query.metrics):
                parts = overlay.sizes_inside(place, rows, place)
                whole_parts = overlay.sizes_inside(place, rows, np.zeros_like(place))
        overall = self._overall(distinct(rows), whole_parts)
        return self._grouped(overall, rows, places[place], parts, names)

    def _overall(self, rows: Indices, parts: Floats | None) -> Group:
        metrics = self._metrics(rows, np.zeros_like(rows), 1, parts)
        return Group(None, None, len(rows), [metric.tolist()[0] for metric in metrics])

    def _grouped(
        self,
        overall: Group,
        rows: Indices,
        zone: Indices,
        parts: Floats | None,
        names: list[Named] | None,
    ) -> Summary:
        query, values = self.query, self._group_values(rows)
        # Keys are in order of zone and then value, with null last, which is how ties fall.
        width = len(rows) + 1
        keys = zone * width + (values.ranks() if values else 0)
        empty = np.setdiff1d(np.arange(len(names or ())), zone) * width + len(rows)
        keys, group = np.unique(np.append(keys, empty), return_inverse=True)
        group, member = group[: len(rows)], np.zeros_like(keys)
        member[group] = np.arange(len(rows))
        counts = np.bincount(group, minlength=len(keys))
        metrics = self._metrics(rows, group, len(keys), parts)
        first = metrics[0] if metrics else Values(counts, np.zeros(len(keys), dtype=bool))
        ranks = first.ranks(descending=query.order == "highest")
        if query.order == "value":
            ranks = keys % width if values else keys
        page = ranks.argsort(kind="stable")[query.page.offset : query.page.end]
        columns = [metric.take(page).tolist() for metric in metrics]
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

    def _group_values(self, rows: Indices) -> Values | None:
        field, part = self.query.group_by, self.query.date_part
        if field is None:
            return None
        values = self.table.values(field, rows, self.deadline)
        return date_part(values, field, part) if part else values

    def _metrics(
        self, rows: Indices, group: Indices, groups: int, parts: Floats | None
    ) -> list[Values]:
        """`parts` are the sizes to use in place of the rows' own."""
        found = []
        for metric in self.query.metrics:
            self.deadline.check()
            if parts is not None and metric.field.is_size:
                column = Values.of_numbers(in_unit(parts, metric.field))
            else:
                column = self.table.values(metric.field, rows, self.deadline)
            found.append(aggregate(metric.stat, column, group, groups))
        return found
