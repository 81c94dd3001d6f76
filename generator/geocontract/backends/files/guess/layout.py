"""How a file is spelt, and where in it the table lies."""

import codecs
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, islice, pairwise, zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.files.formats import plain_tables, registry, shapefile
from geocontract.backends.files.formats.contents import Contents, Request
from geocontract.backends.files.formats.file import File, Undecodable, Unreadable, is_utf8
from geocontract.backends.files.formats.plain_tables import filled_cells
from geocontract.backends.files.guess import geometry_columns, marks, odd_rows
from geocontract.backends.inventory import Doubt, Empty, Harm
from geocontract.contract import wording

_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 200
_MOST_HEADER_ROWS = 5
_NUMBER = re.compile(r"(?!(19|20)\d\d$)-?[\d.,]*\d")
"""The only numbers in a header are years."""
_NOTE = re.compile(r"(?i)(foot)?notes?\b|(sources?|quelle|fuente)\b.|[-©*_†]|\(?\w\) |.*(: |:$)")

Row = list[str]


def read(request: Request) -> tuple[Request, Contents, list[Doubt]]:
    """The request that reads the file, what that gives, and what to check."""
    try:
        found = registry.read(spelt := _laid_out(request))
        if any(problem.rule == shapefile.NO_ENCODING for problem in found.problems):
            raise Undecodable(None)
    except Undecodable:
        if not registry.of(request.file).takes_encoding:
            raise
        options = replace(request.options, encoding=_encoding(request.file))
        found = registry.read(spelt := _laid_out(replace(request, options=options)))
    options, doubts = spelt.options, []
    if options.encoding and (sample := found.beyond_ascii()):
        guess = f"its `encoding` is a guess, {options.encoding}, which gives text such as"
        doubts.append(Doubt(f"{guess} {wording.echo(sample)}"))
    if not options.header_rows:
        doubts.append(Doubt("it seems to have no header, so name its fields", Harm.NO_ANSWER))
    if options.footer:
        notes = f"the rows from {wording.literal(options.footer)} on are taken for notes"
        doubts.append(Doubt(f"{notes}, under `footer`", Harm.UNTIDY))
    if found.row_numbers is not None:
        carried, shifted = odd_rows.carried(found.cells), odd_rows.shifted(found.cells)
        if carried:
            said = f"a blank in {wording.examples(carried)} is read as the value in the row above"
            doubts.append(Doubt(f"{said}, under `fill_down`"))
        if carried or shifted:
            spelt = replace(spelt, options=replace(options, fill_down=carried, bad_rows=shifted))
            found = registry.read(spelt)
    return spelt, found, doubts


def is_table(file: File) -> bool:
    """Whether a file of text has even columns, as notes do not."""
    lines = file.read(2**16).splitlines()[:-1][:_SAMPLE_ROWS] or file.read().splitlines()
    counts = (Counter(line.count(mark.encode()) for line in lines) for mark in _DELIMITERS)
    return any(n and rows > max(1, len(lines) / 2) for each in counts for n, rows in each.items())


