"""Reads stored values as the type that a field declares. Nothing here guesses."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.files.formats.contents import TEXT, to_numpy
from geocontract.backends.files.values import Values
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.contract import time_zones
from geocontract.contract.layers import NUMBER_FORMAT, SERIAL_DAYS, UNIX_TIMES, UTC, Field

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"

_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_FILLERS = {"string": "", "boolean": False, "number": 0.0}
_MICROSECONDS = pa.timestamp("us")
_CALENDAR = np.array(["0001-01-01", "9999-12-31T23:59:59.999999"], "datetime64[us]")
_SERIAL_OF_1970 = 25_569
_NO_TIME = np.datetime64("NaT", "us")


def convert(cells: pa.Array, field: Field, decimal: str = ".") -> tuple[Values, Mask]:
    """The values, and the rows that are null only because their value does not fit."""
    typed, misfits = read(cells, field, decimal)
    null = to_numpy(typed.is_null())
    if typed.null_count:
        typed = typed.fill_null(pa.scalar(_FILLERS.get(field.type, 0), typed.type))
    return Values(to_numpy(typed), null), misfits


def read(cells: pa.Array, field: Field, decimal: str = ".") -> tuple[pa.Array, Mask]:
    cells = _without_nulls(cells, field)
    typed = _typed(cells, field, decimal)
    misfits = to_numpy(pc.and_(typed.is_null(), cells.is_valid()))
    if field.nulls and field.type != "string":
        # `-9999` stands for -9999.0 too, and a date for its midnight.
        markers = _typed(pa.array(field.nulls, TEXT), replace(field, format=None), ".")
        typed = _unless(pc.is_in(typed, markers), typed)
    return typed, misfits


def as_text(cells: pa.Array) -> pa.Array:
    """As keys compare. A whole number has neither a decimal mark nor an exponent."""
    if cells.type == TEXT:
        return cells
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        return pc.coalesce(_integers(cells).cast(TEXT), cells.cast(TEXT))
    return cells.cast(TEXT)


def with_texts(cells: pa.Array, rows: Array, texts: pa.Array, decimal: str) -> pa.Array:
    """A typed column as text, for a format that lets some `rows` hold `texts` of any kind."""
    mask = np.zeros(len(cells), dtype=bool)
    mask[rows] = True
    spelt = pc.replace_substring(as_text(cells), ".", decimal)
    return pc.replace_with_mask(spelt, mask, texts.cast(TEXT))


def _unless(mask: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.nulls(1, cells.type)[0], cells)


def _only(mask: pa.Array, cells: pa.Array) -> pa.Array:
    return _unless(pc.invert(mask), cells)


def _without_nulls(cells: pa.Array, field: Field) -> pa.Array:
    markers = field.nulls
    if pa.types.is_floating(cells.type):
        # By way of text, so that a stored 0.1 does not become 0.10000000149.
        cells = cells if cells.type == pa.float64() else cells.cast(TEXT).cast(pa.float64())
        cells = _only(pc.is_finite(cells), cells)
        numbers = _floats(pa.array(markers, TEXT)) if markers else None
        return _unless(pc.is_in(cells, numbers), cells) if markers else cells
    if cells.type == TEXT and field.type != "string":
        cells, markers = pc.utf8_trim_whitespace(cells), (*markers, "")
    if not markers:
        return cells
    return _unless(pc.is_in(as_text(cells), pa.array(markers, TEXT)), cells)


def _typed(cells: pa.Array, field: Field, decimal: str) -> pa.Array:
    if field.type == "string":
        return as_text(cells)
    if field.temporal:
        return _moments(cells, field)
    if field.type == "boolean":
        if pa.types.is_boolean(cells.type) or pa.types.is_integer(cells.type):
            return cells.cast(pa.bool_())
        words = pa.array(_TRUE + _FALSE, TEXT)
        return pc.less(pc.index_in(pc.ascii_lower(as_text(cells)), words), len(_TRUE))
    if cells.type == TEXT:
        if field.flags:
            flag = "|".join(rf"\Q{each}\E" for each in sorted(field.flags, key=len, reverse=True))
            cells = pc.replace_substring_regex(cells, rf"^(({flag}) *)+|( *({flag}))+$", "")
        cells = _plain_numbers(cells, field.format, decimal)
    return _integers(cells) if field.type == "integer" else _floats(cells)


def _plain_numbers(text: pa.Array, example: str | None, decimal: str) -> pa.Array:
    """With a point for the decimal mark, and nothing else but digits, signs and an exponent."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        is_wide = pc.match_substring_regex(text, "^[\uff0b-\uff19]+$")  # Full-width digits.
        text = pc.if_else(is_wide, pc.utf8_normalize(text, "NFKC"), text)
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    if spelling := NUMBER_FORMAT.fullmatch(example or ""):
        group = spelling["group"]
        decimal = spelling["decimal"] or ("," if group == "." else ".")
        text = pc.replace_substring_regex(text, r"\p{Zs}", " ")
        before, after = spelling["before"].strip(), spelling["after"].strip()
        if before.startswith("(") and after.endswith(")"):
            text = pc.replace_substring_regex(text, r"^(\D*)\((.*)\)$", r"-\1\2")
            before, after = before[1:], after[:-1]
        if before:
            text = pc.replace_substring_regex(text, rf"^(-?)\Q{before}\E *", r"\1")
        if after:
            text = pc.replace_substring_regex(text, rf" *\Q{after}\E$", "")
        if group := group.strip() or (group and " "):
            grouped = rf"^[+-]?[1-9]\d{{0,2}}(\Q{group}\E\d{{3}})+(\Q{decimal}\E\d*)?$"
            bare = pc.replace_substring(text, group, "")
            text = pc.if_else(pc.match_substring_regex(text, grouped), bare, text)
    if decimal == ".":
        return text
    return pc.replace_substring(_unless(pc.match_substring(text, "."), text), decimal, ".")


