"""Layers, their fields and saved regions, as a spec declares them."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from geocontract.contract.parameters import Choice

Extent = tuple[float, float, float, float]
"""West, south, east, north in degrees. West exceeds east across the antimeridian."""
LayerKind = Literal["point", "line", "polygon"]
FieldType = Literal["string", "integer", "number", "boolean", "date", "datetime"]
Crs = int | str
"""An EPSG code, or the definition of a CRS that has none."""

LONLAT = 4326
UTC = "UTC"
GEOMETRY_KEYS = ("x_column", "y_column", "wkt_column", "lat_lon_column")
NUMBER_FORMAT = re.compile(
    r"(?P<before>[^\d\\]*)1(?P<group>[.,'\s]?)234((?!(?P=group)5)(?P<decimal>[.,])50?)?"
    r"(?P<after>[^\d\\]*)"
)
"""The `format` of a number is how the file would spell 1234.5, such as `$1,234.50`."""
SERIAL_DAYS = "serial_days"
"""The format of a local time that is stored as a spreadsheet's count of days."""
UNIX_TIMES = {"unix_s": 1, "unix_ms": 1000}
"""Formats of a time that is stored as a count since 1970, with the counts in a second."""
LOOSELY = (
    ("[\u0300-\u036f]", ""),
    ("[ .,'\u2019/()_-]+([^0-9]|$)", r"\1"),
    (r"^0+([0-9])", r"\1"),
    (r"^([0-9]+)(\.0+|(\.[0-9]*[1-9])0+)$", r"\1\3"),
)
"""Replacements that make keys match loosely, once they are decomposed (NFD) and in lower case."""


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
    join: str | None = None
    """The join that has the column, if the layer's own table does not."""
    format: str | None = None
    """How a file spells a number, or a date that is not in ISO 8601."""
    nulls: tuple[str, ...] = ()
    """Stored values that mean null, as typed. In a numeric column they compare as numbers."""
    flags: tuple[str, ...] = ()
    """Marks beside a number in text, such as `p` for provisional, which are passed over."""
    list_values: bool = True
    withholds_values: bool = False
    """In a caller's scope: the spec lists its values, but from other callers' rows too."""
    type_name: str | None = None
    """The named type whose `values` it has."""
    timezone: str = UTC
    """Of a date or datetime: the zone of times stored without an offset, and of calendar days."""
    additive: bool = True
    """False for a rate, a mean, a height or a year, whose sum means nothing."""
    weight: str | None = None
    """The field of the same layer by which a mean of this one is weighted."""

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
class ReadOptions:
    """How a file is spelt. None leaves the matter to its format."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str = "."
    header_row: int = 1
    header_rows: int = 1
    footer: str | None = None
    """How the first row below the table begins."""
    fill_down: tuple[str, ...] = ()
    """Columns in which a blank stands for the value above it."""
    bad_rows: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By column, the values that show a row's cells to have shifted."""
    partial: bool = False
    """Whether a file that says it is only part of a layer is meant to be."""


@dataclass(frozen=True, kw_only=True)
class Join:
    """A lookup table, whose column `key` holds each value of the layer's `column` at most once."""

    name: str
    key: str
    column: str
    table: str
    file: str | None = None
    file_layer: str | None = None
    read_options: ReadOptions = ReadOptions()


@dataclass(frozen=True, kw_only=True)
class LocatedBy:
    """Each row is a point inside the feature of `layer` whose key is in `column`."""

    layer: str
    column: str | tuple[str, ...]
    join: str | None = None
    """The join that has the column, if the layer's own table does not."""
    key: tuple[str, ...] = ()
    """Columns of `layer` that its fields read. With none, the key is its id."""
    digits: tuple[int, ...] = ()
    """The width of each of `columns`, if they are padded with zeros and make one key together."""
    ignore: str | None = None
    """A regular expression for what is no part of a key, on either side."""
    match: Literal["exact", "loose"] = "exact"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column


@dataclass(frozen=True, kw_only=True)
class Layer:
    name: str
    description: str
    geometry: LayerKind | Literal["none"]
    epsg: int
    """0 if the CRS has no EPSG code. Use `crs`."""
    extent: Extent
    table: str
    id: str | None = None
    label: str | None = None
    file: str | None = None
    file_layer: str | None = None
    geometry_column: str | None = None
    fields: dict[str, Field] = field(default_factory=dict)
    crs_definition: str | None = None
    x_column: str | None = None
    y_column: str | None = None
    wkt_column: str | None = None
    lat_lon_column: str | None = None
    read_options: ReadOptions = ReadOptions()
    skips_other_geometries: bool = False
    skip_rows: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By column, the values that mark a row as none of the layer's. Null is empty text."""
    located_by: LocatedBy | None = None
    """If set, this is a point layer with the CRS and extent of the layer that locates it."""
    joins: dict[str, Join] = field(default_factory=dict)
    separate_by: tuple[str, ...] = ()
    """Rows that differ in these fields, such as a year, are never combined."""

    @property
    def is_spatial(self) -> bool:
        return self.geometry != "none"

    @property
    def has_own_geometry(self) -> bool:
        return self.is_spatial and not self.located_by

    @property
    def kind(self) -> LayerKind:
        """To an engine, a table with no position is points that are all missing."""
        return "point" if self.geometry == "none" else self.geometry

    @property
    def crs(self) -> Crs:
        return self.crs_definition or self.epsg

    @property
    def geometry_columns(self) -> dict[str, str]:
        """Where a plain table keeps its geometry, by the key that says so."""
        return {key: column for key in GEOMETRY_KEYS if (column := getattr(self, key))}

    @property
    def sources(self) -> "list[Layer | Join]":
        """Its own file or table, and those of its joins."""
        return [self, *self.joins.values()]

    def in_crs(self, crs: Crs) -> "Layer":
        epsg, definition = (crs, None) if isinstance(crs, int) else (0, crs)
        return replace(self, epsg=epsg, crs_definition=definition)

    @property
    def size(self) -> Field | None:
        """The field of its length or area. Points have none."""
        return next((each for each in self.fields.values() if each.is_size), None)


@dataclass(frozen=True, kw_only=True)
class Region:
    name: str
    geometry: dict[str, Any]
    description: str = ""


@dataclass(frozen=True)
class Area:
    """Where a shape is expected to lie, and what to call that in a message."""

    name: str
    extent: Extent
