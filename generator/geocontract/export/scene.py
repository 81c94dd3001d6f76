"""All that the map's page shows, as JSON. `map/scene.d.ts`, among the templates, gives its form."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, cycle, pairwise
from typing import Any, Literal

import numpy as np
import pydantic_core
import shapely
from shapely import Geometry

from geocontract.export import framing, projections, shades

MOST_ROWS = 10_000
"""Of one layer. Its other features are thinned to dots, which have no row."""
MOST_VERTICES = 250_000
"""Of one layer. Past that, its outlines are simplified."""
_FIRST_ROWS = 1000
_STEPS = 2**19
"""Of the grid, across the first view."""
_DOT_STEPS = 2**9
_LEAST_SPAN_M = 200
_COLOURS = {"graticule": "rule", "reach": "region", "region": "region", "link": "ink"}


@dataclass(frozen=True, eq=False)
class MapLayer:
    role: Literal["graticule", "backdrop", "reach", "region", "link", "match"]
    label: str
    shapes: Sequence[Geometry | None]
    """In lon/lat and cut at the antimeridian, one for each row.

    Rows that share the very same shape share a mark.
    """
    names: Sequence[str] = ()
    refs: Sequence[str] = ()
    columns: dict[str, Sequence[Any]] = field(default_factory=dict)
    """By heading. A layer with none cannot be pointed at."""
    figures: Sequence[Any] = ()
    about: str = ""
    radius_m: float = 0
    """Of a reach, which is all the ground within that distance of its shapes."""
    is_framed: bool = True
    """Whether the first view must hold it."""

    @property
    def is_shaded(self) -> bool:
        return self.role == "match" and bool(self.figures)

    @cached_property
    def firsts(self) -> list[int]:
        """The first row of each shape."""
        rows = np.flatnonzero(shapely.get_num_coordinates(_array(self.shapes)))[::-1].tolist()
        return sorted({id(self.shapes[row]): row for row in rows}.values())

    @cached_property
    def kept(self) -> list[int]:
        """The rows that are sent: the first of a ranking, and those that a dot would wrong most."""
        if len(self.shapes) <= MOST_ROWS:
            return list(range(len(self.shapes)))
        sizes = np.nan_to_num(shapely.length(_array(self.shapes)))
        sizes[:_FIRST_ROWS] = np.inf
        return sorted(np.argsort(-sizes, kind="stable")[:MOST_ROWS].tolist())

    @cached_property
    def outlines(self) -> dict[int, Geometry]:
        """By first row, the shapes that are drawn as they are."""
        rows = sorted(set(self.kept) & set(self.firsts))
        shapes = shapely.force_2d(_array([self.shapes[row] for row in rows]))
        invalid = ~shapely.is_valid(shapes)
        shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure")
        return dict(zip(rows, shapes, strict=True))

    @cached_property
    def specks(self) -> dict[int, Geometry]:
        """By first row, a point for each other shape."""
        rows = [row for row in self.firsts if row not in self.outlines]
        west, south, east, north = shapely.bounds(_array([self.shapes[row] for row in rows])).T
        lon = np.where(east - west > 180, east, (west + east) / 2)
        return dict(zip(rows, shapely.points(lon, (south + north) / 2), strict=True))

    @property
    def drawn(self) -> list[Geometry]:
        return [*self.outlines.values(), *self.specks.values()]


class Sheet:
    """The projection that suits some layers, and the part of it that is shown first."""

    def __init__(self, layers: Sequence[MapLayer]) -> None:
        chosen = [layer for layer in layers if layer.is_framed]
        radius_m = max((layer.radius_m for layer in chosen), default=0)
        bulk = _array(framing.bulk([each.drawn for each in chosen if not each.radius_m], radius_m))
        # The box of a small shape frames it as well, and is quicker to project.
        framed = np.where(shapely.length(bulk) < 1, shapely.envelope(bulk), bulk).tolist()
        self.view = projections.choose(framed, radius_m)
        self.is_blank = not framed
        self._globe = self.view.globe
        shapely.prepare(self._globe)
        self._reaches = {layer: self._reach(layer) for layer in layers if layer.radius_m}
        held = [*self.view.place(framed)]
        held += [
            area for layer, areas in self._reaches.items() if layer.is_framed for area in areas
        ]
        corners = shapely.total_bounds(held or [shapely.Point(0, 0)]).reshape(2, 2)
        half = np.maximum(corners[1] - corners[0], _LEAST_SPAN_M) / 2
        self._frame_m = np.array([corners.mean(axis=0) - half, corners.mean(axis=0) + half])
        self._step_m = float(2 * half.max() / _STEPS)

    @property
    def surroundings(self) -> Geometry:
        """In lon/lat, the ground that the first view may cover on a screen of any shape."""
        if isinstance(self.view, projections.World):
            return self._globe
        middle = shapely.Point(self._frame_m.mean(axis=0))
        return self.view.ground(middle.buffer(self._step_m * _STEPS, cap_style="square"))

    def scene(self, title: str, layers: Sequence[MapLayer], notes: Sequence[str]) -> bytes:
        is_world, said = isinstance(self.view, projections.World), list(notes)
        behind = [MapLayer("graticule", "", _graticule(), is_framed=False)] if is_world else []
        # The first plain colour is blue, which would be lost on the first ramp.
        plain, ramps = count(any(layer.is_shaded for layer in layers)), cycle(shades.RAMPS)
        found = []
        for layer in [*layers, *behind]:
            colour = _COLOURS.get(layer.role, "street")
            if layer.role == "match" and not layer.figures:
                colour = f"plain{next(plain) % 5}"
            drawn, remarks = self._layer(layer, next(ramps) if layer.is_shaded else "")
            found.append(drawn | {"colour": colour})
            if remarks and layer.label and not self.is_blank:
                said.append(f"{layer.label.partition(':')[0]}: {'; '.join(remarks)}.")
        (left, bottom), (right, top) = (self._frame_m / self._step_m).tolist()
        scene = {
            "title": title,
            "frame": None if self.is_blank else [left, -top, right, -bottom],
            "step_m": self._step_m,
            "centre": (self.view.lon, self.view.lat)
            if isinstance(self.view, projections.Local)
            else None,
            "layers": found,
            "notes": [*dict.fromkeys(said), *([] if self.is_blank else [self.view.description])],
        }
        return pydantic_core.to_json(scene, inf_nan_mode="null")

    def _layer(self, layer: MapLayer, ramp: str) -> tuple[dict[str, Any], list[str]]:
        """With what a reader must be told of it."""
        figures = [layer.figures[row] for row in layer.firsts] if ramp else []
        classes = shades.classes(figures, ramp)
        shade_of = {layer.firsts[at]: n for n, shade in enumerate(classes) for at in shade.rows}
        outlines = _array(self._reaches[layer]) if layer.radius_m else self._placed(layer.outlines)
        outlines, tolerance_m = _simplified(outlines, self._step_m)
        found = zip(layer.outlines, self._marks(outlines), strict=False)
        marks = {row: mark for row, mark in found if mark}
        mark_of = {id(layer.shapes[row]): at for at, row in enumerate(marks)}
        specks = self._placed(layer.specks)
        rows = [
            {
                "mark": mark_of.get(id(layer.shapes[row])),
                "name": layer.names[row],
                "figure": shades.text(layer.figures[row]) if layer.figures else "",
                "ref": layer.refs[row],
                "cells": [column[row] for column in layer.columns.values()],
            }
            for row in (layer.kept if layer.columns else ())
        ]
        drawn = {
            "role": layer.role,
            "label": layer.label,
            "about": layer.about,
            "shades": [vars(shade) | {"rows": len(shade.rows)} for shade in classes],
            "marks": [[mark[0], shade_of.get(row, -1), *mark[1:]] for row, mark in marks.items()],
            "specks": self._dots(specks, [shade_of.get(row, -1) for row in layer.specks]),
            "headings": list(layer.columns),
            "rows": rows,
        }
        remarks = []
        missing = (shapely.get_num_coordinates(_array(layer.shapes)) == 0).sum()
        if missing and layer.columns:
            remarks.append(f"{missing:,} with no shape to draw")
        frame = shapely.box(*self._frame_m.ravel()).buffer(self._step_m * _STEPS / 100)
        strays = (~shapely.covers(frame, shapely.envelope([*outlines, *specks]))).sum()
        if strays and layer.columns and layer.is_framed:
            remarks.append(f"{strays:,} far from the rest, and not all in the first view")
        if thinned := len(layer.shapes) - len(layer.kept):
            remarks.append(f"{thinned:,} are only dots on the map, and are not in the table")
        if tolerance_m > self._step_m:
            remarks.append(f"outlines are simplified by up to {shades.text(tolerance_m, 2)} m")
        return drawn, remarks

    def _placed(self, by_row: dict[int, Geometry]) -> Any:
        return self.view.place(self._in_sight(by_row))

    def _in_sight(self, by_row: dict[int, Geometry]) -> Any:
        shapes = _array(list(by_row.values()))
        far = ~shapely.covers(self._globe, shapes)
        shapes[far] = shapely.intersection(shapes[far], self._globe)
        return shapes

    def _reach(self, layer: MapLayer) -> list[Geometry]:
        centres = [shape for shape in self._in_sight(layer.outlines) if shape]
        return [projections.reach(centres, layer.radius_m, self.view)] if centres else []

    def _on_grid(self, xy: Any) -> Any:
        return np.rint(xy * [1, -1] / self._step_m).astype(np.int64)

    def _marks(self, shapes: Any) -> list[list[Any] | None]:
        """For each shape, its dimension, where to name it, and its paths."""
        dimensions = shapely.get_dimensions(shapes)
        parts, owners = shapely.get_parts(shapes, return_index=True)
        parts, inner = shapely.get_parts(parts, return_index=True)
        # Repair may leave a polygon with a spur, which would be filled as if it were a ring.
        is_main = shapely.get_dimensions(parts) == dimensions[owners[inner]]
        parts, owners = parts[is_main], owners[inner][is_main]
        rings, of_part = shapely.get_rings(parts, return_index=True)
        is_open = dimensions[owners] < 2
        paths = np.concatenate([rings, parts[is_open]])
        found: list[list[list[int]]] = [[] for _ in shapes]
        xy = self._on_grid(shapely.get_coordinates(paths))
        ends = pairwise([0, *shapely.get_num_coordinates(paths).cumsum().tolist()])
        for owner, (start, end) in zip([*owners[of_part], *owners[is_open]], ends, strict=True):
            found[owner] += [_moves(xy[start:end])] if end > start else []
        anchors = iter(self._on_grid(shapely.get_coordinates(_anchors(shapes))).tolist())
        return [
            [dimension, next(anchors), own] if own else None
            for dimension, own in zip(dimensions.tolist(), found, strict=True)
        ]

    def _dots(self, points: Any, shaded: list[int]) -> dict[str, list[int]]:
        """In order of position, so that no shade is always painted over the others."""
        cells = self._on_grid(shapely.get_coordinates(points)) // _DOT_STEPS
        cells, at = np.unique(cells, axis=0, return_index=True)
        shaded = np.array(shaded, dtype=int)[~shapely.is_empty(points)][at].tolist()
        return {"path": _moves(cells * _DOT_STEPS), "shades": shaded}


def _array(shapes: Sequence[Geometry | None]) -> Any:
    return np.fromiter(shapes, dtype=object, count=len(shapes))


def _moves(xy: Any) -> list[int]:
    moves = xy.copy()
    moves[1:] -= xy[:-1]
    return list(moves.ravel().tolist())


def _simplified(shapes: Any, tolerance_m: float) -> tuple[Any, float]:
    """Until they fit, or are down to the corners that they cannot do without."""
    for _ in range(5):
        if shapely.get_num_coordinates(shapes).sum() <= MOST_VERTICES:
            break
        tolerance_m *= 4
        plainer = shapely.simplify(shapes, tolerance_m, preserve_topology=False)
        shapes = np.where(shapely.is_empty(plainer), shapely.oriented_envelope(shapes), plainer)
    return shapes, tolerance_m


def _anchors(shapes: Any) -> Any:
    """Of a few areas, the roomiest spot. That takes too long to find for many."""
    anchors = shapely.point_on_surface(shapes)
    for at in np.flatnonzero(shapely.area(shapes)) if len(shapes) <= 300 else ():
        part = max(shapely.get_parts(shapes[at]), key=shapely.area)
        anchors[at] = shapely.get_point(
            shapely.maximum_inscribed_circle(part, part.area**0.5 / 50), 0
        )
    lines = shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING
    anchors[lines] = shapely.line_interpolate_point(shapes[lines], 0.5, normalized=True)
    return anchors


def _graticule() -> list[Geometry]:
    meridians = [[(lon, -90), (lon, 90)] for lon in range(-180, 181, 30)]
    parallels = [[(-180, lat), (180, lat)] for lat in range(-90, 91, 30)]
    return [shapely.MultiLineString([*meridians, *parallels])]
