"""Files and PostGIS give the same answers to random chained calls on awkward data.

The calls are drawn from the tools' own schemas, so a new parameter is tried as soon as it exists.
"""

import json
import math
import os
import random
import re
from collections import Counter

import pytest
import shapely
from shapely import LineString, MultiPoint, Point, Polygon, box

import datasets
from datasets import Layer, ref, region

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("GEOCONTRACT_FUZZ", "1")))
CALLS, ROWS = 100, 14
OPERATIONS = ["find", "query", "measure", "relate", "summarise", "rank", "describe"]
# How often a parameter that may be omitted is given, where that is not one time in four.
ODDS = {"offset": 0.05, "part": 0.1, "limit": 0.9, "per_ref": 0.8, "metrics": 0.8, "ref": 0.9}
ODDS |= {"field": 0.6, "predicate": 0.6, "radius_m": 0.35}
# The CRS, the middle of the data, and how far it reaches in x and y.
SITES = {
    "town": (32633, (500_000, 6_650_000), (2000, 2000)),
    "antimeridian": (4326, (180, -17), (0.02, 0.02)),
    "near a pole": (4326, (40, 88), (0.5, 0.02)),
    "on a pole": (3413, (0, 0), (2000, 2000)),
}
VALUES = {
    "name": ("string", ["Oak", "oak", "Éa", "Zed", "", None]),
    "n": ("integer", [0, 1, 1, 2, 7, -3, None]),
    "big": ("integer", [2**62, 2**62 + 1, 2**62 - 1, -(2**62), 5, None]),
    "rate": ("number", [0.1, 0.2, 0.5, 1e9, -2.5, None]),
    "people": ("integer", [0, 10, 10, 250, None]),
    "open": ("boolean", [True, False, None]),
    "day": ("date", ["2021-12-31", "2022-01-01", "2024-02-29", None]),
    "seen": ("datetime", ["2021-12-31T23:30:00", "2022-03-27T01:00:00", None]),
}


class World:
    def __init__(self, site, rng):
        self.rng, (self.epsg, self.middle, self.reach) = rng, SITES[site]
        edges = [-1, rng.uniform(-0.5, -0.1), rng.uniform(0.1, 0.5), 1]
        cells = [
            box(edges[i], edges[j], edges[i + 1], edges[j + 1]) for i in range(3) for j in range(3)
        ]
        corners = [Point(edges[1], edges[1]), Point(edges[2], 0.03), MultiPoint(self.spots(2))]
        a, b, c, d = self.shape("polygon").envelope.exterior.coords[:4]
        odd = [Polygon([a, c, b, d]), cells[4], box(-0.9, -0.9, 0.9, 0.9) - cells[4]]
        self.layers = {
            "cells": self.layer("polygon", cells),
            "zones": self.layer("polygon", self.shapes("polygon", odd), id="code"),
            "roads": self.layer("line", self.shapes("line", [cells[0].exterior])),
            "wells": self.layer("point", self.shapes("point", corners), id="code"),
            "readings": self.layer("point", [None] * ROWS),
        }
        self.results = []

    def spots(self, count, size=0.6):
        x, y = self.rng.uniform(-1, 1), self.rng.uniform(-1, 1)
        return [
            (x + size * self.rng.uniform(-1, 1), y + size * self.rng.uniform(-1, 1))
            for _ in range(count)
        ]

    def shape(self, kind):
        spots = self.spots(4)
        return {"point": Point(spots[0]), "line": LineString(spots[:3])}.get(
            kind, MultiPoint(spots).convex_hull
        )

    def shapes(self, kind, odd):
        """Some are the same, so that they tie."""
        found = [self.shape(kind) for _ in range(ROWS - len(odd) - 3)]
        odd = [LineString(each) if each.geom_type == "LinearRing" else each for each in odd]
        return self.rng.sample([*found, *found[:2], *odd, None], ROWS)

    def placed(self, shape, *, is_wrapped=True):
        """Across the antimeridian, a shape is left uncut."""

        def move(xy):
            xy = xy * self.reach + self.middle
            return xy - (xy > 180) * [360, 0] if self.epsg == 4326 and is_wrapped else xy

        return shapely.transform(shape, move)

    def layer(self, kind, shapes, **keys):
        columns = {
            name: (of, [self.rng.choice(values) for _ in shapes])
            for name, (of, values) in (VALUES | {"code": ("integer", range(1, 12))}).items()
        }
        # Some of the keys of `readings` name no cell, but not most.
        columns["cell"] = "integer", [n % 11 or None for n in range(len(shapes))]
        shapes = [self.placed(shape, is_wrapped=self.rng.random() < 0.7) for shape in shapes]
        return Layer(kind, self.epsg, shapes, columns, keys | {"label": "name"})

    def toolset(self, folder):
        declared = {name: layer.spec for name, layer in self.layers.items()}
        for layer in declared.values():
            layer["fields"]["rate"]["weight"] = "people"
        for key in ("geometry", "epsg", "extent"):
            del declared["readings"][key]
        declared["readings"]["located_by"] = {"layer": "cells", "column": "cell"}
        tools = {name: {"operation": name} for name in OPERATIONS}
        keys = {"format": 2, "layers": declared, "tools": tools, "timezone": "Europe/Oslo"}
        return datasets.toolset_of({}, folder, **keys)

    def ref(self, layer=None):
        """`$N` stands for the ref of an earlier result."""
        earlier = [f"${n}" for n, (of, *_) in enumerate(self.results) if layer in (None, of)]
        layer = layer or self.rng.choice(list(self.layers))
        kinds = [
            layer,
            f"{layer}:{self.rng.randint(1, 9)}",
            *self.rng.sample(earlier, min(2, len(earlier))),
        ]
        return self.rng.choice(kinds)

    def draw(self, schema, root, name="", given=None):
        """A value that fits `schema`. `given` has what was drawn before it."""
        rng, given = self.rng, given or {}
        if (special := self.special(name, given)) is not None:
            return special
        if "$ref" in schema:
            return self.draw(root["$defs"][schema["$ref"].rpartition("/")[2]], root, name, given)
        if "enum" in schema:
            return rng.choice(schema["enum"])
        if "properties" in schema:
            found = {}
            for key, each in schema["properties"].items():
                if key in schema.get("required", ()) or rng.random() < ODDS.get(key, 0.25):
                    found[key] = self.draw(each, root, key, given | found)
            return found
        if schema["type"] == "array":
            return [
                self.draw(schema["items"], root, name + "[]", given)
                for _ in range(rng.randint(1, 2))
            ]
        return rng.random() < 0.5 if schema["type"] == "boolean" else rng.randint(1, 6)

    def special(self, name, given):
        """What a schema cannot say: which refs and values exist."""
        rng = self.rng
        if name == "region" and rng.random() < 0.3:
            return region(
                self.placed(self.shape(rng.choice(["point", "line", "polygon"]))), self.epsg
            )
        if name == "region":
            return ref(self.ref())
        if name.endswith("among_ref"):
            return self.ref(given.get(name.replace("among_ref", "layer")))
        if name.endswith("ref"):
            return self.ref()
        if name in ("field", "fields[]"):
            return rng.choice([*VALUES, "n", "people", "rate", "area_m2", "length_m"])
        if name == "value" and given.get("field") in VALUES:
            kind, values = VALUES[given["field"]]
            value = rng.choice(values[:-1])
            value = (
                rng.randint(1, 6)
                if "part" in given
                else f"{value}Z"
                if kind == "datetime"
                else value
            )
            return {"in": [value], "not_in": [value], "is_null": rng.random() < 0.5}.get(
                given["op"], value
            )
        choices = {"radius_m": [0, 150, 700, 2500], "limit": [4, 500, 500], "value": [0, 1, 2, 3e5]}
        return rng.choice(choices[name]) if name in choices else None