def _floats(cells: pa.Array) -> pa.Array:
    if cells.type == TEXT:
        cells = _only(pc.match_substring_regex(cells, NUMBER), cells)
    elif pa.types.is_decimal(cells.type):
        cells = cells.cast(TEXT)  # A direct cast is not always to the nearest float.
    numbers = cells.cast(pa.float64(), safe=False)
    return _only(pc.is_finite(numbers), numbers)


def _integers(cells: pa.Array) -> pa.Array:
    if pa.types.is_signed_integer(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.int64())
    if pa.types.is_floating(cells.type):
        # Past 2**53 a float has lost the last digits of whatever it was made from.
        is_exact = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**53))
        return _only(is_exact, cells).cast(pa.int64())
    text = cells.cast(TEXT)
    with suppress(pa.ArrowInvalid):
        if not pc.any(pc.match_substring_regex(text, "[xX]")).as_py():  # Arrow reads hexadecimal.
            return text.cast(pa.int64())
    digits = pc.replace_substring_regex(text, r"^\+|\.0*$", "")
    wide = _only(pc.match_substring_regex(digits, r"^-?\d{1,19}$"), digits).cast(pa.decimal128(19))
    exact = _only(pc.less_equal(pc.abs(wide), 2**63 - 1), wide).cast(pa.int64())
    return pc.coalesce(exact, _integers(_floats(text)))


def _rounded(numbers: pa.Array) -> pa.Array:
    return pc.round(_only(pc.less(pc.abs(numbers), 2.0**62), numbers)).cast(pa.int64(), safe=False)


def _moments(cells: pa.Array, field: Field) -> pa.Array:
    """Instants in UTC, or days in the field's time zone."""
    which = None
    if not pa.types.is_temporal(cells.type):
        encoded = as_text(cells).dictionary_encode()
        cells, which = encoded.dictionary, encoded.indices
    times, is_utc = _parsed(cells, field.format) if cells.type == TEXT else _stored_times(cells)
    times[(times < _CALENDAR[0]) | (times > _CALENDAR[1])] = _NO_TIME
    if field.timezone != UTC:
        moves = ~np.isnat(times) & (is_utc if field.type == "date" else ~is_utc)
        zone = time_zones.zone(field.timezone)
        times[moves] = _moved(times[moves], zone, to_utc=field.type != "date")
    unit = "datetime64[D]" if field.type == "date" else "datetime64[us]"
    typed = pa.array(times.astype(unit), mask=np.isnat(times))
    return typed if which is None else typed.take(which)


