"""The formats that GDAL reads."""

import codecs
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends import meshes
from geocontract.backends.checks import Column, Problem, Stored, kind_of
from geocontract.backends.files.formats.contents import (
    TEXT,
    Contents,
    Request,
    column_names,
    to_numpy,
    whole,
)
from geocontract.backends.files.formats.file import File, Undecodable, Unreadable, damaged
from geocontract.contract.layers import FieldType

_TYPES: dict[str, FieldType] = {
    "OFTString": "string",
    "OFTTime": "string",
    "OFTInteger": "integer",
    "OFTInteger64": "integer",
    "OFTReal": "number",
    "OFTDate": "date",
    "OFTDateTime": "datetime",
}
# What is harmless, or what the scan of shapes reports itself.
_NOISE = (
    "Measured (M)",
    "Non closed ring",
    "winding order",
    "does not support open option",
    "organizePolygons",
)
# The first five bytes of WKB for a shape with no curves, flat or with heights and measures.
_LINEAR = [b"\1" + (z + n).to_bytes(4, "little") for n in range(1, 7) for z in range(0, 4000, 1000)]
_UNKNOWN = {"driver": None, "layer_metadata": None}
# Python's warning filters belong to the whole process.
_ONE_READER = threading.RLock()


def address(file: File) -> str:
    """pyogrio reads a path as a URL, and cuts it at ! or ;. GDAL's own spellings pass whole."""
    if file.member:
        return f"/vsizip/{{{file.path}}}/{file.member}"
    if not set("!;") & set(str(file.path)):
        return str(file.path)
    # Through /vsisubfile SQLite would not see the edits that are still in its journal.
    return f'GPKG:"{file.path}"' if file.suffix == ".gpkg" else f"/vsisubfile/0,{file.path}"


@contextmanager
def opened(file: File) -> Iterator[tuple[Any, list[warnings.WarningMessage]]]:
    """pyogrio, and a list that gets what GDAL warns of."""
    import pyogrio.raw  # It loads pandas where that is installed, which other formats can spare.
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with _ONE_READER, warnings.catch_warnings(record=True, action="always") as heard:
            yield pyogrio, heard
    except UnicodeDecodeError as error:
        raise Undecodable(None) from error
    except IndexError as error:
        raise damaged("it has no layer") from error
    except (OSError, DataSourceError, DataLayerError, pa.ArrowException) as error:
        reason = str(error).replace(address(file), file.name.name)
        # pyogrio adds advice that is for programmers.
        raise damaged(reason.partition("; It might help")[0].rstrip(".")) from error


def layers(file: File, **options: Any) -> list[str]:
    with opened(file) as (pyogrio, _):
        if not options:
            return [str(name) for name, _ in pyogrio.list_layers(address(file))]
        # pyogrio takes options only for one layer at a time.
        names: list[str] = []
        with suppress(pyogrio.errors.DataLayerError):
            while True:
                names.append(pyogrio.read_info(address(file), len(names), **options)["layer_name"])
        return names


def info(request: Request) -> dict[str, Any]:
    with opened(request.file) as (pyogrio, _):
        return dict(pyogrio.read_info(address(request.file), layer=request.layer))


