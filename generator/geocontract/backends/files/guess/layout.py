"""How a file is spelt, and which of its columns hold the geometry."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from geocontract.backends.files import reader
from geocontract.backends.files.formats import cells, plain_tables, registry, shapefile
from geocontract.backends.files.formats.contents import TEXT, Contents, Request
from geocontract.backends.files.formats.file import File, Undecodable, Unreadable
from geocontract.contract import wording

_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 200
_WESTERN = "cp1252"
# Words for x and y in the names of columns. The first kind says that they are degrees.
_LON_LAT = (
    *(("longitude", "latitude"), ("longitud", "latitud"), ("longitudine", "latitudine")),
    *(("long", "lat"), ("lon", "lat"), ("lng", "lat"), ("dolgota", "shirota"), ("jingdu", "weidu")),
    *((f"{x}engrad", "breitengrad") for x in ("lang", "laeng")),
    ("lengtegraad", "breedtegraad"),
)
# These also mean length and width, which are seldom given to four decimals.
_LON_LAT_OR_SIZE = (("lang", "breit"), ("laeng", "breit"), ("lengte", "breedte"))
_X_Y = (("x", "y"), ("east", "north"), ("rechts", "hoch"), ("ost", "nord"), ("e", "n"))
_GEOJSON = r'^\s*\{[^{]*"coordinates"'
_WKT = r"(?i)^\s*(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\s*(Z|M|ZM)?\s*(\(|EMPTY)"


def read(request: Request) -> tuple[Request, Contents, list[str]]:
    """The request that reads the file, what that gives, and what to check."""
    for encoding in _encodings(request.file):
        spelt = replace(request, options=replace(request.options, encoding=encoding))
        with suppress(Undecodable):
            spelt = _laid_out(spelt)
            found = registry.read(spelt)
            if all(problem.rule != shapefile.NO_ENCODING for problem in found.problems):
                break
    else:
        raise Undecodable(None)
    if encoding in (None, "utf-8") or not (sample := found.beyond_ascii()):
        return spelt, found, []
    shown = wording.echo(sample)
    return (
        spelt,
        found,
        [f"its `encoding` is a guess, {encoding}, which gives text such as {shown}"],
    )


def is_table(file: File) -> bool:
    """Whether a file of text has even columns, as notes do not."""
    lines = file.read(2**16).splitlines()[:-1][:_SAMPLE_ROWS] or file.read().splitlines()
    counts = (Counter(line.count(mark.encode()) for line in lines) for mark in _DELIMITERS)
    return any(n and rows > max(1, len(lines) / 2) for each in counts for n, rows in each.items())


def _encodings(file: File) -> Iterator[str | None]:
    yield from (None, "utf-8")
    if not registry.of(file).takes_encoding:
        return
    import chardet

    content = ((file.part(".dbf") if file.suffix == ".shp" else None) or file).read()
    runs = (run[0] for run in re.finditer(rb"[^\0-\x1f]{2,}", content) if not run[0].isascii())
    sample = b"\n".join(b" ".join(run.split()) for run in islice(runs, 10 * _SAMPLE_ROWS))
    is_wide = b"\0" in content[:4] and file.suffix not in (".shp", ".dbf")
    ranked = chardet.detect_all(content[:4096] if is_wide else sample, ignore_threshold=True)
    scores = {codecs.lookup(r["encoding"]).name: r["confidence"] for r in ranked if r["encoding"]}
    # On little text the Latin code pages score alike, and the western one is by far the commonest.
    scores[_WESTERN] = 1.1 * scores.get(_WESTERN, 0)
    yield from sorted(scores, key=scores.__getitem__, reverse=True)[:3]


def _laid_out(request: Request) -> Request:
    """With the delimiter and the header row of a plain table."""
    rows_of = registry.of(request.file).rows
    if rows_of is None:
        return request

    def sample(delimiter: str | None) -> list[list[str]]:
        rows: list[list[str]] = []
        options = replace(request.options, delimiter=delimiter)
        try:
            with registry.reading():
                rows.extend(islice(rows_of(replace(request, options=options)), _SAMPLE_ROWS))
        except Unreadable as error:
            # With the wrong delimiter, quotes seem misplaced.
            if isinstance(error, Undecodable) or delimiter is None:
                raise
        return rows

    samples = {mark: sample(mark) for mark in (_DELIMITERS if request.layer is None else [None])}
    best = max(samples, key=lambda mark: _evenness(samples[mark]))
    is_default = not _evenness(samples[best]) or best == plain_tables.default_delimiter(
        request.file
    )
    options = replace(
        request.options,
        delimiter=None if is_default else best,
        header_row=_header_row(samples[best]),
    )
    return replace(request, options=options)


def _evenness(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.total() + max(widths.values(), default=0)


def _header_row(rows: list[list[str]]) -> int:
    """Titles and notes above a header fill few cells."""
    filled = {n: count for n, row in enumerate(rows) if (count := sum(map(_is_filled, row)))}
    if not filled:
        return 1
    widest = max(filled.values())
    first = next(n for n, count in filled.items() if 4 * count >= 3 * widest)
    above = [n for n in filled if n < first and 2 * filled[n] >= widest][-1:]
    below = [n for n in filled if n > first][:2]
    for number in (first, *above, *below):
        if any(_axis_pairs(rows[number], (*_LON_LAT, *_LON_LAT_OR_SIZE))):
            return number + 1
    # A header may leave a column unnamed. Its only numbers are years.
    has_numbers = any(re.fullmatch(r"(?!(19|20)\d\d$)-?[\d.,]+", c.strip()) for c in rows[first])
    return (above[0] if has_numbers and above else first) + 1


def _is_filled(cell: str) -> bool:
    return bool(cell.strip())


def _axis_pairs(
    names: Iterable[str], words: Iterable[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """Columns whose names differ only in a word for x and one for y."""
    by_slug = {re.sub("[^a-z0-9]", "", anyascii(name[:80]).lower()): name for name in names}
    for x_word, y_word in words:
        for slug, name in by_slug.items():
            for at in re.finditer(x_word, slug):
                other = by_slug.get(slug[: at.start()] + y_word + slug[at.end() :])
                if other and (x_word != "e" or slug in ("e", "utme")):
                    yield name, other


def geometry_columns(found: Contents) -> tuple[dict[str, Any], bool]:
    """The keys that name them, and whether their names say that they hold degrees."""
    texts = {name: each for name, each in found.cells.items() if each.type == TEXT}
    wkt = [name for name, each in texts.items() if _mostly(each, _WKT)]
    if shapes := [name for name in wkt if not _mostly(texts[name], r"(?i)^\s*POINT")]:
        return {"wkt_column": shapes[0]}, False
    if geojson := [name for name, each in texts.items() if _mostly(each, _GEOJSON)]:
        return {"wkt_column": geojson[0]}, True
    numeric = [name for name, each in found.cells.items() if _mostly(each, r"^[+-]?\d[\d., ]*$")]
    precise = [name for name in numeric if _mostly(found.cells[name], r"[.,]\d{4}")]
    named = chain(_axis_pairs(numeric, _LON_LAT), _axis_pairs(precise, _LON_LAT_OR_SIZE))
    if pair := next(named, None):
        return {"x_column": pair[0], "y_column": pair[1]}, True
    if wkt:
        return {"wkt_column": wkt[0]}, False
    pairs = sorted(_axis_pairs(numeric, _X_Y), key=lambda pair: not _are_degrees(found, pair))
    both = [name for name, each in texts.items() if _mostly(each, reader.LAT_LON)]
    if both and not (pairs and _are_degrees(found, pairs[0])):
        return {"lat_lon_column": both[0]}, False
    return ({"x_column": pairs[0][0], "y_column": pairs[0][1]} if pairs else {}), False


def _mostly(stored: pa.Array, pattern: str) -> bool:
    text = cells.as_text(stored)
    filled = text.filter(pc.not_equal(text, ""))[: 10 * _SAMPLE_ROWS]
    return 2 * (pc.sum(pc.match_substring_regex(filled, pattern)).as_py() or 0) > len(filled)


def _are_degrees(found: Contents, pair: tuple[str, str]) -> bool:
    return all(_mostly(found.cells[name], r"^[+-]?\d{1,3}[.,]\d+$") for name in pair)


def decimal_mark(found: Contents, axes: list[str]) -> str | None:
    """That of the coordinates, or else that which most columns show beyond doubt."""
    texts = {name: each for name, each in found.cells.items() if each.type == TEXT}
    for mark in ".,":
        plain = rf"^[+-]?\d+[{mark}]\d+$"
        if axes and all(name in texts and _mostly(texts[name], plain) for name in axes):
            return mark
    votes: Counter[str] = Counter()
    for mark, group in (".,", ",."):
        # Three digits after a mark may be thousands.
        plain = rf"\d+[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}})[{mark}]\d+"
        sure = rf"^[+-]?({plain}|\d{{1,3}}([{group} ]\d{{3}})+[{mark}]\d+)$"
        for each in texts.values():
            if pc.any(pc.match_substring_regex(each[:100_000], sure)).as_py():
                votes[mark] += _mostly(each, r"^[+-]?\d[\d., ]*$")
    return None if votes["."] == votes[","] else max(votes, key=votes.__getitem__)
