"""The shapes behind refs, as GeoJSON or the scene of a map, for a caller who may see them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from geocontract.backends.protocol import Session
from geocontract.contract.layers import Layer
from geocontract.contract.parameters import REF_LENGTH, Parameter
from geocontract.contract.scope import MAP_TOOL
from geocontract.contract.surface import Tool
from geocontract.declarations.validator import Call
from geocontract.errors import CallFailed, GeocontractError, rejection
from geocontract.export.matches import Matches
from geocontract.operations import feature_collection, matches
from geocontract.operations.geometries import Reader
from geocontract.operations.planner import Plan, Planner, Referent
from geocontract.operations.reply import Reply
from geocontract.query.selections import Selection, Target
from geocontract.runtime import hooks
from geocontract.runtime.executor import Executor
from geocontract.runtime.hooks import AccessRequest, Hooks
from geocontract.runtime.pipeline import Principal
from geocontract.runtime.sync_async import Waiting
from geocontract.validation import json_input, mismatches
from geocontract.validation.arguments import Arguments
from geocontract.validation.verdict import Verdict

if TYPE_CHECKING:
    from geocontract.export.scene import MapLayer, Sheet

MOST_FEATURES = 250_000
"""Of one ref. All of them are read, to shade and thin them."""
MOST_BEHIND = 5000
"""A layer with more in view would hide the answer, and is a backdrop only if asked for."""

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


class MapArguments(Arguments):
    refs: list[str]
    title: str | None = None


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
        verdict = Verdict()
        sent = json_input.admit(sent)[0]
        mismatches.reject(tool.arguments, sent, "", self.executor.surface.units, verdict)
        verdict.raise_if_rejected()

    async def permit(self, tool: Tool, arguments: Arguments, layers: Collection[str] = ()) -> None:
        call = Call(tool.name, arguments, [], self.executor.surface.version)
        request = AccessRequest(call, self.principal.context, frozenset(layers))
        await self.hooks.permit(request, self.wait)

    async def geojson(self, sent: dict[str, Any]) -> dict[str, Any]:
        self.check(tool := feature_collection.TOOL, sent)
        arguments = feature_collection.GeojsonArguments.model_validate(sent)
        (target,), plan = await self._admit(tool, arguments, {"ref": arguments.ref})
        collect = partial(feature_collection.collect, target, arguments, self.executor.surface)
        collection: dict[str, Any] = await self.wait(self.executor.run, plan, collect)
        return collection

    async def admit(self, sent: dict[str, Any]) -> tuple[list[Target], Plan]:
        """What the arguments of `show_map` stand for, if this caller may see it."""
        if MAP_TOOL in self.principal.view.hidden.tools:
            raise hooks.denied()
        self.check(SHOW_MAP, sent)
        paths = {f"refs[{at}]": ref for at, ref in enumerate(sent["refs"])}
        return await self._admit(SHOW_MAP, MapArguments.model_validate(sent), paths)

    async def counts(self, targets: list[Target], plan: Plan) -> list[int]:
        def count(session: Session) -> list[int]:
            return list(map(Reply(SHOW_MAP, self.executor.surface, session, {}).count, targets))

        counts: list[int] = await self.wait(self.executor.run, plan, count)
        for at, many in enumerate(counts):
            if many > MOST_FEATURES:
                problem = f"This holds {many:,} features, and a map takes {MOST_FEATURES:,}."
                fix = "Narrow it, or summarise it by zone."
                raise rejection(f"refs[{at}]", "too_large", f"{problem} {fix}")
        return counts

    async def scene_of_refs(self, sent: dict[str, Any]) -> tuple[str, bytes]:
        targets, plan = await self.admit(sent)
        await self.counts(targets, plan)
        once = dict(zip(sent["refs"], targets, strict=True)).values()
        collectors = [partial(matches.of_ref, target) for target in once]
        return await self.scene(plan, collectors, sent.get("title"))

    async def scene(
        self,
        plan: Plan,
        collectors: Sequence[Callable[[Reader], Matches]],
        title: str | None = None,
        behind: Sequence[Layer] | None = None,
    ) -> tuple[str, bytes]:
        """The title and the scene of a plan that is permitted. None chooses what is `behind`."""
        from geocontract.export.scene import Sheet
        from geocontract.operations import backdrops, map_layers

        surface = self.executor.surface
        located = (surface.layers[name].located_by for name in plan.layers)
        locators = {by.layer for by in located if by and by.layer in surface.layers}
        locators = {name for name in locators if name in plan.layers or await self._may_see(name)}

        def gather(session: Session) -> "tuple[list[Matches], list[MapLayer], list[str]]":
            reader = Reader(surface, session, locators)
            found = [collect(reader) for collect in collectors]
            layers = [layer for each in found for layer in map_layers.of(each, reader.words)]
            return found, layers, [note["message"] for note in session.notes]

        found, layers, notes = await self.wait(self.executor.run, plan, gather)
        sheet = await self.wait(Sheet, layers)
        for layer in behind or ():
            layers += await self._backdrop(layer, sheet, None)
        for candidates in backdrops.candidates(surface.layers, found) if behind is None else ():
            layers += await self._first_backdrop(candidates, sheet)
        title = title or "; ".join(each.title for each in found)
        return title, await self.wait(sheet.scene, title, layers, notes)

    async def _admit(
        self, tool: Tool, arguments: Arguments, refs: dict[str, str]
    ) -> tuple[list[Target], Plan]:
        planner = Planner(tool, {}, self.executor.surface, self.executor.results.load)
        targets = [await self.wait(planner.resolve, path, ref) for path, ref in refs.items()]
        referents = [
            Referent(path, each, is_place=False)
            for path, target in zip(refs, targets, strict=True)
            for each in ([target] if isinstance(target, Selection) else target.parents)
        ]
        plan = Plan(None, referents)
        await self.permit(tool, arguments, plan.layers)
        await self.wait(self.executor.answer, tool, plan, {})
        return targets, plan

    async def _may_see(self, layer: str) -> bool:
        with suppress(CallFailed):
            await self.permit(SHOW_MAP, MapArguments(refs=[layer]), [layer])
            return True
        return False

    async def _first_backdrop(self, candidates: list[Layer], sheet: "Sheet") -> "list[MapLayer]":
        for layer in candidates:
            # A layer that nobody asked for must not cost the map.
            with suppress(CallFailed):
                is_permitted = await self._may_see(layer.name)
                if is_permitted and (found := await self._backdrop(layer, sheet, MOST_BEHIND)):
                    return found
        return []

    async def _backdrop(self, layer: Layer, sheet: "Sheet", most: int | None) -> "list[MapLayer]":
        from geocontract.operations import backdrops

        read = partial(backdrops.on_sheet, layer, sheet, most)
        found: list[MapLayer] = await self.wait(self.executor.run, Plan(None, []), read)
        return found
