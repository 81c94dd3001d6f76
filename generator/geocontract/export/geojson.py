"""The matches as a GeoJSON file (RFC 7946)."""

import json
from pathlib import Path
from typing import Any

import shapely
from shapely import Geometry

from geocontract.export import saving
from geocontract.export.matches import Feature, Matches
from geocontract.geo import crs


def write(matches: Matches, path: Path) -> None:
    """No region or link is written, so that a GIS opens the file as one layer."""
    text = json.dumps(collection(matches.both_sides), ensure_ascii=False, allow_nan=False)
    saving.replace(path, f"{text}\n".encode())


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
