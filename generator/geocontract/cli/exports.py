"""The files in which `call` shows its last answer."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from geocontract.backends.registry import files_read
from geocontract.contract import wording
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import GeocontractError
from geocontract.export import saving
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Plan, Planner
from geocontract.runtime.runner import Runner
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

    def check(self, surface: Surface, data: str | None) -> None:
        if self.map and self.map.suffix.lower() != ".html":
            raise GeocontractError(f"cannot draw {self.map}: the name of a map ends in .html")
        for path in self.paths:
            saving.check_folder(path)
        if self.context not in (None, NO_CONTEXT, *surface.layers):
            fix = wording.suggestion(str(self.context), [*surface.layers, NO_CONTEXT])
            raise GeocontractError(f"--map-context: there is no layer `{self.context}`; {fix}")
        if not (out := self.geojson) or not data:
            return
        # An export must neither replace a layer's file nor be taken for it.
        for layer in surface.layers.values():
            for source in files_read(data, layer):
                is_same = out.exists() and source.exists() and out.samefile(source)
                if is_same or out.resolve() == source.resolve():
                    problem = f"the layer {layer.name} is read from there"
                    raise GeocontractError(f"cannot write {out}: {problem}; name another file")

    def write(self, runner: Runner, caller: Any, sent: Any, reply: Answer) -> None:
        from geocontract.export import geojson, pages
        from geocontract.operations import geometries, matches

        viewer = runner._viewer(caller)
        executor, surface = viewer.executor, viewer.executor.surface
        if (tool := surface.tools[reply["tool"]]).returns_places:
            planner, plan = Planner(tool, {}, surface, executor.results.load), Plan(None, [])
            places: list[Any] = [planner.resolve("result", ref) for ref in _places(reply["result"])]
            collect = partial(matches.of_places, places)
        else:
            plan = runner._pipeline.planned(tool.name, sent, viewer.principal)
            collect = partial(matches.of_query, plan.query)
        if self.geojson:
            found = executor.run(plan, lambda session: collect(geometries.Reader(surface, session)))
            collection = geojson.collection(found.features)
            text = json.dumps(collection, ensure_ascii=False, allow_nan=False)
            saving.replace(self.geojson, f"{text}\n".encode())
        if self.map:
            named = [layer for layer in surface.layers.values() if layer.name == self.context]
            scene = finish(viewer.scene(plan, [collect], None, named if self.context else None))
            saving.replace(self.map, pages.of_map(*scene).encode())


def why_not(reply: Answer, tools: dict[str, Tool]) -> str:
    """Empty if an answer has something to export."""
    if reply["status"] != "ok":
        return "the last call " + ("failed" if reply["status"] == "failed" else "was rejected")
    if (tool := tools[reply["tool"]]).returns_places:
        return "" if _places(reply["result"]) else f"{tool.name} returned no place"
    has_features = tool.sql.layer if tool.sql else tool.operation not in (None, "describe")
    return "" if has_features else f"{tool.name} returns no features"


def _places(value: Any) -> list[str]:
    """The ref of each place in what a handler or a service returned."""
    if isinstance(value, dict) and value.keys() >= {"ref", "geometry", "longitude", "latitude"}:
        return [value["ref"]]
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [ref for each in inside for ref in _places(each)]
