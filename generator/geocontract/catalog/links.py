"""Finds the layer that locates a table with no geometry: one whose key some columns of it hold."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, product, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends import keys
from geocontract.backends.files.formats.contents import TEXT, to_numpy
from geocontract.backends.geometry.arrays import Mask
from geocontract.backends.inventory import Inventory
from geocontract.catalog import key_spellings, names, roles, vocabulary
from geocontract.catalog.draft_layer import Sketch
from geocontract.catalog.key_spellings import Key
from geocontract.catalog.table_text import TableText, count
from geocontract.contract import wording
from geocontract.contract.layers import LocatedBy

_GENERIC = {"id", "no", "nr", "num", "number", "code", "key", "name", "the", "of", "field", "layer"}
_COUNTS = re.compile(r"(^|_)((total|count)(_|$)|(n|num|number|sum)_)|[^ups]s$")
_WHOLE = re.compile(r"(0?[0-9]|[1-9][0-9]{0,17})(\.0+)?")
_MOST_PLACEHOLDERS = 10
# The logarithm of how much likelier a match must be for a key than for numbers at random.
_BEYOND_CHANCE = 7


@dataclass(frozen=True)
class Target:
    """The key of a layer."""

    sketch: Sketch
    key: Key
    is_tail: bool
    """Whether it is the end of a longer key, as a county's number is of its full code."""

    @property
    def is_id(self) -> bool:
        """Or the primary key of a file, which no field reads."""
        layer, column = self.sketch.layer, self.key.columns[0]
        return column == layer.id or all(field.column != column for field in layer.fields.values())


@dataclass(frozen=True)
class Link:
    columns: tuple[str, ...]
    target: Target
    how: LocatedBy
    known: set[str]
    """The keys that both have."""
    words: int
    rivals: tuple[str, ...] = ()

    @property
    def fit(self) -> tuple[int, ...]:
        """The link that tells the most features apart is best."""
        is_area = self.target.sketch.layer.geometry == "polygon"
        return len(self.known), is_area, not self.repeated, self.words

    @property
    def repeated(self) -> list[str]:
        return [value for value, rows in self.target.key.rows(self.how).items() if rows > 1]

    @property
    def missing(self) -> list[str]:
        """The keys of the features that no row names."""
        pairs = zip(self.target.key.stored, self.target.key.spelt(self.how), strict=True)
        return [stored for stored, spelt in pairs if spelt and spelt not in self.known]

    def placed(self, table: TableText) -> Mask:
        named = keys.compared([table[column] for column in self.columns], self.how)
        return to_numpy(pc.is_in(named, pa.array(self.known, TEXT)))

    def __str__(self) -> str:
        ours, theirs = (wording.examples(each) for each in (self.columns, self.target.key.columns))
        return f"it seems to hold the {theirs} of {self.target.sketch.place.title}, in {ours}"


def targets(sketches: list[Sketch], inventory: Inventory) -> Iterator[Target]:
    for sketch in sketches:
        stored = [f.column or "" for f in sketch.layer.fields.values()]
        pairs = (
            list(key_spellings.with_parents(stored)) if sketch.layer.geometry == "polygon" else []
        )
        own = [column for column in sketch.keys if _may_name_features(names.snake_case(column))]
        if not (columns := list(dict.fromkeys(chain(own, *pairs)))):
            continue
        table = TableText(sketch.layer, inventory.open(sketch.layer).texts(columns))
        first = {column: table[column][:20].to_pylist() for column in own}
        for column, values in first.items():
            longer = (each for each in first.values() if each != values)
            is_tail = any(all(map(_ends_in_code, each, values)) for each in longer)
            yield Target(sketch, Key(table, column), is_tail)
        distinct = (pair for pair in pairs if count(table.groups(*pair)) == len(table))
        yield from (Target(sketch, Key(table, *pair), False) for pair in distinct)


def _may_name_features(name: str) -> bool:
    return bool(vocabulary.KEY.search(name) or not vocabulary.NO_KEY.search(name))


def find(table: TableText, candidates: list[Target]) -> tuple[Link | None, str | None]:
    """The best link, and why a better one that was found will not do."""
    tried = starmap(_link, product(key_spellings.candidates(table), candidates))
    found = sorted(filter(None, tried), key=_preference, reverse=True)
    refusal = None
    for link in found:
        if link.repeated:
            shared = f"several features share one ({wording.examples(link.repeated)})"
            return None, f"{link}, but {shared}; dissolve those, or put it under their `joins`"
        if any(_is_narrower(other, link, table) for other in found):
            continue
        if parent := _other_half(table, link):
            fix = "give `located_by` both columns, or skip the rows of the others"
            refusal = refusal or f"{link}, but only within each {wording.literal(parent)}; {fix}"
            continue
        return replace(link, rivals=tuple(dict.fromkeys(_rivals(link, found, table)))), None
    return None, refusal


def _rivals(link: Link, found: list[Link], table: TableText) -> Iterator[str]:
    """Another layer with the same key, or another column of it, as a journey has two ends."""
    places = count(table.groups(*link.columns))
    for other in found:
        if other.target.sketch is not link.target.sketch and other.fit == link.fit:
            yield other.target.sketch.place.title
        pair = (*link.columns, *other.columns)
        if other.target is link.target and count(table.groups(*pair)) > 1.5 * places:
            yield f"the column {wording.literal(other.columns[-1])}"


