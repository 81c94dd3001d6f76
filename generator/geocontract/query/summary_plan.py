"""Lowers a summary to a plan."""

from geocontract.query import statistics
from geocontract.query.date_parts import part_of
from geocontract.query.members import Locator, Members
from geocontract.query.plan import Aggregate, Column, Derive, Filter, Join, Plan, Scan, Sort
from geocontract.query.selections import Figure, Selection, Summarise, Target
from geocontract.query.statistics import Statistic


class SummaryPlan:
    """The count is `figure0`, and the metrics follow. Overall they are `overall0` and on."""

    def __init__(self, query: Summarise, locator: Locator) -> None:
        self._query, self._locator = query, locator
        self._figures, self._overall = (self._statistics(name) for name in ("figure", "overall"))
        self._first = self._figures[min(1, len(query.metrics))].name
        self._group_by = query.group_by and part_of(query.group_by, query.date_part)
        self._keys = ("zone",) * bool(query.zones) + ("grouping_value",) * bool(query.group_by)
        self._members = self._members_in(query.zones) if query.zones else None
        self._has_shares = bool(self._members and self._members.has_shares)
        self._rows = self._members.by_zone if self._members else self._scan()
        if query.keep:
            # Groups are matched by a number, since null is a value and joins to nothing.
            numbered = f"dense_rank() OVER (ORDER BY {', '.join(self._keys)})"
            self._rows = Derive(self._rows, {"group_number": numbered})
        self._groups = self._grouped()
        self.kept = self._groups
        if query.keep:
            self.kept = Filter(self._groups, statistics.passes(self._first, query.keep))

    def answer(self) -> Plan:
        """A row for each group of the page, with the overall columns. No page is a row of nulls."""
        overall = self._totals(self._each_once(), (), self._overall)
        overall = self._shown(overall, self._overall)
        if not self._keys:
            return overall
        facts = {
            f"any{number}_{flag}": f"bool_or({each.name}_{flag})"
            for number, each in enumerate(self._figures)
            for flag in ("split", "mixed")
        }
        heading = Join(overall, Aggregate(self._groups, (), facts))
        heading = Join(heading, Aggregate(self.kept, (), {"matched": "count(*)"}))
        query = self._query
        zone, value = ("zone_id", "zone") * bool(query.zones), self._keys[bool(query.zones) :]
        way = "DESC" if query.order == "highest" else "ASC"
        order = (
            (*value, *zone) if query.order == "value" else (f"{self._first} {way}", *zone, *value)
        )
        page = Derive(Sort(self.kept, order, query.page), {"is_group": "true"})
        return Sort(Join(heading, page), order)

    def _statistics(self, prefix: str) -> list[Statistic]:
        query = self._query
        asked = [("count", None), *((metric.stat, metric.field) for metric in query.metrics)]
        return [
            Statistic(f"{prefix}{number}", stat, field, query.selection.layer, query.radius_m)
            for number, (stat, field) in enumerate(asked)
        ]

    def _scan(self) -> Scan:
        columns: dict[str, Column] = {"grouping_value": self._group_by} if self._group_by else {}
        for each in self._figures:
            columns |= each.columns
        return Scan(self._query.selection, columns or {"member": "key"})

    def _members_in(self, zones: Target) -> Members:
        query = self._query
        rule = Figure("count", query.selection, radius_m=query.radius_m, whole=query.whole)
        return Members(zones, rule, self._figures, self._locator, group_by=self._group_by)

    def _grouped(self) -> Plan:
        keys = self._keys + ("group_number",) * bool(self._query.keep)
        groups = self._totals(self._rows, keys, self._figures)
        if zones := self._query.zones:
            listed = Scan(zones, {"zone": "key", "zone_id": "id", "zone_label": "label"})
            groups = Join(listed, groups, ("zone",))
        return self._shown(groups, self._figures)

    def _each_once(self) -> Plan:
        """The members of the groups that are kept."""
        members, query = self._members, self._query
        if not query.keep:
            return members.overall if members else self._rows
        kept = Aggregate(self.kept, ("group_number",), {"is_kept": "true"})
        rows = Join(
            Derive(self._rows, {"is_row": "true"}), kept, ("group_number",), ("is_row", "is_kept")
        )
        if not members:
            return rows
        if not members.has_shares:
            return Aggregate(rows, (*members.columns,), {})
        # A zone that is kept for one group may not be for another.
        most = Aggregate(rows, ("member",), {"most": "sum(share)"})
        zones = query.zones
        if isinstance(zones, Selection):
            members = self._members_in(Selection(zones.layer, summary=query))
        both = Join(members.overall, most, ("member",), needs=("share", "most"))
        return Aggregate(both, (*members.columns,), {"share": "min(least(share, most))"})

    def _totals(self, rows: Plan, keys: tuple[str, ...], wanted: list[Statistic]) -> Plan:
        parts = (each.aggregates(has_shares=self._has_shares) for each in wanted)
        return Aggregate(rows, keys, {name: sql for part in parts for name, sql in part.items()})

    def _shown(self, totals: Plan, wanted: list[Statistic]) -> Plan:
        return Derive(
            totals, {each.name: each.shown(has_shares=self._has_shares) for each in wanted}
        )
