"""GeoParquet, and Parquet with no geometry: one file, or a folder of parts."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from geocontract.backends.checks import Column, Stored, kind_of
from geocontract.backends.files.formats.contents import (
    TEXT,
    Contents,
    Request,
    points_of_wkb,
    to_numpy,
    whole,
    wkb_of_points,
)
from geocontract.backends.files.formats.file import File, Unreadable, damaged, members
from geocontract.contract.layers import LONLAT, Crs, FieldType, LayerKind
from geocontract.geo import antimeridian, edges
from geocontract.geo.crs import Array, Floats

_TYPES: dict[FieldType, tuple[str, ...]] = {
    "string": ("string", "large_string", "string_view", "time", "null"),
    "integer": ("integer",),
    "number": ("floating", "decimal"),
    "boolean": ("boolean",),
    "date": ("date",),
    "datetime": ("timestamp",),
}
_WKB_NAMES = ("geometry", "geom", "wkb_geometry", "the_geom", "wkb", "shape")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LOGS = {"_delta_log", ".hoodie"}


Pick = Callable[[Floats], Array]
"""Says which boxes of row groups, or of rows, to read. One is NaN if a row has no geometry."""


def read(request: Request, pick: Pick | None = None) -> Contents:
    with _reading():
        parts = [
            _part(file, partitions, request, pick) for file, partitions in _files(request.file)
        ]
        if len({part.crs for part in parts}) > 1:
            raise Unreadable("has parts in different CRSs", "give each its own folder")
        table = pa.concat_tables([part.cells for part in parts], promote_options="permissive")
        schema = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
        columns = {field.name: _column(field.type) for field in schema}
        starts = np.cumsum([0, *(part.size for part in parts)])
        kinds = {kind for part in parts for kind in part.kinds}
        shapes = [part.wkb for part in parts]
        return Contents(
            stored=Stored(
                columns=columns, crs=parts[0].crs, kind=kinds.pop() if len(kinds) == 1 else None
            ),
            cells={name: _cells(table[name], columns[name]) for name in table.column_names},
            fids=np.concatenate([part.rows + at for part, at in zip(parts, starts, strict=False)]),
            wkb=None
            if None in shapes
            else shapes[0]
            if len(parts) == 1
            else pa.concat_arrays(shapes),
        )


def indexed_rows(request: Request, id_column: str | None) -> int:
    """All, if every row group has a box and no row lacks an id. Otherwise none."""
    rows = 0
    with _reading():
        for file, _ in _files(request.file):
            with _opened(file) as opened:
                name, about = _geometry(opened, request)
                for group, columns in _groups(opened):
                    ids = columns[id_column].statistics if id_column in columns else None
                    is_filled = not id_column or (ids and ids.null_count == 0)
                    if about is None or not is_filled or not _box(columns, name, about):
                        return 0
                    rows += group.num_rows
    return rows


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, ValueError, LookupError) as error:
        raise damaged(error) from error


def _files(file: File) -> list[tuple[File, dict[str, str]]]:
    """It, or the parts in its folder, with the values that a path such as `year=2020` gives."""
    if file.member:
        names = [PurePosixPath(name) for name in members(file.path)]
        inside = [name.relative_to(file.member) for name in names if file.name in name.parents]
    else:
        inside = [
            PurePosixPath(p.relative_to(file.path)) for p in file.path.rglob("*") if p.is_file()
        ]
    if not inside and not file.path.is_dir():
        return [(file, {})]
    if _LOGS & {name.parts[0] for name in inside}:
        raise Unreadable(
            "is a table whose log says which parts are current", "export it as Parquet"
        )
    # Writers begin the names of their notes with _ or a dot.
    names = sorted(name for name in inside if not any(step[0] in "_." for step in name.parts))
    if not names or any(name.parts[0] == "_temporary" for name in inside):
        raise damaged("it has no parts, or they are still being written")
    return [
        (
            File(file.path, f"{file.member}/{name}") if file.member else File(file.path / name),
            dict(map(unquote, step.split("=", 1)) for step in name.parent.parts if "=" in step),
        )
        for name in names
    ]


def _opened(file: File) -> pq.ParquetFile:
    # Parquet is read from its end, and an archive's member cannot be wound back cheaply.
    return pq.ParquetFile(io.BytesIO(file.read()) if file.member else file.path)


@dataclass(frozen=True)
class _Part:
    schema: pa.Schema
    """Of all its columns but those of geometry."""
    cells: pa.Table
    size: int
    rows: Array
    """Which of its rows were read."""
    wkb: pa.Array | None = None
    crs: Crs | None = None
    kinds: frozenset[LayerKind | None] = frozenset()


def _part(file: File, partitions: dict[str, str], request: Request, pick: Pick | None) -> _Part:
    with _opened(file) as opened:
        meta, geometries = opened.metadata, _geometry_columns(opened)
        schema = pa.schema(f for f in opened.schema_arrow if f.name not in geometries)
        wanted = [f.name for f in schema if _column(f.type).type and request.wants(f.name)]
        name, about = _geometry(opened, request)
        if pick and about is not None:
            rows, table = _picked(opened, [*wanted, name], about, pick)
        else:
            rows = np.arange(meta.num_rows)
            table = opened.read(wanted if about is None else [*wanted, name])
    cells = table.select(wanted)
    for key in (key for key in partitions if key not in schema.names):
        value = pa.scalar(None if partitions[key] == _NULL_PARTITION else partitions[key], TEXT)
        schema = schema.append(pa.field(key, TEXT))
        cells = cells.append_column(key, pa.repeat(value, len(rows)))
    if about is None:
        return _Part(schema, cells, meta.num_rows, rows)
    wkb = _wkb(whole(table[name]), about.get("encoding", "WKB"))
    system = _crs(about, meta.metadata or {})
    is_spherical = about.get("edges", "planar") != "planar" or about.get("Type") == "Geography"
    if is_spherical:
        wkb = _straightened(wkb)
    kinds = frozenset(map(kind_of, about.get("geometry_types", ())))
    return _Part(schema, cells, meta.num_rows, rows, wkb, system, kinds)


def _picked(
    opened: pq.ParquetFile, wanted: list[str], about: dict[str, Any], pick: Pick
) -> tuple[Array, pa.Table]:
    """The last of the `wanted` columns is the geometry."""
    groups, covering = list(_groups(opened)), about.get("covering", {}).get("bbox", {})
    boxes = np.array([_box(columns, wanted[-1], about) for _, columns in groups]).reshape(-1, 4)
    starts = np.cumsum([0, *(group.num_rows for group, _ in groups)])
    rows, tables = [np.arange(0)], [opened.schema_arrow.empty_table().select(wanted)]
    for at in np.flatnonzero(pick(boxes)).tolist():
        kept = np.arange(starts[at + 1] - starts[at])
        if covering:
            paths = [".".join(covering[corner]) for corner in _CORNERS]
            flat = opened.read_row_group(at, paths).flatten()
            own = np.column_stack([flat[path].to_numpy() for path in paths]).astype(float)
            own[:, ::2].sort()
            kept = np.flatnonzero(pick(own))
        if len(kept):
            rows.append(kept + starts[at])
            tables.append(opened.read_row_group(at, wanted).select(wanted).take(kept))
    return np.concatenate(rows), pa.concat_tables(tables[1:] or tables)


def _groups(opened: pq.ParquetFile) -> Iterator[tuple[pq.RowGroupMetaData, dict[str, Any]]]:
    """Each row group, and its columns by their paths."""
    for group in map(opened.metadata.row_group, range(opened.num_row_groups)):
        yield group, {c.path_in_schema: c for c in map(group.column, range(group.num_columns))}


def _box(columns: dict[str, Any], name: str, about: dict[str, Any]) -> list[float] | None:
    """Of a row group: from its rows' boxes, their x and y, or the statistics of its geometry."""
    covering = about.get("covering", {}).get("bbox", {})
    paths = [".".join(covering.get(corner, (name, corner[0]))) for corner in _CORNERS]
    stats: list[Any] = [path in columns and columns[path].statistics for path in (*paths, name)]
    if any(each and each.null_count for each in stats):
        return [np.nan] * 4
    if all(each and each.has_min_max for each in stats[:4]):
        # A box across the antimeridian has its west last.
        x = [end for each in stats[:4:2] for end in (each.min, each.max)]
        return [min(x), stats[1].min, max(x), stats[3].max]
    own = name in columns and columns[name].geo_statistics
    box = [getattr(own, corner, None) for corner in _CORNERS]
    return None if None in box else box if own.xmin <= own.xmax else [np.nan] * 4


