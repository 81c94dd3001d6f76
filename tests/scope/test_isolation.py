"""All that a caller is shown is what it would be shown if nobody else's data existed."""

import json
import os
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from geocontract import ArgumentRejected, CallFailed, Scope
from scope.worlds import QUERIES, World
from servers import execute

pytestmark = pytest.mark.slow

SEEDS = range(2 * int(os.environ.get("GEOCONTRACT_FUZZ", "1")))
CALLS = 120


@pytest.fixture(scope="module")
def member(postgres):
    """A role that row-level security binds."""
    execute(postgres.url(), "CREATE ROLE isolated LOGIN")
    return "isolated"


def comparable(value):
    """A result's key may follow its file, and a sum the order of the rows."""
    text = re.sub(r"result:[0-9a-f]+", "result:", json.dumps(value))
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.9g}"))


def drawn(draw, ref, scope):
    try:
        return draw(ref, scope)
    except (ArgumentRejected, CallFailed) as error:
        return str(error)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ["files", "postgis", "row security"])
def test_other_tenants_make_no_difference(engine, seed, tmp_path, request):
    rng = random.Random(f"{engine} {seed}")
    world = World.random(rng)
    ann = world.scope(rng)
    bob = Scope(rows={name: {"tenant": "bob"} for name in world.tables}, hide=ann.hide)
    queries = {"files": [], "postgis": list(QUERIES), "row security": list(QUERIES)[:4]}[engine]
    if engine == "row security":
        ann = replace(ann, rows={}, settings={"app.tenant": "ann"})
        bob = Scope(settings={"app.tenant": "bob"}, hide=ann.hide)

    if seed % 2:
        world = world.spoilt([name for name in world.tables if ann.rows.get(name, ann.settings)])

    def connect(world, name):
        if engine == "files":
            data = world.files(tmp_path / f"{name} data")
        else:
            data = world.database(request.getfixturevalue("postgres"))
        if engine == "row security":
            data = data.replace("postgres@", f"{request.getfixturevalue('member')}@")
        return world.toolset(tmp_path / name, queries).connect(data, scope=lambda scope: scope)

    with connect(world, "shared") as shared, connect(world.seen_by(ann), "alone") as alone:
        assert shared.definitions("mcp", ann) == alone.definitions("mcp", ann)
        assert shared.prompt(ann) == alone.prompt(ann)
        outcomes, results = Counter(), []
        for _ in range(CALLS):
            tool, arguments = world.call(rng, len(results), queries)
            here, there = (
                re.sub(r"\$(\d+)", lambda n, side=side: results[int(n[1])][side], arguments)
                for side in (0, 1)
            )
            # Bob goes first, so that whatever the runner keeps is his.
            bobs = shared.call(tool, here, bob).get("result_ref")
            if bobs and rng.random() < 0.2:
                assert drawn(shared.geojson, bobs, ann) == drawn(alone.geojson, bobs, ann)
            got, wanted = shared.call(tool, here, ann), alone.call(tool, there, ann)
            assert comparable(got) == comparable(wanted), (ann, tool, arguments)
            outcomes[got["status"]] += 1
            if got.get("result_ref"):
                results.append((got["result_ref"], wanted["result_ref"]))
                maps = [
                    drawn(each.geojson, ref, ann)
                    for each, ref in zip((shared, alone), results[-1], strict=True)
                ]
                assert comparable(maps[0]) == comparable(maps[1]), (ann, tool, arguments)
            assert got["status"] != "failed", (got["message"], ann, tool, arguments)
        for here, there in results[::8]:
            pages = drawn(shared.map, [here], ann), drawn(alone.map, [there], ann)
            assert comparable(pages[0]) == comparable(pages[1])
    assert min(outcomes["ok"], outcomes["rejected"]) > CALLS / 12


@pytest.mark.parametrize("engine", ["files", "postgis"])
def test_an_id_that_two_tenants_use_gives_neither_the_others_rows(engine, tmp_path, request):
    world = replace(World.random(random.Random(0)), locator="wells", joins={}, views=[])
    wells = [row | {"n": 1} for row in world.tables["wells"][:3]]
    readings = [row | {"link": 1} for row in world.tables["readings"][:3]]
    world = replace(world, tables=world.tables | {"wells": wells, "readings": readings})
    if engine == "files":
        data = world.files(tmp_path / "data")
    else:
        data = world.database(request.getfixturevalue("postgres"))
    toolset = world.toolset(tmp_path / "spec", [])
    with toolset.connect(data, scope=lambda rows: Scope(rows=rows)) as runner:
        own = {"tenant": "ann"}
        for rows in ({"wells": own}, {"wells": own, "readings": own}):
            answer = runner.call("find", {"layer": "readings"}, rows)
            assert not re.search("bob|cat", json.dumps(answer.get("features")))
