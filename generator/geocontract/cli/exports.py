"""The files in which `call` shows its last answer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from geocontract.backends.registry import files_read
from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.errors import GeocontractError
from geocontract.export import saving
from geocontract.export.matches import Matches
from geocontract.operations.geometries import Reader
from geocontract.operations.planner import Plan
from geocontract.runtime.maps import Viewer
from geocontract.runtime.sync_async import finish

NO_CONTEXT = "none"


@dataclass(frozen=True)
class Exports:
    geojson: Path | None
    map: Path | None
    context: str | None
    """The layer to draw behind the map. None lets some be chosen."""

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.geojson, self.map) if path]

    def check_paths(self) -> None:
        if self.map and self.map.suffix.lower() != ".html":
            raise GeocontractError(f"cannot draw {self.map}: the name of a map ends in .html")
        for path in self.paths:
            saving.check_folder(path)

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

    def write(self, viewer: Viewer, plan: Plan, collect: Callable[[Reader], Matches]) -> None:
        from geocontract.export import geojson, pages

        surface = viewer.executor.surface
        if self.geojson:
            found = viewer.executor.run(plan, lambda session: collect(Reader(surface, session)))
            geojson.write(found, self.geojson)
        if self.map:
            named = [layer for layer in surface.layers.values() if layer.name == self.context]
            scene = finish(viewer.scene(plan, [collect], None, named if self.context else None))
            saving.replace(self.map, pages.of_map(*scene).encode())
