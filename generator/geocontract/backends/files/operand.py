"""Some located geometries to compare with: rows of a table, or one shape from a call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geocontract.backends.files.arrays import Array, Indices
from geocontract.backends.files.geodesic_geometry import Ground
from geocontract.backends.files.table import Table
from geocontract.contract.layers import LONLAT
from geocontract.geo import crs
from geocontract.query.selections import Shape

Narrowing = Callable[[Indices], Indices]
"""Takes sorted rows, and keeps those that pass a selection's other tests."""


@dataclass(frozen=True)
class Operand:
    source: Table | Shape
    rows: Indices

    @classmethod
    def of_shape(cls, shape: Shape) -> Self:
        return cls(shape, np.zeros(1, dtype=np.intp))

    @classmethod
    def of_rows(cls, table: Table, rows: Indices) -> Self:
        return cls(table, rows[table.located[rows]])

    @property
    def epsg(self) -> int:
        return self.source.epsg if isinstance(self.source, Shape) else self.source.layer.epsg

    @property
    def is_points(self) -> bool:
        if isinstance(self.source, Shape):
            return bool(self.source.geometry["type"].endswith("Point"))
        return self.source.layer.geometry == "point"

    @cached_property
    def geometries(self) -> Array:
        if isinstance(self.source, Shape):
            return np.array([self.source.flat], dtype=object)
        return self.source.geometries(self.rows)

    @cached_property
    def ground(self) -> Ground:
        if not isinstance(self.source, Shape):
            return self.source.ground(self.rows)
        if self.source.geometry["type"] != "Point":
            return Ground.of(self.geometries, self.epsg)
        xy = np.array([self.source.geometry["coordinates"][:2]], dtype=float)
        return Ground.of_points(crs.transform(xy, self.epsg, LONLAT))

    def places(self, table: Table, rows: Indices) -> Indices:
        """Where each of a table's `rows` stands among these geometries, or -1."""
        if table is not self.source or not len(self.rows):
            return np.full(len(rows), -1)
        at = np.minimum(self.rows.searchsorted(rows), len(self.rows) - 1)
        return np.where(self.rows[at] == rows, at, -1)
