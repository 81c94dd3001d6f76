"""The relational plan that summaries, ranks and the results built on them lower to.

An engine supplies the two leaves, `Scan` and `Link`. `query.compiler` writes the rest as SQL, and
their expressions are in the SQL that PostgreSQL and DuckDB share.
"""

from dataclasses import dataclass
from typing import Literal

from geocontract.contract.layers import Field
from geocontract.query.selections import Page, Selection, Target

Column = Field | Literal["key", "id", "label", "place", "has_geometry", "distance"]
"""A `key` tells rows apart, even if ids repeat. The `place` of a located row is the id of its
feature. The `distance` is that by which a selection found the row, in metres."""


@dataclass(frozen=True, eq=False)
class Scan:
    target: Target
    columns: dict[str, Column]


@dataclass(frozen=True)
class Link:
    """The one spatial join: pairs of a zone and a member, with the columns of both.

    | predicate | A member is paired with |
    |---|---|
    | intersects, within, dwithin | Each zone for which *member, predicate, zone* holds. |
    | inside | Each zone that holds some of it. |
    | covers | Each zone that meets it, or whose buffer of `radius_m` does. |
    | centre | The first zone by id that holds its centre. |
    | nearest | The zone that is nearest to its centroid. |
    | distance | No zone. It has the column `metres`, to the nearest of them. |

    To only border a zone is not to be inside it, nor is a `SLIVER`. A point, or a stretch of a
    line, on a border that zones share is inside the first of them by id.
    """

    zones: Scan
    predicate: str
    members: Scan
    radius_m: float | None = None
    merged: tuple[Selection, Field] | None = None
    """No feature is paired with itself, nor those of this selection that share this field."""
    pairs_itself: bool = False
    """Lifts that rule, for features that stand in for the rows that they locate."""
    shares: Literal["each", "all"] | None = None
    """Under `inside` or `covers`, adds the column `inside`: the member's share in the zone.

    With `each`, zones with the same columns are one. With `all`, all are, and have no columns.
    """


SLIVER = 1e-6
"""An overlap that is under this share of both shapes is taken to be made by rounding."""


@dataclass(frozen=True, eq=False)
class Filter:
    source: "Plan"
    test: str


@dataclass(frozen=True, eq=False)
class Derive:
    source: "Plan"
    columns: dict[str, str]
    """Beside those of the source."""


@dataclass(frozen=True, eq=False)
class Aggregate:
    """One row for each distinct value of `keys`, or one in all."""

    source: "Plan"
    keys: tuple[str, ...]
    columns: dict[str, str]


@dataclass(frozen=True, eq=False)
class Join:
    """A full outer join. With no `keys`, the left is one row, which is put beside each other."""

    left: "Plan"
    right: "Plan"
    keys: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Rows that lack one of these columns are dropped, which makes it a left or an inner join."""


@dataclass(frozen=True, eq=False)
class Sort:
    """Nulls go last."""

    source: "Plan"
    order: tuple[str, ...]
    page: Page | None = None


Plan = Scan | Link | Filter | Derive | Aggregate | Join | Sort
