"""Checks on an inline geometry whose structure is already known to be right."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, Area, Extent, Layer
from geocontract.contract.parameters import BBOX_SIDES, nesting
from geocontract.errors import RejectionCode
from geocontract.geo import crs, extents
from geocontract.geo.crs import Floats
from geocontract.validation import checker
from geocontract.validation.arguments import carries
from geocontract.validation.verdict import Verdict

FAR_M = 100_000


class _Misreading(NamedTuple):
    near: Area | Layer
    code: RejectionCode
    message: str


def check(
    geometry: dict[str, Any],
    path: str,
    frames: tuple[int, ...],
    areas: Sequence[Area | Layer],
    verdict: Verdict,
) -> None:
    """Reject a misread or invalid geometry, and note one that lies outside all the `areas`."""
    paths = _paths(geometry)
    xy, epsg = np.concatenate(paths), int(geometry["epsg"])
    box = _box(xy, epsg)
    if misread := _placed(xy, epsg, box, frames, areas, verdict):
        verdict.reject(path, misread.code, misread.message)
    elif problem := _invalidity(geometry, paths, epsg) if box else _impossible(epsg):
        verdict.reject(path, "invalid_geometry", problem)


def reconsider(
    geometry: dict[str, Any], path: str, frames: tuple[int, ...], near: Layer, verdict: Verdict
) -> None:
    """An open triangle is too short for the schema, yet a misreading outranks an open ring."""
    # Only the first error among coordinates is recorded, so the rest must be looked at here.
    if _is_positions(geometry["coordinates"], nesting(geometry["type"])):
        xy, epsg, closer = np.concatenate(_paths(geometry)), int(geometry["epsg"]), Verdict()
        if misread := _placed(xy, epsg, _box(xy, epsg), frames, [near], closer):
            closer.reject(path, misread.code, misread.message)
            verdict.refine(path, closer)


def _is_positions(value: Any, depth: int) -> bool:
    if not isinstance(value, list) or not value:
        return False
    if depth:
        return all(_is_positions(item, depth - 1) for item in value)
    return len(value) > 1 and all(type(n) in (int, float) and carries(n) for n in value)


def note_if_outside(geometry: dict[str, Any], near: Layer, verdict: Verdict) -> None:
    box = _box(np.concatenate(_paths(geometry)), geometry["epsg"])
    if box and extents.gap_m(box, near.extent) > 0:
        _note_outside(near, None, verdict)


def check_bbox(
    sides: dict[str, float], path: str, frames: tuple[int, ...], areas: list[Area], verdict: Verdict
) -> None:
    """`sides` has four numbers. If any is out of range, a misreading is the better error."""
    west, south, east, north = (sides[side] for side in BBOX_SIDES)
    xy, closer = np.array([(west, south), (east, north)], dtype=float), Verdict()
    possible = all(abs(sides[side]) <= most for side, most in BBOX_SIDES.items())
    box = (west, min(south, north), east, max(south, north)) if possible else None
    if misread := _placed(xy, LONLAT, box, frames, areas, verdict):
        cause = "with its axes swapped" if misread.code == "swapped_axes" else "in another CRS"
        advice = "Give longitudes as west and east, and latitudes as south and north, in degrees."
        message = f"This box lies in {misread.near.name} only {cause}. {advice}"
        closer.reject(path, misread.code, message)
        verdict.refine(path, closer)
    elif possible and (problem := checker.box_problem(sides)):
        verdict.reject(path, "invalid_geometry", problem)


def check_measurable(geometry: dict[str, Any], path: str, verdict: Verdict) -> None:
    """Distances read a line's edges as geodesics, and none joins two opposite points."""
    if not geometry["type"].endswith("LineString"):
        return
    for xy in _paths(geometry):
        lonlat = crs.transform(xy, int(geometry["epsg"]), LONLAT)
        turn = np.abs(np.diff(lonlat[:, 0]))
        off_pole = np.abs(lonlat[1:, 1]) < 90
        wraps = crs.is_geographic(int(geometry["epsg"])) and ((turn >= 180) & off_pole).any()
        vectors = crs.unit_vectors(lonlat)
        antipodal = ((vectors[1:] * vectors[:-1]).sum(axis=1) < -0.9999).any()
        if wraps or antipodal:
            message = (
                "An edge of this line goes half way round the globe, so distances from it are "
                "ambiguous. Add a position in between."
            )
            verdict.reject(path, "invalid_geometry", message)
            return


