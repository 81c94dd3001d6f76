"""Lowers a ranking to a plan."""

from collections.abc import Iterator
from dataclasses import replace

from geocontract.contract.figures import COMBINING, STATS
from geocontract.query import precision, statistics
from geocontract.query.members import Locator, Members
from geocontract.query.plan import Aggregate, Column, Derive, Filter, Join, Link, Plan, Scan, Sort
from geocontract.query.selections import Condition, Figure, Page, Ranking, Selection
from geocontract.query.statistics import (
    Statistic,
    aggregate,
    column_of,
    number,
    rounded,
    significant,
)


class RankPlan:
    """A row has `zone`, which is its key or its merged value, `figure0` on, and their `number`."""

    def __init__(self, ranking: Ranking, locator: Locator) -> None:
        self._ranking, self._locator, self._layer = ranking, locator, ranking.selection.layer
        self._zone: Column = ranking.merge_by or "key"
        self._ranked = ranking.selection
        if ranking.merge_by:
            has_value = Condition(ranking.merge_by, "is_null", False)
            self._ranked = Selection(self._layer, where=(has_value,), among=ranking.selection)
        self._statistics = [self._statistic(at) for at in range(len(ranking.figures))]
        self._members: dict[int, Members] = {}
        self._order = (f"number {'DESC' if ranking.descending else 'ASC'}", "zone_id", "zone")

        self._rows = self._numbered()
        self._passing = self._rows
        if ranking.keep:
            self._passing = Filter(self._rows, statistics.passes("number", ranking.keep))
        self.kept = self._passing
        if ranking.top:
            self.kept = Sort(self._passing, self._order, Page(ranking.top))

    def answer(self, page: Page) -> Plan:
        """A row for each of the page, with the overall columns. No page is a row of nulls."""
        heading: Plan = Aggregate(self.kept, (), self._overall())
        for facts in self._facts():
            heading = Join(heading, facts)
        rows = Derive(Sort(self.kept, self._order, page), {"is_row": "true"})
        return Sort(Join(heading, rows), self._order)

    def features(self) -> Plan:
        """The `member` keys of the features whose rows are kept."""
        features = Scan(self._ranked, {"zone": self._zone, "member": "key"})
        return Join(self.kept, features, ("zone",), needs=("has_geometry", "member"))

    def _statistic(self, at: int) -> Statistic:
        figure, name = self._ranking.figures[at], f"figure{at}"
        if figure.stat == "own":
            assert figure.field
            # Left unmerged, it is the one value of its row.
            merging = "mean" if figure.field.weight else "sum"
            return Statistic(
                name, merging if self._ranking.merge_by else "min", figure.field, self._layer
            )
        layer = figure.target.layer if isinstance(figure.target, Selection) else self._layer
        return Statistic(name, figure.stat, figure.field, layer, figure.radius_m)

    def _numbered(self) -> Plan:
        rows, shown = self._listed(), {}
        for at, figure in enumerate(self._ranking.figures):
            name = f"figure{at}"
            if figure.stat == "own":
                value = (
                    f"CASE WHEN {name}_exact IS NOT NULL THEN {self._statistics[at].shown()} END"
                )
            else:
                totals, value = self._figure(at, figure)
                rows = Join(rows, totals, ("zone",))
                value = f"CASE WHEN has_geometry THEN {value} END"
            shown[name] = f"({value})::float8"
        return Derive(Derive(rows, shown), {"number": self._number()})

    def _listed(self) -> Plan:
        """Each row, with the figures that are its own."""
        is_merged = self._ranking.merge_by is not None
        names: dict[str, Column] = {} if is_merged else {"zone_id": "id", "zone_label": "label"}
        columns: dict[str, Column] = {"zone": self._zone, "has_geometry": "has_geometry", **names}
        totals = {"zone_id": "zone", "zone_label": "NULL::text"} if is_merged else {}
        for figure, statistic in zip(self._ranking.figures, self._statistics, strict=True):
            if figure.stat == "own":
                columns |= statistic.columns
                totals |= statistic.aggregates()
        rows = Scan(self._ranked, columns)
        if not totals:
            return rows
        return Aggregate(rows, ("zone", *names), totals | {"has_geometry": "bool_or(has_geometry)"})

    def _figure(self, at: int, figure: Figure) -> tuple[Plan, str]:
        """Totals for the rows that have any, and a row's figure from those."""
        ranking, statistic, exact = self._ranking, self._statistics[at], f"figure{at}_exact"
        if figure.stat in ("count", *STATS):
            members = Members(self._ranked, figure, [statistic], self._locator, ranking.merge_by)
            self._members[at], shares = members, members.has_shares
            totals = Aggregate(members.by_zone, ("zone",), statistic.aggregates(has_shares=shares))
            return totals, statistic.shown(has_shares=shares)
        assert figure.target
        others = Scan(figure.target, {})
        merged = (self._ranked, ranking.merge_by) if ranking.merge_by else None
        if figure.stat == "distance":
            rows = Scan(self._ranked, {"zone": self._zone})
            link = Link(others, "distance", rows, figure.radius_m, merged)
            unit_m = ranking.distance_unit_m
            value = rounded(f"{exact} / {number(unit_m)}", precision.digits(unit_m))
            return Aggregate(link, ("zone",), {exact: "min(metres)"}), value
        assert self._layer.size
        rows = Scan(self._ranked, {"zone": self._zone, "member": "key", "size": self._layer.size})
        link = Link(others, "covers", rows, figure.radius_m or None, merged, shares="all")
        value = rounded(f"coalesce({exact}, 0)", precision.measure_scale(self._layer.size)[1])
        return Aggregate(link, ("zone",), {exact: "sum(size * inside)"}), value

    def _number(self) -> str:
        ranking = self._ranking
        if ranking.combine == "ratio":
            return significant(self._ratio("figure0", "figure1"), precision.RATIO_DIGITS)
        if ranking.combine:
            # A difference has no more true digits than the numbers that it came from.
            larger = "greatest(abs(figure0), abs(figure1))"
            return significant("(figure0 - figure1)", precision.SUM_DIGITS, like=larger)
        return "figure0"

    def _ratio(self, first: str, second: str) -> str:
        return f"({first} / nullif({second}, 0) * {number(self._ranking.scale or 1)})"

    def _overall(self) -> dict[str, str]:
        found = {f"overall_{stat}": aggregate(stat, "number") for stat in STATS}
        if self._ranking.combine == "ratio":
            has_both = "FILTER (WHERE figure0 + figure1 IS NOT NULL)"
            found["overall_ratio"] = self._ratio(*(f"sum(figure{at}) {has_both}" for at in (0, 1)))
        return found | {"overall_count": "count(number)", "matched": "count(*)"}

    def _facts(self) -> Iterator[Plan]:
        """Steps of one row, which say what the answer rests on."""
        ranking = self._ranking
        if ranking.top:
            cut = Sort(self._passing, self._order, Page(2, ranking.top - 1))
            yield Aggregate(cut, (), {"is_tie": "count(number) = 2 AND min(number) = max(number)"})
        if ranking.merge_by:
            no_value = Condition(ranking.merge_by, "is_null", True)
            rest = Selection(self._layer, where=(no_value,), among=ranking.selection)
            yield Aggregate(Scan(rest, {"member": "key"}), (), {"unmerged": "count(*)"})
        for at, figure in enumerate(ranking.figures):
            name, members = f"figure{at}", self._members.get(at)
            if figure.field:
                flags = {f"any{at}_{key}": f"bool_or({name}_{key})" for key in ("split", "mixed")}
                lacking = {} if members else {f"lacking{at}": f"sum({name}_lacking)"}
                yield Aggregate(self._rows, (), flags | lacking)
            if members and (facts := self._of_members(at, figure, members)):
                yield Aggregate(members.by_zone, (), facts)
            if together := self._together(at, figure):
                yield together

    def _of_members(self, at: int, figure: Figure, members: Members) -> dict[str, str]:
        facts = {}
        if figure.stat == "sum" and figure.field and figure.field.column:
            value = column_of(figure.field, self._statistics[at].layer)
            facts[f"lacking{at}"] = f"count(DISTINCT member) FILTER (WHERE {value} IS NULL)"
        if figure.test == "intersects" and not members.has_shares:
            facts[f"twice{at}"] = "count(*) > count(DISTINCT member)"
        return facts

    def _together(self, at: int, figure: Figure) -> Plan | None:
        """The figure of all kept rows as one, where adding up their own figures would be wrong."""
        ranking, members = self._ranking, self._members.get(at)
        stat = "mean" if figure.stat == "own" else figure.stat
        statistic = replace(self._statistics[at], name=f"together{at}", stat=stat)
        may_overlap = (
            members and not members.is_self_join and figure.test in ("intersects", "dwithin")
        )
        is_weighted = stat == "mean" and figure.field and figure.field.weight
        is_shown = not ranking.combine and (
            is_weighted or (may_overlap and stat in ("count", "sum"))
        )
        if not (is_shown or (stat in COMBINING and statistic.layer.separate_by)):
            return None
        zones = self._ranked
        if ranking.keep or ranking.top:
            zones = Selection(self._layer, ranking=ranking)
            members = members and Members(zones, figure, [statistic], self._locator)
        rows = members.overall if members else Scan(zones, statistic.columns)
        shares = bool(members and members.has_shares)
        totals = Aggregate(rows, (), statistic.aggregates(has_shares=shares))
        shown = "union_mean" if stat == "mean" else "union_sum"
        return Derive(totals, {shown: statistic.shown(has_shares=shares)}) if is_shown else totals
