"""Distance on the ellipsoid between shapes with geodesic edges.

Two trees are descended at once, for all questions together, and pruned by straight chords. The
closest points of the edges that remain are found on a sphere, and measured on the ellipsoid.
"""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from geocontract.backends.deadline import Deadline
from geocontract.backends.geometry.arrays import (
    Indices,
    Mask,
    dot,
    kd_order,
    norm,
    offsets,
    run_starts,
    spread,
)
from geocontract.backends.geometry.edgetree import EdgeTree, enclosing, on_ellipsoid
from geocontract.backends.geometry.geodesic_geometry import GeodesicShapes
from geocontract.backends.geometry.gnomonic import enclosed
from geocontract.geo.crs import WGS84, Floats, geodesics, lonlat_of
from geocontract.query.precision import DISTANCE_DIGITS

_BATCH = 16_384
# Between two parallels every pair of edges is about as close as the next. Only when one question
# has more than a batch of such pairs are the farther ones dropped, down to this many.
_MOST_TIES = 4096
_NEIGHBOURS = 16

_trees: WeakKeyDictionary[GeodesicShapes, EdgeTree] = WeakKeyDictionary()

Groups = tuple[Indices, Indices]
"""A number for each shape on two sides. Shapes with the same number are never compared."""
Starts = tuple[Indices, Indices, Indices]
"""Questions in order, each with a pair of nodes to search under. One may have several."""


def between(
    a: GeodesicShapes,
    in_a: Indices,
    b: GeodesicShapes,
    in_b: Indices,
    cap_m: float,
    deadline: Deadline,
) -> Floats:
    """The distance of each pair of shapes. One over `cap_m` may be given as infinite."""
    if a.is_points and b.is_points:
        return _metres(a.lonlat[in_a], b.lonlat[in_b])
    metres = np.zeros(len(in_a))
    if len(metres):
        (used_a, in_a), (used_b, in_b) = (np.unique(at, return_inverse=True) for at in (in_a, in_b))
        a, b = a.take(used_a), b.take(used_b)
        one, other = _overlapping(a, b)
        apart = np.flatnonzero(~np.isin(in_a * len(b) + in_b, one * len(b) + other))
        trees = _tree(a, deadline), _tree(b, deadline)
        roots = trees[0].roots[in_a[apart]], trees[1].roots[in_b[apart]]
        groups = np.full(len(apart), -1), np.arange(len(b))
        starts, caps = (np.arange(len(apart)), *roots), np.full(len(apart), cap_m)
        metres[apart] = _search(*trees, starts, caps, groups, deadline)[0]
    return metres


def nearest(
    a: GeodesicShapes, b: GeodesicShapes, groups: Groups, cap_m: float, deadline: Deadline
) -> tuple[Floats, Indices]:
    """For each shape of `a`, the distance to the nearest of `b`, and the first so near.

    Past `cap_m` a distance may be infinite.
    """
    if a.is_points and b.is_points and len(b) == 1:
        metres = _metres(a.lonlat, b.lonlat.repeat(len(a), axis=0))
        return np.where(groups[0] == groups[1], np.inf, metres), np.zeros(len(a), dtype=np.intp)
    one, other = _overlapping(a, b)
    counts = groups[0][one] != groups[1][other]
    caps = np.full(len(a), cap_m)
    caps[one[counts]] = 0
    trees = _tree(a, deadline), _tree(b, deadline)
    starts = np.arange(len(a)), trees[0].roots, np.full(len(a), trees[1].top(deadline))
    if len(a) > _NEIGHBOURS**2 and (groups[0] < 0).all():
        starts = _shared_starts(*trees, deadline)
    found = _search(*trees, starts, caps, groups, deadline)
    return with_zeros(*found, one[counts], other[counts])


def with_zeros(
    metres: Floats, which: Indices, one: Indices, other: Indices
) -> tuple[Floats, Indices]:
    """What `nearest` found, corrected for some pairs that are known to be at distance 0."""
    which[one[metres[one] > 0]] = np.iinfo(np.intp).max
    np.minimum.at(which, one, other)
    metres[one] = 0
    return metres, which


def _metres(starts: Floats, ends: Floats) -> Floats:
    return geodesics(starts, ends)[1].round(DISTANCE_DIGITS)


def _tree(shapes: GeodesicShapes, deadline: Deadline) -> EdgeTree:
    tree = _trees.get(shapes) or _trees.setdefault(shapes, EdgeTree(shapes))
    return tree.build(shapes, deadline)


def _overlapping(a: GeodesicShapes, b: GeodesicShapes) -> tuple[Indices, Indices]:
    (inner_a, outer_b), (inner_b, outer_a) = enclosed(a, b), enclosed(b, a)
    return np.concatenate([inner_a, outer_a]), np.concatenate([outer_b, inner_b])


