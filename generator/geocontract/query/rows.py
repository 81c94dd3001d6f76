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


@dataclass(frozen=True)
class Summary:
    overall: Group
    groups: list[Group] = field(default_factory=list)
    matched: int = 0


@dataclass(frozen=True)
class Figures:
    """Every row of a ranking, in order of id or of the merged value."""

    keys: Sequence[Any]
    """Ids, or the values of `merge_by`, as plain Python values."""
    labels: Sequence[Any]
    """Empty under `merge_by`."""
    columns: Sequence[Any]
    """For each figure, a list or array with a number for each row. A null is None or NaN.

    A length or area is in its field's unit, and `covered` in that of the ranked layer's size.
    `distance` is in metres. Over no features `count`, `sum` and `covered` are 0 and the others
    null. A row with no geometry has null for all but `own`.
    """
    unmerged: int = 0
    """Features that were left out because they have no value of `merge_by`."""
    counted_twice: bool = False
    """Whether `intersects` counted some feature whole, and not by its part, in several rows."""


class SqlProblem(NamedTuple):
    line: int | None
    """Of the tool's own query, if the problem lies at one."""
    text: str
