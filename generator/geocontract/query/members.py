"""Which features belong to which zones, and by what share. Summaries and ranks both start here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from geocontract.contract.layers import Field, Layer
from geocontract.query.plan import SLIVER, Aggregate, Column, Derive, Join, Link, Plan, Scan
from geocontract.query.selections import Figure, Relation, Selection, Target
from geocontract.query.statistics import Statistic

Locator = Callable[[Layer], Layer]
"""Gives the layer that locates a table."""

_SHARE = f"CASE WHEN inside > 1 - {SLIVER} THEN 1 ELSE coalesce(inside, 0) END::float8"


class Members:
    """The features of `rule.target` in `zones`, with the columns that `statistics` read.

    A located row is where its feature is, so that is what is linked, and the rows are joined on.
    """

    def __init__(
        self,
        zones: Target,
        rule: Figure,
        statistics: Sequence[Statistic],
        locator: Locator,
        merge_by: Field | None = None,
        group_by: Field | None = None,
    ) -> None:
        assert isinstance(rule.target, Selection)
        self._zones, self._rows, self._rule, self._merge_by = zones, rule.target, rule, merge_by
        self.columns: dict[str, Column] = {"member": "key"}
        self.columns |= {"grouping_value": group_by} if group_by else {}
        for each in statistics:
            self.columns |= each.columns

        self.is_self_join = _same_layer(zones, rule.target)
        self._areas, self._features = zones, rule.target
        if rule.target.layer.located_by and not self.is_self_join:
            self._features = Selection(locator(rule.target.layer))
        is_topological = rule.test not in ("dwithin", "nearest") and not self.is_self_join
        if isinstance(zones, Selection) and zones.layer.located_by and is_topological:
            self._areas = Selection(locator(zones.layer), relation=Relation("intersects", zones))
        self._stands_in = _same_layer(self._areas, self._features) and not self.is_self_join
        self._goes_by_key = self._stands_in and is_topological

        # A layer is counted against itself to find its neighbours, which only border it.
        self._has_area = self._areas.kind == "polygon" and not self.is_self_join
        cuts = bool(rule.radius_m) or self._has_area
        self.has_shares = (
            cuts
            and rule.test in ("intersects", "dwithin")
            and self._features.kind != "point"
            and not (rule.whole or self._goes_by_key)
            and any(each.uses_shares for each in statistics)
        )
        """Whether the rows have the column `share`."""

    @cached_property
    def by_zone(self) -> Plan:
        """Each member once for each `zone`, which is a key or else a value of `merge_by`."""
        pairs = self._pairs(("zone",))
        if self._areas is not self._zones:
            zones = Scan(self._zones, {"named": self._merge_by or "key", "zone": "place"})
            zones_once = Aggregate(zones, ("named", "zone"), {})
            pairs = Join(pairs, zones_once, ("zone",), needs=("member", "named"))
            # The features that locate rows are taken not to overlap.
            shares = {"share": "least(sum(share), 1)"} if self.has_shares else {}
            return Derive(Aggregate(pairs, ("named", *self.columns), shares), {"zone": "named"})
        if self._merge_by and not self.has_shares:
            return Aggregate(pairs, ("zone", *self.columns), {})
        return pairs

    @cached_property
    def overall(self) -> Plan:
        """Each member once, with its share in the union of the zones."""
        return self._pairs(()) if self.has_shares else Aggregate(self.by_zone, (*self.columns,), {})

    def _pairs(self, zone: tuple[str, ...]) -> Plan:
        pairs = self._shares(zone) if self.has_shares else self._link
        if not self._joins_rows:
            return pairs
        place: Column = "id" if self._features is self._rows else "place"
        rows = Scan(self._rows, self.columns | {"place": place})
        linked = Derive(pairs, {"is_linked": "true"})
        return Join(linked, rows, ("place",), needs=("is_linked", "member"))

    def _shares(self, zone: tuple[str, ...]) -> Plan:
        link = self._link
        assert isinstance(link, Link)
        overlay = replace(link, shares="each" if zone else "all")
        if link.predicate == "inside":
            return Derive(overlay, {"share": _SHARE})
        # A buffer is only a polygon, so true distances still decide who belongs.
        keys, columns = (*zone, *self._identity.columns), (*zone, *link.members.columns)
        is_distinct = zone and not self._merge_by
        near = Derive(link if is_distinct else Aggregate(link, columns, {}), {"is_near": "true"})
        parts = replace(
            overlay, predicate="covers", members=self._identity, radius_m=link.radius_m or None
        )
        return Derive(Join(near, parts, keys, needs=("is_near",)), {"share": _SHARE})

    @property
    def _joins_rows(self) -> bool:
        return self._goes_by_key or self._features is not self._rows

    @cached_property
    def _identity(self) -> Scan:
        return Scan(self._features, {"place": "id"} if self._joins_rows else {"member": "key"})

    @cached_property
    def _link(self) -> Plan:
        zone: Column = self._merge_by or "key" if self._areas is self._zones else "id"
        if self._goes_by_key:
            return Scan(self._areas, {"zone": zone, "place": "id"})
        test, zones, merge_by = self._rule.test, self._zones, self._merge_by
        return Link(
            zones=Scan(self._areas, {"zone": zone}),
            predicate="inside" if test == "intersects" and self._has_area else test,
            members=self._identity if self._joins_rows else Scan(self._rows, self.columns),
            radius_m=self._rule.radius_m,
            merged=(zones, merge_by) if merge_by and isinstance(zones, Selection) else None,
            pairs_itself=self._stands_in,
        )


def _same_layer(one: Target, other: Selection) -> bool:
    return isinstance(one, Selection) and one.layer.name == other.layer.name