def _shared_starts(a: EdgeTree, b: EdgeTree, deadline: Deadline) -> Starts:
    """Neighbours would all take the same way down `b`, so that is taken once for each cluster."""
    order = kd_order(a.nodes.sphere[a.roots, :3], deadline, _NEIGHBOURS)
    centre, radius = enclosing(
        a.nodes.sphere[a.roots[order]], np.arange(0, len(order), _NEIGHBOURS)
    )
    best, asked = np.full(len(radius), np.inf), np.arange(len(radius))
    q = np.full(len(asked), b.top(deadline))
    while True:
        other = b.nodes.sphere[q]
        np.minimum.at(best, asked, norm(centre[asked] - other[:, 4:]) + radius[asked])
        gap = norm(centre[asked] - other[:, :3]) - radius[asked] - other[:, 3]
        near = gap <= _with_slack(best[asked])
        asked, q, is_larger = asked[near], q[near], (other[:, 3] > radius[asked])[near]
        counts = np.bincount(asked)
        opens = is_larger & (b.nodes.children[q] > 0) & (counts[asked] < _NEIGHBOURS)
        if not opens.any():
            break
        pair, q = spread(
            np.where(opens, b.nodes.first[q], q), np.where(opens, b.nodes.children[q], 1)
        )
        asked = asked[pair]
    cluster = order.argsort() // _NEIGHBOURS
    shape, at = spread(offsets(counts)[cluster], counts[cluster])
    return shape, a.roots[shape], q[at]


def _search(
    a: EdgeTree, b: EdgeTree, starts: Starts, caps_m: Floats, groups: Groups, deadline: Deadline
) -> tuple[Floats, Indices]:
    """For each question, the distance between the edges under two nodes, and b's owner there."""
    metres, which = np.full(len(caps_m), np.inf), np.full(len(caps_m), -1)
    for asked, edge_a, edge_b in _descend(a, b, starts, caps_m, groups, deadline):
        here, there = _closest_points(
            a.start[edge_a], a.end[edge_a], b.start[edge_b], b.end[edge_b]
        )
        chords, least = norm(on_ellipsoid(here) - on_ellipsoid(there)), np.full(len(metres), np.inf)
        np.minimum.at(least, asked, chords)
        rivals = np.flatnonzero(chords <= _with_slack(least[asked]))
        # Two edges that meet often give the same vertex, which is slow to measure again.
        keys = np.column_stack([asked[rivals], b.owner[edge_b[rivals]], chords[rivals]])
        rivals = rivals[np.diff(keys, axis=0, prepend=-1).any(axis=1)]
        found = _metres(lonlat_of(here[rivals]), lonlat_of(there[rivals]))
        asked, owner = asked[rivals], b.owner[edge_b[rivals]]
        order = np.lexsort((owner, found, asked))
        first = order[run_starts(asked[order])]
        asked, found, owner = asked[first], found[first], owner[first]
        wins = (found < metres[asked]) | (found == metres[asked]) & (owner < which[asked])
        metres[asked[wins]], which[asked[wins]] = found[wins], owner[wins]
    return metres, which


def _with_slack(chords: Floats) -> Floats:
    """The longest chord whose geodesic might be shorter, since the curvature varies."""
    return chords * (1 + 0.002 * (chords / WGS84.a) ** 2) + 10.0**-DISTANCE_DIGITS


def _descend(
    a: EdgeTree, b: EdgeTree, starts: Starts, caps_m: Floats, groups: Groups, deadline: Deadline
) -> Iterator[tuple[Indices, ...]]:
    """The pairs of edges that could be closest, each with its question, a batch at a time."""
    best, leaves, waiting = caps_m.astype(float), [], 0
    stack = [starts]
    while stack:
        deadline.check()
        asked, p, q = stack.pop()
        if len(asked) > _BATCH and asked[0] != asked[-1]:
            half = asked.searchsorted((asked[0] + asked[-1]) // 2, "right")
            stack += [(asked[half:], p[half:], q[half:]), (asked[:half], p[:half], q[:half])]
            continue
        one, other = a.nodes.sphere.take(p, axis=0), b.nodes.sphere.take(q, axis=0)
        edge_b = b.nodes.edge[q]
        counts = groups[1][b.owner[edge_b]] != groups[0][asked]
        chords = np.where(counts, norm(one[:, 4:] - other[:, 4:]), np.inf)
        np.minimum.at(best, asked, chords)
        near = norm(one[:, :3] - other[:, :3]) - one[:, 3] - other[:, 3] <= _with_slack(best[asked])
        near &= counts | (q >= b.first_mixed)
        if len(asked) > _BATCH:
            ties = np.flatnonzero(near & counts)
            near[ties[np.lexsort((b.owner[edge_b[ties]], chords[ties]))[_MOST_TIES:]]] = False
        under_a, under_b = a.nodes.children[p], b.nodes.children[q]
        done = np.flatnonzero(near & counts & (under_a == 0) & (under_b == 0))
        leaves.append((asked[done], a.nodes.edge[p[done]], edge_b[done]))
        # The larger of the two nodes is opened.
        opens_a = (under_a > 0) & ((under_b == 0) | (one[:, 3] >= other[:, 3]))
        first = np.where(opens_a, a.nodes.first[p], b.nodes.first[q])
        pair, child = spread(first, np.where(opens_a, under_a, under_b) * near)
        if len(pair):
            opens_a = opens_a[pair]
            stack.append(
                (asked[pair], np.where(opens_a, child, p[pair]), np.where(opens_a, q[pair], child))
            )
        waiting += len(done)
        if waiting > _BATCH or (waiting and not stack):
            yield tuple(map(np.concatenate, zip(*leaves, strict=True)))
            leaves, waiting = [], 0


def _closest_points(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    """On the arcs from a to b and from c to d. Unless they cross, one of the two is an end."""
    pole_ab = _pole(a, b)
    if (c == d).all():
        return _foot(c, a, b, pole_ab), c
    pole_cd = _pole(c, d)
    options = [(p, _foot(p, c, d, pole_cd)) for p in ([a] if (a == b).all() else [a, b])]
    options += [(_foot(p, a, b, pole_ab), p) for p in (c, d)]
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
