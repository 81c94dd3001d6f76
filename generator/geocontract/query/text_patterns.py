"""Regular expressions for the ops that search text.

Python and PostgreSQL read them alike in any locale, since each letter lists all of its forms.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

from geocontract.validation.checker import folded

OPS = ("matches", "starts_with")

# Letters with more than two forms: sigma, Turkish i, and sharp s.
_FAMILIES = ("\u03a3\u03c3\u03c2", "Ii\u0130\u0131", "\u00df\u1e9e")
_ACCENTS = "[\\u0300-\\u036f]*"
# Accented Latin, Greek and Cyrillic letters all lie below this code point.
_ALPHABETS_END = 0x2000


@lru_cache(maxsize=256)
def pattern(op: str, text: str) -> str:
    is_anchored = op == "starts_with"
    body = _any_spelling(text, is_anchored)
    return f"^{body}" if is_anchored else body


def _any_spelling(text: str, is_anchored: bool) -> str:
    letters, spellings = folded(text), _spellings()

    def spelt(start: int, end: int) -> str:
        piece = letters[start:end]
        forms = spellings.get(piece, set()) | (_cases(piece) if len(piece) == 1 else set())
        if len(piece) == 1:
            # The text may end, or begin, in the middle of a letter that stands for two.
            for pair in (pair for pair in spellings if len(pair) == 2):
                ends_inside = end == len(letters) and pair[0] == piece
                begins_inside = start == 0 and not is_anchored and pair[1] == piece
                forms |= spellings[pair] if ends_inside or begins_inside else set()
        # Some systems store a letter and its accents, or a Korean syllable, in parts.
        parts = unicodedata.normalize("NFD", piece)
        whole = _one_of(forms) if parts == piece else f"(?:{_one_of(forms)}|{parts})"
        return whole + _ACCENTS

    def run(start: int, end: int) -> str:
        """Halved each time, so that a long row of s does not list every way to pair them."""
        if end - start <= 1:
            return spelt(start, end) if end > start else ""
        middle = (start + end) // 2
        apart = run(start, middle) + run(middle, end)
        if letters[middle - 1 : middle + 1] not in spellings:
            return apart
        joined = run(start, middle - 1) + spelt(middle - 1, middle + 1) + run(middle + 1, end)
        return f"(?:{apart}|{joined})"

    # No word has more than a few s in a row, so a longer row is paired only within fours.
    pairs = "|".join(re.escape(pair) for pair in spellings if len(pair) == 2)
    pieces = re.finditer(f"(?:(?={pairs}).){{0,3}}.", letters, flags=re.DOTALL)
    return "".join(run(*piece.span()) for piece in pieces)


@cache
def _spellings() -> dict[str, set[str]]:
    """Each plain letter or pair of letters, with the single characters that fold to it."""
    found = defaultdict(set)
    for letter in filter(str.isalpha, map(chr, range(_ALPHABETS_END))):
        found[folded(letter)].add(letter)
    return {plain: forms for plain, forms in found.items() if len(plain) == 1 or plain.isascii()}


def _cases(letter: str) -> set[str]:
    forms = {letter, letter.lower(), letter.upper(), letter.title(), letter.upper().lower()}
    forms |= {other for family in _FAMILIES if letter in family for other in family}
    return {form for form in forms if len(form) == 1}


def _one_of(characters: set[str]) -> str:
    return "[" + "".join(f"\\U{ord(each):08x}" for each in sorted(characters)) + "]"
