"""The part of a session that both engines share: all that is answered by running a plan."""

from abc import ABC, abstractmethod
from typing import Any

from geocontract.contract.figures import STATS
from geocontract.contract.layers import Layer
from geocontract.query import subsets
from geocontract.query.members import Members
from geocontract.query.plan import Aggregate, Plan
from geocontract.query.queries import Rank, Relate
from geocontract.query.rank_plan import RankPlan
from geocontract.query.rows import Caveats, Group, Pairs, Ranked, RankedRow, Summary
from geocontract.query.selections import Figure, Selection, Summarise, Target
from geocontract.query.statistics import Statistic
from geocontract.query.summary_plan import SummaryPlan

Record = dict[str, Any]


class PlannedSession(ABC):
    @abstractmethod
    def run(self, plan: Plan) -> list[Record]: ...

    @abstractmethod
    def locator(self, layer: Layer) -> Layer:
        """The layer that locates this table."""

    @abstractmethod
    def count(self, selection: Selection) -> int: ...

    @abstractmethod
    def linked_pairs(self, query: Relate) -> Pairs:
        """One link, in order, which stops as soon as it has enough."""

    def summary(self, query: Summarise) -> Summary:
        if not (query.metrics or query.group_by or query.zones):
            return Summary(Group(None, None, self.count(query.selection), []))
        rows = self.run(SummaryPlan(query, self.locator).answer())
        heading, numbers = rows[0], range(1, len(query.metrics) + 1)

        def group(row: Record, prefix: str) -> Group:
            zone = (row["zone_id"], row["zone_label"]) if query.zones else None
            metrics = [None if row[f"{prefix}{n}_mixed"] else row[f"{prefix}{n}"] for n in numbers]
            return Group(zone, row.get("grouping_value"), row[f"{prefix}0"], metrics)

        # With no groups, the overall figures are the only ones.
        mixed = "any{}_mixed" if "matched" in heading else "overall{}_mixed"
        caveats = Caveats(
            is_split=any(heading.get(f"any{n}_split") for n in numbers),
            lacking={n - 1: heading[f"overall{n}_lacking"] for n in numbers},
            mixed=[n - 1 for n in numbers if heading[mixed.format(n)]],
            mixed_overall=any(heading[f"overall{n}_mixed"] for n in numbers),
        )
        groups = [group(row, "figure") for row in rows if row.get("is_group")]
        return Summary(group(heading, "overall"), groups, heading.get("matched", 0), caveats)

    def cuts(self, zones: Target, rows: Selection, radius_m: float | None) -> bool:
        total = Statistic("total", "sum", None, rows.layer)
        members = Members(zones, Figure("sum", rows, radius_m=radius_m), [total], self.locator)
        is_cut = Aggregate(members.overall, (), {"is_cut": "min(share) < 1"})
        return members.has_shares and bool(self.run(is_cut)[0]["is_cut"])

    def ranked(self, query: Rank) -> Ranked:
        rows = self.run(RankPlan(query.ranking, self.locator).answer(query.page))
        heading, numbers = rows[0], range(len(query.ranking.figures))
        stats = ("count", *STATS, *["ratio"] * ("overall_ratio" in heading))
        return Ranked(
            rows=[
                RankedRow(
                    (row["zone_id"], row["zone_label"]),
                    row["number"],
                    [row[f"figure{n}"] for n in numbers],
                )
                for row in rows
                if row["is_row"]
            ],
            matched=heading["matched"],
            overall={
                stat: heading.get(f"union_{stat}", heading[f"overall_{stat}"]) for stat in stats
            },
            caveats=Caveats(
                is_split=any(heading.get(f"any{n}_split") for n in numbers),
                lacking={n: int(heading.get(f"lacking{n}") or 0) for n in numbers},
                mixed=[n for n in numbers if heading.get(f"any{n}_mixed")],
                mixed_overall=any(heading.get(f"together{n}_mixed") for n in numbers),
            ),
            unmerged=heading.get("unmerged", 0),
            counted_twice=any(heading.get(f"twice{n}") for n in numbers),
            is_tie=bool(heading.get("is_tie")),
        )

    def pairs(self, query: Relate) -> Pairs:
        if not query.goes_by_key:
            return self.linked_pairs(query)
        rows = self.run(subsets.pairs_by_key(query))
        page = [
            ((row["left_id"], row["left_label"]), (row["right_id"], row["right_label"]), None)
            for row in rows
            if row["left_key"] is not None
        ]
        return Pairs([*page], rows[0]["matched"])
