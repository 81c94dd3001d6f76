"""Features as GeoJSON (RFC 7946)."""

import json
from typing import Any

import shapely
from shapely import Geometry

from geocontract.geo import crs

Feature = tuple[dict[str, Any], Geometry | None]
"""Its properties, `ref` among them, and its shape in lon/lat, cut at the antimeridian."""


def collection(rows: list[Feature], simplify_m: float = 0) -> dict[str, Any]:
    features = [
        {"type": "Feature", "properties": properties, "geometry": _geometry(shape, simplify_m)}
        for properties, shape in rows
    ]
    return {"type": "FeatureCollection", "features": features}


def _geometry(shape: Geometry | None, simplify_m: float) -> Any:
    if shape is None or shapely.is_empty(shape):
        return None
    flat = shapely.force_2d(shape)
    if simplify_m:
        flat = shapely.simplify(flat, simplify_m / crs.METRES_PER_DEGREE)
    return json.loads(shapely.to_geojson(shapely.orient_polygons(flat)))
