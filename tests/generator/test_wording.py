"""Numbers, counts and the author's own text, as a model and a person read them."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geocontract.contract import wording
from geocontract.contract.parameters import Choice, Parameter
from geocontract.emit import markdown
from geocontract.validation.provider_encoding import Spelling
from support import HEAD, files_of


def pages(text):
    field = {"type": "string", "description": text, "values": {"a": "under_5* & <7"}}
    layer = {"description": text, "geometry": "point", "epsg": 4326, "extent": [0, 0, 1, 1]}
    layers = {"wells": layer | {"fields": {"kind": field}}}
    files = files_of(f"{HEAD}description: {json.dumps(text)}\nlayers: {json.dumps(layers)}")
    return files["prompt.md"], files["reference.md"]


def test_the_prompt_has_the_authors_own_characters_and_paragraphs():
    first = r"See _id, `flood_zones` and C:\data: 2 * depth < 5 [m] | ~3."
    prompt, reference = pages(f"{first}\n\nSecond.")
    assert prompt.count(f"{first}\n\nSecond.") == 2
    assert f"{first}\n\n  Second. One of `a` (under_5* & <7)." in prompt
    assert len(re.findall(r"\n\n *Second\.", reference)) == 3


def test_the_authors_lines_open_no_block():
    blocks = ["# Head", "===", "- item", "12. item", "> quote", "```", "~~~", "|-|", "[a]: b"]
    for page in pages("\n".join(["Top", *blocks, "<div>"])):
        starts = {line.removeprefix("  ") for line in page.splitlines()}
        assert starts & {*blocks, "<div>"} <= {"```"}  # The reference closes its own examples.
        assert page.count("\n```\n") == page.count("\n```json\n")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a <b>c</b> d", "a `<b>c</b>` d"),
        ("![a](b)", "`![a](b)`"),
        ("use `a <b>`.", "use `a <b>`."),
        ("a`b", "`` a`b ``"),
        (r"\`<b>`", r"`` \`<b>` ``"),
    ],
)
def test_a_tag_or_link_is_set_off_in_the_prompt(text, shown):
    assert markdown.line(text, for_people=False) == shown


@pytest.mark.parametrize(
    ("value", "said"),
    [(1e-6, "0.000001"), (-2.5e-7, "-0.00000025"), (5e4, "50000"), (0.0, "0"), (1e300, "1e+300")],
)
def test_a_number_is_written_out(value, said):
    assert wording.number(value) == said


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_in_words_is_the_very_number(value):
    assert json.loads(wording.number(value)) == value


def test_a_providers_spelling_of_a_number_is_not_prose():
    step = Parameter(name="step", type="number", values=(Choice(1e-6),))
    spelling = Spelling(enums_as_text=True)
    assert (spelling.encode(step, 1e-6), spelling.decode(step, "1e-06")) == ("1e-06", 1e-6)


def test_one_of_a_thing_is_singular():
    tags = "{type: array, max_items: 1, items: {type: string, min_length: 1, max_length: 1}}"
    said = files_of(f"{HEAD}tools: {{tag: {{parameters: {{tags: {tags}}}}}}}")["schemas/tag.json"]
    assert "At most 1 item." in said
    assert "1 character." in said
