"""Lowers the selections that no one test of a row can settle, such as the first ten, to plans."""

from dataclasses import replace

from geocontract.query.members import Locator
from geocontract.query.plan import Aggregate, Column, Derive, Filter, Join, Plan, Scan, Sort
from geocontract.query.queries import Relate
from geocontract.query.rank_plan import RankPlan
from geocontract.query.selections import Condition, Page, Selection, Top
from geocontract.query.summary_plan import SummaryPlan


def lowered(selection: Selection, locator: Locator) -> Plan | Selection:
    """For one that `is_planned`: a plan that gives each `member` key once, or a plainer equal."""
    if selection.top:
        return _first(replace(selection, top=None), selection.top)
    if ranking := selection.ranking:
        if ranking.keep or ranking.top:
            return RankPlan(ranking, locator).features()
        where = (Condition(ranking.merge_by, "is_null", False),) if ranking.merge_by else ()
        return Selection(selection.layer, where=where, among=ranking.selection)
    if summary := selection.summary:
        assert isinstance(summary.zones, Selection)
        if not summary.keep:
            return summary.zones
        return Aggregate(
            Derive(SummaryPlan(summary, locator).kept, {"member": "zone"}), ("member",), {}
        )
    assert selection.relation and isinstance(selection.relation.target, Selection)
    rows, other = replace(selection, relation=None), selection.relation.target
    places = Aggregate(_placed(other, {"other": "key"}), ("place",), {"is_met": "true"})
    both = Join(_placed(rows, {"member": "key"}), places, ("place",), needs=("member",))
    return Filter(
        both, f"is_met IS {'NULL' if selection.relation.predicate == 'disjoint' else 'TRUE'}"
    )


def pairs_by_key(query: Relate) -> Plan:
    """Each located row with its own feature. No page is a row with only `matched`."""
    left, right = (
        _placed(rows, {f"{side}_id": "id", f"{side}_key": "key", f"{side}_label": "label"})
        for side, rows in (("left", query.left), ("right", query.right))
    )
    order = "left_id", "left_key", "right_id", "right_key"
    pairs = Join(left, right, ("place",), needs=("left_key", "right_key"))
    return Sort(
        Join(Aggregate(pairs, (), {"matched": "count(*)"}), Sort(pairs, order, query.page)), order
    )


def _first(rows: Selection, top: Top) -> Plan:
    columns: dict[str, Column] = {"ranked": top.order_by} if top.order_by else {}
    order = [f"ranked {'DESC' if top.descending else 'ASC'}"] * len(columns)
    if rows.by_distance:
        columns["metres"] = "distance"
        order.append("metres")
    scan = Scan(rows, columns | {"member_id": "id", "member": "key"})
    return Sort(scan, (*order, "member_id", "member"), Page(top.count))


def _placed(rows: Selection, columns: dict[str, Column]) -> Plan:
    """Those that have a geometry, each with the id of the feature that it is or that locates it."""
    place: Column = "place" if rows.layer.located_by else "id"
    flag = f"{next(iter(columns))}_placed"
    return Filter(Scan(rows, columns | {"place": place, flag: "has_geometry"}), flag)
