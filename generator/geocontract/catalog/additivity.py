"""Guesses which numbers do not add up, from their names and their values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from geocontract.backends.inventory import Doubt, Tally
from geocontract.catalog import names
from geocontract.contract import wording
from geocontract.contract.layers import Field, Layer

_AVERAGE = (
    r"rates?|ratio|share|pc|pct\w*|perc|percent(age)?|proportion|prevalence|incidence|mean|avg\w*"
    r"|average|per(?!_(day|week|month|year|annum))|per\d+k?|taux|part_des?|moyen(ne)?|tasa"
    r"|promedio|porcentaje|\w*(anteil|quote)|prozent|durchschnitt\w*"
)
_OTHER = (
    r"median\w*|med|med(inc|hh|age|rent|val)\w*|index|idx|indice|price|prix|preis|densit\w+|\w*dichte"
    r"|score|rank|(percent|dec|quint|quart)ile|gini|moe|margin_of_error|expectancy|temperature"
    r"|height|elevation|altitude|depth|speed|latitude|longitude|deg|mph|kmh|kph|celsius|fahrenheit"
    # The American Community Survey's margins and percentages, and its best-known medians.
    r"|[bcds]p?\d\d\w*_\d{3,4}_(m|pe|pm)|b(01002|19013|19113|19301|25064|25077)"
)
_MEANS, _NO_AMOUNT = names.words(_AVERAGE), names.words(f"{_AVERAGE}|{_OTHER}")
# Beside a number or a word for a count these name a group, as in `age_65_up` or `people_this_year`.
_NO_AMOUNT_ALONE = re.compile(
    r"(^|_)(age|alter|year|yr|annee|jahr|month|quarter|week|weekday|lat|lon|lng|x|y|id|fid|objectid"
    r"|code|ward|district|diameter|width)$|_(no|nr|num|number)$|^(age|year|yr)_|^(day|hour|floor)$"
)
HEADS = names.words(r"households?|hh|people|persons|pop|population|residents|einwohner|dwellings")
AMOUNT = names.words(
    rf"{HEADS.pattern}|total|count|n|number_of|num_of|sum|amount|cases|per|cost|fee|spent|value|damage"
    r"|area|length|len|size|volume|weight|hours|acres?|ha|hectares|k?m2?|sq\w*|miles|kg|tonnes|tons"
)
UNNAMED = re.compile(r"(obs_|data_?)?value|valeur|wert|observation|estimate|(\w+_)?(19|20)\d\d\w*")
"""Names that leave it to other columns to say what is measured."""
_PERCENT = names.words("pct|percent(age)?|prozent")
_OF_HOMES = re.compile("house|hh|dwelling|income|rent$")
_LEAST_YEARS = 8


def is_no_amount(text: str) -> bool:
    return "%" in text or bool(_NO_AMOUNT.search(names.snake_case(text)))


def judged(
    layer: Layer, fields: Mapping[str, Field], tallies: Mapping[str, Tally]
) -> tuple[dict[str, Field], list[Doubt]]:
    """The fields with `additive` set, and what to check."""
    constants = (name for name, tally in tallies.items() if tally.distinct == 1)
    headings = [layer.name, *(f"{name} {[*tallies[name].commonest]}" for name in constants)]
    of_areas = layer.geometry in ("polygon", "none")
    found, doubts = dict(fields), []
    for name, field in ((name, field) for name, field in fields.items() if field.numeric):
        values, column = list(tallies[name].commonest), field.column or ""
        is_explained = UNNAMED.fullmatch(name) and any(map(is_no_amount, headings))
        if is_no_amount(f"{column} {field.format}") or is_explained:
            found[name] = replace(field, additive=False)
        elif not AMOUNT.search(words := names.snake_case(column)):
            is_named = _NO_AMOUNT_ALONE.search(words) and not re.search(r"\d", words)
            if is_named or _is_valued_so(field, values, tallies[name].present, of_areas=of_areas):
                found[name] = replace(field, additive=False)
        is_percent = "%" in column or _PERCENT.search(name)
        if is_percent and _are_fractions(field, values, 1) and "%" not in (field.format or ""):
            found[name] = replace(found[name], unit=None)
            said = f"{name} is named as percent, but holds no more than 1, as cells shown with % do"
            doubts.append(Doubt(f"{said}; if 0.06 means 6%, say so in its name or `description`"))
    return found, [*doubts, *_weights(found)]


def _is_valued_so(field: Field, values: list[float], rows: int, *, of_areas: bool) -> bool:
    if field.type == "integer" and rows >= _LEAST_YEARS and not UNNAMED.fullmatch(field.name):
        return all(1800 <= value <= 2100 for value in values)
    return _are_fractions(field, values, 100 if of_areas else 1)


def _are_fractions(field: Field, values: list[float], most: int) -> bool:
    return field.type == "number" and bool(values) and all(abs(value) <= most for value in values)


def _weights(fields: Mapping[str, Field]) -> Iterator[Doubt]:
    counts = [
        n for n, f in fields.items() if f.type == "integer" and f.additive and HEADS.search(n)
    ]
    bases: defaultdict[str, list[str]] = defaultdict(list)
    for name in (n for n, f in fields.items() if counts and not f.additive and _MEANS.search(n)):
        of_homes = bool(_OF_HOMES.search(name))
        bases[min(counts, key=lambda n: (bool(_OF_HOMES.search(n)) != of_homes, len(n)))] += [name]
    for base, means in bases.items():
        said = f"a mean of {wording.examples(means)} counts each row alike"
        yield Doubt(f"{said}; if {base} is its base, write `weight: {base}`")
