"""Turns a selection, and all that it builds on, into the rows of a table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, Protocol

from geocontract.backends import centroids
from geocontract.backends.postgis import measures
from geocontract.backends.postgis.joins import Join
from geocontract.backends.postgis.rows import Rows
from geocontract.backends.postgis.sql_tools import SqlTools
from geocontract.backends.postgis.statement import Sql, Statement
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT, Layer
from geocontract.contract.predicates import DISTANCE_PREDICATES, NEGATIONS
from geocontract.geo import crs_bounds
from geocontract.query import subsets
from geocontract.query.plan import Plan
from geocontract.query.selections import Selection, Shape, Target

# Past this, knowing a selection's size exactly would not change the plan.
_COUNTED = 200_000


class Planning(Session, Protocol):
    layers: Mapping[str, Layer]

    def locator(self, layer: Layer) -> Layer: ...

    def select(self, plan: Plan) -> str: ...


class Compiler:
    """Serves one call. An earlier result is found once, however often the call uses it."""

    def __init__(
        self, session: Planning, transaction: Transaction, table_of: Callable[[Layer], Table]
    ) -> None:
        self.statement = Statement()
        self.table_of = table_of
        self.sql_tools = SqlTools(
            self.statement, table_of, session.shapes, transaction, session.layers
        )
        self.deadline = transaction.deadline
        self.history: list[Sql] = []
        self._session, self._transaction = session, transaction
        self._rows: dict[str, Rows] = {}

    def run(self, select: str) -> list[dict[str, Any]]:
        self.history.append(sql := self.finish(select))
        return self._transaction.records(sql.text, sql.parameters)

    def finish(self, select: str) -> Sql:
        if self.statement.repeats_a_search:
            self._transaction.avoid_bitmap_scans()
        return self.statement.finish(select)

    def count(self, rows: Rows, most: int = _COUNTED) -> int:
        counted = f"SELECT count(*) FROM ({rows.select()} LIMIT {most:d}) counted"
        return int(self.run(counted)[0]["count"])

    def rows(self, target: Target) -> Rows:
        if isinstance(target, Shape):
            return Rows.of_shape(target, self.statement)
        if target.key not in self._rows:
            if target.is_planned:
                self._rows[target.key] = self._planned(target)
            elif target.sql:
                table, ids = self.table_of(target.layer), self.sql_tools.ids(target.sql)
                rows = Rows.of_table(table)
                keys = rows.where(f"{table.id.sql} IN ({ids})").select()
                self._rows[target.key] = self._found(table, keys)
            else:
                self._rows[target.key] = (self._related if target.relation else self._filtered)(
                    target
                )
        return self._rows[target.key]

    def labelled(self, target: Target) -> Rows:
        label = "NULL::text"
        if isinstance(target, Selection) and (name := target.layer.label):
            label = self.table_of(target.layer).value(target.layer.fields[name])
        return self.rows(target).with_columns(_label=label)

    def join(self, a: Rows, predicate: str, b: Rows, radius_m: float | None) -> Join:
        if predicate not in DISTANCE_PREDICATES:
            return Join(a, predicate, b, self.statement)
        cap_m = crs_bounds.cap_m(radius_m)
        return Join(a, predicate, b, self.statement, self.statement.bind(cap_m, "float8"), cap_m)

    def relation(self, selection: Selection, **columns: str) -> Join:
        """A spatial selection as a join. For `disjoint` or `beyond`, it is the one they deny."""
        relation = selection.relation
        assert relation
        subjects = self.rows(replace(selection, relation=None)).with_columns(**columns)
        if relation.azimuth is not None:
            bind = partial(self.statement.bind, sql_type="float8")
            lon, lat = map(bind, centroids.centroid(relation.target, self._session))
            origin = f"ST_SetSRID(ST_MakePoint({lon}, {lat}), {LONLAT})"
            centroid = subjects.measures.centroid(subjects.shape())
            subjects = subjects.where(
                measures.in_direction(origin, centroid, bind(relation.azimuth))
            )
        predicate = NEGATIONS.get(relation.predicate, relation.predicate)
        return self.join(subjects, predicate, self.rows(relation.target), relation.radius_m)

    def matches(self, selection: Selection, **columns: str) -> str:
        """A SELECT of a spatial selection's `_key`, `_id` and `columns`."""
        relation = selection.relation
        assert relation
        join = self.relation(selection, **columns)
        if relation.count is not None:
            return join.nearest(relation.count)
        if relation.predicate not in NEGATIONS:
            return join.matches()
        rest = join.a.located()
        if join.is_self_join:
            # A feature that is the whole of the region has nothing left to be compared with.
            two = self.statement.step("two", f"{join.b.located().select()} LIMIT 2")
            alone = f"SELECT _key FROM {two} WHERE (SELECT count(*) FROM {two}) = 1"
            rest = rest.where(f"{rest.key} IS DISTINCT FROM ({alone})")
        hits = f"SELECT {', '.join(rest.columns)} FROM ({join.matches()}) hits"
        return f"{rest.select()}\n  EXCEPT {hits}"

    def measured(self, selection: Selection, **columns: str) -> str:
        """Like `matches`, with the `_distance` of each."""
        assert selection.relation
        if selection.relation.count is not None:
            return self.matches(selection, **columns)
        return self.relation(selection, **columns).closest()

    def _filtered(self, selection: Selection) -> Rows:
        table = self.table_of(selection.layer)
        rows = self.rows(selection.among) if selection.among else Rows.of_table(table)
        rows = rows.where(*(table.passes(each, self.statement) for each in selection.where))
        if selection.id is not None:
            rows = rows.where(table.id.is_one_of([selection.id], self.statement.bind))
            return replace(rows, count=lambda: 1)
        return replace(rows, count=cache(partial(self.count, rows))) if selection.where else rows

    def _related(self, selection: Selection) -> Rows:
        return self._found(self.table_of(selection.layer), self.matches(selection))

    def _found(self, table: Table, matches: str) -> Rows:
        """The rows whose `_key` is in the SELECT `matches`."""
        rows = Rows.of_table(table)
        if not table.ids_are_keys:
            # A row's address may change between two statements, so each finds the result afresh.
            test = f"{rows.key} IN (SELECT _key FROM {self.statement.step('match', matches)})"
            return rows.among(test, cache(partial(self.count, rows.where(test))))
        select = f"SELECT array_agg(_key)::text AS keys, count(*) FROM ({matches}) matches"
        (found,) = self.run(select)
        keys = self.statement.bind(found["keys"] or "{}")
        return rows.among(f"{rows.key} = ANY({keys})", lambda: found["count"])

    def _planned(self, selection: Selection) -> Rows:
        lowered = subsets.lowered(selection, self._session.locator)
        if isinstance(lowered, Selection):
            return self.rows(lowered)
        keys = f"SELECT member AS _key FROM ({self._session.select(lowered)}) planned"
        return self._found(self.table_of(selection.layer), keys)
