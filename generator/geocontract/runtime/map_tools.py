"""The tools of the map in a chat: `show_map` for the model, and two that its page calls."""

import base64
import gzip
import hashlib
import json
import math
from collections import OrderedDict
from dataclasses import replace
from typing import Any

import shapely

from geocontract.contract import refs, wording
from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import Choice, Parameter
from geocontract.contract.scope import MAP_TOOL
from geocontract.contract.surface import Tool
from geocontract.errors import CallFailed, rejection
from geocontract.export import projections
from geocontract.operations.answer_rows import Answer
from geocontract.query.selections import Shape
from geocontract.runtime.maps import SHOW_MAP, Viewer
from geocontract.runtime.pipeline import Pipeline, Principal
from geocontract.runtime.sync_async import Waiting
from geocontract.validation import stringified
from geocontract.validation.verdict import Verdict

PART_LENGTH = 120_000
"""Claude cuts a tool's result at about 150,000 characters."""
_KEPT_SCENES = 8
_PAGE_ONLY = "Only the map's page calls this. It is of no use to a model."


def _pair(name: str, most: float) -> Parameter:
    number = Parameter(name="number", type="number", min=-most, max=most)
    return Parameter(name=name, type="array", items=number, min_items=2, max_items=2)


MAP_DATA = Tool(
    name="map_data",
    description=_PAGE_ONLY,
    parameters=(
        *(replace(each, description="") for each in SHOW_MAP.parameters),
        Parameter(name="part", type="integer", min=1, default=1),
        Parameter(name="digest", type="string", max_length=64, omitted="today's data"),
    ),
)
MAP_DRAW = Tool(
    name="map_draw",
    description=_PAGE_ONLY,
    parameters=(
        Parameter(
            name="kind", type="string", values=tuple(map(Choice, ("point", "box", "polygon")))
        ),
        Parameter(
            name="points_m", type="array", items=_pair("xy", 1e9), min_items=1, max_items=500
        ),
        replace(_pair("centre", 180), omitted="Equal Earth"),
    ),
)
TOOLS = {tool.name: tool for tool in (SHOW_MAP, MAP_DATA, MAP_DRAW)}


class MapTools:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        # Only to spare the work. A server that lacks a scene makes it again.
        self._scenes: OrderedDict[str, tuple[object, str]] = OrderedDict()

    async def answer(self, name: str, sent: Any, principal: Principal, wait: Waiting) -> Answer:
        viewer = Viewer(principal, self._pipeline.hooks, wait)
        if self._pipeline.decode_stringified:
            sent = stringified.decode(TOOLS[name].arguments, sent, Verdict())
        viewer.check(TOOLS[name], sent)
        run = {MAP_TOOL: _show, MAP_DATA.name: self._part, MAP_DRAW.name: _draw}[name]
        heading = {"status": "ok", "tool": name, "schema_version": principal.view.surface.version}
        return heading | await run(viewer, sent)

    async def _part(self, viewer: Viewer, sent: dict[str, Any]) -> Answer:
        asked = {key: sent[key] for key in SHOW_MAP.arguments.members if key in sent}
        executor, digest, part = viewer.executor, sent.get("digest", ""), int(sent.get("part", 1))
        whose = asked, viewer.principal.owner, viewer.principal.view.hidden, executor.access
        made_for, packed = self._scenes.get(digest, (None, ""))
        if made_for == whose:
            await viewer.admit(asked)
        else:
            packed, made = await viewer.wait(_packed, (await viewer.scene_of_refs(asked))[1])
            if digest not in ("", made):
                raise CallFailed("unavailable", "The data changed while it was being loaded.")
            self._scenes[digest := made] = whose, packed
            if len(self._scenes) > _KEPT_SCENES:
                self._scenes.popitem(last=False)
        if part > (parts := math.ceil(len(packed) / PART_LENGTH)):
            raise rejection("part", "out_of_range", f"The last part is {parts}.")
        data = packed[(part - 1) * PART_LENGTH : part * PART_LENGTH]
        return {"parts": parts, "digest": digest, "data": data}


def _packed(scene: bytes) -> tuple[str, str]:
    packed = base64.b64encode(gzip.compress(scene, 3, mtime=0)).decode()
    return packed, hashlib.sha256(packed.encode()).hexdigest()


async def _show(viewer: Viewer, sent: dict[str, Any]) -> Answer:
    counts = (await viewer.admit(sent))[2]
    held = wording.count(total := sum(counts.values()), total, "feature")
    message = f"The map holds {held}. Where the chat draws no maps, they can be read as GeoJSON."
    return {"message": message, "features": counts}


async def _draw(viewer: Viewer, sent: dict[str, Any]) -> Answer:
    kind, points, centre = sent["kind"], sent["points_m"], sent.get("centre")
    if centre and abs(centre[1]) > 90:
        raise rejection("centre[1]", "out_of_range", "A latitude is from -90 to 90.")
    if not (len(points) == 1 if kind == "point" else len(points) > 2):
        raise rejection("points_m", "bad_length", "A point has one, and an area three or more.")
    view = projections.Local(*centre) if centre else projections.World()
    if not (shape := await viewer.wait(projections.drawn, points, view)):
        problem = "It crosses itself, encloses nothing, or lies off the earth."
        raise rejection("points_m", "invalid_geometry", problem)
    geometry = json.loads(shapely.to_geojson(shape)) | {"epsg": LONLAT}
    await viewer.permit(MAP_DRAW, {"kind": kind, "geometry": geometry})
    key = await viewer.wait(viewer.executor.results.save, Shape(geometry, f"the drawn {kind}"))
    return {"ref": refs.to_result(key)}
