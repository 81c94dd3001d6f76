"""Compares a model's answer with the right one, as a person would."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from geocontract.eval.questions import Question

# One number, perhaps with a currency and a unit, as in "£1,200" or "4102.7 m2".
_NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"[$£€]?({_NUMBER}) ?([^\W\d]+2?|[%°])?")
_POWERS = {"k": 3, "thousand": 3, "mn": 6, "million": 6, "bn": 9, "billion": 9}
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
# Small models end with a sentence such as "The answer to this question is 9."
_STATED = re.compile(r".*\banswer\b[\w ]{0,30}?(?: is\b:?|:)(.+?)\.?", re.DOTALL | re.IGNORECASE)
_DENIED = re.compile(r"(\bnot|n't)\b[^.,;:]*\banswer\b[^.]*\.?\s*$", re.IGNORECASE)
# Or with one such as "There are 9 hydrants.", which holds no other number.
_COUNTED = re.compile(rf"\D*\b(?:is|are) (?:about |approximately )?({_QUANTITY.pattern})\D*")
_HEDGED = re.compile(r"\b(not|no|if|or)\b|n't", re.IGNORECASE)
_TRUTHS = {True: ("true", "yes"), False: ("false", "no"), None: ("null", "none")}


def parse(answer: Any) -> Any:
    """The value of an answer that is JSON as text. Any other stays as it is."""
    if not isinstance(answer, str):
        return answer
    fenced = _FENCED.fullmatch(answer.strip())
    try:
        value = json.loads(fenced[1] if fenced else answer)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return answer
    return value


def is_right(answer: Any, question: Question) -> bool:
    texts = [answer, *_in_sentence(answer)] if isinstance(answer, str) else [answer]
    # A name such as 6001.10 does not survive as a number.
    parsed = (value for value in map(parse, texts) if not isinstance(value, float))
    return any(_same(each, question.answer, question) for each in (*texts, *parsed))


def _in_sentence(text: str) -> Iterator[str]:
    if (stated := _STATED.fullmatch(text.strip())) and not _DENIED.search(text):
        yield stated[1].strip(" *")
    if not _HEDGED.search(text) and (counted := _COUNTED.fullmatch(text)):
        yield counted[1]


def form(answer: Any) -> str:
    """What kind of answer is wanted, in words that give none of it away."""
    if isinstance(answer, dict):
        return f"a JSON object that maps each name to {form(next(iter(answer.values()), ''))}"
    if isinstance(answer, list):
        return "a JSON list"
    if isinstance(answer, bool):
        return "true or false"
    return "a number, not rounded" if isinstance(answer, int | float) else "a name or value alone"


def _same(got: Any, wanted: Any, question: Question) -> bool:
    if isinstance(wanted, list):
        return _same_items(_as_list(got, len(wanted)), wanted, question)
    if isinstance(got, list):
        return len(got) == 1 and _same(got[0], wanted, question)
    if isinstance(wanted, dict):
        named = {_folded(k): v for k, v in got.items()} if isinstance(got, dict) else None
        return (
            named is not None
            and len(got) == len(wanted)
            and named.keys() == set(map(_folded, wanted))
            and all(_same(named[_folded(key)], value, question) for key, value in wanted.items())
        )
    if isinstance(wanted, bool | None):
        return _folded(got) in _TRUTHS[wanted]
    if isinstance(wanted, str):
        return not isinstance(got, dict) and _folded(got) == _folded(wanted)
    if not (found := _QUANTITY.fullmatch(_folded(got))):
        return False
    digits, power = found[1].replace(",", ""), _POWERS.get(found[2], 0)
    if isinstance(wanted, int) and not question.tolerance and "e" not in digits:
        return Decimal(f"{digits}e{power}") == wanted
    # Even an exact answer may differ in the last bits of a float.
    return math.isclose(float(digits) * 10**power, wanted, rel_tol=question.tolerance or 1e-12)


def _folded(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return " ".join(plain.casefold().split()).removesuffix(".")


def _as_list(got: Any, length: int) -> list[Any]:
    if isinstance(got, list):
        return got
    return re.split(r"[,;\n]", got.strip()) if isinstance(got, str) and length > 1 else [got]


def _same_items(got: list[Any], wanted: list[Any], question: Question) -> bool:
    if len(got) != len(wanted):
        return False
    if question.ordered:
        return all(_same(one, other, question) for one, other in zip(got, wanted, strict=True))
    # Within a tolerance an item may fit several, so a taken one is moved on if it can be.
    fits = [[at for at, other in enumerate(wanted) if _same(one, other, question)] for one in got]
    taken: dict[int, int] = {}

    def place(item: int, tried: set[int]) -> bool:
        for at in sorted(fits[item], key=taken.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in taken or place(taken[at], tried):
                    taken[at] = item
                    return True
        return False

    return all(place(item, set()) for item in range(len(got)))
