"""The keys of a layer, and their types."""

from typing import Literal

from pydantic import Field

from geocontract.contract.layers import FieldType, LayerKind
from geocontract.spec.key_types import Box, Names, Section, Text, Values


class LayerField(Section):
    type: FieldType
    column: Text | None = Field(None, description="Default: the field's name.")
    unit: str | None = Field(None, description="Must be the suffix of the field's name.")
    values: Values | None = Field(None, description="A list, or codes with their meanings.")
    description: str = ""
    join: Text | None = Field(None, alias="from", description="The join that has this column.")
    format: Text | None = Field(None, description="Of a date stored as text, as in `%d.%m.%Y`.")
    nulls: list[str] = Field([], description="Stored values that mean null.")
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


class Join(DataSource):
    key: Text = Field(description="The column of the lookup table.")
    column: Text = Field(description="The layer's column that holds its keys.")


class LocatedBy(Section):
    layer: str
    column: Text = Field(description="Holds the ids of that layer.")
    join: Text | None = Field(None, alias="from", description="The join that has this column.")


class Layer(DataSource):
    description: str
    geometry: Literal[LayerKind, "none"] | None = None
    epsg: int | None = Field(None, description="The CRS that the data is stored in.")
    crs: Text | None = Field(None, description="In place of `epsg`: any definition of a CRS.")
    extent: Box | None = Field(None, description="West, south, east, north, in degrees.")
    id: Text | None = Field(None, description="A column. Default: the feature id or primary key.")
    label: str | None = Field(None, description="The field that names a feature.")
    geometry_column: Text | None = None
    x_column: Text | None = Field(None, description="The longitude or easting, in a plain table.")
    y_column: Text | None = Field(None, description="The latitude or northing, in a plain table.")
    wkt_column: Text | None = Field(None, description="A plain table's WKT or GeoJSON.")
    lat_lon_column: Text | None = Field(None, description="Both in one cell, as `(41.9, -87.6)`.")
    other_geometries: Literal["skip"] | None = Field(
        None, description="Read only the rows of this layer's `geometry`."
    )
    located_by: LocatedBy | None = Field(None, description="For a table with no geometry.")
    joins: dict[str, Join] = Field({}, description="Lookup tables, by name.")
    separate_by: Names = Field([], description="Rows that differ in these are never combined.")
    fields: dict[str, LayerField] = Field({}, description="No other column is ever read out.")
