"""The time zones that a column of times may have been recorded in."""

import re
import zoneinfo
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache

import pyarrow as pa

from geocontract.backends.files.formats import cells
from geocontract.contract import time_zones
from geocontract.contract.layers import UNIX_TIMES, Field

_SAMPLE = 200
_DAY, _HOUR = timedelta(days=1), timedelta(hours=1)
# Many zones keep the same time. These are the names that most people would look for.
_BEST_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


def zones(stored: pa.Array, field: Field) -> list[str]:
    """The likeliest first. Empty if the column shows no zone but UTC."""
    named = getattr(stored.type, "tz", None) or ""
    if ("/" in named and named in _known() and "UTC" not in named) or _is_offset(named):
        return [named]
    present = stored.drop_null()
    sample = present[:: len(present) // _SAMPLE + 1]
    instants, texts = cells.read(sample, field)[0].to_pylist(), cells.as_text(sample).to_pylist()
    offsets = {at: _offset(text, field) for at, text in zip(instants, texts, strict=True) if at}
    shown = {at: offset for at, offset in offsets.items() if offset is not None}
    holds_days = (named or shown) and re.search("(?i)date|datum|day", field.name)
    if (holds_days or field.format in UNIX_TIMES) and not any(shown.values()):
        shown = _of_midnights(list(offsets))
    if not any(shown.values()):
        return []
    (commonest, _), *others = Counter(shown.values()).most_common()
    fixed = str(timezone(commonest)).removeprefix("UTC")
    fitting = [name for name in (*_BEST_KNOWN, *_known()) if "/" in name and _fits(name, shown)]
    usable = [fixed] if _is_offset(fixed) else []
    return [*fitting, *usable] if others else [*usable, *fitting]


@cache
def _known() -> list[str]:
    return sorted(zoneinfo.available_timezones())


def _is_offset(name: str) -> bool:
    return bool(time_zones.OFFSET.fullmatch(name)) and name != "+00:00"


def _offset(text: str, field: Field) -> timedelta | None:
    with suppress(ValueError):
        return cells.parse(text, field.format).utcoffset()
    return None


def _of_midnights(instants: list[datetime]) -> dict[datetime, timedelta]:
    """Days that are kept as instants all fall at one time of day, or at two with summer time."""
    past = {at: (at - datetime.min) % _DAY for at in instants}
    times = set(past.values())
    if len(past) < 3 or max(times) - min(times) not in (timedelta(), _HOUR, _DAY - _HOUR):
        return {}
    if len(times) > 2 or any(t % (_HOUR / 4) or t == _DAY / 2 for t in times):
        return {}
    return {at: -t if t < 11 * _HOUR else _DAY - t for at, t in past.items()}


def _fits(name: str, offsets: dict[datetime, timedelta]) -> bool:
    zone = time_zones.zone(name)
    with suppress(OverflowError):
        local = ((at.replace(tzinfo=UTC).astimezone(zone), o) for at, o in offsets.items())
        return all(at.utcoffset() == offset for at, offset in local)
    return False
