"""Reads every shape of a layer, to learn what no header can be trusted for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from geocontract.backends import meshes
from geocontract.catalog import coverage
from geocontract.catalog.coverage import Coverage
from geocontract.catalog.holdings import BATCH_ROWS, Batch, Holding, Progress, Unusable
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, Extent, LayerKind
from geocontract.geo import crs

_KINDS: tuple[LayerKind, ...] = ("point", "line", "polygon")
# Along an edge this short, the positions between the ends cannot stray from an extent.
_EDGE_M = 50_000


@dataclass
class Shapes:
    declared_epsg: int | None
    declared_kind: LayerKind | None
    declared_frame: str | None
    rows: int = 0
    frames: dict[int | None, str] = field(default_factory=dict)
    """Each frame, and the first row that is in it."""
    kinds: Counter[LayerKind] = field(default_factory=Counter)
    first_of_kind: dict[LayerKind, str] = field(default_factory=dict)
    coverage: Coverage = field(default_factory=Coverage)
    strays: int = 0
    """Shapes that leave the extent that they were held to."""
    impossible: int = 0
    """Shapes with a position that their frame cannot hold."""
    first_impossible: str = ""
    invalid: int = 0
    first_fault: str = ""

    @property
    def epsg(self) -> int | None:
        return self._code if self._code and crs.is_known(self._code) else None

    @property
    def _code(self) -> int | None:
        return None if len(self.frames) > 1 else next(iter(self.frames), self.declared_epsg)

    @property
    def kind(self) -> LayerKind | None:
        return None if len(self.kinds) > 1 else next(iter(self.kinds), self.declared_kind)

    def obstacles(self) -> Iterator[tuple[str, str, str]]:
        """What no spec can make usable: the key that it bears on, the rule and the message."""
        if len(self.frames) > 1:
            names = sorted(
                f"{f'EPSG:{epsg}' if epsg else 'none'} in {row}"
                for epsg, row in self.frames.items()
            )
            problem = f"its rows are in different frames ({wording.listing(names, 'and')})"
            yield "epsg", "mixed-frames", f"{problem}; move them into one with ST_Transform"
        elif self.epsg is None:
            problem = "the data has no frame with a known EPSG code"
            cure = "assign its true one, with ogr2ogr -a_srs or UpdateGeometrySRID"
            if frame := self.declared_frame or (self._code and f"SRID {self._code}"):
                problem += f" (it is in {frame})"
                cure = "reproject it to one, with ogr2ogr -t_srs EPSG:4326 or ST_Transform"
            yield "epsg", "no-frame", f"{problem}; {cure}"
        elif self.impossible:
            problem = f"positions that EPSG:{self.epsg} cannot hold are in {rows(self.impossible)}"
            problem += f" (first {self.first_impossible})"
            cure = "assign the data its true frame, or correct those rows"
            yield "epsg", "impossible-position", f"{problem}; {cure}"
        if len(self.kinds) > 1:
            mixture = wording.listing((f"{kind}s" for kind in _KINDS if kind in self.kinds), "and")
            rarest, count = self.kinds.most_common()[-1]
            where = f"{rarest}s are in {rows(count)}, first in {self.first_of_kind[rarest]}"
            cure = "correct those rows, or make a layer of each kind"
            yield "geometry", "mixed-geometry", f"it mixes {mixture} ({where}); {cure}"


def rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def survey(holding: Holding, progress: Progress, extent: Extent | None = None) -> Shapes:
    found = Shapes(holding.stored.epsg, holding.stored.kind, holding.stored.frame)
    for batch in holding.batches():
        found.rows += len(batch.shapes)
        for epsg, at in batch.frames.items():
            found.frames.setdefault(epsg, batch.row(at))
        with np.errstate(all="ignore"):
            shapes = _checked(batch, found)
            if found.epsg:
                _locate(shapes, batch, found.epsg, extent, found)
        if found.rows >= BATCH_ROWS:
            progress(f"  {rows(found.rows)}")
    return found


def _checked(batch: Batch, found: Shapes) -> Any:
    """Each row's shape or None, once their kinds and their faults are counted."""
    stored = np.array(batch.shapes, dtype=object)
    present = stored.astype(bool)
    shapes = shapely.from_wkb(stored, on_invalid="ignore")
    malformed = present & shapely.is_missing(shapes)
    for at in np.flatnonzero(malformed).tolist():
        if meshes.is_one(stored[at]):
            raise Unusable(f"{meshes.PROBLEM} (see {batch.row(at)})")
    faulty = np.flatnonzero(present & ~shapely.is_valid(shapes))
    found.invalid += len(faulty)
    if len(faulty) and not found.first_fault:
        reason = shapely.is_valid_reason(shapes[faulty[0]]) or "an open ring, or too few positions"
        found.first_fault = f"{reason.replace('[', ' at [')}, in {batch.row(int(faulty[0]))}"
    shapes[malformed] = shapely.from_wkb(stored[malformed], on_invalid="fix")
    shapes[shapely.is_empty(shapes)] = None
    dimensions = shapely.get_dimensions(shapes)
    for dimension, kind in enumerate(_KINDS):
        if len(these := np.flatnonzero(dimensions == dimension)):
            found.kinds[kind] += len(these)
            found.first_of_kind.setdefault(kind, batch.row(int(these[0])))
    return shapes


def _locate(shapes: Any, batch: Batch, epsg: int, extent: Extent | None, found: Shapes) -> None:
    lonlat, owners = _positions(shapes, epsg)
    limit = np.array(crs.WORLD_AND_ROUNDING)
    beyond = np.flatnonzero(~(np.abs(lonlat) <= limit).all(axis=1))
    if len(beyond) and not found.impossible:
        x, y = shapely.get_coordinates(shapes)[beyond[0]]
        found.first_impossible = f"[{x:.10g}, {y:.10g}] in {batch.row(int(owners[beyond[0]]))}"
    found.impossible += len(np.unique(owners[beyond]))
    if found.impossible:
        return
    step = _EDGE_M / crs.unit_metres(epsg)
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
    if not crs.is_geographic(epsg):
        for pole in (-90.0, 90.0):
            x, y = crs.transform(np.array([[0, pole]]), LONLAT, epsg)[0]
            if shapely.contains_xy(shapes[shapely.area(shapes) > 0], x, y).any():
                found.coverage |= Coverage.of(np.array([[lon, pole] for lon in range(-180, 181)]))


def _positions(shapes: Any, epsg: int) -> tuple[Any, Any]:
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    return crs.transform(xy, epsg, LONLAT), owners
