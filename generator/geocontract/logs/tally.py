"""One pass over a log. It keeps a few numbers for each call, and no argument values."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field

from geocontract.contract import limits
from geocontract.contract.surface import Surface
from geocontract.logs.counters import OTHER, BoundedCounter, BoundedSet
from geocontract.logs.paths import Paths, values_at, without_indexes
from geocontract.logs.reader import STATUSES, Record

UNKNOWN_TOOL = "(unknown)"
"""Stands for every name that was no tool's when it was called."""

_MOST_KEYS = 1000
_CODES = 32
_RECURRING = 3


@dataclass
class Rejections:
    calls: "array[int]" = field(default_factory=lambda: array("I"))
    """Indexes into the columns of the tally."""
    codes: BoundedCounter[str] = field(default_factory=lambda: BoundedCounter(_CODES))


@dataclass
class Usage:
    """How often one optional parameter could have been given, and was."""

    calls: int = 0
    supplied: int = 0
    at_default: int = 0


class Tally:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        # One entry for each call, in the order of the log.
        self.times = array("d")
        self.durations = array("f")
        self.statuses = array("B")
        self.tools = array("I")
        self.versions = array("H")
        self.tool_numbers: dict[str, int] = {}
        self.version_numbers: dict[str, int] = {}

        self.rejections: dict[tuple[str, str], Rejections] = defaultdict(Rejections)
        self.usage: dict[tuple[str, str], Usage] = defaultdict(Usage)
        self.invented: BoundedCounter[tuple[str, str]] = BoundedCounter(10 * _MOST_KEYS)
        self.unknown_tools: BoundedCounter[str] = BoundedCounter(_MOST_KEYS)
        self.notes: BoundedCounter[tuple[str, str]] = BoundedCounter(_MOST_KEYS)
        self.failures: BoundedCounter[tuple[str, str]] = BoundedCounter(_MOST_KEYS)

        self.paths = {name: Paths(tool) for name, tool in surface.tools.items()}
        declared = {(name, path) for name, paths in self.paths.items() for path in paths.fields}
        self._kept_fields = BoundedSet(_MOST_KEYS, declared | {(UNKNOWN_TOOL, "tool")})
        self._kept_recurring = BoundedSet[tuple[str, str]](_MOST_KEYS)
        self._kept_tools = BoundedSet(_MOST_KEYS, {*surface.tools, UNKNOWN_TOOL})
        self._kept_versions = BoundedSet[str](_MOST_KEYS)

    def add(self, record: Record) -> None:
        tool = record.tool
        if ("tool", "unknown_tool") in record.errors:
            self.unknown_tools.add(tool)
            tool = UNKNOWN_TOOL
        tool = tool if self._kept_tools.admit(tool) else OTHER
        version = record.version if self._kept_versions.admit(record.version) else OTHER
        if record.status == "rejected":
            self._add_errors(tool, record)
        elif record.status == "failed":
            self.failures.add((tool, record.code))
        for code in dict.fromkeys(record.notes):
            self.notes.add((tool, code))
        if tool in self.paths and isinstance(record.arguments, dict):
            self._add_usage(tool, record)

        self.times.append(record.time)
        self.durations.append(-1 if record.duration_ms is None else record.duration_ms)
        self.statuses.append(STATUSES.index(record.status))
        self.tools.append(self.tool_numbers.setdefault(tool, len(self.tool_numbers)))
        self.versions.append(self.version_numbers.setdefault(version, len(self.version_numbers)))

    def _add_errors(self, tool: str, record: Record) -> None:
        index, errors = len(self.times), record.errors[: limits.ERRORS_PER_CALL]
        for path, code in dict.fromkeys((without_indexes(path), code) for path, code in errors):
            if tool in self.paths and (inside := self.paths[tool].enclosing_map(path)):
                path = inside
            elif code == "unknown_field":
                self.invented.add((tool, path))
            found = self.rejections[tool, path if self._has_own_row((tool, path)) else OTHER]
            found.codes.add(code)
            if not found.calls or found.calls[-1] != index:
                found.calls.append(index)

    def _has_own_row(self, key: tuple[str, str]) -> bool:
        """A name that recurs gets a row even after one-off names have filled the table."""
        if key in self.rejections or self._kept_fields.admit(key):
            return True
        return self.invented.count(key) >= _RECURRING and self._kept_recurring.admit(key)

    def _add_usage(self, tool: str, record: Record) -> None:
        for path, steps, default in self.paths[tool].optional:
            # A log without values does not show what lay inside a parameter.
            if len(steps) > 1 and not record.values_kept:
                continue
            usage, given = self.usage[tool, path], values_at(record.arguments, steps)
            usage.calls += 1
            if given:
                usage.supplied += 1
                usage.at_default += default is not None and all(v == default for v in given)
