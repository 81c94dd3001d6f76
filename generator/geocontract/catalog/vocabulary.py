"""What the names of columns, and the words in cells, say about a table of statistics.

Compiled patterns are for names in snake case. The others are for cells.
"""

import re


def _words(pattern: str, *others: re.Pattern[str]) -> re.Pattern[str]:
    return re.compile("|".join([f"(^|_)({pattern})(_|$)", *(each.pattern for each in others)]))


_TOTAL = r"(grand |sub-?)?(total[es]*|totaal|all|overall|sum|summe|ensemble|insgesamt|gesamt)"
BARE_TOTAL = rf"(?i)^\W*{_TOTAL}\W*$"
TOTAL = rf"(?i)^\W*{_TOTAL}\b|\b(total|insgesamt|zusammen)\W*$|^(both sexes|persons|_T|TOT)$"
A_STATUS = r"(?i)^(open|closed|new|active|pending|resolved|done)$"
NOWHERE = r"(?i)^$|unknown|unassigned|unallocated|missing|other|\b(no|not) |inconnu|unbekannt"
A_PERIOD = r"(?i)^([a-z]{1,9}\d?[ -]?)?(19|20)\d\d([ /-]?[a-z]{0,9}\d\d?|[ -]+\d{4}|-\d\d-\d\d)?$"

PERIOD = _words(
    r"years?|yr|fy|period|periode|time|date|month|week|quarter|wave|round|annee|an|jahr|ano"
)
INDICATOR = _words(
    r"indicators?|indic|indicateur|measures?|mesure|variable|series|statistics?|characteristics?"
    r"|metric|estimates|units?|uom|na_item|data_type|scenario|level|sumlev|nivgeo"
)
AGE = _words("age|agegrp")
CATEGORY = _words(
    r"sex|sexe|gender|race|ethnic\w*|origin|group|type|class|category|kind|offen[cs]e|crime|cause"
    r"|subject|sector|industry|crop|species|tenure|mode|fuel|party",
    AGE,
)
PLACE = re.compile("geo|area|region|state|count(r)?y|provin|district|ward|tract|city|munic|zone")
LEVEL = re.compile(
    "(?i)state|county|tract|block|place|prov|reg|dep|com|mun|dist|kreis|gem|fips|cod"
)
PARENT = re.compile(
    r"(code_)?(state|st|province|prov|region|canton|land|dep|uf|(?P<county>county))"
    r"_?(fp|fips|code|name|abbr|id|\d|_)*"
)

MEAN = _words(
    r"(\w+(ment|ty|th|on|me))?rates?|ratio|share|pc|pct\w*|perc|\w*percent(age)?|proportion|mean"
    r"|prevalence|incidence|avg\w*|ave|average\w*|per(?!_(day|week|month|year|annum))|per\d+k?"
    r"|\w*percap\w*|taux|part_des?|moyen(ne)?|tasa|medi[ao]|promedio|porcentaje|gemiddeld\w*"
    r"|\w*(anteil|quote)|prozent|durchschnitt\w*"
)
NO_AMOUNT = _words(
    r"\w*(median|densit|dichte|height)\w*|med|med(inc|hh|age|rent|val)\w*|index|idx"
    r"|indice|price|prix|preis|score|rank|(percent|dec|quint|quart)ile|gini|moe|margin_of_error"
    r"|expectancy|life_?exp|temp(erature)?|elev(ation)?|altitude|depth|speed|latitude|longitude"
    r"|deg|mph|kmh|kph|celsius|fahrenheit|pop_sq\w+|(year|yr)_?built"
    # The American Community Survey's margins and percentages, and its best-known medians.
    r"|[bcds]p?\d\d\w*_\d{3,4}_(m|pe|pm)|b(01002|19013|19113|19301|25064|25077)",
    MEAN,
)
NO_AMOUNT_ALONE = re.compile(
    r"(^|_)(age|alter|year|yr|annee|jahr|month|quarter|week|weekday|lat|lon|lng|x|y|id|fid|objectid"
    r"|code|ward|district|diameter|width)$|_(no|nr|num|number)$|^(age|year|yr)_|^(day|hour|floor)$"
)
"""Beside a number or a word for an amount these name a group, as in `age_65_up`."""
HEADS = _words(r"households?|hh|people|persons|pop|population|residents|einwohner|dwellings")
AMOUNT = _words(
    r"total|count|n|number_of|num_of|sum|amount|cases|per|cost|fee|spent|value"
    r"|damage|area|length|len|size|volume|weight|hours|acres?|ha|hectares|k?m2?|sq\w*|miles|kg"
    r"|tonnes|tons",
    HEADS,
)
NO_KEY = _words(
    "status|priority|risk|severity|type|kind|category|class|grade|rating|capacity|total|count",
    *(PERIOD, NO_AMOUNT, HEADS),
)
"""In a small layer these may differ in every row, and a table may have them too."""
KEY = _words("id|code|cd|name|no|nr|fips")
UNNAMED = re.compile(r"(obs_|data_?)?value|valeur|wert|observation|estimate|(\w+_)?(19|20)\d\d\w*")
"""Names that leave it to other columns to say what is measured."""
PERCENT = _words("pct|percent(age)?|prozent")
OF_HOMES = re.compile("house|hh|dwelling|income|rent$")
