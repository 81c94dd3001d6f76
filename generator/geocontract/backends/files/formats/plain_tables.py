"""Delimited text and workbooks: rows of cells under a header, all read as text."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.checks import Column, Problem, Rows, Stored
from geocontract.backends.files.formats.contents import (
    TEXT,
    UNREADABLE_ROWS,
    Contents,
    Request,
    whole,
)
from geocontract.backends.files.formats.file import File, Undecodable, Unreadable, damaged, members

_BATCH_ROWS = 4096
# A cell of WKT can hold a whole coastline.
_LONGEST_CELL = 2**30


def default_delimiter(file: File) -> str:
    return "\t" if file.suffix == ".tsv" else ","


def text_rows(request: Request) -> Iterator[list[str]]:
    encoding = request.options.encoding or "UTF-8"
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    delimiter = request.options.delimiter or default_delimiter(request.file)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with request.file.open() as stream:
        try:
            yield from _records(io.TextIOWrapper(stream, codec, newline=""), delimiter)
        except UnicodeError as error:
            raise Undecodable(encoding) from error


def _records(text: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    lines: list[str] = []

    def kept(line: str) -> str:
        lines.append(line)
        return line

    split = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    # Unless it is strict, a quote that is never closed swallows the rows after it.
    rows = split(map(kept, text), strict=True)
    while True:
        try:
            for row in rows:
                yield row
                lines.clear()
            return
        except csv.Error as error:
            if len(lines) > 1 or lines[0].count('"') % 2:
                line = f"line {rows.line_num - len(lines) + 1}"
                fix = "close that quote, or correct the `delimiter`"
                raise Unreadable("has a quote that is not closed", fix, reason=line) from error
            # Text after a closing quote, as in "Lido" Ltd, harms no other row.
            yield next(split([lines.pop()]))


def sheets(file: File) -> list[str]:
    with _workbook(file) as book:
        return list(book.sheet_names)


def sheet_rows(request: Request) -> Iterator[list[str]]:
    with _workbook(request.file) as book:
        sheet = book.get_sheet_by_name(request.layer)
        rows = sheet.to_python(skip_empty_area=False)
    # Text that is merged down several rows holds for each. A number would be counted again.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and type(rows[top][left]) is str:
                row[left] = rows[top][left]
    decimal = request.options.decimal
    return ([c if type(c) is str else _spelt(c, decimal) for c in row] for row in rows)


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(file.read())
    if content.getvalue().startswith(b"PK"):
        members(content)  # A workbook is an archive too.
        content.seek(0)
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            yield book
    except CalamineError as error:
        raise damaged(error) from error


def _spelt(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_text(request: Request) -> Contents:
    return _table(text_rows(request), request)


def read_sheet(request: Request) -> Contents:
    return _table(sheet_rows(request), request, blank_is_null=True)


def column_names(header: list[str]) -> list[str]:
    """A column with no name is `field_` and its number. A repeated name gets `_2`, and so on."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        base = name = cell.strip() or f"field_{number}"
        suffixes = count(2)
        while name in names:
            name = f"{base}_{next(suffixes)}"
        names[name] = None
    return list(names)


def _table(rows: Iterator[list[str]], request: Request, *, blank_is_null: bool = False) -> Contents:
    header_row = request.options.header_row
    header = next(islice(rows, header_row - 1, None), None)
    if not header:
        raise Unreadable(f"has nothing in row {header_row}", "set `header_row`", "unavailable")
    names, width = column_names(header), len(header)
    wanted: dict[int, list[pa.Array]] = {at: [] for at, n in enumerate(names) if request.wants(n)}
    numbered = ((n, row) for n, row in enumerate(rows, header_row + 1) if "".join(row).strip())
    numbers, ragged = [np.arange(0)], Rows()
    while batch := list(islice(numbered, _BATCH_ROWS)):
        for number, row in batch:
            if len(row) != width:
                # Which delimiter is the stray one cannot be told, so no cell can be trusted.
                if "".join(row[width:]).strip():
                    ragged = Rows(ragged.count + 1, ragged.first or f"row {number}")
                    row.clear()
                row.extend([""] * (width - len(row)))
        numbers.append(np.array([number for number, _ in batch]))
        for at, chunks in wanted.items():
            cells = pc.utf8_trim_whitespace(pa.array([row[at] for _, row in batch], TEXT))
            chunks.append(pc.if_else(pc.equal(cells, ""), None, cells) if blank_is_null else cells)
    row_numbers = np.concatenate(numbers)
    problem = Problem(
        ("delimiter",),
        UNREADABLE_ROWS,
        "there are more cells than the header has",
        "such a row is read as blank, so put quotes around a cell that holds the delimiter",
        ragged,
        breaks_calls=2 * ragged.count > len(row_numbers),
    )
    return Contents(
        stored=Stored(columns=dict.fromkeys(names, Column("text", "string"))),
        cells={names[at]: whole(pa.chunked_array(chunks, TEXT)) for at, chunks in wanted.items()},
        fids=np.arange(1, len(row_numbers) + 1),
        row_numbers=row_numbers,
        problems=(problem,) if ragged else (),
    )
