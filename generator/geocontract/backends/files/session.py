"""Answers the queries of one call from tables in memory."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from geocontract.backends import checks
from geocontract.backends.centroids import centroid
from geocontract.backends.deadline import Deadline
from geocontract.backends.files.leaves import Leaves
from geocontract.backends.files.table import Table, View
from geocontract.backends.files.values import Values
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.arrays import NONE, Array, Indices, Mask, distinct, in_batches
from geocontract.backends.geometry.operand import Narrowing, Operand
from geocontract.backends.geometry.overlay import Overlay
from geocontract.backends.planned import PlannedSession, Record
from geocontract.contract.layers import Field, Layer
from geocontract.contract.notes import Note
from geocontract.contract.predicates import NEGATIONS, SECTOR_DEG, converse
from geocontract.errors import CallFailed
from geocontract.geo import centroids, crs_bounds
from geocontract.geo.crs import Floats
from geocontract.query import compiler, subsets
from geocontract.query.plan import Aggregate, Column, Plan, Sort
from geocontract.query.queries import Find, Query, Relate, SqlQuery, operands
from geocontract.query.rows import Features, Named, Pairs, SqlProblem
from geocontract.query.selections import (
    AnyOf,
    Filter,
    Relation,
    Selection,
    Shape,
    SqlCall,
    Target,
)

_Match = tuple[Indices, Floats | None]
"""Sorted rows, with their distances if the selection measures any."""


class FileSession(PlannedSession):
    def __init__(self, view_of: Callable[[Layer], View], deadline: Deadline) -> None:
        self.notes: list[Note] = []
        self._view_of, self.deadline = view_of, deadline
        self._matches: dict[tuple[str, bool], _Match] = {}

    def view_of(self, layer: Layer) -> View:
        view = self._view_of(layer)
        if view.table.has_unreadable_rows:
            message = f"Some rows of {layer.name} cannot be read, and are blank or missing."
            self.notes.append(Note(code="unreadable_value", message=message))
        return view

    def table_of(self, layer: Layer) -> Table:
        return self.view_of(layer).table

    def features(self, query: Find) -> Features:
        layer = query.selection.layer
        table, (rows, metres) = self.table_of(layer), self._match(query.selection, measured=True)
        page: Any = slice(query.page.offset, query.page.end)
        keys: list[Array] = [] if metres is None else [metres]
        if query.order_by:
            self._require_readable(layer, query.order_by)
            values = table.values(query.order_by, rows, self.deadline)
            keys.append(values.ranks(descending=query.descending))
        page = np.lexsort(keys)[page] if keys else page
        shown = rows[page]
        found = table.centroids(shown, self.deadline).tolist() if query.with_centroids else []
        return Features(
            ids=table.ids[shown].tolist(),
            columns={
                name: self._shown(table, f, shown).tolist() for name, f in query.fields.items()
            },
            distances_m=None if metres is None else metres[page].tolist(),
            matched=len(rows),
            centroids=[None if math.isnan(lon) else (lon, lat) for lon, lat in found],
        )

    def linked_pairs(self, query: Relate) -> Pairs:
        found, count = [(NONE, NONE, np.zeros(0))], 0
        for batch in self._pair_batches(query):
            found.append(batch)
            if (count := count + len(batch[0])) >= query.enough:
                break
        page = slice(query.page.offset, query.page.end)
        lefts, rights, metres = (np.concatenate(part)[page] for part in zip(*found, strict=True))
        distances = [None if np.isnan(m) else m for m in metres.tolist()]
        sides = self._named(query.left, lefts), self._named(query.right, rights)
        return Pairs(list(zip(*sides, distances, strict=True)), min(count, query.enough))

    def _pair_batches(self, query: Relate) -> Iterator[tuple[Indices, Indices, Floats]]:
        """Pairs in their final order, a few left features at a time so that counting can stop."""
        lefts, right = self.operand(query.left), self.table_of(query.right.layer)
        narrow, deadline = self.member_of(query.right), self.deadline
        partners = self.operand(query.right) if query.predicate == "nearest" else None
        cap_m = crs_bounds.cap_m(query.radius_m)
        low, size = 0, 8
        while low < len(lefts):
            probe = lefts.take(slice(low, low + size))
            if partners is not None:
                metres, which = joins.nearest(probe, partners, cap_m, deadline)
                near = metres <= cap_m
                yield probe.rows[near], partners.rows[which[near]], metres[near]
            elif query.predicate == "dwithin":
                place, rows = joins.pairs_within(probe, cap_m, right, narrow, deadline)
                metres = joins.pair_distances(probe, place, right, rows, deadline)
                order = np.lexsort((rows, metres, place))
                yield probe.rows[place[order]], rows[order], metres[order]
            else:
                place, rows = Overlay(probe, query.predicate, right, deadline).pairs(narrow)
                yield probe.rows[place], rows, np.full(len(rows), np.nan)
            low, size = low + size, min(size * 4, 16_384)

    def run(self, plan: Plan) -> list[Record]:
        from geocontract.backends.files import duckdb_runner  # A plain search need not load it.

        leaves = Leaves(self)
        return duckdb_runner.records(compiler.select(plan, leaves), leaves.tables, self.deadline)

    def locator(self, layer: Layer) -> Layer:
        locator = self.table_of(layer).locator
        assert locator
        return locator

    def count(self, selection: Selection) -> int:
        return len(self.rows(selection))

    def numbering(self, layer: Layer) -> str | None:
        digest = self.table_of(layer).numbering
        return digest() if digest else None

    def column(self, selection: Selection, column: Column, rows: Indices) -> Values:
        table, none = self.table_of(selection.layer), np.zeros(len(rows), dtype=bool)
        match column:
            case Field():
                self._require_readable(selection.layer, column)
                return table.values(column, rows, self.deadline)
            case "label" if name := selection.layer.label:
                return self._shown(table, selection.layer.fields[name], rows)
            case "place":
                assert table.places is not None
                ids = self.table_of(self.locator(selection.layer)).ids
                places = table.places[rows]
                return Values(
                    np.append(ids, np.zeros(1, ids.dtype) if ids.dtype != object else [""])[places],
                    places < 0,
                )
            case "distance":
                found, metres = self._match(selection, measured=True)
                assert metres is not None
                return Values(metres[found.searchsorted(rows)], none)
            case "id":
                return Values(table.ids[rows], none)
            case "has_geometry":
                return Values(table.located[rows], none)
        return Values(rows, ~none if column == "label" else none)

    def sql_rows(self, query: SqlQuery) -> Features:
        raise _needs_a_database(query.call)

    def sql_problems(self, call: SqlCall) -> list[SqlProblem]:
        raise _needs_a_database(call)

    def explain(self, query: Query, *, analyze: bool) -> list[str]:
        tops = [each for each in operands(query) if isinstance(each, Selection)]
        steps = {key: each.step for top in tops for key, each in top.lineage().items()}
        heading = "-- Files take no SQL. These selections run on an index in memory:"
        return [heading, *(f"{key} {json.dumps(step)}" for key, step in steps.items())]

    def distance_m(self, one: Target, other: Target) -> float:
        few, many = sorted(map(self.operand, (one, other)), key=len)
        if few.source is many.source and len(many.narrow(few.rows)):
            return 0.0
        cap_m = crs_bounds.HALF_THE_GLOBE_M
        return float(
            joins.rows_nearest(few, 1, cap_m, many.source, many.narrow, self.deadline)[1][0]
        )

    def shapes(self, selection: Selection, limit: int | None = None) -> list[Any]:
        return list(self.table_of(selection.layer).geometries(self.rows(selection)[:limit]))

    def exists(self, selection: Selection) -> bool:
        return len(self.rows(selection)) > 0

    def has_geometry(self, selection: Selection) -> bool:
        return len(self.operand(selection)) > 0

    def unlocated(self, layer: Layer) -> int:
        table, visible = self.view_of(layer)
        if visible is None or not table.unlocated:
            return table.unlocated
        return int(np.count_nonzero(visible & ~table.located))

    def _shown(self, table: Table, field: Field, rows: Indices) -> Values:
        if field.column is None:
            return table.values(field, rows, self.deadline)
        values, has_misfits = table.columns[field.name].shown(rows)
        if has_misfits:
            self.notes.append(checks.unreadable_note(table.layer, field))
        return values

    def _require_readable(self, layer: Layer, field: Field) -> None:
        """One unreadable value would make a filter, an order, a group or a total wrong."""
        declared, (table, visible) = layer.fields[field.name], self.view_of(layer)
        misfits = table.columns[field.name].misfits if declared.column else None
        if misfits is not None and (visible is None or (misfits & visible).any()):
            raise checks.mismatch(layer, checks.unreadable_values(declared).text)

    def _named(self, selection: Selection, rows: Indices) -> list[Named]:
        ids, labels = self.column(selection, "id", rows), self.column(selection, "label", rows)
        return list(zip(ids.tolist(), labels.tolist(), strict=True))

    def operand(self, target: Target) -> Operand:
        if isinstance(target, Shape):
            return Operand.of_shape(target)
        table, visible = self.view_of(target.layer)
        if target.is_whole and visible is None:
            return Operand(table, table.rows)
        return Operand.of_rows(table, self.rows(target))

    def member_of(self, selection: Selection) -> Narrowing:
        if selection.relation is None and not selection.is_planned:
            return partial(self._narrow, selection)
        return Operand(self.table_of(selection.layer), self.rows(selection)).narrow

    def _narrow(self, selection: Selection, rows: Indices) -> Indices:
        """Apply all of a selection but its spatial test. Every row that is used passes here."""
        if selection.sql:
            raise _needs_a_database(selection.sql)
        table, visible = self.view_of(selection.layer)
        if visible is not None:
            rows = rows[visible[rows]]
        if selection.id is not None:
            rows = Operand(table, table.rows_with_id(selection.id)).narrow(rows)
        if selection.among:
            rows = self.member_of(selection.among)(rows)
        for test in selection.where:
            passes = partial(self._passes, table, test)
            rows = rows[in_batches(passes, np.ones_like(rows), self.deadline, rows)]
        return rows

    def _passes(self, table: Table, test: Filter, rows: Indices) -> Mask:
        if isinstance(test, AnyOf):
            passed: Mask = np.any([self._passes(table, each, rows) for each in test.conditions], 0)
            return passed
        self._require_readable(table.layer, test.field)
        return table.values(test.field, rows, self.deadline).passes(test)

    def rows(self, selection: Selection) -> Indices:
        return (self._matches.get((selection.key, True)) or self._match(selection))[0]

    def _match(self, selection: Selection, *, measured: bool = False) -> _Match:
        """Unless it is to be `measured`, a search by radius may leave out the distances."""
        relation = selection.relation
        key = selection.key, measured and relation is not None and relation.predicate == "dwithin"
        if key not in self._matches:
            table = self.table_of(selection.layer)
            found: _Match
            if selection.is_planned:
                found = self._planned(selection), None
            elif relation:
                found = self._related(selection, relation, table, measured)
            elif selection.id is not None:
                found = self._narrow(selection, table.rows_with_id(selection.id)), None
            else:
                rows = self.rows(selection.among) if selection.among else np.arange(len(table.ids))
                found = self._narrow(selection, rows), None
            self.deadline.check()
            self._matches[key] = found
        return self._matches[key]

    def _planned(self, selection: Selection) -> Indices:
        lowered = subsets.lowered(selection, self.locator)
        if isinstance(lowered, Selection):
            return self.rows(lowered)
        keys = self.run(Sort(Aggregate(lowered, ("member",), {}), ("member",)))
        return np.array([each["member"] for each in keys], dtype=np.intp)

    def _related(
        self, selection: Selection, relation: Relation, table: Table, measured: bool
    ) -> _Match:
        probe, narrow = self.operand(relation.target), self._eligible(selection, relation, table)
        cap_m, deadline = crs_bounds.cap_m(relation.radius_m), self.deadline
        test = NEGATIONS.get(relation.predicate, relation.predicate)
        if relation.count is not None:
            return joins.rows_nearest(probe, relation.count, cap_m, table, narrow, deadline)
        if relation.predicate == "dwithin" and measured:
            return joins.rows_within(probe, cap_m, table, narrow, deadline)
        if test == "dwithin":
            rows = joins.rows_reached(probe, cap_m, table, narrow, deadline)
        else:
            rows = distinct(Overlay(probe, converse(test), table, deadline).pairs(narrow)[1])
        if relation.predicate not in NEGATIONS:
            return rows, None
        # A feature that is the whole of the region has nothing left to be compared with.
        if probe.source is table and len(probe) == 1:
            rows = np.union1d(rows, probe.rows)
        return np.setdiff1d(narrow(table.rows), rows, assume_unique=True), None

    def _eligible(self, selection: Selection, relation: Relation, table: Table) -> Narrowing:
        """Keeps the rows that pass the selection's filters and lie in the relation's direction."""
        if (azimuth := relation.azimuth) is None:
            return partial(self._narrow, selection)
        origin = centroid(relation.target, self)

        def narrow(rows: Indices) -> Indices:
            rows = self._narrow(selection, rows)
            bearings = centroids.bearings_deg(origin, table.centroids(rows, self.deadline))
            return rows[np.abs((bearings - azimuth + 180) % 360 - 180) <= SECTOR_DEG]

        return narrow


def _needs_a_database(call: SqlCall) -> CallFailed:
    message = f"{call.tool.name} is written in SQL and needs a database, but the data is in files."
    return CallFailed("data_mismatch", message)
