"""Finds where a rate of rejections steps up.

Windows of calls on a fixed grid are each compared with the calls just before them by a one-sided
Fisher exact test. The level is divided among all the tests of a report (Bonferroni), so a log
whose rates are steady raises an alert with a chance of at most `LEVEL`, however long it is.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEVEL = 0.01
FEWEST_REJECTIONS = 10
FEWEST_CALLS = 32
LEAST_RATIO = 1.5
"""With enough calls any rise is significant, so a small one is not reported."""

_STRIDES = 4
_BASELINES = (2, 8, 64)
"""In widths of the window. The short ones see a step that follows an earlier, higher rate."""
_MOST_STEPS = 10
_CHUNK = 2**14
# The start is only an estimate, and one a few calls early would blame the version before. So a
# release is taken for the start unless another call is about 150 times as likely.
_RELEASE_EVIDENCE = 5

Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Step:
    """The calls from `start` to `end` against those from `baseline` to `start`."""

    baseline: int
    start: int
    end: int
    before: int
    after: int
    p_value: float


def test_count(calls: int) -> int:
    """How many tests `find` may make on one field."""
    return sum(len(_BASELINES) * math.ceil(calls * _STRIDES / width) for width in _widths(calls))


def find(rejected: Indexes, calls: int, all_tests: int, releases: Iterable[int] = ()) -> list[Step]:
    """`rejected` holds the indexes, ascending, of the calls in which the field was wrong.

    `releases` holds the index of the first call of each version.
    """
    firsts = np.array(sorted(releases), dtype=np.int64)
    rises: list[tuple[int, int, float]] = []
    pending = [(0, calls)]
    while pending and len(rises) < _MOST_STEPS:
        low, high = pending.pop()
        inside = _between(rejected, low, high) - low
        if rise := _strongest(inside, high - low, firsts - low, LEVEL / max(all_tests, 1)):
            baseline, start, p_value = rise
            rises.append((low + start, low + baseline, p_value))
            pending += [(low, low + start), (low + start, high)]

    rises.sort()
    found: list[Step] = []
    for index, (start, baseline, p_value) in enumerate(rises):
        if found:  # The rate before a step is not mixed with that of the step before it.
            last = found[-1]
            baseline = max(baseline, last.end if last.end < start else last.start)
        end = _fall(rejected, start, rises[index + 1][0] if index + 1 < len(rises) else calls)
        before, after = _count(rejected, baseline, start), _count(rejected, start, end)
        found.append(Step(baseline, start, end, int(before), int(after), p_value))
    return found


def fisher(before: int, calls_before: int, after: int, calls_after: int) -> float:
    """The chance that `after` or more of all the rejections would fall on the later calls."""
    total = before + after
    ways = _log_choose(calls_before + calls_after, total)
    chance = 0.0
    for later in range(after, min(total, calls_after) + 1):
        log = _log_choose(calls_after, later) + _log_choose(calls_before, total - later)
        term = math.exp(log - ways)
        chance += term
        past_mode = later * calls_before > (total - later) * calls_after
        if past_mode and term <= chance * 1e-12:
            break
    return min(chance, 1.0)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _widths(calls: int) -> Iterator[int]:
    width = FEWEST_CALLS
    while width + FEWEST_CALLS <= calls:
        yield width
        width *= 2


def _strongest(
    rejected: Indexes, calls: int, releases: Indexes, level: float
) -> tuple[int, int, float] | None:
    """The baseline, start and p-value of the clearest rise, if it is significant."""
    if len(rejected) < FEWEST_REJECTIONS:
        return None
    best, window = 0.0, None
    for width in _widths(calls):
        stride = width // _STRIDES
        # Only a window whose last stride holds a rejection can be the strongest.
        ends = np.minimum((np.unique(rejected // stride) + 1) * stride, calls)
        ends = ends[ends >= width + FEWEST_CALLS]
        for reach in _BASELINES if len(ends) else ():
            starts = ends - width
            baselines = np.maximum(starts - reach * width, 0)
            scores = _rise(rejected, baselines, starts, ends)
            if scores[top := int(scores.argmax())] > best:
                best, window = scores[top], (int(baselines[top]), int(starts[top]), int(ends[top]))
    if window is None:
        return None
    baseline, start, end = window
    before, after = int(_count(rejected, baseline, start)), int(_count(rejected, start, end))
    p_value = fisher(before, start - baseline, after, end - start)
    if p_value > level:
        return None

    def score(starts: Indexes) -> Any:
        return _rise(rejected, baseline, starts, end) + _RELEASE_EVIDENCE * np.isin(
            starts, releases
        )

    # The grid is coarse, so the step is dated by the rejection that splits these calls best.
    low = baseline + FEWEST_CALLS
    likeliest = _peak(_between(rejected, low, end), score)
    starts = np.array([start, likeliest, *_between(releases, low, end)])
    return baseline, int(starts[score(starts).argmax()]), p_value


def _fall(rejected: Indexes, start: int, limit: int) -> int:
    """Where the rate dropped again, or `limit` if it did not."""

    def score(lasts: Indexes) -> Any:
        ends = lasts + 1
        high, low = _count(rejected, start, ends), _count(rejected, ends, limit)
        fell = high / (ends - start) >= LEAST_RATIO * low / (limit - ends)
        return np.where(fell, _evidence(high, ends - start, low, limit - ends), 0)

    if not len(lasts := _between(rejected, start, limit - FEWEST_CALLS)):
        return limit
    end = _peak(lasts, score) + 1
    high, low = int(_count(rejected, start, end)), int(_count(rejected, end, limit))
    clear = fisher(low, limit - end, high, end - start) <= LEVEL / (limit - start)
    return end if clear and score(np.array([end - 1]))[0] else limit


def _peak(places: Indexes, score: Callable[[Indexes], Any]) -> int:
    """The place with the highest score, found in chunks to bound the memory."""
    chunks = np.array_split(places, math.ceil(len(places) / _CHUNK))
    tops = np.array([chunk[score(chunk).argmax()] for chunk in chunks])
    return int(tops[score(tops).argmax()])


def _between(indexes: Indexes, low: int, high: int) -> Indexes:
    return indexes[np.searchsorted(indexes, low) : np.searchsorted(indexes, high)]


def _rise(rejected: Indexes, baseline: Any, start: Any, end: Any) -> Any:
    """The evidence for a rise at each `start`, or 0 where it is too small to report."""
    before, after = _count(rejected, baseline, start), _count(rejected, start, end)
    steep = after / (end - start) >= LEAST_RATIO * before / (start - baseline)
    evidence = _evidence(before, start - baseline, after, end - start)
    return np.where(steep & (after >= FEWEST_REJECTIONS), evidence, 0)


def _count(rejected: Indexes, low: Any, high: Any) -> Any:
    return np.searchsorted(rejected, high) - np.searchsorted(rejected, low)


def _evidence(one: Any, calls_one: Any, other: Any, calls_other: Any) -> Any:
    """The log of how much likelier two rates make the counts than one rate does."""
    together = _likelihood(one + other, calls_one + calls_other)
    return _likelihood(one, calls_one) + _likelihood(other, calls_other) - together


def _likelihood(hits: Any, calls: Any) -> Any:
    return sum(n * np.log(np.maximum(n, 1) / calls) for n in (hits, calls - hits))
