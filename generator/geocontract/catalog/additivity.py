"""Guesses which numbers do not add up, from their names and their values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from geocontract.backends.inventory import Doubt, Tally
from geocontract.catalog import names, vocabulary
from geocontract.contract import wording
from geocontract.contract.layers import Field, Layer

_LEAST_YEARS = 8


def is_no_amount(text: str) -> bool:
    return "%" in text or bool(vocabulary.NO_AMOUNT.search(names.snake_case(text)))


def judged(
    layer: Layer, fields: Mapping[str, Field], tallies: Mapping[str, Tally]
) -> tuple[dict[str, Field], list[Doubt]]:
    """The fields with `additive` set, and what to check."""
    constants = (name for name, tally in tallies.items() if tally.distinct == 1)
    headings = [layer.name, *(f"{name} {[*tallies[name].commonest]}" for name in constants)]
    # Small decimals are shares in a table of areas, and may be sizes in one of things.
    most = 100 if layer.geometry in ("polygon", "none") else 1
    found, doubts = dict(fields), []
    for name, field in ((name, field) for name, field in fields.items() if field.numeric):
        values, column = list(tallies[name].commonest), field.column or ""
        is_explained = vocabulary.UNNAMED.fullmatch(name) and any(map(is_no_amount, headings))
        words = names.snake_case(column)
        is_named = vocabulary.NO_AMOUNT_ALONE.search(words) and not re.search(r"\d", words)
        is_hinted = is_named or _is_valued_so(field, values, tallies[name].present, most)
        is_sure = is_explained or is_no_amount(f"{column} {field.format}")
        if is_sure or (is_hinted and not vocabulary.AMOUNT.search(words)):
            found[name] = replace(field, additive=False)
        is_percent = "%" in column or vocabulary.PERCENT.search(name)
        if is_percent and _are_fractions(field, values, 1) and "%" not in (field.format or ""):
            found[name] = replace(found[name], unit=None)
            said = f"{name} is named as percent, but holds no more than 1, as cells shown with % do"
            doubts.append(Doubt(f"{said}; if 0.06 means 6%, say so in its name or `description`"))
    return found, [*doubts, *_weights(found)]


def _is_valued_so(field: Field, values: list[float], rows: int, most: int) -> bool:
    if (
        field.type == "integer"
        and rows >= _LEAST_YEARS
        and not vocabulary.UNNAMED.fullmatch(field.name)
    ):
        return all(1800 <= value <= 2100 for value in values)
    return _are_fractions(field, values, most)


def _are_fractions(field: Field, values: list[float], most: int) -> bool:
    return field.type == "number" and bool(values) and all(abs(value) <= most for value in values)


def _weights(fields: Mapping[str, Field]) -> Iterator[Doubt]:
    whole = (name for name, field in fields.items() if field.type == "integer" and field.additive)
    counts = sorted(filter(vocabulary.HEADS.search, whole), key=len)
    means = [n for n, field in fields.items() if not field.additive and vocabulary.MEAN.search(n)]
    for fits in (vocabulary.OF_HOMES.search, lambda name: not vocabulary.OF_HOMES.search(name)):
        if counts and (own := [*filter(fits, means)]):
            base = next(filter(fits, counts), counts[0])
            said = f"a mean of {wording.examples(own)} counts each row alike"
            yield Doubt(f"{said}; if {base} is its base, write `weight: {base}`")
