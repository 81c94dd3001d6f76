"""Several servers: results through a shared store, and reads over replicas."""

import asyncio
import json
import shlex
import sqlite3
from contextlib import closing

import pytest
from mcp import Client

import datasets
import servers
import support
from datasets import ok
from geocontract import GeocontractError
from runtime import page, wire

POINTS = {"wells": datasets.Layer("point", 4326, ["POINT (1 1)"], {"name": ("string", ["a"])})}


@pytest.fixture(scope="module")
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture
def store(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis").url
    return tmp_path / "results.sqlite" if request.param == "sqlite" else None


def among(result):
    return "find_features", {"layer": "hydrants", "among_ref": result}


def is_unknown(answer):
    return [(e["field"], e["code"]) for e in answer.get("errors", [])] == [
        ("among_ref", "unknown_ref")
    ]


def call(served, *arguments):
    async def conversation():
        async with Client(served.url) as client:
            return (await client.call_tool(*arguments)).structured_content

    return asyncio.run(conversation())


@pytest.mark.slow
@pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)
def test_a_result_of_one_server_works_on_another(store, serve, packages, town):
    options = ["--tools", packages("demo"), "--data", town, "--results", store]
    one, other = serve(*options), serve(*options)
    first = call(one, "spatial_query", wire.NEAR)["result_ref"]
    second = call(other, *among(first))
    assert second["matched"] == wire.MATCHED
    other.stop()
    assert call(one, *among(second["result_ref"]))["features"] == second["features"]


def test_without_a_store_a_result_stays_with_its_runner(demo, town, runner):
    result = runner.call("spatial_query", wire.NEAR)["result_ref"]
    with demo.connect(town) as other:
        assert is_unknown(other.call(*among(result)))


@pytest.mark.parametrize("store", ["memory", "sqlite", "redis"], indirect=True)
def test_a_result_expires(store, demo, town):
    with demo.connect(town, results=store, results_lifetime=0.05) as runner:
        result = runner.call("spatial_query", wire.NEAR | {"radius_m": 123})["result_ref"]
        servers.wait_until(lambda: runner.call(*among(result))["status"] != "ok")
        assert is_unknown(runner.call(*among(result)))


@pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)
def test_a_result_outlives_the_one_that_it_was_built_on(store, demo, town):
    with demo.connect(town, results=store) as lasting:
        first = lasting.call("spatial_query", wire.NEAR)["result_ref"]
        second = lasting.call(*among(first))["result_ref"]
        with demo.connect(town, results=store, results_lifetime=0.001) as brief:
            assert brief.call("spatial_query", wire.NEAR)["result_ref"] == first
        servers.wait_until(lambda: is_unknown(lasting.call(*among(first))))
        assert lasting.call(*among(second))["matched"] == wire.MATCHED


def test_a_result_from_another_server_is_authorized_afresh(demo, town, tmp_path):
    store = tmp_path / "results.sqlite"
    with demo.connect(town, results=store) as one:
        within = {"region": datasets.ref("parcels"), "predicate": "within"}
        result = ok(one, "spatial_query", layer="hydrants", **within)["result_ref"]
    with demo.connect(town, results=store, authorize=lambda r: "parcels" not in r.layers) as other:
        assert other.call(*among(result))["code"] == "denied"


@pytest.mark.parametrize(
    ("old", "new"),
    [("name: kelpie_bay", "name: other"), ("flow_lps: {", "rate_lps: {column: flow_lps, ")],
)
def test_a_result_is_unknown_to_a_spec_that_did_not_mean_it(old, new, demo, town, tmp_path):
    store, strong = tmp_path / "results.sqlite", [{"field": "flow_lps", "op": "gt", "value": 20}]
    with demo.connect(town, results=store) as one:
        result = ok(one, "find_features", layer="hydrants", where=strong)["result_ref"]
    changed = support.generate(support.spec_text("demo").replace(old, new), tmp_path / "changed")
    with support.load(changed).connect(town, results=store) as other:
        assert is_unknown(other.call(*among(result)))


@pytest.mark.parametrize("stored", ["{", [], {"format": 1, "steps": []}, {"format": 2}])
def test_an_unreadable_result_is_unknown(stored, demo, town, tmp_path):
    with demo.connect(town, results=tmp_path / "results.sqlite") as runner:
        result = runner.call("spatial_query", wire.NEAR)["result_ref"]
        with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database, database:
            text = stored if isinstance(stored, str) else json.dumps(stored)
            database.execute("UPDATE geocontract_results SET value = ?", [text.encode()])
        assert is_unknown(runner.call(*among(result)))


def test_a_store_that_cannot_be_used_is_an_error_at_connect(demo, town, tmp_path):
    with pytest.raises(GeocontractError, match="cannot keep results in"):
        demo.connect(town, results=tmp_path / "absent/results.sqlite")


@pytest.mark.slow
def test_reads_are_spread_over_the_hosts_of_the_documented_command(postgres, redis, tmp_path):
    # Two clusters with different rows, so that an answer shows which one gave it.
    url = postgres.database()
    database = url.rpartition("/")[2]
    with servers.Postgres() as second:
        servers.execute(second.url(), f"CREATE DATABASE {database}")
        servers.execute(second.url(database), "CREATE EXTENSION postgis")
        for each in (url, second.url(database)):
            datasets.write_table(each, "wells", POINTS["wells"])
        servers.execute(second.url(database), "UPDATE wells SET name = 'b'")

        (command,) = page.blocks("Several machines")
        for documented, real in {
            "geocontract serve --http 8000": "call",
            "\\\n": "",
            "redis://cache:6379/0": redis.url,
            "reader@db1:5432": f"postgres@127.0.0.1:{postgres.port}",
            "db2:5432/town": f"127.0.0.1:{second.port}/{database}",
        }.items():
            assert documented in command
            command = command.replace(documented, real)
        tools = support.generate(datasets.spec_of(POINTS), tmp_path / "generated")
        line = json.dumps({"tool": "find_features", "arguments": {"layer": "wells"}}) + "\n"

        def name():
            said = support.cli(*shlex.split(command), "--tools", tools, stdin=line).stdout
            return json.loads(said)["features"][0]["name"]

        # Each command connects anew, to a host that libpq picks at random.
        first = name()
        assert any(name() != first for _ in range(40))
        second.stop()
        assert {name() for _ in range(6)} == {"a"}
