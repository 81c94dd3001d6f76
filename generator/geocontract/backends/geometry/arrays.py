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


def kd_order(points: Array, deadline: Deadline, leaf: int = 2) -> Indices:
    """Each half lies on one side of the other, down to runs of `leaf`, so neighbours are close."""
    size = 1 << (len(points) - 1).bit_length()
    # The padding is NaN, which sorts last.
    padded = np.full((points.shape[1], size), np.nan, dtype=np.float32)
    padded[:, : len(points)] = (points - points[:1]).T
    order = np.arange(size)
    while size > leaf:
        deadline.check()
        blocks = padded.take(order, axis=1).reshape(len(padded), -1, size)
        widest = (np.fmax.reduce(blocks, axis=2) - np.fmin.reduce(blocks, axis=2)).argmax(axis=0)
        halves = blocks[widest, np.arange(len(widest))].argpartition(size // 2, axis=1)
        order, size = np.take_along_axis(order.reshape(-1, size), halves, 1).ravel(), size // 2
    return order[order < len(points)]


def dot(one: Array, other: Array) -> Array:
    products: Array = np.einsum("ij,ij->i", one, other)
    return products


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))
