"""The file of transcripts, from which a stopped run resumes."""

import json
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from geocontract.errors import GeocontractError
from geocontract.eval.conversation import Transcript
from geocontract.runtime.log import append_line

FORMAT = 1


class Transcripts:
    """A line for each conversation, and one for each run that served all of its questions."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.latest: dict[str, Transcript] = {}
        """Of the questions that were served, by key."""
        self.completed: set[str] = set()
        """The keys whose latest transcript belongs to a run that got to its end."""
        try:
            path.touch()
            with path.open("r+b") as file:
                for line in file:
                    # A run that was killed may have left half a line.
                    with suppress(ValueError, LookupError, TypeError):
                        self._take(json.loads(line))
        except OSError as error:
            raise GeocontractError(f"cannot keep transcripts in {path}: {error.strerror}") from None

    def _take(self, line: dict[str, Any]) -> None:
        if "completed" in line:
            self.completed.update(line["completed"])
        elif line["error"] is None:
            known = {each.name: line[each.name] for each in fields(Transcript) if each.name in line}
            self.latest[line["key"]] = Transcript(**known)
            self.completed.discard(line["key"])

    def add(self, key: str, heading: dict[str, Any], transcript: Transcript) -> None:
        self._append({"key": key, **heading, **vars(transcript)})

    def complete(self, keys: list[str]) -> None:
        self._append({"completed": keys})

    def _append(self, line: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **line}, default=_plain)
        try:
            append_line(self._path, text.encode() + b"\n")
        except OSError as error:
            raise GeocontractError(f"cannot write to {self._path}: {error.strerror}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    return to_jsonable_python(value, bytes_mode="base64", fallback=repr)
