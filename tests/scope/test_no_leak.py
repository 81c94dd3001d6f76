"""A scoped runner is the same as an unscoped one over a spec and data without what is hidden."""

import json
import random
import re
from collections import Counter

import pytest

import datasets
import support
from geocontract import Scope
from scope import tenants

pytestmark = pytest.mark.slow

TOWN = tenants.town()
TOOLS = {
    "find_features": "find",
    "spatial_query": "query",
    "spatial_measure": "measure",
    "spatial_relate": "relate",
    "spatial_summarise": "summarise",
    "spatial_rank": "rank",
    "describe_layers": "describe",
}


def fields_of(name):
    return [column for column in TOWN[name].columns if column not in ("n", "tenant")]


def some(rng, items, share=0.7):
    return [item for item in items if rng.random() < share]


def random_scope(rng):
    return Scope(
        owner="ann",
        rows={name: {"tenant": some(rng, tenants.TENANTS, 0.6)} for name in some(rng, TOWN)},
        layers=some(rng, TOWN, 0.8) or None,
        tools=rng.choice([None, ["find_features", *some(rng, list(TOOLS)[1:], 0.8)]]),
        hide={name: some(rng, fields_of(name), 0.35) for name in TOWN},
    )


def random_call(rng, results):
    """Over the whole town, so that many name something hidden. `$N` is an earlier result."""
    layer = rng.choice(list(TOWN))
    kind = TOWN[layer].kind

    def ref():
        other = rng.choice(list(TOWN))
        earlier = [f"${rng.randrange(results)}"] if results else []
        return rng.choice([other, other, f"{other}:{rng.randint(1, 9)}", *earlier])

    def field():
        return rng.choice([*fields_of(layer), *fields_of(layer), f"{kind}_wort", "longitude"])

    name = rng.choice(["Oak ann", "oak bob", "cat"])
    test = rng.choice(
        [
            {"field": f"{kind}_name", "op": rng.choice(["eq", "matches"]), "value": name},
            {"field": f"{kind}_worth", "op": "gt", "value": 3},
        ]
    )
    near = {
        "predicate": rng.choice(["intersects", "nearest", "beyond", "dwithin"]),
        "radius_m": 700,
    }
    point = {"type": "Point", "coordinates": [1500, 1500], "epsg": rng.choice([3857, 3857, 4326])}
    figure = rng.choice(
        [
            {"stat": rng.choice(["count", "distance", "covered"]), "ref": ref(), "radius_m": 500},
            {"stat": "own", "field": f"{kind}_worth"},
            {"stat": "sum", "ref": "wells", "field": "point_worth"},
        ]
    )
    required, optional = {
        "find_features": (
            {},
            {"where": [test], "order_by": {"field": field(), "direction": "asc"}},
        ),
        "spatial_query": (
            near | {"region": rng.choice([datasets.ref(ref()), point])},
            {"where": [test]},
        ),
        "spatial_measure": ({"from_ref": ref(), "to_ref": ref()}, {"rule": "centroid"}),
        "spatial_relate": (near | {"left_layer": layer, "right_layer": rng.choice(list(TOWN))}, {}),
        "spatial_summarise": ({}, {"per_ref": ref(), "group_by": field(), "where": [test]}),
        "spatial_rank": (
            {"figures": [figure]},
            {"merge_by": field(), "keep": {"op": "gt", "value": 1}},
        ),
        "describe_layers": ({}, {"field": field()}),
    }[tool := rng.choice(list(TOOLS))]
    if tool not in ("spatial_measure", "spatial_relate"):
        required["layer"] = layer
    return tool, required | {key: optional[key] for key in some(rng, optional, 0.5)}


def without_hashes(value):
    return re.sub(r"result:[0-9a-f]{16}", "result:", json.dumps(value))


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    return support.load(support.generate(tenants.spec(TOWN), tmp_path_factory.mktemp("all") / "g"))


@pytest.mark.parametrize("engine", ["files", "postgis"])
def test_nothing_leaks(engine, toolset, tmp_path, request):
    data, outcomes = datasets.store(engine, TOWN, tmp_path / "all", request), Counter()
    with toolset.connect(data=data, scope=lambda scope: scope) as scoped:
        for seed in range(10):
            rng = random.Random(seed)
            scope = random_scope(rng)
            left = tenants.reduced(TOWN, scope)
            tools = {name: {"operation": TOOLS[name]} for name in scope.tools or TOOLS}
            oracle = support.load(
                support.generate(tenants.spec(left, tools=tools), tmp_path / f"g{seed}")
            )
            for provider in ("mcp", "openai-chat", "gemini-openapi"):
                assert scoped.definitions(provider, context=scope) == oracle.definitions(provider)
            assert scoped.prompt(context=scope) == oracle.prompt
            with oracle.connect(
                datasets.store(engine, left, tmp_path / f"d{seed}", request)
            ) as plain:
                outcomes += compare(scoped, plain, scope, rng)
    assert min(outcomes[status] for status in ("ok", "rejected")) > 200
    assert not outcomes["failed"]


def compare(scoped, plain, scope, rng):
    outcomes, results = Counter(), []
    for _ in range(90):
        tool, arguments = random_call(rng, len(results))

        def sent(side, arguments=arguments):
            return re.sub(r"\$(\d+)", lambda n: results[int(n[1])][side], json.dumps(arguments))

        got, wanted = scoped.call(tool, sent(0), scope), plain.call(tool, sent(1))
        assert without_hashes(got) == without_hashes(wanted), (scope, tool, arguments)
        outcomes[got["status"]] += 1
        if got.get("result_ref"):
            results.append((got["result_ref"], wanted["result_ref"]))
            assert scoped.geojson(results[-1][0], scope) == plain.geojson(results[-1][1])
    return outcomes
