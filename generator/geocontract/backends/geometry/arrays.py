"""Array types, and the idioms that replace loops over shapes and rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from geocontract.backends.deadline import Deadline

Array = npt.NDArray[Any]
Indices = npt.NDArray[np.intp]
Mask = npt.NDArray[np.bool_]

NONE: Indices = np.arange(0)
# About a tenth of a second of the slowest work, which is clipping.
BATCH_VERTICES = 40_000


def offsets(counts: Indices) -> Indices:
    """Where each of some adjacent ranges begins."""
    starts: Indices = counts.cumsum() - counts
    return starts


def spread(first: Indices, count: Indices) -> tuple[Indices, Indices]:
    """Every index of every range, each with the number of the range that it came from."""
    source = np.arange(len(count)).repeat(count)
    return source, np.arange(len(source)) + (first - offsets(count))[source]


def run_starts(sorted_keys: Array) -> Indices:
    """Where each run of equal keys begins."""
    changes = np.ones(len(sorted_keys), dtype=bool)
    changes[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return np.flatnonzero(changes)


def distinct(numbers: Indices) -> Indices:
    """As `np.unique`, which hashes integers and is several times slower."""
    ordered = np.sort(numbers)
    return ordered[run_starts(ordered)]


def distinct_pairs(first: Indices, second: Indices) -> tuple[Indices, Indices]:
    """Each pair once, in order."""
    width = int(second.max(initial=0)) + 1
    return np.divmod(distinct(first * width + second), width)


def batches(vertices: Array, deadline: Deadline) -> Iterator[slice]:
    """Runs of items, given the vertices of each, that are short enough to keep to the deadline."""
    starts = run_starts(vertices.cumsum() // BATCH_VERTICES).tolist() or [0]
    for low, high in zip(starts, [*starts[1:], len(vertices)], strict=True):
        deadline.check()
        yield slice(low, high)


def in_batches(
    work: Callable[..., Array], vertices: Array, deadline: Deadline, *arguments: Array
) -> Array:
    parts = batches(vertices, deadline)
    return np.concatenate([work(*(each[part] for each in arguments)) for part in parts])


def z_order(points: Array) -> Indices:
    """An order in which neighbours are mostly close: that of a Z curve."""
    cells = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() + 1e-15) * (2**16 - 1)
    axes, byte = points.shape[1], np.arange(256)
    spaced = sum((byte >> bit & 1) << axes * bit for bit in range(8))
    high, low = np.divmod(cells.astype(np.intp), 256)
    code: Indices = (np.take(spaced, high) << 8 * axes | np.take(spaced, low)) @ 2 ** np.arange(
        axes
    )
    return code.argsort(kind="stable")


def dot(one: Array, other: Array) -> Array:
    products: Array = np.einsum("ij,ij->i", one, other)
    return products


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))