def _is_narrower(link: Link, than: Link, table: TableText) -> bool:
    """Whether one more column finds the same features, and leaves out their namesakes."""
    has_more = set(link.columns) > set(than.columns) and len(link.known) == len(than.known)
    return has_more and bool(link.placed(table).sum() < than.placed(table).sum())


def _preference(link: Link) -> tuple[int, ...]:
    """Of keys that fit alike, a code before a name, and the plainest spelling."""
    theirs, is_code = link.target.key.columns, bool(re.search(r"\d", min(link.known)))
    is_whole, is_id = not link.target.is_tail, link.target.is_id
    return *link.fit[:-1], is_whole, -len(theirs), is_code, not link.how.ignore, link.words, is_id


def _link(ours: Key, target: Target) -> Link | None:
    """In the spelling that places most rows, if that is more than chance."""
    theirs = target.key

    def placed(how: LocatedBy) -> int:
        rows, known = ours.rows(how), ours.rows(how).keys() & theirs.rows(how).keys()
        total = sum(rows[value] for value in known)
        if 2 * total <= ours.rows().total() and 2 * len(known) <= len(theirs.rows(how)):
            return 0
        # What is ignored may be just what tells places apart.
        return 0 if (how.ignore and known & ours.merged(how)) or theirs.merged(how) else total

    ways = list(key_spellings.plain(ours, theirs))
    if len(ours.columns) == len(theirs.columns) == 1 and not target.is_tail:
        ways += key_spellings.with_affixes(ours, theirs)
    if not (ways and placed(how := max(ways, key=placed))):
        return None
    # A code that several features share is a placeholder, unless the table means something by it.
    blanks = [
        stored
        for stored, spelt in zip(theirs.stored, theirs.spelt(how), strict=True)
        if theirs.rows()[stored] > 1
        and (roles.NO_CODE.fullmatch(stored) or spelt not in ours.rows(how))
    ]
    if 0 < len(blanks) <= _MOST_PLACEHOLDERS:
        listed = f"^({'|'.join(map(key_spellings.escaped, blanks))})$"
        how = replace(how, ignore="|".join(filter(None, [listed, how.ignore])))
    if not (known := ours.rows(how).keys() & theirs.rows(how).keys()):
        return None
    # `Ward 7` says what it is the number of.
    said = how.ignore if how.ignore and any(map(re.compile(how.ignore).search, ours.rows())) else ""
    words = _shared_words(ours.columns[-1], said, target)
    if words or _surprise(known, ours.rows(how), theirs.rows(how)) > _BEYOND_CHANCE:
        return Link(ours.columns, target, how, known, words)
    return None


def _surprise(known: set[str], ours: Collection[str], theirs: Collection[str]) -> float:
    """The more of all possible values a layer has as keys, the less a match says."""
    hits, values, ids = (
        np.array([*filter(_WHOLE.fullmatch, each)], dtype=float) for each in (known, ours, theirs)
    )
    if 2 * len(hits) <= len(known):
        chance = math.log(len(theirs) * len(ours) / len(known))
        sizes = (sum(math.log(10 if c.isdigit() else 26) for c in value) for value in known)
        return sum(max(0, size - chance) for size in sizes)
    # Small counts and years lie close together, unless they are just the ids and no others.
    is_same = 2 * len(hits) > max(len(values), len(ids))
    low, high = 0 if is_same or ids.min() >= 10_000 else ids.min(), ids.max()
    rate = len(hits) / np.count_nonzero((values >= low) & (values <= high))
    odds = rate * (high - low + 1) / len(ids)
    return len(hits) * math.log(odds) if odds > 3 else 0


def _shared_words(column: str, ignored: str, target: Target) -> int:
    """A program's own row number is seldom what a table refers to, and `schools` is a count."""
    ours, theirs = names.snake_case(column), names.snake_case(target.key.columns[-1])
    if roles.is_serial(theirs) or (ours != theirs and _COUNTS.search(ours)):
        return 0
    named = _stems(f"{theirs} {target.sketch.place.stem}")
    pairs = (sorted(pair, key=len) for pair in product(_stems(f"{ours} {ignored}"), named))
    # A word may be cut short, as in `dep` and `communit`.
    alike = {short for short, long in pairs if long[: max(3, len(short))] == short}
    return len(alike) or int(ours == theirs == "code")


def _stems(name: str) -> set[str]:
    words = set(re.findall("[a-z]{2,}", re.sub(r"fp\d*(_|$)", "_fips_", names.snake_case(name))))
    return {re.sub("(ies|y|s)$", "", word) or word for word in words - _GENERIC}


def _other_half(table: TableText, link: Link) -> str | None:
    """The column without which the key stands for several places, or may stand for another."""
    placed = table.only(link.placed(table))
    for column in table.fields:
        if column in link.columns or not key_spellings.is_parent(column, link.columns[-1]):
            continue
        named = placed.only(placed.matches(column, r"\w"))
        places, pairs = named.groups(*link.columns), named.groups(column, *link.columns)
        # Each key's rows in its commonest parent. A few others are slips of the keyboard.
        usual = np.zeros(count(places))
        np.maximum.at(usual, places, np.bincount(pairs)[pairs])
        is_shared = usual.sum() < 0.98 * len(named)
        is_unchecked = link.target.is_tail and placed.matches(column, r"^\d+$").all()
        if (is_shared or is_unchecked) and not placed.matches(column, vocabulary.A_STATUS).any():
            return column
    return None


def _ends_in_code(longer: str, value: str) -> bool:
    return longer.endswith(value) and longer.removesuffix(value)[-1:].isdigit()