def _geometry(opened: pq.ParquetFile, request: Request) -> tuple[str, dict[str, Any] | None]:
    """The column that is asked for, and its metadata."""
    geometries = _geometry_columns(opened)
    name = request.geometry_column or next(iter(geometries), "")
    return name, geometries.get(name) if request.geometry else None


def _geometry_columns(opened: pq.ParquetFile) -> dict[str, dict[str, Any]]:
    """The metadata of each, the primary one first."""
    if text := (opened.metadata.metadata or {}).get(b"geo"):
        geo = json.loads(text)
        return {geo["primary_column"]: {}} | dict(geo["columns"])
    # Parquet has since gained types of its own for geometry.
    types = {column.path: json.loads(column.logical_type.to_json()) for column in opened.schema}
    typed = {name: t for name, t in types.items() if t["Type"] in ("Geometry", "Geography")}
    binary = (
        c.path
        for c in opened.schema
        if c.physical_type == "BYTE_ARRAY" and types[c.path]["Type"] == "None"
    )
    return typed or {name: {"crs": None} for name in binary if name.lower() in _WKB_NAMES}


def _crs(about: dict[str, Any], metadata: dict[bytes, bytes]) -> Crs | None:
    found = about.get("crs", LONLAT)
    if isinstance(found, str) and found.startswith("projjson:"):
        found = json.loads(metadata.get(found.removeprefix("projjson:").encode(), "null"))
    if not isinstance(found, dict):
        return found.replace("srid:", "EPSG:") if isinstance(found, str) else found
    code = found.get("id", {})
    return f"{code['authority']}:{code['code']}" if code else json.dumps(found)


def _straightened(wkb: pa.Array) -> pa.Array:
    """Edges that are arcs, as straight ones in short steps."""
    if points_of_wkb(wkb) is not None:
        return wkb
    with np.errstate(all="ignore"):
        stored = to_numpy(wkb)
        shapes = shapely.from_wkb(stored, on_invalid="ignore")
        # The rest are judged as they are stored.
        is_sound = (np.abs(shapely.bounds(shapes)) <= (180, 90, 180, 90)).all(axis=1)
    traced = edges.along_great_circles(shapes[is_sound])
    stored[is_sound] = shapely.to_wkb(antimeridian.cut_each(traced, has_bands=False))
    return pa.array(stored, pa.large_binary())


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
        return wkb_of_points(x, y).cast(pa.large_binary())
    kind = shapely.GeometryType[encoding.upper()]
    shapes = shapely.from_ragged_array(kind, np.column_stack([x, y]), offsets[::-1])
    return pa.array(shapely.to_wkb(shapes), pa.large_binary(), mask=~present)
