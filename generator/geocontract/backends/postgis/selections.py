"""Turns a selection, and all that it builds on, into steps of one statement."""

import math
from collections.abc import Callable
from dataclasses import replace

from geocontract.backends.postgis import joins
from geocontract.backends.postgis.rows import PROBE, ROW, Probes, Rows, placed
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.backends.postgis.table import Table
from geocontract.contract.layers import Layer
from geocontract.contract.predicates import NEGATIONS, converse
from geocontract.geo import crs, crs_bounds, extents
from geocontract.query.selections import Relation, Selection, Shape, Target

# Up to this many rows are copied once, made valid, and scanned, which beats the table's index.
_FEW = 500
_HANDFUL = 50
_KEPT_READY = 32
_SAMPLED_PROBES = 50


class Compiler:
    def __init__(
        self, table_of: Callable[[Layer], Table], count: Callable[[Selection], int]
    ) -> None:
        """`count` says how many features a selection has. It only guides the direction of joins."""
        self.statement = Statement()
        self.table_of = table_of
        self._count = count
        self._matches: dict[tuple[str, bool], str] = {}

    def size(self, target: Target) -> int:
        return 1 if isinstance(target, Shape) else self._count(target)

    def rows(self, selection: Selection, *, driving: bool = False) -> Rows:
        """`driving` rows are read from first to last, and not searched by place."""
        table = self.table_of(selection.layer)
        if selection.relation is None:
            conditions = [table.passes(ROW, each, self.statement) for each in selection.where]
            if selection.id is not None:
                conditions.append(table.has_id(ROW, selection.id, self.statement))
            if selection.among:
                conditions += self.rows(selection.among, driving=driving).conditions
            return Rows(table, conditions)
        member = f"{table.key(ROW)} IN (SELECT _key FROM {self.match(selection)})"
        # IS TRUE makes it a look-up in one hash table, however often a lateral search repeats.
        return Rows(table, [member if driving else f"({member}) IS TRUE"])

    def searchable(self, selection: Selection, *, may_copy: bool = True) -> Rows:
        """The rows of a selection that many probes will search."""
        table = self.table_of(selection.layer)
        if may_copy and self._is_worth_copying(selection):
            return self._copied(self.rows(selection, driving=True))
        if not table.large:
            return self.rows(selection)
        # The largest shapes are met by probe after probe, so they are made valid only once.
        keys = table.keys(table.large[:_KEPT_READY], self.statement)
        largest = Rows(table, [f"{table.key(ROW)} = ANY({keys})"]).probes()
        return replace(
            self.rows(selection), ready=(keys, self.statement.step("ready", largest.sql))
        )

    def _is_worth_copying(self, selection: Selection) -> bool:
        indexed = selection.is_whole and self.table_of(selection.layer).is_indexed
        return not indexed and self._count(selection) <= _FEW

    def _copied(self, rows: Rows) -> Rows:
        copied = f"SELECT *, ST_Envelope(shape) AS box FROM ({rows.probes().sql}) few"
        return Rows(rows.table, copy=self.statement.step("copy", copied))

    def probes(self, target: Target, *, in_order: bool = False, limit: str = "ALL") -> Probes:
        if isinstance(target, Selection):
            return self.rows(target, driving=True).probes(in_order=in_order, limit=limit)
        shape = f"ST_GeomFromWKB({self.statement.bind(target.wkb, 'bytea')}, {target.epsg})"
        shaped = f"SELECT 0 AS _key, NULL::text AS _id, NULL::text AS _label, {shape} AS shape"
        kind = target.geometry["type"]
        return Probes(
            sql=placed(shaped, target.epsg),
            epsg=target.epsg,
            is_points=kind.endswith("Point"),
            is_single_points=kind == "Point",
        )

    def pairs(self, a: Target, predicate: str, metres: str, b: Selection, first: str = "") -> str:
        """The pairs for which *a, predicate, b* holds, or only the `first` so many in order."""
        probes, table = self.probes(a, in_order=bool(first)), self.table_of(b.layer)
        if predicate == "nearest":
            return self.nearest_pairs(probes, metres, b, first)
        if isinstance(a, Shape) or self.size(a) <= 1:
            return joins.pairs(probes, predicate, metres, self.rows(b), first=first)
        if not table.large:
            return joins.pairs(probes, predicate, metres, self._often_met(b, a), first=first)
        # A large shape is slow to take apart, so it is not searched for: it does the searching.
        is_large = table.is_among(ROW, table.large, self.statement)
        small = self._often_met(b, a, f"NOT {is_large}")
        found = self.statement.step(
            "small", joins.pairs(probes, predicate, metres, small, first=first)
        )
        sought = self.searchable(a)
        if first:
            last = f"SELECT a_id FROM {found} {joins.PAIR_ORDER} OFFSET {first} - 1 LIMIT 1"
            sought = sought.where(f"({sought.table.sortable_id(ROW)} <= ({last})) IS NOT FALSE")
        large = self.rows(b, driving=True).where(is_large).probes()
        rest = joins.pairs(large, converse(predicate), metres, sought, swap=True)
        return _first(f"SELECT * FROM {found} UNION ALL {rest}", first)

    def nearest_pairs(self, probes: Probes, cap: str, b: Selection, first: str = "") -> str:
        if not self.table_of(b.layer).large:
            return joins.pairs(probes, "nearest", cap, self.searchable(b), first=first)
        small, large = self.by_size(b, may_copy=True)
        return _first(joins.nearest_pairs(probes, cap, small, large, self.statement), first)

    def by_size(self, selection: Selection, *, may_copy: bool) -> tuple[Rows, Rows]:
        """The rows to be searched, and a copy of the largest, which are left out of those."""
        table, driving = self.table_of(selection.layer), self.rows(selection, driving=True)
        is_large = table.is_among(ROW, table.large[:_KEPT_READY], self.statement)
        if may_copy and self._is_worth_copying(selection):
            small = self._copied(driving.where(f"NOT {is_large}"))
        else:
            small = self.rows(selection).where(f"NOT {is_large}")
        return small, self._copied(driving.where(is_large))

    def _often_met(self, b: Selection, a: Selection, condition: str = "true") -> Rows:
        """A handful of shapes that many probes meet are made valid once, and not for each."""
        if b.layer.geometry != "point" and self.size(b) <= min(_HANDFUL, self.size(a) / 10):
            return self._copied(self.rows(b, driving=True).where(condition))
        return self.rows(b).where(condition)

    def match(self, selection: Selection, *, measured: bool = False) -> str:
        """The step that lists a spatial selection by `_key` and `_id`, and `_distance` if asked."""
        if (selection.key, measured) not in self._matches:
            assert selection.relation
            body = self._related(replace(selection, relation=None), selection.relation, measured)
            self._matches[selection.key, measured] = self.statement.step("match", body)
        return self._matches[selection.key, measured]

    def _related(self, subjects: Selection, relation: Relation, measured: bool) -> str:
        test, target = NEGATIONS.get(relation.predicate, relation.predicate), relation.target
        if test == "nearest":
            return self.nearest(subjects, relation)
        if test == "dwithin":
            hits = self._within(subjects, relation, measured)
        elif self.size(target) > max(self.table_of(subjects.layer).rows, _FEW):
            assert isinstance(target, Selection)
            hits = _side("a", self.pairs(subjects, test, "", target), target)
        else:
            hits = _side("b", self.pairs(target, converse(test), "", subjects), target)
        if relation.predicate not in NEGATIONS:
            return hits
        rows, excluded = self.rows(subjects, driving=True), self.statement.step("hits", hits)
        if isinstance(target, Selection) and target.layer is subjects.layer:
            # A feature that is the whole of the region has nothing left to be compared with.
            two = self.statement.step(
                "two", f"SELECT _key FROM ({self.probes(target).sql}) p LIMIT 2"
            )
            alone = f"SELECT _key FROM {two} WHERE (SELECT count(*) FROM {two}) = 1"
            excluded = f"(SELECT _key FROM {excluded} UNION ALL {alone})"
        missed = f"NOT EXISTS (SELECT FROM {excluded} hit WHERE hit._key = {rows.key})"
        conditions = all_of([*rows.conditions, rows.table.located(ROW), missed])
        return f"SELECT {rows.names} FROM {rows.table.source} {ROW} WHERE {conditions}"

    def _within(self, subjects: Selection, relation: Relation, measured: bool) -> str:
        target, radius = relation.target, self.statement.bind(relation.radius_m, "float8")
        if isinstance(target, Shape) or self._target_drives(subjects, target, relation.radius_m):
            return _side("b", self.pairs(target, "dwithin", radius, subjects), target)
        if measured:
            return _side("a", self.pairs(subjects, "nearest", radius, target), None)
        probes, others = self.probes(subjects), self.searchable(target)
        # The nearest on the map is nearly always near enough, which saves the search by boxes.
        seed = f"(SELECT _distance FROM ({joins.seeds(probes, '1', others)}) seed)"
        return f"""SELECT _key, _id FROM ({probes.sql}) {PROBE}
    WHERE CASE WHEN {joins.surely_within(probes, radius, others)} THEN true
      WHEN {seed} <= {radius} THEN true
      ELSE EXISTS ({joins.within(probes, radius, others)}) END"""

    def nearest(self, subjects: Selection, relation: Relation) -> str:
        statement, target = self.statement, relation.target
        count = statement.bind(relation.count, "bigint")
        cap = statement.bind(crs_bounds.cap_m(relation.radius_m), "float8")
        if isinstance(target, Shape) or self._target_drives(subjects, target, 0):
            probes, is_single = self.probes(target), self.size(target) <= 1
            rows = self.rows(subjects) if is_single else self.searchable(subjects, may_copy=False)
            # Any `count` rows bound the answer, so a search at that bound settles it. The seeds
            # are a round number, since with a parameter there every call would be planned afresh.
            seeds = joins.seeds(probes, str(1 << ((relation.count or 1) - 1).bit_length()), rows)
            bound = f"""SELECT least({cap}, CASE WHEN count(*) = {count} THEN max(m) END) AS metres
    FROM (SELECT min(seed._distance) AS m
      FROM (SELECT * FROM ({probes.sql}) sample LIMIT {_SAMPLED_PROBES}) {PROBE},
      LATERAL ({seeds}) seed
      GROUP BY seed._key ORDER BY 1 LIMIT {count}) best"""
            radius = f"(SELECT metres FROM {statement.step('bound', bound)})"
            found = _side("b", self.pairs(target, "dwithin", radius, subjects), target)
        else:
            found = _side("a", self.pairs(subjects, "nearest", cap, target), None)
        return f"{found} ORDER BY _distance, _id, _key LIMIT {count}"

    def _target_drives(self, subjects: Selection, target: Selection, radius: float | None) -> bool:
        """Whether to search around each target, or else to find each subject's nearest target."""
        table, targets = self.table_of(subjects.layer), self.size(target)
        if targets <= 1 or (self.table_of(target.layer).large and targets < table.rows):
            return True
        _, south, _, north = extent = subjects.layer.extent
        across = extents.width(extent) * math.cos(math.radians((south + north) / 2))
        area_m2 = across * (north - south) * crs.METRES_PER_DEGREE**2
        overlap = targets * min(1, (2 * (radius or 0)) ** 2 / max(area_m2, 1))
        return targets * 20 <= table.rows and overlap <= 3


def _first(pairs: str, count: str) -> str:
    return f"SELECT * FROM ({pairs}) pairs {joins.PAIR_ORDER} LIMIT {count}" if count else pairs


def _side(side: str, pairs: str, other: Target | None) -> str:
    """The features on one side of some pairs, each once, with its least distance to `other`."""
    names = f"{side}_key AS _key, {side}_id AS _id"
    if isinstance(other, Selection):
        return f"SELECT {names}, min(distance) AS _distance FROM ({pairs}) pairs GROUP BY 1, 2"
    return f"SELECT {names}, distance AS _distance FROM ({pairs}) pairs"
