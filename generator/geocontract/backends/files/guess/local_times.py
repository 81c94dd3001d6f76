"""The time zones that a column of times may have been recorded in."""

import zoneinfo
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pyarrow as pa

from geocontract.backends.files.formats import cells
from geocontract.contract import time_zones
from geocontract.contract.layers import UNIX_TIMES, Field

_SAMPLE = 200
_DAY, _QUARTER = timedelta(days=1), timedelta(minutes=15)
# Many zones keep the same time. These are the names that most people would look for.
_BEST_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


def zones(stored: pa.Array, field: Field) -> list[str]:
    """The likeliest first. Empty if the column shows no zone but UTC."""
    if (named := getattr(stored.type, "tz", None)) and time_zones.zone(named).utcoffset(
        None
    ) != timedelta():
        return [named]
    present = stored.drop_null()
    sample = present[:: len(present) // _SAMPLE + 1]
    instants = cells.read(sample, field)[0].to_pylist()
    pairs = [
        (at, text)
        for at, text in zip(instants, cells.as_text(sample).to_pylist(), strict=True)
        if at
    ]
    shown = {at: offset for at, text in pairs if (offset := _offset(text, field)) is not None}
    is_instant = named or field.format in UNIX_TIMES or shown
    if is_instant and not any(shown.values()):
        shown = _of_midnights([at for at, _ in pairs])
    if not any(offsets := list(shown.values())):
        return []
    known = sorted(zoneinfo.available_timezones())
    fitting = [name for name in (*_BEST_KNOWN, *known) if "/" in name and _fits(name, shown)]
    commonest = datetime.min.replace(tzinfo=timezone(max(offsets, key=offsets.count))).isoformat()[
        -6:
    ]
    return [commonest, *fitting] if len(set(offsets)) == 1 else [*fitting, commonest]


def _offset(text: str, field: Field) -> timedelta | None:
    with suppress(ValueError):
        return cells.parse(text, field.format).utcoffset()
    return None


def _of_midnights(instants: list[datetime]) -> dict[datetime, timedelta]:
    """Days that are kept as instants all fall at one time of day, or at two with summer time."""
    past = {at: (at - datetime.min) % _DAY for at in instants}
    times = set(past.values())
    if len(past) < 3 or len(times) > 2 or any(t % _QUARTER or t == _DAY / 2 for t in times):
        return {}
    return {at: -t if t < _DAY * 10 / 24 else _DAY - t for at, t in past.items()}


def _fits(name: str, offsets: dict[datetime, timedelta]) -> bool:
    zone = time_zones.zone(name)
    with suppress(OverflowError):
        local = ((at.replace(tzinfo=UTC).astimezone(zone), o) for at, o in offsets.items())
        return all(at.utcoffset() == offset for at, offset in local)
    return False
