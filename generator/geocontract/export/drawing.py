"""Lays the region, the radius and the matches out on a page, in pixels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from geocontract.contract import wording
from geocontract.export import antimeridian, links, views
from geocontract.export.matches import Matches

WIDTH, HEIGHT = 960, 620
_MARGIN = 36
_SMALLEST_SPAN_M = 100
# A line or an area smaller than this would not be seen, so it is drawn as a dot.
_SPECK = 3


@dataclass(frozen=True)
class Mark:
    areas: str
    """SVG path data, as `lines` is."""
    lines: str
    dots: list[tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class Drawing:
    features: list[Mark | None]
    """One for each of the matches, and then of their partners. None where it has no geometry."""
    regions: list[Mark]
    links: list[Mark]
    reach: Mark | None
    graticule: Mark | None
    scale_length: float
    scale_label: str
    projection: str
    north_is_up: bool

    @property
    def is_empty(self) -> bool:
        return not self.regions and not any(self.features)


def draw(matches: Matches) -> Drawing:
    features = [_flat(shape) for _, shape in matches.both_sides]
    regions = [shape for shape in map(_flat, matches.regions) if shape]
    centres = regions or list(filter(None, features[len(matches.features) :]))
    radius_m = (matches.radius_m or 0) if centres else 0
    joins = [antimeridian.cut(links.between(*pair)) for pair in matches.links]
    view = views.choose([*filter(None, features), *regions, *joins], radius_m)
    reach = views.reach(centres, radius_m, view) if radius_m else None
    features = [shape and view.place(shape) for shape in features]
    regions = [view.place(shape) for shape in regions]
    joins = [view.place(line) for line in joins]

    if isinstance(view, views.World):
        graticule = view.place(_graticule())
        page = _Page.around([graticule])
        projection = "Equirectangular. The scale is true along the equator."
    else:
        graticule = None
        page = _Page.around([*filter(None, features), *regions, *joins, *filter(None, [reach])])
        projection = (
            f"Azimuthal equidistant about longitude {view.lon:.4f}, latitude {view.lat:.4f}."
        )
    scale_m = _round_down(WIDTH / 5 / page.pixels_per_m)
    metres, unit = (scale_m / 1000, "km") if scale_m >= 1000 else (scale_m, "m")
    return Drawing(
        features=[page.mark(shape) if shape else None for shape in features],
        regions=[page.mark(shape) for shape in regions],
        links=[page.mark(line) for line in joins],
        reach=page.mark(reach) if reach else None,
        graticule=page.mark(graticule) if graticule else None,
        scale_length=round(scale_m * page.pixels_per_m, 1),
        scale_label=f"{wording.number(metres)} {unit}",
        projection=projection,
        north_is_up=view.north_is_up(WIDTH / page.pixels_per_m),
    )


@dataclass(frozen=True)
class _Page:
    centre: tuple[float, float]
    pixels_per_m: float

    @classmethod
    def around(cls, shapes: list[Geometry]) -> "_Page":
        left, bottom, right, top = shapely.total_bounds(shapes or [shapely.Point(0, 0)]).tolist()
        across = (WIDTH - 2 * _MARGIN) / max(right - left, _SMALLEST_SPAN_M)
        down = (HEIGHT - 2 * _MARGIN) / max(top - bottom, _SMALLEST_SPAN_M)
        return cls(((left + right) / 2, (bottom + top) / 2), min(across, down))

    def mark(self, shape: Geometry) -> Mark:
        scale = np.array([1, -1]) * self.pixels_per_m
        drawn = shapely.transform(
            shape, lambda xy: (xy - self.centre) * scale + (WIDTH / 2, HEIGHT / 2)
        )
        left, top, right, bottom = shapely.bounds(drawn)
        if max(right - left, bottom - top) < _SPECK:
            drawn = shapely.Point((left + right) / 2, (top + bottom) / 2)
        areas, lines, dots = [], [], []
        for part in _parts(shapely.simplify(drawn, 0.1)):
            if isinstance(part, shapely.Point):
                dots.append((round(part.x, 1), round(part.y, 1)))
            elif isinstance(part, shapely.Polygon):
                areas += [f"{_path(ring)}Z" for ring in shapely.get_rings(part)]
            else:
                lines.append(_path(part))
        return Mark("".join(areas), "".join(lines), dots)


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


def _round_down(length: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(length))
    return max(step * power for step in (0.5, 1, 2, 5) if step * power <= length)
