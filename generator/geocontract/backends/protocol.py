"""What a backend does for a call."""

from typing import Any, Protocol

from geocontract.contract.layers import Layer
from geocontract.query.queries import Find, Relate, Summarise
from geocontract.query.rows import Features, Pairs, Summary
from geocontract.query.selections import Selection, Target


class Session(Protocol):
    """One call's view of the data. Each method may raise `CallFailed`."""

    def features(self, query: Find) -> Features: ...

    def pairs(self, query: Relate) -> Pairs: ...

    def summary(self, query: Summarise) -> Summary: ...

    def distance_m(self, one: Target, other: Target) -> float:
        """Between the closest points. Both must hold some geometry."""

    def shapes(self, selection: Selection) -> list[Any]:
        """In the layer's frame and in order of id, made valid. None where a row has none."""

    def exists(self, selection: Selection) -> bool: ...

    def has_geometry(self, selection: Selection) -> bool: ...

    def shapeless(self, layer: Layer) -> int:
        """How many rows of the layer have no geometry."""
