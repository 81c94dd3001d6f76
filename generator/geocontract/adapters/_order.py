"""Frameworks start a turn's calls all at once. One that writes must run alone, and in its place."""

import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

PATIENCE_S = 2.0
"""For an earlier call that has not begun. The framework may have refused it, and does not say."""


class Queue:
    def __init__(self, expected: Mapping[str, bool]) -> None:
        self._writes = dict(expected)
        """Whether it writes, for each call that has yet to end, by id and in the model's order."""
        self._begun: set[str] = set()
        self._changed = threading.Condition()

    def expect(self, call: str, writes: bool) -> None:
        with self._changed:
            self._writes.setdefault(call, writes)

    @contextmanager
    def holding(self, call: str, writes: bool) -> Iterator[None]:
        self.expect(call, writes)
        self._begun.add(call)
        try:
            yield
        finally:
            self._drop(call)

    def wait(self, call: str) -> None:
        with self._changed:
            while ahead := self._ahead_of(call):
                if not self._changed.wait(PATIENCE_S):
                    self._drop(*ahead - self._begun)

    def _ahead_of(self, call: str) -> set[str]:
        calls = list(self._writes)
        earlier = calls[: calls.index(call)] if call in calls else []
        return {each for each in earlier if self._writes[each] or self._writes[call]}

    def _drop(self, *calls: str) -> None:
        with self._changed:
            for call in calls:
                self._writes.pop(call, None)
                self._begun.discard(call)
                self._changed.notify_all()


_queues: dict[int, Queue] = {}


def queue_of(shared: object, expected: Mapping[str, bool]) -> Queue:
    """The same for all the calls that share an object, for as long as that lives."""
    weakref.finalize(shared, _queues.pop, id(shared), None)
    return _queues.setdefault(id(shared), Queue(expected))
