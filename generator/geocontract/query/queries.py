"""The kinds of query that a backend answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from geocontract.contract import limits
from geocontract.contract.layers import Field
from geocontract.query.selections import Ranking, Selection, Shape, SqlCall, Target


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
    """Goes before distance. For `nearest` it orders the features that were found."""
    descending: bool = False
    with_centroids: bool = False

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
    """sum, mean, median, min or max. The median of an even count is the mean of the middle two."""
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
    offset: int = 0
    date_part: str | None = None
    """Groups a date or datetime by this part of it, in the field's timezone: year (2022), month
    ("2022-03"), day ("2022-03-09"), month_of_year (3), weekday (Monday is 1) or hour (0 to 23)."""
    order: str = "highest"
    """highest or lowest, by the first metric or else the count, with nulls last and ties by zone
    and then value. Or value: by value, with null last, and then by zone."""

    @property
    def page(self) -> Page:
        return Page(self.limit, self.offset)


@dataclass(frozen=True)
class Rank:
    ranking: Ranking
    page: Page
    descending: bool = True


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
