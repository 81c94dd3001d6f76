"""The figures of a ranking: one number for each feature, or for each group of merged ones."""

import numpy as np
import shapely

from geocontract.backends.deadline import Deadline
from geocontract.backends.files.aggregates import aggregate
from geocontract.backends.files.columns import Values
from geocontract.backends.files.table import Table, in_unit
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.arrays import Indices, distinct, distinct_pairs, in_batches
from geocontract.backends.geometry.coverage import covered
from geocontract.backends.geometry.operand import Operand, Pairs
from geocontract.backends.geometry.overlay import Overlay
from geocontract.contract.predicates import converse
from geocontract.geo import centroids, crs_bounds
from geocontract.geo.crs import Floats
from geocontract.query.selections import Figure


class Ranker:
    """`group` gives each of the table's `rows` its row of the ranking, numbered from 0."""

    def __init__(self, table: Table, rows: Indices, group: Indices, deadline: Deadline) -> None:
        self._table, self._rows, self._deadline = table, rows, deadline
        self._ranked = Operand.of_rows(table, rows)
        self._count = int(group.max(initial=-1)) + 1
        self._group = np.full(len(table.ids), -1)
        self._group[rows] = group
        self.counted_twice = False

    def figure(self, figure: Figure, target: Operand | None) -> Floats:
        if target is None:
            assert figure.field
            values = self._table.values(figure.field, self._rows, self._deadline)
            return self._by_group("sum", values, self._group[self._rows], lacking=np.nan)
        ranked, group = self._ranked, self._group[self._ranked.rows]
        if figure.stat == "distance":
            cap_m = crs_bounds.cap_m(figure.radius_m)
            metres = joins.nearest(ranked, target, cap_m, self._deadline, self._group)[0]
            return self._by_group("min", Values(metres, metres > cap_m), group)
        if figure.stat == "covered":
            own = self._group[target.rows] if target.source is self._table else None
            sizes = covered(ranked, target, figure.radius_m, self._deadline, self._group, own)
            assert self._table.layer.size
            values = Values.of_numbers(in_unit(sizes, self._table.layer.size))
            return self._by_group("sum", values, group, lacking=np.nan)
        found = self._of_members(figure, target)
        return np.where(np.bincount(group, minlength=self._count), found, np.nan)

    def _of_members(self, figure: Figure, target: Operand) -> Floats:
        """The count, or a statistic, of the features of `target` that belong to each row."""
        ranked, table, field = self._ranked, target.source, figure.field
        assert isinstance(table, Table)
        overlay = Overlay(ranked, converse(figure.predicate), table, self._deadline)
        if figure.radius_m is not None:
            pairs = joins.pairs_within(
                ranked, figure.radius_m, table, target.narrow, self._deadline
            )
        elif figure.predicate == "centre":
            pairs = self._by_centre(target)
        else:
            pairs = overlay.pairs(target.narrow)
        place, rows = pairs
        group = self._group[ranked.rows[place]]
        if table is self._table:
            place, rows, group = (each[group != self._group[rows]] for each in (place, rows, group))
        of, members = distinct_pairs(group, rows)
        by_overlap = figure.radius_m is None and figure.predicate == "intersects"
        if by_overlap and field and field.is_size:
            values = Values.of_numbers(in_unit(overlay.sizes_inside(place, rows, group), field))
            return self._by_group(figure.stat, values, of)
        self.counted_twice |= by_overlap and len(distinct(members)) < len(members)
        if field is None:
            return np.bincount(of, minlength=self._count).astype(float)
        return self._by_group(figure.stat, table.values(field, members, self._deadline), of)

    def _by_centre(self, target: Operand) -> Pairs:
        """Each feature of `target` with the first ranked feature that holds its centre."""
        column, rows, deadline = target.source, target.rows, self._deadline
        points = target
        if not column.is_points:

            def centres(some: Indices) -> Floats:
                middles = column.centroids(some, deadline)
                found = centroids.centres(column.geometries(some), column.crs, middles)
                return shapely.get_coordinates(found)

            xy = in_batches(centres, column.vertices(rows), deadline, rows)
            points = Operand.of(xy, column.crs, "point")
        overlay = Overlay(self._ranked, "intersects", points.source, deadline)
        place, found = overlay.pairs(points.narrow)
        found = found if points is target else rows[found]
        if column is self._table:
            place, found = (each[self._ranked.rows[place] != found] for each in (place, found))
        found, first = np.unique(found, return_index=True)
        return place[first], found

    def _by_group(self, stat: str, values: Values, group: Indices, lacking: float = 0) -> Floats:
        """`lacking` is the sum of a group with no values."""
        found = aggregate(stat, values, group, self._count).values.astype(float)
        has_values = np.bincount(group[~values.null], minlength=self._count)
        return np.where(has_values, found, lacking if stat == "sum" else np.nan)
