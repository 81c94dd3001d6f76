"""Reads names and descriptions: their words, their sentences, and which are the author's."""

import re
from collections.abc import Iterable
from itertools import takewhile

from geocontract.contract import units, wording
from geocontract.spec import naming

_ABBREVIATION = re.compile(r"\b(e\.g|i\.e|etc|vs|cf|approx|incl|U\.S|St|Dr|Mr|Ms)\.", re.IGNORECASE)
_UNITS = "|".join(sorted(set(units.WORDS.values())))
# How a sentence begins that spells out the schema, a rule or an example.
_RESTATES = re.compile(
    r"Example: |Positions are |Unlisted keys |Give (an?|one|exactly|at most|\{)"
    r"|Required\b|Not allowed\b|May be null|(Above|Below) -?\d"
    r"|The keys are any|Any JSON value|A box in degrees"
    r"|When \w+ is |Default( \(if null\))?: |If (omitted|null): |Must match |At (most|least) -?\d"
    rf"|-?\d|In ({_UNITS})\.|\w+(\[\]|\.\w+)+: "
)


def words(name: str) -> list[str]:
    return [word for word in naming.words(re.sub(r"\W", "_", name)) if word]


def sentences(text: str) -> list[str]:
    line = _ABBREVIATION.sub(r"\1", " ".join(text.split()))
    return [part for part in re.split(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])", line) if part]


def authored(description: str, values: Iterable[object] = ()) -> str:
    """A finished description up to where it starts to spell out its schema or its `values`."""
    meanings = tuple(f"{wording.literal(value)}: " for value in values)
    parts = sentences(description)
    own = takewhile(lambda p: not (_RESTATES.match(p) or p.startswith(meanings)), parts)
    return " ".join(list(own) or parts[:1])
