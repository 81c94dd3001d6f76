"""Sets of features and shapes, which queries read and refs stand for."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from geocontract.contract.figures import EXACT
from geocontract.contract.layers import Field, Layer, LayerKind
from geocontract.contract.predicates import converse
from geocontract.contract.sql import Sql
from geocontract.contract.surface import Tool
from geocontract.query import text_patterns
from geocontract.query.date_parts import DatePart

if TYPE_CHECKING:
    from shapely import Geometry

# Those that are stored as they are.
RANKING_SETTINGS = ("combine", "keep", "distance_unit_m", "scale", "descending", "top")
SUMMARY_SETTINGS = ("radius_m", "date_part", "order", "whole", "keep")
_KINDS: dict[str, LayerKind] = {"Point": "point", "LineString": "line", "Polygon": "polygon"}


class _Stored:
    """What a ref can stand for. It is stored as JSON, with those that it builds on."""

    @property
    def step(self) -> dict[str, Any]:
        """Itself as JSON, with the selections that it builds on named by their keys."""
        raise NotImplementedError

    @property
    def parents(self) -> list["Selection"]:
        raise NotImplementedError

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.step, sort_keys=True).encode()).hexdigest()[:16]

    def ancestors(self) -> dict[str, "Selection"]:
        """All that it builds on, each once, parents first."""
        found: dict[str, Selection] = {}

        def visit(child: _Stored) -> None:
            for parent in child.parents:
                if parent.key not in found:
                    visit(parent)
                    found[parent.key] = parent

        visit(self)
        return found


@dataclass(frozen=True, eq=False)
class Shape(_Stored):
    """An inline geometry, a saved region or a place that a tool found."""

    geometry: dict[str, Any]
    name: str = ""
    ref: str = ""
    """By which a call named it."""
    summary: "Summarise | None" = None
    """The figures to remember, if it is the result of a summary of which it was the zone."""
    numbering: Mapping[str, str] = field(default_factory=dict)
    """As that of a selection."""

    @property
    def epsg(self) -> int:
        return int(self.geometry["epsg"])

    @property
    def kind(self) -> LayerKind:
        return _KINDS[self.geometry["type"].removeprefix("Multi")]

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

    @cached_property
    def step(self) -> dict[str, Any]:
        summary = self.summary and self.summary.step
        return {
            "shape": self.geometry,
            "name": self.name,
            "summary": summary,
            "numbering": self.numbering,
        }

    @property
    def parents(self) -> list["Selection"]:
        return [self.summary.selection] if self.summary else []

    def lineage(self) -> dict[str, "Selection"]:
        return self.ancestors()


@dataclass(frozen=True)
class Condition:
    field: Field
    op: str
    value: Any
    """As JSON, so a date is text."""

    @property
    def pattern(self) -> str | None:
        """If `op` searches text, a regular expression to look for anywhere in the value."""
        return text_patterns.pattern(self.op, self.value) if self.op in text_patterns.OPS else None

    @property
    def step(self) -> Any:
        if isinstance(self.field, DatePart):
            return {"part": self.field.part, "of": replace(self, field=self.field.of).step}
        return [*_field_step(self.field), self.op, self.value]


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
    """How a feature of `target` belongs to a row: intersects, within, centre or nearest."""
    radius_m: float | None = None
    """Takes the place of the predicate, but for `distance` and `nearest` it caps the search."""
    whole: bool = False
    """Whether a feature that the row cuts counts whole, and not by its share."""

    @property
    def test(self) -> str:
        """The spatial test that it makes."""
        if self.stat == "distance" or self.predicate == "nearest":
            return "nearest"
        return self.predicate if self.radius_m is None else "dwithin"

    @property
    def is_integer(self) -> bool:
        """Whether it is one, unless a feature is split or a mean is weighted."""
        is_exact = self.stat in ("own", *EXACT)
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
            "whole": self.whole,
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
    scale: float | None = None
    """Multiplies a ratio."""
    descending: bool = True
    top: int | None = None

    @property
    def targets(self) -> "list[Target]":
        return [self.selection, *(figure.target for figure in self.figures if figure.target)]

    @property
    def step(self) -> dict[str, Any]:
        return {
            "selection": self.selection.key,
            "figures": [figure.step for figure in self.figures],
            "merge_by": self.merge_by and _field_step(self.merge_by),
            **{name: getattr(self, name) for name in RANKING_SETTINGS},
        }


@dataclass(frozen=True)
class Page:
    limit: int
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + self.limit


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
    selection: "Selection"
    group_by: Field | None
    zones: "Target | None"
    radius_m: float | None
    metrics: tuple[Metric, ...]
    limit: int
    offset: int = 0
    date_part: str | None = None
    order: str = "highest"
    """highest or lowest, by the first metric or else the count, with nulls last and ties by zone
    and then value. Or value: by value, with null last, and then by zone."""
    whole: bool = False
    keep: tuple[str, float] | None = None
    """A comparison that the first metric, or else the count, of a group must pass."""

    @property
    def page(self) -> Page:
        return Page(self.limit, self.offset)

    @property
    def step(self) -> dict[str, Any]:
        return {
            "selection": self.selection.key,
            "group_by": self.group_by and _field_step(self.group_by),
            "zones": self.zones and _target_step(self.zones),
            "metrics": [[metric.stat, _field_step(metric.field)] for metric in self.metrics],
            **{name: getattr(self, name) for name in SUMMARY_SETTINGS},
        }


@dataclass(frozen=True)
class Top:
    """The first so many features, by a field and then by any distance and by id."""

    count: int
    order_by: Field | None = None
    descending: bool = False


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
class Selection(_Stored):
    """Some features of one layer: all, the one with an id, or the match of a query."""

    layer: Layer
    id: str | None = None
    where: tuple[Filter, ...] = ()
    """All of these must hold. A null fails every op but is_null."""
    among: "Selection | None" = None
    relation: Relation | None = None
    top: Top | None = None
    """Is applied last."""
    ranking: Ranking | None = None
    """The features of the rows that this keeps. Like the next two, it goes with nothing else."""
    summary: Summarise | None = None
    """The zones of the groups that this keeps."""
    sql: SqlCall | None = None
    """The features that this returns."""
    numbering: Mapping[str, str] = field(default_factory=dict)
    """Of a stored result that names features by row number: by layer, a digest of their file."""

    @property
    def kind(self) -> LayerKind:
        return self.layer.kind

    @property
    def is_whole(self) -> bool:
        narrowed = self.where or self.among or self.relation or self.sql or self.is_planned
        return self.id is None and not narrowed

    @property
    def is_planned(self) -> bool:
        """Whether `query.subsets` must lower it before an engine can find its rows."""
        relation = self.relation
        by_key = relation and goes_by_key(self, relation.predicate, relation.target)
        return bool(self.top or self.ranking or self.summary or by_key)

    @property
    def by_distance(self) -> bool:
        """Whether its features have distances, and come in order of them."""
        test = self.relation.predicate if self.relation and not self.top else None
        return test in ("dwithin", "nearest")

    @cached_property
    def step(self) -> dict[str, Any]:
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
        if top := self.top:
            step["top"] = [top.count, top.order_by and _field_step(top.order_by), top.descending]
        for name in ("ranking", "summary", "sql"):
            if source := getattr(self, name):
                step[name] = source.step
        if self.numbering:
            step["numbering"] = self.numbering
        return step

    @property
    def parents(self) -> list["Selection"]:
        used = [self.among, self.relation and self.relation.target]
        used += self.ranking.targets if self.ranking else []
        used += [self.summary.selection, self.summary.zones] if self.summary else []
        used += self.sql.targets if self.sql else []
        return [parent for parent in used if isinstance(parent, Selection)]

    def chain(self) -> list["Selection"]:
        """This selection, the one that it is among, and so on."""
        return [self, *(self.among.chain() if self.among else ())]

    def lineage(self) -> dict[str, "Selection"]:
        """This selection and all that it builds on, each once, parents first."""
        return self.ancestors() | {self.key: self}


Target = Shape | Selection


def _field_step(field: Field) -> list[str]:
    """With its type, so that a stored result lapses if the spec changes that."""
    return [field.name, field.type]


def _target_step(target: Target) -> Any:
    return target.geometry if isinstance(target, Shape) else target.key


def goes_by_key(one: Selection, predicate: str, other: Target) -> bool:
    """Whether the test asks if a located row is in a feature of the layer that locates it."""
    if not isinstance(other, Selection):
        return False
    sides = (one, other, predicate), (other, one, converse(predicate))
    return any(
        rows.layer.located_by is not None
        and rows.layer.located_by.layer == features.layer.name
        and test in ("intersects", "within", "disjoint")
        for rows, features, test in sides
    )
