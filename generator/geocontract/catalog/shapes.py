"""Reads every shape of a layer, to learn what no header can be trusted for."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import shapely

from geocontract.backends import checks, stored_shapes
from geocontract.backends.checks import Facts, RowName, Rows
from geocontract.backends.inventory import BATCH_ROWS, LayerData
from geocontract.catalog import coverage
from geocontract.contract.layers import LONLAT, Crs, Extent, Layer
from geocontract.geo import crs
from geocontract.geo.crs import Array, Floats

Progress = Callable[[str], None]

# Along an edge this short, the positions between the ends cannot stray from an extent.
_EDGE_M = 50_000


@dataclass
class Shapes:
    facts: Facts = field(default_factory=Facts)
    boxes: Floats = field(default_factory=lambda: np.empty((0, 6)))
    """Of all but the strays."""
    without_geometry: Rows = field(default_factory=Rows)
    strays: Rows = field(default_factory=Rows)
    """The few that lie far from the rest, and outside any extent that they were held to."""
    outside: int = 0
    """How many others leave that extent."""


def scan(data: LayerData, layer: Layer, progress: Progress, extent: Extent | None = None) -> Shapes:
    found, names = Shapes(), list[RowName]()
    facts, boxes = found.facts, [found.boxes]
    for batch in data.batches():
        for system, at in batch.crss.items():
            facts.crss.setdefault(system, batch.row(at))
        wkb = np.array(batch.shapes, dtype=object)
        is_kept = np.ones(len(wkb), dtype=bool)
        if layer.skips_other_geometries:
            is_kept = stored_shapes.are_of_kind(wkb, layer.kind)
        facts.rows += int(is_kept.sum())
        wkb[~is_kept] = None
        if (system := facts.crs(data.stored)) and crs.is_known(system):
            shapes = stored_shapes.shapes(wkb, system, facts, batch.row, validate=True)
            found.without_geometry.add(is_kept & shapely.is_missing(shapes), batch.row)
            with np.errstate(all="ignore"):
                boxes.append(_boxes(shapes, system))
            names.append(batch.row)
        if facts.rows >= BATCH_ROWS:
            progress(f"  {checks.rows(facts.rows)}")
    every = np.concatenate(boxes)
    located, is_stray = ~np.isnan(every[:, 0]), coverage.strays(every)
    leaves = located & (coverage.outside(extent, every) if extent else True)
    found.strays.add(is_stray & leaves, lambda at: names[at // BATCH_ROWS](at % BATCH_ROWS))
    found.strays.values = every[is_stray & leaves, :2][:3].round(3).tolist()
    found.outside = int((leaves & ~is_stray).sum())
    found.boxes = every[located & ~(is_stray & leaves)]
    return found


def _boxes(shapes: Array, system: Crs) -> Floats:
    """As `coverage.boxes` gives them."""
    step = _EDGE_M / crs.unit_metres(system)
    if (long := shapely.length(shapes) > step).any():
        # Dividing the edges of an invalid polygon would drop parts of it.
        shapes[long] = shapely.segmentize(shapely.make_valid(shapes[long]), step)
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    lonlat = crs.transform(xy, system, LONLAT)
    on_earth = np.isfinite(lonlat).all(axis=1)
    found = coverage.boxes(lonlat[on_earth], owners[on_earth], len(shapes))
    if not crs.is_geographic(system):
        for pole in (-90.0, 90.0):
            x, y = crs.transform(np.array([[0, pole]]), LONLAT, system)[0]
            around = (shapely.area(shapes) > 0) & shapely.contains_xy(shapes, x, y)
            found[around, :3] = np.minimum(found[around, :3], [-180, pole, 0])
            found[around, 3:] = np.maximum(found[around, 3:], [180, pole, 360])
    return found
