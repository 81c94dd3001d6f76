"""Reads every shape of a layer, to learn what no header can be trusted for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from geocontract import frames, wording
from geocontract.catalog import coverage
from geocontract.catalog.coverage import Coverage
from geocontract.catalog.holdings import BATCH_ROWS, Holding, Progress
from geocontract.surface import LONLAT, Extent, LayerKind

_KINDS: tuple[LayerKind, ...] = ("point", "line", "polygon")
# Along an edge this short, the positions between the ends cannot stray from an extent.
_EDGE_M = 50_000


@dataclass
class Shapes:
    declared_epsg: int | None
    declared_kind: LayerKind | None
    rows: int = 0
    frames: set[int | None] = field(default_factory=set)
    kinds: Counter[LayerKind] = field(default_factory=Counter)
    coverage: Coverage = field(default_factory=Coverage)
    strays: int = 0
    """Shapes that leave the extent that they were held to."""
    impossible: int = 0
    """Shapes with a position that their frame cannot hold."""
    invalid: int = 0
    first_fault: str = ""

    @property
    def epsg(self) -> int | None:
        found = self.frames or {self.declared_epsg}
        epsg = next(iter(found)) if len(found) == 1 else None
        return epsg if epsg and frames.is_known(epsg) else None

    @property
    def kind(self) -> LayerKind | None:
        return None if len(self.kinds) > 1 else next(iter(self.kinds), self.declared_kind)

    def obstacles(self) -> Iterator[tuple[str, str, str]]:
        """What no spec can make usable: the key that it bears on, the rule and the message."""
        if len(self.frames) > 1:
            names = sorted(f"EPSG:{epsg}" if epsg else "none" for epsg in self.frames)
            problem = f"its rows are in different frames ({wording.listing(names, 'and')})"
            yield "epsg", "mixed-frames", f"{problem}; move them into one with ST_Transform"
        elif self.epsg is None:
            problem = "the data has no frame with a known EPSG code"
            cure = "assign or reproject to one, with ogr2ogr or UpdateGeometrySRID"
            yield "epsg", "no-frame", f"{problem}; {cure}"
        elif self.impossible:
            problem = f"positions that EPSG:{self.epsg} cannot hold are in {rows(self.impossible)}"
            cure = "assign the data its true frame, or correct those rows"
            yield "epsg", "impossible-position", f"{problem}; {cure}"
        if len(self.kinds) > 1:
            mixture = wording.listing((f"{kind}s" for kind in _KINDS if kind in self.kinds), "and")
            yield "geometry", "mixed-geometry", f"it mixes {mixture}; make a layer of each"


def rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def survey(holding: Holding, progress: Progress, extent: Extent | None = None) -> Shapes:
    found = Shapes(holding.stored.epsg, holding.stored.kind)
    for batch in holding.batches():
        found.rows += len(batch.shapes)
        found.frames |= batch.frames
        stored = np.array([wkb for wkb in batch.shapes if wkb is not None], dtype=object)
        with np.errstate(all="ignore"):
            shapes = _checked(stored, found)
            if found.epsg:
                _locate(shapes, found.epsg, extent, found)
        if found.rows >= BATCH_ROWS:
            progress(f"  {rows(found.rows)}")
    return found


def _checked(stored: Any, found: Shapes) -> Any:
    """The shapes that are not empty, once their kinds and their faults are counted."""
    shapes = shapely.from_wkb(stored, on_invalid="ignore")
    malformed = shapely.is_missing(shapes)
    faulty = np.flatnonzero(~shapely.is_valid(shapes))
    found.invalid += len(faulty)
    if len(faulty) and not found.first_fault:
        reason = shapely.is_valid_reason(shapes[faulty[0]]) or "an open ring, or too few positions"
        found.first_fault = reason.replace("[", " at [")
    shapes[malformed] = shapely.from_wkb(stored[malformed], on_invalid="fix")
    shapes = shapes[shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)]
    found.kinds.update(_KINDS[dimension] for dimension in shapely.get_dimensions(shapes).tolist())
    return shapes


def _locate(shapes: Any, epsg: int, extent: Extent | None, found: Shapes) -> None:
    lonlat, owners = _positions(shapes, epsg)
    limit = np.array(frames.WORLD_AND_ROUNDING)
    impossible = np.unique(owners[~(np.abs(lonlat) <= limit).all(axis=1)])
    found.impossible += len(impossible)
    if found.impossible:
        return
    step = _EDGE_M / frames.unit_metres(epsg)
    # A shape longer than any on Earth would take all memory to divide.
    long = (shapely.length(shapes) > step) & (shapely.length(shapes) < step * 1e5)
    if long.any():
        # Dividing the edges of an invalid polygon would drop parts of it.
        shapes[long] = shapely.segmentize(shapely.make_valid(shapes[long]), step)
        lonlat, owners = _positions(shapes, epsg)
        on_earth = np.isfinite(lonlat).all(axis=1)
        lonlat, owners = lonlat[on_earth], owners[on_earth]
    found.coverage |= Coverage.of(lonlat)
    if extent:
        found.strays += len(np.unique(owners[coverage.outside(extent, lonlat)]))
    if not frames.is_geographic(epsg):
        for pole in (-90.0, 90.0):
            x, y = frames.transform(np.array([[0, pole]]), LONLAT, epsg)[0]
            if shapely.contains_xy(shapes[shapely.area(shapes) > 0], x, y).any():
                found.coverage |= Coverage.of(np.array([[lon, pole] for lon in range(-180, 181)]))


def _positions(shapes: Any, epsg: int) -> tuple[Any, Any]:
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    return frames.transform(xy, epsg, LONLAT), owners
