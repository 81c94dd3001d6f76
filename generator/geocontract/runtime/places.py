"""Shapes on their way to a service, and the places that come back as refs."""

import json
from typing import Any, cast

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from geocontract.backends import centroids
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.contract import refs, units, wording
from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Units
from geocontract.declarations import references
from geocontract.geo import antimeridian
from geocontract.operations import geometries
from geocontract.query import precision
from geocontract.query.selections import Shape, Target
from geocontract.runtime.results import Results
from geocontract.validation import geometry
from geocontract.validation.verdict import Verdict

# A contour that is traced on a grid often touches itself. Mending that moves next to no ground.
_MENDED_SHARE = 0.01
_KINDS = ("Point", "LineString", "Polygon")


class NotAPlace(Exception):
    """Its message follows the path of the value."""


def facts(target: Target, session: Any) -> dict[str, Any]:
    """What placeholders can take of a geometry or a region. A `Shape` needs no session."""
    parts = list(filter(None, geometries.shapes(target, session)))
    whole = shapely.orient_polygons(shapely.union_all(parts) if parts[1:] else parts[0])
    west, south, east, north = shapely.bounds(whole).tolist()
    starts, _, ends, _ = shapely.bounds(shapely.get_parts(whole)).T
    # Across the antimeridian, west passes east.
    if east - west > 180 and (starts * ends > 0).all():
        west, east = float(starts[starts > 0].min()), float(ends[ends < 0].max())
    geojson = json.loads(shapely.to_geojson(whole))
    return _centroid(target, session) | {"geojson": geojson, "bbox": (west, south, east, north)}


def stored(
    value: Any, expected: Parameter, name: str, results: Results, verdict: Verdict
) -> dict[str, Any]:
    """Store a GeoJSON geometry, and give what a model may see of it. `verdict` gets the notes."""
    shape, surface = _valid(_read(value), verdict), results.surface
    if shape.geom_type not in (kinds := expected.members["geometry"].enum):
        raise NotAPlace(f"is a {shape.geom_type}, and not a {wording.choices(kinds)}")
    plain = json.loads(shapely.to_geojson(shape)) | {"epsg": LONLAT}
    geometry.check(plain, "place", (LONLAT,), references.expected_areas(surface), verdict)
    if verdict.errors:
        raise NotAPlace(f"is refused. {verdict.errors[0]['message'].partition('. ')[0]}")
    place = Shape(plain, name)
    seen = {"ref": refs.to_result(results.save(place)), "geometry": shape.geom_type}
    return seen | _centroid(place, None) | _size(shape, surface.units)


def _centroid(target: Target, session: Any) -> dict[str, Any]:
    lon, lat = (round(n, precision.DEGREE_DIGITS) for n in centroids.centroid(target, session))
    return {"longitude": lon, "latitude": lat}


def _size(shape: BaseGeometry, own: Units) -> dict[str, float]:
    if not shape.length:
        return {}
    measures = GeodesicShapes.of(np.array([shape]), LONLAT).measures
    if shape.area:
        name, unit, metres = own.area_name, units.SQUARE_METRES[own.area], measures("polygon")
    else:
        name, unit, metres = own.length_name, own.metres, measures("line")
    return {name: round(float(metres[0]) / unit, precision.digits(unit))}


def _read(value: Any) -> BaseGeometry:
    if isinstance(value, dict) and value.get("type") == "Feature":
        value = value.get("geometry")
    if not isinstance(value, dict) or str(value.get("type")).removeprefix("Multi") not in _KINDS:
        raise NotAPlace("is not a GeoJSON point, line or polygon")
    try:
        plain = {"type": value["type"], "coordinates": _positions(value.get("coordinates"))}
        shape: Any = shapely.from_geojson(json.dumps(plain, allow_nan=False))
    except (ValueError, TypeError, shapely.errors.GEOSException) as error:
        why = "a ring is open" if "closed" in str(error) else "its coordinates are malformed"
        raise NotAPlace(f"is an invalid {value['type']}, as {why}") from None
    if shape.is_empty:
        raise NotAPlace(f"is an empty {shape.geom_type}")
    is_off_map = (np.abs(shapely.get_coordinates(shape)) > [360, 90]).any()
    if is_off_map or value.get("epsg", LONLAT) != LONLAT:
        raise NotAPlace("is not in degrees of longitude and latitude")
    return cast(BaseGeometry, antimeridian.cut(shape))


def _positions(node: Any) -> Any:
    """Without heights, and with numbers that came as text."""
    if not isinstance(node, list):
        raise TypeError
    if node and not isinstance(node[0], list):
        return [float(str(number)) for number in node[:2]]
    return list(map(_positions, node))


def _valid(shape: BaseGeometry, verdict: Verdict) -> BaseGeometry:
    if shape.is_valid:
        return shape
    # A route that ends where it starts comes as a line of no length, and becomes a point.
    is_still = shapely.get_dimensions(shape) == 1 and not shape.length
    mended: BaseGeometry = shapely.make_valid(shape, method="structure", keep_collapsed=is_still)
    fault = str(shapely.is_valid_reason(shape)).partition("[")[0].lower()
    if mended.is_empty or abs(mended.area - shape.area) > _MENDED_SHARE * mended.area:
        raise NotAPlace(f"is an invalid {shape.geom_type} ({fault})")
    verdict.note("mended_place", f"It had a small flaw ({fault}), which is mended.")
    return mended
