"""The note that points from an exact filter that found nothing to `matches`."""

import pytest
import shapely

import datasets

NAMES = {"name": ("string", ["High Street", "Mill Lane"])}
LAYERS = {"roads": datasets.Layer("point", 4326, list(shapely.points([[1, 1], [2, 2]])), NAMES)}


@pytest.mark.parametrize("engine", ["files", "postgis"])
def test_each_value_of_a_list_is_tried(engine, tmp_path, request):
    data = datasets.store(engine, LAYERS, tmp_path / "data", request)
    with datasets.toolset_of(LAYERS, tmp_path / "tools").connect(data) as runner:

        def notes(*values):
            where = [{"field": "name", "op": "in", "value": list(values)}]
            answer = datasets.ok(runner, "find_features", layer="roads", where=where)
            return [note["message"] for note in answer["notes"]]

        assert notes("quay", "mill") == ["No name is exactly mill, but op matches finds some."]
        assert notes("quay", "wharf", "") == []
        assert notes("mill", "High Street") == []
