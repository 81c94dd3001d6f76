"""Features as GeoJSON (RFC 7946)."""

import json
from typing import Any

import numpy as np
import shapely
from shapely import Geometry

from geocontract.geo import crs

Feature = tuple[dict[str, Any], Geometry | None]
"""Its properties, `ref` among them, and its shape in lon/lat, cut at the antimeridian."""


def collection(rows: list[Feature], simplify_m: float = 0) -> dict[str, Any]:
    shapes = shapely.force_2d(np.array([shape or None for _, shape in rows], dtype=object))
    if simplify_m:
        shapes = shapely.simplify(shapes, simplify_m / crs.METRES_PER_DEGREE)
    texts = shapely.to_geojson(shapely.orient_polygons(shapes))
    features = [
        {"type": "Feature", "properties": properties, "geometry": text and json.loads(text)}
        for (properties, _), text in zip(rows, texts, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}
