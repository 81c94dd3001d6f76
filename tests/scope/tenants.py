"""A small town that several tenants share, and the same town with parts removed."""

import random
from dataclasses import replace

import shapely

import datasets
from datasets import Layer

TENANTS = ["ann", "bob", "cat"]
_NAMES = ["Oak", "Elm", "Ash", "Yew"]


def _layer(kind, epsg, shapes, rng, **more):
    count = len(shapes)
    columns = {
        "n": ("integer", list(range(1, count + 1))),
        "tenant": ("string", [TENANTS[at % 3] for at in range(count)]),
        f"{kind}_name": (
            "string",
            [f"{rng.choice(_NAMES)} {TENANTS[at % 3]}" for at in range(count)],
        ),
        f"{kind}_worth": ("integer", [rng.choice([None, *range(9)]) for _ in range(count)]),
    }
    return Layer(kind, epsg, shapes, columns | more, {"id": "n", "label": f"{kind}_name"})


def town():
    rng = random.Random(5)

    def spot(scale=1.0):
        return rng.uniform(0, 0.03) * scale, rng.uniform(0, 0.03) * scale

    days = [f"2022-0{rng.randint(1, 4)}-11" for _ in range(30)]
    cells = [
        shapely.box(x / 100, y / 100, (x + 1) / 100, (y + 1) / 100)
        for x in range(3)
        for y in range(3)
    ]
    # Only one tenant has rows with no geometry, so a count of those would leak.
    points = [None if at in (0, 3) else shapely.Point(spot()) for at in range(30)]
    lines = [shapely.LineString([spot(111_319), spot(111_319)]) for _ in range(9)]
    return {
        "wells": _layer("point", 4326, points, rng, drilled=("date", days)),
        "pipes": _layer("line", 3857, lines, rng),
        "plots": _layer("polygon", 4326, cells, rng),
    }


def spec(layers, **keys):
    declared = {name: layer.spec for name, layer in layers.items()}
    for layer in declared.values():
        del layer["fields"]["n"], layer["fields"]["tenant"]
    providers = ["mcp", "openai-chat", "gemini-openapi"]
    return datasets.spec_of({}, format=2, layers=declared, providers=providers, **keys)


def reduced(layers, scope):
    """Without the rows, fields and layers that `scope` hides."""
    left = {}
    for name, layer in layers.items():
        if name not in (scope.layers or scope.rows or layers):
            continue
        wanted = scope.rows.get(name, {}).get("tenant", TENANTS)
        kept = [at for at, tenant in enumerate(layer.columns["tenant"][1]) if tenant in wanted]
        hidden = scope.hide.get(name, ())
        columns = {
            column: (kind, [values[at] for at in kept])
            for column, (kind, values) in layer.columns.items()
            if column not in hidden
        }
        keys = {key: value for key, value in layer.keys.items() if value not in hidden}
        left[name] = replace(
            layer, shapes=[layer.shapes[at] for at in kept], columns=columns, keys=keys
        )
    return left
