"""Questions about public data, with answers computed apart from the product."""

import json
import re

import pyogrio
import pytest
import shapely

import datasets
import support

pytestmark = pytest.mark.slow

KINDS = {"OFTInteger": "integer", "OFTInteger64": "integer", "OFTReal": "number", "OFTDate": "date"}


def load(path, url):
    meta, fids, wkb, columns = pyogrio.raw.read(path, return_fids=True, datetime_as_string=True)
    declared = {}
    for name, native, values in zip(meta["fields"], meta["ogr_types"], columns, strict=True):
        kind = KINDS.get(native, "string")
        cast = int if kind == "integer" else lambda value: value
        known = [value is not None and value == value for value in values]  # noqa: PLR0124
        declared[name] = kind, [cast(v) if k else None for v, k in zip(values, known, strict=True)]
    shapes = list(shapely.force_2d(shapely.from_wkb(wkb)))
    assert list(fids) == sorted(fids)
    datasets.write_table(url, path.stem, datasets.Layer("", int(meta["crs"][5:]), shapes, declared))


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runners(request, tmp_path_factory):
    """By the name of the data and the format of the spec."""
    opened = {}
    for name in ("cambridge", "world"):
        data = folder = support.public_data(name)
        if request.param == "postgis":
            data = request.getfixturevalue("postgres").database()
            for path in folder.iterdir():
                if path.suffix in (".gpkg", ".shp", ".geojson"):
                    load(path, data)
        first = support.spec_text(name)
        # With no `tools`, a spec gets all those of its format.
        second = re.sub(r"(?m)^tools:\n(  .*\n)+", "", support.in_format_2(first))
        for number, spec in enumerate([first, second], 1):
            tools = support.generate(spec, tmp_path_factory.mktemp(name) / "generated")
            opened[name, number] = support.load(tools).connect(data, timeout=60)
    yield opened
    for runner in opened.values():
        runner.close()


def at(value, path):
    for step in path.split("."):
        value = value[int(step)] if isinstance(value, list) else value[step]
    return value


@pytest.mark.parametrize(
    ("name", "number", "case"),
    [
        pytest.param(name, number, case, id=f"{case['id']} in format {number}")
        for name in ("cambridge", "world")
        for number, file in [(1, name), (2, name), (2, f"{name}2")]
        for case in support.cases(file)
    ],
)
def test_question(runners, name, number, case):
    earlier = {}
    for step, call in enumerate(case["calls"], 1):
        text = re.sub(
            r"\$\d(\.ref)?", lambda found: earlier[found[0]], json.dumps(call["arguments"])
        )
        answer = datasets.ok(runners[name, number], call["tool"], **json.loads(text))
        earlier[f"${step}"] = answer.get("result_ref")
        if answer.get("features"):
            earlier[f"${step}.ref"] = answer["features"][0]["ref"]
    read, expected = case["read"], case["answer"]
    if "key" in read:
        found = {at(row, read["key"]): at(row, read["at"]) for row in answer[read["each"]]}
    elif "each" in read:
        found = [at(row, read["at"]) for row in answer[read["each"]]]
        found, expected = (
            (found, expected) if case.get("ordered") else map(sorted, (found, expected))
        )
    else:
        found = at(answer, read["at"])
    assert found == (
        pytest.approx(expected, case["tolerance"]) if "tolerance" in case else expected
    )


def test_a_join_with_a_few_huge_invalid_parcels(runners):
    """Four parcels are road networks that every search meets. Both directions must agree."""
    runner, sides = runners["cambridge", 1], ["hydrants", "parcels"]
    counts = [
        datasets.ok(runner, "spatial_relate", left_layer=a, right_layer=b, predicate=p)["matched"]
        for a, b, p in ([*sides, "within"], [*reversed(sides), "contains"])
    ]
    assert counts[0] == counts[1] > 1000
