"""A pattern means the same in the schema, in the validator and to Python."""

import json
import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import support
from geocontract.spec import patterns
from geocontract.validation import formats

REWRITTEN = [
    (r"^\d{3}$", "^[0-9]{3}$"),
    (r"\w\W", "[A-Za-z0-9_][^A-Za-z0-9_]"),
    (r"[\w-.]", r"[A-Za-z0-9_\-.]"),
    (r"\S", r"[^ \t\n\v\f\r]"),
    ("a.", r"a[^\n\r]"),
    (r"[\d\D]", r"[\s\S]"),
    ("[[:alpha:]_]", "[A-Za-z_]"),
    (r"[^<>{}[\]]", r"[^<>{}\[\]]"),
    ("(?P<n>a)(?<m>b)", "(a)(b)"),
    (r"\Aa\Z", "^a$"),
    (r"\-\_\<", "-_<"),
    ("a{,3}{id}]", r"a{0,3}\{id\}\]"),
    ("[||]", r"[|\x7c]"),
]
UNCHANGED = ["", "^c-[0-9]+$", r"^(?:a|\.b)+?[-+^][a-z-]\\d\/$", r"[\u00C0-\u024Fé]", r"^\ba+$"]
REFUSED = [
    ("(?i)abc", "[Aa]"),
    ("(?i:a)", "[Aa]"),
    (r"\p{L}", "list the ranges"),
    (r"[\pL]", "list the ranges"),
    ("(?<!a)b", "look-around"),
    (r"(a)\1", "back-reference"),
    (r"\bcat\b", "word boundary"),
    (r"^.\b$", "word boundary"),
    (r"^a\b|b$", "word boundary"),
    (r"[^\W_]", "list the characters"),
    ("[a-z&&[^b]]", "joins sets"),
    ("[]a]", "for a bracket"),
    ("[a", "never closed"),
    ("[:alpha:]", "no class"),
    ("a++", "nothing to repeat"),
    ("*.txt", r"`\*`"),
    ("(?>a)", "plain groups"),
    ("(a", "unclosed group"),
    ("[z-a]", "range"),
]


@pytest.mark.parametrize(("written", "meant"), REWRITTEN + [(same, same) for same in UNCHANGED])
def test_a_pattern_is_rewritten_only_where_dialects_differ(written, meant):
    assert patterns.portable(written) == meant == patterns.portable(meant)
    with warnings.catch_warnings(action="error"):
        re.compile(meant)


@pytest.mark.parametrize(("written", "cure"), REFUSED)
def test_what_cannot_be_rewritten_is_refused_with_a_cure(written, cure):
    with pytest.raises(patterns.UnportableError, match=re.escape(cure)):
        patterns.portable(written)


def test_the_schema_and_the_validator_agree(tmp_path):
    code = r"{type: string, pattern: '^\d\w$', max_length: 9, example: 1a}"
    out = support.generate(
        f"{support.HEAD}tools: {{t: {{parameters: {{code: {code}}}}}}}", tmp_path / "coded"
    )
    schema = json.loads((out / "schemas/t.json").read_text(encoding="utf-8"))
    assert schema["properties"]["code"]["pattern"] == "^[0-9][A-Za-z0-9_]$"
    toolset = support.load(out)
    assert support.faults(toolset, "t", {"code": "7_"}) == {}
    for text in ("\u0663a", "1é", "1a\n"):
        assert support.faults(toolset, "t", {"code": text}) == {"code": "bad_format"}


ANYWHERE = r"([^\n]|[\n])*"
FOR_GRAMMARS = [
    ("^c-[0-9]+$", "^c-[0-9]+$"),
    ("^ab", f"^ab{ANYWHERE}$"),
    ("b$", f"^{ANYWHERE}b$"),
    ("^a$|^b$", "^(a|b)$"),
    ("^a|b$", f"^(a{ANYWHERE}|{ANYWHERE}b)$"),
    (r"^a\$", rf"^a\${ANYWHERE}$"),
    (r"^\/[\w-.]\s\.$", r"^/[A-Za-z0-9_\x2d.][ \t\n\x0b\x0c\r]\.$"),
]


@pytest.mark.parametrize(("written", "emitted"), FOR_GRAMMARS)
def test_a_pattern_is_emitted_with_anchors(written, emitted):
    assert patterns.for_grammars(patterns.portable(written)) == emitted


PIECES = ["a", "b+", "|", "^", "$", ".", r"\s", r"[\s\S]", r"[a\-c]?", "(a|^b)", r"\$", r"\\"]


@given(st.lists(st.sampled_from(PIECES), max_size=5), st.text("ab-$\\\n\v", max_size=4))
@settings(max_examples=200)
def test_anchors_change_no_meaning(pieces, text):
    written = patterns.portable("".join(pieces))
    emitted = patterns.for_grammars(written)
    assert (emitted[0], emitted[-1]) == ("^", "$")
    assert formats.matches(emitted, text) == formats.matches(written, text)
