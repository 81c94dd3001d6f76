"""Finds what a table of statistics has a row for, beside the place, and what must stay apart."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from geocontract.backends.geometry.arrays import Array
from geocontract.backends.inventory import Doubt
from geocontract.catalog import additivity, vocabulary
from geocontract.catalog.draft_layer import Sketch
from geocontract.catalog.table_text import TableText, count, crossed
from geocontract.contract import wording

_MOST_AXES = 8
# The fewest pairs of rows that would be alike, if they were events that fell at random.
_EXPECTED_PAIRS = 2


def likely_place(table: TableText) -> list[str]:
    """In a table that no key locates, the column of text that tells most rows apart."""
    texts = [column for column in table.worded if not _is_period(table, column)]
    return sorted(texts, key=lambda column: -len(table.distinct(column)))[:1]


def axes(table: TableText, place: Sequence[str]) -> list[str] | None:
    """The columns that, with the place, tell each row from the rest. None if rows are events."""
    cells = places = table.groups(*place)
    groups = {c: table.groups(c) for c in table.fields if c not in place and _may_be_axis(table, c)}
    groups = {c: g for c, g in groups.items() if 1 < count(g) <= len(table) / min(count(places), 2)}

    @cache
    def traits(column: str) -> tuple[bool, bool]:
        field = table.fields[column]
        return not (field.numeric and field.additive), bool(_reason(table, column))

    found: list[str] = []
    while count(cells) < 0.98 * len(table) and len(found) < _MOST_AXES:
        finer = {c: crossed(cells, g) for c, g in groups.items()}
        # An axis multiplies the cells by the number of its values, and so gains 1.
        gains = {c: math.log(count(g) / count(cells), count(groups[c])) for c, g in finer.items()}
        if not any(gains.values()):
            break
        found.append(max(gains, key=lambda c: (round(gains[c], 2), *traits(c))))
        cells = finer[found[-1]]
    per_place = math.prod(count(groups[column]) for column in found)
    is_full = count(cells) >= 0.7 * count(places) * per_place
    is_planned = _pairs(places) / per_place >= max(_EXPECTED_PAIRS, 5 * _pairs(cells))
    return found if count(cells) > 0.9 * len(table) and (is_full or is_planned) else None


def _pairs(groups: Array) -> int:
    sizes = np.bincount(groups)
    return int((sizes * (sizes - 1)).sum()) // 2


def separate(made: Sketch, table: TableText, place: Sequence[str]) -> list[str] | None:
    """Gives the layer its `separate_by`, and returns the `axes` of a table with numbers."""
    numbers = [f.name for f in table.fields.values() if f.numeric]
    # The years of a budget add up. Those of a population do not.
    is_state = (
        table.layer.is_spatial
        or any(vocabulary.PLACE.search(column.lower()) for column in place)
        or any(map(vocabulary.HEADS.search, numbers))
    )
    is_unnamed = is_state and any(map(vocabulary.UNNAMED.fullmatch, numbers))
    reasons = {}
    found = axes(table, place) if numbers else None
    for column in found or []:
        name, reason = table.fields[column].name, _reason(table, column)
        if is_unnamed and not (vocabulary.CATEGORY.search(name) or vocabulary.PLACE.search(name)):
            reason = reason or "which may say what is measured"
        if reason and (is_state or not _is_period(table, column)):
            reasons[name] = reason
    if reasons:
        each = wording.listing((f"{name} ({why})" for name, why in reasons.items()), "and")
        said = f"it has a row for each {each}, which `separate_by` keeps apart"
        made.doubts.append(Doubt(f"{said}; delete that if the rows count events"))
        made.layer = replace(made.layer, separate_by=tuple(reasons))
    return found


def _may_be_axis(table: TableText, column: str) -> bool:
    field = table.fields[column]
    if field.type != "integer":
        return field.type in ("string", "date", "boolean")
    kinds = vocabulary.PERIOD, vocabulary.INDICATOR, vocabulary.CATEGORY, vocabulary.KEY
    is_named = any(each.search(field.name) for each in kinds)
    is_balanced = not np.ptp(np.bincount(table.groups(column)))
    return (is_named and not re.search(r"\d", field.name)) or not field.additive or is_balanced


def _is_period(table: TableText, column: str) -> bool:
    field = table.fields[column]
    if field.temporal or vocabulary.PERIOD.search(field.name):
        return True
    return bool(table.matches(column, vocabulary.A_PERIOD).all())


def _reason(table: TableText, column: str) -> str | None:
    """Why rows that differ in it do not add up."""
    if _is_period(table, column):
        return "a period"
    name, values = table.fields[column].name, table.distinct(column)
    totals = table.distinct(column, table.matches(column, vocabulary.TOTAL))
    sums = np.bincount(table.groups(column), table.amounts)
    # Round numbers, such as 100, 200 and 300, add up by chance.
    is_half = abs(2 * sums.max() - sums.sum()) < 0.005 * sums.max() and len(values) > 2
    if is_half and sums.max() % max(sums.min(), 1) and not totals:
        totals = [values[sums.argmax()]]
    if totals := totals or ["T"] * ({"M", "T"} < set(values)):
        return f"with its own total, {wording.examples(totals[:1])}"
    starts = [found[0] for value in values if (found := re.match(r"(?:Aged? |Y)?\d+", value))]
    if vocabulary.AGE.search(name) and len(set(starts)) < len(starts):
        return "with groups that overlap"
    measures = (additivity.is_no_amount(v) or re.match("(?i)population", v) for v in values[:200])
    return "an indicator" if vocabulary.INDICATOR.search(name) or any(measures) else None
