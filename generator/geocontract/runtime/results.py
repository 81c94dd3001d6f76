"""A result is stored as the query that made it, with every query that it builds on."""

import json
from typing import Any

from geocontract.contract.surface import Surface
from geocontract.query.selections import Condition, Relation, Selection, Shape
from geocontract.runtime.stores import Store

FORMAT = 1


class Results:
    def __init__(self, store: Store, surface: Surface) -> None:
        self._store = store
        self._surface = surface

    def save(self, selection: Selection) -> None:
        steps = {key: each.step for key, each in selection.lineage().items()}
        stored = json.dumps({"format": FORMAT, "steps": steps})
        self._store.put(f"{self._surface.name}:{selection.key}", stored.encode())

    def load(self, key: str) -> Selection | None:
        """None if there is no such result, or today's spec can no longer express it."""
        stored = self._store.get(f"{self._surface.name}:{key}")
        if stored is None:
            return None
        try:
            record = json.loads(stored)
            known: dict[str, Selection] = {}
            for name, step in record["steps"].items() if record["format"] <= FORMAT else ():
                known[name] = self._selection(step, known)
            return known[key]
        except (ValueError, LookupError, TypeError, AttributeError):
            return None

    def _selection(self, step: dict[str, Any], known: dict[str, Selection]) -> Selection:
        layer = self._surface.layers[step["layer"]]
        fields = {(field.name, field.type): field for field in layer.fields.values()}
        where = [
            Condition(fields[name, kind], *test) for name, kind, *test in step.get("where", ())
        ]
        relation = None
        if target := step.get("target"):
            target = known[target] if isinstance(target, str) else Shape(target)
            relation = Relation(step["predicate"], target, step["radius_m"], step["count"])
        among = known[step["among"]] if "among" in step else None
        return Selection(layer, step.get("id"), tuple(where), among, relation)

    def close(self) -> None:
        self._store.close()
