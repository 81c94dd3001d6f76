"""Names that a spec accepts, made from those of files, tables and columns."""

import re
from collections.abc import Collection
from itertools import chain, count

from anyascii import anyascii

from geocontract.contract import units
from geocontract.spec import naming
from geocontract.spec.context import NAME

# Short enough that a prefix and a number can still be added.
_LENGTH = 52
# At the end of a column's name these more often mean left, male, minimum and the like.
_AMBIGUOUS = {"in", "min", "ms", "mi", "mm", "yd", "rad", "mb", "gb", "lb"}


def snake_case(text: str) -> str:
    parted = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", anyascii(text))
    return "_".join(re.findall("[a-z0-9]+", parted.lower()))


def slug(text: str, fallback: str) -> str:
    name = snake_case(text)[:_LENGTH]
    return (name if NAME.fullmatch(name) else f"{fallback}_{name}"[:_LENGTH]).rstrip("_")


def unique(name: str, taken: Collection[str], reserved: Collection[str]) -> str:
    # A prefix, since the end of a name may be its unit.
    base = f"source_{name}" if name in reserved else name
    options = chain([base], (f"{base}_{number}" for number in count(2)))
    return next(option for option in options if option not in taken)


def unit(name: str) -> str | None:
    """The unit that the name of a numeric field ends with, unless that may be chance."""
    found = naming.suffix(name, units.WORDS)
    # In `under_5_years` the unit is that of the 5.
    if found is None or found == name or re.search(rf"(^|_)\d{{1,3}}_{found}$", name):
        return None
    if len(found) > 1 and found not in _AMBIGUOUS:
        return found
    usual = naming.usual_unit(name.removesuffix(f"_{found}"))
    family = {"m": ("m", "mm", "in", "yd", "mi"), "s": ("s", "ms", "min", "h"), "deg": ("rad",)}
    return found if found in family.get(usual or "", ()) else None
