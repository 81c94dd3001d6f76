"""The columns that could be a key, and the ways in which two keys may be spelt alike."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product

from geocontract.backends import keys
from geocontract.catalog.table_text import TableText
from geocontract.contract.layers import LocatedBy

EXACT = LocatedBy(layer="", column="")
_SAMPLE = 500
# What to ignore in values that look like `E01 Alder`, `Alder (1234)`, `Alder, Ohio`, `A,NR,DE11`.
_AFFIXES = {r"\S*\d\S* ": " .*", r".*\(\w+\)$": r"^.*\(|\)$", "[^,]+, ": ",.*", r".*,\w+$": "^.*,"}
_FOOTNOTE = r" ?(\d\d?/|\*+|\(.\)|\[.\])$"


class Key:
    """The distinct values of one column or several."""

    def __init__(self, table: TableText, *columns: str) -> None:
        self.columns = columns
        counted = table.text.group_by(columns, use_threads=False).aggregate([([], "count_all")])
        self._parts = [each.combine_chunks() for each in counted.columns[:-1]]
        self._counts = counted.columns[-1].to_pylist()
        self._spelt: dict[LocatedBy, tuple[Counter[str], set[str]]] = {}

    def rows(self, how: LocatedBy = EXACT) -> Counter[str]:
        """How many have each value, in the form in which it is compared."""
        return self._in(how)[0]

    def merged(self, how: LocatedBy) -> set[str]:
        """The values that come from several stored ones."""
        return self._in(how)[1]

    def _in(self, how: LocatedBy) -> tuple[Counter[str], set[str]]:
        if how not in self._spelt:
            rows, merged = self._spelt[how] = Counter[str](), set[str]()
            values = keys.compared(self._parts, how).to_pylist()
            for value, count in zip(values, self._counts, strict=True):
                if value in rows:
                    merged.add(value)
                if value is not None:
                    rows[value] += count
        return self._spelt[how]

    @property
    def widths(self) -> list[int]:
        return [max(map(len, part.drop_null().to_pylist()), default=0) for part in self._parts]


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
        for pattern in _affixes(list(longer.rows()), shorter.rows()):
            yield from (
                replace(EXACT, ignore=pattern),
                replace(EXACT, ignore=pattern, match="loose"),
            )


def _affixes(values: list[str], others: Collection[str]) -> Iterator[str]:
    """Patterns for what most of `values` have beside a code or a name."""
    sample = values[:: len(values) // _SAMPLE + 1]

    def commonest(pattern: str) -> str | None:
        found = Counter(each[1] for value in sample if (each := re.match(pattern, value)))
        return found.most_common(1)[0][0] if 2 * found.total() > len(sample) else None

    if prefix := commonest(r"(.*[^\W\d]\W*)\d[\d.]*$"):
        yield f"^{escaped(prefix)}"
        # The prefix may end in digits. If several would do, they are part of the key.
        width = len(next(iter(others), ""))
        cuts = Counter(v[:-width] for v in values if v[-width:] in others and v.startswith(prefix))
        yield from (f"^{escaped(cut)}" for cut in cuts if len(cuts) == 1 and cut != prefix)
    yield from (ignored for sign, ignored in _AFFIXES.items() if commonest(f"({sign})"))
    if any(re.search(_FOOTNOTE, value) for value in sample):
        yield _FOOTNOTE
    if word := commonest(r"[^,]+ ([^\W\d]+)(,|$)"):
        yield f" {word}(,.*)?$|,.*"


def escaped(text: str) -> str:
    return re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", text)
