"""GeoParquet, and Parquet with no geometry."""

import io
import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from geocontract.backends.checks import Column, Stored, kind_of
from geocontract.backends.files.formats.contents import (
    TEXT,
    Contents,
    Request,
    to_numpy,
    whole,
    wkb_of_points,
)
from geocontract.backends.files.formats.file import damaged
from geocontract.contract.layers import LONLAT, Crs, FieldType

_TYPES: dict[FieldType, tuple[str, ...]] = {
    "string": ("string", "large_string", "string_view", "time", "null"),
    "integer": ("integer",),
    "number": ("floating", "decimal"),
    "boolean": ("boolean",),
    "date": ("date",),
    "datetime": ("timestamp",),
}


def read(request: Request) -> Contents:
    file = request.file
    try:
        # Parquet is read from its end, and an archive's member cannot be wound back cheaply.
        with pq.ParquetFile(io.BytesIO(file.read()) if file.member else file.path) as opened:
            schema, geometries = opened.schema_arrow, _geometry_columns(opened)
            columns = {f.name: _column(f.type) for f in schema if f.name not in geometries}
            wanted = [name for name, c in columns.items() if c.type and request.wants(name)]
            name = request.geometry_column or next(iter(geometries), "")
            about = geometries.get(name) if request.geometry else None
            table = opened.read(wanted if about is None else [*wanted, name])
            rows = opened.metadata.num_rows
        kinds = {kind_of(each) for each in (about or {}).get("geometry_types", ())}
        return Contents(
            stored=Stored(
                columns=columns,
                crs=None if about is None else _crs(about),
                kind=kinds.pop() if len(kinds) == 1 else None,
            ),
            cells={name: _cells(table[name], columns[name]) for name in wanted},
            fids=np.arange(rows),
            wkb=None if about is None else _wkb(whole(table[name]), about.get("encoding", "WKB")),
        )
    except (pa.ArrowException, ValueError, LookupError) as error:
        raise damaged(error) from error


def _geometry_columns(opened: pq.ParquetFile) -> dict[str, dict[str, Any]]:
    """The metadata of each, the primary one first."""
    if text := (opened.metadata.metadata or {}).get(b"geo"):
        geo = json.loads(text)
        return {geo["primary_column"]: {}} | dict(geo["columns"])
    # Parquet has since gained types of its own for geometry.
    types = {column.path: json.loads(column.logical_type.to_json()) for column in opened.schema}
    return {name: t for name, t in types.items() if t["Type"] in ("Geometry", "Geography")}


def _crs(about: dict[str, Any]) -> Crs | None:
    crs = about.get("crs", LONLAT)
    if not isinstance(crs, dict):
        return crs.replace("srid:", "EPSG:") if isinstance(crs, str) else crs
    code = crs.get("id", {})
    return f"{code['authority']}:{code['code']}" if code else json.dumps(crs)


def _column(stored: pa.DataType) -> Column:
    plain = stored.value_type if pa.types.is_dictionary(stored) else stored
    for kind, names in _TYPES.items():
        if any(getattr(pa.types, f"is_{name}")(plain) for name in names):
            return Column(str(plain), kind)
    return Column(str(plain), None)


def _cells(stored: pa.ChunkedArray, column: Column) -> pa.Array:
    return whole(stored).cast(TEXT) if column.type == "string" else whole(stored)


def _wkb(stored: pa.Array, encoding: str) -> pa.Array:
    if encoding == "WKB":
        return stored
    present, offsets = to_numpy(stored.is_valid()), []
    while not pa.types.is_struct(stored.type):
        offsets.append(to_numpy(stored.offsets))
        stored = stored.values
    x, y = (to_numpy(each) for each in stored.flatten()[:2])
    if encoding == "point":
        return wkb_of_points(x, y)
    kind = shapely.GeometryType[encoding.upper()]
    shapes = shapely.from_ragged_array(kind, np.column_stack([x, y]), offsets[::-1])
    return pa.array(shapely.to_wkb(shapes), pa.large_binary(), mask=~present)
