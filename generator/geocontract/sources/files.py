"""Layers in GeoPackage, Shapefile, GeoJSON and FlatGeobuf files."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from geocontract import frames
from geocontract.errors import CallFailed
from geocontract.sources.stored import Column, Stored, kind_of, mismatch
from geocontract.surface import LONLAT, FieldType, Layer

SUFFIXES = (".gpkg", ".shp", ".geojson", ".fgb", ".json")
SINGLE_LAYER = (".geojson", ".json")
COUNTED = (".gpkg", ".fgb")
"""Formats whose header says how many rows a whole file gives."""

_DBF_HEADER = struct.Struct("<4xIHH")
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


def locate(data: Path, layer: Layer) -> Path:
    """The file of `layer`. With no `file` in the spec, it is the one named for the layer."""
    if data.is_file():
        return data.parent / layer.file if layer.file else data
    if layer.file:
        return data / layer.file
    named = [path for suffix in SUFFIXES if (path := data / f"{layer.name}{suffix}").is_file()]
    if not named:
        raise _missing(layer, " If it has another name, the spec must say which `file` holds it.")
    if len(named) > 1:
        raise mismatch(layer, "the spec must say which `file` holds it")
    return named[0]


def open_dataset(path: Path, layer: Layer) -> Dataset:
    with reading(layer):
        path.stat()
        # Listing the layers of a GeoJSON file would parse all of it, and it has only one.
        if path.suffix.lower() in SINGLE_LAYER:
            return Dataset(path, "")
        if path.suffix.lower() == ".shp" and not _is_whole(path):
            raise unreadable(layer)
        listed = pyogrio.list_layers(path)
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
    info = pyogrio.read_info(dataset.path, layer=dataset.name or None)
    columns = {
        str(name): Column(
            native.removeprefix("OFT"),
            "boolean" if subtype == "OFSTBoolean" else _TYPES.get(native),
        )
        for name, native, subtype in zip(
            info["fields"], info["ogr_types"], info["ogr_subtypes"], strict=True
        )
    }
    key = info["fid_column"] or None
    if key:
        columns.setdefault(key, Column("Integer64", "integer"))
    return Stored(
        columns=columns,
        epsg=_epsg(info["crs"], layer.epsg if layer else LONLAT),
        kind=kind_of(info["geometry_type"]),
        key=key,
    )


def _epsg(declared: str | None, expected: int) -> int | None:
    if declared is None:
        return None
    if declared == f"EPSG:{expected}":
        return expected
    # Heights are unused, and GDAL reads x then y whatever order the frame declares.
    flat = CRS.from_user_input(declared).to_2d()
    if flat.equals(frames.crs(expected).to_2d(), ignore_axis_order=True):
        return expected
    return flat.to_epsg()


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
    except (OSError, DataSourceError, DataLayerError) as error:
        raise unreadable(layer) from error


def _missing(layer: Layer, hint: str = "") -> CallFailed:
    return CallFailed("unavailable", f"The file of the layer {layer.name} is missing.{hint}")


def unreadable(layer: Layer) -> CallFailed:
    causes = "it may be cut short, damaged, or GeoJSON that is not in UTF-8"
    message = f"The file of the layer {layer.name} cannot be read; {causes}."
    return CallFailed("unavailable", message)
