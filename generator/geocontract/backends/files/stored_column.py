"""The values of a field, converted from what is stored when they are first needed."""

from functools import cached_property

from geocontract.backends.files.formats import cells
from geocontract.backends.files.reader import LayerFiles
from geocontract.backends.files.values import Values
from geocontract.backends.geometry.arrays import Indices, Mask
from geocontract.contract.layers import Field


class StoredColumn:
    def __init__(self, files: LayerFiles, field: Field, order: Indices | None) -> None:
        """`order` gives the row of the file for each row of the table, unless they are the same."""
        self._files, self._field, self._order = files, field, order
        self._is_used = False

    def prepare(self) -> None:
        _ = self._whole

    def take(self, rows: Indices) -> Values:
        return self._whole[0].take(rows)

    @property
    def misfits(self) -> Mask | None:
        """The rows that are null only because their value cannot be read, if there are any."""
        return self._whole[1]

    def shown(self, rows: Indices) -> tuple[Values, bool]:
        """And whether any of them is a misfit."""
        was_used, self._is_used = self._is_used, True
        if not was_used:
            # A command that asks once need not wait for the whole column.
            values, misfits = self._converted(rows if self._order is None else self._order[rows])
            return values, misfits is not None
        values, misfits = self._whole
        return values.take(rows), misfits is not None and bool(misfits[rows].any())

    @cached_property
    def _whole(self) -> tuple[Values, Mask | None]:
        self._is_used = True
        return self._converted(self._order)

    def _converted(self, rows: Indices | None) -> tuple[Values, Mask | None]:
        stored = self._files.cells(self._field.column, self._field.join)
        stored = stored if rows is None else stored.take(rows)
        values, misfits = cells.convert(stored, self._field, self._files.decimal(self._field))
        return values, misfits if misfits.any() else None
