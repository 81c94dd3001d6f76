"""Array types, and the two idioms that replace loops throughout this engine."""

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Indices = npt.NDArray[np.intp]
Mask = npt.NDArray[np.bool_]


def spread(first: Indices, count: Indices) -> tuple[Indices, Indices]:
    """Every index of every range, each with the number of the range that it came from."""
    source = np.arange(len(count)).repeat(count)
    return source, np.arange(len(source)) + (first - count.cumsum() + count)[source]


def run_starts(sorted_keys: Array) -> Indices:
    """Where each run of equal keys begins."""
    changes = np.ones(len(sorted_keys), dtype=bool)
    changes[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return np.flatnonzero(changes)
