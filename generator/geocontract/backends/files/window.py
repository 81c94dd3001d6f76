"""Answers a first question about a large GeoPackage of points from the file's own index.

A command that asks once then never waits for the whole layer. A second question loads it.
"""

from pathlib import Path

import numpy as np

from geocontract.backends import stored_shapes
from geocontract.backends.checks import Facts
from geocontract.backends.deadline import Deadline
from geocontract.backends.files import reader
from geocontract.backends.files.formats import gdal, geopackage, registry
from geocontract.backends.files.loaded import LoadedLayer
from geocontract.backends.files.session import FileSession
from geocontract.backends.files.table import Table
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.geodesic_geometry import search_boxes
from geocontract.backends.geometry.operand import Operand
from geocontract.contract.layers import LONLAT, Layer
from geocontract.geo import crs, crs_bounds
from geocontract.query.queries import Find, Page, Query
from geocontract.query.selections import Shape

LARGE = 50_000


def read(data: Path, layer: Layer, query: Query, deadline: Deadline) -> Table | None:
    """The part of the layer that settles `query`, or None if only the whole will do."""
    if not (isinstance(query, Find) and query.by_distance and layer.geometry == "point"):
        return None
    relation = query.selection.relation
    if not (relation and isinstance(relation.target, Shape)) or query.selection.among:
        return None
    path = registry.locate(data, layer)
    if (
        path.suffix.lower() != ".gpkg"
        or layer.skips_other_geometries
        or layer.joins
        or layer.skip_rows
    ):
        return None
    request = reader.request_for(path, layer)
    if not geopackage.is_plain(request):
        return None
    info = gdal.info(request)
    if not request.geometry or info["features"] < LARGE or not _is_on_earth(info, layer):
        return None
    radius_m = relation.radius_m or 0.0
    if relation.count is not None:
        radius_m = 3 * joins.likely_radius_m(
            np.array(layer.extent), info["features"], relation.count
        )
    boxes = search_boxes(Operand.of_shape(relation.target).geodesic.boxes, radius_m)[1]
    trusted = np.array(crs_bounds.of(layer.crs))
    if len(boxes) > 1 or (boxes[0, :2] < trusted[:2]).any() or (boxes[0, 2:] > trusted[2:]).any():
        return None
    box = np.array(crs.transformer(LONLAT, layer.crs).transform_bounds(*boxes[0]))
    margin = 0.01 * (box[2:] - box[:2]).max()
    files = reader.read(data, layer, box=tuple((box + margin * np.array([-1, -1, 1, 1])).tolist()))
    # A value that cannot be read fails a filter or a sort, wherever its row lies.
    is_typed = all(
        (column := files.stored.column(field.column)) and column.type == field.type
        for field in layer.fields.values()
        if field.column
    )
    if not is_typed and (query.selection.where or query.order_by):
        return None
    table = LoadedLayer(files).table
    if relation.count is not None:
        last = Find(query.selection, Page(1, relation.count - 1))
        found = FileSession(lambda _: table, deadline).features(last).distances_m
        if not found or found[0] > radius_m:
            return None
    table.shapeless = geopackage.shapeless(request, info["geometry_name"])
    return table


def _is_on_earth(info: dict[str, tuple[float, ...]], layer: Layer) -> bool:
    """Whether the file's own bounds rule out a position that is impossible, or past 180."""
    corners = np.array(info["total_bounds"] or (np.nan,) * 4).reshape(2, 2)
    return bool((stored_shapes.points(corners.copy(), layer.crs, Facts(), str) == corners).all())
