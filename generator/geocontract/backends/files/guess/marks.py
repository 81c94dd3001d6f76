"""What publishers write in place of a value, or beside one."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.files.formats import cells
from geocontract.backends.files.formats.contents import to_numpy
from geocontract.contract import wording

_WORDS = (
    r"n\.?[/ ]?[acdsvp]\.?|null|none|nan|nil|nr|un(known|available|bekannt)|k\.? ?a\.?|missing"
    r"|(data )?(suppressed|withheld)|confidential|secret|redacted|unreliable|no data"
    r"|not (available|applicable|reported|published|stated|known)|#[A-Z/0!?]+|0000-00-00.*|00:00:00"
)
PLACEHOLDER = (
    rf"(?i)^({_WORDS}|[xscdfnuz]|[(\[] ?([a-z]{{1,3}}|n/a|low) ?[)\]]|: ?[a-z]{{1,3}})$"
    r"|^[^\pL\pN]+$"
)
"""For a value that is not given."""
WITHHELD = r"(?i)^([<>≤≥]=?|(less|fewer) than) ?[$€£]?[\d.,]+%?$"
FLAGGED = (
    r"^(?P<lead>[*~†]*)(?P<number>[+-]?[$€£]?\d(?:[\d.,' ]*\d)?%?)"
    r"(?P<flag> ?(?:[*+†‡#!¹²³⁴-⁹\p{Lm}-]+|\(\w{1,2}\)|\[\w{1,3}\]|[prE])"
    r"| [bcdefnprsuz]{1,3}| [PR]|)$"
)
BRACKETED = r"^([$€£]? ?)\(([$€£]? ?\d[\d.,' ]*[%€]?)\)$"

_NO_NUMBER = re.compile(r"-(9{2,}(\.9+)?|([78])\3{2,}|(\d)\4{6,}|32768|2147483648)|9{3,}")
# The first and last days of the calendars of spreadsheets, databases and Unix.
_NO_DAYS = np.array(
    [
        *(date.min, date(1753, 1, 1), date(1899, 12, 30), date(1899, 12, 31)),
        *(date(1900, 1, 1), date(1904, 1, 1), date(1970, 1, 1), date.max),
    ],
    "datetime64[D]",
)
_DECADE = np.timedelta64(3653, "D")


def among_numbers(numbers: pa.Array) -> tuple[list[str], list[str]]:
    """Those such as -9999 that stand apart from the rest, and those that only may be marks."""
    values = to_numpy(pc.unique(numbers).drop_null())
    ends = np.unique([*np.sort(values)[:12], *np.sort(values)[-1:]])
    alike = [v for v in ends.tolist() if _NO_NUMBER.fullmatch(wording.number(v)) or abs(v) > 1e30]
    rest = values[~np.isin(values, alike)]
    low, high = rest.min(initial=0), rest.max(initial=0)
    sure = [v for v in alike if v < max(2 * low, -(10**6)) or (v > 10 * high > 0 and v > 10**4)]
    unsure = [v for v in alike if (v < 0 or v > 2 * high > 0) and v not in sure]
    if low in (-1, -9) and (rest < 0).sum() == 1:
        unsure.append(low.item())
    return list(map(wording.number, sure)), list(map(wording.number, unsure))


def among_dates(stored: pa.Array, moments: pa.Array) -> list[str]:
    """As they are stored. With a real date in the same decade, such a day may be real too."""
    days = to_numpy(moments).astype("datetime64[D]")
    rest = days[~np.isin(days, _NO_DAYS)]
    apart = [
        day for day in _NO_DAYS[np.isin(_NO_DAYS, days)] if not (abs(rest - day) < _DECADE).any()
    ]
    found = cells.as_text(stored).filter(np.isin(days, np.array(apart, days.dtype)))
    return list(pc.unique(found)[: len(_NO_DAYS)].to_pylist())
