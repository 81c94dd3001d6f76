"""Rows of a plain table whose cells have shifted, or that leave out what the row above says."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geocontract.backends.files.formats.contents import to_numpy
from geocontract.backends.files.guess import marks
from geocontract.backends.geometry.arrays import Array

# A cell is of the first kind that it matches.
_KINDS = (
    "^$",
    marks.PLACEHOLDER,
    r"^\d+[-/.]\d+[-/.]\d+",
    r"^-?\d+[.,]\d{4,}$",
    r"^[-+$€£]?\d[\d.,%]*$",
    r"\pL{3}",
)
_BLANK, _MARK, _WORDS, _MIXED = 0, 1, len(_KINDS) - 1, len(_KINDS)
_LEAST_ROWS, _MOST_SHIFTED = 5, 50


def shifted(cells: dict[str, pa.Array]) -> dict[str, tuple[str, ...]]:
    """By column, a value of each row that has two cells of the kind of their neighbours."""
    kinds = [*map(_kinds, cells.values())]
    if not kinds or len(kinds[0]) < _LEAST_ROWS:
        return {}
    few = min(max(1, len(kinds[0]) // 10), _MOST_SHIFTED)
    usual = dict(enumerate(_usual(each, few) for each in kinds))
    found: dict[str, tuple[str, ...]] = {}
    for step in (1, -1, 2):
        odd = np.zeros((len(kinds), len(kinds[0])), dtype=bool)
        for at, each in enumerate(kinds):
            if (theirs := usual.get(at - step, _BLANK)) != usual[at] and _MIXED not in (
                theirs,
                usual[at],
            ):
                odd[at] = each == theirs
        rows = np.flatnonzero(odd.sum(axis=0) > 1)
        for row in rows.tolist() if len(rows) <= few else ():
            for at, (name, column) in enumerate(cells.items()):
                is_telling = (
                    odd[at, row]
                    and _WORDS in (usual[at], kinds[at][row])
                    and kinds[at][row] != _BLANK
                )
                if (
                    is_telling
                    and np.isin(pc.indices_nonzero(pc.equal(column, column[row])), rows).all()
                ):
                    found[name] = (*dict.fromkeys([*found.get(name, ()), column[row].as_py()]),)
                    break
    return found


def _kinds(column: pa.Array) -> Array:
    encoded = column.fill_null("").dictionary_encode()
    matches = [to_numpy(pc.match_substring_regex(encoded.dictionary, kind)) for kind in _KINDS]
    kinds: Array = np.select(matches, range(len(_KINDS)), _MIXED).astype(np.int8)
    return np.asarray(kinds[to_numpy(encoded.indices)])


def _usual(kinds: Array, few: int) -> int:
    """The kind of all but a `few` of the cells that have a value."""
    counts = np.bincount(kinds, minlength=_MIXED + 1)
    counts[[_BLANK, _MARK]] = 0
    if counts.sum() <= few:
        return _BLANK
    return int(counts.argmax()) if counts.sum() - counts.max() <= few else _MIXED


def carried(cells: dict[str, pa.Array]) -> tuple[str, ...]:
    """The first columns, if they are filled just where the values of the next begin again."""
    names: list[str] = []
    starts = None
    for name, column in cells.items():
        text = column.fill_null("")
        is_filled = to_numpy(pc.not_equal(text, ""))
        if len(text) and is_filled[0] and 1 < is_filled.sum() <= 2 * len(text) / 3:
            names.append(name)
            starts = is_filled
        elif starts is not None:
            begins = to_numpy(pc.equal(text, text[0]))
            # A row of sums at the end begins nothing.
            return tuple(names) if begins.sum() > 1 and (begins != starts).sum() <= 1 else ()
        elif is_filled.any():
            break
    return ()
