"""Finds the rows of a table that are none of its own: sums, headings and other places."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import product

import numpy as np

from geocontract.backends import checks
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.backends.inventory import Doubt
from geocontract.catalog import dimensions, vocabulary
from geocontract.catalog.table_text import TableText, count
from geocontract.contract import wording
from geocontract.contract.layers import Layer

_FEW, _MOST_LISTED = 6, 120
_LEAST_PARTS, _MOST_TIERS = 4, 4
_ROUNDING = 0.001


def find(table: TableText, key: Sequence[str], is_suspect: Mask) -> Mask:
    """A row that has no place, or is named like a total, needs less evidence than the others."""
    groups = table.groups(*key)
    if count(groups) + 1 > 0.9 * len(table):
        groups = np.arange(len(table))  # A province may have the name of one of its towns.
    totals, is_odd = np.bincount(groups, table.amounts), np.bincount(groups, is_suspect) > 0

    def are_named(pattern: str) -> Mask:
        named = (table.matches(column, pattern) for column in {*key, *table.worded})
        telling = [np.zeros_like(is_suspect), *(m for m in named if not m[~is_suspect].any())]
        return np.equal(np.bincount(groups, ~np.any(telling, axis=0)), 0)

    # Withheld figures leave a sum larger than its parts.
    runs, is_named = np.cumsum(is_odd), are_named(vocabulary.TOTAL)
    parts, lengths = (np.bincount(runs, each * ~is_odd) for each in (totals, 1))
    is_sum = (totals >= 0.95 * parts.sum()) & (lengths.sum() > 1)
    for run in (runs - 1, runs):
        covers = _is_near(totals, parts[run]) | (is_named & (totals > parts[run]))
        is_sum |= covers & (lengths[run] > 1)
    is_sum = is_odd & ((is_sum & (totals > 0)) | are_named(vocabulary.BARE_TOTAL))
    for rest in (np.arange(len(totals)), np.flatnonzero(~is_sum)):
        for rows, tiers in product((rest, rest[::-1]), range(1, _MOST_TIERS + 1)):
            is_sum[rows[_outline(totals[rows], tiers)]] = True
    return np.asarray(is_sum[groups])


def _outline(totals: Array, tiers: int) -> list[int]:
    """The sums, if each stands before its parts, and `tiers` of them cover every other row."""
    running, heads, at = np.cumsum(totals), list[int](), 0
    while at < len(totals):
        parts = running[at:] - running[at]
        length = len(parts) - 1 - int(np.abs(parts - tiers * totals[at])[::-1].argmin())
        is_chance = _LEAST_PARTS * len(heads) > at + _LEAST_PARTS
        if is_chance or not (totals[at] and _is_near(parts[length], tiers * totals[at])):
            return []
        heads.append(at)
        at += length + 1
    if _LEAST_PARTS * len(heads) >= len(totals):
        return []
    if tiers == 1:
        return heads
    rest = np.delete(np.arange(len(totals)), heads)
    lower = _outline(totals[rest], tiers - 1)
    return [*heads, *rest[lower]] if lower else []


def skipping(table: TableText, rows: Mask, key: Sequence[str]) -> tuple[Layer, list[Doubt]]:
    """The layer without `rows`, if the values of one column mark just those."""
    if not rows.any():
        return table.layer, []
    marks = {
        column: listed
        for column in (*key, *table.worded, *list(table.fields)[:_FEW])
        if len(listed := table.distinct(column, rows)) <= _MOST_LISTED
        and set(listed).isdisjoint(table.distinct(column, ~rows))
    }

    def unfitness(column: str) -> tuple[bool, ...]:
        return column not in (*key, *table.worded), "" in marks[column], len(marks[column]) > 1

    column = min(marks, key=unfitness, default=key[-1])
    shown = wording.examples(table.distinct(column, rows))
    said = f"{checks.rows(rows.sum())} with {shown} in {wording.literal(column)}"
    if not marks:
        return table.layer, [Doubt(f"{said} may be sums, which count twice; delete them if so")]
    doubt = Doubt(f"`skip_rows` leaves out {said}, as sums, notes or other places")
    return replace(table.layer, skip_rows={column: tuple(marks[column])}), [doubt]


def of_located(
    table: TableText, key: Sequence[str], is_unplaced: Mask, missing: list[str]
) -> tuple[Layer, Mask, list[Doubt]]:
    """The layer, the rows that it skips, and what to check. `missing` features have no row."""
    is_sum = find(table, key, is_unplaced)
    is_other = is_unplaced & ~is_sum & ~table.matches(key[-1], vocabulary.NOWHERE)
    others = count(table.only(is_other).groups(*key))
    is_slight = table.amounts[is_other].sum() < 0.1 * table.amounts[~is_unplaced].sum()
    is_wider = is_other.sum() > (~is_unplaced).sum()
    if not is_wider and dimensions.axes(table.only(~is_unplaced), key) is None:
        is_other[:] = False  # An event with a bad key still happened.
    elif not is_wider and missing and (is_slight or others <= len(missing)):
        is_other &= ~_may_be_misspelt(table, key[-1], is_unplaced, missing)
    skipped = is_sum | is_other
    layer, doubts = skipping(table, skipped, key)
    is_long = count(table.only(skipped).groups(*key)) > _FEW and skipped[is_unplaced].all()
    fate = "those count in totals, but in no zone, so correct them or list them in `skip_rows`"
    named = is_unplaced & ~skipped
    if is_wider or is_long or (skipped[is_unplaced].any() and not layer.skip_rows):
        layer, doubts = skipping(table, is_sum & ~is_unplaced, key)
        layer, skipped = replace(layer, skips_other_geometries=True), is_sum | is_unplaced
        fate = "`other_geometries: skip` leaves those out, as other places or sums"
        named = is_unplaced
    if named.any():
        shown = wording.examples(table.distinct(key[-1], named))
        doubts.append(
            Doubt(f"no feature has the key of {checks.rows(named.sum())} ({shown}); {fate}")
        )
    if missing and is_unplaced.any():
        said = f"no row names {wording.examples(missing)}"
        doubts.append(Doubt(f"{said}; see whether those are spelt another way"))
    return layer, skipped, doubts


def _may_be_misspelt(table: TableText, column: str, is_unplaced: Mask, missing: list[str]) -> Mask:
    """A larger area has more than any feature, and a heading has no numbers."""
    amounts, known = table.amounts, [name.lower() for name in missing]
    is_plausible = (amounts <= amounts[~is_unplaced].max()) & (amounts != 0)
    large = table.distinct(column, is_unplaced & ~is_plausible)[:_MOST_LISTED]
    alike = [
        name for name in large if not name.isdigit() and get_close_matches(name.lower(), known)
    ]
    return np.asarray(is_plausible | table.holds(column, alike))


def _is_near(sums: Array, parts: Array) -> Mask:
    """Publishers round each figure by itself."""
    return np.isclose(sums, parts, rtol=_ROUNDING, atol=0)