def _paths(geometry: dict[str, Any]) -> list[Floats]:
    """Each line or ring as an array of x and y."""
    # A position may have a height, which is not used.
    axes = (list(zip(*path, strict=False))[:2] for path in checker.paths(geometry))
    return [np.array(xs_and_ys, dtype=float).T for xs_and_ys in axes]


def _box(xy: Floats, epsg: int) -> Extent | None:
    lonlat = crs.locate(xy, epsg)
    if lonlat is None:
        return None
    (west, south), (east, north) = lonlat.min(axis=0).tolist(), lonlat.max(axis=0).tolist()
    return west, south, east, north


def _placed(
    xy: Floats,
    epsg: int,
    box: Extent | None,
    frames: tuple[int, ...],
    areas: Sequence[Area | Layer],
    verdict: Verdict,
) -> _Misreading | None:
    """The misreading to reject, if there is one. Other positions outside the areas get a note."""
    if not areas:
        return None
    gaps = [extents.gap_m(box, area.extent) if box else np.inf for area in areas]
    gap, near, misread = min(gaps), areas[gaps.index(min(gaps))], None
    if gap > FAR_M:
        misread = next(filter(None, (_misreading(xy, epsg, frames, area) for area in areas)), None)
        near = misread.near if misread else near
    if misread and (box is None or extents.width(near.extent) <= 180):
        return misread
    if box and gap > 0:
        _note_outside(near, misread, verdict)
    return None


def _misreading(
    xy: Floats, epsg: int, frames: tuple[int, ...], near: Area | Layer
) -> _Misreading | None:
    def lands(positions: Floats, code: int) -> bool:
        box = _box(positions, code)
        return box is not None and extents.gap_m(box, near.extent) == 0

    if lands(xy[:, ::-1], epsg):
        order = "longitude, latitude" if crs.is_geographic(epsg) else "easting, northing"
        problem = f"These positions lie in {near.name} only with their axes swapped."
        return _Misreading(near, "swapped_axes", f"{problem} Give each as [{order}].")
    # Whoever gives a possible position in lon/lat has named the CRS that it is in.
    if epsg == LONLAT and _box(xy, epsg):
        return None
    if others := [code for code in frames if code != epsg and lands(xy, code)]:
        message = (
            f"In EPSG:{epsg} these positions are nowhere near {near.name}, but they lie there "
            f"in {wording.listing(f'EPSG:{code}' for code in others)}. "
            "Set epsg to the CRS that the coordinates are in."
        )
        return _Misreading(near, "wrong_frame", message)
    return None


def _note_outside(near: Area | Layer, misread: _Misreading | None, verdict: Verdict) -> None:
    extent = ", ".join(map(wording.number, near.extent))
    message = f"The region lies outside {near.name} (west, south, east, north: {extent})."
    verdict.note("outside_extent", f"{message} {misread.message}" if misread else message)


def _impossible(epsg: int) -> str:
    if crs.is_geographic(epsg):
        return checker.MESSAGES["impossible"].format(epsg=epsg)
    return (
        f"EPSG:{epsg} cannot hold one of these positions. Give [easting, northing] "
        f"in its unit, the {crs.unit_name(epsg)}."
    )


def _invalidity(geometry: dict[str, Any], paths: list[Floats], epsg: int) -> str | None:
    kind = geometry["type"]
    problem = checker.shape_problem(geometry, crs.is_geographic(epsg))
    if problem or kind.endswith("Point"):
        return problem
    import shapely  # Slow to load, and a call that holds only points never needs it.

    if kind.endswith("Polygon"):
        rings = iter(paths)
        sizes = map(len, geometry["coordinates"]) if kind == "MultiPolygon" else [len(paths)]
        parts = [shapely.Polygon(next(rings), [next(rings) for _ in range(n - 1)]) for n in sizes]
        reason = shapely.is_valid_reason(shapely.multipolygons(parts))
    else:
        reason = shapely.is_valid_reason(shapely.MultiLineString(paths))
    if reason == "Valid Geometry":
        return None
    return (
        f"Not a valid shape: {reason}. A line needs two distinct positions, a ring may not cross "
        "itself, holes lie inside their shell, and parts may not overlap."
    )
