"""Layers in GeoPackage, Shapefile, GeoJSON and FlatGeobuf files."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyogrio
import pyogrio.raw
from pyogrio.errors import DataLayerError, DataSourceError

from geocontract.backends.checks import Column, Stored, kind_of, mismatch
from geocontract.contract.layers import LONLAT, FieldType, Layer
from geocontract.errors import CallFailed
from geocontract.geo import epsg_codes

SUFFIXES = (".gpkg", ".shp", ".geojson", ".fgb", ".json")
SINGLE_LAYER = (".geojson", ".json")
COUNTED = (".gpkg", ".fgb")
"""Formats whose header says how many rows a whole file gives."""

_DBF_HEADER = struct.Struct("<4xIHH")
_DBF_CODE_PAGE_AT = 29
# The second means "that of the machine", and programs write it whatever the text is in.
_NO_CODE_PAGE = (b"\x00", b"\x57")
_SHX_HEADER_BYTES, _SHX_ENTRY_BYTES = 100, 8

_TYPES: dict[str, FieldType] = {
    "OFTString": "string",
    "OFTTime": "string",
    "OFTInteger": "integer",
    "OFTInteger64": "integer",
    "OFTReal": "number",
    "OFTDate": "date",
    "OFTDateTime": "datetime",
}


@dataclass(frozen=True)
class Dataset:
    path: Path
    name: str
    """Of the layer inside the file."""

    def info(self) -> dict[str, Any]:
        found: dict[str, Any] = pyogrio.read_info(address(self.path), layer=self.name or None)
        return found


def candidates(data: Path, layer: Layer) -> list[Path]:
    """Where `layer` is looked for. With no `file` in the spec, that is under its own name."""
    if data.is_file():
        return [data.parent / layer.file if layer.file else data]
    if layer.file:
        return [data / layer.file]
    return [data / f"{layer.name}{suffix}" for suffix in SUFFIXES]


def locate(data: Path, layer: Layer) -> Path:
    paths = candidates(data, layer)
    if len(paths) == 1:
        return paths[0]
    named = [path for path in paths if path.is_file()]
    if not named:
        raise _missing(layer, " If it has another name, the spec must say which `file` holds it.")
    if len(named) > 1:
        raise mismatch(layer, "the spec must say which `file` holds it")
    return named[0]


def address(path: Path) -> str:
    """pyogrio reads a path as a URL, and cuts it at ! or ;. GDAL's own spellings pass whole."""
    if not set("!;") & set(str(path)):
        return str(path)
    # Through /vsisubfile SQLite would not see the edits that are still in its journal.
    return f'GPKG:"{path}"' if path.suffix.lower() == ".gpkg" else f"/vsisubfile/0,{path}"


def open_dataset(path: Path, layer: Layer) -> Dataset:
    with reading(layer):
        path.stat()
        # Listing the layers of a GeoJSON file would parse all of it, and it has only one.
        if path.suffix.lower() in SINGLE_LAYER:
            return Dataset(path, "")
        if path.suffix.lower() == ".shp" and not _is_whole(path):
            raise unreadable(layer)
        listed = pyogrio.list_layers(address(path))
    # GDAL opens a file that is cut inside its header, and finds nothing in it.
    if not len(listed):
        raise unreadable(layer)
    names = [name for name, geometry in listed if geometry]
    name = layer.file_layer or (names[0] if len(names) == 1 else layer.name)
    if name not in names:
        raise mismatch(layer, "its file has no such layer; check `file_layer`")
    return Dataset(path, name)


def spellings(shapefile: Path, suffix: str) -> tuple[Path, Path]:
    """Where GDAL looks for one part of a Shapefile."""
    return shapefile.with_suffix(suffix), shapefile.with_suffix(suffix.upper())


def _part(shapefile: Path, suffix: str) -> Path | None:
    return next((path for path in spellings(shapefile, suffix) if path.exists()), None)


def require_parts(path: Path, layer: Layer) -> None:
    """Name the part that a Shapefile lacks, which GDAL would show only by its symptoms."""
    if path.suffix.lower() != ".shp" or not path.exists():
        return
    has_columns = layer.id or any(field.column for field in layer.fields.values())
    for suffix in (".shx", ".dbf") if has_columns else (".shx",):
        if not _part(path, suffix):
            message = f"The Shapefile of the layer {layer.name} lacks its {suffix} file."
            raise CallFailed("unavailable", message)
    if not _part(path, ".prj"):
        raise mismatch(layer, "its Shapefile has no .prj file, so its frame is unknown")


