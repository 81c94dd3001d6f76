"""The kinds of query that a backend answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from geocontract.contract import limits
from geocontract.contract.layers import Field
from geocontract.query.selections import (
    Page,
    Ranking,
    Selection,
    Shape,
    SqlCall,
    Summarise,
    Target,
    goes_by_key,
)


@dataclass(frozen=True)
class Find:
    selection: Selection
    page: Page
    order_by: Field | None = None
    """Goes before distance. For `nearest` it orders the features that were found."""
    descending: bool = False
    with_centroids: bool = False
    only: tuple[str, ...] | None = None
    """The fields to return, if not all."""
    top: int | None = None
    """Is for the answer to apply. An engine finds the page as if there were none."""

    @property
    def fields(self) -> dict[str, Field]:
        declared = self.selection.layer.fields
        return declared if self.only is None else {name: declared[name] for name in self.only}

    @property
    def by_distance(self) -> bool:
        return self.selection.by_distance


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
    def goes_by_key(self) -> bool:
        return goes_by_key(self.left, self.predicate, self.right)

    @property
    def enough(self) -> int:
        """How many pairs settle the page and the count, so that the search may stop."""
        return max(limits.COUNTED_PAIRS, self.page.end) + 1


@dataclass(frozen=True)
class Rank:
    ranking: Ranking
    page: Page


@dataclass(frozen=True)
class SqlQuery:
    call: SqlCall
    page: Page


Query = Find | Measure | Relate | Summarise | Rank | SqlQuery


def operands(query: Query) -> Iterator[Target]:
    for value in vars(query).values():
        if isinstance(value, Shape | Selection):
            yield value
        elif isinstance(value, Ranking | SqlCall):
            yield from value.targets
