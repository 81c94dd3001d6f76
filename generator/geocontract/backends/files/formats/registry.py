"""The file formats, one record each, and how a spec's `file` and `file_layer` find a table."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from xml.parsers import expat

from geocontract.backends.checks import Problem
from geocontract.backends.files.formats import gdal, geojson, geopackage, plain_tables, shapefile
from geocontract.backends.files.formats.contents import Contents, Request, incomplete
from geocontract.backends.files.formats.file import File, Unreadable, damaged, members
from geocontract.contract import wording
from geocontract.contract.layers import Join, Layer

ARCHIVE = ".zip"
# As Spark, Dask and DuckDB name the files in a folder that is one table.
_PARQUET_PART = re.compile(
    r"([^=]+?)/(_SUCCESS|_\w*metadata|(([^/]+=[^/]*/)+[^/]+|part[-.]\d[^/]*|data_\d{1,3})\.parquet)"
)


@dataclass(frozen=True, kw_only=True)
class Format:
    suffixes: tuple[str, ...]
    read: Callable[[Request], Contents] = gdal.read
    layers: Callable[[File], list[str]] | None = None
    """For a format that can hold several."""
    rows: Callable[[Request], Iterator[list[str]]] | None = None
    """For a plain table, whose cells have no types and whose header may be in any row."""
    parts: tuple[str, ...] = ()
    """The suffixes of other files that belong to it."""
    is_folder: bool = False
    has_journal: bool = False
    takes_encoding: bool = False
    own_columns: tuple[str, ...] = ()
    """Those that GDAL gives every file of the format, and that say nothing of a feature."""


def _parquet(request: Request) -> Contents:
    from geocontract.backends.files.formats import parquet  # Loads Arrow's file systems.

    return parquet.read(request)


def _kmz_layers(file: File) -> list[str]:
    with file.open() as stream:
        members(stream)
    return gdal.layers(file)


def _kml(request: Request) -> Contents:
    """GDAL has columns of its own for times, and empties any of the file's that share a name."""
    found, fix = gdal.read(request), "rename that in the file, or download another format"
    lost = (n[:-1] for n in found.stored.columns if n.lower() in ("begin2", "end2", "timestamp2"))
    texts = (f"its column {name} cannot be read under that name" for name in lost)
    problems = (Problem(("file",), "misread", text, fix, breaks_calls=False) for text in texts)
    return replace(found, problems=(*found.problems, *problems))


def _gml(request: Request) -> Contents:
    # GDAL stops at a fault in the XML, and gives the rows before it as if they were all.
    try:
        with request.file.open() as stream:
            expat.ParserCreate().ParseFile(stream)
    except (expat.ExpatError, ValueError) as error:
        raise damaged(error) from error
    found, head = gdal.read(request, **_GML), request.file.read(2**14)
    counts = dict(re.findall(rb'number(Matched|Returned)="([0-9]+)"', head))
    if int(counts.get(b"Matched", 0)) > int(counts.get(b"Returned", len(found.fids))):
        problems = incomplete(request, "its numberMatched shows it to be one page of a layer")
        return replace(found, problems=(*found.problems, *problems))
    return found


# Or GDAL would write a schema beside the file, or fetch the one that it names.
_GML: dict[str, Any] = {"WRITE_GFS": "NO", "DOWNLOAD_SCHEMA": "NO"}
_KML = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "snippet")