def _is_whole(shapefile: Path) -> bool:
    """GDAL reads shapes past a cut as null, and drops the rows that one of the parts lacks."""
    with shapefile.open("rb") as file:
        if 2 * int.from_bytes(file.read(28)[24:]) > shapefile.stat().st_size:
            return False
    table, index = _part(shapefile, ".dbf"), _part(shapefile, ".shx")
    if not (table and index):
        return True  # A part that is absent is not cut short.
    with table.open("rb") as file:
        header = file.read(_DBF_HEADER.size)
    if len(header) < _DBF_HEADER.size:
        return False
    rows, header_bytes, row_bytes = _DBF_HEADER.unpack(header)
    shapes = (index.stat().st_size - _SHX_HEADER_BYTES) // _SHX_ENTRY_BYTES
    return bool(rows == shapes and header_bytes + rows * row_bytes <= table.stat().st_size)


def describe(dataset: Dataset, layer: Layer | None = None) -> Stored:
    """The frame is reported by the spec's own code, if `layer` is given and the two are equal."""
    info = dataset.info()
    columns = {
        str(name): _column(native, subtype, info["driver"])
        for name, native, subtype in zip(
            info["fields"], info["ogr_types"], info["ogr_subtypes"], strict=True
        )
    }
    key = info["fid_column"] or None
    if key:
        columns.setdefault(key, Column("Integer64", "integer"))
    declared = info["crs"]
    epsg = epsg_codes.epsg(declared, layer.epsg if layer else LONLAT) if declared else None
    return Stored(
        columns=columns,
        epsg=epsg,
        kind=kind_of(info["geometry_type"]),
        key=key,
        frame=epsg_codes.name(declared) if declared and not epsg else None,
    )


def _column(native: str, subtype: str, driver: str) -> Column:
    if driver == "GeoJSON" and native in ("OFTDate", "OFTDateTime", "OFTTime"):
        return Column("String", "string", guess=_TYPES[native])
    # A list of booleans has that subtype too.
    is_boolean = (native, subtype) == ("OFTInteger", "OFSTBoolean")
    return Column(native.removeprefix("OFT"), "boolean" if is_boolean else _TYPES.get(native))


class ImpossibleDate(Exception):
    """A column of dates holds one that no calendar has, and so none of it can be read."""


def read(dataset: Dataset, stored: Stored, **options: Any) -> tuple[Any, Any, dict[str, Any]]:
    """Feature ids, flat WKB, and the columns by name. Dates and times are text."""
    if any(column.guess for column in stored.columns.values()):
        options["DATE_AS_STRING"] = "YES"  # Or GDAL would respell what it takes for a date.
    try:
        about, ids, shapes, arrays = pyogrio.raw.read(
            address(dataset.path),
            layer=dataset.name or None,
            return_fids=True,
            force_2d=True,
            datetime_as_string=True,
            **options,
        )
    except ValueError as error:
        has_dates = any(stored.columns[name].type == "date" for name in options.get("columns", ()))
        if isinstance(error, UnicodeError) or not has_dates:
            raise
        raise ImpossibleDate(str(error)) from error
    columns = dict(zip(about["fields"], arrays, strict=True))
    for name, values in columns.items():
        if name in stored.columns and stored.columns[name].native == "Time":
            values[:] = [None if time is None else time.isoformat() for time in values]
    return ids, shapes, columns


def lacks_encoding(path: Path) -> bool:
    """Whether this is a Shapefile that leaves the encoding of its text to a guess."""
    if path.suffix.lower() != ".shp" or _part(path, ".cpg") or not (table := _part(path, ".dbf")):
        return False
    with table.open("rb") as file:
        file.seek(_DBF_CODE_PAGE_AT)
        return file.read(1) in _NO_CODE_PAGE


@contextmanager
def reading(layer: Layer) -> Iterator[None]:
    """Turn a failure to read into one that names the layer and not the path."""
    try:
        yield
    except FileNotFoundError as error:
        raise _missing(layer) from error
    except UnicodeDecodeError as error:
        cure = "save it as UTF-8, or name a Shapefile's encoding in a .cpg file"
        raise mismatch(layer, f"its text cannot be decoded; {cure}") from error
    except ImpossibleDate as error:
        raise mismatch(layer, "it holds a date that does not exist") from error
    except (OSError, DataSourceError, DataLayerError) as error:
        raise unreadable(layer) from error


def _missing(layer: Layer, hint: str = "") -> CallFailed:
    return CallFailed("unavailable", f"The file of the layer {layer.name} is missing.{hint}")


def unreadable(layer: Layer) -> CallFailed:
    causes = "it may be cut short, damaged, or GeoJSON that is not in UTF-8"
    message = f"The file of the layer {layer.name} cannot be read; {causes}."
    return CallFailed("unavailable", message)
