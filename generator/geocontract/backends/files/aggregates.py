"""A sum, mean, median, least or greatest value for each group."""

import numpy as np

from geocontract.backends.files.columns import Values
from geocontract.backends.geometry.arrays import Array, Indices, offsets


def aggregate(stat: str, column: Values, group: Indices, groups: int) -> Values:
    """Nulls are left out. Over no values a sum is 0 and the others are null."""
    values, of = column.values[~column.null], group[~column.null]
    counts = np.bincount(of, minlength=groups)
    if stat == "mean":
        found: Array = np.bincount(of, values, groups) / np.maximum(counts, 1)
    elif stat == "sum":
        # Python's integers cannot overflow.
        large = values.dtype.kind == "i" and np.abs(values.astype(float)).sum() > 2**62
        found = np.zeros(groups, dtype=object if large else values.dtype)
        np.add.at(found, of, values.astype(found.dtype))
    elif stat == "median":
        ordered = np.append(values[np.lexsort((values, of))].astype(float), 0)
        first = offsets(counts)
        found = ordered[first + (counts - 1) // 2] / 2 + ordered[first + counts // 2] / 2
    else:
        found = np.zeros(groups, dtype=values.dtype)
        found[of] = values
        (np.minimum if stat == "min" else np.maximum).at(found, of, values)
    return Values(found, (counts == 0) & (stat != "sum"))
