"""Sets of features and shapes, which queries read and refs stand for."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from geocontract.contract.layers import Field, Layer
from geocontract.contract.sql import Sql
from geocontract.contract.surface import Tool
from geocontract.query import text_patterns

if TYPE_CHECKING:
    from shapely import Geometry


@dataclass(frozen=True, eq=False)
class Shape:
    """An inline geometry or a saved region."""

    geometry: dict[str, Any]
    name: str = ""
    """Of the saved region, or what to call a stored shape."""
    ref: str = ""
    """By which a call named it."""

    @cached_property
    def step(self) -> dict[str, Any]:
        return {"shape": self.geometry, "name": self.name}

    @cached_property
    def key(self) -> str:
        return _digest(self.step)

    def lineage(self) -> dict[str, "Shape"]:
        return {self.key: self}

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
    ignores_accents: bool = False

    @property
    def pattern(self) -> str | None:
        """If `op` searches text, a regular expression to look for anywhere in the value."""
        if self.op not in text_patterns.OPS:
            return None
        return text_patterns.pattern(self.op, self.value, ignores_accents=self.ignores_accents)

    @property
    def step(self) -> list[Any]:
        test = [*_field_step(self.field), self.op, self.value]
        return [*test, True] if self.ignores_accents else test


@dataclass(frozen=True)
class AnyOf:
    """Holds if one of its conditions does."""

    conditions: tuple[Condition, ...]

    @property
    def step(self) -> dict[str, Any]:
        return {"any": [condition.step for condition in self.conditions]}


Filter = Condition | AnyOf


@dataclass(frozen=True, eq=False)
class Relation:
    """The spatial test of a selection, read as *feature, predicate, target*."""

    predicate: str
    target: "Target"
    radius_m: float | None = None
    count: int | None = None
    """How many features `nearest` finds."""
    azimuth: float | None = None
    """Keeps only features whose bearing, from the target's centroid to theirs, is within
    `SECTOR_DEG` of this. `nearest` chooses among those. Coincident centroids have no bearing."""


@dataclass(frozen=True, eq=False)
class Figure:
    """One number for each ranked row. No feature of `target` ever counts for its own row."""

    stat: str
    """own, count, sum, mean, median, min, max, distance or covered."""
    target: "Target | None" = None
    """None for `own`. A shape only for `distance` and `covered`."""
    field: Field | None = None
    """A numeric field: of the ranked layer for `own`, and otherwise of the target's."""
    predicate: str = "intersects"
    """How a feature of `target` belongs to a row: intersects, within or centre."""
    radius_m: float | None = None
    """Takes the place of the predicate. For `distance` it caps the search."""

    @property
    def test(self) -> str:
        """The spatial test that it makes."""
        if self.stat == "distance":
            return "nearest"
        return self.predicate if self.radius_m is None else "dwithin"

    @property
    def is_whole(self) -> bool:
        """Whether it is always an integer."""
        is_exact = self.stat not in ("mean", "median")
        return self.stat == "count" or (
            is_exact and self.field is not None and self.field.type == "integer"
        )

    @property
    def step(self) -> dict[str, Any]:
        return {
            "stat": self.stat,
            "target": self.target and _target_step(self.target),
            "field": self.field and _field_step(self.field),
            "predicate": self.predicate,
            "radius_m": self.radius_m,
        }


@dataclass(frozen=True, eq=False)
class Ranking:
    """Gives a number to each feature of `selection`, or to each value of `merge_by` among them."""

    selection: "Selection"
    figures: tuple[Figure, ...]
    merge_by: Field | None = None
    combine: str | None = None
    """ratio or difference, if there are two figures."""
    keep: tuple[str, float] | None = None
    """A comparison, such as ("gte", 5), that a row's number must pass."""
    distance_unit_m: float = 1.0
    """Metres in the unit in which a distance is shown, and so compared and combined."""

    @property
    def targets(self) -> "list[Target]":
        return [self.selection, *(figure.target for figure in self.figures if figure.target)]

    @property
    def step(self) -> dict[str, Any]:
        return {
            "selection": self.selection.key,
            "figures": [figure.step for figure in self.figures],
            "merge_by": self.merge_by and _field_step(self.merge_by),
            "combine": self.combine,
            "keep": self.keep,
            "distance_unit_m": self.distance_unit_m,
        }


@dataclass(frozen=True, eq=False)
class SqlCall:
    """The query of a tool in SQL, with its arguments."""

    tool: Tool
    sql: Sql
    arguments: dict[str, Any]
    """As JSON, but a geometry, region or bbox is a `Target`. Those that are null are left out."""
    layers: dict[str, Layer]
    """Those that it reads."""

    @classmethod
    def of(cls, tool: Tool, arguments: dict[str, Any], layers: dict[str, Layer]) -> "SqlCall":
        assert tool.sql
        return cls(tool, tool.sql, arguments, {name: layers[name] for name in tool.sql.layers})

    @property
    def places(self) -> "dict[str, Target]":
        return {n: v for n, v in self.arguments.items() if isinstance(v, Shape | Selection)}

    @property
    def targets(self) -> "list[Target]":
        return [*map(Selection, self.layers.values()), *self.places.values()]

    @property
    def step(self) -> dict[str, Any]:
        """Not the query itself, since what a store holds must never be run as SQL."""
        places = {name: _target_step(place) for name, place in self.places.items()}
        return {
            "tool": self.tool.name,
            "digest": self.sql.digest,
            "values": {n: value for n, value in self.arguments.items() if n not in places},
            "places": places,
        }


@dataclass(frozen=True, eq=False)
class Selection:
    """Some features of one layer: all, the one with an id, or the match of a query."""

    layer: Layer
    id: str | None = None
    where: tuple[Filter, ...] = ()
    """All of these must hold. A null fails every op but is_null."""
    among: "Selection | None" = None
    relation: Relation | None = None
    ranking: Ranking | None = None
    """The features of the rows that this keeps. Such a selection sets nothing else."""
    sql: SqlCall | None = None
    """The features that this returns. Such a selection sets nothing else."""

    @property
    def is_whole(self) -> bool:
        narrowed = self.where or self.among or self.relation or self.ranking or self.sql
        return self.id is None and not narrowed

    @cached_property
    def step(self) -> dict[str, Any]:
        """This selection as JSON, with those that it builds on named by their keys."""
        step: dict[str, Any] = {"layer": self.layer.name}
        if self.id is not None:
            step["id"] = self.id
        if self.where:
            step["where"] = [each.step for each in self.where]
        if self.among:
            step["among"] = self.among.key
        if relation := self.relation:
            step["predicate"], step["target"] = relation.predicate, _target_step(relation.target)
            step["radius_m"], step["count"] = relation.radius_m, relation.count
            if relation.azimuth is not None:
                step["azimuth"] = relation.azimuth
        if self.ranking:
            step["ranking"] = self.ranking.step
        if self.sql:
            step["sql"] = self.sql.step
        return step

    @cached_property
    def key(self) -> str:
        return _digest(self.step)

    @property
    def parents(self) -> list["Selection"]:
        used = [self.among, self.relation and self.relation.target]
        used += self.ranking.targets if self.ranking else []
        used += self.sql.targets if self.sql else []
        return [parent for parent in used if isinstance(parent, Selection)]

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


def _field_step(field: Field) -> list[str]:
    """With its type, so that a stored result lapses if the spec changes that."""
    return [field.name, field.type]


def _target_step(target: Target) -> Any:
    return target.geometry if isinstance(target, Shape) else target.key


def _digest(step: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(step, sort_keys=True).encode()).hexdigest()[:16]
