"""The key of a located table or of its layer, as SQL in the form that `backends.keys` gives it."""

from collections.abc import Sequence

from geocontract.backends.postgis.column_sql import BY_CODE_POINT, StoredColumn
from geocontract.backends.postgis.statement import literal
from geocontract.contract.layers import LOOSELY, LocatedBy


def compared(columns: Sequence[StoredColumn], by: LocatedBy) -> StoredColumn:
    """Null where a part is blank. A plain key is left as it is, so that its index serves."""
    if len(columns) == 1 and not (by.digits or by.ignore or by.match == "loose"):
        return columns[0]
    parts = [f"nullif(({column.text}){BY_CODE_POINT}, '')" for column in columns]
    if len(parts) == len(by.digits):
        widths = zip(parts, by.digits, strict=True)
        parts = [" || ".join(f"lpad({p}, greatest({n}, length({p})), '0')" for p, n in widths)]
    return StoredColumn.of_text(f"({' || chr(31) || '.join(_respelt(p, by) for p in parts)})")


def _respelt(text: str, by: LocatedBy) -> str:
    if by.ignore:
        # To PostgreSQL, \b is a backspace.
        text = _replaced(text, by.ignore.replace(r"\b", r"\y"), "")
    if by.match == "loose":
        # Only ICU lowers every alphabet in every database. It alone knows the final sigma.
        lower = f'lower(normalize({text}, NFD) COLLATE "und-x-icu")'
        text = f"replace({lower}, chr(962), chr(963)){BY_CODE_POINT}"
        for pattern, replacement in LOOSELY:
            text = _replaced(text, pattern, replacement)
    return f"nullif({text}, '')"


def _replaced(text: str, pattern: str, by: str) -> str:
    return f"regexp_replace({text}, {literal(pattern, 'text')}, {literal(by, 'text')}, 'g')"
