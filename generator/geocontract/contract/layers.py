"""Layers, their fields and saved regions, as a spec declares them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from geocontract.contract.parameters import Choice

Extent = tuple[float, float, float, float]
"""West, south, east, north in degrees. West exceeds east across the antimeridian."""
LayerKind = Literal["point", "line", "polygon"]
FieldType = Literal["string", "integer", "number", "boolean", "date", "datetime"]

LONLAT = 4326


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    type: FieldType
    column: str | None = None
    """None for what is computed from the geometry: a length, an area or part of the centroid."""
    centroid: Literal["longitude", "latitude"] | None = None
    unit: str | None = None
    values: tuple[Choice, ...] = ()
    description: str = ""

    @property
    def is_size(self) -> bool:
        """Whether this is the layer's length or area."""
        return self.column is None and self.centroid is None

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def temporal(self) -> bool:
        return self.type in ("date", "datetime")


@dataclass(frozen=True, kw_only=True)
class Layer:
    name: str
    description: str
    geometry: LayerKind
    epsg: int
    extent: Extent
    table: str
    id: str | None = None
    label: str | None = None
    file: str | None = None
    file_layer: str | None = None
    geometry_column: str | None = None
    fields: dict[str, Field] = field(default_factory=dict)

    @property
    def size(self) -> Field | None:
        """The field of its length or area. Points have none."""
        return next((each for each in self.fields.values() if each.is_size), None)


@dataclass(frozen=True, kw_only=True)
class Region:
    name: str
    geometry: dict[str, Any]
    description: str = ""
