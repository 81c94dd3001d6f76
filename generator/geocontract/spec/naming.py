"""A unit is part of the name, so that no reader, person or model, has to guess it."""

import re
from collections.abc import Collection
from functools import cache
from itertools import takewhile

from geocontract.contract import units, wording
from geocontract.spec.context import Context
from geocontract.spec.diagnostics import KeyPath

_MEASURES = {
    **dict.fromkeys(["radius", "distance", "dist", "length", "width", "height", "depth"], "m"),
    **dict.fromkeys(["buffer", "tolerance", "elevation", "altitude", "perimeter"], "m"),
    **dict.fromkeys(["duration", "timeout"], "s"),
    **dict.fromkeys(["bearing", "heading", "angle", "azimuth"], "deg"),
    "diameter": "m",
    "area": "m2",
    "speed": "kmh",
}
_QUALIFIERS = {
    *("min", "max", "minimum", "maximum", "limit", "threshold", "total", "mean", "avg", "average"),
    *("inner", "outer", "lower", "upper", "low", "high", "start", "end", "left", "right"),
    *("size", "value", "amount", "step", "range", "offset", "x", "y", "z", ""),
}
# What follows one of these only says which measure it is: `height_above_ground`.
_PREPOSITIONS = {
    *("to", "from", "above", "below", "over", "under", "between", "around", "along"),
    *("of", "at", "in", "on", "for", "per", "before", "after"),
}
# These end the name of a pure number, whatever came before: `area_of_interest_id`.
_UNITLESS = {
    *("id", "ids", "code", "index", "number", "count", "rank", "level", "class", "type"),
    *("ratio", "factor", "fraction", "weight", "score", "chars", "characters", "words"),
}
# A depth or length that is described with one of these is a count, and has no unit.
_COUNTS = re.compile(
    r"\b(levels|characters|chars|words|lines|columns|rows|tokens|commits|frames|hops|tree"
    r"|nest(ed|ing)|recurs\w+|travers\w+|crawl\w*|(sub)?director(y|ies))\b",
    re.IGNORECASE,
)
_PICTURES = re.compile(r"(?i)browser|window|screen|viewport|image|video|canvas|thumbnail")
SPELT_OUT = {
    spelling: unit
    for unit, british in reversed(units.WORDS.items())
    for plural in (british.lower(), british.lower().replace("tres", "ters"))
    for spelling in (plural.replace(" ", "_"), plural.replace(" ", "_").removesuffix("s"))
} | {
    "foot": "ft",
    "inch": "in",
    "sec": "s",
    "secs": "s",
    "millis": "ms",
    "mins": "min",
    "hrs": "h",
    "sqm": "m2",
    "sq_m": "m2",
    "sqkm": "km2",
    "sq_km": "km2",
    "sqft": "ft2",
}


def words(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower().split("_")


def suffix(name: str, known: Collection[str]) -> str | None:
    """The longest unit that `name` ends with."""
    return max((unit for unit in known if _ends_with(name, unit)), key=len, default=None)


def usual_unit(name: str) -> str | None:
    """If `name` says that it is a radius, an area or the like, a unit that would suit it."""
    parts = [word for word in words(name) if word.rstrip("0123456789") not in _QUALIFIERS]
    stated = suffix("_".join(parts), [*units.WORDS, *SPELT_OUT])
    if not parts or stated or parts[-1] in _UNITLESS:
        return None
    head = list(takewhile(lambda word: word not in _PREPOSITIONS, parts))
    nouns = (word.rstrip("0123456789") for word in (*head[-1:], parts[-1]))
    return next((_MEASURES[noun] for noun in nouns if noun in _MEASURES), None)


def stated_unit(description: str) -> str | None:
    """The unit that a description names, as in "in days", "(pixels)" or "number of seconds"."""
    for found in re.finditer(r"(?:\b(?:in|of) |\()(?=([a-z /]+))", description.lower()):
        said = found[1].replace("/", " per ").split()
        for count in (3, 2, 1):
            phrase = "_".join(said[:count])
            # `min` and `in` are far more often plain words than units.
            unit = phrase if phrase in units.WORDS.keys() - {"min", "in"} else SPELT_OUT.get(phrase)
            if unit and said[count : count + 1] != ["per"]:
                return unit
    return None


def missing_unit(name: str, description: str, around: str = "") -> tuple[str, str] | None:
    """The unit that a measure's name lacks, and a condition to add if that unit is a guess.

    `around` is what is said of its tool.
    """
    if not (usual := usual_unit(name)):
        return None
    if stated := stated_unit(description):
        return stated, ""
    if (
        usual == "m"
        and _PICTURES.search(f"{description} {around}")
        and {"width", "height"} & set(words(name))
    ):
        usual = "px"
    return None if _COUNTS.search(description) else (usual, f" if it is in {units.WORDS[usual]}")


def check_unit(name: str, unit: str, path: KeyPath, context: Context) -> str | None:
    """The declared unit, if it is one. Reports a name that does not end with it."""
    known, findings = context.units.words, context.findings
    if unit not in known:
        if not findings.damaged(("units",)):
            guess = wording.closest(unit, known) or next((u for u in known if known[u] == unit), "")
            fix = f"did you mean `{guess}`? Or " if guess else ""
            message = f"there is no unit `{wording.echo(unit)}`; {fix}add it to `units.custom`"
            findings.report((*path, "unit"), "unknown-name", message)
        return None
    if not _ends_with(name, unit):
        ending = suffix(name, [*known, *SPELT_OUT])
        message = f"rename `{name}` to `{_stem(name, ending)}_{unit}`"
        if ending in known:
            message += f" if it is in {known[unit]}, or else set `unit: {ending}`"
        elif not ending and not usual_unit(name):
            message += ", or remove `unit`"
        findings.report(path, "unit-in-name", message, usable=True)
    return unit


def implied_unit(name: str, path: KeyPath, context: Context) -> str | None:
    """The unit of a measure that declares none: its suffix, or else it is an error."""
    known = context.units.words
    ending = suffix(name, [*known, *SPELT_OUT])
    stem = _stem(name, ending)
    if ending and ending not in _QUALIFIERS and usual_unit(stem):
        if ending in known:
            return ending
        missing: tuple[str, str] | None = SPELT_OUT[ending], ""
    else:
        described = context.findings.document.find((*path, "description"))
        stem, missing = name, missing_unit(name, (described and described.text) or "")
    if missing and not context.findings.incomplete(path):
        unit, condition = missing
        fix = f"rename it to `{stem}_{unit}` and set `unit: {unit}`{condition}"
        context.findings.report(path, "unit-in-name", f"`{name}` has no unit; {fix}", usable=True)
    return None


def _stem(name: str, ending: str | None) -> str:
    if ending is None:
        return name
    return re.sub(f"(?i)_?{re.escape(ending).replace('_', '_?')}$", "", name) or name


def _ends_with(name: str, unit: str) -> bool:
    return _parted(name).endswith(_parted(unit))


@cache  # Every name meets every unit.
def _parted(name: str) -> str:
    return "_" + "_".join(words(name))
