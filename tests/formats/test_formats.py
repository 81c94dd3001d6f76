"""What each format's first release stored must open in every later one. Never regenerate these."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import support
from geocontract import Scope

STORED = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdigit())
FIRST = STORED[0] / "generated"
"""Its layers have no field for a position."""
HANDLERS = {"request_well": lambda arguments, _: arguments.depth_m}
TOOLS = {"1": "find near request_well", "2": "find near rank describe strongest request_well"}
# By owner, a stored result that holds the well `New` alone.
RESULTS = {
    "1": {None: "result:f09e8543ed78cc4e"},
    "2": {None: "result:495e15d4ed871f7c", "ann": "result:01234be9d69122ab"},
}
LOGGED = {"1": [2, 1, 1], "2": [3, 1, 1]}


@pytest.fixture(scope="module", params=STORED, ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.fixture(scope="module", params=["as stored", "from its spec"])
def package(request, stored, tmp_path_factory):
    if request.param == "as stored":
        return stored / "generated"
    out = tmp_path_factory.mktemp("formats") / "new"
    assert support.cli("generate", stored / "spec.yaml", "--out", out).exit_code == 0
    return out


def test_a_package_gives_the_verdicts_that_it_gave(stored, package):
    toolset = support.load(package)
    assert [tool["name"] for tool in toolset.definitions("mcp")] == TOOLS[stored.name].split()
    for line in (stored / "generated/examples/rejected.jsonl").read_text().splitlines():
        case = json.loads(line)
        found = support.faults(toolset, case["tool"], case["arguments"])
        assert found[case["field"]] == case["code"]
    assert support.faults(toolset, "request_well", {"depth_m": 60}) == {"contact": "rule"}


def test_a_stored_result_can_be_built_on(stored, package, tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.db")) as database:
        database.executescript((stored / "results.sql").read_text())
    options = {"handlers": HANDLERS, "results": tmp_path / "results.db"}
    options["scope"] = lambda owner: Scope(owner=owner)
    with support.load(package).connect(stored / "data", **options) as runner:
        for owner, ref in RESULTS[stored.name].items():
            (well,) = runner.call("find", {"layer": "wells", "among_ref": ref}, owner)["features"]
            place = {"longitude": -3.2, "latitude": 55.952} if package != FIRST else {}
            assert well == {"ref": "wells:2", "name": "New", "state": "w", "flow_lpm": 4.5} | place
        assert runner.call("request_well", {})["result"] == 20


def test_a_log_is_read_whole(stored, package):
    flags = [stored / "calls.jsonl", "--tools", package]
    report = json.loads(support.cli("report", *flags, "--format", "json").stdout)
    assert [report[key] for key in ("ok", "rejected", "failed")] == LOGGED[stored.name]
    assert report["skipped"] == {}
    assert support.cli("replay", *flags).exit_code == 0


def test_a_stored_result_with_no_owner_follows_the_scope_of_its_reader(stored, tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.db")) as database:
        database.executescript((stored / "results.sql").read_text())
    options = {"handlers": HANDLERS, "results": tmp_path / "results.db"}
    options["scope"] = lambda name: Scope(rows={"wells": {"name": name}})
    call = {"layer": "wells", "among_ref": RESULTS[stored.name][None]}
    with support.load(stored / "generated").connect(stored / "data", **options) as runner:
        assert [runner.call("find", call, name)["matched"] for name in ("New", "Old")] == [1, 0]
