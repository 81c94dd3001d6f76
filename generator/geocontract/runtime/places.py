"""Shapes on their way to a service, and the places that come back as refs."""

import json
import re
from typing import Any

import numpy as np
import shapely

from geocontract.backends import centroids
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.contract import refs, units
from geocontract.contract.layers import LONLAT
from geocontract.contract.parameters import Parameter
from geocontract.declarations import references
from geocontract.export import antimeridian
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
    parts = [antimeridian.cut(each) for each in geometries.shapes(target, session) if each]
    whole = shapely.orient_polygons(shapely.union_all(parts) if parts[1:] else parts[0])
    geojson = json.loads(shapely.to_geojson(whole))
    return _centroid(target, session) | {"geojson": geojson, "bbox": whole.bounds}


def stored(
    value: Any, expected: Parameter, name: str, results: Results, verdict: Verdict
) -> dict[str, Any]:
    """Store a GeoJSON geometry, and give what a model may see of it. `verdict` gets the notes."""
    shape, surface = _valid(_read(value), verdict), results.surface
    if shape.geom_type not in (kinds := expected.members["geometry"].enum):
        raise NotAPlace(f"is a {shape.geom_type}, and not a {' or '.join(map(str, kinds))}")
    plain = json.loads(shapely.to_geojson(shape)) | {"epsg": LONLAT}
    near = geometry.area_meant(plain, (LONLAT,), references.expected_areas(surface))
    geometry.check(plain, "place", (LONLAT,), near, verdict)
    if verdict.errors:
        raise NotAPlace("has its axes swapped, and a position is [longitude, latitude]")
    place = Shape(plain, name)
    seen = {"ref": refs.to_result(results.save(place)), "geometry": shape.geom_type}
    seen |= _centroid(place, None)
    if dimensions := shapely.get_dimensions(shape):
        own, is_line = surface.units, dimensions == 1
        size = own.metres if is_line else units.SQUARE_METRES[own.area]
        (metres,) = GeodesicShapes.of(np.array([shape]), LONLAT).measures(
            "line" if is_line else "polygon"
        )
        key = own.length_name if is_line else own.area_name
        seen[key] = round(float(metres) / size, precision.digits(size))
    return seen


def _centroid(target: Target, session: Any) -> dict[str, Any]:
    lon, lat = (round(n, precision.DEGREE_DIGITS) for n in centroids.centroid(target, session))
    return {"longitude": lon, "latitude": lat}


def _read(value: Any) -> shapely.Geometry:
    if isinstance(value, dict) and value.get("type") == "Feature":
        value = value.get("geometry")
    if not isinstance(value, dict) or str(value.get("type")).removeprefix("Multi") not in _KINDS:
        raise NotAPlace("is not a GeoJSON point, line or polygon")
    if value.get("epsg", LONLAT) != LONLAT or not re.search(
        "CRS84|4326", str(value.get("crs") or LONLAT)
    ):
        raise NotAPlace("names a CRS other than longitude and latitude")
    try:
        plain = {"type": value["type"], "coordinates": _positions(value.get("coordinates"))}
        shape: shapely.Geometry = shapely.from_geojson(json.dumps(plain, allow_nan=False))
    except (ValueError, TypeError, shapely.errors.GEOSException) as error:
        why = "a ring is open" if "closed" in str(error) else "its coordinates are malformed"
        raise NotAPlace(f"is an invalid {value['type']}, as {why}") from None
    if shape.is_empty:
        raise NotAPlace(f"is an empty {shape.geom_type}")
    if (np.abs(shapely.get_coordinates(shape)) > [180, 90]).any():
        raise NotAPlace("is not in degrees of longitude and latitude")
    return shape


def _positions(node: Any) -> Any:
    """Without heights, and with numbers that came as text."""
    if node and not isinstance(node[0], list):
        return [float(number) for number in node[:2]] if isinstance(node, list) else float("nan")
    return [_positions(part) for part in node]


def _valid(shape: shapely.Geometry, verdict: Verdict) -> shapely.Geometry:
    shape = antimeridian.cut(shape)
    if shape.is_valid:
        return shape
    # A route that ends where it starts comes as a line of no length, and becomes a point.
    is_line = shapely.get_dimensions(shape) == 1 and not shape.length
    mended: shapely.Geometry = shapely.make_valid(shape, method="structure", keep_collapsed=is_line)
    fault = str(shapely.is_valid_reason(shape)).partition("[")[0].lower()
    if mended.is_empty or abs(mended.area - shape.area) > _MENDED_SHARE * mended.area:
        raise NotAPlace(f"is an invalid {shape.geom_type} ({fault})")
    verdict.note("mended_place", f"It had a small flaw ({fault}), which is mended.")
    return mended
