"""The matches as a map: an SVG, or a page that also holds a table and needs no other file."""

import json
from pathlib import Path

from geocontract.errors import GeocontractError
from geocontract.export import drawing, pages, saving
from geocontract.export.matches import Matches

_SUFFIXES = (".svg", ".html")


def check_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise GeocontractError(f"cannot draw {path}: the name of a map ends in .svg or .html")
    saving.check_folder(path)


def write(matches: Matches, path: Path) -> None:
    check_path(path)
    rows = [{key: _text(value) for key, value in row.items()} for row, _ in matches.both_sides]
    page = pages.render(
        f"map/map{path.suffix.lower()}.jinja",
        title=matches.title,
        matches=matches,
        drawing=drawing.draw(matches),
        width=drawing.WIDTH,
        height=drawing.HEIGHT,
        columns=list(dict.fromkeys(key for row in rows for key in row)),
        rows=rows,
    )
    saving.replace(path, page)


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
