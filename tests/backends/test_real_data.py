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
TABLE_COLUMNS = {"year": "integer", "people": "integer", "fee": "number", "arrived": "datetime"}


def load(path, url):
    meta, fids, wkb, columns = pyogrio.raw.read(path, return_fids=True, datetime_as_string=True)
    declared = {}
    for name, native, values in zip(meta["fields"], meta["ogr_types"], columns, strict=True):
        kind = KINDS.get(native, "string") if wkb is not None else TABLE_COLUMNS.get(name, "string")
        cast = int if kind == "integer" else lambda value: value
        known = [value is not None and value == value for value in values]  # noqa: PLR0124
        declared[name] = kind, [cast(v) if k else None for v, k in zip(values, known, strict=True)]
    shapes = [None] * len(fids) if wkb is None else list(shapely.force_2d(shapely.from_wkb(wkb)))
    assert list(fids) == sorted(fids)
    epsg = int((meta["crs"] or "EPSG:4326")[5:])
    datasets.write_table(url, path.stem, datasets.Layer("", epsg, shapes, declared))


@pytest.fixture(scope="module", params=datasets.ENGINES)
def runners(request, tmp_path_factory):
    opened = {}
    for name in ("cambridge", "world", "vale"):
        data = folder = support.public_data(name)
        if request.param == "postgis":
            data = request.getfixturevalue("postgres").database()
            for path in folder.iterdir():
                if path.suffix in (".gpkg", ".shp", ".geojson", ".csv"):
                    load(path, data)
        # With no `tools`, a spec gets them all.
        spec = support.public_data(f"../specs/{name}.yaml").read_text(encoding="utf-8")
        spec = re.sub(r"(?m)^tools:\n(  .*\n)+", "", spec.replace("format: 1", "format: 2"))
        tools = support.generate(spec, tmp_path_factory.mktemp(name) / "generated")
        opened[name] = support.load(tools).connect(data, timeout=60)
    yield opened
    for runner in opened.values():
        runner.close()


def at(value, path):
    for step in path.split("."):
        value = value[int(step)] if isinstance(value, list) else value[step]
    return value


@pytest.mark.parametrize("name", ["cambridge", "world", "vale"])
def test_questions(runners, name):
    files = sorted(support.public_data("../cases").glob(f"{name}*.jsonl"))
    assert files
    for line in (line for file in files for line in file.read_text(encoding="utf-8").splitlines()):
        check(runners[name], json.loads(line))


def check(runner, case):
    earlier = {}
    for step, call in enumerate(case["calls"], 1):
        text = re.sub(
            r"\$\d(\.ref)?", lambda found: earlier[found[0]], json.dumps(call["arguments"])
        )
        answer = runner.call(call["tool"], text)
        assert answer["status"] == case.get("status", "ok"), (case["id"], answer)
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
    wanted = pytest.approx(expected, case["tolerance"]) if case.get("tolerance") else expected
    assert found == wanted, case["id"]


def test_a_join_with_a_few_huge_invalid_parcels(runners):
    """Four parcels are road networks that every search meets. Both directions must agree."""
    runner, sides = runners["cambridge"], ["hydrants", "parcels"]
    counts = [
        datasets.ok(runner, "spatial_relate", left_layer=a, right_layer=b, predicate=p)["matched"]
        for a, b, p in ([*sides, "within"], [*reversed(sides), "contains"])
    ]
    assert counts[0] == counts[1] > 1000
