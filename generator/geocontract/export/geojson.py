"""The matches as a GeoJSON file (RFC 7946)."""

import json
from pathlib import Path
from typing import Any

import shapely
from shapely import Geometry

from geocontract.export import antimeridian, saving
from geocontract.export.matches import Matches


def write(matches: Matches, path: Path) -> None:
    """No region or link is written, so that a GIS opens the file as one layer."""
    rows = matches.both_sides if matches.written_instead is None else matches.written_instead
    features = [
        {"type": "Feature", "properties": properties, "geometry": _geometry(shape)}
        for properties, shape in rows
    ]
    collection = {"type": "FeatureCollection", "features": features}
    saving.replace(
        path, f"{json.dumps(collection, ensure_ascii=False, allow_nan=False)}\n".encode()
    )


def _geometry(shape: Geometry | None) -> Any:
    if shape is None or shapely.is_empty(shape):
        return None
    flat = antimeridian.cut(shapely.force_2d(shape))
    return json.loads(shapely.to_geojson(shapely.orient_polygons(flat)))
