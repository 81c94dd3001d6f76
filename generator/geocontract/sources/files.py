"""Layers in GeoPackage, Shapefile, GeoJSON and FlatGeobuf files."""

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
    if len(named) != 1:
        raise mismatch(layer, "the spec must say which `file` holds it")
    return named[0]


def open_dataset(path: Path, layer: Layer) -> Dataset:
    with reading(layer):
        path.stat()
        # Listing the layers of a GeoJSON file would parse all of it, and it has only one.
        if path.suffix.lower() in SINGLE_LAYER:
            return Dataset(path, "")
        if path.suffix.lower() == ".shp" and _is_cut_short(path):
            raise unreadable(layer)
        names = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    name = layer.file_layer or (names[0] if len(names) == 1 else layer.name)
    if name not in names:
        raise mismatch(layer, "its file has no such layer; check `file_layer`")
    return Dataset(path, name)


def _is_cut_short(shapefile: Path) -> bool:
    """GDAL reads the shapes past a cut as null, so the header's own length is the test."""
    with shapefile.open("rb") as file:
        return 2 * int.from_bytes(file.read(28)[24:]) > shapefile.stat().st_size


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
        raise CallFailed(
            "unavailable", f"The file of the layer {layer.name} is missing."
        ) from error
    except (OSError, DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        raise unreadable(layer) from error


def unreadable(layer: Layer) -> CallFailed:
    message = f"The file of the layer {layer.name} cannot be read; it may be damaged or cut short."
    return CallFailed("unavailable", message)
