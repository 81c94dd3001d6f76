"""The tool surface: everything that a spec says, frozen, with every reference resolved.

The generator renders it and the runtime enforces it. It is stored in each generated package, so
a field may be added here with a default but never renamed or removed.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from geocontract.contract import units
from geocontract.contract.layers import UTC, Extent, Layer, Region
from geocontract.contract.parameters import Bound, Number, Parameter, Rule
from geocontract.contract.services import Http
from geocontract.contract.sql import Sql

Effect = Literal["read", "write", "destructive"]


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str = ""
    operation: str | None = None
    effect: Effect = "read"
    deprecated: str | None = None
    parameters: tuple[Parameter, ...] = ()
    rules: tuple[Rule, ...] = ()
    example: dict[str, Any] | None = None
    fixed: dict[str, Any] = field(default_factory=dict)
    """The defaults of parameters that a built-in tool omits, which still apply."""
    title: str | None = None
    idempotent: bool = False
    open_world: bool | None = None
    """Whether it reaches outside the application, if the spec says."""
    returns: Parameter | None = None
    """What the handler must return."""
    sql: Sql | None = None
    http: Http | None = None
    deferred: bool = False
    """Whether a provider may keep its definition from the model until it is searched for."""

    @property
    def has_handler(self) -> bool:
        """Whether a handler runs it. The request in `http` is one, unless another is given."""
        return self.operation is None and self.sql is None

    @property
    def returned(self) -> tuple[Parameter, ...]:
        """Its declared result, and every part of that."""
        return self.returns.parts if self.returns else ()

    @property
    def declared(self) -> tuple[Parameter, ...]:
        """Every part of its arguments and of its result."""
        return self.arguments.parts + self.returned

    @property
    def returns_places(self) -> bool:
        return any(each.role == "place" for each in self.returned)

    @cached_property
    def arguments(self) -> Parameter:
        """The whole call as one closed object."""
        members, rules = self.parameters, self.rules
        return Parameter(name="arguments", type="object", parameters=members, rules=rules)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return self.arguments.defaults


@dataclass(frozen=True, kw_only=True)
class Units:
    distance: str = "m"
    area: str = "m2"
    custom: dict[str, str] = field(default_factory=dict)

    @cached_property
    def words(self) -> dict[str, str]:
        return units.WORDS | self.custom

    @property
    def metres(self) -> float:
        """Metres in one unit of distance."""
        return units.METRES[self.distance]

    @property
    def radius_name(self) -> str:
        return f"radius_{self.distance}"

    @property
    def distance_name(self) -> str:
        return f"distance_{self.distance}"

    @property
    def length_name(self) -> str:
        return f"length_{self.distance}"

    @property
    def area_name(self) -> str:
        return f"area_{self.area}"


@dataclass(frozen=True, kw_only=True)
class Surface:
    name: str
    version: str
    description: str = ""
    units: Units = field(default_factory=Units)
    bounds: dict[str, Bound] = field(default_factory=dict)
    constants: dict[str, Number] = field(default_factory=dict)
    predicates: tuple[str, ...] = ()
    frames: tuple[int, ...] = ()
    lists_frames: bool = False
    """Otherwise they follow from the layers, and are hidden with them."""
    geometries: tuple[str, ...] = ()
    regions: dict[str, Region] = field(default_factory=dict)
    layers: dict[str, Layer] = field(default_factory=dict)
    tools: dict[str, Tool] = field(default_factory=dict)
    providers: tuple[str, ...] = ()
    timezone: str = UTC
    extent: Extent | None = None
    """Where the shapes given to the application's own tools are expected to lie."""

    @cached_property
    def memo(self) -> dict[object, Any]:
        """What the validator works out from it, kept for as long as it is."""
        return {}

    @property
    def offered(self) -> list[Tool]:
        """The tools that a model is told about."""
        return [tool for tool in self.tools.values() if tool.deprecated is None]

    def offering(self, operation: str) -> Tool | None:
        return next((tool for tool in self.offered if tool.operation == operation), None)
