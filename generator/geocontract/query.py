"""What a valid call asks, in terms that belong to no engine. Every distance here is in metres."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from geocontract import limits, units
from geocontract.surface import Field, Layer

if TYPE_CHECKING:
    from shapely import Geometry

DISTANCE_DIGITS = 4
"""Engines round metres to this many places, so that ties fall the same way in both."""


@dataclass(frozen=True, eq=False)
class Shape:
    """An inline geometry or a saved region."""

    geometry: dict[str, Any]
    name: str = ""
    """Of the saved region."""

    @property
    def epsg(self) -> int:
        return int(self.geometry["epsg"])

    @cached_property
    def flat(self) -> "Geometry":
        """The geometry in its own frame, without heights."""
        from shapely.geometry import shape

        def xy(node: Any) -> Any:
            return [xy(part) for part in node] if isinstance(node[0], list) else node[:2]

        kind = self.geometry["type"]
        return shape({"type": kind, "coordinates": xy(self.geometry["coordinates"])})

    @property
    def wkb(self) -> bytes:
        from shapely import to_wkb

        return to_wkb(self.flat)


@dataclass(frozen=True)
class Condition:
    field: Field
    op: str
    value: Any
    """As JSON, so a date is text."""


@dataclass(frozen=True, eq=False)
class Relation:
    """The spatial test of a selection, read as *feature, predicate, target*."""

    predicate: str
    target: "Target"
    radius_m: float | None = None
    count: int | None = None
    """How many features `nearest` finds."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Some features of one layer: all, the one with an id, or the match of a query."""

    layer: Layer
    id: str | None = None
    where: tuple[Condition, ...] = ()
    among: "Selection | None" = None
    relation: Relation | None = None

    @property
    def is_whole(self) -> bool:
        return self.id is None and not (self.where or self.among or self.relation)

    @cached_property
    def step(self) -> dict[str, Any]:
        """This selection as JSON, with those that it builds on named by their keys."""
        step: dict[str, Any] = {"layer": self.layer.name}
        if self.id is not None:
            step["id"] = self.id
        if self.where:
            step["where"] = [[c.field.name, c.field.type, c.op, c.value] for c in self.where]
        if self.among:
            step["among"] = self.among.key
        if relation := self.relation:
            target = relation.target
            step["predicate"] = relation.predicate
            step["target"] = target.geometry if isinstance(target, Shape) else target.key
            step["radius_m"], step["count"] = relation.radius_m, relation.count
        return step

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.step, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def parents(self) -> list["Selection"]:
        target = self.relation.target if self.relation else None
        return [parent for parent in (self.among, target) if isinstance(parent, Selection)]

    def lineage(self) -> dict[str, "Selection"]:
        """This selection and all that it builds on, each once, parents first."""
        found: dict[str, Selection] = {}

        def visit(selection: Selection) -> None:
            if selection.key not in found:
                for parent in selection.parents:
                    visit(parent)
                found[selection.key] = selection

        visit(self)
        return found


Target = Shape | Selection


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


def measure_scale(measure: Field) -> tuple[float, int]:
    """What to divide metres or square metres by for this field, and the places to round to."""
    size = (units.METRES | units.SQUARE_METRES)[str(measure.unit)]
    return size, digits(size)


def digits(unit_size: float) -> int:
    return DISTANCE_DIGITS + max(0, math.ceil(math.log10(unit_size)))


def substring_pattern(text: str) -> str:
    """A regular expression for `matches`, which Python and PostgreSQL read alike in any locale."""

    def any_case(letter: str) -> str:
        forms = {letter, letter.lower(), letter.upper(), letter.title(), letter.upper().lower()}
        forms |= {other for family in _FAMILIES if letter in family for other in family}
        return "[" + "".join(f"\\U{ord(f):08x}" for f in sorted(forms) if len(f) == 1) + "]"

    return re.sub(".", lambda found: any_case(found[0]), text, flags=re.DOTALL)


# Letters with more than two forms: sigma, Turkish i, and sharp s.
_FAMILIES = ("\u03a3\u03c3\u03c2", "Ii\u0130\u0131", "\u00df\u1e9e")
