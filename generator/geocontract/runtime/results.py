"""A result is stored as the query that made it, with every query that it builds on."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

from geocontract import migration
from geocontract.contract.layers import Field, Layer
from geocontract.contract.surface import Surface
from geocontract.query.date_parts import part_of
from geocontract.query.selections import (
    RANKING_SETTINGS,
    SUMMARY_SETTINGS,
    AnyOf,
    Condition,
    Figure,
    Filter,
    Metric,
    Ranking,
    Relation,
    Selection,
    Shape,
    SqlCall,
    Summarise,
    Target,
    Top,
)
from geocontract.runtime.stores import Store

FORMAT = 3


@dataclass(frozen=True)
class Results:
    store: Store
    surface: Surface
    owner: str | None = None
    audience: str | None = None
    """Takes the place of an owner where there is none: the callers who see the same rows."""

    def save(self, selection: Target) -> str:
        """Returns the key by which this owner, and no other, can load it."""
        steps = {key: each.step for key, each in selection.ancestors().items()}
        steps[selection.key] = selection.step
        stored = json.dumps({"format": FORMAT, "steps": steps})
        key = self._owned(selection.key, self.audience)
        self.store.put(f"{self.surface.name}:{key}", stored.encode())
        return key

    def load(self, key: str) -> Target | None:
        """None if this owner has no such result, or the surface can no longer express it."""
        stored = self.store.get(f"{self.surface.name}:{key}")
        if stored is None:
            return None
        try:
            record = json.loads(stored)
            known: dict[str, Any] = {}
            for name, step in record["steps"].items() if record["format"] <= FORMAT else ():
                read = self._shape if "shape" in step else self._selection
                known[name] = replace(read(step, known), numbering=step.get("numbering", {}))
            audience = migration.audience(record, self.audience)
            found: Target = {self._owned(name, audience): each for name, each in known.items()}[key]
            return found
        except (ValueError, LookupError, TypeError, AttributeError):
            return None

    def _owned(self, key: str, audience: str | None) -> str:
        if (whose := audience if self.owner is None else self.owner) is None:
            return key
        return hashlib.sha256(json.dumps([whose, key]).encode()).hexdigest()[: len(key)]

    def _shape(self, step: dict[str, Any], known: dict[str, Selection]) -> Shape:
        summary = step["summary"] and _summary(step["summary"], known)
        return Shape(step["shape"], step["name"], summary=summary)

    def _selection(self, step: dict[str, Any], known: dict[str, Selection]) -> Selection:
        layer, relation, top = self.surface.layers[step["layer"]], None, None
        if "target" in step:
            test = step["radius_m"], step["count"], step.get("azimuth")
            relation = Relation(step["predicate"], _target(step["target"], known), *test)
        if "ranking" in step:
            return Selection(layer, ranking=_ranking(step["ranking"], known))
        if "summary" in step:
            return Selection(layer, summary=_summary(step["summary"], known))
        if "top" in step:
            count, order_by, descending = step["top"]
            top = Top(count, order_by and _field(order_by, layer), descending)
        if "sql" in step:
            return Selection(layer, sql=self._sql_call(step["sql"], layer, known))
        where = tuple(_filter(each, layer) for each in step.get("where", ()))
        among = known[step["among"]] if "among" in step else None
        return Selection(layer, step.get("id"), where, among, relation, top)

    def _sql_call(self, step: dict[str, Any], layer: Layer, known: dict[str, Selection]) -> SqlCall:
        tool = self.surface.tools[step["tool"]]
        if not tool.sql or (tool.sql.digest, tool.sql.layer) != (step["digest"], layer.name):
            raise LookupError
        places = {name: _target(place, known) for name, place in step["places"].items()}
        return SqlCall.of(tool, step["values"] | places, self.surface.layers)

    def close(self) -> None:
        self.store.close()


def _field(step: list[Any], layer: Layer) -> Field:
    if (field := layer.fields[step[0]]).type != step[1]:
        raise LookupError
    return field


def _target(step: Any, known: dict[str, Selection]) -> Target:
    return known[step] if isinstance(step, str) else Shape(step)


def _condition(step: Any, layer: Layer) -> Condition:
    if isinstance(step, list):
        return Condition(_field(step, layer), *step[2:4])
    whole = _condition(step["of"], layer)
    return replace(whole, field=part_of(whole.field, step["part"]))


def _filter(step: Any, layer: Layer) -> Filter:
    if isinstance(step, list) or "part" in step:
        return _condition(step, layer)
    return AnyOf(tuple(_condition(each, layer) for each in step["any"]))


def _ranking(step: dict[str, Any], known: dict[str, Selection]) -> Ranking:
    rows, figures = known[step["selection"]], []
    for each in step["figures"]:
        target = each["target"] and _target(each["target"], known)
        source = target if isinstance(target, Selection) else rows
        field = each["field"] and _field(each["field"], source.layer)
        rule = each["predicate"], each["radius_m"], each.get("whole", False)
        figures.append(Figure(each["stat"], target, field, *rule))
    return Ranking(
        selection=rows,
        figures=tuple(figures),
        merge_by=step["merge_by"] and _field(step["merge_by"], rows.layer),
        **{name: step[name] for name in RANKING_SETTINGS if name in step},
    )


def _summary(step: dict[str, Any], known: dict[str, Selection]) -> Summarise:
    rows = known[step["selection"]]
    return Summarise(
        selection=rows,
        group_by=step["group_by"] and _field(step["group_by"], rows.layer),
        zones=_target(step["zones"], known),
        metrics=tuple(Metric(stat, _field(field, rows.layer)) for stat, field in step["metrics"]),
        limit=0,
        **{name: step[name] for name in SUMMARY_SETTINGS},
    )
