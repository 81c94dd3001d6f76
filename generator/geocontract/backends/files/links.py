"""A plan's links, as pairs of rows that the geometry kernels find."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry import buffers, clipping, joins, membership
from geocontract.backends.geometry.arrays import Indices, in_batches
from geocontract.backends.geometry.geometry_column import GeometryColumn
from geocontract.backends.geometry.operand import Narrowing, Operand, Pairs
from geocontract.backends.geometry.overlay import Overlay
from geocontract.contract.layers import LONLAT
from geocontract.contract.predicates import converse
from geocontract.geo import centroids, crs_bounds
from geocontract.geo.crs import Floats
from geocontract.query.plan import Link


class Linker:
    """It gives rows of the zones' source, and of the members' `table`.

    `families` numbers the table's rows, if the zones are of it too. No pair has the same number.
    """

    def __init__(
        self,
        link: Link,
        zones: Operand,
        table: GeometryColumn,
        narrow: Narrowing,
        families: Indices | None,
        deadline: Deadline,
    ) -> None:
        self._link, self._zones, self._table, self._narrow = link, zones, table, narrow
        self._families, self._deadline = families, deadline

    def pairs(self) -> Pairs:
        link, zones, table = self._link, self._zones, self._table
        if link.predicate == "inside" and table.kind == "line":
            owners, clipped = self._clipped
            at = clipped.shares(clipped.place)[0]
            return owners[clipped.place[at]], clipped.rows[at]
        if link.predicate == "nearest":
            members = self._members
            points = Operand.of(table.centroids(members.rows, self._deadline), LONLAT, "point")
            return self._nearest(points)[:2]
        if link.predicate == "centre":
            return self._by_centre()
        if link.predicate == "dwithin":
            radius_m = crs_bounds.cap_m(link.radius_m)
            place, rows = joins.pairs_within(zones, radius_m, table, self._narrow, self._deadline)
            return self._unrelated(zones.rows[place], rows)
        test = "intersects" if link.predicate == "inside" else converse(link.predicate)
        overlay = Overlay(zones, test, table, self._deadline)
        inside = membership.of_points if table.kind == "point" else membership.of_polygons
        place, rows = (inside if link.predicate == "inside" else Overlay.pairs)(
            overlay, self._narrow
        )
        return self._unrelated(zones.rows[place], rows)

    def distances(self) -> tuple[Indices, Floats]:
        return self._nearest(self._members)[1:]

    def shares(self, groups: Callable[[Indices], Indices]) -> tuple[Indices, Indices, Floats]:
        """`groups` gives the same number to the rows of zones that are one."""
        owners, clipped = self._clipped
        at, shares = clipped.shares(groups(owners)[clipped.place])
        return owners[clipped.place[at]], clipped.rows[at], shares

    @cached_property
    def _members(self) -> Operand:
        return Operand(self._table, self._narrow(self._table.rows))

    @cached_property
    def _clipped(self) -> tuple[Indices, clipping.Clipping]:
        """And the row of the zone that each of its polygons is, or surrounds."""
        zones, radius_m, deadline = self._zones, self._link.radius_m, self._deadline
        owners = zones.rows
        if radius_m and len(zones) > len(self._table.rows):
            near = joins.rows_reached(self._members, radius_m, zones.source, zones.narrow, deadline)
            zones = Operand(zones.source, near)
        if radius_m and zones:
            places, polygons = buffers.around(zones, radius_m, deadline)
            owners, zones = zones.rows[places], Operand.of(polygons, LONLAT, "polygon")
        overlay = Overlay(zones, "intersects", self._table, deadline)
        place, rows = overlay.pairs(self._narrow)
        if self._families is not None:
            kept = self._families[owners[place]] != self._families[rows]
            place, rows = place[kept], rows[kept]
        parts_borders = self._link.predicate == "inside"
        return owners, clipping.Clipping(overlay, place, rows, parts_borders=parts_borders)

    def _nearest(self, shapes: Operand) -> tuple[Indices, Indices, Floats]:
        """`shapes` stand for the members."""
        rows, zones, families = self._members.rows, self._zones, self._families
        cap_m = crs_bounds.cap_m(self._link.radius_m)
        numbers = None if families is None else (families[rows], families[zones.rows])
        metres, which = joins.nearest(shapes, zones, cap_m, self._deadline, numbers)
        near = metres <= cap_m
        return zones.rows[which[near]], rows[near], metres[near]

    def _by_centre(self) -> Pairs:
        table, rows, deadline = self._table, self._members.rows, self._deadline

        def centres(some: Indices) -> Floats:
            middles = table.centroids(some, deadline)
            return shapely.get_coordinates(
                centroids.centres(table.geometries(some), table.crs, middles)
            )

        points = self._members
        if not table.is_points:
            points = Operand.of(
                in_batches(centres, table.vertices(rows), deadline, rows), table.crs, "point"
            )
        place, found = Overlay(self._zones, "intersects", points.source, deadline).pairs(
            points.narrow
        )
        zones, found = self._unrelated(
            self._zones.rows[place], found if table.is_points else rows[found]
        )
        found, first = np.unique(found, return_index=True)
        return zones[first], found

    def _unrelated(self, zones: Indices, rows: Indices) -> Pairs:
        if self._families is None:
            return zones, rows
        kept = self._families[zones] != self._families[rows]
        return zones[kept], rows[kept]
