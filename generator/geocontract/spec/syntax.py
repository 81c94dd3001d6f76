"""The keys of a spec and their types. The JSON Schema for editors is made from these models."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from geocontract.contract import units
from geocontract.contract.layers import UTC, FieldType
from geocontract.contract.parameters import GeometryType
from geocontract.contract.predicates import Predicate
from geocontract.contract.surface import Effect
from geocontract.declarations.registry import BUILT_IN
from geocontract.spec.key_types import Box, Count, Names, Number, Section, Some, Text, Values
from geocontract.spec.layer_syntax import Layer
from geocontract.validation.formats import FORMATS

FORMAT = 2
"""The latest. Every earlier one is still read."""


def _format(value: Any) -> Any:
    if value is True:
        raise ValueError(f"1 or {FORMAT}")
    return value


if TYPE_CHECKING:
    DistanceUnit = str
    AreaUnit = str
    TextFormat = str
    Operation = str
else:
    DistanceUnit = Literal[*units.METRES]
    AreaUnit = Literal[*units.SQUARE_METRES]
    TextFormat = Literal[*FORMATS]
    Operation = Literal[*BUILT_IN]


class Units(Section):
    distance: DistanceUnit = Field("m", description="Names the radius, distance and length.")
    area: AreaUnit = Field("m2", description="Names the area of polygons.")
    custom: dict[str, Text] = Field({}, description="More suffixes, each with its name in words.")


class Bound(Section):
    min: Number | None = None
    max: Number | None = None
    default: Number | None = None


class Geometry(Section):
    type: GeometryType
    coordinates: list[Any] = Field(description="As in GeoJSON, x then y.")
    epsg: int


class Region(Section):
    description: str = ""
    geometry: Geometry


class Rule(Section):
    when: dict[str, Any] = Field({}, description="By parameter: values, or lt, lte, gt and gte.")
    require: Names = []
    forbid: Names = []
    exactly_one_of: list[str] = []
    at_most_one_of: list[str] = []
    hint: Text | None = Field(None, description="Added to the message when the rule rejects.")
    note: Text | None = Field(None, description="Returned with a call that meets `when`.")


_NUMERIC_KEYS = {"values", "bound", "min", "max", "exclusive_min", "exclusive_max", "unit"}
_COLLECTION_KEYS = {"items", "min_items", "max_items", "unit"}
TYPE_KEYS = {
    "string": {"values", "pattern", "format", "min_length", "max_length"},
    "integer": _NUMERIC_KEYS,
    "number": _NUMERIC_KEYS,
    "boolean": set(),
    "array": _COLLECTION_KEYS,
    "object": {"parameters", "rules", "open"},
    "map": _COLLECTION_KEYS,
    "geometry": {"geometries"},
    "region": {"geometries", "many"},
    "bbox": set(),
    "ref": {"layer", "many"},
    "any": set(),
}
"""Each type of parameter, with the keys that are particular to it."""
TypeName = Annotated[str, WithJsonSchema({"anyOf": [{"enum": [*TYPE_KEYS]}, {"type": "string"}]})]


class Parameter(Section):
    type: TypeName | None = Field(None, description="A built-in type, or an entry of `types`.")
    one_of: "Some[Parameter] | None" = Field(None, description="In place of `type`.")
    description: str = ""
    nullable: bool = Field(False, description="Whether null is a value.")
    values: Values | None = Field(None, description="A list, or values with their meanings.")
    bound: str | None = Field(
        None, description="An entry of `bounds`, or null for none. Default: that of its name."
    )
    min: Number | None = None
    max: Number | None = None
    exclusive_min: Number | None = Field(None, description="In place of `min`: refused itself.")
    exclusive_max: Number | None = Field(None, description="In place of `max`: refused itself.")
    unit: str | None = Field(None, description="Must be the suffix of the parameter's name.")
    pattern: str | None = None
    format: TextFormat | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    items: "Parameter | None" = Field(None, description="Of an array, or the values of a map.")
    min_items: Count | None = None
    max_items: Count | None = None
    parameters: "dict[str, Parameter] | None" = None
    rules: list[Rule] | None = Field(None, description="Among the `parameters` of an object.")
    open: bool | None = Field(None, description="Lets an object of `returns` have other keys too.")
    geometries: Some[GeometryType] | None = None
    layer: str | None = Field(None, description="The one layer that a ref may name.")
    many: bool | None = Field(
        None,
        description="False takes exactly one feature: the default in a tool that writes.",
    )
    default: Any = Field(None, description="Makes the parameter optional.")
    omitted: Text | None = Field(None, description="What leaving it out means. Makes it optional.")
    example: Any = None


class Column(Section):
    type: FieldType
    unit: str | None = Field(None, description="Must be the suffix of the column's name.")
    description: str = ""


class Returns(Parameter):
    layer: str | None = Field(None, description="Whose features a tool in SQL or a ref names.")
    columns: dict[str, Column] | None = Field(None, description="What a tool in SQL selects.")


class Tool(Section):
    operation: Operation | None = Field(None, description="Makes this a built-in tool.")
    description: str | None = None
    parameters: dict[str, Parameter] | None = Field(None, description="For a tool of your own.")
    sql: Text | None = Field(None, description="The file with its query, relative to the spec.")
    layers: Some[str] | None = Field(None, description="The layers that a built-in tool offers.")
    predicates: Some[Predicate] | None = None
    omit: Names = Field([], description="Optional parameters that a built-in tool drops.")
    rules: list[Rule] = []
    example: dict[str, Any] | None = Field(None, description="The arguments of the worked call.")
    returns: Returns | None = Field(None, description="The result of a tool of your own.")
    title: Text | None = Field(None, description="The name that an MCP host shows to people.")
    effect: Effect = "read"
    idempotent: bool = Field(False, description="Whether a repeated call changes nothing more.")
    open_world: bool | None = Field(
        None, description="Whether it reaches outside the application. Default: if it is your own."
    )
    deferred: bool = Field(False, description="Whether a provider loads it only when searched for.")
    deprecated: Text | None = Field(None, description="What to use instead.")
    ignore: Names = Field([], description="Rules that are switched off for this tool.")


class Lint(Section):
    """Settings of `geocontract lint`. They change nothing that is generated."""

    max_tools: Count = Field(6, description="Tools offered to the model.")
    max_parameters: Count = Field(8, description="Parameters of one tool.")
    max_optional: Count = Field(7, description="Optional parameters of one tool.")
    max_sentences: Count = Field(3, description="Sentences that you write in one description.")
    max_values: Count = Field(20, description="Values that you list for one parameter.")
    max_prompt_characters: Count = Field(20_000, description="The length of `prompt.md`.")
    max_overlap_percent: int = Field(
        60, ge=0, le=100, description="Words common to the descriptions of two tools."
    )
    ignore: Names = Field([], description="Warnings that are switched off.")
    ignore_only: dict[str, list[str]] = Field(
        {}, description="By warning, the tools for which it is switched off."
    )


class Spec(Section):
    """A geocontract spec."""

    format: Annotated[Literal[1, 2], BeforeValidator(_format)] = Field(
        description="Selects the built-in tools."
    )
    name: str
    version: str = Field(description="The semantic version of the tool surface.")
    description: str = ""
    timezone: Text = Field(UTC, description="The zone of datetimes stored without an offset.")
    units: Units = Field(default_factory=lambda: Units.model_validate({}))
    bounds: dict[str, Bound] = {}
    constants: dict[str, Number] = Field({}, description="Named numbers for descriptions.")
    predicates: Some[Predicate] | None = None
    frames: Some[int] | None = Field(None, description="EPSG codes accepted for inline geometry.")
    geometries: Some[GeometryType] | None = None
    extent: Box | None = Field(None, description="Where shapes given to your own tools should lie.")
    types: dict[str, Parameter] = Field({}, description="Named declarations, used as `type: NAME`.")
    regions: dict[str, Region] = {}
    layers: dict[str, Layer] = {}
    tools: dict[str, Tool] | None = Field(None, description="Default: the built-in tools.")
    providers: Some[str] | None = None
    outputs: Names = Field([], description="More files to generate, such as `typescript`.")
    lint: Lint = Field(default_factory=lambda: Lint.model_validate({}))


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Spec.model_json_schema()}
