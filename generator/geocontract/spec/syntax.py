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
from geocontract.spec.service_syntax import Http, Service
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
    min: Number | None = Field(None, description="The least value.")
    max: Number | None = Field(None, description="The greatest value.")
    default: Number | None = Field(None, description="Makes each parameter that takes it optional.")


class Geometry(Section):
    type: GeometryType = Field(description="As in GeoJSON.")
    coordinates: list[Any] = Field(description="As in GeoJSON, x then y.")
    epsg: int = Field(description="The CRS of the coordinates.")


class Region(Section):
    description: str = Field("", description="For the model.")
    geometry: Geometry = Field(description="Its shape.")


class Rule(Section):
    when: dict[str, Any] = Field({}, description="By parameter: values, or lt, lte, gt and gte.")
    require: Names = Field([], description="Parameters that must then be given.")
    forbid: Names = Field([], description="Parameters that may then not be given.")
    exactly_one_of: list[str] = Field([], description="Parameters of which one must be given.")
    at_most_one_of: list[str] = Field([], description="Parameters that exclude each other.")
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
    "place": {"geometries"},
    "bbox": set(),
    "ref": {"layer", "many"},
    "any": set(),
}
"""Each type of parameter, with the keys that are particular to it."""
TypeName = Annotated[str, WithJsonSchema({"anyOf": [{"enum": [*TYPE_KEYS]}, {"type": "string"}]})]


class Parameter(Section):
    type: TypeName | None = Field(None, description="A built-in type, or an entry of `types`.")
    one_of: "Some[Parameter] | None" = Field(None, description="In place of `type`.")
    description: str = Field("", description="For the model. Bounds are worded for you.")
    nullable: bool = Field(False, description="Whether null is a value.")
    values: Values | None = Field(None, description="A list, or values with their meanings.")
    bound: str | None = Field(
        None, description="An entry of `bounds`, or null for none. Default: that of its name."
    )
    min: Number | None = Field(None, description="The least number.")
    max: Number | None = Field(None, description="The greatest number.")
    exclusive_min: Number | None = Field(None, description="In place of `min`: refused itself.")
    exclusive_max: Number | None = Field(None, description="In place of `max`: refused itself.")
    unit: str | None = Field(None, description="Must be the suffix of the parameter's name.")
    pattern: str | None = Field(None, description="A regular expression that text must match.")
    format: TextFormat | None = Field(None, description="A standard form of text.")
    min_length: Count | None = Field(None, description="The fewest characters.")
    max_length: Count | None = Field(None, description="The most characters.")
    items: "Parameter | None" = Field(None, description="Of an array, or the values of a map.")
    min_items: Count | None = Field(None, description="The fewest items or keys.")
    max_items: Count | None = Field(None, description="The most items or keys.")
    parameters: "dict[str, Parameter] | None" = Field(None, description="The keys of an object.")
    rules: list[Rule] | None = Field(None, description="Among the `parameters` of an object.")
    open: bool | None = Field(None, description="Lets an object of `returns` have other keys too.")
    geometries: Some[GeometryType] | None = Field(None, description="Default: the spec's.")
    layer: str | None = Field(None, description="The one layer that a ref may name.")
    many: bool | None = Field(
        None,
        description="False takes exactly one feature: the default in a tool that writes.",
    )
    default: Any = Field(None, description="Makes the parameter optional.")
    omitted: Text | None = Field(None, description="What leaving it out means. Makes it optional.")
    example: Any = Field(None, description="Its value in the worked call.")


class Column(Section):
    type: FieldType = Field(description="As for a field.")
    unit: str | None = Field(None, description="Must be the suffix of the column's name.")
    description: str = Field("", description="For the model.")


class Returns(Parameter):
    layer: str | None = Field(None, description="Whose features a tool in SQL or a ref names.")
    columns: dict[str, Column] | None = Field(None, description="What a tool in SQL selects.")


class Tool(Section):
    operation: Operation | None = Field(None, description="Makes this a built-in tool.")
    description: str | None = Field(None, description="Its purpose, result and commonest misuse.")
    parameters: dict[str, Parameter] | None = Field(None, description="For a tool of your own.")
    sql: Text | None = Field(None, description="Its query's file, relative to this file.")
    http: Http | None = Field(None, description="The request that it makes of a service.")
    layers: Some[str] | None = Field(None, description="The layers that a built-in tool offers.")
    predicates: Some[Predicate] | None = Field(
        None, description="Those that a built-in tool offers."
    )
    omit: Names = Field([], description="Optional parameters that a built-in tool drops.")
    rules: list[Rule] = Field([], description="What ties its parameters together.")
    example: dict[str, Any] | None = Field(None, description="The arguments of the worked call.")
    returns: Returns | None = Field(None, description="The result of a tool of your own.")
    title: Text | None = Field(None, description="The name that an MCP host shows to people.")
    effect: Effect = Field("read", description="What a call does to the world.")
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
        description="Of this file. Write 2."
    )
    name: str = Field(description="Of the set of tools.")
    version: str = Field(description="The semantic version of the tool surface.")
    description: str = Field("", description="Opens the prompt and the reference.")
    include: Names = Field(
        [], description="Paths or globs of files with more layers, tools and so on."
    )
    timezone: Text = Field(UTC, description="The zone of datetimes stored without an offset.")
    units: Units = Field(
        default_factory=lambda: Units.model_validate({}), description="Of measures."
    )
    bounds: dict[str, Bound] = Field({}, description="Ranges, for the parameters of the same name.")
    constants: dict[str, Number] = Field({}, description="Named numbers for descriptions.")
    predicates: Some[Predicate] | None = Field(
        None, description="Those that the built-in tools offer."
    )
    frames: Some[int] | None = Field(None, description="EPSG codes accepted for inline geometry.")
    geometries: Some[GeometryType] | None = Field(None, description="The types accepted inline.")
    extent: Box | None = Field(None, description="Where shapes given to your own tools should lie.")
    types: dict[str, Parameter] = Field({}, description="Named declarations, used as `type: NAME`.")
    regions: dict[str, Region] = Field({}, description="Saved shapes, used as `region:NAME`.")
    layers: dict[str, Layer] = Field({}, description="The data that tools may read.")
    services: dict[str, Service] = Field({}, description="HTTP servers that tools may call.")
    tools: dict[str, Tool] | None = Field(None, description="Default: the built-in tools.")
    providers: Some[str] | None = Field(None, description="Those to write definitions for.")
    outputs: Names = Field([], description="More files to generate, such as `typescript`.")
    lint: Lint = Field(default_factory=lambda: Lint.model_validate({}), description="Its settings.")


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Spec.model_json_schema()}