FORMATS = (
    Format(
        suffixes=(".gpkg",),
        read=geopackage.read,
        layers=geopackage.layers,
        has_journal=True,
    ),
    Format(suffixes=(".shp",), read=shapefile.read, parts=shapefile.PARTS, takes_encoding=True),
    Format(suffixes=(".geojson", ".json"), read=geojson.read, takes_encoding=True),
    Format(suffixes=(".fgb",)),
    Format(
        suffixes=(".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl"),
        read=geojson.read_lines,
    ),
    Format(suffixes=(".parquet", ".geoparquet"), read=_parquet, is_folder=True),
    Format(suffixes=(".gdb",), layers=gdal.layers, is_folder=True),
    Format(suffixes=(".kml",), read=_kml, layers=gdal.layers, own_columns=_KML),
    Format(suffixes=(".kmz",), read=_kml, layers=_kmz_layers, own_columns=_KML),
    Format(
        suffixes=(".gml",),
        read=_gml,
        layers=partial(gdal.layers, **_GML),
        parts=(".xsd", ".gfs"),
    ),
    Format(
        suffixes=(".csv", ".tsv", ".txt"),
        read=plain_tables.read_text,
        rows=plain_tables.text_rows,
        takes_encoding=True,
    ),
    Format(
        suffixes=(".xlsx", ".xlsm", ".xls", ".ods"),
        read=plain_tables.read_sheet,
        layers=plain_tables.sheets,
        rows=plain_tables.sheet_rows,
    ),
    Format(suffixes=(".dbf",), read=shapefile.read, parts=(".cpg",), takes_encoding=True),
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
# With no `file`, these win over a table or an archive of the same name.
_PREFERRED = (".gpkg", ".shp", ".geojson", ".fgb", ".json")


def of(file: File) -> Format:
    """GDAL may know a file by its contents, whatever its name."""
    if file.suffix not in BY_SUFFIX and not file.member and file.path.is_dir():
        return BY_SUFFIX[".parquet"]
    return _by_name(file.name)


def _by_name(name: PurePosixPath) -> Format:
    return BY_SUFFIX.get(name.suffix.lower()) or Format(suffixes=(), layers=gdal.layers)


def is_one_file(data: Path) -> bool:
    return data.is_file() or _by_name(File(data).name).is_folder


def candidates(data: Path, source: Layer | Join) -> list[Path]:
    """Where a table is looked for. With no `file` in the spec, that is under its own name."""
    if is_one_file(data):
        if source.file or isinstance(source, Layer):
            return [data.parent / source.file if source.file else data]
        data = data.parent
    if source.file:
        return [data / source.file]
    return [data / f"{source.name}{suffix}" for suffix in (*BY_SUFFIX, ARCHIVE)]


def locate(data: Path, source: Layer | Join) -> Path:
    found = [path for path in candidates(data, source) if path.exists()]
    parts = {part for path in found for part in of(File(path)).parts}
    found = [path for path in found if path.suffix not in parts or len(found) == 1]
    found = [path for path in found if path.suffix in _PREFERRED] or found
    if len(found) > 1:
        raise Unreadable("is one of several with its name", "say which `file` holds it")
    # A .dbf that has lost its .shp is no layer.
    if not found or (found[0].suffix == ".dbf" and isinstance(source, Layer) and not source.file):
        fix = "correct `file`, or give other data" if source.file else "say which `file` holds it"
        sought = str(candidates(data, source)[0]) if source.file else ""
        raise Unreadable("is missing", fix, "unavailable", sought)
    return found[0]


def data_files(names: Iterable[str]) -> list[str]:
    """Of the files in a folder or archive, those that are neither hidden nor part of another."""
    found: dict[PurePosixPath, None] = {}
    for name in map(PurePosixPath, names):
        if not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts):
            folders = [up for up in name.parents if _by_name(up).is_folder]
            if parted := _PARQUET_PART.fullmatch(str(name)):
                folders.insert(0, PurePosixPath(parted[1]))
            found[folders[-1] if folders else name] = None
    parts = {(n.with_suffix(""), part) for n in found for part in _by_name(n).parts}
    return [str(n) for n in found if (n.with_suffix(""), n.suffix.lower()) not in parts]


def find(path: Path, source: Layer | Join) -> Request:
    """The table that `source` names, inside the file at `path`."""
    file, wanted = File(path), source.file_layer
    with reading():
        if file.suffix == ARCHIVE:
            file, wanted = _member(path, wanted, source.name)
        if not (list_layers := of(file).layers):
            return Request(file, None, source.read_options)
        if not (names := list_layers(file)):
            raise damaged()  # GDAL opens a file that is cut inside its header.
        name = wanted or (source.name if source.name in names else _only(file, names, source))
    if name not in names:
        raise Unreadable("has no such layer", f"set `file_layer` to {wording.choices(names)}")
    return Request(file, name, source.read_options)


def _only(file: File, names: list[str], source: Layer | Join) -> str | None:
    """Tables with no geometry, such as lists of codes, do not count beside one layer that has."""
    if len(names) > 1 and not of(file).rows and isinstance(source, Layer):
        names = [name for name in names if _has_geometry(Request(file, name))]
    return names[0] if len(names) == 1 else None


def _has_geometry(request: Request) -> bool:
    try:
        return gdal.info(request)["geometry_type"] is not None
    except Unreadable:
        return True  # pyogrio fails on some types of it.


def _member(path: Path, wanted: str | None, default: str) -> tuple[File, str | None]:
    """`wanted` is a member, a layer or sheet in one, or both with a slash between."""
    files = [File(path, name) for name in data_files(members(path))]
    files = [file for file in files if file.suffix in BY_SUFFIX]
    for file in files:
        if wanted and f"{wanted}/".startswith(f"{file.member}/"):
            return file, wanted[len(file.member) + 1 :] or None
    name = wanted or default
    named = [file for file in files if name in (file.name.name, file.name.stem)]
    holders = (file for file in files if (layers := of(file).layers) and name in layers(file))
    if len(named) == 1:
        return named[0], name if named[0] in holders else None
    # Notes and lists of codes often come with the data.
    spatial = [file for file in files if not of(file).rows]
    tables = [file for file in files if file.suffix != ".txt"]
    for found in (list(holders), *(() if wanted else (files, tables, spatial))):
        if len(found) == 1:
            return found[0], wanted
    listed = wording.choices(file.member for file in files)
    fix = f"set `file_layer` to {listed}" if files else "it holds no data in a format that is read"
    raise Unreadable("has no such member", fix)


def read(request: Request) -> Contents:
    with reading():
        found = of(request.file).read(request)
    return replace(found, stored=replace(found.stored, reads_text=True))


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Unreadable("is missing", "restore it", "unavailable") from error
    except NotImplementedError as error:
        raise Unreadable("is packed in a way that is not read", "unpack it") from error
    except (OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(getattr(error, "strerror", None) or error) from error
