"""The type of each column that is stored as text, and how it is spelt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from geocontract.backends.files.formats import cells
from geocontract.backends.files.formats.contents import Contents, to_numpy
from geocontract.backends.files.guess import marks
from geocontract.backends.geometry.arrays import Mask
from geocontract.backends.inventory import Doubt, Harm
from geocontract.contract import wording
from geocontract.contract.layers import SERIAL_DAYS, UNIX_TIMES, Field, ReadOptions

# The share of a column that may fail to fit a type, and that makes it worth a warning.
_FEW, _MANY = 0.1, 0.5
# A longer name is a heading, such as "households with a telephone".
_LONG_NAME = 26

_CODE = r"^[+-]?0\d|^\+\d{7}|^\d{16,}$|^\d+E\d+$"
_LETTERED = re.compile(r"\d+[A-Za-z]{1,2}|[A-Za-z]{1,2}\d+")
_TEXT_BY_NAME = re.compile(
    r"zip|post_?(al_?)?code|plz|postleit|phone|telefon|fax|(^|[ _])(tract|ct_?name)$"
    r"|geo_?(id|code)|fips|(state|county)fp|codgeo|insee|naics|^(d?g|ct|da|csd|cd|pr)uid$"
)
_CODE_BY_NAME = re.compile(r"(^|[ _])(u?id|no|nr|num|ref)$|(?<!total).(number|nummer)$|code$")
# In these a letter, a sign or a plus is part of the value.
_CLASS_BY_NAME = re.compile(r"(^|[ _])(age|band|class|grade|floor|level|house|unit|zone|district)$")
_COUNT_BY_NAME = re.compile(r"people|popul|persons|households|count|cases|anzahl|einwohner")
_WHOLE_BY_NAME = re.compile(f"{_COUNT_BY_NAME.pattern}|income|total")
_DATE_BY_NAME = re.compile(r"(?<![a-z])date(?![a-z])|datum(?![a-z])")
_TIME_BY_NAME = re.compile(r"date|datum|time|created|updated|edited|_da?t$")
_SIGNS = re.compile(r"-?(\D{0,3}[$€£¥] ?)?-?\d[\d.,'\s]*?(\s?[%$€£¥]|\s[^\d\\]{1,6})?")

_GROUPINGS = ("1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5", "1 234.5", "1'234.5")
_DAYS = (
    *(mark.join(order) for mark in "./-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(order) for mark in "./-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"))),
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y", "%Y %b %d"),
)
_CLOCKS = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ", %H:%M")
_TIMES = ("", *_CLOCKS, " %H:%M:%S%z", " %H:%M:%S %z", " %I:%M:%S %p %z")


class _Texts:
    """The distinct values of a column of text, without blanks, placeholders and flags."""

    def __init__(self, name: str, stored: pa.Array, decimal: str) -> None:
        counted = pc.value_counts(pc.utf8_trim_whitespace(cells.as_text(stored)).drop_null())
        counted = counted.filter(pc.not_equal(counted.field("values"), ""))
        texts, counts = counted.flatten()
        is_class = any(p.search(_slug(name)) for p in (_CODE_BY_NAME, _CLASS_BY_NAME))
        is_mark = pc.match_substring_regex(texts, marks.PLACEHOLDER)
        if is_class:
            is_mark = pc.and_not(is_mark, pc.match_substring_regex(texts, "^[A-Z]$"))
        else:
            is_mark = pc.or_(is_mark, pc.match_substring_regex(texts, marks.WITHHELD))
        nulls = tuple(texts.filter(is_mark).to_pylist())
        self.texts = texts.filter(pc.invert(is_mark))
        self.counts = to_numpy(counts.filter(pc.invert(is_mark)))
        flags = () if is_class else self._take_flags(_slug(name))
        self.has_debits = False
        if not is_class and self.share(marks.BRACKETED):
            # Accountants put a debit in brackets, and statisticians a number that is unsure.
            is_count = decimal == "," or _COUNT_BY_NAME.search(_slug(name)) or self.share("^-")
            self.has_debits = bool(self.share("[$€£]") or not is_count)
            flags += () if self.has_debits else ("(", ")")
            self.texts = pc.replace_substring_regex(self.texts, marks.BRACKETED, r"\1\2")
        self.field = Field(name=name, column=name, type="string", nulls=nulls, flags=flags)
        self.sample: list[str] = self.texts[:: len(self.texts) // 5 + 1].to_pylist()
        self._decimal = decimal

    def _take_flags(self, name: str) -> tuple[str, ...]:
        before, bare, after = pc.extract_regex(self.texts, marks.FLAGGED).flatten()
        found = pc.utf8_trim_whitespace(pa.concat_arrays([before, after]))
        flags = tuple(filter(None, pc.unique(found).to_pylist()))
        is_unit = len(flags) == 1 and self.share(rf"\Q{flags[0]}\E$") == 1
        # After a median a minus means "or less". Elsewhere it may be the number's sign.
        if is_unit or ("-" in flags and "+" not in flags and "median" not in name):
            return ()
        self.texts = pc.coalesce(bare, self.texts)
        return flags

    def share(self, pattern: str) -> float:
        return self.share_of(to_numpy(pc.match_substring_regex(self.texts, pattern)))

    def share_of(self, mask: Mask) -> float:
        return float(self.counts[mask].sum() / max(self.counts.sum(), 1))

    def readings(self, fields: list[Field]) -> tuple[list[Field], list[str], float]:
        """The fields that fit best and disagree, the values that fit none, and their share."""
        tried = [(field, *cells.read(self.texts, field, self._decimal)) for field in fields]
        least = min(self.share_of(misfits) for _, _, misfits in tried)
        best = [each for each in tried if self.share_of(each[2]) == least]
        rivals = [a for n, a in enumerate(best) if not any(a[1].equals(b[1]) for b in best[:n])]
        return [field for field, _, _ in rivals], self.texts.filter(best[0][2]).to_pylist(), least


def fields(
    found: Contents, options: ReadOptions, decimal: str | None
) -> tuple[dict[str, Field], list[Doubt]]:
    """A field for each column, and what to check.

    `decimal` is the mark that the file shows beyond doubt, if it shows one.
    """
    guessed, undecided, said = {}, {}, list[tuple[str, Doubt]]()
    for name, stored in found.cells.items():
        slug, doubts = _slug(name), list[Doubt]()
        field = Field(name=name, column=name, type=found.stored.columns[name].type or "string")
        if field.type == "string" and not (len(slug) < _LONG_NAME and _TEXT_BY_NAME.search(slug)):
            rivals = _from_text(_Texts(name, stored, options.decimal), options, decimal, doubts)
            if len(rivals) == 1 and "%y" not in (rivals[0].format or ""):
                field = rivals[0]
            elif rivals:
                undecided[name] = rivals
        if field.numeric:
            field = _from_numbers(cells.read(stored, field, options.decimal)[0], field, doubts)
        if field.temporal:
            blanks = marks.among_dates(stored, cells.read(stored, field)[0])
            field = replace(field, nulls=(*field.nulls, *blanks))
        is_text = field.type == "string" and found.row_numbers is not None
        if is_text and pc.any(pc.equal(stored, "")).as_py():
            field = replace(field, nulls=("",))  # Delimited text has no other way to spell null.
        guessed[name] = field
        said += ((name, doubt) for doubt in (*doubts, *_doubts(field, stored)))
    days = {_day(field): name for name, field in guessed.items() if _day(field)}
    for name, rivals in undecided.items():
        if len(settled := [field for field in rivals if _day(field) in days]) == 1:
            guessed[name] = settled[0]
            problem = "does not show its day from its month, so it has the `format` of"
            said.append((name, Doubt(f"{problem} {wording.literal(days[_day(settled[0])])}")))
        else:
            said.append((name, Doubt(_undecided(rivals, options), Harm.NO_ANSWER)))
    return guessed, list(_merged(said))


def _day(field: Field) -> str | None:
    return field.format.split()[0] if field.temporal and field.format else None


def _merged(said: list[tuple[str, Doubt]]) -> Iterator[Doubt]:
    """A wide table has the same marks in hundreds of columns."""
    for doubt in dict.fromkeys(doubt for _, doubt in said):
        first, *others = (name for name, each in said if each == doubt)
        also = f" (like {wording.examples(others)})" if others else ""
        yield Doubt(f"the column {wording.literal(first)}{also} {doubt.text}", doubt.harm)


def _doubts(field: Field, stored: pa.Array) -> Iterator[Doubt]:
    slug = _slug(field.name)
    if field.type != "string" and field.nulls:
        is_plain = not re.search(r"\d", "".join(field.nulls))
        said = f"has {wording.examples(sorted(field.nulls))}, now in its `nulls`"
        yield Doubt(said, Harm.UNTIDY if is_plain else Harm.WRONG_ANSWER)
    if field.flags:
        said = f"has {wording.examples(field.flags)} beside some numbers, now in its `flags`"
        yield Doubt(f"{said}, so those count as exact")
    if (field.format or "").startswith("("):
        fix = 'if they are not, take the brackets from `format`, and write `flags: ["(", ")"]`'
        yield Doubt(f"has numbers in brackets, which are read as negative; {fix}")
    if field.numeric and (_DATE_BY_NAME.search(slug) or _may_be_serial(slug, stored)):
        fix = f"if they are a spreadsheet's days, write `type: date` and `format: {SERIAL_DAYS}`"
        yield Doubt(f"may be of dates, but holds numbers; {fix}", Harm.NO_ANSWER)


def _slug(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", anyascii(name)).lower()


def _may_be_serial(slug: str, stored: pa.Array) -> bool:
    """Named for an event, as `opened` is, with values from about 1980 to 2040."""
    if not re.search("(ed|_at|_on|day|time)$", slug):
        return False
    days = pc.match_substring_regex(cells.as_text(stored[:1000]), r"^([34]\d{4}([.,]\d+)?)?$")
    return bool(pc.all(days).as_py())


def _from_text(
    values: _Texts, options: ReadOptions, decimal: str | None, doubts: list[Doubt]
) -> list[Field]:
    """The ways to read it that are equally good. With none, it is text."""
    base = values.field
    if values.share("(?i)^(true|false)$") == 1:
        return [replace(base, type="boolean")]
    if values.share(r"\d") < _MANY or not (candidates := [*_dates(values)] or [*_numbers(values)]):
        return []
    # Numbers with no three digits after a mark can be read in only one way.
    is_plain = candidates[0].numeric and not values.share(r"[.,]\d{3}$")
    rivals, odd, share = values.readings(candidates[:1])
    if odd or not is_plain:
        rivals, odd, share = values.readings(candidates)
    if len(rivals) > 1 and rivals[0].numeric and (decimal or options.delimiter is None):
        # Only where commas part the cells, or nothing does, is 1.234 taken for what it seems.
        sure = [f for f in rivals if f"234{decimal or '.'}5" in _spelling(f, options)]
        # A program that writes 12.400 for 12.4 would not write 850 for 850.000.
        is_padded = values.share(rf"[{decimal or '.'}]\d\d0$") and values.share(r"^-?[1-9]\d?\d?$")
        is_whole = values.share(r"[$£]|^\d+$") or _WHOLE_BY_NAME.search(_slug(base.name))
        if sure and not is_padded and (decimal or is_whole or not values.share(",")):
            rivals = sure[:1]
    is_few = share <= _FEW or (len(odd) == 1 and len(values.texts) > 3)
    is_code = _CODE_BY_NAME.search(_slug(base.name)) or all(map(_LETTERED.fullmatch, odd))
    if odd and (not is_few or is_code):
        what = "numbers" if rivals[0].numeric else "dates"
        problem = f"is left as text, since it holds {wording.examples(odd)} among its {what}"
        if share < _MANY:
            doubts.append(
                Doubt(f"{problem}; to compare it as {what}, set its `type`", Harm.NO_ANSWER)
            )
        return []
    if values.has_debits and rivals[0].numeric:
        rivals = [replace(field, format=f"({_spelling(field, options)})") for field in rivals]
    return [_narrowest(values, field, options) for field in rivals]


def _spelling(field: Field, options: ReadOptions) -> str:
    return field.format or f"1234{options.decimal}5"


def _are_codes(values: _Texts) -> bool:
    """Codes are of one length. Those of census tracts have two decimals, mostly from .00 up."""
    name = _slug(values.field.name)
    if _CODE_BY_NAME.search(name) and values.share(r"^\d+\.\d*[1-9]\d*$") and "num" not in name:
        return True
    is_even = len(pc.unique(pc.utf8_length(values.texts))) == 1
    is_named = name.endswith("code") and values.share(r"^\d{4,}$")
    is_tract = values.share(r"^\d{7}\.0\d$") >= _MANY and values.share("[1-9]$")
    return bool(values.share(_CODE) or (is_even and (is_named or is_tract)))


def _numbers(values: _Texts) -> Iterator[Field]:
    signs = next(filter(None, map(_SIGNS.fullmatch, values.sample)), None)
    if _are_codes(values) or not (signs or values.share(cells.NUMBER) >= _MANY):
        return
    yield (plain := replace(values.field, type="number"))
    if signs:
        before, after = signs[1] or "", signs[2] or ""
        # A word after every number is its unit. After only some, it is part of a code.
        if after.strip().isalpha() and values.share(f"{re.escape(after.strip())}$") < 1:
            after = ""
        yield from (replace(plain, format=f"{before}{each}{after}") for each in _GROUPINGS)


def _dates(values: _Texts) -> Iterator[Field]:
    plain = replace(values.field, type="datetime", flags=())
    dated = [text for text in values.sample if re.search(r"\w+[-./ ]\w+[-./, ]+\d\d", text[:40])]
    if any(re.match(r"\d{4}[-/]\d\d[-/]\d\d", text) for text in dated):
        yield plain
    for day, time in product(_DAYS, _TIMES) if any(len(text) < 40 for text in dated) else ():
        for text in dated:
            with suppress(ValueError):
                datetime.strptime(text, day + time)
                yield replace(plain, format=day + time)
                break


def _narrowest(values: _Texts, field: Field, options: ReadOptions) -> Field:
    """An integer if every number is whole, and a date if every time is a midnight with no zone."""
    narrow = replace(field, type="integer" if field.numeric else "date")
    wide, exact = (cells.read(values.texts, each, options.decimal)[0] for each in (field, narrow))
    has_zones = field.temporal and values.share(r"(?i):\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")
    return narrow if exact.cast(wide.type, safe=False).equals(wide) and not has_zones else field


def _from_numbers(numbers: pa.Array, field: Field, doubts: list[Doubt]) -> Field:
    """They may be days, a count of time since 1970, or have marks for no data."""
    low, high = (each.as_py() for each in pc.min_max(numbers).values())
    if low is not None and _TIME_BY_NAME.search(_slug(field.name)):
        if field.type == "integer" and low >= 1000_01_01 and high <= 2999_12_31:
            dated = replace(field, type="date", format="%Y%m%d")
            return field if cells.read(numbers, dated)[1].any() else dated
        for name, per_second in UNIX_TIMES.items():
            if 3e8 <= high / per_second < 5e9:
                return replace(field, type="datetime", format=name)
    sure, unsure = marks.among_numbers(numbers)
    if unsure:
        fix = "if that stands for no value, list it in `nulls`"
        doubts.append(Doubt(f"holds {wording.examples(unsure)}; {fix}"))
    return replace(field, nulls=(*field.nulls, *sure))


def _undecided(rivals: list[Field], options: ReadOptions) -> str:
    why = "a decimal mark cannot be told from a separator of thousands"
    if rivals[0].temporal:
        has_short_years = any("%y" in (field.format or "") for field in rivals)
        why = f"{'year, ' if has_short_years else ''}day and month cannot be told apart"
    spellings = (_spelling(field, options) for field in rivals)
    choices = wording.listing(f'`format: "{each}"`' for each in spellings)
    kind = "number" if rivals[0].numeric else rivals[0].type
    fix = f"write `type: {kind}` and {choices}"
    return f"is left as text, since {why}; {fix}"
