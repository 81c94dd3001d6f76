"""What a backend does for a call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from geocontract.backends.deadline import Deadline
from geocontract.contract.layers import Layer
from geocontract.contract.notes import Note
from geocontract.query.queries import Find, Query, Rank, Relate, SqlQuery
from geocontract.query.rows import Features, Pairs, Ranked, SqlProblem, Summary
from geocontract.query.selections import Selection, SqlCall, Summarise, Target

T = TypeVar("T")


@dataclass(frozen=True)
class Access:
    """What one caller may read. A backend that cannot enforce it raises `CallFailed("denied")`."""

    rows: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """By layer and stored column, the values, as text, that a row must have one of."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Database settings for the transaction, which row-level security reads."""
    layers: Mapping[str, Layer] | None = field(default=None, compare=False)
    """Those offered, with the fields that the caller sees. None is all."""


FULL_ACCESS = Access()


class Session(Protocol):
    """One call's view of the data. Each method may raise `CallFailed`."""

    notes: list[Note]
    """What the caller should know about the data that was read. The answer gets each once."""

    def features(self, query: Find) -> Features: ...

    def pairs(self, query: Relate) -> Pairs: ...

    def summary(self, query: Summarise) -> Summary: ...

    def ranked(self, query: Rank) -> Ranked: ...

    def cuts(self, zones: Target, rows: Selection, radius_m: float | None) -> bool:
        """Whether some of the rows lie only partly in the zones."""

    def count(self, selection: Selection) -> int: ...

    def numbering(self, layer: Layer) -> str | None:
        """If its ids are row numbers, a digest of the file that they count in."""

    def sql_rows(self, query: SqlQuery) -> Features:
        """Its `columns` are those of `returns`, and the fields if the tool returns a layer."""

    def sql_problems(self, call: SqlCall) -> list[SqlProblem]:
        """Why the query cannot run, or differs from its `returns`. It must be the last request."""

    def explain(self, query: Query, *, analyze: bool) -> list[str]:
        """How `query` would be run, as lines of text for a person."""

    def distance_m(self, one: Target, other: Target) -> float:
        """Between the closest points. Both must hold some geometry."""

    def shapes(self, selection: Selection, limit: int | None = None) -> list[Any]:
        """The first by id, in the layer's CRS and made valid. None where a row has none."""

    def exists(self, selection: Selection) -> bool: ...

    def has_geometry(self, selection: Selection) -> bool: ...

    def unlocated(self, layer: Layer) -> int | None:
        """How many rows of the layer have no geometry. None if it is too large to count."""


class Backend(Protocol):
    def run(
        self,
        query: Query,
        deadline: Deadline,
        work: Callable[[Session], T],
        access: Access = FULL_ACCESS,
    ) -> T:
        """Give `work` a session. `query` is only a hint of what it will ask."""

    def ping(self, deadline: Deadline) -> None:
        """Raises `CallFailed` if the data as a whole is out of reach. Reads no rows."""

    def close(self) -> None: ...
