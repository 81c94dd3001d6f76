"""The layers of a folder, or of one file."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import CRSError

from geocontract.backends.checks import Mismatch, moment
from geocontract.backends.files import datasets
from geocontract.catalog.holdings import BATCH_ROWS, Batch, Place, Tally, Unusable
from geocontract.contract import wording
from geocontract.contract.layers import Layer
from geocontract.errors import CallFailed

# What may well hold layers, so that to pass it over in silence would mislead.
_NOT_READ = dict.fromkeys(
    (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"), "it is an archive; unpack it"
) | dict.fromkeys(
    (".gdb", ".gml", ".gpx", ".kml", ".kmz", ".mif", ".tab", ".geojsonl", ".geoparquet"),
    "that format is not read; convert it to a GeoPackage with ogr2ogr",
)


class Folder:
    key = "file"

    def __init__(self, data: Path) -> None:
        self._data = data

    @property
    def name(self) -> str:
        whole = self._data.resolve()
        return whole.stem if whole.is_file() else whole.name

    def places(self) -> list[Place]:
        if self._data.is_file():
            return list(_places(self._data, self._data.name))
        found: list[Place] = []
        for path in sorted(self._data.rglob("*")):
            inside = path.relative_to(self._data)
            hidden = any(part.startswith(".") for part in inside.parts)
            if hidden:
                continue
            suffix, file = path.suffix.lower(), inside.as_posix()
            if suffix in datasets.SUFFIXES and not path.is_dir():
                found += _places(path, file)
            elif suffix in _NOT_READ:
                found.append(Place(title=file, stem=path.stem, obstacle=_NOT_READ[suffix]))
        return found

    def open(self, layer: Layer) -> "File":
        try:
            path = datasets.locate(self._data, layer)
        except CallFailed:
            problem = "there is not exactly one file named for the layer"
            raise Unusable(f"{problem}; say which `file` holds it") from None
        with _reading(path):
            if not path.exists():
                raise Unusable(f"there is no file {path}; correct `file`, or give other --data")
            try:
                dataset = datasets.open_dataset(path, layer)
            except CallFailed as error:
                # A file that cannot be opened at all fails here again, with GDAL's own reason.
                names = _layer_names(path)
                if not isinstance(error, Mismatch):
                    raise Unusable(f"{path.name} is cut short; restore it") from None
                if not names:
                    raise Unusable(f"{path.name} has no geometry; give a file that has") from None
                choices = wording.choices(names)
                problem = (
                    f"{path.name} has no layer {wording.literal(layer.file_layer or layer.name)}"
                )
                raise Unusable(f"{problem}; set `file_layer` to {choices}") from None
            return File(dataset, layer)


class File:
    needs_id = False
    tolerates_repeats = True
    missing_index = None  # The engine builds its own.

    def __init__(self, dataset: datasets.Dataset, layer: Layer) -> None:
        self._dataset = dataset
        self._path = dataset.path
        self.identity = str(dataset.path.resolve()), dataset.name
        self.stored = datasets.describe(dataset, layer)

    @cached_property
    def _info(self) -> Any:
        with _reading(self._path):
            return self._dataset.info()

    @cached_property
    def attributes(self) -> list[str]:
        return [str(name) for name in self._info["fields"]]

    @property
    def descriptions(self) -> dict[str | None, str]:
        return {None: (self._info["layer_metadata"] or {}).get("DESCRIPTION", "")}

    @property
    def encoding_doubt(self) -> str | None:
        if not datasets.lacks_encoding(self._path):
            return None
        texts = (
            self._values(c) for c in self.attributes if self.stored.columns[c].type == "string"
        )
        # ASCII reads the same in every encoding that a Shapefile may have.
        sample = next((t for t in chain(self.attributes, *texts) if t and not t.isascii()), None)
        if sample is None:
            return None
        problem = f"its encoding is not declared, so text such as {wording.echo(sample)} is a guess"
        return f"{problem}; write the encoding, such as UTF-8 or 1252, in {self._path.stem}.cpg"

    @property
    def feature_id_doubt(self) -> str | None:
        if self._path.suffix.lower() not in datasets.SINGLE_LAYER:
            return None
        # GDAL gives such features new ids, and says so only in a warning.
        with _reading(self._path), warnings.catch_warnings(record=True, action="always") as heard:
            datasets.read(self._dataset, self.stored, columns=[])
        if not any("Several features with id" in str(each.message) for each in heard):
            return None
        problem = "its feature ids repeat, so refs are renumbered and may name other features"
        return f"{problem}; make them distinct, or set `id` to a column that is"

    def batches(self) -> Iterator[Batch]:
        ids, shapes, _ = self._read(columns=[])
        if shapes is None:
            raise Unusable("it has no geometry; give a file that has")
        if self._path.suffix.lower() in datasets.COUNTED and len(shapes) < self._info["features"]:
            problem = f"only {len(shapes):,} of its {self._info['features']:,} rows can be read"
            raise Unusable(f"{problem}; restore the file")
        for start in range(0, len(shapes), BATCH_ROWS):
            part = slice(start, start + BATCH_ROWS)
            yield Batch(shapes[part], {self.stored.epsg: 0}, partial(_row, ids[part]))

    def tally(self, column: str, keep: int | None) -> Tally:
        values = self._values(column)
        # Among numbers a null is NaN, which makes floats of the integers and booleans beside it.
        counts = Counter(
            (values[~np.isnan(values)] if values.dtype.kind == "f" else values).tolist()
        )
        kind = self.stored.columns[column].type or ""
        restore: Any = {"integer": int, "number": float, "boolean": bool}.get(kind, str)
        counts = Counter({restore(v): n for v, n in counts.items() if v is not None})
        lengths = {len(str(value)) for value in counts}
        return Tally(
            present=counts.total(),
            distinct=len(counts),
            shortest=min(lengths, default=0),
            longest=max(lengths, default=0),
            commonest=dict(counts.most_common(keep)),
        )

    def impossible_date(self, column: str) -> str | None:
        try:
            values = self._values(column)
        except _BadDates as error:
            return str(error.__cause__)
        for text in dict.fromkeys(filter(None, values)):
            try:
                moment(text)
            except (ValueError, OverflowError):
                return str(text)
        return None

    def _values(self, column: str) -> Any:
        if column in self._columns:
            return self._columns[column]
        try:
            return self._read(columns=[column], read_geometry=False)[2][column]
        except datasets.ImpossibleDate as error:
            problem = f"the column {wording.literal(column)} holds a date that does not exist"
            raise _BadDates(f"{problem}; correct it") from error

    @cached_property
    def _columns(self) -> dict[str, Any]:
        """Read in one pass, since each pass parses a GeoJSON file anew."""
        # One bad date would fail the whole pass, so dates are read apart.
        usable = [c for c in self.attributes if self.stored.columns[c].type not in (None, "date")]
        ids, _, columns = self._read(columns=usable, read_geometry=False)
        return {self.stored.key or "": ids} | columns

    def _read(self, **options: Any) -> tuple[Any, Any, dict[str, Any]]:
        with _reading(self._path):
            return datasets.read(self._dataset, self.stored, **options)


class _BadDates(Unusable):
    pass


def _row(ids: Any, at: int) -> str:
    return f"the row with feature id {ids[at]}"


def _places(path: Path, file: str) -> Iterator[Place]:
    names = []
    if path.suffix.lower() not in datasets.SINGLE_LAYER:
        # A file that cannot be listed is still a place. Opening it will say what is wrong.
        with suppress(Unusable), _reading(path):
            names = _layer_names(path)
    if len(names) < 2:
        yield Place(title=file, stem=path.stem, file=file)
        return
    for name in names:
        yield Place(title=f"{file}, layer {name}", stem=name, file=file, file_layer=name)


def _layer_names(path: Path) -> list[str]:
    return [str(name) for name, geometry in pyogrio.list_layers(datasets.address(path)) if geometry]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        # What GDAL warns of, such as an open ring or a repeated id, the survey reports itself.
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnicodeError as error:
        cure = "save it as UTF-8, or name a Shapefile's encoding in a .cpg file"
        raise Unusable(f"{path.name} holds text that cannot be decoded; {cure}") from error
    except (OSError, DataSourceError, DataLayerError, CRSError) as error:
        said = str(error).replace(datasets.address(path), path.name).replace(str(path), path.name)
        reason = said.partition(";")[0].rstrip(".")
        cure = "restore it, or convert it to a GeoPackage"
        raise Unusable(f"{path.name} cannot be read ({reason}); {cure}") from error
