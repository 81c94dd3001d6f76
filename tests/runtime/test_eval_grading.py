"""Reading questions, comparing answers, and telling a difference from chance."""

import codecs
import itertools
import json
import math
import random
from fractions import Fraction

import pytest

import support
from geocontract import GeocontractError
from geocontract.eval import grading, questions, significance
from runtime import page


@pytest.mark.parametrize(
    ("wanted", "options", "right", "wrong"),
    [
        (
            19,
            {},
            ["19", " 19.0 ", 19, '"19"', "19 hydrants", "[19]", "19."],
            ["20", "19.01", "not 19", "19 or 20", "", None, "[19, 19]"],
        ),
        (
            9,
            {},
            ["The answer to this question is 9.", "I looked at 12.\n\n**Answer:** 9"],
            ["The answer is not 9.", "The answer is 9 or 10.", "I cannot answer for 9"],
        ),
        (["a", "b"], {}, ['The answer is: ["b", "a"].'], ["The answer is a."]),
        (1, {}, ["1"], ["true", True, "{}"]),
        (-1200.5, {}, ["-1,200.5", "\N{MINUS SIGN}1200.50", "£-1200.5"], ["1200.5", "-12,00.5"]),
        (
            1000,
            {"tolerance": 0.01},
            ["1009 m2", "991", "1e3", "1000 m²"],
            ["1011", "NaN", "1e999", "1 km"],
        ),
        (
            1900,
            {},
            ["The zone is approximately 1,900 square metres.", "There are 1900 hydrants in it."],
            ["There are 1900 or more.", "It is 1900 million.", "There are 1900 in 3 zones."],
        ),
        (2**53 + 1, {}, [2**53 + 1], [2**53]),
        (5, {}, ["5 km"], ["5 million", "5k", "I do not think the answer is 5"]),
        (1_200_000, {}, ["1.2 million", "1200K"], []),
        ("6001.1", {}, ["6001.1"], ["6001.10"]),
        (0.3, {}, [0.1 + 0.2], [0.3001]),
        (
            "Straße Nord",
            {},
            ["STRASSE  nord.", '"straße nord"', '["Straße Nord"]'],
            ["Straße", "Not Straße Nord"],
        ),
        ("6001.10", {}, ["6001.10"], ["6001.1"]),
        ("6001", {}, ["6001", 6001], ["6001.5"]),
        (True, {}, ["true", "Yes", True], ["1", "no", None]),
        (None, {}, ["null", "None"], ["0", "[]"]),
        (
            ["a", "b"],
            {},
            ['["B", "a"]', "b, A", '```json\n["a","b"]\n```'],
            ['["a"]', '["a","a"]', '["a","b","b"]'],
        ),
        (["a", "b"], {"ordered": True}, ['["A", "b"]'], ['["b", "a"]']),
        (["a, b"], {}, ["a, b"], ["a"]),
        ([], {}, ["[]"], ["a", "0"]),
        ([100, 109], {"tolerance": 0.05}, ["[104, 100]"], ["[100, 100]"]),
        (
            {"A": 1, "b": [1, 2]},
            {},
            ['{"b": [2, 1], "a": "1"}'],
            ['{"a": 1}', '{"a": 2, "b": [1, 2]}', '{"a":0,"A":1,"b":[1,2]}', "[]"],
        ),
    ],
)
def test_answers_compare_as_a_person_would(wanted, options, right, wrong):
    question = questions.Question(id="q", question="?", answer=wanted, **options)
    assert [each for each in right + wrong if grading.is_right(each, question)] == right


@pytest.mark.parametrize("name", ["cambridge", "world"])
def test_every_recorded_answer_matches_itself_alone(name):
    asked = questions.read(support.public_data(f"../cases/{name}.jsonl"))
    for one, other in itertools.product(asked, asked):
        assert grading.is_right(json.dumps(one.answer), other) == (one.answer == other.answer)


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    entries = [{"id": 1, "question": "Which?", "answer": ["NO", "2024-01-08"], "calls": []}]
    forms = [
        json.dumps(entries[0]).encode(),
        codecs.BOM_UTF8 + f"\r\n{json.dumps(entries[0])}\r\n\r\n".encode(),
        json.dumps(entries, indent=2).encode(),
        b"- {id: 1, question: 'Which?', answer: [NO, 2024-01-08]}",
    ]
    for form in forms:
        (path := tmp_path / "questions").write_bytes(form)
        assert questions.read(path) == [questions.Question(**entries[0])]


def test_the_documented_questions_are_read(tmp_path):
    (path := tmp_path / "questions.yaml").write_text(*page.blocks("Questions"))
    assert [each.id for each in questions.read(path)] == ["nearest", "area"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no questions"),
        ("id: a", "must be a list"),
        ('{"id": "a", "question": "?", "answer": 1}\n{"id": ', "questions:2: not a line of JSON"),
        ('{"id": "a", "question": "?", "answer": NaN}', "questions:1: answer:"),
        (
            "- {id: a, question: Why}\n- 3",
            r"questions:1: answer: Field required\n.*questions:2: entry",
        ),
        ("- {id: a, question: Why, answer: 1, tolerance: -1}", "tolerance"),
        (
            "- {id: 1, question: Why, answer: 1}\n- {id: '1', question: How, answer: 2}",
            ":2: id: an earlier",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, message, tmp_path):
    (path := tmp_path / "questions").write_text(text)
    with pytest.raises(GeocontractError, match=message):
        questions.read(path)


def test_the_p_value_is_exact():
    for better, worse in itertools.product(range(12), repeat=2):
        differences = [Fraction(1)] * better + [Fraction(-1)] * worse + [Fraction(0)] * 3
        tail = sum(math.comb(better + worse, k) for k in range(min(better, worse) + 1))
        assert significance.p_value(differences) == min(1, 2 * tail / 2 ** (better + worse))
    mixed = [Fraction(*each) for each in [(1, 3), (1, 2), (-1, 3), (1, 1), (2, 3), (1, 6)]]
    totals = [
        sum(s * d for s, d in zip(signs, mixed, strict=True))
        for signs in itertools.product((1, -1), repeat=6)
    ]
    assert significance.p_value(mixed) == sum(abs(total) >= sum(mixed) for total in totals) / 64


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [
        ([1] * 6, "better"),
        ([-1] * 6 + [0] * 40, "worse"),
        ([1] * 5 + [0] * 40, "too_few"),
        ([0] * 3, "too_few"),
        ([0] * 40, "chance"),
        ([1] * 6 + [-1] * 2, "chance"),
    ],
)
def test_the_verdict(differences, verdict):
    assert significance.verdict([*map(Fraction, differences)]) == verdict


def called_different(count, repeat, loss, runs):
    chance = random.Random(7)

    def difference():
        ease = chance.random()
        old, new = (sum(chance.random() < e for _ in range(repeat)) for e in (ease, ease - loss))
        return Fraction(new - old, repeat)

    verdicts = [significance.verdict([difference() for _ in range(count)]) for _ in range(runs)]
    return sum(verdict in ("better", "worse") for verdict in verdicts) / runs


@pytest.mark.parametrize(("count", "repeat"), [(10, 1), (60, 1), (20, 5)])
def test_equal_packages_are_called_different_at_most_one_time_in_twenty(count, repeat):
    assert called_different(count, repeat, loss=0, runs=1000) <= 1 / 20


def test_a_real_loss_is_found():
    assert called_different(60, 3, loss=0.3, runs=50) > 0.9
