"""Answers the queries of one call, inside one read-only transaction."""

from collections.abc import Callable
from typing import Any

from geocontract.backends.postgis import queries, summary
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.statement import Statement
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import Layer
from geocontract.query.queries import Find, Measure, Query, Relate, Summarise
from geocontract.query.rows import Features, Group, Pairs, Summary
from geocontract.query.selections import Selection, Target

# Past this, knowing a selection's size exactly would not change the plan.
_COUNTED = 200_000


class PostgisSession:
    def __init__(self, transaction: Transaction, table_of: Callable[[Layer], Table]) -> None:
        self.transaction = transaction
        self.notes = transaction.notes
        self._table = table_of
        self._sizes: dict[str, int] = {}

    def statements(self, query: Query) -> list[Statement]:
        """What would be run to answer `query`."""
        match query:
            case Find():
                return [queries.features(query, self._compiler())]
            case Relate():
                return [queries.pairs(query, self._compiler())]
            case Summarise():
                return [summary.statement(query, self._compiler())]
            case Measure(between_centroids=False):
                return [queries.distance(query.one, query.other, self._compiler())]
        ends = [end for end in (query.one, query.other) if isinstance(end, Selection)]
        return [queries.shapes(end, self._compiler()) for end in ends]

    def plan(self, statement: Statement, analyze: bool) -> list[str]:
        explained = f"EXPLAIN {'ANALYZE' if analyze else ''} {statement.text}"
        return [line for (line,) in self.transaction.rows(explained, statement.parameters)]

    def features(self, query: Find) -> Features:
        rows = self._answer(query)
        fields = query.selection.layer.fields
        page = [row for row in rows if row[1] is not None]
        _, ids, distances, *columns = zip(*page, strict=True) if page else [()] * (3 + len(fields))
        values = dict(zip(fields, columns, strict=True))
        return Features(ids, dict(values), distances if query.by_distance else None, rows[0][0])

    def pairs(self, query: Relate) -> Pairs:
        rows = self._answer(query)
        return Pairs([(r[1:3], r[3:5], r[5]) for r in rows if r[1] is not None], rows[0][0])

    def summary(self, query: Summarise) -> Summary:
        rows, width = self._answer(query), len(query.metrics)
        matched, count, *figures = rows[0][: 2 + width]
        groups = [
            Group(None if query.zones is None else (zone, label), value, members, rest)
            for zone, label, value, members, *rest in (row[2 + width :] for row in rows if matched)
        ]
        return Summary(Group(None, None, count, figures), groups, matched)

    def distance_m(self, one: Target, other: Target) -> float:
        return float(self._answer(Measure(one, other))[0][0])

    def shapes(self, selection: Selection) -> list[Any]:
        import shapely

        rows = self._run(queries.shapes(selection, self._compiler()))
        return list(shapely.from_wkb([row[0] for row in rows])) if rows else []

    def exists(self, selection: Selection) -> bool:
        return self._count(selection, located=False, most=1) > 0

    def has_geometry(self, selection: Selection) -> bool:
        return self._count(selection, located=True, most=1) > 0

    def shapeless(self, layer: Layer) -> int:
        return self._table(layer).shapeless

    def _answer(self, query: Query) -> list[tuple[Any, ...]]:
        return self._run(self.statements(query)[0])

    def _run(self, statement: Statement) -> list[tuple[Any, ...]]:
        return self.transaction.rows(statement.text, statement.parameters)

    def _compiler(self) -> Compiler:
        return Compiler(self._table, self._size)

    def _size(self, selection: Selection) -> int:
        if selection.id is not None:
            return 1
        if selection.is_whole:
            return self._table(selection.layer).rows
        if selection.key not in self._sizes:
            self._sizes[selection.key] = self._count(selection, located=False, most=_COUNTED)
        return self._sizes[selection.key]

    def _count(self, selection: Selection, *, located: bool, most: int) -> int:
        statement = queries.count(selection, self._compiler(), located=located, most=most)
        return int(self._run(statement)[0][0])
