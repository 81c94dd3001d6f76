"""Finds what a table of statistics has a row for, beside the place, and what must stay apart."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from geocontract.backends.inventory import Doubt
from geocontract.catalog import additivity, names
from geocontract.catalog.table_text import TableText, count, crossed
from geocontract.contract import wording

TOTAL = (
    r"(?i)^\W*(grand |sub-?)?(total[es]*|totaal|all|overall|sum|summe|ensemble|insgesamt|gesamt)\b"
    r"|\b(total|insgesamt|zusammen)\W*$|^(both sexes|persons|_T|TOT)$"
)
_PERIOD_NAME = names.words(r"years?|yr|fy|period|periode|time|date|month|quarter|annee|an|jahr|ano")
_PERIOD = r"(?i)^([a-z]{1,9}\d?[ -]?)?(19|20)\d\d([ /-]?[a-z]{0,9}\d\d?|[ -]+\d{4}|-\d\d-\d\d)?$"
_INDICATOR = names.words(
    r"indicators?|indic|indicateur|measures?|mesure|variable|series|statistics?|characteristics?"
    r"|metric|estimates|units?|uom|na_item|data_type|scenario|level|sumlev|nivgeo"
)
_CATEGORY = names.words(r"sex|sexe|gender|age|agegrp|race|origin|group|type|class|code|id")
_AGE = names.words("age|agegrp")
_PLACE = re.compile("geo|area|region|state|count(r)?y|provin|district|ward|tract|city|munic|zone")
_MOST_AXES = 8
# So many rows would repeat another's values, if they were events that fell at random.
_EXPECTED_REPEATS = 3


def likely_place(table: TableText) -> list[str]:
    """In a table that no key locates, the column of text that tells most rows apart."""
    texts = [c for c, f in table.fields.items() if f.type == "string" and not _is_period(table, c)]
    return sorted(texts, key=lambda column: -len(table.distinct(column)))[:1]


def names_places(column: str) -> bool:
    return bool(_PLACE.search(column.lower()) or re.search("(?i)name|code|station", column))


def axes(table: TableText, place: Sequence[str]) -> list[str] | None:
    """The columns that, with the place, tell each row from the rest. None if rows are events."""
    cells = table.groups(*place)
    size, found = count(cells), list[str]()
    groups = {c: table.groups(c) for c in table.fields if c not in place and _may_be_axis(table, c)}
    groups = {c: g for c, g in groups.items() if 1 < count(g) <= len(table) / min(size, 2)}
    is_apart = cache(lambda column: bool(_reason(table, column)))
    while count(cells) < 0.98 * len(table):
        finer = {c: crossed(cells, g) for c, g in groups.items() if c not in found}
        # An axis multiplies the cells by the number of its values, and so gains 1.
        gains = {c: math.log(count(g) / count(cells), count(groups[c])) for c, g in finer.items()}
        if len(found) == _MOST_AXES or not any(gains.values()):
            return None
        best = max(gains, key=lambda c: (round(gains[c], 2), is_apart(c)))
        found.append(best)
        cells, size = finer[best], size * count(groups[best])
        filled = len(table) / size
        if filled < 0.7 and filled * len(table) / 2 < _EXPECTED_REPEATS:
            return None
    return found


def separated(table: TableText, place: Sequence[str]) -> tuple[tuple[str, ...], list[Doubt]]:
    """The fields for `separate_by`, and what to check."""
    numbers = [f.name for f in table.fields.values() if f.numeric]
    found = (axes(table, place) or []) if numbers else []
    # The years of a budget add up. Those of a population do not.
    is_state = (
        table.layer.is_spatial
        or any(_PLACE.search(column.lower()) for column in place)
        or any(additivity.HEADS.search(name) for name in numbers)
    )
    reasons = {
        table.fields[column].name: reason
        for column in found
        if (reason := _reason(table, column)) and (is_state or not _is_period(table, column))
    }
    plain = [table.fields[c].name for c in found if table.fields[c].name not in reasons]
    is_unnamed = any(map(additivity.UNNAMED.fullmatch, numbers))
    return tuple(reasons), [*_doubts(reasons, plain if is_unnamed else [])]


def _doubts(reasons: dict[str, str], plain: list[str]) -> Iterator[Doubt]:
    if reasons:
        each = wording.listing((f"{name} ({why})" for name, why in reasons.items()), "and")
        fix = "delete that if the rows count events"
        yield Doubt(f"it has a row for each {each}, which `separate_by` keeps apart; {fix}")
    if plain:
        fix = "if those overlap, or are different measures, list the field in `separate_by`"
        yield Doubt(f"its rows for each {wording.listing(plain, 'and')} are added up; {fix}")


def _may_be_axis(table: TableText, column: str) -> bool:
    field = table.fields[column]
    if field.type != "integer":
        return field.type in ("string", "date", "boolean")
    is_named = any(each.search(field.name) for each in (_PERIOD_NAME, _INDICATOR, _CATEGORY))
    return (is_named and not re.search(r"\d", field.name)) or not field.additive


def _is_period(table: TableText, column: str) -> bool:
    field = table.fields[column]
    if field.temporal or _PERIOD_NAME.search(field.name):
        return True
    return bool(table.matches(column, _PERIOD).all())


def _reason(table: TableText, column: str) -> str | None:
    """Why rows that differ in it do not add up."""
    if _is_period(table, column):
        return "a period"
    values = table.distinct(column)
    totals = table.distinct(column, table.matches(column, TOTAL))
    sums = np.bincount(table.groups(column), table.amounts)
    # Round numbers, such as 100, 200 and 300, add up by chance.
    is_half = abs(2 * sums.max() - sums.sum()) < 0.005 * sums.max() and len(values) > 2
    if is_half and sums.max() % max(sums.min(), 1) and not totals:
        totals = [values[sums.argmax()]]
    if totals := totals or ["T"] * ({"M", "T"} < set(values)):
        return f"with its own total, {wording.examples(totals[:1])}"
    starts = [found[0] for value in values if (found := re.match(r"(?:Aged? |Y)?\d+", value))]
    if _AGE.search(table.fields[column].name) and len(set(starts)) < len(starts):
        return "with groups that overlap"
    measures = (additivity.is_no_amount(v) or re.match("(?i)population", v) for v in values[:200])
    return "an indicator" if _INDICATOR.search(table.fields[column].name) or any(measures) else None
