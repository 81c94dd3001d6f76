"""Ground distance between geometries, edge to edge.

Closest points are found on a sphere, by descending two trees at once for all questions together.
Every pair that the flattening could make the closest is then measured on the ellipsoid.
"""

from weakref import WeakKeyDictionary

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.files.arrays import Indices, Mask, run_starts, spread
from geocontract.backends.files.edgetree import EdgeTree, norm
from geocontract.backends.files.enclosure import dot, enclosed
from geocontract.backends.files.geodesic_geometry import Ground, geodesic_m
from geocontract.geo.crs import Floats, lonlat_of
from geocontract.query.precision import DISTANCE_DIGITS

# The ellipsoid's radii of curvature run from this least one to 1.01% more.
_LEAST_RADIUS_M = 6_335_439.0
_FLATTENING = 1.0102
_TOUCHING = 1e-11
_BATCH = 8192

_trees: WeakKeyDictionary[Ground, EdgeTree] = WeakKeyDictionary()


def between(
    a: Ground, in_a: Indices, b: Ground, in_b: Indices, cap_m: float, deadline: Deadline
) -> Floats:
    """The distance of each pair of geometries. One over `cap_m` may be given as infinite."""
    if a.is_points and b.is_points:
        return geodesic_m(a.lonlat[in_a], b.lonlat[in_b]).round(DISTANCE_DIGITS)
    one, other = _overlapping(a, b)
    apart = np.flatnonzero(~np.isin(in_a * b.count + in_b, one * b.count + other))
    metres = np.zeros(len(in_a))
    if len(apart):
        trees = _tree(a), _tree(b)
        roots = trees[0].roots[in_a[apart]], trees[1].roots[in_b[apart]]
        caps, nobody = np.full(len(apart), cap_m), np.full(len(apart), -1)
        metres[apart] = _search(*trees, *roots, caps, nobody, deadline)[0]
    return metres


def nearest(
    a: Ground, b: Ground, itself: Indices, cap_m: float, deadline: Deadline
) -> tuple[Floats, Indices]:
    """For each geometry of `a`, the distance to the nearest of `b`, and the first so near.

    `itself` says which of `b` each must ignore, or -1. Past `cap_m` a distance may be infinite.
    """
    if not a.count or not b.count:
        return np.full(a.count, np.inf), np.full(a.count, -1)
    if a.is_points and b.is_points and b.count == 1:
        metres = geodesic_m(a.lonlat, b.lonlat.repeat(a.count, axis=0)).round(DISTANCE_DIGITS)
        metres[itself == 0] = np.inf
        return metres, np.zeros(a.count, dtype=np.intp)
    one, other = _overlapping(a, b)
    distinct = itself[one] != other
    overlapped = np.full(a.count, b.count)
    np.minimum.at(overlapped, one[distinct], other[distinct])
    inside = overlapped < b.count
    trees = _tree(a), _tree(b)
    tops, caps = np.full(a.count, trees[1].top), np.where(inside, 0, cap_m)
    metres, which = _search(*trees, trees[0].roots, tops, caps, itself, deadline)
    keeps = (metres == 0) & (which < overlapped) | ~inside
    return np.where(inside, 0, metres), np.where(keeps, which, overlapped)


def _tree(ground: Ground) -> EdgeTree:
    return _trees.get(ground) or _trees.setdefault(ground, EdgeTree(ground))


def _overlapping(a: Ground, b: Ground) -> tuple[Indices, Indices]:
    (inner_a, outer_b), (inner_b, outer_a) = enclosed(a, b), enclosed(b, a)
    return np.concatenate([inner_a, outer_a]), np.concatenate([outer_b, inner_b])


