"""Reads the scene that a map's page holds."""

import json
import re

import numpy as np
import shapely


def scene_in(page):
    return json.loads(re.search(r'id="scene">(.*?)</script>', page, re.DOTALL)[1])


def layers(scene, role):
    return [layer for layer in scene["layers"] if layer["role"] == role and layer["marks"]]


def shapes(scene, role):
    """Of every layer with this role, in the metres of the projection."""
    return [_shape(mark, scene) for layer in layers(scene, role) for mark in layer["marks"]]


def frame(scene):
    left, top, right, bottom = np.array(scene["frame"]) * scene["step_m"]
    return shapely.box(left, -bottom, right, -top)


def table(layer):
    return [dict(zip(layer["headings"], row["cells"], strict=True)) for row in layer["rows"]]


def legend(layer):
    """By the name of each row that is drawn, the label of its class."""
    drawn = (row for row in layer["rows"] if row["mark"] is not None)
    return {row["name"]: layer["shades"][layer["marks"][row["mark"]][1]]["label"] for row in drawn}


def _shape(mark, scene):
    dimension, _, _, paths = mark
    lines = [np.reshape(moves, (-1, 2)).cumsum(0) * [1, -1] * scene["step_m"] for moves in paths]
    if dimension < 2:
        return shapely.union_all(
            [(shapely.Point, shapely.LineString)[dimension](xy) for xy in lines]
        )
    whole = shapely.Polygon()
    for ring in lines:
        whole ^= shapely.make_valid(shapely.Polygon(ring), method="structure")
    return whole
