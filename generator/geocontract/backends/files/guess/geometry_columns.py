"""Which columns of a table hold its geometry, and how their numbers are spelt."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from geocontract.backends.files import reader
from geocontract.backends.files.formats import cells
from geocontract.backends.files.formats.contents import TEXT, Contents

_SAMPLE_ROWS = 2000
# Words for x and y in the names of columns. The first kind says that they are degrees.
_LON_LAT = (
    *(("longitude", "latitude"), ("longitud", "latitud"), ("longitudine", "latitudine")),
    *(("long", "lat"), ("lon", "lat"), ("lng", "lat"), ("dolgota", "shirota"), ("jingdu", "weidu")),
    *((f"{x}engrad", "breitengrad") for x in ("lang", "laeng")),
    *(("lengtegraad", "breedtegraad"), ("longitud", "latitude")),
)
# These also mean length and width, which are seldom given to four decimals.
_LON_LAT_OR_SIZE = (("lang", "breit"), ("laeng", "breit"), ("lengte", "breedte"))
_X_Y = (("x", "y"), ("east", "north"), ("rechts", "hoch"), ("ost", "nord"), ("e", "n"))
_NUMERIC = r"^[+-]?\d[\d., ]*([eE][+-]?\d+)?$"
_GEOJSON = r'^\s*\{[^{]*"coordinates"'
_WKT = r"(?i)^\s*(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\s*(Z|M|ZM)?\s*(\(|EMPTY)"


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


def are_named_in(names: Iterable[str]) -> bool:
    return any(_axis_pairs(names, (*_LON_LAT, *_LON_LAT_OR_SIZE)))


def candidates(found: Contents) -> Iterator[tuple[dict[str, Any], bool]]:
    """The keys that name them, the best first, and whether their names say they hold degrees."""
    if found.wkb is not None:
        yield {}, False
    texts = {name: each for name, each in found.cells.items() if each.type == TEXT}
    wkt = [name for name, each in texts.items() if _mostly(each, _WKT)]
    if shapes := [name for name in wkt if not _mostly(texts[name], r"(?i)^\s*POINT")]:
        yield {"wkt_column": shapes[0]}, False
    if geojson := [name for name, each in texts.items() if _mostly(each, _GEOJSON)]:
        yield {"wkt_column": geojson[0]}, True
    numeric = [name for name, each in found.cells.items() if _mostly(each, _NUMERIC)]
    precise = [name for name in numeric if _mostly(found.cells[name], r"[.,]\d{4}")]
    named = chain(_axis_pairs(numeric, _LON_LAT), _axis_pairs(precise, _LON_LAT_OR_SIZE))
    if pair := next(named, None):
        yield {"x_column": pair[0], "y_column": pair[1]}, True
    if wkt:
        yield {"wkt_column": wkt[0]}, False
    pairs = sorted(_axis_pairs(numeric, _X_Y), key=lambda pair: not _are_degrees(found, pair))
    both = [name for name, each in texts.items() if _mostly(each, reader.LAT_LON)]
    if both and not (pairs and _are_degrees(found, pairs[0])):
        yield {"lat_lon_column": both[0]}, False
    if pairs:
        yield {"x_column": pairs[0][0], "y_column": pairs[0][1]}, False


def _mostly(stored: pa.Array, pattern: str) -> bool:
    text = cells.as_text(stored)
    filled = text.filter(pc.not_equal(text, ""))[:_SAMPLE_ROWS]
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
                votes[mark] += _mostly(each, _NUMERIC)
    return None if votes["."] == votes[","] else max(votes, key=votes.__getitem__)
