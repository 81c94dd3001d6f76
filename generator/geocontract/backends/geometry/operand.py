"""Some shapes to compare with: located rows of a layer, or a shape from a call."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from geocontract.backends.checks import KINDS
from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import NONE, Array, Indices, distinct, distinct_pairs
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.backends.geometry.geometry_column import GeometryColumn
from geocontract.contract.layers import Crs, LayerKind
from geocontract.query.selections import Shape

Narrowing = Callable[[Indices], Indices]
"""Takes sorted rows, and keeps those that pass a selection's other tests."""
Pairs = tuple[Indices, Indices]
"""The places of shapes in an operand, and rows of a table."""

_BATCH_PAIRS = 100_000


@dataclass(frozen=True)
class Operand:
    source: GeometryColumn
    rows: Indices
    """Sorted and distinct."""

    @classmethod
    def of_shape(cls, shape: Shape) -> Self:
        if shape.geometry["type"] == "Point":
            return cls.of(np.array([shape.geometry["coordinates"][:2]], float), shape.epsg, "point")
        kind = KINDS[shapely.get_dimensions(shape.flat)]
        return cls.of(np.array([shape.flat]), shape.epsg, kind)

    @classmethod
    def of(cls, geometry: Array, system: Crs, kind: LayerKind) -> Self:
        column = GeometryColumn(geometry, system, kind)
        return cls(column, column.rows)

    @classmethod
    def of_rows(cls, column: GeometryColumn, rows: Indices) -> Self:
        return cls(column, rows[column.located[rows]])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Indices | slice) -> "Operand":
        rows = self.rows[places]
        return self if len(rows) == len(self) else Operand(self.source, rows)

    @cached_property
    def geodesic(self) -> GeodesicShapes:
        return self.source.geodesic(self.rows)

    def narrow(self, rows: Indices) -> Indices:
        """Those of its table's `rows` that are among these."""
        return rows[self.rows[self.rows.searchsorted(rows) % len(self)] == rows] if self else NONE

    def candidates(
        self,
        order: Indices,
        search: Callable[[Indices], Pairs],
        table: GeometryColumn,
        narrow: Narrowing,
        deadline: Deadline,
    ) -> Iterator[Pairs]:
        """The pairs that `search` finds, for a batch of places at a time, taken in `order`.

        Those that the selection excludes are dropped, and no feature is paired with itself.
        """
        # A batch grows only while its pairs stay few, since a wide search pairs all with all.
        low, size = 0, max(1, _BATCH_PAIRS // (len(table.rows) + 1))
        while low < len(order):
            deadline.check()
            place, rows = distinct_pairs(*search(np.sort(order[low : low + size])))
            low += size
            size = max(1, min(size * 16, size * _BATCH_PAIRS // (len(rows) + size)))
            kept = np.isin(rows, narrow(distinct(rows)))
            if table is self.source:
                kept &= self.rows[place] != rows
            if kept.any():
                yield place[kept], rows[kept]


def joined(parts: Iterator[Pairs]) -> Pairs:
    place, rows = map(np.concatenate, zip((NONE, NONE), *parts, strict=True))
    return place, rows
