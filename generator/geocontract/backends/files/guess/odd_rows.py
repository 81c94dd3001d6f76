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
    """By column, a value that only shifted rows have there."""
    kinds = np.array([*map(_kinds, cells.values())])
    rows, found = _shifted_rows(kinds) if kinds.size else [], dict[str, tuple[str, ...]]()
    for row in rows:
        for at, (name, column) in enumerate(cells.items()):
            is_rare = np.count_nonzero(kinds[at] == kinds[at, row]) <= len(rows)
            value, holders = column[row].as_py(), pc.indices_nonzero(pc.equal(column, column[row]))
            if value and is_rare and np.isin(holders, rows).all():
                found[name] = tuple({*found.get(name, ()), value})
                break
    return {name: tuple(sorted(values)) for name, values in found.items()}


def _shifted_rows(kinds: Array) -> list[int]:
    """Those in which two cells are of the kind of their neighbours, and none is just missing."""
    few = min(kinds.shape[1] // _LEAST_ROWS, max(1, kinds.shape[1] // 10), _MOST_SHIFTED)
    usual = np.array([_usual(each, few) for each in kinds])[:, None]
    is_missing = (kinds == _BLANK) & ((kinds == _BLANK).sum(axis=1, keepdims=True) <= few)
    found = np.zeros(kinds.shape[1], dtype=bool)
    for step in (1, -1, 2):
        theirs = np.roll(np.vstack([usual, [[_BLANK], [_BLANK]]]), step)[:-2]
        is_odd = (kinds == theirs) & (theirs != usual) & (theirs != _MIXED) & (usual != _MIXED)
        has_words = (is_odd & (kinds != _BLANK) & ((usual == _WORDS) | (theirs == _WORDS))).any(0)
        found |= (is_odd.sum(axis=0) > 1) & has_words & ~(is_missing & ~is_odd).any(axis=0)
    return np.flatnonzero(found).tolist() if found.sum() <= few else []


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
