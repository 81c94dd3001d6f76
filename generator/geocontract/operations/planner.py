"""The parts from which an operation builds its query, with every ref resolved."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from geocontract.contract import limits, refs
from geocontract.contract.layers import Layer, Region
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.call_checks import among_advice
from geocontract.errors import rejection
from geocontract.query.date_parts import part_of
from geocontract.query.queries import operands
from geocontract.query.selections import AnyOf, Condition, Page, Relation, Selection, Shape, Target

NO_SUCH_RESULT = "No such result; it may have expired. Repeat its call for a fresh result_ref."


@dataclass(frozen=True)
class Referent:
    """What one ref of a call stands for."""

    path: str
    selection: Selection
    is_place: bool = True
    """Whether its geometry is used. Otherwise it only narrows a layer."""
    may_be_empty: bool = True
    many: bool = True
    """If not, it must stand for exactly one feature."""


@dataclass(frozen=True)
class Plan:
    query: Any
    referents: list[Referent]

    @property
    def layers(self) -> frozenset[str]:
        """Every layer that the call reads, through refs too."""
        tops: list[Target] = [referent.selection for referent in self.referents]
        tops += operands(self.query) if self.query else ()
        return frozenset(
            each.layer.name
            for top in tops
            if isinstance(top, Selection)
            for each in top.lineage().values()
        )


@dataclass
class Planner:
    tool: Tool
    arguments: dict[str, Any]
    surface: Surface
    load_result: Callable[[str], Target | None]
    referents: list[Referent] = field(default_factory=list)
    results: dict[str, Layer] = field(default_factory=dict)
    """By path, the layer of each result, which could not be known when the call was checked."""

    @property
    def page(self) -> Page:
        return Page(self.arguments["limit"], self.arguments.get("offset", 0))

    @property
    def top(self) -> int | None:
        """No table is longer, and an engine cannot page much further."""
        return min(self.arguments["top"], 2**53) if "top" in self.arguments else None

    @property
    def keep(self) -> tuple[str, float] | None:
        keep = self.arguments.get("keep")
        return (keep["op"], float(keep["value"])) if keep else None

    @property
    def radius_m(self) -> float | None:
        return self.metres(self.arguments.get(self.surface.units.radius_name))

    def metres(self, distance: float | None) -> float | None:
        return None if distance is None else distance * self.surface.units.metres

    def selection(
        self, layer: str = "layer", among: str = "among_ref", relation: Relation | None = None
    ) -> Selection:
        """`layer` and `among` name the parameters to read, besides `where`."""
        chosen, narrowed = self.surface.layers[self.arguments[layer]], None
        if among in self.arguments:
            found = self.resolve(among, self.arguments[among])
            if not isinstance(found, Selection) or found.layer is not chosen:
                raise rejection(among, "unknown_ref", among_advice(chosen))
            self.referents.append(Referent(among, narrowed := found, is_place=False))
        where = tuple(self._condition(entry, chosen) for entry in self.arguments.get("where", ()))
        if self.arguments.get("match") == "any" and len(where) > 1:
            return Selection(chosen, None, (AnyOf(where),), narrowed, relation)
        return Selection(chosen, None, where, narrowed, relation)

    def place(self, path: str, text: str, *, may_be_empty: bool = True) -> Target:
        found = self.resolve(path, text)
        if isinstance(found, Selection):
            self.referents.append(Referent(path, found, may_be_empty=may_be_empty))
        return found

    def region(self, path: str, region: dict[str, Any]) -> Target:
        is_ref = region["type"] == REFERENCE
        return self.place(f"{path}.ref", region["ref"]) if is_ref else Shape(region)

    def _condition(self, entry: dict[str, Any], layer: Layer) -> Condition:
        field = part_of(layer.fields[entry["field"]], entry.get("part"))
        op, value = entry["op"], entry["value"]
        if field.type == "integer" and op != "is_null":
            value = [int(item) for item in value] if isinstance(value, list) else int(value)
        return Condition(field, op, value)

    def resolve(self, path: str, text: str) -> Target:
        ref = refs.parse(text, self.surface, path)
        if isinstance(ref, Region):
            return Shape(ref.geometry, ref.name, text)
        if isinstance(ref, refs.LayerRef):
            return Selection(ref.layer, ref.id)
        if (result := self.load_result(ref.key)) is None:
            raise rejection(path, "unknown_ref", NO_SUCH_RESULT)
        if isinstance(result, Shape):
            return replace(result, ref=text)
        if _levels(result) > limits.RESULT_LEVELS:
            message = (
                f"Results may be built on results at most {limits.RESULT_LEVELS} deep, and {path} "
                "would pass that. Put more conditions in one call."
            )
            raise rejection("arguments", "too_large", message)
        self.results[path] = result.layer
        return result


def _levels(result: Selection) -> int:
    levels: dict[str, int] = {}
    for key, selection in result.lineage().items():
        is_query = selection.id is None and not selection.is_whole
        deepest = max((levels[parent.key] for parent in selection.parents), default=0)
        levels[key] = is_query + deepest
    return levels[result.key]
