"""Makes up a text that matches a pattern, since a tool's example must be a valid call."""

import re
import string
from collections.abc import Iterator

from geocontract.spec import patterns

_CHARACTERS = string.ascii_letters + "1234567890" + string.punctuation + " "
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def matching(pattern: str, shortest: int, longest: int | None) -> str | None:
    """None if no text of a fitting length was found."""
    portable = patterns.portable(pattern)
    for stretch in (1, 0, *range(2, shortest + 1)):
        text = _sequence(patterns.tokens(portable), stretch)
        for candidate in (text, text.ljust(shortest, "a")):
            fits = shortest <= len(candidate) <= (len(candidate) if longest is None else longest)
            if fits and re.search(portable, candidate):
                return candidate
    return None


def _sequence(pieces: Iterator[str], stretch: int) -> str:
    """Up to the end of a group, by its first alternative. A repeat runs about `stretch` times."""
    parts: list[str] = []
    first = None
    for piece in pieces:
        if piece == ")":
            break
        if piece == "|":
            first = "".join(parts) if first is None else first
        elif piece[0] == "(":
            parts.append(_sequence(pieces, stretch))
        elif piece[0] in "*+?{":
            parts[-1] *= _count(piece, stretch)
        elif piece not in ("^", "$", r"\b", r"\B"):
            named = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), piece)
            parts.append(next(filter(re.compile(piece).fullmatch, _CHARACTERS + named), ""))
    return "".join(parts) if first is None else first


def _count(repeat: str, stretch: int) -> int:
    numbers = [int(n) if n else None for n in repeat.strip("{}?").split(",") if repeat[0] == "{"]
    low, high = _REPEATS.get(repeat[0]) or (numbers[0], numbers[-1])
    return max(low or 0, stretch if high is None else min(stretch, high))
