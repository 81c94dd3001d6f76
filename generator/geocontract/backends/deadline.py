"""The time that one call may take."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from geocontract.backends import cancellation
from geocontract.contract import wording
from geocontract.errors import CallFailed


class Deadline:
    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self.cancellation = cancellation.current()
        self._end = time.monotonic() + timeout_s

    @property
    def remaining_s(self) -> float:
        return 0.0 if self.cancellation.is_set else self._end - time.monotonic()

    def extend(self, seconds: float) -> None:
        self._end += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For reading files, which would fail every retry alike if it counted."""
        left = self._end - time.monotonic()
        yield
        self._end = time.monotonic() + left

    def check(self) -> None:
        if self.remaining_s <= 0:
            raise self.passed()

    def passed(self) -> CallFailed:
        message = (
            f"The query passed its time limit of {wording.number(self.timeout_s)} s. "
            "Try a smaller radius or region, or narrow it with a filter."
        )
        return CallFailed("timeout", message)
