"""How work on a thread learns that nobody waits for it any longer."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar


class Cancellation:
    def __init__(self) -> None:
        self.is_set = False
        self._interrupts: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    def set(self) -> None:
        """May block, as an interrupt can be a request to a server."""
        self.is_set = True
        with self._lock:
            for interrupt in self._interrupts:
                with suppress(Exception):  # The time limit will stop it anyway.
                    interrupt()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """`interrupt` is never called after the block, when it might stop another call's work."""
        self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)


CURRENT: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def current() -> Cancellation:
    return CURRENT.get() or Cancellation()
