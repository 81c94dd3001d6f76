"""From the arguments of a built-in tool to a query, with every ref resolved."""

from dataclasses import dataclass
from typing import Any

from geocontract.contract import limits, refs
from geocontract.contract.layers import Layer, Region
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.predicates import DISTANCE_PREDICATES
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import rejection
from geocontract.query.queries import (
    Find,
    Measure,
    Metric,
    Page,
    Query,
    Relate,
    Summarise,
    operands,
)
from geocontract.query.selections import Condition, Relation, Selection, Shape, Target
from geocontract.runtime.results import Results
from geocontract.validation.operations import AMONG, among_advice

NO_SUCH_RESULT = "No such result; it may have expired. Repeat its call for a fresh result_ref."


@dataclass(frozen=True)
class Plan:
    query: Query
    referents: dict[str, Selection]
    """What each ref of the call stands for, by its field."""

    @property
    def selections(self) -> dict[str, Selection]:
        """Everything that the query reads, through refs too."""
        tops = [operand for operand in operands(self.query) if isinstance(operand, Selection)]
        return {key: each for top in tops for key, each in top.lineage().items()}

    @property
    def layers(self) -> frozenset[str]:
        return frozenset(selection.layer.name for selection in self.selections.values())


def plan(tool: Tool, arguments: dict[str, Any], surface: Surface, results: Results) -> Plan:
    planner = _Planner(tool.fixed | arguments, surface, results)
    query = getattr(planner, str(tool.operation))()
    return Plan(query, planner.referents)


class _Planner:
    """One method for each operation."""

    def __init__(self, arguments: dict[str, Any], surface: Surface, results: Results) -> None:
        self.referents: dict[str, Selection] = {}
        self._arguments = arguments
        self._surface = surface
        self._results = results

    def find(self) -> Find:
        selection = self._selection("among_ref")
        if order := self._arguments.get("order_by"):
            field = selection.layer.fields[order["field"]]
            return Find(selection, self._page, field, order["direction"] == "desc")
        return Find(selection, self._page)

    def query(self) -> Find:
        region, predicate = self._arguments["region"], self._arguments["predicate"]
        is_ref = region["type"] == REFERENCE
        target = self._referent("region.ref", region["ref"]) if is_ref else Shape(region)
        radius_m = self._radius_m if predicate in DISTANCE_PREDICATES else None
        count = self._page.end if predicate == "nearest" else None
        relation = Relation(predicate, target, radius_m, count)
        return Find(self._selection("among_ref", relation), self._page)

    def measure(self) -> Measure:
        one, other = (
            self._referent(name, self._arguments[name]) for name in ("from_ref", "to_ref")
        )
        return Measure(one, other, self._arguments["rule"] == "centroid")

    def relate(self) -> Relate:
        left, right = self._selection("left_among_ref"), self._selection("right_among_ref")
        return Relate(left, right, self._arguments["predicate"], self._radius_m, self._page)

    def summarise(self) -> Summarise:
        arguments, selection = self._arguments, self._selection("among_ref")
        fields = selection.layer.fields
        metrics = [Metric(m["stat"], fields[m["field"]]) for m in arguments.get("metrics", ())]
        return Summarise(
            selection=selection,
            group_by=fields.get(arguments.get("group_by", "")),
            zones=self._referent("per_ref", arguments["per_ref"])
            if "per_ref" in arguments
            else None,
            radius_m=self._radius_m,
            metrics=tuple(dict.fromkeys(metrics)),
            limit=arguments["limit"],
        )

    @property
    def _page(self) -> Page:
        return Page(self._arguments["limit"], self._arguments["offset"])

    @property
    def _radius_m(self) -> float | None:
        radius = self._arguments.get(self._surface.units.radius_name)
        return None if radius is None else radius * self._surface.units.metres

    def _selection(self, among_name: str, relation: Relation | None = None) -> Selection:
        layer, among = self._surface.layers[self._arguments[AMONG[among_name]]], None
        if among_name in self._arguments:
            found = self._referent(among_name, self._arguments[among_name])
            if not isinstance(found, Selection) or found.layer is not layer:
                raise rejection(among_name, "unknown_ref", among_advice(layer))
            among = found
        where = tuple(_condition(entry, layer) for entry in self._arguments.get("where", ()))
        return Selection(layer, None, where, among, relation)

    def _referent(self, field: str, text: str) -> Target:
        ref = refs.parse(text, self._surface, field)
        if isinstance(ref, Region):
            return Shape(ref.geometry, ref.name)
        if isinstance(ref, refs.LayerRef):
            found = Selection(ref.layer, ref.id)
        elif (result := self._results.load(ref.key)) is None:
            raise rejection(field, "unknown_ref", NO_SUCH_RESULT)
        elif _levels(found := result) > limits.RESULT_LEVELS:
            message = (
                f"Results may be built on results at most {limits.RESULT_LEVELS} deep, and {field} "
                "would pass that. Put more conditions in one call."
            )
            raise rejection("arguments", "too_large", message)
        self.referents[field] = found
        return found


def _condition(entry: dict[str, Any], layer: Layer) -> Condition:
    field, op, value = layer.fields[entry["field"]], entry["op"], entry["value"]
    if field.type == "integer" and op != "is_null":
        value = [int(item) for item in value] if op == "in" else int(value)
    return Condition(field, op, value)


def _levels(result: Selection) -> int:
    levels: dict[str, int] = {}
    for key, selection in result.lineage().items():
        is_query = selection.id is None and not selection.is_whole
        levels[key] = is_query + max(
            (levels[parent.key] for parent in selection.parents), default=0
        )
    return levels[result.key]
