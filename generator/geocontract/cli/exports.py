"""The files in which `call` shows its last answer."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geocontract.backends.registry import files_read
from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.errors import CallFailed, GeocontractError
from geocontract.export.matches import Backdrop, Matches
from geocontract.operations.matches import collector
from geocontract.operations.planner import Plan
from geocontract.query.queries import Find, Page
from geocontract.query.selections import Selection
from geocontract.runtime.executor import Executor

if TYPE_CHECKING:
    from shapely import Geometry

NO_CONTEXT = "none"


@dataclass(frozen=True)
class Exports:
    geojson: Path | None
    map: Path | None
    context: str | None
    """The layer to draw behind the map. None lets one be chosen."""

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.geojson, self.map) if path]

    def check_paths(self) -> None:
        from geocontract.export import map as maps
        from geocontract.export import saving

        if self.geojson:
            saving.check_folder(self.geojson)
        if self.map:
            maps.check_path(self.map)

    def check_layers(self, surface: Surface, data: str | None) -> None:
        if self.context not in (None, NO_CONTEXT, *surface.layers):
            fix = wording.suggestion(str(self.context), [*surface.layers, NO_CONTEXT])
            raise GeocontractError(f"--map-context: there is no layer `{self.context}`; {fix}")
        if not (path := self.geojson) or not data:
            return
        # An export must neither replace a layer's file nor be taken for it.
        for layer in surface.layers.values():
            for source in files_read(data, layer):
                is_same = path.exists() and source.exists() and path.samefile(source)
                if is_same or path.resolve() == source.resolve():
                    problem = f"the layer {layer.name} is read from there"
                    raise GeocontractError(f"cannot write {path}: {problem}; name another file")

    def write(self, tool: str, executor: Executor, plan: Plan) -> None:
        from geocontract.export import geojson
        from geocontract.export import map as maps

        surface = executor.surface
        collect: Any = collector(surface.tools[tool])
        found = executor.run(plan, lambda session: collect(plan.query, surface, session))
        if self.geojson:
            geojson.write(found, self.geojson)
        if self.map:
            maps.write(found, self.map, lambda ground: self._backdrop(found, ground, executor))

    def _backdrop(self, found: Matches, ground: "Geometry", executor: Executor) -> Backdrop | None:
        from geocontract.operations import backdrops

        def read(name: str, most: int | None) -> Backdrop | None:
            layer = layers[name]
            plan = Plan(Find(Selection(layer), Page(1)), [])
            return executor.run(plan, lambda at: backdrops.on_page(layer, ground, at, most))

        layers = executor.surface.layers
        if self.context is not None:
            return read(self.context, None) if self.context in layers else None
        for layer in backdrops.candidates(layers.values(), found.whole_layers):
            # A layer that nobody asked for must not cost the map.
            with suppress(CallFailed):
                if backdrop := read(layer.name, backdrops.MOST_FEATURES):
                    return backdrop
        return None
