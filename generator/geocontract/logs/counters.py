"""Counts names in bounded memory, since a model can make up any number of them."""

from collections import Counter
from collections.abc import Hashable
from typing import Generic, TypeVar

OTHER = "(other)"

Key = TypeVar("Key", bound=Hashable)


class BoundedSet(Generic[Key]):
    """Holds the expected keys, and the first `room` others that it is offered."""

    def __init__(self, room: int, expected: set[Key] | None = None) -> None:
        self._keys = set(expected or ())
        self._most = len(self._keys) + room

    def admit(self, key: Key) -> bool:
        if len(self._keys) < self._most:
            self._keys.add(key)
        return key in self._keys


class BoundedCounter(Generic[Key]):
    """Counts that are exact up to `room` keys. Past that the rarest are forgotten now and then."""

    def __init__(self, room: int) -> None:
        self._counts: Counter[Key] = Counter()
        self._room = room

    def add(self, key: Key) -> None:
        self._counts[key] += 1
        if len(self._counts) > self._room:
            self._counts = Counter(dict(self._counts.most_common(self._room // 2)))

    def count(self, key: Key) -> int:
        return self._counts[key]

    def ranked(self, most: int | None = None) -> list[tuple[Key, int]]:
        return self._counts.most_common(most)
