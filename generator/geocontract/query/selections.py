"""Sets of features and shapes, which queries read and refs stand for."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from geocontract.contract.layers import Field, Layer

if TYPE_CHECKING:
    from shapely import Geometry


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
