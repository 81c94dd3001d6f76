"""Holds what a handler or a service returned to the tool's `returns`, and stores its places."""

import re
from dataclasses import dataclass, field
from typing import Any

import pydantic_core

from geocontract.contract import limits
from geocontract.contract.notes import Note
from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Tool, Units
from geocontract.errors import rejection
from geocontract.runtime.results import Results
from geocontract.validation import mismatches, parts, rules
from geocontract.validation.verdict import Verdict

MOST_PLACES = 1000
"""Of one answer, since each takes room in the store of results."""
_MOST_NOTES = 10
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d+)?([eE][-+]?\d\d?)?", re.ASCII)


@dataclass
class Reader:
    tool: Tool
    units: Units
    results: Results | None
    is_reply: bool
    """A service's undeclared keys are dropped, and its numbers may come as text."""
    notes: list[Note] = field(default_factory=list)
    _places: int = 0

    def result(self, value: Any) -> Any:
        """Raises `ArgumentRejected` with the parts that break `returns`."""
        if returns := self.tool.returns:
            value, verdict = self._read(returns, value, "result"), Verdict()
            mismatches.reject(returns, value, "result", self.units, verdict)
            if any(inner.rules for _, inner in [("", returns), *returns.walk()]):
                for path, expected, part in parts.of(returns, value, "result"):
                    if expected.rules and isinstance(part, dict):
                        rules.check_inner(expected, part, path, verdict)
            verdict.raise_if_rejected()
        if (size := len(pydantic_core.to_json(value))) > limits.PAGE_BYTES:
            past = f"The result is {size // 1000} kB, past {limits.PAGE_BYTES // 1000} kB"
            self.note("large_result", f"{past}. Ask for less if you can.")
        return value

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))

    def _read(self, expected: Parameter, value: Any, path: str) -> Any:
        expected = _option(expected, value)
        if expected.role == "place" and value is not None:
            return self._place(expected, value, path)
        if isinstance(value, str) and self.is_reply and expected.type in ("integer", "number"):
            return pydantic_core.from_json(value) if _NUMBER.fullmatch(value) else value
        if isinstance(value, list) and expected.type == "array" and expected.items:
            return [self._read(expected.items, v, f"{path}[{at}]") for at, v in enumerate(value)]
        if not isinstance(value, dict) or expected.type not in ("object", "map"):
            return value
        kept = {}
        for key, item in value.items():
            member = expected.items or expected.members.get(key)
            if member is None and (expected.open or not self.is_reply):
                kept[key] = item
            elif member and (item is not None or member.nullable or not self.is_reply):
                kept[key] = self._read(member, item, mismatches.path_to(path, key))
        return kept

    def _place(self, expected: Parameter, value: Any, path: str) -> dict[str, Any]:
        from geocontract.runtime import places  # Loads shapely.

        assert self.results
        self._places += 1
        if self._places > MOST_PLACES:
            raise rejection("result", "invalid_geometry", f"has over {MOST_PLACES:,} places")
        verdict = Verdict()
        try:
            seen = places.stored(value, expected, self.tool.name, self.results, verdict)
        except places.NotAPlace as error:
            raise rejection(path, "invalid_geometry", str(error)) from None
        for note in verdict.notes[: max(0, _MOST_NOTES - len(self.notes))]:
            self.note(note["code"], f"{path}: {note['message']}")
        return seen


def _option(expected: Parameter, value: Any) -> Parameter:
    if not expected.any_of:
        return expected
    keys = value if isinstance(value, dict) else {}
    is_shape = "coordinates" in keys or keys.get("type") == "Feature"
    places = (each for each in expected.options if is_shape and each.role == "place")
    return next(places, None) or mismatches.closest_option(expected, value) or expected.options[0]
