"""Lays the matches out on a page, in pixels, with what they were compared with."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from geocontract.contract import wording
from geocontract.export import antimeridian, framing, labels, links, shades, views
from geocontract.export.matches import Backdrop, Matches

LISTED = 10
"""How many of the first rows are listed beside a shaded map."""
_HEIGHT, _LEAST_HEIGHT = 620, 380
_MARGIN = 24
_SMALLEST_SPAN_M = 100
# A line or an area smaller than this would not be seen, so it is drawn as a dot.
_SPECK = 3
_ALL_NAMED = 20

BackdropIn = Callable[[Geometry], Backdrop | None]
"""Finds what to draw behind the matches, given the ground that the page covers."""


@dataclass(frozen=True)
class Mark:
    areas: str
    """SVG path data, as `lines` is."""
    lines: str
    dots: list[tuple[float, float]]
    is_speck: bool


@dataclass(frozen=True, kw_only=True)
class Drawing:
    height: int
    features: list[Mark | None]
    """One for each of the matches, and then of their partners. None where nothing is drawn."""
    regions: list[Mark]
    links: list[Mark]
    reach: Mark | None
    graticule: Mark | None
    backdrop: Mark | None
    backdrop_label: str
    labels: list[labels.Label]
    strays: set[int]
    """The features that lie off the page, wholly or in part."""
    scale: tuple[float, str] | None
    projection: str
    north_is_up: bool

    @property
    def is_empty(self) -> bool:
        return not self.regions and not any(self.features)


def draw(matches: Matches, width: int, backdrop_in: BackdropIn) -> Drawing:
    features = [_flat(shape) for _, shape in matches.both_sides]
    own, partners = (
        list(filter(None, side))
        for side in (features[: len(matches.features)], features[len(matches.features) :])
    )
    regions = list(filter(None, map(_flat, matches.regions)))
    joins = [antimeridian.cut(links.between(*pair)) for pair in matches.links]
    centres = own if matches.radius_is_of_features else regions or partners
    radius_m = (matches.radius_m or 0) if centres else 0

    # A shaded map is of its rows, however far the things that were counted spread.
    groups = [own] if matches.figures and own else [own, partners, regions, joins]
    framed = framing.bulk(groups, radius_m)
    is_framed = set(map(id, framed))
    view = views.choose(framed, radius_m)
    placed = dict(zip(map(id, framed), view.place(framed), strict=True))
    graticule = view.place(_graticule()) if isinstance(view, views.World) else None
    page = _Page.around(list(placed.values()), width)
    reach = None
    if radius_m:
        # Far from its centre a view is of no use, and those shapes are off the page anyway.
        near = shapely.intersects(centres, view.ground(page.bounds(radius_m)))
        reach = (
            views.reach(np.array(centres)[near].tolist(), radius_m, view) if near.any() else None
        )
    if reach and is_framed.issuperset(map(id, np.array(centres)[near])):
        page = _Page.around([*placed.values(), reach], width)
    ground = view.ground(page.bounds())

    def on_page(shape: Geometry) -> Geometry:
        if id(shape) in placed:
            return page.pixels(placed[id(shape)])
        return page.pixels(view.place(shapely.intersection(shape, ground)))

    def marks(shapes: list[Geometry]) -> list[Mark]:
        return [_mark(drawn) for drawn in map(on_page, shapes) if drawn]

    drawn = [shape and (on_page(shape) or None) for shape in features]
    sheet = shapely.box(0, 0, width, page.height)
    backdrop = backdrop_in(ground) if framed else None
    behind = [on_page(flat) for flat in map(_flat, backdrop.shapes) if flat] if backdrop else []
    return Drawing(
        height=page.height,
        features=[_mark(shape) if shape else None for shape in drawn],
        regions=marks(regions),
        links=marks(joins),
        reach=_mark(page.pixels(reach)) if reach else None,
        graticule=_mark(page.pixels(graticule)) if graticule else None,
        backdrop=_mark(shapely.GeometryCollection(behind), 0.3) if any(behind) else None,
        backdrop_label=backdrop.label if backdrop else "",
        labels=labels.place(_names(matches, drawn), shapely.box(2, 2, width - 2, page.height - 24)),
        strays={
            at
            for at, shape in enumerate(features)
            if shape and id(shape) not in is_framed
            if not (shapely.covers(ground, shape) and sheet.covers(drawn[at]))
        },
        scale=None if graticule else _scale(page),
        projection=view.description,
        north_is_up=view.has_north_arrow(width / page.pixels_per_m),
    )


@dataclass(frozen=True)
class _Page:
    width: int
    height: int
    centre: tuple[float, float]
    pixels_per_m: float

    @classmethod
    def around(cls, shapes: list[Geometry], width: int) -> "_Page":
        left, bottom, right, top = shapely.total_bounds(shapes or [shapely.Point(0, 0)]).tolist()
        across, down = (max(span, _SMALLEST_SPAN_M) for span in (right - left, top - bottom))
        scale = min((width - 2 * _MARGIN) / across, (_HEIGHT - 2 * _MARGIN) / down)
        height = max(round(down * scale) + 2 * _MARGIN, _LEAST_HEIGHT)
        return cls(width, height, ((left + right) / 2, (bottom + top) / 2), scale)

    def bounds(self, margin_m: float = 0) -> Geometry:
        """In the view's metres, and a little wide, so that a cut edge is out of sight."""
        half = (np.array([self.width, self.height]) / 2 + _SPECK) / self.pixels_per_m + margin_m
        return shapely.envelope(shapely.MultiPoint([self.centre - half, self.centre + half]))

    def pixels(self, shape: Geometry) -> Geometry:
        scale, middle = np.array([1, -1]) * self.pixels_per_m, (self.width / 2, self.height / 2)
        return shapely.transform(shape, lambda xy: (xy - self.centre) * scale + middle)


