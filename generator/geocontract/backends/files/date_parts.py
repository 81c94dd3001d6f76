"""The year, month, weekday and so on of dates and datetimes."""

from datetime import UTC, datetime, tzinfo

import numpy as np

from geocontract.backends.files.values import Values
from geocontract.backends.geometry.arrays import Array
from geocontract.contract import time_zones
from geocontract.contract.layers import Field

# Python cannot shift a moment past the ends of its calendar.
_FIRST, _LAST = np.datetime64("0001-01-03"), np.datetime64("9999-12-29")


def date_part(column: Values, field: Field, part: str) -> Values:
    moments = column.values
    if field.type == "datetime":
        moments = moments + _utc_offsets(moments, time_zones.zone(field.timezone))
    days, months = moments.astype("datetime64[D]"), moments.astype("datetime64[M]")
    if part in ("month", "day"):
        periods, which = np.unique(months if part == "month" else days, return_inverse=True)
        return Values(periods.astype(str).astype(object)[which], column.null)
    numbers = {
        "year": months.astype(int) // 12 + 1970,
        "month_of_year": months.astype(int) % 12 + 1,
        # The first of January 1970 was a Thursday.
        "weekday": (days.astype(int) + 3) % 7 + 1,
        "hour": (moments - days) // np.timedelta64(1, "h"),
    }
    return Values(numbers[part], column.null)


def _utc_offsets(moments: Array, zone: tzinfo) -> Array:
    """Looked up once for each day, and for each moment only on a day when the clocks change."""

    def look_up(some: Array) -> Array:
        naive: list[datetime] = some.clip(_FIRST, _LAST).astype("datetime64[us]").tolist()
        offsets = [each.replace(tzinfo=UTC).astimezone(zone).utcoffset() for each in naive]
        return np.array(offsets, dtype="timedelta64[us]")

    days, which = np.unique(moments.astype("datetime64[D]"), return_inverse=True)
    offsets = look_up(days)
    changes = (offsets != look_up(days + 1))[which]
    offsets = offsets[which]
    offsets[changes] = look_up(moments[changes])
    return offsets
