"""The kinds of query that a backend answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from geocontract.contract import limits
from geocontract.contract.layers import Field
from geocontract.query.selections import Selection, Shape, Target


@dataclass(frozen=True)
class Page:
    limit: int
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + self.limit


@dataclass(frozen=True)
class Find:
    selection: Selection
    page: Page
    order_by: Field | None = None
    descending: bool = False

    @property
    def by_distance(self) -> bool:
        relation = self.selection.relation
        return relation is not None and relation.predicate in ("dwithin", "nearest")


@dataclass(frozen=True)
class Measure:
    one: Target
    other: Target
    between_centroids: bool = False


@dataclass(frozen=True)
class Relate:
    left: Selection
    right: Selection
    predicate: str
    radius_m: float | None
    page: Page

    @property
    def enough(self) -> int:
        """How many pairs settle the page and the count, so that the search may stop."""
        return max(limits.COUNTED_PAIRS, self.page.end) + 1


@dataclass(frozen=True)
class Metric:
    stat: str
    field: Field

    @property
    def name(self) -> str:
        return f"{self.stat}_{self.field.name}"


@dataclass(frozen=True)
class Summarise:
    selection: Selection
    group_by: Field | None
    zones: Target | None
    radius_m: float | None
    metrics: tuple[Metric, ...]
    limit: int


Query = Find | Measure | Relate | Summarise


def operands(query: Query) -> Iterator[Target]:
    for value in vars(query).values():
        if isinstance(value, Shape | Selection):
            yield value