def _mark(shape: Geometry, tolerance: float = 0.1) -> Mark:
    left, top, right, bottom = shapely.bounds(shape)
    if is_speck := 0 < max(right - left, bottom - top) < _SPECK:
        shape = shapely.Point((left + right) / 2, (top + bottom) / 2)
    areas, lines, dots = [], [], []
    for part in _parts(shape):
        if isinstance(part, shapely.Point):
            dots.append((round(part.x, 1), round(part.y, 1)))
        elif isinstance(part, shapely.Polygon):
            areas += [f"{_path(ring)}Z" for ring in shapely.get_rings(part.simplify(tolerance))]
        else:
            lines.append(_path(shapely.simplify(part, tolerance)))
    return Mark("".join(areas), "".join(lines), dots, is_speck)


def _names(matches: Matches, drawn: list[Geometry | None]) -> list[labels.Name]:
    """All of a few rows are named. Of many shaded ones the first are, and any that have room."""
    are_few = len(matches.names) <= _ALL_NAMED
    if not (are_few or matches.figures):
        return []
    figures = list(map(shades.text, matches.figures)) or [""] * len(matches.names)
    return [
        labels.Name(at, shapely.make_valid(shape), name, figure, are_few or at < LISTED)
        for at, (shape, name, figure) in enumerate(zip(drawn, matches.names, figures, strict=False))
        if shape
    ]


def _flat(shape: Geometry | None) -> Geometry | None:
    if not shape:
        return None
    return shapely.make_valid(antimeridian.cut(shapely.force_2d(shape)), method="structure")


def _parts(shape: Geometry) -> Iterator[Geometry]:
    if isinstance(shape, shapely.geometry.base.BaseMultipartGeometry):
        for part in shape.geoms:
            yield from _parts(part)
    elif not shapely.is_empty(shape):
        yield shape


def _path(line: Geometry) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in shapely.get_coordinates(line).tolist())


def _graticule() -> Geometry:
    meridians = [[(lon, -90), (lon, 90)] for lon in range(-180, 181, 30)]
    parallels = [[(-180, lat), (180, lat)] for lat in range(-90, 91, 30)]
    return shapely.MultiLineString([*meridians, *parallels])


def _scale(page: _Page) -> tuple[float, str]:
    """The length and the label of a bar of 1, 2 or 5 times a power of ten metres."""
    most = page.width / 5 / page.pixels_per_m
    power = 10.0 ** math.floor(math.log10(most))
    metres = max(step * power for step in (0.5, 1, 2, 5) if step * power <= most)
    length, unit = (metres / 1000, "km") if metres >= 1000 else (metres, "m")
    return round(metres * page.pixels_per_m, 1), f"{wording.number(length)} {unit}"
