"""Finds the rows of a table that are none of its own: sums, headings and other places."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from geocontract.backends import checks
from geocontract.backends.geometry.arrays import Array, Mask
from geocontract.backends.inventory import Doubt
from geocontract.catalog import dimensions
from geocontract.catalog.table_text import TableText, count
from geocontract.contract import wording
from geocontract.contract.layers import Layer

_NOWHERE = r"(?i)^$|unknown|unassigned|unallocated|missing|other|\b(no|not) |inconnu|unbekannt"
_FEW, _MOST_LISTED = 6, 30
_LEAST_PARTS = 4


def among_unplaced(table: TableText, key: Sequence[str], is_unplaced: Mask) -> Mask:
    """The rows that are named as sums, or that come to the whole or to the run beside them."""
    groups = table.groups(*key)
    totals = np.bincount(groups, table.amounts)
    is_odd = np.bincount(groups, is_unplaced) > 0
    runs = np.cumsum(is_odd)
    run_totals, lengths = (np.bincount(runs, each * ~is_odd) for each in (totals, 1))
    is_sum = (totals >= 0.95 * run_totals.sum()) & (lengths.sum() > 1)
    for beside in (runs - 1, runs):
        is_sum |= _is_near(totals, run_totals[beside]) & (lengths[beside] > 1)
    is_named = np.zeros(len(table), dtype=bool)
    for column in (c for c, field in table.fields.items() if c in key or field.type == "string"):
        is_named |= table.matches(column, dimensions.TOTAL)
    is_always_named = np.bincount(groups, ~is_named) == 0
    is_large = totals >= np.median(totals)
    found: Mask = (is_odd & ((is_sum & (totals > 0)) | (is_always_named & is_large)))[groups]
    return found


def in_table(table: TableText, place: Sequence[str]) -> Mask:
    """Where nothing shows which rows are of places: the first, the last and any named as sums."""
    if not place or not len(table):
        return np.zeros(len(table), dtype=bool)
    groups = table.groups(*place)
    is_named = table.matches(place[0], dimensions.TOTAL)
    totals = np.bincount(groups, table.amounts * ~is_named)
    is_end = np.isin(np.arange(len(totals)), [0, len(totals) - 1]) & (len(totals) > _LEAST_PARTS)
    is_whole = is_end & _is_near(totals, totals.sum() - totals)
    return among_unplaced(table, place, is_named | is_whole[groups])


def skipping(table: TableText, rows: Mask, first: Sequence[str]) -> tuple[Layer, list[Doubt]]:
    """The layer without `rows`, if the values of one column mark just those."""
    if not rows.any():
        return table.layer, []
    texts = [c for c, field in table.fields.items() if field.type == "string"]
    marking = []
    for column in dict.fromkeys([*first, *texts]):
        listed = table.distinct(column, rows)
        if len(listed) <= _MOST_LISTED and set(listed).isdisjoint(table.distinct(column, ~rows)):
            marking.append((column, listed))
    if not marking:
        return table.layer, []
    column, listed = min(
        marking, key=lambda each: ("" in each[1], len(each[1]) > 1, each[0] not in first)
    )
    said = f"{checks.rows(rows.sum())} with {wording.examples(listed)} in {wording.literal(column)}"
    doubt = Doubt(f"`skip_rows` leaves out {said}, as sums, notes or other places")
    return replace(table.layer, skip_rows={column: tuple(listed)}), [doubt]


def of_located(
    table: TableText, key: Sequence[str], is_unplaced: Mask, missing: int
) -> tuple[Layer, Mask, list[Doubt]]:
    """The layer, the rows that it keeps, and what to check. `missing` features have no row."""
    is_sum = among_unplaced(table, key, is_unplaced)
    is_other = is_unplaced & ~is_sum & ~table.matches(key[-1], _NOWHERE)
    others, amounts = count(table.only(is_other).groups(*key)), table.amounts
    is_wider = is_other.sum() > (~is_unplaced).sum()
    if not is_wider and dimensions.axes(table.only(~is_unplaced), key) is None:
        is_other[:] = False  # An event with a bad key still happened.
    elif (
        not is_wider and others <= missing and amounts[is_other].sum() < amounts[~is_unplaced].sum()
    ):
        # They may be the features that have no row, spelt another way. A heading has no numbers.
        is_other &= (amounts == 0) & amounts.any()
    skipped = is_sum | is_other
    layer, doubts = skipping(table, skipped, key)
    is_long = sum(map(len, layer.skip_rows.values())) > _FEW and (skipped == is_unplaced).all()
    if is_wider or is_long or (skipped.any() and not layer.skip_rows):
        layer, doubts = skipping(table, is_sum, key)
        layer, skipped = replace(layer, skips_other_geometries=True), is_unplaced
        fate = "`other_geometries: skip` leaves those out, as other places or sums"
        doubts += _unplaced(table, key, is_unplaced, fate)
    fate = "those count in totals, but in no zone, so correct them or list them in `skip_rows`"
    return layer, ~skipped, [*doubts, *_unplaced(table, key, is_unplaced & ~skipped, fate)]


def _unplaced(table: TableText, key: Sequence[str], rows: Mask, fate: str) -> Iterator[Doubt]:
    if rows.any():
        shown = wording.examples(table.distinct(key[-1], rows))
        yield Doubt(f"no feature has the key of {checks.rows(rows.sum())} ({shown}); {fate}")


def _is_near(sums: Array, parts: Array) -> Mask:
    """Publishers round each figure by itself."""
    return np.isclose(sums, parts, rtol=0.001, atol=0)
