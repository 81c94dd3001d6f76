"""Delimited text and workbooks: rows of cells under a header, all read as text."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import chain, islice, takewhile, zip_longest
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
    column_names,
    to_numpy,
    whole,
)
from geocontract.backends.files.formats.file import File, Undecodable, Unreadable, damaged, members
from geocontract.backends.keys import filled
from geocontract.contract.layers import ReadOptions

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
            raise Undecodable(encoding, request.file.read()) from error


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


def filled_cells(row: list[str]) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def names_in(header: list[list[str]]) -> list[str]:
    """A blank above a name is under the heading to its left, as in cells that were merged."""
    names, left = [], [""] * len(header)
    for column in zip_longest(*header, fillvalue=""):
        parts = [cell.strip() for cell in column]
        if (first := next((n for n, part in enumerate(parts) if part), None)) is not None:
            parts[:first] = left[:first]
        names.append(" ".join(dict.fromkeys(filter(None, left := parts))))
    return column_names(names)


def _body(
    rows: Iterator[list[str]], header: list[list[str]], options: ReadOptions
) -> Iterator[tuple[int, list[str]]]:
    """Files that were put end to end have their header again."""
    every = enumerate(rows, options.header_row + options.header_rows)
    numbered = ((n, row) for n, row in every if "".join(row).strip() and row not in header)
    if not (footer := options.footer):
        return numbered

    def is_above_it(each: tuple[int, list[str]]) -> bool:
        cells = filled_cells(each[1])
        return len(cells) > 2 or not cells[0].startswith(footer)

    return takewhile(is_above_it, numbered)


def _table(rows: Iterator[list[str]], request: Request, *, blank_is_null: bool = False) -> Contents:
    options = request.options
    rows = islice(rows, options.header_row - 1, None)
    header = list(islice(rows, options.header_rows or 1))
    if header and not options.header_rows:
        rows, header = chain(header, rows), [[""] * len(header[0])]
    if not any(header):
        lack = f"has nothing in row {options.header_row}"
        raise Unreadable(lack, "set `header_row`", "unavailable")
    names, body = names_in(header), _body(rows, header, options)
    width, needed = len(names), {*options.bad_rows, *options.fill_down}
    if not needed.issubset(names):
        raise Unreadable("lacks a column that its spec names", "correct `fill_down` or `bad_rows`")
    chunks: dict[int, list[pa.Array]] = {
        at: [] for at, name in enumerate(names) if request.wants(name) or name in needed
    }
    shapes = [np.empty((0, 3), dtype=int)]
    while batch := list(islice(body, _BATCH_ROWS)):
        shapes.append(np.array([(n, len(row), _reach(row)) for n, row in batch]))
        for _, row in batch:
            if len(row) < width:
                row.extend([""] * (width - len(row)))
        for at, each in chunks.items():
            each.append(pc.utf8_trim_whitespace(pa.array([row[at] for _, row in batch], TEXT)))
    cells = {names[at]: whole(pa.chunked_array(each, TEXT)) for at, each in chunks.items()}
    numbers, widths, reaches = np.concatenate(shapes).T
    if len(widths) and widths[-1] < widths[:-1].min(initial=_reach(header[-1])):
        fix = "download it again, or set `footer` if that row is a note"
        raise Unreadable("is cut short in its last row", fix, "unavailable", f"row {numbers[-1]}")
    is_bad = reaches > width
    # Where rows end in blanks, a stray delimiter pushes only a blank past the last column.
    if 2 * (is_even := widths == width).sum() > len(widths) and (reaches[is_even] < width).any():
        is_bad |= widths > width
    for name, values in options.bad_rows.items():
        is_bad |= to_numpy(pc.is_in(cells[name], pa.array(values, TEXT)))
    for name in options.fill_down:
        cells[name] = pc.fill_null_forward(filled(cells[name])).fill_null("")
    if shifted := Rows().add(is_bad, lambda at: f"row {numbers[at]}"):
        # Which delimiter is the stray one cannot be told, so no cell can be trusted.
        cells = {name: pc.if_else(is_bad, "", each) for name, each in cells.items()}
    problem = Problem(
        ("delimiter",),
        UNREADABLE_ROWS,
        "cells have shifted or outnumber those of the header",
        "such a row is read as blank, so put quotes around a cell that holds the delimiter",
        shifted,
        breaks_calls=2 * shifted.count > len(numbers),
    )
    return Contents(
        stored=Stored(columns=dict.fromkeys(names, Column("text", "string"))),
        cells={name: filled(each) for name, each in cells.items()} if blank_is_null else cells,
        fids=np.arange(1, len(numbers) + 1),
        row_numbers=numbers.copy(),
        problems=(problem,) if shifted else (),
    )


def _reach(row: list[str]) -> int:
    """How many cells it has, but for the blanks at its end."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end