def _stored_times(cells: pa.Array) -> tuple[Array, Mask]:
    """Times, and which of them are in UTC. The others are as a local clock shows them."""
    times = to_numpy(cells.cast(_MICROSECONDS, safe=False)).copy()
    return times, np.full(len(cells), bool(getattr(cells.type, "tz", None)))


def _parsed(texts: pa.Array, pattern: str | None) -> tuple[Array, Mask]:
    """Arrow reads what it can, twenty times as fast as Python, which reads the rest."""
    times, is_utc = np.full(len(texts), _NO_TIME), np.zeros(len(texts), dtype=bool)
    if pattern in UNIX_TIMES:
        microseconds = pc.multiply(_floats(texts), 10.0**6 / UNIX_TIMES[pattern])
        return _stored_times(_rounded(microseconds).cast(pa.timestamp("us", UTC)))
    if pattern == SERIAL_DAYS:
        days = _floats(pc.replace_substring(texts, ",", "."))
        seconds = _rounded(pc.multiply(pc.subtract(days, _SERIAL_OF_1970), 86_400))
        return _stored_times(seconds.cast(pa.timestamp("s")))
    if pattern is None:
        for kind in (_MICROSECONDS, pa.timestamp("us", UTC)):
            with suppress(pa.ArrowInvalid):
                return _stored_times(texts.cast(kind))
    elif not re.search("%[^dmYyHIMSpbB]", pattern):
        quick = pc.strptime(texts, pattern, "us", error_is_null=True)
        # Arrow rolls 31 February over into March, and takes 22 for a year of four digits.
        is_sure = pc.and_(pc.greater(pc.day(quick), 3), pc.greater(pc.year(quick), 999))
        times = _stored_times(_only(is_sure, quick))[0]
    rest = np.flatnonzero(np.isnat(times))
    for at, text in zip(rest.tolist(), texts.take(rest).to_pylist(), strict=True):
        with suppress(ValueError, OverflowError):
            moment = parse(text, pattern)
            offset = moment.utcoffset()
            times[at] = moment.replace(tzinfo=None) - (offset or timedelta())
            is_utc[at] = offset is not None
    return times, is_utc


def parse(text: str, pattern: str | None) -> datetime:
    if pattern:
        with suppress(ValueError):
            return datetime.strptime(text, pattern)
        # A workbook's true dates stand among those typed as text, and they come as ISO 8601.
        if not re.match(r"\d{4}-\d\d-\d\d", text) or re.match("%Y.?%d", pattern):
            raise ValueError(text)
    # GDAL has long written dates with slashes.
    return datetime.fromisoformat(text.upper().replace("/", "-"))


def _moved(times: Array, zone: tzinfo, *, to_utc: bool) -> Array:
    """Between UTC and the zone's clock. Clocks change on the quarter hour."""
    inside = times.clip(
        _CALENDAR[0] + np.timedelta64(2, "D"), _CALENDAR[1] - np.timedelta64(2, "D")
    )
    quarters, which = np.unique(inside.astype("datetime64[15m]"), return_inverse=True)

    def shift(at: datetime) -> timedelta:
        if not to_utc:
            return zone.fromutc(at.replace(tzinfo=zone)).replace(tzinfo=None) - at
        # As in PostgreSQL, a time that a clock shows twice or never is the later instant.
        return -min(zone.utcoffset(at.replace(fold=fold)) or timedelta() for fold in (0, 1))

    shifts = np.array([shift(at) for at in quarters.tolist()], "timedelta64[us]")
    return np.asarray((times + shifts[which]).clip(*_CALENDAR))
