"""GeoParquet, and Parquet with no geometry: one file, or a folder of parts."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
_PARTITION = re.compile(r"([^/=]*)=([^/]*)/")
_NO_BOX = [np.nan] * 4
_BATCH_ROWS = 2**17
_LOGS = {"_delta_log", ".hoodie"}


Pick = Callable[[Floats], Array]
"""Says which boxes of row groups, or of rows, to read. One is NaN if a row has no geometry."""


def read(request: Request, pick: Pick | None = None) -> Contents:
    with _reading():
        return _joined(list(_parts(request, pick, in_batches=pick is not None)))


def batches(request: Request, pick: Pick | None) -> Iterator[Contents]:
    with _reading():
        yield from (_joined([part]) for part in _parts(request, pick, in_batches=True))


def size(request: Request, id_column: str | None) -> tuple[int, bool]:
    """Its rows, and whether every row group has a box and no row lacks an id."""
    rows, is_indexed = 0, True
    with _reading():
        for file, _ in _files(request.file):
            with _opened(file) as opened:
                name, about = _geometry(opened, request)
                rows += opened.metadata.num_rows
                for columns in _groups(opened):
                    ids = columns[id_column].statistics if id_column in columns else None
                    is_filled = not id_column or (ids and ids.null_count == 0)
                    is_indexed &= bool(is_filled and about and _box(columns, name, about))
    return rows, is_indexed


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
            {unquote(key): unquote(text) for key, text in _PARTITION.findall(str(name))},
        )
        for name in names
    ]


def _opened(file: File) -> pq.ParquetFile:
    # Parquet is read from its end, and an archive's member cannot be wound back cheaply.
    return pq.ParquetFile(io.BytesIO(file.read()) if file.member else file.path, pre_buffer=False)


@dataclass(frozen=True)
class _Part:
    schema: pa.Schema
    """Of all its columns but those of geometry."""
    cells: pa.Table
    rows: Array
    """Their numbers, counted through all the files."""
    wkb: pa.Array | None = None
    crs: Crs | None = None
    kinds: frozenset[LayerKind | None] = frozenset()


def _joined(parts: list[_Part]) -> Contents:
    if len({part.crs for part in parts}) > 1:
        raise Unreadable("has parts in different CRSs", "give each its own folder")
    table = pa.concat_tables([part.cells for part in parts], promote_options="permissive")
    schema = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
    columns = {field.name: _column(field.type) for field in schema}
    kinds = {kind for part in parts for kind in part.kinds}
    kind = kinds.pop() if len(kinds) == 1 else None
    shapes = [part.wkb for part in parts]
    return Contents(
        stored=Stored(columns=columns, crs=parts[0].crs, kind=kind, reads_text=True),
        cells={name: _cells(table[name], columns[name]) for name in table.column_names},
        fids=np.concatenate([part.rows for part in parts]),
        wkb=None if None in shapes else whole(pa.chunked_array(shapes)),
    )


def _parts(request: Request, pick: Pick | None, *, in_batches: bool) -> Iterator[_Part]:
    """At least one for each file."""
    first_row = 0
    for file, partitions in _files(request.file):
        with _opened(file) as opened:
            geometries = _geometry_columns(opened)
            schema = pa.schema(f for f in opened.schema_arrow if f.name not in geometries)
            wanted = [f.name for f in schema if _column(f.type).type and request.wants(f.name)]
            added = {key: text for key, text in partitions.items() if key not in schema.names}
            schema = pa.schema([*schema, *(pa.field(key, TEXT) for key in added)])
            name, about = _geometry(opened, request)
            names = wanted if about is None else [*wanted, name]
            if in_batches:
                tables = _batches(opened, names, about or {}, pick if about else None)
            else:
                tables = iter([(np.arange(opened.metadata.num_rows), opened.read(names))])
            for rows, table in tables:
                cells = table.select(wanted)
                for key, text in added.items():
                    value = pa.scalar(None if text == _NULL_PARTITION else text, TEXT)
                    cells = cells.append_column(key, pa.repeat(value, len(rows)))
                part = _Part(schema, cells, np.add(rows, first_row, out=rows))
                yield part if about is None else _with_shapes(part, table[name], about, opened)
            first_row += opened.metadata.num_rows


def _with_shapes(
    part: _Part, stored: pa.ChunkedArray, about: dict[str, Any], opened: pq.ParquetFile
) -> _Part:
    wkb = _wkb(whole(stored), about.get("encoding", "WKB"))
    if about.get("edges", "planar") != "planar" or about.get("Type") == "Geography":
        wkb = _straightened(wkb)
    kinds = frozenset(map(kind_of, about.get("geometry_types", ())))
    return replace(part, wkb=wkb, crs=_crs(about, opened.metadata.metadata or {}), kinds=kinds)


def _batches(
    opened: pq.ParquetFile, names: list[str], about: dict[str, Any], pick: Pick | None
) -> Iterator[tuple[Array, pa.Table]]:
    """The numbers of some rows, and their cells. To `pick`, the last column is the geometry."""
    groups = np.arange(opened.num_row_groups)
    sizes = np.array([opened.metadata.row_group(at).num_rows for at in groups.tolist()], dtype=int)
    paths = []
    if pick:
        boxes = [_box(columns, names[-1], about) or _NO_BOX for columns in _groups(opened)]
        groups = groups[pick(np.array(boxes).reshape(-1, 4))]
        covering = about.get("covering", {}).get("bbox", {})
        paths = [".".join(covering[corner]) for corner in _CORNERS if covering]
    yield np.arange(0), opened.schema_arrow.empty_table().select(names)
    ends, done = sizes[groups].cumsum(), 0
    passed_over = sizes.cumsum()[groups] - ends
    for batch in opened.iter_batches(
        _BATCH_ROWS, groups.tolist(), list(dict.fromkeys(names + paths))
    ):
        table, rows = pa.table(batch), np.arange(done, done := done + len(batch))
        rows += passed_over[ends.searchsorted(rows, "right")]
        if pick and paths:
            flat = table.flatten()
            own = np.column_stack([flat[path].to_numpy() for path in paths]).astype(float)
            own[:, ::2].sort()
            table, rows = table.filter(kept := pick(own)), rows[kept]
        yield rows, table.select(names)


def _groups(opened: pq.ParquetFile) -> Iterator[dict[str, Any]]:
    """The columns of each row group, by their paths."""
    for group in map(opened.metadata.row_group, range(opened.num_row_groups)):
        yield {c.path_in_schema: c for c in map(group.column, range(group.num_columns))}


def _box(columns: dict[str, Any], name: str, about: dict[str, Any]) -> list[float] | None:
    """Of a row group: from its rows' boxes, their x and y, or the statistics of its geometry."""
    covering = about.get("covering", {}).get("bbox", {})
    paths = [".".join(covering.get(corner, (name, corner[0]))) for corner in _CORNERS]
    stats: list[Any] = [path in columns and columns[path].statistics for path in (*paths, name)]
    if any(each and each.null_count for each in stats):
        return _NO_BOX
    if all(each and each.has_min_max for each in stats[:4]):
        # A box across the antimeridian has its west last.
        x = [end for each in stats[:4:2] for end in (each.min, each.max)]
        return [min(x), stats[1].min, max(x), stats[3].max]
    own: Any = name in columns and columns[name].geo_statistics
    box: list[Any] = [getattr(own, corner, None) for corner in _CORNERS]
    return None if None in box else box if own.xmin <= own.xmax else _NO_BOX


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