def differences(one, other, path=""):
    """Measures may differ as the docs allow. Whole numbers may not."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return [each for key in one for each in differences(one[key], other[key], f"{path}.{key}")]
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        pairs = enumerate(zip(one, other, strict=True))
        return [each for n, pair in pairs for each in differences(*pair, f"{path}[{n}]")]
    if isinstance(one, float) and isinstance(other, float):
        is_same = math.isclose(one, other, rel_tol=1e-3, abs_tol=0.05 * ("_m" in path))
    else:
        is_same = one == other
    return [] if is_same else [f"{path}: {one!r} on files, {other!r} on PostGIS"[:400]]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("site", SITES)
def test_the_engines_agree(site, seed, tmp_path, request):
    world = World(site, random.Random(f"{site} {seed}"))
    toolset = world.toolset(tmp_path / "tools")
    stores = [datasets.store(e, world.layers, tmp_path / "data", request) for e in datasets.ENGINES]
    found, answered, asked = [], Counter(), []
    with (
        toolset.connect(stores[0], timeout=60) as files,
        toolset.connect(stores[1], timeout=60) as postgis,
    ):
        schemas = {tool["name"]: tool["inputSchema"] for tool in files.definitions("mcp")}
        while answered.total() < CALLS:
            tool = world.rng.choices(OPERATIONS, [2, 5, 1, 2, 5, 6, 0.3])[0]
            schema = schemas[tool]
            arguments = world.draw(schema, schema)
            for _ in range(60):
                call = json.dumps(arguments)
                ours, theirs = (
                    re.sub(r"\$(\d+)", lambda n, side=side: world.results[int(n[1])][side], call)
                    for side in (1, 2)
                )
                if (one := files.call(tool, ours))["status"] != "rejected":
                    break
                # Only what was wrong is drawn again, or few but the simplest calls would pass.
                key = re.match(r"\w*", one["errors"][0]["field"])[0]
                arguments.pop(key, None)
                if key in schema["properties"] and world.rng.random() < 0.85:
                    arguments[key] = world.draw(schema["properties"][key], schema, key, arguments)
            other = postgis.call(tool, theirs)
            answered[tool] += 1
            refs = one.pop("result_ref", None), other.pop("result_ref", None)
            one, other = (
                json.loads(re.sub(r"result:\w+", "result", json.dumps(a))) for a in (one, other)
            )
            if (differing := differences(one, other)) or one["status"] == "failed":
                steps = earlier(call, asked)
                found.append(
                    "\n  ".join([f"{tool} {call}", *steps, *differing[:3], one.get("message", "")])
                )
            elif all(refs) and one.get("matched"):
                world.results.append((json.loads(call)["layer"], *refs))
                asked.append(f"{tool} {call}")
    assert not found, "\n".join(found)
    assert len(world.results) > CALLS / 10


def earlier(call, asked):
    """The calls whose results it builds on."""
    steps = [f"${n} = {asked[int(n)]}" for n in re.findall(r"(?<=\"\$)\d+", call)]
    return [each for step in steps for each in (step, *earlier(step, asked))]
