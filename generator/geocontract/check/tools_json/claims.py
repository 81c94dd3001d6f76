"""What a description says about bounds and defaults, to be held against the schema."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from geocontract.check import english
from geocontract.check.rules import quote
from geocontract.check.tools_json.places import Place
from geocontract.contract import units, wording
from geocontract.spec.diagnostics import Diagnostic, KeyPath

Kind = Literal["least", "most", "default"]

_NUMBER = r"-?(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,30})(?:\.\d{1,30})?(?:e[-+]?\d\d?)?(?!\d)"
_AFTER = r" ?(?P<noun>[a-z]*)"
_RANGE = re.compile(
    rf"(?:(?P<between>between )|(?<![\w.,-]))(?P<low>{_NUMBER})(?: ?(?P<low_noun>[a-z]+?))??"
    rf"(?(between) and |(?: to | ?[-\u2013] ?|\.\.))(?P<number>{_NUMBER})(?!-\d){_AFTER}"
)
_EXACT = re.compile(
    rf"(?P<number>{_NUMBER}) ?(?P<noun>|items?|characters?|{'|'.join(units.WORDS.values())})\."
)
_OPENERS: dict[Kind, str] = {
    "least": r"at least|min(?:imum)?|no (?:less|fewer) than|>=",
    "most": r"at most|up to|max(?:imum)?|no more than|not exceed|capped at|limited to|<=",
    "default": r"defaults?(?: \(if null\))?",
}
_SINGLE = {
    kind: re.compile(
        rf"(?<![a-z_])(?:{opener})(?: value)?(?: (?:of|is|to)|[.:=])? ?"
        rf"(?P<number>{_NUMBER}){_AFTER}"
    )
    for kind, opener in _OPENERS.items()
}
_CONDITION = re.compile(r"(?<!\()\b(when|if|unless|typically|usually|recommended)\b")
_ILLUSTRATION = re.compile(r"\b(e\.g|for example|such as)\b.*")
_LENGTHS = {
    spelled: metres
    for unit, metres in units.METRES.items()
    for word in [units.WORDS[unit]]
    for spelled in (unit, word, word.replace("tres", "ters"))
}
_CHARACTERS = ("characters", "character", "chars")
_KEYWORDS: dict[str, dict[Kind, tuple[str, ...]]] = {
    "string": {"least": ("minLength",), "most": ("maxLength",)},
    "array": {"least": ("minItems",), "most": ("maxItems",)},
    "number": {
        "least": ("minimum", "exclusiveMinimum"),
        "most": ("maximum", "exclusiveMaximum"),
        "default": ("default",),
    },
}
_PAGE_SIZES = {"limit", "max_results", "page_size", "per_page", "top_k"}
_ROWS = {"results", "rows", "records", "features", "items", "matches"}


@dataclass(frozen=True)
class Claim:
    kind: Kind
    number: float
    noun: str
    """The word after the number, which may be its unit."""
    words: str


def read(description: str) -> Iterator[Claim]:
    for sentence in english.sentences(description.lower()):
        if exact := _EXACT.fullmatch(sentence):
            for kind in ("least", "most"):
                yield Claim(kind, _value(exact["number"]), exact["noun"], exact[0])
        clauses = re.split(r"[,;] ", _ILLUSTRATION.sub("", sentence))
        text = "; ".join(clause for clause in clauses if not _CONDITION.search(clause))
        for found in _RANGE.finditer(text):
            low_noun = found["low_noun"] or found["noun"]
            yield Claim("least", _value(found["low"]), low_noun, found[0].strip())
            yield Claim("most", _value(found["number"]), found["noun"], found[0].strip())
        for kind, pattern in _SINGLE.items():
            for found in pattern.finditer(text):
                yield Claim(kind, _value(found["number"]), found["noun"], found[0].strip())


def about(place: Place, kind: str) -> list[Claim]:
    """The claims of its description that concern a value of this JSON type."""
    claims = list(read(place.description))
    if kind == "string":
        return [claim for claim in claims if claim.noun in _CHARACTERS]
    others = (*_CHARACTERS, *_LENGTHS) if kind == "array" else _CHARACTERS
    return [claim for claim in claims if claim.noun not in others]


def in_parameter(place: Place, name: str) -> Iterator[Diagnostic]:
    for shape, kind, keyword, limit in _limits(place):
        said = [claim for claim in about(place, shape) if claim.kind == kind]
        # A description may mention other numbers too, so one that agrees is enough.
        if said and not any(_agrees(claim, keyword, limit, place) for claim in said):
            at = (*place.node.at, "description")
            yield _mismatch(f"the description of {name}", said[0], f"`{keyword}`", limit, at)


def in_tool(description: str, places: list[Place], name: str, at: KeyPath) -> Iterator[Diagnostic]:
    """A tool's description is held to the parameter that a sentence is plainly about."""
    limits = [(place, *limit[1:]) for place in places for limit in _limits(place)]
    for sentence in english.sentences(description.partition("Example: ")[0]):
        words = set(english.words(sentence))
        for claim in read(sentence):
            alike = [(p, keyword, n) for p, kind, keyword, n in limits if kind == claim.kind]
            if any(_agrees(claim, keyword, limit, place) for place, keyword, limit in alike):
                continue
            for place, keyword, limit in alike:
                if _is_subject(place, claim, words):
                    fact = f"`{keyword}` of {quote(place.path)}"
                    where = (*at, "description")
                    yield _mismatch(f"the description of {name}", claim, fact, limit, where)
                    break


def _is_subject(place: Place, claim: Claim, words: set[str]) -> bool:
    parts = english.words(place.name)
    if "_".join(parts) in _PAGE_SIZES and (claim.noun in _ROWS or words & {"returns", "return"}):
        return claim.noun not in (*_LENGTHS, *_CHARACTERS)
    if claim.noun in _LENGTHS and parts and parts[-1] in _LENGTHS:
        return True
    counted = "string" not in place.node.types or claim.noun in _CHARACTERS
    return counted and any(len(part) > 3 and part in words for part in parts)


def _limits(place: Place) -> Iterator[tuple[str, Kind, str, float]]:
    for declared in place.node.types:
        shape = "number" if declared == "integer" else declared
        for kind, keywords in _KEYWORDS.get(shape, {}).items():
            for keyword in keywords:
                limit = place.node.keywords.get(keyword)
                if isinstance(limit, int | float) and abs(limit) < 1e300:
                    yield shape, kind, keyword, limit


def _agrees(claim: Claim, keyword: str, limit: float, place: Place) -> bool:
    own = next((_LENGTHS[w] for w in english.words(place.name)[-1:] if w in _LENGTHS), None)
    if claim.noun in _LENGTHS:
        # With no unit in the name, the schema may be in the description's unit or in metres.
        scales = [_LENGTHS[claim.noun] / own] if own else [1, _LENGTHS[claim.noun]]
    else:
        scales = [1, 1000] if claim.noun == "k" else [1]
    inward = {"exclusiveMinimum": 1, "exclusiveMaximum": -1}.get(keyword, 0)
    return any(
        math.isclose(claim.number * scale, limit + step) for scale in scales for step in (0, inward)
    )


def _mismatch(whose: str, claim: Claim, fact: str, limit: float, at: KeyPath) -> Diagnostic:
    message = f"{whose} says {quote(claim.words)}, but {fact} is {wording.number(limit)}"
    return Diagnostic(at, "description-mismatch", message)


def _value(text: str) -> float:
    return float(text.replace(",", ""))
