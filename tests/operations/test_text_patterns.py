"""The patterns of `matches` and `starts_with`, against folding both sides."""

import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import servers
from geocontract.query.text_patterns import pattern

PLAIN = {
    "ß": "ss",
    "æ": "ae",
    "Æ": "ae",
    "ø": "o",
    "Ł": "l",
    "đ": "d",
    "\u0131": "i",
    "İ": "i",
    "é": "e",
}
FOUND = [
    ("strasse", "Hauptstraße"),
    ("straße", "HAUPTSTRASSE"),
    ("stras", "Straße"),
    ("schlossstrasse", "Schloßstraße"),
    ("aero", "Ærø"),
    ("izmir", "İzmir"),
    ("diyarbakir", "Diyarbak\u0131r"),
    ("lodz", "Łódź"),
    ("dakovo", "Đakovo"),
    ("malmö c", unicodedata.normalize("NFD", "Malmö C")),
    ("ελλαδα", "Ελλάδα"),
    ("서울", unicodedata.normalize("NFD", "서울시")),
    ("100%_\\", "100%_\\"),
    ("s" * 512, "s" * 512),
]
MISSED = [("a.b", "axb"), ("strase", "Straße"), ("o", "a"), ("か", "が"), ("[a]", "a")]


def finds(op, text, value):
    return bool(re.search(pattern(op, text), value))


def test_python_and_postgresql_read_them_alike(postgres):
    for text, value in FOUND + MISSED:
        regex = pattern("matches", text)
        ((in_sql,),) = servers.execute(postgres.url(), "SELECT %s ~ %s", [value, regex])
        assert in_sql == finds("matches", text, value) == ((text, value) in FOUND), text


@pytest.mark.parametrize(
    ("text", "wanted"), [("ae", True), ("a", True), ("e", False), ("r", False)]
)
def test_a_prefix_starts_at_the_start(text, wanted):
    assert finds("starts_with", text, "Ærø") is wanted


WORDS = st.text(st.sampled_from([*"saeoldiS", *PLAIN]), max_size=6)


@settings(max_examples=400)
@given(WORDS, WORDS, WORDS)
def test_a_pattern_finds_what_folding_finds(text, before, after):
    def fold(word):
        return "".join(PLAIN.get(letter, letter).lower() for letter in word)

    if "sssss" in fold(text):
        return
    for value in (
        before + after,
        before + fold(text).replace("ss", "ß").replace("ae", "æ") + after,
    ):
        assert finds("matches", text, value) == (fold(text) in fold(value))
        assert finds("starts_with", text, value) == fold(value).startswith(fold(text))
