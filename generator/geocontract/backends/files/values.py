"""The values of one field, in the type that the spec declares, and tests on them."""

import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from geocontract.backends.checks import moment
from geocontract.backends.geometry.arrays import Array, Indices, Mask
from geocontract.contract.layers import FieldType
from geocontract.contract.parameters import COMPARISONS
from geocontract.query.selections import Condition

_TESTS = {"eq": operator.eq, "ne": operator.ne, **COMPARISONS}
_LIST_OPS = ("in", "not_in")
_MOMENTS = {"date": "datetime64[D]", "datetime": "datetime64[us]"}


@dataclass(frozen=True)
class Values:
    values: Array
    """Where `null` is set this holds a filler of the right type."""
    null: Mask

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Values":
        """NaN is null."""
        null = np.isnan(numbers)
        return cls(np.where(null, 0, numbers), null)

    def take(self, rows: Indices) -> "Values":
        return Values(self.values[rows], self.null[rows])

    def tolist(self) -> list[Any]:
        found: list[Any] = self.values.tolist()
        for at in self.null.nonzero()[0].tolist():
            found[at] = None
        return found

    def arrow(self) -> pa.Array:
        kind = pa.large_string() if self.values.dtype == object else None
        return pa.array(self.values, kind, self.null, from_pandas=False)

    def ranks(self, *, descending: bool = False) -> Indices:
        """Numbers that sort as the values do, equal for equal values, with nulls last."""
        if self.values.dtype == object:
            # Far quicker than sorting every text, when many are the same.
            rank_of = {value: rank for rank, value in enumerate(sorted(set(self.values)))}
            ranks = np.fromiter(map(rank_of.get, self.values), np.intp, len(self.values))
        else:
            ranks = np.unique(self.values, return_inverse=True)[1]
        return np.where(self.null, len(ranks), -ranks if descending else ranks)

    def passes(self, condition: Condition) -> Mask:
        op, kind, operand = condition.op, condition.field.type, condition.value
        if op == "is_null":
            return self.null if operand else ~self.null
        if (pattern := condition.pattern) is not None:
            search = re.compile(pattern).search
            hits = np.fromiter(map(bool, map(search, self.values)), bool, len(self.values))
        elif op in _LIST_OPS and kind == "string":
            hits = np.fromiter(map(set(operand).__contains__, self.values), bool, len(self.values))
        elif op in _LIST_OPS:
            hits = np.isin(self.values, [_typed(item, kind) for item in operand])
        else:
            hits = _TESTS[op](self.values, _typed(operand, kind))
        passed: Mask = (~hits if op == "not_in" else hits) & ~self.null
        return passed


def _typed(value: Any, kind: FieldType) -> Any:
    if kind in _MOMENTS:
        return np.datetime64(moment(value).replace(tzinfo=None)).astype(_MOMENTS[kind])
    return float(value) if kind == "number" else value
