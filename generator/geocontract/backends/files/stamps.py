"""Tells when a layer's files have changed, or are changing, and keeps what was read until then."""

import hashlib
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

from geocontract.backends.files.formats import geojson, plain_tables, registry
from geocontract.backends.files.formats.file import File, Unreadable
from geocontract.contract.layers import Join, Layer
from geocontract.errors import CallFailed

T = TypeVar("T")
QUIET_S = 1.0
"""How long text that was rewritten in place must rest before it is read again."""
_LONGEST_PAUSE_S = 30
_POLL_S = 0.05
_JOURNAL = "-wal"
# Cut at the end of any line, these look whole.
_OPEN_ENDED = (plain_tables.read_text, geojson.read_lines)


class Stamp:
    """The state of the files of a layer."""

    def __init__(self, data: Path, layer: Layer) -> None:
        self._layer = layer
        self._own, *joined = (_parts(data, source) for source in layer.sources)
        self._names = [*self._own, *chain(*joined)]
        self._state = list(map(_state, self._names))

    @property
    def is_current(self) -> bool:
        return self._state == list(map(_state, self._names))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """If a file changed while it was read, neither its rows nor its faults can be believed."""
        try:
            with registry.reading():
                yield
        except Unreadable as error:
            # The caller is told the layer, and not the path.
            whose = f"the join {error.join} of " if error.join else ""
            message = f"The file of {whose}the layer {self._layer.name} {error.problem}."
            raise CallFailed(error.code, f"{message} `geocontract verify` says more.") from error
        finally:
            self.require_current()

    def require_current(self) -> None:
        if not self.is_current:
            raise self._being_written()

    def require_finished(self, seen: dict[str, object]) -> None:
        """`seen` has the first state of each file, and so tells which are being rewritten."""
        for name, state in zip(self._names, self._state, strict=True):
            if state and registry.of(File(Path(name))).read in _OPEN_ENDED:
                *_, modified, changed = state
                age_s = max(time.time() - changed / 1e9, 0)
                if age_s < _LONGEST_PAUSE_S and _has_writer(name):
                    raise self._being_written()
                # The two times differ once a file has been renamed into place.
                if seen.setdefault(name, state) != state and modified == changed:
                    for _ in range(round((QUIET_S - age_s) / _POLL_S)):
                        time.sleep(_POLL_S)
                        self.require_current()

    def digest(self) -> str:
        """Of the bytes of the layer's own files, so that a copy elsewhere has the same."""
        found = hashlib.sha256()
        with self.reading():
            for path in sorted(map(Path, filter(_state, self._own))):
                if path.is_file():
                    with path.open("rb") as stream:
                        found.update(hashlib.file_digest(stream, "sha256").digest())
        return found.hexdigest()[:16]

    def _being_written(self) -> CallFailed:
        message = f"The file of the layer {self._layer.name} is being written."
        return CallFailed("unavailable", message)


class FileCache:
    def __init__(self, data: Path) -> None:
        self.data = data
        self._kept: dict[Hashable, tuple[Stamp, Any]] = {}
        self._seen: dict[str, object] = {}
        self._locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def get(
        self,
        role: Hashable,
        layer: Layer,
        read: Callable[[Stamp], T],
        will_do: Callable[[T], bool] = lambda _: True,
    ) -> T:
        key = role, layer.name
        with self._locks[key]:
            if (kept := self._kept.get(key)) and will_do(kept[1]) and kept[0].is_current:
                return cast("T", kept[1])
            # The old version goes first, so that two are not in memory at once.
            del kept
            self._kept.pop(key, None)
            stamp = Stamp(self.data, layer)
            stamp.require_finished(self._seen)
            with stamp.reading():
                found = read(stamp)
            self._kept[key] = stamp, found
            return found

    def clear(self) -> None:
        self._kept.clear()


def _has_writer(name: str) -> bool:
    """Linux refuses a lease on a file that is open for writing, to its owner or to root."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with Path(name).open("rb") as file:
            # A writer that comes before the file is closed would otherwise kill this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _parts(data: Path, source: Layer | Join) -> list[str]:
    try:
        file = File(path := registry.locate(data, source))
    except Unreadable:
        return []  # Reading will say so.
    if path.is_dir():
        return [str(each) for each in (path, *path.rglob("*")) if each.suffix != ".lock"]
    kind = registry.of(file)
    parts = [str(each.path) for suffix in kind.parts for each in file.siblings(suffix)]
    return [str(path), *parts, *([f"{path}{_JOURNAL}"] if kind.has_journal else ())]


def _state(name: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(name)  # noqa: PTH116  This runs on every call, and Path is slow.
    except OSError:
        return None
    # Merely reading a GeoPackage can leave an empty journal beside it, or touch its ctime.
    if not status.st_size:
        return None
    # A copy over the file may keep its size and mtime, as `cp -p` does.
    changed = 0 if name.endswith(_JOURNAL) else status.st_ctime_ns
    return status.st_ino, status.st_size, status.st_mtime_ns, changed
