"""What each format's first release stored must open in every later one. Never regenerate these."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import support

STORED = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdigit())
HANDLERS = {"request_well": lambda arguments, _: arguments.depth_m}


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.fixture(params=["as stored", "from its spec"])
def package(request, stored, tmp_path):
    if request.param == "as stored":
        return stored / "generated"
    return support.generate((stored / "spec.yaml").read_bytes(), tmp_path / "generated")


def test_a_package_gives_the_verdicts_that_it_gave(stored, package):
    toolset = support.load(package)
    assert [tool["name"] for tool in toolset.definitions("mcp")] == ["find", "near", *HANDLERS]
    for line in (stored / "generated/examples/rejected.jsonl").read_text().splitlines():
        case = json.loads(line)
        found = support.faults(toolset, case["tool"], case["arguments"])
        assert found[case["field"]] == case["code"]
    assert support.faults(toolset, "request_well", {"depth_m": 60}) == {"contact": "rule"}


def test_a_stored_result_can_be_built_on(stored, package, tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.db")) as database:
        database.executescript((stored / "results.sql").read_text())
    options = {"handlers": HANDLERS, "results": tmp_path / "results.db"}
    with support.load(package).connect(stored / "data", **options) as runner:
        answer = runner.call("find", {"layer": "wells", "among_ref": "result:f09e8543ed78cc4e"})
        assert answer["features"] == [
            {"ref": "wells:2", "name": "New", "state": "w", "flow_lpm": 4.5}
        ]
        assert runner.call("request_well", {})["result"] == 20


def test_a_log_is_read_whole(stored, package):
    flags = [stored / "calls.jsonl", "--tools", package]
    report = json.loads(support.cli("report", *flags, "--format", "json").stdout)
    assert [report[key] for key in ("ok", "rejected", "failed", "skipped")] == [2, 1, 1, {}]
    assert support.cli("replay", *flags).exit_code == 0
