"""Guesses which column identifies a feature, which names it, and which hold codes."""

import re
from collections.abc import Mapping

from geocontract.backends.checks import Stored
from geocontract.backends.inventory import Tally, Unusable
from geocontract.catalog import names
from geocontract.contract.layers import Field, Layer
from geocontract.contract.parameters import Scalar

MOST_CODES = 12
_LONGEST_CODE = 32
_LONGEST_ID = 128
_ROWS_PER_CODE = 3
_LONGEST_LABEL = 100
# The share of its values that are distinct, in a label that tells features apart or partly does.
TELLING, _SHARED = 0.8, 0.2

_ID = re.compile(r"(.*_)?(id|fid|gid|oid|uid|uuid|guid|objectid|globalid|geoid|key|pk)")
_SERIAL = re.compile(r"(ogc_)?(fid|gid|oid)|object_?id(_\d+)?|global_?id|gml_id|field_1|index")
_NUMBERED = re.compile(r"(.*_)?(no|nr|num|number|code|tag|ref)")
_LABELS = (
    re.compile("name|nom|nombre|nome|naam|navn|namn|bezeichnung|nazwa|nazev|nazvanie|ming_cheng"),
    re.compile("title|label|(.*_)name"),
    re.compile("name_.*|.*name"),
    re.compile("(.*_)?(address|addr)|street|tag"),
)
_NO_LABEL = re.compile(
    r"owner|e_?mail|phone|url|link|web|comment|note|remark|date|time|shape_|uuid"
)
_WORDED = re.compile(r"[^/@_{]*[^\W\d_]{2}[^@_{]*(?<![0-9a-f]{12})")
_NOT_CODES = re.compile(
    r"name|^(.*_)?(owner|address|addr|street|city|town|user|editor|creator|author|inspector|by"
    r"|email|phone|url|comments?|notes?|remarks?|description|date|time|id)(_.*)?$"
)
NO_CODE = re.compile(r"(?i)|-9+|-1?|0+|n/?a|none|null|unknown")
"""What boundaries have in place of a code."""
_CODES = re.compile(r"(.*_)?(type|class|category|kind|status|code)")


def identifier(stored: Stored, tallies: Mapping[str, Tally], rows: int) -> str | None:
    """The column for `id`, or None where the primary key or the feature id will do."""
    if stored.key:
        return None
    filled = [column for column, tally in tallies.items() if _is_filled(tally, rows)]
    distinct = [column for column in filled if tallies[column].distinct == rows]
    for pattern in (re.compile("id"), _ID, _NUMBERED):
        if found := [column for column in distinct if pattern.fullmatch(names.slug(column, "x"))]:
            return found[0]
    if not stored.needs_id:
        return None
    if distinct or (filled and not stored.needs_distinct_ids):
        return max(filled, key=lambda column: tallies[column].distinct)
    problem = "it has no primary key, and no text or integer column is filled and distinct"
    raise Unusable(f"{problem}; add a column that identifies each row")


def may_locate(tally: Tally, rows: int, share: float) -> bool:
    """Whether most features have a code, and that `share` of the codes are distinct."""
    blanks = [n for value, n in tally.commonest.items() if NO_CODE.fullmatch(str(value))]
    coded = tally.present - sum(blanks)
    is_telling = tally.distinct - len(blanks) >= share * coded
    return 2 * coded >= rows and is_telling and tally.longest <= _LONGEST_ID


def _is_filled(tally: Tally, rows: int) -> bool:
    has_blank = bool(rows) and not tally.shortest
    return tally.present == rows and tally.longest <= _LONGEST_ID and not has_blank


def is_serial(name: str) -> bool:
    """Whether a column is the row number that some program gave."""
    return bool(_SERIAL.fullmatch(name))


def label(tallies: Mapping[Field, Tally], layer: Layer, rows: int) -> str | None:
    """The field that a person would call a feature by, and that tells it from the others."""
    texts = {f.name: tally for f, tally in tallies.items() if f.type == "string" and tally.distinct}
    named = [
        name
        for pattern in _LABELS
        for name in sorted(filter(pattern.fullmatch, texts), key=lambda n: -texts[n].distinct)
    ]
    # The segments of a street share its name.
    share = 0 if layer.geometry == "line" else TELLING
    telling = [name for name in named if texts[name].distinct >= share * texts[name].present]
    apart = [
        field.name
        for field, tally in tallies.items()
        if rows > 1 and tally.distinct >= TELLING * rows and tally.longest <= _LONGEST_LABEL
        if not (is_serial(field.name) or _NO_LABEL.search(field.name))
    ]
    worded = [name for name in apart if name in texts and _is_worded(texts[name])]
    # Branches of one chain share a name, but areas that do are named for their parent.
    shared = [name for name in named if texts[name].distinct >= _SHARED * texts[name].present]
    word = names.slug(layer.name, "x").rpartition("_")[2][:4]
    coded = [n for n in apart if n in texts or _NUMBERED.fullmatch(n) or word in n]
    coded.sort(key=lambda name: word not in name)
    rest = [*worded, *coded] if layer.geometry == "polygon" else [*shared, *worded]
    return next(iter([*telling, *rest]), None)


def _is_worded(tally: Tally) -> bool:
    worded = [value for value in tally.commonest if _WORDED.fullmatch(value)]
    return 2 * len(worded) > len(tally.commonest)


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
