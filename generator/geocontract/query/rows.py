"""What a backend finds for each kind of query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Named = tuple[Any, Any]
"""A feature's id and its label."""


@dataclass(frozen=True)
class Features:
    ids: Sequence[Any]
    columns: dict[str, Sequence[Any]]
    """The page's values, by field."""
    distances_m: Sequence[float] | None
    matched: int
    centroids: Sequence[tuple[float, float] | None] = ()
    """If asked for: longitude and latitude, not rounded, or None for a row with no geometry."""


@dataclass(frozen=True)
class Pairs:
    rows: list[tuple[Named, Named, float | None]]
    matched: int
    """May stop short of the truth, but only past both the page and the cap on counting."""


@dataclass(frozen=True)
class Group:
    zone: Named | None
    value: Any
    count: int
    metrics: Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class Caveats:
    """What figures rest on. Each is by the place of a metric or figure in its query."""

    is_split: bool = False
    """Whether a declared field was split by share."""
    lacking: dict[int, int] = field(default_factory=dict)
    """How many features a sum passed over, as they have no value."""
    mixed: list[int] = field(default_factory=list)
    """Those that would combine, in one row, what `separate_by` keeps apart."""
    mixed_overall: bool = False


@dataclass(frozen=True)
class Summary:
    overall: Group
    groups: list[Group] = field(default_factory=list)
    matched: int = 0
    caveats: Caveats = Caveats()


@dataclass(frozen=True)
class RankedRow:
    name: Named
    """Under `merge_by`, the value and None."""
    number: float | None
    figures: Sequence[float | None]


@dataclass(frozen=True, kw_only=True)
class Ranked:
    rows: list[RankedRow]
    matched: int
    overall: dict[str, float | None]
    caveats: Caveats
    unmerged: int
    """Features that were left out because they have no value of `merge_by`."""
    counted_twice: bool
    """Whether `intersects` counted some feature whole, and not by its share, in several rows."""
    is_tie: bool
    """Whether `top` cut between rows with the same number."""


class SqlProblem(NamedTuple):
    line: int | None
    """Of the tool's own query, if the problem lies at one."""
    text: str
