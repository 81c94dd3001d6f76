"""The call log: one line of JSON for every call, safe when several processes append."""

import json
import logging
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from geocontract.errors import ArgumentRejected
from geocontract.operations.answer_rows import Answer
from geocontract.validation import json_input

FORMAT = 1
MOST_HELD_BYTES = 16 * 2**20
"""Of lines that wait in memory while the log cannot be written."""

logger = logging.getLogger("geocontract")


class CallLog:
    def __init__(self, path: Path | None, digest: str, keeps_values: bool) -> None:
        self._path = path and path.absolute()
        self._digest = digest
        self._keeps_values = keeps_values
        self._is_failing = False
        self._held: deque[bytes] = deque()
        self._held_bytes = 0
        self._dropped = 0
        self._lock = threading.Lock()

    def record(
        self, answer: Answer, sent: Any, duration_s: float, owner: str | None = None
    ) -> bytes:
        """The call's line, which is also appended to the file, if there is one."""
        line = {
            "format": FORMAT,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "tool": answer["tool"],
            "schema_version": answer["schema_version"],
            "spec_digest": self._digest,
            "status": answer["status"],
            "arguments": as_sent(sent),
            "errors": answer.get("errors", []),
            "notes": answer.get("notes", []),
            "duration_ms": round(duration_s * 1000, 3),
            "owner": owner,
            "matched": answer.get("matched"),
        }
        if "code" in answer:
            line["code"] = answer["code"]
        if not self._keeps_values:
            line |= _without_values(line)
        encoded = json.dumps(line).encode() + b"\n"
        if self._path:
            with self._lock:
                self._held.append(encoded)
                self._held_bytes += len(encoded)
                self._flush()
        return encoded

    def close(self) -> None:
        with self._lock:
            self._flush()
            self._tell_of_loss(len(self._held))

    def _flush(self) -> None:
        try:
            while self._path and self._held:
                append_line(self._path, self._held[0])
                self._held_bytes -= len(self._held.popleft())
        except (OSError, ValueError) as error:  # The second is for a path that no file can have.
            if not self._is_failing:
                logger.warning("The call log cannot be written, so its lines must wait: %s", error)
            self._is_failing = True
            while self._held_bytes > MOST_HELD_BYTES:
                self._held_bytes -= len(self._held.popleft())
                self._dropped += 1
        else:
            self._is_failing = False
            self._tell_of_loss(0)

    def _tell_of_loss(self, abandoned: int) -> None:
        if lost := self._dropped + abandoned:
            logger.warning("%d calls went unrecorded while the call log could not be written", lost)
        self._dropped = 0


def as_sent(sent: Any) -> Any:
    """The object that was sent; or its text, if JSON cannot hold it; or None, if too large."""
    try:
        value, is_clean = json_input.admit(sent)
        if isinstance(value, dict) and is_clean:
            return value
    except ArgumentRejected as rejected:
        if rejected.errors[0]["code"] == "too_large":
            return None
    if isinstance(sent, (str, bytes)):
        return sent if isinstance(sent, str) else sent.decode(errors="replace")
    try:
        return json.dumps(sent, default=repr)
    except (TypeError, ValueError, RecursionError):
        return None


def _without_values(line: dict[str, Any]) -> dict[str, Any]:
    # A message may quote a value, such as where a ring crosses itself.
    blank = {key: [each | {"message": ""} for each in line[key]] for key in ("errors", "notes")}
    names = dict.fromkeys(line["arguments"]) if isinstance(line["arguments"], dict) else None
    return blank | {"arguments": names, "values_kept": False}


def append_line(path: Path, line: bytes) -> None:
    # Opened for each line, so that a log that was rotated away is started afresh.
    with path.open("a+b", buffering=0) as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        if size:
            file.seek(-1, os.SEEK_END)
            # A writer that was killed may have left half a line, which must not spoil this one.
            line = line if file.read(1) == b"\n" else b"\n" + line
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            with suppress(OSError):
                file.truncate(size)
            raise
