"""What a backend finds for each kind of query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Named = tuple[Any, Any]
"""A feature's id and its label."""


@dataclass(frozen=True)
class Features:
    ids: Sequence[Any]
    columns: dict[str, Sequence[Any]]
    """The page's values, by field."""
    distances_m: Sequence[float] | None
    matched: int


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
