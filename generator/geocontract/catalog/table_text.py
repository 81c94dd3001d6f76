"""The cells of a table, for the guesses that compare its rows with each other."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.files.formats import cells
from geocontract.backends.files.formats.contents import TEXT, to_numpy
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.backends.inventory import LayerData
from geocontract.contract.layers import Layer


class TableText:
    def __init__(self, layer: Layer, text: pa.Table) -> None:
        self.layer, self.text = layer, text
        self.fields = {
            f.column: f for f in layer.fields.values() if f.column and f.column in text.column_names
        }
        self.worded = [column for column, field in self.fields.items() if field.type == "string"]

    @classmethod
    def of(cls, layer: Layer, data: LayerData, *more: str) -> "TableText":
        columns = [field.column or "" for field in layer.fields.values()]
        return cls(layer, data.texts(list(dict.fromkeys([*columns, *more]))))

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, column: str) -> pa.Array:
        return self.text[column].combine_chunks().fill_null("")

    def only(self, rows: Mask) -> "TableText":
        return TableText(self.layer, self.text.filter(rows))

    def matches(self, column: str, pattern: str) -> Mask:
        return to_numpy(pc.match_substring_regex(self[column], pattern))

    def holds(self, column: str, values: Collection[str]) -> Mask:
        return to_numpy(pc.is_in(self[column], pa.array(values, TEXT)))

    def distinct(self, column: str, rows: Mask | None = None) -> list[str]:
        cells = self[column] if rows is None else self[column].filter(rows)
        return list(pc.unique(cells).to_pylist())

    def groups(self, *columns: str) -> Array:
        """For each row, the number of its values among those of the table, from 0 as they come."""
        found = np.zeros(len(self), dtype=np.int64)
        for column in columns:
            found = crossed(found, to_numpy(self[column].dictionary_encode().indices))
        return found

    @cached_property
    def amounts(self) -> Array:
        """Each row's value in the largest field that adds up, or 0."""
        adding = [(c, f) for c, f in self.fields.items() if f.numeric and f.additive][:10]
        read = (cells.read(self[c], f, self.layer.read_options.decimal)[0] for c, f in adding)
        found = (np.nan_to_num(to_numpy(each).astype(float)) for each in read)
        return max(found, key=np.sum, default=np.zeros(len(self)))


def crossed(one: Array, other: Array) -> Array:
    pairs = pa.array(one.astype(np.int64) * count(other) + other)
    return to_numpy(pairs.dictionary_encode().indices)


def count(groups: Array) -> int:
    return int(groups.max(initial=-1)) + 1
