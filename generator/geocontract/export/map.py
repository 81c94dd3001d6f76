"""The matches as a map: an SVG, or a page that also holds a table and needs no other file."""

import json
import textwrap
from pathlib import Path

from geocontract.errors import GeocontractError
from geocontract.export import drawing, labels, pages, saving, shades
from geocontract.export.matches import Matches

_SUFFIXES = (".svg", ".html")
_WIDTH, _PANEL_WIDTH = 960, 240


def check_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise GeocontractError(f"cannot draw {path}: the name of a map ends in .svg or .html")
    saving.check_folder(path)


def write(matches: Matches, path: Path, backdrop_in: drawing.BackdropIn = lambda _: None) -> None:
    check_path(path)
    rows = [{key: _text(value) for key, value in row.items()} for row, _ in matches.both_sides]
    classes = shades.classes(matches.figures)
    map_width = _WIDTH - _PANEL_WIDTH if classes else _WIDTH
    first = zip(matches.names[: drawing.LISTED], map(shades.text, matches.figures), strict=False)
    page = pages.render(
        f"map/map{path.suffix.lower()}.jinja",
        title=matches.title,
        heading=_lines(matches.title, 100, 2),
        matches=matches,
        drawing=drawing.draw(matches, map_width, backdrop_in),
        width=_WIDTH,
        map_width=map_width,
        line_height=labels.LINE_HEIGHT,
        classes=classes,
        shade_of={row: shade for shade in classes for row in shade.rows},
        legend_heading=_lines(matches.features_label, 32, 3),
        listed=list(first),
        columns=list(dict.fromkeys(key for row in rows for key in row)),
        rows=rows,
    )
    saving.replace(path, page)


def _lines(text: str, letters: int, most: int) -> list[str]:
    return textwrap.wrap(text, letters, max_lines=most, placeholder="…")


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
