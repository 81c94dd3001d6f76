"""A first answer from a large GeoPackage reads only part of it, and must not differ for that."""

import numpy as np
import pytest
import shapely

import datasets
from backends.oracle import reproject
from datasets import Layer, ok, region
from geocontract.backends.files import reader, window

HERE = region("POINT (15 60)")
RARE = [{"field": "n", "op": "eq", "value": 0}]
QUESTIONS = [
    ({"predicate": "dwithin", "radius_m": 4000}, True),
    ({"predicate": "dwithin", "radius_m": 9000, "where": RARE}, True),
    ({"predicate": "nearest", "limit": 10, "offset": 3}, True),
    (
        {"predicate": "dwithin", "radius_m": 9000, "region": region("LINESTRING (15 60, 16 61)")},
        True,
    ),
    ({"predicate": "nearest", "where": RARE}, False),
    ({"predicate": "nearest", "region": region("POINT (20 62)")}, False),
]


@pytest.fixture(scope="module", params=[4326, 32633])
def stored(request, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    points = shapely.points(rng.uniform((14, 59), (16, 61), (4000, 2)))
    shapes = [None, shapely.Point(), *reproject(points, 4326, request.param)]
    column = {"n": ("integer", [n % 20 for n in range(len(shapes))])}
    layers = {"dots": Layer("point", request.param, shapes, column, {"extent": [14, 59, 16, 61]})}
    data = datasets.store("files", layers, folder / "data", request)
    return datasets.toolset_of(layers, folder / "out"), data


@pytest.mark.parametrize(("question", "from_a_part"), QUESTIONS)
def test_the_first_answer_is_the_same_as_the_second(stored, monkeypatch, question, from_a_part):
    boxes, read = [], reader.read
    monkeypatch.setattr(window, "LARGE", 1000)
    monkeypatch.setattr(
        reader, "read", lambda *given, box=None: boxes.append(box) or read(*given, box=box)
    )
    arguments = {"layer": "dots", "region": HERE} | question
    with stored[0].connect(stored[1]) as runner:
        first = ok(runner, "spatial_query", **arguments)
        assert (None not in boxes) == from_a_part
        assert ok(runner, "spatial_query", **arguments) == first
    assert None in boxes
    assert first["matched"]
    assert "has 2 in all" in first["notes"][-1]["message"]
