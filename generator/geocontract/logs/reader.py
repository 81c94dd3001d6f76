"""Streams the calls of a log. A line that is not one is skipped and counted."""

import codecs
import gzip
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from geocontract.contract import limits
from geocontract.errors import GeocontractError
from geocontract.runtime.log import FORMAT

STATUSES = ("ok", "rejected", "failed")

# Escapes can make the largest call six times as long.
_LINE_BYTES = 8 * limits.ARGUMENT_BYTES
_NAME_LENGTH = 200
_GZIP = b"\x1f\x8b"
_LONGEST_MS = 1e12
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@dataclass(slots=True)
class Record:
    file: str
    line: int
    time: float
    """Seconds since 1970."""
    tool: str
    version: str
    status: str
    arguments: Any
    values_kept: bool
    errors: list[tuple[str, str]]
    """Each field with its code."""
    notes: list[str]
    code: str
    duration_ms: float | None


class _Skip(Exception):
    """Its message is the reason that the line is counted under."""


class Log:
    """One or more files, read once."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self.skipped: Counter[str] = Counter()
        """Lines by the reason for which they were not read."""

    def __iter__(self) -> Iterator[Record]:
        for path in self._paths:
            before, calls, name = self.skipped.copy(), 0, str(path)
            for number, line in enumerate(self._lines(path), 1):
                if not line or line.isspace():
                    continue
                try:
                    record = _record(line, name, number)
                except _Skip as skip:
                    self.skipped[str(skip)] += 1
                else:
                    calls += 1
                    yield record
            if not calls and (lost := self.skipped - before):
                raise GeocontractError(
                    f"no call could be read from {path}. {skipped_in_words(lost)} "
                    "A call log is UTF-8 text with one JSON object on each line."
                )

    def _lines(self, path: Path) -> Iterator[bytes]:
        try:
            with path.open("rb") as file:
                zipped = file.peek(len(_GZIP)).startswith(_GZIP)
                yield from self._split(gzip.GzipFile(fileobj=file) if zipped else file)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.skipped["lost to a damaged gzip stream, with all after it"] += 1
        except OSError as error:
            raise GeocontractError(f"cannot read the log {path}: {error.strerror}") from error

    def _split(self, stream: BufferedIOBase) -> Iterator[bytes]:
        while line := stream.readline(_LINE_BYTES):
            if len(line) == _LINE_BYTES and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = stream.readline(_LINE_BYTES)
                self.skipped["too long"] += 1
                line = b""
            # Any line may have the mark, since logs get joined end to end.
            yield line.removeprefix(codecs.BOM_UTF8)


def skipped_in_words(skipped: dict[str, int]) -> str:
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in skipped.items())
    return reasons and f"Lines skipped: {reasons}."


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _record(line: bytes, file: str, number: int) -> Record:
    try:
        entry = json.loads(line.decode())
    except (ValueError, RecursionError):
        raise _Skip("torn or not JSON") from None
    try:
        if entry["format"] > FORMAT:
            raise _Skip("in a later format")
        if entry["format"] != FORMAT or entry["status"] not in STATUSES:
            raise ValueError
        return Record(
            file=file,
            line=number,
            time=_time(entry["time"]),
            tool=_name(entry["tool"]),
            version=_name(entry["schema_version"]),
            status=entry["status"],
            arguments=entry.get("arguments"),
            values_kept=entry.get("values_kept") is not False,
            errors=[(_name(e["field"]), _name(e["code"])) for e in entry.get("errors") or ()],
            notes=[_name(note["code"]) for note in entry.get("notes") or ()],
            code=_name(entry.get("code")),
            duration_ms=_duration(entry.get("duration_ms")),
        )
    except (LookupError, TypeError, ValueError, OverflowError):
        raise _Skip("not a record of a call") from None


def _name(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise TypeError
    return value if len(value) <= _NAME_LENGTH else value[:_NAME_LENGTH] + "..."


def _time(text: Any) -> float:
    moment = datetime.fromisoformat(text)
    time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not 0 <= time < _LAST_TIME:
        raise ValueError
    return time


def _duration(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < _LONGEST_MS else None
