"""Shapefiles. GDAL passes over a missing or cut part, and reads any text in a number as 0."""

import codecs
import re
import struct
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.checks import Column, Problem
from geocontract.backends.files.formats import cells, gdal
from geocontract.backends.files.formats.contents import TEXT, Contents, Request, to_numpy
from geocontract.backends.files.formats.file import File, Unreadable, damaged, is_utf8
from geocontract.backends.geometry.arrays import Array
from geocontract.contract import wording

PARTS = (".shx", ".dbf", ".prj", ".cpg")
NO_ENCODING = "no-encoding"

_DBF_HEADER = struct.Struct("<4xIHH17xB2x")
_DBF_FIELD_BYTES, _DBF_NAME_BYTES, _DBF_WIDTH_AT = 32, 11, 16
_SAMPLE_WORDS = 5000
# The second means "that of the machine", and programs write it whatever the text is in.
_NO_CODE_PAGE = (0x00, 0x57)
_SHX_HEADER_BYTES, _SHX_ENTRY_BYTES = 100, 8
_NULL = r"^(\**|\?|0{8})$"


def read(request: Request) -> Contents:
    """A .dbf may also stand alone, as a table."""
    file, dbf = request.file, request.file.part(".dbf")
    if file.suffix == ".shp":
        _require_whole(file, dbf, needs_columns=bool(request.columns))
    table = dbf.read() if dbf else b""
    if dbf and not _is_whole(table):
        raise damaged()
    # Programs copy a .cpg, or write their own default, whatever the text is in.
    text = b"" if request.options.encoding else words(table)
    encoding = "utf-8" if text and is_utf8(text) else request.options.encoding or _declared(file)
    is_guess = bool(table) and not encoding and _DBF_HEADER.unpack_from(table)[3] in _NO_CODE_PAGE
    encoding = "iso8859-1" if is_guess else encoding
    found = gdal.read(request, encoding=encoding and _iconv_name(encoding))
    if request.geometry and file.suffix == ".shp" and not found.stored.crs and file.part(".prj"):
        raise damaged("its .prj file defines no CRS")
    # GDAL's warnings about numbers are for the values that are put right here.
    problems = [each for each in found.problems if "parsed incompletely" not in each.fix]
    # ASCII reads the same in every encoding that a Shapefile may have.
    if is_guess and (sample := found.beyond_ascii()):
        fix = f"text such as {wording.echo(sample)} is a guess, so set `encoding`"
        lack = "its encoding is not declared"
        problems.append(Problem(("encoding",), NO_ENCODING, lack, fix, breaks_calls=False))
    found = replace(found, problems=tuple(problems))
    return _as_stored(found, table, request.options.decimal) if table else found


def words(table: bytes) -> bytes:
    """Some of the names and values of a .dbf that go beyond ASCII."""
    start = _DBF_HEADER.unpack_from(table)[1] if table else 0
    places = range(_DBF_HEADER.size, start - 1, _DBF_FIELD_BYTES)
    names = [table[at : at + _DBF_NAME_BYTES].partition(b"\0")[0] for at in places]
    blocks = (table[at : at + 2**16] for at in range(start, len(table), 2**16))
    found = (word for each in chain(names, blocks) if not each.isascii() for word in each.split())
    return b" ".join(islice((word for word in found if not word.isascii()), _SAMPLE_WORDS))


def _declared(file: File) -> str | None:
    """That of the .cpg file, which may say `UTF-8`, `65001`, `ANSI 1250` or `88591`."""
    cpg = file.part(".cpg")
    said = cpg.read(64).decode("utf-8-sig", errors="replace").strip() if cpg else ""
    name = re.sub(r"(?i)^(ANSI|OEM)\s*", "cp", re.sub(r"^8859-?", "iso8859-", said))
    with suppress(LookupError, ValueError):
        return codecs.lookup(f"cp{name}" if name.isdigit() else name).name
    return None


def _iconv_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name.removesuffix("-sig").replace("iso8859", "iso-8859")
    return name.upper().replace("EUC_", "EUC-").replace("MAC-ROMAN", "MACINTOSH")


def _require_whole(shp: File, dbf: File | None, *, needs_columns: bool) -> None:
    shx = shp.part(".shx")
    if 2 * int.from_bytes(shp.read(28)[24:]) > shp.size():
        raise damaged()
    if not shx or (needs_columns and not dbf):
        problem = f"lacks its {'.dbf' if shx else '.shx'} file"
        raise Unreadable(problem, "put that beside the .shp", "unavailable")
    shapes = (shx.size() - _SHX_HEADER_BYTES) // _SHX_ENTRY_BYTES
    if dbf and int.from_bytes(dbf.read(8)[4:], "little") != shapes:
        raise damaged()


def _is_whole(table: bytes) -> bool:
    if len(table) < _DBF_HEADER.size:
        return False
    rows, header_bytes, row_bytes, _ = _DBF_HEADER.unpack_from(table)
    return bool(header_bytes + rows * row_bytes <= len(table))


def _as_stored(found: Contents, table: bytes, decimal: str) -> Contents:
    """Puts back what GDAL changed. A .dbf holds every value as text of a fixed width."""
    rows, header_bytes, row_bytes, _ = _DBF_HEADER.unpack_from(table)
    records = np.frombuffer(table, "u1", rows * row_bytes, header_bytes).reshape(rows, row_bytes)
    read, columns, start = dict(found.cells), dict(found.stored.columns), 1
    for number, (name, column) in enumerate(found.stored.columns.items(), start=1):
        width = table[number * _DBF_FIELD_BYTES + _DBF_WIDTH_AT]
        stored, start = records[:, start : start + width], start + width
        if name not in read or column.type == "string" or not width:
            continue
        text = _text(stored[found.fids])
        if column.type == "boolean":
            read[name] = pc.if_else(pc.match_substring_regex(text, _NULL), None, read[name])
        elif column.type == "date":
            text = pc.replace_substring_regex(text, _NULL, "")
            text = pc.if_else(pc.equal(text, ""), None, text)
            read[name] = pc.replace_substring_regex(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        elif (misread := _misread_numbers(text, column)).any():
            exact = pc.replace_substring_regex(text.filter(misread), r"\.0*$", "")
            read[name] = cells.with_texts(read[name], misread, exact, decimal)
            columns[name] = Column(column.native, "string")
    return replace(found, cells=read, stored=replace(found.stored, columns=columns))


def _text(stored: Array) -> pa.Array:
    ascii_only = np.where(stored > 127, np.uint8(ord("_")), np.maximum(stored, ord(" ")))
    buffers = [None, pa.py_buffer(np.ascontiguousarray(ascii_only).ravel())]
    fixed = pa.Array.from_buffers(pa.binary(stored.shape[1]), len(stored), buffers)
    return pc.ascii_trim_whitespace(fixed.cast(pa.large_binary()).cast(TEXT))


def _misread_numbers(text: pa.Array, column: Column) -> Array:
    fits = r"^[+-]?\d+(\.0*)?$" if column.type == "integer" else cells.NUMBER
    misread = pc.invert(pc.match_substring_regex(text, f"{fits}|{_NULL}"))
    if column.type == "number":
        # Longer whole numbers stand for "no data", and are no ids.
        misread = pc.or_(misread, pc.match_substring_regex(text, r"^\d{16,24}(\.0*)?$"))
    return to_numpy(misread)
