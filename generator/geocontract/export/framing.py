"""Chooses what a map must show, so that one misplaced row does not shrink the rest to a dot."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from geocontract.geo import crs

_FEWEST = 5
"""Among fewer shapes than this, none can be called a stray."""
_MOST_STRAYS = 0.1
_GAP = 3
"""A stray is at least this many times as far from the middle as all that is kept."""
_SPRAWL = 2
"""A shape that starts among the rest, as Russia does in Europe, may be cropped sooner."""
_NEAR_M = 100


def bulk(groups: Sequence[Sequence[Geometry]], radius_m: float) -> list[Geometry]:
    """The shapes of all the groups, but for strays. Each group keeps most of its own."""
    if not (shapes := [shape for group in groups for shape in group]):
        return []
    lonlat, owners = shapely.get_coordinates(shapes, return_index=True)
    vertices = crs.unit_vectors(lonlat)
    firsts = np.unique(owners, return_index=True)[1]
    middle = np.median(vertices[firsts], axis=0)
    metres = np.linalg.norm(vertices - middle, axis=1) * crs.WGS84.a
    nearest, farthest = np.minimum.reduceat(metres, firsts), np.maximum.reduceat(metres, firsts)

    reach = float(max(radius_m, _NEAR_M))
    for own in np.split(farthest, np.cumsum([len(group) for group in groups])):
        spared = max(1, int(_MOST_STRAYS * len(own))) if len(own) >= _FEWEST else 0
        reach = max([reach, *np.sort(own)[: len(own) - spared][-1:]])
    sprawls = (nearest <= reach) & (farthest > _SPRAWL * reach)
    for distance in np.sort(farthest[(farthest > reach) & ~sprawls]):
        if distance > _GAP * reach:
            break
        reach = distance
    return [shape for shape, far in zip(shapes, farthest, strict=True) if far <= reach]
