"""Places names on a map, in pixels, so that none covers another."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from unicodedata import east_asian_width

import shapely
from shapely import Geometry, Polygon

LINE_HEIGHT = 13
# An SVG cannot measure its text, so this is a little over the mean width of a letter at 11 px.
_LETTER_WIDTH = 6.2
_LINE_LETTERS, _MOST_LINES = 18, 2
_CLEAR_OF_MARK = 7
_FITS, _NEARLY_FITS = 0.8, 0.55
"""Shares of a label that lie inside its area."""
_SIDES = ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1))


@dataclass(frozen=True)
class Name:
    row: int
    shape: Geometry
    text: str
    figure: str
    is_wanted: bool
    """Otherwise it is written only if it fits inside its area."""


@dataclass(frozen=True)
class Label:
    row: int
    is_inside: bool
    """Whether it lies on its own area, whose colour it must then stand out from."""
    x: float
    top: float
    lines: list[str]
    figure: str
    pointer: tuple[float, float, float, float] | None
    """A line to the shape, if the label had to stand off from it."""


def place(names: Sequence[Name], page: Polygon) -> list[Label]:
    """Earlier names get the first choice, and one that finds no room is left out."""
    labels = []
    wanted = [name.shape for name in names if name.is_wanted]
    taken = [shapely.buffer(s, _CLEAR_OF_MARK - 2) for s in wanted if isinstance(s, shapely.Point)]
    for name in names:
        lines = textwrap.wrap(name.text, _LINE_LETTERS, max_lines=_MOST_LINES, placeholder="…")
        if not (written := [*lines, *filter(None, [name.figure])]):
            continue
        half = max(map(width, written)) / 2 + 1, len(written) * LINE_HEIGHT / 2 + 1
        for box, pointer in _places(name, *half):
            if page.contains(box) and not shapely.intersects(taken, box).any():
                taken.append(box)
                left, top, right, _ = box.bounds
                is_inside = _share_inside(box, name.shape) > _FITS
                x, y = round((left + right) / 2, 1), round(top, 1)
                labels.append(Label(name.row, is_inside, x, y, lines, name.figure, pointer))
                break
    return labels


def width(text: str) -> float:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text) * _LETTER_WIDTH


def _share_inside(box: Polygon, shape: Geometry) -> float:
    return box.intersection(shape).area / box.area


def _places(
    name: Name, across: float, down: float
) -> Iterator[tuple[Polygon, tuple[float, float, float, float] | None]]:
    def box(x: float, y: float) -> Polygon:
        return shapely.box(x - across, y - down, x + across, y + down)

    if not name.is_wanted and shapely.area(name.shape) < 4 * across * down:
        return
    part = max(shapely.get_parts(name.shape), key=lambda each: (each.area, each.length))
    if part.area:
        x, y = shapely.maximum_inscribed_circle(part, 1).coords[0]
        least = _NEARLY_FITS if name.is_wanted else _FITS
        for right, below in ((0, 0), *_SIDES):
            near = box(x + right * across / 2, y + below * down)
            if _share_inside(near, part) > least:
                yield near, None
    else:
        is_line = isinstance(part, shapely.LineString)
        spot = part.interpolate(0.5, normalized=True) if is_line else part.representative_point()
        x, y = spot.coords[0]
    for gap in (_CLEAR_OF_MARK, 3 * _CLEAR_OF_MARK, 6 * _CLEAR_OF_MARK) if name.is_wanted else ():
        for right, below in _SIDES:
            pointer = x, y, x + right * gap, y + below * gap
            # A name right beside a dot needs no pointer. Beside an area it might be a neighbour's.
            is_plain = gap == _CLEAR_OF_MARK and isinstance(part, shapely.Point)
            beside = box(x + right * (across + gap), y + below * (down + gap))
            yield beside, None if is_plain else pointer
