"""Answers the queries of one call."""

from collections.abc import Callable, Mapping
from typing import Any

from psycopg import errors

from geocontract.backends.planned import PlannedSession, Record
from geocontract.backends.postgis import queries, sql_tools
from geocontract.backends.postgis.links import Leaves
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed, FailureCode
from geocontract.query import compiler as plans
from geocontract.query import subsets
from geocontract.query.plan import Plan
from geocontract.query.queries import Find, Measure, Query, Rank, Relate, SqlQuery
from geocontract.query.rank_plan import RankPlan
from geocontract.query.rows import Features, Pairs, SqlProblem
from geocontract.query.selections import Selection, SqlCall, Summarise, Target
from geocontract.query.summary_plan import SummaryPlan


class PostgisSession(PlannedSession):
    def __init__(
        self,
        transaction: Transaction,
        table_of: Callable[[Layer], Table],
        layers: Mapping[str, Layer],
    ) -> None:
        """`layers` are as the caller sees them."""
        self.layers = layers
        self.transaction = transaction
        self.notes = transaction.notes
        self._compiler = Compiler(self, transaction, table_of)
        self._leaves = Leaves(self._compiler)

    def features(self, query: Find) -> Features:
        rows = self._compiler.run(queries.features(query, self._compiler))
        page = [row for row in rows if row["id"] is not None]
        fields = enumerate(query.fields)
        located = page if query.with_centroids else []
        return Features(
            ids=[row["id"] for row in page],
            columns={name: [row[f"field{number}"] for row in page] for number, name in fields},
            distances_m=[row["distance"] for row in page] if query.by_distance else None,
            matched=rows[0]["matched"] if rows else 0,
            centroids=[None if row["lon"] is None else (row["lon"], row["lat"]) for row in located],
        )

    def linked_pairs(self, query: Relate) -> Pairs:
        rows = self._compiler.run(queries.pairs(query, self._compiler))
        page = [
            ((row["a_id"], row["a_label"]), (row["b_id"], row["b_label"]), row["distance"])
            for row in rows
            if row["a_id"] is not None
        ]
        return Pairs(page, rows[0]["matched"])

    def run(self, plan: Plan) -> list[Record]:
        return self._compiler.run(self.select(plan))

    def select(self, plan: Plan) -> str:
        return plans.select(plan, self._leaves)

    def locator(self, layer: Layer) -> Layer:
        assert layer.located_by
        return self.layers[layer.located_by.layer]

    def count(self, selection: Selection) -> int:
        return self._compiler.count(self._compiler.rows(selection), 2**62)

    def numbering(self, layer: Layer) -> None:
        """A table's ids are always a column."""

    def sql_rows(self, query: SqlQuery) -> Features:
        select = self._compiler.sql_tools.page(query)
        try:
            return sql_tools.found(query, self._compiler.run(select))
        except (errors.DataError, errors.UndefinedFunction) as error:
            is_data = isinstance(error, errors.DataError)
            code: FailureCode = "data_mismatch" if is_data else "internal"
            message = "This tool's query failed, with these arguments and this data."
            raise CallFailed(code, f"{message} The cause is in the server's log.") from error

    def sql_problems(self, call: SqlCall) -> list[SqlProblem]:
        return list(self._compiler.sql_tools.problems(call, self.transaction))

    def distance_m(self, one: Target, other: Target) -> float:
        (row,) = self._compiler.run(queries.distance(one, other, self._compiler))
        return float(row["distance"])

    def shapes(self, selection: Selection, limit: int | None = None) -> list[Any]:
        import shapely

        rows = self._compiler.run(queries.shapes(self._compiler.rows(selection), limit))
        return list(shapely.from_wkb([row["wkb"] for row in rows])) if rows else []

    def exists(self, selection: Selection) -> bool:
        return self._compiler.count(self._compiler.rows(selection), 1) > 0

    def has_geometry(self, selection: Selection) -> bool:
        return self._compiler.count(self._compiler.rows(selection).located(), 1) > 0

    def unlocated(self, layer: Layer) -> int | None:
        return self._compiler.table_of(layer).unlocated(self.transaction)

    def explain(self, query: Query, *, analyze: bool) -> list[str]:
        """The statements that find what the query builds on come first, and those are run."""
        last = [self._compiler.finish(select) for select in self._selects(query)]
        lines = []
        for sql in [*self._compiler.history, *last]:
            lines += [f"{sql.text};", "", "-- Parameters"]
            for number, value in enumerate(sql.parameters, 1):
                lines.append(f"${number} = {value.hex() if isinstance(value, bytes) else value!r}")
            explained = f"EXPLAIN {'ANALYZE' if analyze else ''} {sql.text}"
            plan = self.transaction.records(explained, sql.parameters)
            lines += ["", "-- Plan", *(row["QUERY PLAN"] for row in plan), ""]
        return lines[:-1]

    def _selects(self, query: Query) -> list[str]:
        compiler = self._compiler
        match query:
            case Find():
                return [queries.features(query, compiler)]
            case Relate() if query.goes_by_key:
                return [self.select(subsets.pairs_by_key(query))]
            case Relate():
                return [queries.pairs(query, compiler)]
            case Summarise():
                return [self.select(SummaryPlan(query, self.locator).answer())]
            case SqlQuery():
                return [compiler.sql_tools.page(query)]
            case Rank():
                return [self.select(RankPlan(query.ranking, self.locator).answer(query.page))]
            case Measure(between_centroids=False):
                return [queries.distance(query.one, query.other, compiler)]
        ends = [end for end in (query.one, query.other) if isinstance(end, Selection)]
        return [queries.shapes(compiler.rows(end)) for end in ends]
