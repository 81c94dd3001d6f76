"""The second release's seven tools, and a stored result for each kind of step that it had.

`results.json` says which features that release found behind each ref.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import support

STORED = Path(__file__).parent / "2_every_step"
RESULTS = json.loads((STORED / "results.json").read_text())
HANDLERS = {"sell_farm": lambda *_: None}
COLUMNS = {"farms": "name text, estate text, sheep int, sold date,", "paths": "", "wards": ""}


@pytest.fixture(scope="module", params=["as stored", "from its spec"])
def package(request, tmp_path_factory):
    if request.param == "as stored":
        return STORED / "generated"
    out = tmp_path_factory.mktemp("every_step") / "new"
    assert support.cli("generate", STORED / "spec.yaml", "--out", out).exit_code == 0
    return out


@pytest.fixture(scope="module", params=["files", "postgis"])
def data(request):
    if request.param == "files":
        return STORED / "data"
    url = request.getfixturevalue("postgres").database()
    with psycopg.connect(url) as connection:
        for name, columns in COLUMNS.items():
            connection.execute(f"CREATE TABLE {name} (code text, {columns} wkt text)")
            with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write((STORED / f"data/{name}.csv").read_bytes())
    return url


def test_each_stored_result_holds_what_it_held(package, data, tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.db")) as database:
        database.executescript((STORED / "results.sql").read_text())
    wanted = {
        what: result
        for what, result in RESULTS.items()
        if data != STORED / "data" or not what.startswith("SQL")
    }
    toolset = support.load(package)
    with toolset.connect(data, handlers=HANDLERS, results=tmp_path / "results.db") as runner:
        for what, result in wanted.items():
            layer = result["holds"][0].partition(":")[0]
            answer = runner.call("find", {"layer": layer, "among_ref": result["ref"]})
            assert sorted(each["ref"] for each in answer["features"]) == result["holds"], what


def test_its_sums_are_corrected(package, data):
    """That release gave 50 and 140, with the middle farm whole in both wards."""
    call = {"layer": "farms", "per_ref": "wards", "metrics": [{"stat": "sum", "field": "sheep"}]}
    with support.load(package).connect(data, handlers=HANDLERS) as runner:
        groups = runner.call("summarise", call)["groups"]
    sums = {group["zone"]["ref"]: group["sum_sheep"] for group in groups}
    assert sums == pytest.approx({"wards:W": 30, "wards:E": 120}, rel=1e-3)


def test_its_tool_that_destroys_takes_one_feature(package):
    toolset = support.load(package)
    assert support.faults(toolset, "sell_farm", {"farm": "farms:a"}) == {}
    assert list(support.faults(toolset, "sell_farm", {"farm": "farms"})) == ["farm"]


def test_its_log_is_read_whole_with_or_without_values(package):
    flags = [STORED / "calls.jsonl", "--tools", package]
    report = json.loads(support.cli("report", *flags, "--format", "json").stdout)
    assert (report["ok"], report["rejected"], report["skipped"]) == (33, 3, {})
    assert support.cli("replay", *flags).exit_code == 0
