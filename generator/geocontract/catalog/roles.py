"""Guesses which column identifies a feature, which names it, and which hold codes."""

import re
from collections.abc import Mapping

from geocontract.catalog import names
from geocontract.catalog.holdings import Holding, Tally, Unusable
from geocontract.contract.parameters import Scalar

MOST_CODES = 12
_LONGEST_CODE = 32
_LONGEST_ID = 128
_ROWS_PER_CODE = 3

_ID = re.compile(r"(.*_)?(id|fid|gid|oid|uid|uuid|guid|objectid|globalid|geoid|key|pk)")
_SERIAL = re.compile(r"(.*_)?(no|nr|num|number|code|tag|ref)")
_LABELS = [
    re.compile(pattern)
    for pattern in (
        "name|nom|nombre|nome|naam|navn|namn",
        "title|label|(.*_)name",
        "name_.*|.*name",
        "(.*_)?(address|addr)|street|tag",
    )
]
_NOT_CODES = re.compile(
    r"name|^(.*_)?(owner|address|addr|street|city|town|user|editor|creator|author|inspector|by"
    r"|email|phone|url|comments?|notes?|remarks?|description|date|time|id)(_.*)?$"
)
_CODES = re.compile(r"(.*_)?(type|class|category|kind|status|code)")


def identifier(holding: Holding, tallies: Mapping[str, Tally], rows: int) -> str | None:
    """The column for `id`, or None where the primary key or the feature id will do."""
    if holding.stored.key:
        return None
    filled = [
        column
        for column, tally in tallies.items()
        if tally.present == rows and tally.longest <= _LONGEST_ID and (tally.shortest or not rows)
    ]
    distinct = [column for column in filled if tallies[column].distinct == rows]
    for pattern in (re.compile("id"), _ID, _SERIAL):
        if found := [column for column in distinct if pattern.fullmatch(names.slug(column, "x"))]:
            return found[0]
    if not holding.needs_id:
        return None
    if distinct or (filled and holding.tolerates_repeats):
        return max(filled, key=lambda column: tallies[column].distinct)
    problem = "it has no primary key, and no text or integer column is filled and distinct"
    raise Unusable(f"{problem}; add a column that identifies each row")


def label(texts: Mapping[str, Tally]) -> str | None:
    """Of the text fields, by name, the one that a person would call a feature by."""
    for pattern in _LABELS:
        if found := [n for n, tally in texts.items() if pattern.fullmatch(n) and tally.distinct]:
            return max(found, key=lambda name: texts[name].distinct)
    return None


def codes(name: str, tally: Tally) -> list[Scalar]:
    """The values of a field, if they are few, short and repeated, and do not read as names."""
    values = sorted(value for value in tally.commonest if not is_blank(value))
    if len(values) < 2 or tally.distinct > MOST_CODES or tally.longest > _LONGEST_CODE:
        return []
    if tally.present < _ROWS_PER_CODE * len(values) or _NOT_CODES.search(name):
        return []
    if _CODES.fullmatch(name):
        return values
    if not isinstance(values[0], str):
        return []
    proper = [v for v in values if len(v.split()) > 1 and (v.istitle() or len(v.split()) > 3)]
    return values if 2 * len(proper) < len(values) else []


def is_blank(value: object) -> bool:
    """Blank text stands for a missing value in many formats, so it is never a code."""
    return isinstance(value, str) and not value.strip()
