"""What is asked of a file format, and what it gives: columns in Arrow, as they are stored."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.checks import INCOMPLETE, Problem, Stored
from geocontract.backends.files.formats.file import File
from geocontract.backends.geometry.arrays import Array, Indices
from geocontract.contract.layers import Extent, ReadOptions

TEXT = pa.large_string()
UNREADABLE_ROWS = "unreadable-rows"
"""The rule of a problem that calls are told of too."""
_POINT_WKB = np.dtype([("order", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])


@dataclass(frozen=True)
class Request:
    file: File
    layer: str | None = None
    """The layer or sheet inside the file."""
    options: ReadOptions = field(default_factory=ReadOptions)
    columns: Collection[str] | None = None
    """None for all. One that the file lacks is passed over."""
    geometry: bool = True
    geometry_column: str | None = None
    box: Extent | None = None
    """Only the features that meet it, from a format that has an index."""

    def wants(self, column: str) -> bool:
        return self.columns is None or column in self.columns


@dataclass(frozen=True, kw_only=True)
class Contents:
    stored: Stored
    """Of all the columns, whichever were read. Its `crs` is the file's own definition."""
    cells: dict[str, pa.Array]
    fids: Array
    wkb: pa.Array | None = None
    """None if the file has no geometry, or none was asked for."""
    row_numbers: Array | None = None
    """In a plain table, as a spreadsheet shows them."""
    description: str = ""
    problems: tuple[Problem, ...] = ()

    def row(self, at: int) -> str:
        if self.row_numbers is None:
            return f"the row with feature id {self.fids[at]}"
        return f"row {self.row_numbers[at]}"

    def beyond_ascii(self) -> str | None:
        """A name or value that shows whether the encoding is right."""
        texts = [pa.array(list(self.stored.columns), TEXT), *self.cells.values()]
        others = (t.filter(pc.invert(pc.string_is_ascii(t))) for t in texts if t.type == TEXT)
        return next((each[0].as_py() for each in others if len(each)), None)

    def take(self, rows: Indices) -> "Contents":
        return replace(
            self,
            cells={name: cells.take(rows) for name, cells in self.cells.items()},
            fids=self.fids[rows],
            wkb=None if self.wkb is None else self.wkb.take(rows),
            row_numbers=None if self.row_numbers is None else self.row_numbers[rows],
        )


def column_names(header: Iterable[str]) -> list[str]:
    """A column with no name is `field_` and its number. A repeated name gets `_2`, and so on."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        base = name = cell.strip() or f"field_{number}"
        suffixes = count(2)
        while name in names:
            name = f"{base}_{next(suffixes)}"
        names[name] = None
    return list(names)


def incomplete(request: Request, text: str, fix: str = "download the whole layer") -> list[Problem]:
    """For a file that shows that it is only part of a layer."""
    fix += ", or write `partial: true` if a part is meant"
    return [] if request.options.partial else [Problem(("file",), INCOMPLETE, text, fix)]


def whole(column: pa.ChunkedArray) -> pa.Array:
    """As one array of a plain type. Text and bytes may pass 2 GB."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([c.storage for c in column.chunks], column.type.storage_type)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        kind = TEXT
    elif pa.types.is_binary(kind) or pa.types.is_binary_view(kind):
        kind = pa.large_binary()
    return column.cast(kind).combine_chunks()


def to_numpy(cells: pa.Array) -> Array:
    found: Array = cells.to_numpy(zero_copy_only=False)
    return found


def wkb_of_points(x: Array, y: Array) -> pa.Array:
    """NaN is how WKB spells an empty point."""
    records = np.ones(len(x), _POINT_WKB)
    records["xy"] = np.column_stack([x, y])
    fixed = pa.binary(_POINT_WKB.itemsize)
    return pa.Array.from_buffers(fixed, len(x), [None, pa.py_buffer(records.view("u1"))])


def points_of_wkb(wkb: pa.Array) -> Array | None:
    """x and y, or NaN, if all are plain points. Shapes would take ten times the memory."""
    present, size = wkb.drop_null(), _POINT_WKB.itemsize
    if pc.any(pc.not_equal(pc.binary_length(present), size)).as_py():
        return None
    xy = np.full((len(wkb), 2), np.nan)
    if len(present):
        packed = present.cast(pa.binary(size))
        records = np.frombuffer(packed.buffers()[1], _POINT_WKB, len(packed), packed.offset * size)
        if (records["order"] != 1).any() or (records["type"] != 1).any():
            return None
        xy[to_numpy(wkb.is_valid())] = records["xy"]
    return xy
