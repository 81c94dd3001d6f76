"""Answers the queries of one call from tables in memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.files import distance, joins, summary
from geocontract.backends.files.arrays import Indices
from geocontract.backends.files.operand import Operand
from geocontract.backends.files.table import Table
from geocontract.contract.layers import Layer
from geocontract.contract.predicates import NEGATIONS, converse
from geocontract.geo import crs_bounds
from geocontract.geo.crs import Floats
from geocontract.query.queries import Find, Relate, Summarise
from geocontract.query.rows import Features, Named, Pairs, Summary
from geocontract.query.selections import Relation, Selection, Shape, Target

_Match = tuple[Indices, Floats | None]
"""Sorted rows, with their distances if the selection measures any."""


class FileSession:
    def __init__(self, table_of: Callable[[Layer], Table], deadline: Deadline) -> None:
        self._table_of = table_of
        self._deadline = deadline
        self._matches: dict[str, _Match] = {}

    def features(self, query: Find) -> Features:
        table = self._table_of(query.selection.layer)
        rows, metres = self._match(query.selection)
        page: Any = slice(query.page.offset, query.page.end)
        if metres is not None:
            page = metres.argsort(kind="stable")[page]
        elif query.order_by:
            ranks = table.values(query.order_by, rows).ranks(descending=query.descending)
            page = ranks.argsort(kind="stable")[page]
        shown = rows[page]
        return Features(
            ids=table.ids[shown].tolist(),
            columns={n: table.values(f, shown).tolist() for n, f in table.layer.fields.items()},
            distances_m=None if metres is None else metres[page].tolist(),
            matched=len(rows),
        )

    def pairs(self, query: Relate) -> Pairs:
        left, right = self._table_of(query.left.layer), self._table_of(query.right.layer)
        found, count = [(np.arange(0), np.arange(0), np.zeros(0))], 0
        for batch in self._pair_batches(query, right):
            found.append(batch)
            if (count := count + len(batch[0])) >= query.enough:
                break
        page = slice(query.page.offset, query.page.end)
        lefts, rights, metres = (np.concatenate(part)[page] for part in zip(*found, strict=True))
        distances = [None if np.isnan(m) else m for m in metres.tolist()]
        rows = zip(_named(left, lefts), _named(right, rights), distances, strict=True)
        return Pairs(list(rows), min(count, query.enough))

    def _pair_batches(
        self, query: Relate, right: Table
    ) -> Iterator[tuple[Indices, Indices, Floats]]:
        """Pairs in their final order, a few left features at a time so that counting can stop."""
        left, deadline = self._table_of(query.left.layer), self._deadline
        rows, narrow = self._operand(query.left).rows, self._member_of(query.right)
        partners = self._operand(query.right) if query.predicate == "nearest" else None
        cap_m = crs_bounds.cap_m(query.radius_m)
        low, size = 0, 8
        while low < len(rows):
            probe = Operand(left, rows[low : low + size])
            if partners:
                itself = partners.places(left, probe.rows)
                metres, which = distance.nearest(
                    probe.ground, partners.ground, itself, cap_m, deadline
                )
                near = metres <= cap_m
                yield probe.rows[near], partners.rows[which[near]], metres[near]
            elif query.predicate == "dwithin":
                place, found, metres = joins.pairs_within(probe, cap_m, right, narrow, deadline)
                order = np.lexsort((found, metres, place))
                yield probe.rows[place[order]], found[order], metres[order]
            else:
                met = joins.meeting(probe, query.predicate, right, narrow, deadline)
                yield probe.rows[met.place], met.rows, np.full(len(met.rows), np.nan)
            low, size = low + size, min(size * 4, 16_384)

    def summary(self, query: Summarise) -> Summary:
        table = self._table_of(query.selection.layer)
        if query.zones is None:
            return summary.plain(query, table, self._match(query.selection)[0])
        zones = self._operand(query.zones)
        if isinstance(query.zones, Shape):
            places, names = zones.rows, [(None, None)]
        else:
            listed = self._match(query.zones)[0]
            places = listed.searchsorted(zones.rows)
            names = _named(self._table_of(query.zones.layer), listed)
        narrow = self._member_of(query.selection)
        return summary.zoned(query, table, narrow, zones, places, names, self._deadline)

    def distance_m(self, one: Target, other: Target) -> float:
        few, many = sorted(map(self._operand, (one, other)), key=lambda side: len(side.rows))
        cap_m = crs_bounds.HALF_THE_GLOBE_M
        if isinstance(many.source, Table) and many.source is not few.source:
            narrow = partial(np.intersect1d, many.rows, assume_unique=True)
            if len(many.rows) == len(many.source.rows):
                narrow = partial(np.asarray)
            return float(
                joins.rows_nearest(few, 1, cap_m, many.source, narrow, self._deadline)[1][0]
            )
        nobody = np.full(len(few.rows), -1)
        return float(
            distance.nearest(few.ground, many.ground, nobody, cap_m, self._deadline)[0].min()
        )

    def shapes(self, selection: Selection) -> list[Any]:
        return list(self._table_of(selection.layer).geometries(self._match(selection)[0]))

    def exists(self, selection: Selection) -> bool:
        return len(self._match(selection)[0]) > 0

    def has_geometry(self, selection: Selection) -> bool:
        return len(self._operand(selection).rows) > 0

    def shapeless(self, layer: Layer) -> int:
        return self._table_of(layer).shapeless

    def _operand(self, target: Target) -> Operand:
        if isinstance(target, Shape):
            return Operand.of_shape(target)
        table = self._table_of(target.layer)
        if target.is_whole:
            return Operand(table, table.rows)
        return Operand.of_rows(table, self._match(target)[0])

    def _member_of(self, selection: Selection) -> Callable[[Indices], Indices]:
        if selection.relation is None:
            return partial(self._narrow, selection)
        return partial(np.intersect1d, self._match(selection)[0], assume_unique=True)

    def _narrow(self, selection: Selection, rows: Indices) -> Indices:
        """Apply all of a selection but its spatial test."""
        table = self._table_of(selection.layer)
        if selection.id is not None:
            rows = np.intersect1d(rows, table.rows_with_id(selection.id), assume_unique=True)
        if selection.among:
            rows = self._member_of(selection.among)(rows)
        for condition in selection.where:
            self._deadline.check()
            rows = rows[table.values(condition.field, rows).passes(condition)]
        return rows

    def _match(self, selection: Selection) -> _Match:
        if selection.key not in self._matches:
            table = self._table_of(selection.layer)
            if selection.relation:
                found = self._related(selection, selection.relation, table)
            elif selection.id is not None:
                found = self._narrow(selection, table.rows_with_id(selection.id)), None
            else:
                among = selection.among
                rows = self._match(among)[0] if among else np.arange(len(table.ids))
                found = self._narrow(selection, rows), None
            self._deadline.check()
            self._matches[selection.key] = found
        return self._matches[selection.key]

    def _related(self, selection: Selection, relation: Relation, table: Table) -> _Match:
        probe, narrow = self._operand(relation.target), partial(self._narrow, selection)
        cap_m = crs_bounds.cap_m(relation.radius_m)
        test, metres = NEGATIONS.get(relation.predicate, relation.predicate), None
        if not len(probe.rows):
            rows = probe.rows
            metres = np.zeros(0) if test in ("dwithin", "nearest") else None
        elif relation.count is not None:
            rows, metres = joins.rows_nearest(
                probe, relation.count, cap_m, table, narrow, self._deadline
            )
        elif relation.predicate == "beyond":
            rows = joins.rows_reached(probe, cap_m, table, narrow, self._deadline)
        elif test == "dwithin":
            rows, metres = joins.rows_within(probe, cap_m, table, narrow, self._deadline)
        else:
            rows = np.unique(
                joins.meeting(probe, converse(test), table, narrow, self._deadline).rows
            )
        if relation.predicate not in NEGATIONS:
            return rows, metres
        # A feature that is the whole of the region has nothing left to be compared with.
        if probe.source is table and len(probe.rows) == 1:
            rows = np.union1d(rows, probe.rows)
        return np.setdiff1d(narrow(table.rows), rows, assume_unique=True), None


def _named(table: Table, rows: Indices) -> list[Named]:
    label = table.layer.label
    labels = table.values(table.layer.fields[label], rows).tolist() if label else [None] * len(rows)
    return list(zip(table.ids[rows].tolist(), labels, strict=True))
