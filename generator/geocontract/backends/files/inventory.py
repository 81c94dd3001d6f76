"""The layers of a folder or of one file, for `init`, `verify` and `sync`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends import checks
from geocontract.backends.checks import Problem, Rows
from geocontract.backends.files import reader
from geocontract.backends.files.formats import cells, registry
from geocontract.backends.files.formats.contents import Contents, Request, to_numpy
from geocontract.backends.files.formats.file import File, Unreadable, members
from geocontract.backends.files.guess import field_types, geometry_columns, layout, local_times
from geocontract.backends.files.reader import LayerFiles
from geocontract.backends.inventory import (
    BATCH_ROWS,
    Batch,
    Discovery,
    Doubt,
    Place,
    Tally,
    UnknownCrs,
    Unusable,
)
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, Crs, Field, Join, Layer
from geocontract.geo import epsg_codes

# Documents, pictures, styles, and what GIS programs keep beside their data.
_NO_DATA = (
    *("", ".md", ".rst", ".pdf", ".doc", ".docx", ".rtf", ".htm", ".html", ".xml", ".log"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".yaml", ".yml", ".toml", ".py", ".sh", ".ini"),
    *(".qml", ".qmd", ".qpj", ".qgs", ".qgz", ".sld", ".lyr", ".lyrx", ".qix", ".sbn", ".sbx"),
    *(".xsd", ".csvt", ".atx", ".gpkg-wal", ".gpkg-shm", ".lock", ".bak"),
)
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst")
_WITH_BARE_WKB = (".parquet", ".geoparquet")
_OWN_CRS = "give `init` the option `--crs`, as in `--crs FILE=EPSG:25833`"


class Folder:
    key = "file"

    def __init__(self, data: Path, layers: Mapping[str, Layer]) -> None:
        self._data, self._layers = data.absolute(), layers

    @property
    def name(self) -> str:
        whole = self._data.resolve()
        return whole.stem if registry.is_one_file(whole) else whole.name

    def places(self) -> list[Place]:
        if registry.is_one_file(root := self._data):
            return list(_places(File(root), root.name))
        inside = (Path(up, name) for up, _, files in os.walk(root) for name in files)
        names = registry.data_files(path.relative_to(root).as_posix() for path in sorted(inside))
        return [place for name in names for place in _places(File(root / name), name)]

    def identity(self, source: Layer | Join) -> tuple[str, ...]:
        with _unusable():
            return _identity(registry.find(registry.locate(self._data, source), source))

    def open(self, layer: Layer) -> "FileData":
        with _unusable():
            files, by = reader.read(self._data, layer, None), None
            if layer.located_by:
                # That layer's own findings say why it cannot be read.
                with suppress(Unreadable):
                    by = reader.read(self._data, self._layers[layer.located_by.layer])
            if by and (_lacks_columns(files) or _lacks_columns(by, fields={})):
                by = None
            return FileData(files.kept_by(by) if by else files, self._request(layer), by)

    def discover(self, place: Place, crs: Crs | None) -> Discovery:
        with _unusable():
            request, found, doubts = layout.read(self._request(place.probe()))
            ways = list(islice(geometry_columns.candidates(found), 1 if found.stored.crs else None))
            axes = [ways[0][0].get(key) for key in ("x_column", "y_column")] if ways else []
            decimal = geometry_columns.decimal_mark(found, [*filter(None, axes)])
            if decimal == ",":
                # Numbers that the format stores as such are then spelt with it too.
                request = replace(request, options=replace(request.options, decimal=decimal))
                if request.layer or found.wkb is not None:
                    found = registry.read(request)
        fields, more = field_types.fields(found, request.options, decimal)
        layer = replace(place.probe(), read_options=request.options, fields=fields)
        if ways:
            layer, guess = _placed(request, found, layer, ways, crs)
            doubts += [Doubt(guess)] if guess else []
        else:
            layer = replace(layer, geometry="none")
        times = (field for field in fields.values() if field.type == "datetime")
        zones = [local_times.zones(found.cells[field.name], field) for field in times]
        return Discovery(
            place=place,
            data=FileData(LayerFiles(layer, found, {}), request),
            layer=layer,
            doubts=[*doubts, *more],
            zones=[*filter(None, zones)],
        )

    def _request(self, layer: Layer) -> Request:
        return reader.request_for(registry.locate(self._data, layer), layer)


def _placed(
    request: Request,
    found: Contents,
    layer: Layer,
    ways: list[tuple[dict[str, Any], bool]],
    given: Crs | None,
) -> tuple[Layer, str | None]:
    """With its geometry and CRS, and what to check about those."""
    (keys, is_lonlat), *others = ways
    placed = replace(layer, **keys)
    files = LayerFiles(placed, found, {})
    declared = found.stored.crs and epsg_codes.identify(str(found.stored.crs), layer)
    if declared and not (given and declared == LONLAT):
        return placed.in_crs(declared), None
    columns = wording.listing(keys.values() or ["its WKB"], "and")
    is_table = bool(keys) or request.file.suffix in _WITH_BARE_WKB
    if (declared or is_table) and files.could_be_in(LONLAT):
        if declared or is_lonlat:
            return placed, None
        if not given:
            order = ", and so is latitude first" if placed.lat_lon_column else ""
            guess = f"`epsg: {LONLAT}` is a guess{order}"
            return placed, f"nothing names the CRS of {columns}, so {guess}"
    if given:
        return placed.in_crs(given), None
    if plain := [way for way in others if way[1]]:
        said = "the CRS of its shapes is unknown, so it has the points of its other columns"
        return _placed(request, found, layer, plain, None)[0], f"{said}; for the shapes, {_OWN_CRS}"
    lack = "it has no .prj file" if request.file.suffix == ".shp" else "it declares no CRS"
    unknown = f"nothing says which CRS the positions in {columns} are in"
    problem = unknown if keys else f"{lack}, so its CRS is unknown"
    raise UnknownCrs(f"{problem}; {_OWN_CRS}", files.middle())


class FileData:
    def __init__(self, files: LayerFiles, request: Request, by: LayerFiles | None = None) -> None:
        self._files, self._request, self._by = files, request, by
        self.identity, self.stored = _identity(request), files.stored
        self.descriptions: dict[str | None, str] = {None: files.own.description}
        layer, own = files.layer, registry.of(request.file).own_columns
        # Only a field can say how a column of x or y is spelt.
        spelt = {f.column for f in layer.fields.values() if f.numeric and (f.format or f.nulls)}
        others = {files.stored.key, *(set(layer.geometry_columns.values()) - spelt), *own}
        # A column that is empty says nothing, where only the format or a stray delimiter made it.
        self.attributes = [
            name
            for name in files.stored.columns
            if name not in others
            and not ((own or name.startswith("field_")) and self._is_empty(name))
        ]

    def _is_empty(self, column: str) -> bool:
        stored = self._files.own.cells.get(column)
        return stored is not None and reader.filled(stored).null_count == len(stored)

    def count(self) -> int:
        return len(self._files)

    def batches(self) -> Iterator[Batch]:
        own = self._files.own
        for start in range(0, len(own.fids), BATCH_ROWS):
            shapes = to_numpy(self._files.wkb[start : start + BATCH_ROWS])
            yield Batch(shapes, partial(lambda first, at: own.row(first + at), start))

    def tally(self, field: Field, keep: int | None) -> Tally:
        counted = pc.value_counts(self._files.read(field)[0].drop_null())
        values, counts = counted.flatten()
        order = np.argsort(-to_numpy(counts), kind="stable")[:keep]
        commonest: list[Any] = values.take(order).to_pylist()
        if field.temporal:
            commonest = [moment.isoformat() for moment in commonest]
        shortest, longest = pc.min_max(pc.utf8_length(cells.as_text(values))).values()
        return Tally(
            present=pc.sum(counts).as_py() or 0,
            distinct=len(values),
            shortest=shortest.as_py() or 0,
            longest=longest.as_py() or 0,
            commonest=dict(zip(commonest, counts.take(order).to_pylist(), strict=True)),
        )

    def texts(self, columns: Sequence[str]) -> pa.Table:
        read = self._files.own.cells
        return pa.table({name: cells.as_text(read[name]) for name in columns if name in read})

    def misfits(self, field: Field) -> Rows:
        stored = self._files.cells(field.column, field.join)
        return reader.rows_of(cells.as_text(stored), self._files.read(field)[1], self._files.own)

    def problems(self) -> Iterator[Problem]:
        files = self._files
        if not _lacks_columns(files):
            yield from files.problems()
        if self._by:
            yield from files.feature_rows(self._by)[1]


def _lacks_columns(files: LayerFiles, **changes: Any) -> bool:
    problems = checks.columns(replace(files.layer, **changes), files.stored)
    return any(problem.rule == "missing-column" for problem in problems)


def _identity(request: Request) -> tuple[str, ...]:
    return str(request.file.path.resolve()), request.file.member, request.layer or ""


def _places(file: File, path: str) -> Iterator[Place]:
    """`path` is that of the file, or of the archive that holds it, within the folder."""
    stem, is_archive = file.name.stem, file.suffix == registry.ARCHIVE and not file.member
    title = f"{path}, member {file.member}" if file.member else path
    place = Place(title=title, stem=stem, file=path, file_layer=file.member or None)
    try:
        with registry.reading():
            if is_archive:
                inside = registry.data_files(members(file.path))
                found = [each for name in inside for each in _places(File(file.path, name), path)]
            elif registry.of(file).suffixes:
                found = list(_layers(file, place))
            else:
                found = [] if file.suffix in _NO_DATA else [replace(place, obstacle=_why_not(file))]
    except Unreadable as error:
        found = [replace(place, obstacle=f"it {error}")]
    if is_archive and not found:
        found = [replace(place, obstacle="it holds no data; download it again")]
    if is_archive and len(found) == 1 and not found[0].obstacle:
        # Publishers name the download, and seldom what is in it.
        is_alone = inside == [found[0].file_layer]
        found = [replace(found[0], stem=stem, file_layer=None if is_alone else found[0].file_layer)]
    yield from found


def _layers(file: File, place: Place) -> Iterator[Place]:
    list_layers = registry.of(file).layers
    names = list_layers(file) if list_layers else []
    if file.suffix == ".txt" and not layout.is_table(file):
        return
    if len(names) < 2:
        yield place
        return
    for name in names:
        yield replace(
            place,
            title=f"{place.title}, {'sheet' if registry.of(file).rows else 'layer'} {name}",
            stem=name,
            group=place.stem if registry.of(file).rows else None,
            file_layer=f"{file.member}/{name}" if file.member else name,
        )


def _why_not(file: File) -> str:
    if file.suffix in _ARCHIVES:
        return "only a .zip that is not inside another is read in place; unpack it"
    if any(file.suffix in each.parts for each in registry.FORMATS):
        return "it is a part of a Shapefile whose .shp is missing; put that beside it"
    return "that format is not read; download it in another, or convert it to a GeoPackage"


@contextmanager
def _unusable() -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        whose = f"the file of the join {error.join}" if error.join else "the file"
        raise Unusable(f"{whose} {error}") from error