def _search(
    a: EdgeTree,
    b: EdgeTree,
    from_a: Indices,
    from_b: Indices,
    caps_m: Floats,
    ignored: Indices,
    deadline: Deadline,
) -> tuple[Floats, Indices]:
    """For each question, the distance between the edges under two nodes, and b's owner there."""
    metres, which = np.full(len(caps_m), np.inf), np.full(len(caps_m), -1)
    # Straight-line distances through the unit sphere, which rank as arcs do.
    best = 2 * np.sin(np.minimum(caps_m / _LEAST_RADIUS_M, np.pi) / 2)
    for low in range(0, len(best), _BATCH):
        batch = np.arange(low, min(low + _BATCH, len(best)))
        asked, edge_a, edge_b = _descend(a, b, from_a, from_b, batch, best, ignored, deadline)
        here, there = _closest_points(
            a.start[edge_a], a.end[edge_a], b.start[edge_b], b.end[edge_b]
        )
        chords = norm(here - there)
        np.minimum.at(best, asked, chords)
        rivals = np.flatnonzero(chords <= best[asked] * _FLATTENING + _TOUCHING)
        found = geodesic_m(lonlat_of(here[rivals]), lonlat_of(there[rivals])).round(DISTANCE_DIGITS)
        asked, owner = asked[rivals], b.owner[edge_b[rivals]]
        order = np.lexsort((owner, found, asked))
        winners = order[run_starts(asked[order])]
        metres[asked[winners]], which[asked[winners]] = found[winners], owner[winners]
    return metres, which


def _descend(
    a: EdgeTree,
    b: EdgeTree,
    from_a: Indices,
    from_b: Indices,
    asked: Indices,
    best: Floats,
    ignored: Indices,
    deadline: Deadline,
) -> tuple[Indices, ...]:
    """The pairs of edges that could be closest. `best` is lowered on the way."""
    p, q = from_a[asked], from_b[asked]
    leaves = []
    while len(asked):
        deadline.check()
        edge_a, edge_b = a.nodes.edge[p], b.nodes.edge[q]
        counts = b.owner[edge_b] != ignored[asked]
        np.minimum.at(best, asked, np.where(counts, norm(a.start[edge_a] - b.start[edge_b]), 2))
        gap = norm(a.nodes.centre[p] - b.nodes.centre[q]) - a.nodes.radius[p] - b.nodes.radius[q]
        near = gap <= best[asked] * _FLATTENING + _TOUCHING
        under_a, under_b = a.nodes.children[p], b.nodes.children[q]
        done = near & counts & (under_a == 0) & (under_b == 0)
        leaves.append((asked[done], edge_a[done], edge_b[done]))
        # The larger of the two nodes is opened.
        opens_a = (under_a > 0) & ((under_b == 0) | (a.nodes.radius[p] >= b.nodes.radius[q]))
        first = np.where(opens_a, a.nodes.first[p], b.nodes.first[q])
        pair, child = spread(first, np.where(opens_a, under_a, under_b) * near)
        opens_a, asked = opens_a[pair], asked[pair]
        p, q = np.where(opens_a, child, p[pair]), np.where(opens_a, q[pair], child)
    return tuple(map(np.concatenate, zip(*leaves, strict=True)))


def _closest_points(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    """On the arcs from a to b and from c to d. Unless they cross, one of the two is an end."""
    pole_ab, pole_cd = _pole(a, b), _pole(c, d)
    options = [(p, _foot(p, c, d, pole_cd)) for p in ([a] if (a == b).all() else [a, b])]
    if (c != d).any() or len(options) > 1:
        options += [(_foot(p, a, b, pole_ab), p) for p in ([c] if (c == d).all() else [c, d])]
    here, there = np.array([pair[0] for pair in options]), np.array([pair[1] for pair in options])
    pick = np.array([norm(p - q) for p, q in options]).argmin(axis=0), np.arange(len(a))
    # Arcs on one great circle straddle each other by rounding alone, so they must also be close.
    close = norm(a + b - c - d) <= norm(a - b) + norm(c - d)
    crossing = close & _straddles(c, d, a, pole_ab) & _straddles(a, b, c, pole_cd)
    return here[pick], np.where(crossing[:, None], here[pick], there[pick])


def _pole(start: Floats, end: Floats) -> Floats:
    normal = np.cross(start, end - start)
    return normal / np.maximum(norm(normal), 1e-300)[:, None]


def _foot(point: Floats, start: Floats, end: Floats, pole: Floats) -> Floats:
    """The point of an arc that is closest to `point`."""
    foot = point - dot(point - start, pole)[:, None] * pole
    foot /= np.maximum(norm(foot), 1e-300)[:, None]
    along = (dot(foot - start, np.cross(pole, start)) > 0) & (
        dot(foot - end, np.cross(pole, end)) < 0
    )
    nearer_end = np.where((norm(point - start) <= norm(point - end))[:, None], start, end)
    return np.where(along[:, None], foot, nearer_end)


def _straddles(p: Floats, q: Floats, on_circle: Floats, pole: Floats) -> Mask:
    return dot(p - on_circle, pole) * dot(q - on_circle, pole) < 0
