"""Answers a first question about a large GeoPackage of points from the file's own index.

A command that asks once then never waits for the whole layer. A second question loads it.
"""

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.files import joins, reader
from geocontract.backends.files.geodesic_geometry import search_boxes
from geocontract.backends.files.operand import Operand
from geocontract.backends.files.session import FileSession
from geocontract.backends.files.table import Table
from geocontract.contract.layers import LONLAT
from geocontract.geo import crs, crs_bounds
from geocontract.query.queries import Find, Page
from geocontract.query.selections import Shape

LARGE = 50_000


def read(source: reader.Source, query: Find, deadline: Deadline) -> Table | None:
    """The part of the layer that settles `query`, or None if only the whole will do."""
    layer, relation = source.layer, query.selection.relation
    suits = layer.geometry == "point" and source.dataset.path.suffix.lower() == ".gpkg"
    if not (suits and query.by_distance and relation and isinstance(relation.target, Shape)):
        return None
    info = source.info()
    if query.selection.among or info["features"] < LARGE:
        return None
    radius_m = relation.radius_m or 0.0
    if relation.count is not None:
        radius_m = 3 * joins.likely_radius_m(
            np.array(layer.extent), info["features"], relation.count
        )
    boxes = search_boxes(Operand.of_shape(relation.target).geodesic.boxes, radius_m)[1]
    trusted = np.array(crs_bounds.of(layer.epsg))
    if len(boxes) > 1 or (boxes[0, :2] < trusted[:2]).any() or (boxes[0, 2:] > trusted[2:]).any():
        return None
    box = np.array(crs.transformer(LONLAT, layer.epsg).transform_bounds(*boxes[0]))
    margin = 0.01 * (box[2:] - box[:2]).max()
    table = reader.read(source, tuple((box + margin * np.array([-1, -1, 1, 1])).tolist()))
    if relation.count is not None:
        last = Find(query.selection, Page(1, relation.count - 1))
        found = FileSession(lambda _: table, deadline).features(last).distances_m
        if not found or found[0] > radius_m:
            return None
    column = '"{}"'.format(info["geometry_name"].replace('"', '""'))
    lacking = f"{column} IS NULL OR ST_IsEmpty({column})"
    table.shapeless = len(source.raw(columns=[], read_geometry=False, where=lacking)[0])
    return table
