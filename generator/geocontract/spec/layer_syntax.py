"""The keys of a layer, and their types."""

from typing import Annotated, Literal, get_args

from pydantic import Field, WithJsonSchema

from geocontract.contract.layers import FieldType, LayerKind
from geocontract.spec.key_types import Box, Names, Section, Some, Text, Values

FIELD_TYPES = get_args(FieldType)
_TypeName = Annotated[
    str, WithJsonSchema({"anyOf": [{"enum": [*FIELD_TYPES]}, {"type": "string"}]})
]
_Width = Annotated[int, Field(ge=1, le=64)]


class LayerField(Section):
    type: _TypeName = Field(description="A built-in type, or an entry of `types` with `values`.")
    column: Text | None = Field(None, description="Default: the field's name.")
    unit: str | None = Field(None, description="Must be the suffix of the field's name.")
    values: Values | None = Field(None, description="A list, or codes with their meanings.")
    description: str = Field("", description="What it holds, for the model.")
    join: Text | None = Field(None, alias="from", description="The join that has this column.")
    format: Text | None = Field(None, description="Its spelling, as `%d.%m.%Y` or `$1,234.5`.")
    nulls: list[str] = Field([], description="Stored values that mean null.")
    flags: list[Text] = Field([], description="Marks beside a number, such as `p`, to pass over.")
    list_values: bool = Field(True, description="False keeps stored values from being listed.")
    additive: bool = Field(True, description="False for a rate, mean, median, height or year.")
    weight: Text | None = Field(None, description="The field by which its mean is weighted.")


class DataSource(Section):
    file: Text | None = Field(None, description="Relative to the data folder.")
    file_layer: Text | None = Field(None, description="A layer, sheet or member of the file.")
    table: Text | None = Field(None, description="May carry a schema. Default: this entry's name.")
    encoding: Text | None = Field(None, description="Of a text file or Shapefile. Default: utf-8.")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="Default: a comma.")
    decimal: Literal[".", ","] = Field(".", description="The decimal mark of numbers in text.")
    header_row: int = Field(1, ge=1, le=2**20, description="The row that names the columns.")
    header_rows: int = Field(1, ge=0, le=20, description="How many rows the names are made of.")
    footer: Text | None = Field(None, description="How the first row below the table begins.")
    fill_down: Names = Field([], description="Columns in which a blank repeats the value above.")
    bad_rows: dict[str, Names] = Field({}, description="By column, values that show a shifted row.")
    partial: bool = Field(False, description="True if one page of a larger layer is meant.")


class Join(DataSource):
    key: Text = Field(description="The column of the lookup table.")
    column: Text = Field(description="The layer's column that holds its keys.")


class LocatedBy(Section):
    layer: str = Field(description="The layer whose features the rows name.")
    column: Names = Field(description="The column, or columns, with the key of a feature.")
    key: Names = Field([], description="That layer's column or columns. Default: its id.")
    digits: Some[_Width] | None = Field(None, description="Pads each column, and joins them.")
    ignore: Text | None = Field(None, description="A regular expression to remove from keys.")
    match: Literal["exact", "loose"] = Field(
        "exact", description="Loose passes over case, accents, punctuation and padding zeros."
    )
    join: Text | None = Field(None, alias="from", description="The join that has this column.")


class Layer(DataSource):
    description: str = Field(description="What it holds, for the model.")
    geometry: Literal[LayerKind, "none"] | None = Field(
        None, description="The kind of its shapes, or none for a table with no position."
    )
    epsg: int | None = Field(None, description="The CRS that the data is stored in.")
    crs: Text | None = Field(None, description="In place of `epsg`: any definition of a CRS.")
    extent: Box | None = Field(None, description="West, south, east, north, in degrees.")
    id: Text | None = Field(None, description="A column. Default: the feature id or primary key.")
    label: str | None = Field(None, description="The field that names a feature.")
    geometry_column: Text | None = Field(None, description="Default: the only or primary one.")
    x_column: Text | None = Field(None, description="The longitude or easting, in a plain table.")
    y_column: Text | None = Field(None, description="The latitude or northing, in a plain table.")
    wkt_column: Text | None = Field(None, description="A plain table's WKT or GeoJSON.")
    lat_lon_column: Text | None = Field(None, description="Both in one cell, as `(41.9, -87.6)`.")
    other_geometries: Literal["skip"] | None = Field(
        None, description="Read only the rows of this layer's `geometry`."
    )
    skip_rows: dict[str, Names] = Field({}, description="By column, values of rows to leave out.")
    located_by: LocatedBy | None = Field(None, description="Puts each row in a feature, by a key.")
    joins: dict[str, Join] = Field({}, description="Lookup tables, by name.")
    separate_by: Names = Field([], description="Rows that differ in these are never combined.")
    fields: dict[str, LayerField] = Field({}, description="No other column is ever read out.")
