"""The columns that could be a key, and the ways in which two keys may be spelt alike."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, combinations, permutations, product

from geocontract.backends import keys
from geocontract.catalog import names, vocabulary
from geocontract.catalog.table_text import TableText
from geocontract.contract.layers import LocatedBy

EXACT = LocatedBy(layer="", column="")
_SAMPLE, _MOST_PARTS, _MOST_NUMBERS, _MOST_VALUES = 500, 6, 20, 300_000
# What to ignore in values that look like `E01 Alder`, `Alder (1234)`, `Alder, Ohio`, `A,NR,DE11`.
_AFFIXES = {r"\S*\d\S* ": " .*", r".*\(\w+\)$": r"^.*\(|\)$", "[^,]+, ": ",.*", r".*,\w+$": "^.*,"}
_FOOTNOTE, _PUNCTUATION = r" ?(\d\d?/|\*+|\(.\)|\[.\])$", "[-'\"= ]"


class Key:
    """The distinct values of one column or several."""

    def __init__(self, table: TableText, *columns: str) -> None:
        self.columns = columns
        counted = table.text.group_by(columns, use_threads=False).aggregate([([], "count_all")])
        self._parts = [each.combine_chunks() for each in counted.columns[:-1]]
        self._counts = counted.columns[-1].to_pylist()
        self.stored = self._parts[-1].to_pylist()
        self.spelt, self._rows = cache(self._spelt), cache(self._counted)

    def rows(self, how: LocatedBy = EXACT) -> Counter[str]:
        """How many have each value, in the form in which it is compared."""
        return self._rows(how)

    def merged(self, how: LocatedBy) -> set[str]:
        """The values that come from several stored ones."""
        return {value for value, n in Counter(self.spelt(how)).items() if value and n > 1}

    def _spelt(self, how: LocatedBy) -> list[str | None]:
        return list(keys.compared(self._parts, how).to_pylist())

    def _counted(self, how: LocatedBy) -> Counter[str]:
        rows = Counter[str]()
        for value, count in zip(self.spelt(how), self._counts, strict=True):
            if value is not None:
                rows[value] += count
        return rows

    @property
    def widths(self) -> list[int]:
        return [max(map(len, part.drop_null().to_pylist()), default=0) for part in self._parts]


def candidates(table: TableText) -> Iterator[Key]:
    columns = [c for c, f in table.fields.items() if f.type == "string" or f.numeric]
    # A key does not lie in the midst of a wide table's figures.
    amid = [c for c in columns if table.fields[c].numeric][_MOST_NUMBERS:-_MOST_NUMBERS]
    columns = [c for c in columns if c not in amid and len(table.distinct(c)) <= _MOST_VALUES]
    short = [c for c in columns if table.matches(c, r"^(\d\w{0,6})?$").mean() > 0.9]
    parts = [c for c in short if vocabulary.LEVEL.search(c) or table.matches(c, r"^0\d").any()]
    del parts[_MOST_PARTS:]
    several = chain(permutations(parts, 2), combinations(parts, 3), combinations(parts, 4))
    return (Key(table, *each) for each in chain(zip(columns), with_parents(columns), several))


def with_parents(columns: list[str]) -> Iterator[tuple[str, str]]:
    """Each column that may name a place, after one that may name the area which holds it."""
    places = [c for c in columns if vocabulary.LEVEL.search(c) or "nam" in c.lower()]
    return ((p, c) for p in columns for c in places[: 2 * _MOST_PARTS] if is_parent(p, c))


def is_parent(column: str, of: str) -> bool:
    """Places are numbered and named anew in each state, and tracts in each county."""
    upper, lower = (vocabulary.PARENT.fullmatch(names.snake_case(each)) for each in (column, of))
    if upper and upper["county"]:
        return bool(re.search("(?i)tract|block", of))
    return bool(upper and (not lower or lower["county"]))


def plain(ours: Key, theirs: Key) -> Iterator[LocatedBy]:
    """With every character of both, the simplest first."""
    ways = [EXACT] if len(ours.columns) == len(theirs.columns) else []
    if len(ours.columns) > len(theirs.columns) == 1:
        (whole,), (least, *rest) = theirs.widths, ours.widths
        for widths in product(*(range(width, width + 3) for width in rest)):
            if least <= whole - sum(widths) <= least + 1:
                ways.append(replace(EXACT, digits=(whole - sum(widths), *widths)))
    for way in ways:
        yield from (way, replace(way, match="loose"))


def with_affixes(ours: Key, theirs: Key) -> Iterator[LocatedBy]:
    for longer, shorter in ((ours, theirs), (theirs, ours)):
        values = list(longer.rows())
        for pattern in _affixes(values[:: len(values) // _SAMPLE + 1], shorter.widths[0]):
            yield replace(EXACT, ignore=pattern)
            yield replace(EXACT, ignore=pattern, match="loose")


def _affixes(sample: list[str], width: int) -> Iterator[str]:
    """Patterns for what the values have beside a name, or a code of that `width`."""

    def commonest(pattern: str, share: float = 0) -> str | None:
        found = Counter(each[1] for value in sample if (each := re.match(pattern, value)))
        is_usual = 2 * found.total() > len(sample) and max(found.values()) > share * len(sample)
        return escaped(found.most_common(1)[0][0]) if is_usual else None

    if prefix := commonest(r"(.*[^\W\d]\W*)\d[\d.]*$"):
        yield f"^{prefix}"
    # Digits that vary are part of the key.
    if prefix := commonest(rf"(.*\D.*)\w{{{width}}}$", 0.9):
        yield f"^{prefix}"
    if zeros := commonest(rf"\d{{{max(width, 4)}}}(000+)$", 0.5):
        yield f"{zeros}$"
    if word := commonest(r"[^,]+ ([^\W\d]+)(,|$)"):
        yield f" {word}(,.*)?$|,.*"
    yield from (ignored for sign, ignored in _AFFIXES.items() if commonest(f"({sign})"))
    if commonest(rf"(\w*\d\w*{_PUNCTUATION}+\w+$|['=])"):
        yield _PUNCTUATION
    if any(re.search(_FOOTNOTE, value) for value in sample):
        yield _FOOTNOTE


def escaped(text: str) -> str:
    return re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", text)
