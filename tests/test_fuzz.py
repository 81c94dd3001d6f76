"""Whatever comes in, nothing but the product's own errors comes out.

GEOCONTRACT_FUZZ multiplies the number of examples, for a longer run.
"""

import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mutations
import support
from geocontract import ArgumentRejected, GeocontractError
from geocontract.contract import refs
from geocontract.spec import document
from geocontract.spec.resolve import resolve

pytestmark = pytest.mark.slow

SCALE = int(os.environ.get("GEOCONTRACT_FUZZ", "1"))
NAMES = ["demo", "backoffice", "awkward", "world"]
TEXTS = [support.spec_text(name).encode() for name in NAMES]
SPECS = [document.parse(text, "spec.yaml").root.plain() for text in TEXTS]
UNJSON = [float("nan"), float("-inf"), 10**400, "\0", "\ud800", (1, 2), b"x", {1: 2}, 1e-320]


@settings(max_examples=15 * SCALE)
@given(st.data())
@pytest.mark.parametrize("spec", SPECS, ids=NAMES)
def test_specs_with_damaged_structure(spec, data):
    damaged = data.draw(mutations.mutated([spec], ["{x}", "$x", "geometry", "array", 4978], most=4))
    with suppress(GeocontractError):
        assert "models.py" in support.files_of(json.dumps(damaged))


@settings(max_examples=150 * SCALE)
@given(st.sampled_from(TEXTS), st.data())
def test_specs_with_damaged_bytes(text, data):
    pieces = st.sampled_from([bytes([c]) for c in b"&*!|>'\"%@`{}[]:,#-?\n\t "]) | st.binary(
        max_size=3
    )
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(pieces) + text[at + data.draw(st.integers(0, 9)) :]
    with suppress(GeocontractError):
        assert all(found.line >= 1 for found in resolve(text, "spec.yaml").findings.diagnostics)


@pytest.mark.parametrize("name", ["cambridge", "world", "backoffice"])
def test_calls(toolsets, packages, name):
    calls = [case for case in support.cases("boundary.jsonl") if case["spec"] == name]
    if name != "backoffice":
        calls += [call for case in support.cases(f"{name}.jsonl") for call in case["calls"]]
    calls += [
        json.loads(path.read_bytes()) for path in sorted(packages(name).glob("examples/*.json"))
    ]
    seeds = {}
    for call in calls:
        if isinstance(call["arguments"], dict):
            seeds.setdefault(call["tool"], []).append(call["arguments"])
    damaged = {tool: mutations.mutated(each, UNJSON, most=5) for tool, each in seeds.items()}

    @settings(max_examples=200 * SCALE)
    @given(st.sampled_from(sorted(seeds)), st.booleans(), st.data())
    def only_rejections(tool, decode, data):
        try:
            toolsets(name).validate(
                tool, data.draw(damaged[tool] | st.binary()), decode_stringified=decode
            )
        except ArgumentRejected as rejected:
            assert 1 <= len(rejected.errors) <= 10
            assert all(error["field"] for error in rejected.errors)
            assert json.dumps(rejected.errors, ensure_ascii=False, allow_nan=False).encode()

    only_rejections()


SURFACE = resolve(TEXTS[0], "spec.yaml").surface


@settings(max_examples=200 * SCALE)
@given(
    st.lists(st.sampled_from(["roads", "region", "result", "town_hall", ":"]) | st.text(max_size=3))
)
def test_refs(pieces):
    text = "".join(pieces)
    with suppress(ArgumentRejected):
        ref = refs.parse(text, SURFACE, "ref")
        if isinstance(ref, refs.LayerRef):
            assert text == (
                ref.layer.name if ref.id is None else refs.to_feature(ref.layer, ref.id)
            )
