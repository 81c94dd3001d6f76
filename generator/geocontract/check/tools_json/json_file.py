"""A JSON file that can say on which line each of its parts stands."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from geocontract.contract import limits
from geocontract.errors import GeocontractError
from geocontract.spec.diagnostics import KeyPath

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},]|[^\s\[\]{},:"]+')
# A level of a schema takes two of JSON: `properties`, and the name.
_LEVELS = 2 * limits.SPEC_LEVELS


class JsonFile:
    def __init__(self, path: Path) -> None:
        self.file = str(path)
        try:
            with path.open("rb") as file:
                raw = file.read(limits.SPEC_BYTES + 1)
            if len(raw) > limits.SPEC_BYTES:
                raise GeocontractError(f"{path} is over the limit of {limits.SPEC_BYTES} bytes")
            text = raw.decode(json.detect_encoding(raw))
            self.value: Any = json.loads(text)
        except OSError as error:
            raise GeocontractError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise GeocontractError(f"{path} is not JSON: {error}") from error
        self._lines = [0, *(found.end() for found in re.finditer("\n", text))]
        self._offsets: dict[KeyPath, int] = {}
        for at, offset in _places(text):
            if len(at) > _LEVELS:
                raise GeocontractError(f"{path} is nested past the limit of {_LEVELS} levels")
            self._offsets.setdefault(at, offset)

    def declaring(self, path: KeyPath) -> Self:
        return self

    def position(self, at: KeyPath) -> tuple[int, int]:
        """Where the last key of `at` stands, or the nearest one above it that was written."""
        while at not in self._offsets:
            at = at[:-1]
        line = bisect_right(self._lines, self._offsets[at])
        return line, self._offsets[at] - self._lines[line - 1] + 1


def _places(text: str) -> Iterator[tuple[KeyPath, int]]:
    """The offset of each key and value of valid JSON."""
    steps: list[Any] = []  # None stands where a key is due.
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token in ("]", "}"):
            steps.pop()
        elif token == ",":
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else None
        else:
            if steps and steps[-1] is None:
                steps[-1] = json.loads(token)
            yield tuple(steps), found.start()
            if token in ("[", "{"):
                steps.append(0 if token == "[" else None)
