"""Joins of two sets of rows: which side is searched, and for what.

A pair has each side's columns behind the letter a or b, and `distance`. A match has the columns of
the one side, and `_distance`. Distances are exact only where they are asked for as `measured`.
"""

import math
from dataclasses import dataclass, replace

from geocontract.backends.postgis.rows import Rows
from geocontract.backends.postgis.search import HANDFUL, PROBE, Search
from geocontract.backends.postgis.statement import Statement
from geocontract.backends.postgis.table import ROW
from geocontract.contract.predicates import converse
from geocontract.geo import crs, extents

PAIR_ORDER = "ORDER BY a_id, a_key, distance, b_id, b_key"
NEAREST_FIRST = "ORDER BY _distance, _id, _key"
_SAMPLED_PROBES = 50


@dataclass(frozen=True)
class Join:
    """Of the rows for which *a, predicate, b* holds."""

    a: Rows
    predicate: str
    b: Rows
    statement: Statement
    metres: str = ""
    """The radius, as SQL."""
    radius_m: float = 0
    """About what that is. It only steers the join."""

    def pairs(self, *, measured: bool = False) -> str:
        a, b = self.a, self.b
        # Probes are made valid once, but rows for each probe that comes near them.
        is_costly = b.measures.kind == "polygon" and a.measures.kind != "polygon"
        if (
            a.table
            and a.table.is_indexed
            and a.count() > 1
            and a.count() > (0.5 if is_costly else 2) * b.count()
        ):
            return self._converse._from_a(measured, "", swap=True)
        return self._from_a(measured, "")

    def first_pairs(self, count: str) -> str:
        """The first so many in `PAIR_ORDER`, measured. The search stops when it has them."""
        return self._from_a(True, count)

    def nearest_pairs(self, *, breaks_ties: bool = True) -> str:
        """Each of `a` with its nearest of `b`, in the order of `a` unless `b` has large shapes."""
        a, b = self.a, self.b
        if not (b.table and b.has_large and a.count() > 1):
            search = Search(a, "nearest", b, self.statement)
            return _paired(search, search.nearest(self.metres, breaks_ties=breaks_ties))
        # PostGIS keeps the edge tree of the last shape alone, so large ones meet `a` in turn.
        small, large = self._by_size(b.table.large[:HANDFUL])
        search = Search(a, "nearest", small, self.statement)
        tried = self.statement.step(
            "tried",
            f"""SELECT {sides(search)}, {PROBE}.shape FROM {search.outer}
  LEFT JOIN LATERAL ({search.nearest(self.metres, breaks_ties=breaks_ties)}) found ON true""",
        )
        columns = {name: f"{ROW}.a{name}" for name in a.columns} | {"_least": f"{ROW}.distance"}
        again = replace(a.over(tried, raw=f"{ROW}.shape", is_copy=True), columns=columns)
        again = again.copy(self.statement, f"coalesce(_least, {self.metres})")
        search = Search(
            large, "nearest", replace(again, columns=a.over("").columns), self.statement
        )
        names = ", ".join(
            [*(f"a{n}" for n in a.columns), *(f"b{n}" for n in b.columns), "distance"]
        )
        return f"""SELECT DISTINCT ON (a_id, a_key) * FROM (SELECT {names} FROM {tried}
    UNION ALL {_paired(search, search.in_reach(), swap=True)}) pairs
  WHERE distance <= {self.metres} {PAIR_ORDER}"""

    def distances(self) -> str:
        """Each of `a` that has some of `b` within the radius, measured."""
        if self.b.has_large:
            return _side_a(self.a, self.nearest_pairs(breaks_ties=False))
        search = Search(self.a, "nearest", self.b, self.statement)
        return f"""SELECT * FROM (
    SELECT {", ".join(self.a.columns)}, {search.least_distance(self.metres)} AS _distance
    FROM {search.outer} OFFSET 0) measured WHERE _distance IS NOT NULL"""

    def matches(self) -> str:
        """Each of `a` that is related to some of `b`."""
        if self._searches_a:
            return _side_a(self.a, self._converse._from_a(False, "", swap=True), self.b)
        search = Search(self.a, self.predicate, self.b, self.statement)
        inner = search.within(self.metres) if self.metres else search.meeting()
        return _side_a(self.a, _paired(search, f"{inner} LIMIT 1"))

    def closest(self, count: str = "ALL") -> str:
        """The `count` of `a` that are nearest to `b`, within the radius, measured and in order."""
        if self._searches_a:
            found = _side_a(self.a, self._converse._from_a(True, "", swap=True), self.b)
            return f"{found} {NEAREST_FIRST} LIMIT {count}"
        # A quick search spares those with nothing in reach. At distance 0 the first by id will do.
        a = self.a.in_order()
        search = Search(a, "dwithin", self.b, self.statement)
        enough = "ALL" if count == "ALL" else f"CASE WHEN {self.metres} = 0 THEN {count} END"
        near = f"""(SELECT {PROBE}.* FROM {search.outer},
    LATERAL ({search.within(self.metres)} LIMIT 1) found LIMIT {enough})"""
        a = a.over(near, raw=f"{ROW}.shape", is_copy=True)
        return f"{replace(self, a=a).distances()} {NEAREST_FIRST} LIMIT {count}"

    def nearest(self, count: int) -> str:
        """Like `closest`, for a radius that may be far more than is needed."""
        statement, bound = self.statement, self.statement.bind(count, "bigint")
        probes = self.b.in_order(str(_SAMPLED_PROBES)) if self.b.count() > 1 else self.b
        search = Search(probes, "nearest", self.a, statement)
        # Any `count` rows bound the answer, so a search at that bound settles it.
        step = statement.step(
            "bound",
            f"""SELECT least({self.metres}, CASE WHEN count(*) = {bound} THEN max(m) END) AS metres
  FROM (SELECT min(seed._distance) AS m FROM {search.outer}, LATERAL ({search.seeds(bound)}) seed
    GROUP BY seed._key ORDER BY 1 LIMIT {bound}) best""",
        )
        return replace(self, metres=f"(SELECT metres FROM {step})", radius_m=0).closest(bound)

    @property
    def is_self_join(self) -> bool:
        return self.a.shares_layer(self.b)

    @property
    def _converse(self) -> "Join":
        return replace(self, a=self.b, predicate=converse(self.predicate), b=self.a)

    @property
    def _searches_a(self) -> bool:
        """Whether to find all of `a` around each of `b`, or else one of `b` for each of `a`."""
        table, targets = self.a.table, self.b.count()
        if table is None or targets <= 1:
            return table is not None
        if not self.metres or self.b.has_large:
            return targets <= self.a.count() or (self.b.has_large and targets <= table.rows)
        _, south, _, north = extent = table.layer.extent
        across = extents.width(extent) * math.cos(math.radians((south + north) / 2))
        area_m2 = across * (north - south) * crs.METRES_PER_DEGREE**2
        overlap = targets * min(1, (2 * self.radius_m) ** 2 / max(area_m2, 1))
        return targets * 2 <= self.a.count() and overlap <= 3

    def _from_a(self, measured: bool, first: str, *, swap: bool = False) -> str:
        """The pairs, found by a search of `b` for each of `a`."""
        a, b = self.a, self.b
        if not (b.table and b.has_large and a.count() > 1):
            return self._searched(measured, first, swap)
        # A large shape is slow to take apart, so it is not searched for: it does the searching.
        small, large = self._by_size(b.table.large)
        found = replace(self, b=small)._searched(measured, first, swap)
        if first:
            step = self.statement.step("small", found)
            found = f"SELECT * FROM {step}"
            last = f"SELECT a_id FROM {step} {PAIR_ORDER} OFFSET {first} - 1 LIMIT 1"
            a = a.where(f"({a.columns['_id']} <= ({last})) IS NOT FALSE")
        rest = replace(self, a=a, b=large)._converse._searched(measured, "", not swap)
        both = f"{found} UNION ALL {rest}"
        return f"SELECT * FROM ({both}) pairs {PAIR_ORDER} LIMIT {first}" if first else both

    def _searched(self, measured: bool, first: str, swap: bool) -> str:
        search = Search(
            self.a.in_order() if first else self.a, self.predicate, self.b, self.statement
        )
        if self.metres:
            inner = search.measured(self.metres) if measured else search.within(self.metres)
        else:
            inner = search.meeting()
        if not first:
            return _paired(search, inner, swap=swap)
        # A lateral join keeps the probes' order. Asked to sort, the planner finds every pair first.
        return f"{_paired(search, f'SELECT * FROM ({inner}) found {NEAREST_FIRST}')} LIMIT {first}"

    def _by_size(self, ids: tuple[str, ...]) -> tuple[Rows, Rows]:
        """The rest of `b`, and its shapes with these ids."""
        small, large = self.b.parted(ids, self.statement)
        return replace(small, has_large=False), large


def sides(search: Search, *, swap: bool = False) -> str:
    """The columns of a pair, from a probe and a row `found`. The probe is `a`, unless `swap`."""
    both = [(PROBE, search.probes), ("found", search.rows)]
    columns = [
        f"{alias}.{name} AS {letter}{name}"
        for letter, (alias, rows) in zip("ab", both[::-1] if swap else both, strict=True)
        for name in rows.columns
    ]
    return ", ".join([*columns, "found._distance AS distance"])


def _paired(search: Search, inner: str, *, swap: bool = False) -> str:
    return f"""SELECT {sides(search, swap=swap)}
    FROM {search.outer},
    LATERAL ({inner} OFFSET 0) found"""


def _side_a(a: Rows, pairs: str, b: Rows | None = None) -> str:
    """The matches in some pairs, in which each may be once for every row of `b`."""
    columns = ", ".join(f"a{name} AS {name}" for name in a.columns)
    if b is None or b.table is None:
        return f"SELECT {columns}, distance AS _distance FROM ({pairs}) pairs"
    groups = ", ".join(f"a{name}" for name in a.columns)
    return f"SELECT {columns}, min(distance) AS _distance FROM ({pairs}) pairs GROUP BY {groups}"
