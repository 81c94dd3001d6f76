"""What a description says about bounds and defaults, to be held against the schema."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from geocontract.check import english
from geocontract.check.rules import quote
from geocontract.check.tools_json.parameters import SchemaPart
from geocontract.contract import units, wording
from geocontract.spec import naming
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
_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "days": 86400, "weeks": 604800}
_SIZES: tuple[Mapping[str, float], ...] = (
    units.METRES,
    _SECONDS,
    *({"bytes": 1, "kb": base, "mb": base**2, "gb": base**3} for base in (1000, 1024)),
)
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
# These say where a page starts, so a number of rows is not about them.
_POSITIONS = {"page", "page_number", "page_num", "page_index", "offset", "start", "skip"}
# A number that is followed by one of these counts nothing in particular.
_NOT_NOUNS = {"", "k", "and", "or", "inclusive", "in", "for", "by", "with", "is", "at", "per"}


@dataclass(frozen=True)
class Claim:
    kind: Kind
    number: float
    noun: str
    """The word after the number, which may be its unit."""
    words: str

    @property
    def unit(self) -> str | None:
        return _unit(self.noun)


def _unit(word: str) -> str | None:
    unit = naming.SPELT_OUT.get(word, word)
    return unit if any(unit in sizes for sizes in _SIZES) else None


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


def about(part: SchemaPart, kind: str) -> list[Claim]:
    """The claims of its description that concern a value of this JSON type."""
    claims = list(read(part.description))
    if kind == "string":
        return [claim for claim in claims if claim.noun in _CHARACTERS]
    if "_".join(english.words(part.name)) in _POSITIONS:
        claims = [claim for claim in claims if claim.noun in (*_NOT_NOUNS, "pages")]
    return [c for c in claims if c.noun not in _CHARACTERS and not (c.unit and kind == "array")]


def in_parameter(part: SchemaPart, name: str) -> Iterator[Diagnostic]:
    for shape, kind, keyword, limit in _limits(part):
        said = [claim for claim in about(part, shape) if claim.kind == kind]
        # A description may mention other numbers too, so one that agrees is enough.
        if said and not any(_agrees(claim, keyword, limit, part) for claim in said):
            at = (*part.node.at, "description")
            yield _mismatch(f"the description of {name}", said[0], f"`{keyword}`", limit, at)


def in_tool(
    description: str, parts: list[SchemaPart], name: str, at: KeyPath
) -> Iterator[Diagnostic]:
    """A tool's description is held to the parameter that a sentence is plainly about."""
    limits = [(part, *limit[1:]) for part in parts for limit in _limits(part)]
    for sentence in english.sentences(description.partition("Example: ")[0]):
        words = set(english.words(sentence))
        for claim in read(sentence):
            alike = [(p, keyword, n) for p, kind, keyword, n in limits if kind == claim.kind]
            if any(_agrees(claim, keyword, limit, part) for part, keyword, limit in alike):
                continue
            for part, keyword, limit in alike:
                if _is_subject(part, claim, words):
                    fact = f"`{keyword}` of {quote(part.path)}"
                    where = (*at, "description")
                    yield _mismatch(f"the description of {name}", claim, fact, limit, where)
                    break


def _is_subject(part: SchemaPart, claim: Claim, words: set[str]) -> bool:
    name = english.words(part.name)
    caps_answer = claim.kind != "least" and words & {"returns", "return"}
    if "_".join(name) in _PAGE_SIZES and (claim.noun in _ROWS or caps_answer):
        return not claim.unit and claim.noun not in _CHARACTERS
    if claim.unit in units.METRES and _unit("".join(name[-1:])) in units.METRES:
        return True
    if "_".join(name) in _POSITIONS or not any(len(word) > 3 and word in words for word in name):
        return False
    if "string" in part.node.types:
        return claim.noun in _CHARACTERS
    # The number must count what the parameter does, and not something else in the sentence.
    counted = {*_NOT_NOUNS, *name, *(f"{word}s" for word in name)}
    return claim.noun in counted or (claim.noun == "items" if part.node.items else bool(claim.unit))


def _limits(part: SchemaPart) -> Iterator[tuple[str, Kind, str, float]]:
    for declared in part.node.types:
        shape = "number" if declared == "integer" else declared
        for kind, keywords in _KEYWORDS.get(shape, {}).items():
            for keyword in keywords:
                limit = part.node.keywords.get(keyword)
                if isinstance(limit, int | float) and abs(limit) < 1e300:
                    yield shape, kind, keyword, limit


def _scales(claim: Claim, part: SchemaPart) -> list[float]:
    """What converts the claim to the schema's unit. Unless the name gives that, it may be any."""
    own = _unit("".join(english.words(part.name)[-1:]))
    return [
        sizes[claim.unit] / size
        for sizes in _SIZES
        for unit, size in sizes.items()
        if claim.unit and claim.unit in sizes and own in (unit, None)
    ]


def _agrees(claim: Claim, keyword: str, limit: float, part: SchemaPart) -> bool:
    scales = _scales(claim, part) or [1, 1000 if claim.noun == "k" else 1]
    inward = {"exclusiveMinimum": 1, "exclusiveMaximum": -1}.get(keyword, 0)
    return any(
        math.isclose(claim.number * scale, limit + step) for scale in scales for step in (0, inward)
    )


def _mismatch(whose: str, claim: Claim, fact: str, limit: float, at: KeyPath) -> Diagnostic:
    message = f"{whose} says {quote(claim.words)}, but {fact} is {wording.number(limit)}"
    return Diagnostic(at, "description-mismatch", message)


def _value(text: str) -> float:
    return float(text.replace(",", ""))
