"""One layer in memory, in order of id, so that sorting row numbers sorts by id."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.files.date_parts import date_part
from geocontract.backends.files.stored_column import StoredColumn
from geocontract.backends.files.values import Values
from geocontract.backends.geometry.arrays import Array, Indices, Mask
from geocontract.backends.geometry.geometry_column import GeometryColumn
from geocontract.contract.layers import Field, Layer
from geocontract.query.date_parts import DatePart
from geocontract.query.precision import DEGREE_DIGITS, measure_scale


class Table(GeometryColumn):
    def __init__(
        self, layer: Layer, ids: Array, columns: Mapping[str, StoredColumn], geometry: Array
    ) -> None:
        super().__init__(geometry, layer.crs, layer.kind)
        self.places: Indices | None = None
        """Of a located table: for each row, the row of the layer that locates it, or -1."""
        self.locator: Layer | None = None
        self.numbering: Callable[[], str] | None = None
        """If its ids are row numbers, a digest of the file that they count in."""
        self.has_unreadable_rows = False
        self.layer = layer
        self.ids = ids
        self.columns = columns
        self.unlocated = len(ids) - len(self.rows)

    def rows_with_id(self, text: str) -> Indices:
        wanted: str | float = text
        if self.ids.dtype != object:
            try:
                wanted = int(text) if self.ids.dtype.kind == "i" else float(text)
            except ValueError:
                return np.arange(0)
            if str(wanted).removesuffix(".0") != text:
                return np.arange(0)
        return np.arange(self.ids.searchsorted(wanted), self.ids.searchsorted(wanted, "right"))

    def values(self, field: Field, rows: Indices, deadline: Deadline) -> Values:
        if isinstance(field, DatePart):
            return date_part(self.values(field.of, rows, deadline), field.of, field.part)
        if field.column is not None:
            return self.columns[field.name].take(rows)
        if field.centroid:
            axis = int(field.centroid == "latitude")
            found = self.centroids(rows, deadline)[:, axis].round(DEGREE_DIGITS)
        else:
            scale, digits = measure_scale(field)
            found = (self.sizes(rows, deadline) / scale).round(digits)
        return Values.of_numbers(found)


class View(NamedTuple):
    table: Table
    visible: Mask | None
    """The rows that a caller may see, unless that is all."""