def read(request: Request, *, source: bytes | None = None, **options: Any) -> Contents:
    """`source` stands in for the file's own bytes. `options` go to pyogrio and to the driver."""
    where = source or address(request.file)
    options["layer"] = None if "sql" in options else request.layer
    with opened(request.file) as (pyogrio, heard):
        if "sql" in options:
            about = _UNKNOWN | pyogrio.raw.read_arrow(where, **options)[0]
            about["geometry_type"] = "Unknown"  # GDAL gives that of the first row.
        else:
            about = pyogrio.read_info(where, **options)
        names = list(map(str, about["fields"]))
        # Columns that share a name can be asked for only all at once.
        repeated = [name for name, count in Counter(names).items() if count > 1]
        names = column_names(names) if repeated else names
        types = zip(names, about["ogr_types"], about["ogr_subtypes"], strict=True)
        columns = {name: _column(native, subtype) for name, native, subtype in types}
        wanted = [name for name, column in columns.items() if column.type and request.wants(name)]
        wanted = names if repeated else wanted
        has_geometry = request.geometry and about["geometry_type"] is not None
        options |= {"bbox": request.box, "return_fids": True}
        table = pyogrio.raw.read_arrow(
            where,
            columns=None if repeated else wanted,
            read_geometry=has_geometry,
            datetime_as_string=True,
            **options,
        )[1]
        fids, *read = map(whole, table.columns)
        del table
        wkb = read.pop() if has_geometry else None
        if wkb is not None and not _is_linear(wkb):
            # Only this way of reading turns curves into lines.
            flat = pyogrio.raw.read(where, columns=[], force_2d=True, **options)[2]
            wkb = pa.array(flat, pa.large_binary())
    is_counted = request.box is None and about["driver"] in ("GPKG", "FlatGeobuf", "OpenFileGDB")
    if is_counted and len(fids) < about["features"]:
        raise damaged(f"only {len(fids):,} of its {about['features']:,} rows can be read")
    if meshes.is_named(about["geometry_type"]):
        raise Unreadable(meshes.PROBLEM.removeprefix("it "), meshes.FIX)
    cells = {name: _cells(each, request) for name, each in zip(wanted, read, strict=True)}
    if key := about["fid_column"] or None:
        columns.setdefault(key, Column("Integer64", "integer"))
        cells.setdefault(key, fids)
    kind = kind_of(about["geometry_type"])
    return Contents(
        stored=Stored(columns=columns, crs=about["crs"], kind=kind, key=key),
        cells=cells,
        fids=to_numpy(fids),
        wkb=wkb,
        description=(about["layer_metadata"] or {}).get("DESCRIPTION", ""),
        problems=tuple(_problems([str(each.message) for each in heard], repeated)),
    )


def _column(native: str, subtype: str) -> Column:
    # A list of booleans has that subtype too.
    is_boolean = (native, subtype) == ("OFTInteger", "OFSTBoolean")
    return Column(native.removeprefix("OFT"), "boolean" if is_boolean else _TYPES.get(native))


def _is_linear(wkb: pa.Array) -> bool:
    heads = pc.unique(pc.binary_slice(wkb, 0, 5).drop_null())
    return set(heads.to_pylist()) <= set(_LINEAR)


def _cells(cells: pa.Array, request: Request) -> pa.Array:
    if pa.types.is_time(cells.type):
        return pa.array([time and time.isoformat() for time in cells.to_pylist()], TEXT)
    if cells.type != TEXT:
        return cells
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid:
        # A field of fixed width may end inside a character, which is then dropped.
        stored: Any = to_numpy(cells.view(pa.large_binary()))
        try:
            texts = [each and codecs.utf_8_decode(each, "strict", False)[0] for each in stored]
        except UnicodeDecodeError as error:
            raise Undecodable(request.options.encoding) from error
        return pa.array(np.array([t if t != b"" else "" for t in texts], object), TEXT)
    return cells


def _problems(said: list[str], repeated: list[str]) -> Iterator[Problem]:
    if repeated:
        fix = f"the second {repeated[0]} is read as {repeated[0]}_2, so see which is which"
        yield Problem(("file",), "misread", "columns share a name", fix, breaks_calls=False)
    said = [text for text in said if not any(noise in text for noise in _NOISE)]
    if repeats := [text for text in said if "Several features with id" in text]:
        text = "its feature ids repeat, so refs are renumbered and may name other features"
        fix = "make them distinct, or set `id` to a column that is"
        yield Problem(("id",), "repeated-ids", text, fix, breaks_calls=False)
    if others := [text for text in said if text not in repeats]:
        fix = f"GDAL says: {others[0]}"
        yield Problem(("file",), "misread", "some of it may be misread", fix, breaks_calls=False)
