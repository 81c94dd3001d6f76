"""Small pieces of English that descriptions, rejections and diagnostics share."""

import difflib
import json
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

_ECHO_LENGTH = 64
_EXAMPLES = 5
LISTED = 40


def number(value: float) -> str:
    """Never rounded. No separators, no trailing `.0`, and an exponent only to spare many zeros."""
    if not isinstance(value, float) or not (value == 0 or 1e-12 <= abs(value) < 1e21):
        return str(value)
    return str(int(value)) if value.is_integer() else f"{Decimal(str(value)):f}"


def literal(value: object) -> str:
    """A value as the caller must write it, quoted only where a bare word could mislead."""
    if isinstance(value, float):
        return number(value)
    if isinstance(value, str) and re.fullmatch(r"(?!(true|false|null)$)[A-Za-z][\w-]*", value):
        return value
    return json.dumps(value, ensure_ascii=False)


def listing(words: Iterable[str], conjunction: str = "or") -> str:
    *rest, last = list(words) or ["none"]
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def choices(values: Iterable[object]) -> str:
    """The accepted values, cut short so that a message stays readable."""
    words = [literal(value) for value in values]
    if len(words) > LISTED:
        words[LISTED:] = [f"one of {len(words) - LISTED} more"]
    return listing(words)


def examples(values: Iterable[object]) -> str:
    """The first few of some stored values."""
    words = [echo(literal(value)) for value in islice(values, _EXAMPLES + 1)]
    return listing([*words[:_EXAMPLES], "more"] if len(words) > _EXAMPLES else words, "and")


def span(low: float | None, high: float | None) -> str:
    if low is not None and high is not None:
        return number(low) if low == high else f"{number(low)} to {number(high)}"
    if high is not None:
        return f"at most {number(high)}"
    return "" if low is None else f"at least {number(low)}"


def count(low: int | None, high: int | None, noun: str) -> str:
    """A span of things, such as "at least 1 item" or "2 to 3 items". Empty if it has no ends."""
    last = low if high is None else high
    singular = last == 1 and low != 0
    return "" if last is None else f"{span(low, high)} {noun}{'' if singular else 's'}"


def echo(text: str) -> str:
    """Someone else's text, made short and safe to encode."""
    short = text if len(text) <= _ECHO_LENGTH else text[:_ECHO_LENGTH] + "..."
    return short.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def printable(text: str) -> str:
    """On one line, with nothing that a terminal or a YAML reader would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def closest(word: str, known: Iterable[str]) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    found = difflib.get_close_matches(word[:_ECHO_LENGTH].casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[found[0]] if found else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """What to write instead of a name that is not among `known`."""
    names = list(known)
    if guess := closest(word, names):
        return f"did you mean `{guess}`?"
    return f"use {choices(names)}" if names else "none is declared"


def sentence(text: str) -> str:
    """`text` on one line, closed by a full stop."""
    return closed(" ".join(text.split()))


def closed(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith((".", "!", "?")) else text + "."