def _encoding(file: File) -> str:
    import chardet

    if dbf := file.suffix in (".shp", ".dbf") and file.part(".dbf"):
        text = shapefile.words(dbf.read())
    else:
        text = b"\n".join(line for line in file.read().split(b"\n") if not line.isascii())
    if is_utf8(text):
        raise Undecodable(None, b"" if dbf else file.read())
    guess = chardet.detect(text, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return codecs.lookup(guess["encoding"] or "cp1252").name


def _laid_out(request: Request) -> Request:
    """With the delimiter, the header and the footer of a plain table."""
    rows_of = registry.of(request.file).rows
    if rows_of is None:
        return request

    def rows(delimiter: str | None) -> Iterator[Row]:
        try:
            with registry.reading():
                options = replace(request.options, delimiter=delimiter)
                yield from rows_of(replace(request, options=options))
        except Unreadable as error:
            # With the wrong delimiter, or in a note, quotes seem misplaced.
            if isinstance(error, Undecodable) or delimiter is None:
                raise

    delimiters = _DELIMITERS if request.layer is None else [None]
    samples = {mark: list(islice(rows(mark), _SAMPLE_ROWS)) for mark in delimiters}
    best = max(samples, key=lambda mark: _evenness(samples[mark]))
    if request.layer and not any(map(filled_cells, samples[best])):
        raise Empty("it is empty")
    is_plain = not _evenness(samples[best]) or best == plain_tables.default_delimiter(request.file)
    header = _header(samples[best])
    tail = deque(islice(rows(best), header.stop, None), _SAMPLE_ROWS)
    options = replace(
        request.options,
        delimiter=None if is_plain else best,
        header_row=header.start + 1,
        header_rows=len(header),
        footer=_footer(list(tail)),
    )
    return replace(request, options=options)


def _evenness(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.total() + max(widths.values(), default=0)


def _header(rows: list[Row]) -> range:
    """Titles and notes above a header fill few cells."""
    filled = {n: count for n, row in enumerate(rows) if (count := len(filled_cells(row)))}
    if not filled:
        return range(1)
    widest = max(filled.values())
    first = next(n for n, count in filled.items() if 4 * count >= 3 * widest)
    above = [n for n in filled if n < first and 2 * filled[n] >= widest][-1:]
    below = [n for n in filled if n > first][:2]
    located = [n for n in (first, *above, *below) if geometry_columns.are_named_in(rows[n])]
    numbers = [*filter(_NUMBER.fullmatch, filled_cells(rows[first]))]
    # Numbers that name columns, such as ages, go up.
    is_data = not all(map(str.isdigit, numbers)) or numbers != sorted(numbers, key=int)
    patterns = {tuple(map(_is_figures, rows[n])) for n in (first, *below)}
    if is_data and not above and len(patterns) == 1:
        return range(first, first)
    # A header may leave a column unnamed.
    start = (located or (above if numbers else []) or [first])[0]
    stop = start + 1
    while stop - start < _MOST_HEADER_ROWS and _names_columns(rows[stop:]):
        stop += 1
    if located:
        is_whole = geometry_columns.are_named_in(plain_tables.names_in(rows[start:stop]))
        return range(start, stop if is_whole else start + 1)
    while start and stop - start < _MOST_HEADER_ROWS and _spans(rows[start - 1], rows[start]):
        start -= 1
    return range(start, stop)


def _names_columns(rows: list[Row]) -> bool:
    """Whether the first has words, periods or units over all that the others have numbers in."""
    body = [row for row in rows[1:] if len(filled_cells(row)) > 1]
    if not body:
        return False
    row, columns = rows[0], map(filled_cells, map(list, zip_longest(*body, fillvalue="")))
    is_numeric = [2 * sum(map(_is_figures, cells)) > len(cells) for cells in columns]
    over = filled_cells([*compress(row, is_numeric)])
    lead = next(at for at, cell in enumerate(body[-1]) if cell.strip())
    if over == filled_cells(row) and not filled_cells(row[: lead + 1]):
        return bool(over) and not any(map(_NUMBER.fullmatch, over))
    is_mark = pc.match_substring_regex(pa.array(over, pa.string()), marks.PLACEHOLDER)
    return len(over) > 1 and not any(map(_is_figures, over)) and not pc.any(is_mark).as_py()


def _is_figures(cell: str) -> bool:
    return sum(map(str.isdigit, cell)) > sum(map(str.isalpha, cell))


def _spans(upper: Row, names: Row) -> bool:
    """Whether `upper` has headings over groups of `names`, and is no title or note."""
    places = [at for at, cell in enumerate(upper) if cell.strip()]
    named = filled_cells(names)
    if not named or (len(places) < 2 and not filled_cells(names[: max(places, default=0)])):
        return False
    is_lacking = len(set(named)) < len(named) or not filled_cells(names[places[0] :][:1])
    return is_lacking or (len(places) > 1 and places[-1] > places[0] + 1)


def _footer(tail: list[Row]) -> str | None:
    """How the notes begin that follow the last row of data."""
    rows, found = [*map(filled_cells, tail)], None
    # Notes have a cell or two. So have the rows of a list of codes.
    is_list = all(len(row) <= 2 for row in rows) and not any(
        _is_figures(r[-1]) for r in rows if r[1:]
    )
    most_words = min(5, max([2, *(len(row[0].split()) for row in rows if row[1:])]))
    for above, cells in reversed([*pairwise(rows)]):
        is_pair = len(cells) == 2 and (_is_figures(cells[1]) or (is_list and len(cells[1]) < 30))
        if len(cells) > 2 or (is_pair and not cells[0].endswith(":")):
            return found
        is_prose = len(cells) == 1 and (not above or len(cells[0].split()) > most_words)
        if cells and (_NOTE.match(cells[0]) or (is_prose and not _is_figures(cells[0]))):
            found = re.split("(?<=:)", cells[0])[0][:30]
    return found if rows and len(rows[0]) > 1 else None
