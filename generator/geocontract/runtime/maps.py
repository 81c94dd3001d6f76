"""The shapes behind refs, as GeoJSON or the scene of a map, for a caller who may see them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from geocontract.backends.protocol import Session
from geocontract.contract.layers import Layer
from geocontract.contract.parameters import REF_LENGTH, Parameter
from geocontract.contract.scope import MAP_TOOL
from geocontract.contract.surface import Tool
from geocontract.declarations.validator import Call
from geocontract.errors import CallFailed, GeocontractError, rejection
from geocontract.export.scene import MapLayer, Sheet
from geocontract.operations import geometries, map_layers, matches
from geocontract.operations.geometries import Reader
from geocontract.operations.matches import Matches
from geocontract.operations.planner import Plan, Planner, Referent
from geocontract.query.selections import Selection, Shape, Target
from geocontract.runtime.executor import Executor
from geocontract.runtime.hooks import AccessRequest, Hooks, denied
from geocontract.runtime.pipeline import Principal
from geocontract.runtime.sync_async import Waiting
from geocontract.validation import json_input, mismatches
from geocontract.validation.arguments import Arguments
from geocontract.validation.verdict import Verdict

T = TypeVar("T")

MOST_FEATURES = 250_000
"""Of one ref. All of them are read, to shade and thin them."""
MOST_BEHIND = 5000
"""A layer with more in view would hide the answer, and is a backdrop only if asked for."""

# Declared as tools, so that their refs are checked and authorized like any others.
GEOJSON = Tool(
    name="geojson",
    parameters=(
        Parameter(name="ref", type="string", role="ref", max_length=REF_LENGTH),
        Parameter(name="limit", type="integer", min=1, max=geometries.EVERY_ROW.limit),
        Parameter(name="simplify_m", type="number", min=0),
    ),
)
SHOW_MAP = Tool(
    name=MAP_TOOL,
    description="Show the user a map and a table of some refs. The result_ref of a rank, or of a "
    "summary by zone, is shaded by its figure. Call it last, and once, with all that they should "
    "see. If they then click a feature or draw a place, you are told its ref.",
    parameters=(
        Parameter(
            name="refs",
            type="array",
            description="Each a result_ref, a feature's ref, a region or a layer's name.",
            items=Parameter(name="ref", type="string", max_length=REF_LENGTH),
            min_items=1,
            max_items=5,
        ),
        Parameter(
            name="title",
            type="string",
            description="What the map shows, in the user's words.",
            max_length=200,
            omitted="made from the refs",
        ),
    ),
)


class MapArguments(Arguments, extra="allow"):
    """What `authorize` is given for a tool that has no generated model."""


@dataclass(frozen=True)
class Viewer:
    """One caller who asks for shapes. Each method may raise `ArgumentRejected` or `CallFailed`."""

    principal: Principal
    hooks: Hooks
    wait: Waiting

    @property
    def executor(self) -> Executor:
        if self.principal.executor is None:
            raise GeocontractError("these tools read no layers, so there are no features")
        return self.principal.executor

    def check(self, tool: Tool, sent: Any) -> None:
        if tool is not GEOJSON and MAP_TOOL in self.principal.view.hidden.tools:
            raise denied()
        verdict = Verdict()
        sent = json_input.admit(sent)[0]
        mismatches.reject(tool.arguments, sent, "", self.executor.surface.units, verdict)
        verdict.raise_if_rejected()

    async def permit(self, tool: Tool, sent: dict[str, Any], layers: Collection[str] = ()) -> None:
        omitted = {"title": None} if tool is SHOW_MAP else {}
        arguments = MapArguments.model_construct(None, **omitted | sent)
        call = Call(tool.name, arguments, [], self.executor.surface.version)
        request = AccessRequest(call, self.principal.context, frozenset(layers))
        await self.hooks.permit(request, self.wait)

    async def geojson(self, sent: dict[str, Any]) -> dict[str, Any]:
        self.check(GEOJSON, sent)
        (target,), plan = await self._admit(GEOJSON, sent, {"ref": sent["ref"]})
        options = int(sent["limit"]), sent["simplify_m"], self.executor.surface
        collect = partial(geometries.collection, target, *options)
        return await self._read(plan, collect)

    async def admit(self, sent: dict[str, Any]) -> tuple[dict[str, Target], Plan, dict[str, int]]:
        """What each ref of `show_map` stands for, and how many features that is."""
        self.check(SHOW_MAP, sent)
        paths = {f"refs[{at}]": ref for at, ref in enumerate(sent["refs"])}
        targets, plan = await self._admit(SHOW_MAP, sent, paths)
        counts = {}
        for (path, ref), target in zip(paths.items(), targets, strict=True):
            counts[ref] = await self._read(plan, partial(_count, target))
            if counts[ref] > MOST_FEATURES:
                problem = f"This holds {counts[ref]:,} features, and a map takes {MOST_FEATURES:,}."
                raise rejection(path, "too_large", f"{problem} Narrow it, or summarise it by zone.")
        return dict(zip(sent["refs"], targets, strict=True)), plan, counts

    async def scene_of_refs(self, sent: dict[str, Any]) -> tuple[str, bytes]:
        targets, plan, _ = await self.admit(sent)
        collectors = [partial(matches.of_ref, target) for target in targets.values()]
        return await self.scene(plan, collectors, sent.get("title"))

    async def scene(
        self,
        plan: Plan,
        collectors: Sequence[Callable[[Reader], Matches]],
        title: str | None = None,
        behind: Sequence[Layer] | None = None,
    ) -> tuple[str, bytes]:
        """The title and the scene of a plan that is permitted. None chooses what is `behind`."""
        surface = self.executor.surface
        located = (surface.layers[name].located_by for name in plan.layers)
        locators = {by.layer for by in located if by and by.layer in surface.layers}
        locators = {name for name in locators if name in plan.layers or await self._may_see(name)}

        def gather(session: Session) -> tuple[list[Matches], list[str]]:
            found = [collect(Reader(surface, session, locators)) for collect in collectors]
            return found, [note["message"] for note in session.notes]

        found, notes = await self._read(plan, gather)
        layers = [layer for each in found for layer in each.layers if layer.shapes]
        sheet = await self.wait(Sheet, layers)
        for layer in behind or ():
            layers += await self._backdrop(layer, sheet, None)
        if behind is None:
            shown = {name for each in found for name in each.no_backdrops}
            free = [layer for layer in surface.layers.values() if layer.name not in shown]
            for kind in "line", "polygon":  # Points say too little of a place.
                layers += await self._first_backdrop([f for f in free if f.geometry == kind], sheet)
        title = title or "; ".join(each.title for each in found)
        return title, await self.wait(sheet.scene, title, layers, notes)

    async def _read(self, plan: Plan, work: Callable[[Session], T]) -> T:
        done: T = await self.wait(self.executor.run, plan, work)
        return done

    async def _admit(
        self, tool: Tool, sent: dict[str, Any], refs: dict[str, str]
    ) -> tuple[list[Target], Plan]:
        planner = Planner(tool, {}, self.executor.surface, self.executor.results.load)
        targets = [await self.wait(planner.resolve, path, ref) for path, ref in refs.items()]
        referents = [
            Referent(path, each, is_place=False)
            for path, target in zip(refs, targets, strict=True)
            for each in ([target] if isinstance(target, Selection) else target.parents)
        ]
        plan = Plan(None, referents)
        await self.permit(tool, sent, plan.layers)
        await self.wait(self.executor.answer, tool, plan, {})
        return targets, plan

    async def _may_see(self, layer: str) -> bool:
        with suppress(CallFailed):
            await self.permit(SHOW_MAP, {"refs": [layer]}, [layer])
            return True
        return False

    async def _first_backdrop(self, candidates: list[Layer], sheet: Sheet) -> list[MapLayer]:
        for layer in candidates:
            # A layer that nobody asked for must not cost the map.
            with suppress(CallFailed):
                is_permitted = await self._may_see(layer.name)
                if is_permitted and (found := await self._backdrop(layer, sheet, MOST_BEHIND)):
                    return found
        return []

    async def _backdrop(self, layer: Layer, sheet: Sheet, most: int | None) -> list[MapLayer]:
        return await self._read(Plan(None, []), partial(map_layers.backdrop, layer, sheet, most))


def _count(target: Target, session: Session) -> int:
    return 1 if isinstance(target, Shape) else session.count(target)
