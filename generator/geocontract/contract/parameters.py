"""What a parameter accepts, and the rules that tie one parameter to another."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal

Scalar = bool | int | float | str
Number = int | float
ParameterType = Literal["string", "integer", "number", "boolean", "array", "object", "geometry"]
GeometryType = Literal[
    "Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon"
]
REFERENCE = "Reference"
REF_LENGTH = 256
UNSET = "not set"
"""An `omitted` that says no more than the schema does, and so is in no description."""
BBOX_SIDES = {"west": 180, "south": 90, "east": 180, "north": 90}
"""Each side of a bbox, with the most degrees that it may have."""

BOUND_KEYS = ("min", "max", "default", "min_length", "max_length", "min_items", "max_items")
"""What a placeholder can quote of a parameter, and what becomes a constant."""

COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}

# The arrays around a position, innermost first, with the fewest items that each may hold.
_NESTING: dict[str, tuple[tuple[str, int], ...]] = {
    "Point": (),
    "MultiPoint": (("positions", 1),),
    "LineString": (("line", 2),),
    "MultiLineString": (("line", 2), ("lines", 1)),
    "Polygon": (("ring", 4), ("rings", 1)),
    "MultiPolygon": (("ring", 4), ("rings", 1), ("polygons", 1)),
}


@dataclass(frozen=True)
class Choice:
    value: Scalar
    meaning: str = ""


@dataclass(frozen=True)
class Bound:
    min: Number | None = None
    max: Number | None = None
    default: Number | None = None


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    type: ParameterType | Literal["union", "map", "any"]
    description: str = ""
    values: tuple[Choice, ...] = ()
    bound: str | None = None
    min: Number | None = None
    max: Number | None = None
    unit: str | None = None
    pattern: str | None = None
    format: str | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    items: "Parameter | None" = None
    """The items of an array, or the values of a map."""
    parameters: tuple["Parameter", ...] = ()
    any_of: tuple["Parameter", ...] = ()
    geometries: tuple[str, ...] = ()
    frames: tuple[int, ...] = ()
    max_vertices: int | None = None
    default: Any = None
    omitted: str | None = None
    example: Any = None
    nullable: bool = False
    excludes_min: bool = False
    excludes_max: bool = False
    """Whether the bound itself is refused."""
    role: Literal["ref", "bbox", "place"] | None = None
    """What a string or an object of the application's own tool stands for."""
    layer: str | None = None
    """The one layer that a ref may name."""
    open: bool = False
    """Whether an object of a result may have keys that it does not list."""
    many: bool = True
    """Whether a ref or region may stand for anything but exactly one feature."""
    type_name: str | None = None
    """The entry of the spec's `types` that declares it."""
    rules: tuple["Rule", ...] = ()
    """Those among the members of an object."""

    @property
    def required(self) -> bool:
        return self.default is None and self.omitted is None

    @property
    def enum(self) -> list[Scalar]:
        return [choice.value for choice in self.values]

    @cached_property
    def members(self) -> dict[str, "Parameter"]:
        return {member.name: member for member in self.parameters}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {p.name: p.default for p in self.parameters if p.default is not None}

    @cached_property
    def options(self) -> tuple["Parameter", ...]:
        """The forms that a union may take, none of them a union. Of anything else, itself."""
        return tuple(leaf for option in self.any_of for leaf in option.options) or (self,)

    @cached_property
    def parts(self) -> tuple["Parameter", ...]:
        """Itself, and everything declared inside it."""
        return self, *(inner for _, inner in self.walk())

    @cached_property
    def branches(self) -> dict[str, "Parameter"]:
        """A geometry as the closed objects that it may be, by their `type` tag."""
        return {tag: _branch(tag, self.frames) for tag in self.geometries}

    def option(self, kind: str) -> "Parameter | None":
        return next((option for option in self.any_of if option.type == kind), None)

    def branch_for(self, value: object) -> "Parameter | None":
        tag = value.get("type") if isinstance(value, dict) else None
        return self.branches.get(tag) if isinstance(tag, str) else None

    def inside(self, value: Any) -> list[tuple[Any, "Parameter", Any]]:
        """The index or key, declaration and value of each part of `value` that it declares."""
        if self.type == "array" and self.items and isinstance(value, list):
            return [(index, self.items, item) for index, item in enumerate(value)]
        if self.type in ("object", "map") and isinstance(value, dict):
            members = dict.fromkeys(value, self.items) if self.items else self.members
            return [(key, members[key], item) for key, item in value.items() if key in members]
        return []

    def holds(self, *types: str) -> bool:
        """Whether it, or anything declared inside it, has one of these types."""
        return any(each.type in types for each in self.parts)

    def mapped(self, change: Callable[["Parameter"], "Parameter"]) -> "Parameter":
        """With `change` applied to each declaration directly inside it."""
        return replace(
            self,
            items=self.items and change(self.items),
            parameters=tuple(map(change, self.parameters)),
            any_of=tuple(map(change, self.any_of)),
        )

    def walk(self, path: str = "") -> Iterator[tuple[str, "Parameter"]]:
        """Everything declared inside this parameter, by paths such as `where[].field`.

        `[]` is an item of an array or a value of a map, and `|0` the first option of a union.
        """
        for index, option in enumerate(self.any_of):
            yield f"{path}|{index}", option
            yield from option.walk(f"{path}|{index}")
        if self.items:
            yield f"{path}[]", self.items
            yield from self.items.walk(f"{path}[]")
        for member in self.parameters:
            inner = f"{path}.{member.name}" if path else member.name
            yield inner, member
            yield from member.walk(inner)


def _branch(tag: str, frames: tuple[int, ...]) -> Parameter:
    members = [Parameter(name="type", type="string", values=(Choice(tag),))]
    if tag == REFERENCE:
        members.append(Parameter(name="ref", type="string", max_length=REF_LENGTH))
    else:
        ordinate = Parameter(name="ordinate", type="number")
        level = Parameter(name="position", type="array", items=ordinate, min_items=2, max_items=3)
        for name, fewest in _NESTING[tag]:
            level = Parameter(name=name, type="array", items=level, min_items=fewest)
        members += [
            replace(level, name="coordinates"),
            Parameter(name="epsg", type="integer", values=tuple(map(Choice, frames))),
        ]
    return Parameter(name=tag, type="object", parameters=tuple(members))


def nesting(tag: str) -> int:
    """How many arrays lie around each position of this type of geometry."""
    return len(_NESTING[tag])


def count_positions(geometry: Mapping[str, Any]) -> int:
    """Safe on coordinates that have not been checked yet."""
    level = [geometry.get("coordinates")]
    for _ in _NESTING.get(str(geometry.get("type")), ()):
        level = list(chain.from_iterable(part for part in level if isinstance(part, list)))
    return len(level)


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """One test of a rule's `when`: the parameter is among `values`, or meets every comparison."""

    parameter: str
    values: tuple[Scalar, ...] = ()
    comparisons: dict[str, Number] = field(default_factory=dict)

    def holds(self, value: Any) -> bool:
        if value is None or (self.values and value not in self.values):
            return False
        tests = self.comparisons.items()
        return not tests or all(COMPARISONS[op](value, limit) for op, limit in tests)


@dataclass(frozen=True, kw_only=True)
class Rule:
    when: tuple[Trigger, ...] = ()
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    exactly_one_of: tuple[str, ...] = ()
    at_most_one_of: tuple[str, ...] = ()
    hint: str | None = None
    note: str | None = None
