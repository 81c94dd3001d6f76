"""The matches as a map: an SVG, or a page that also holds a table and needs no other file."""

import json
import re
from pathlib import Path

import jinja2

from geocontract.errors import GeocontractError
from geocontract.export import drawing, saving
from geocontract.export.matches import Matches

_SUFFIXES = (".svg", ".html")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def check_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise GeocontractError(f"cannot draw {path}: the name of a map ends in .svg or .html")
    saving.check_folder(path)


def write(matches: Matches, path: Path) -> None:
    check_path(path)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("geocontract_templates", "map"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    rows = [{key: _text(value) for key, value in row.items()} for row, _ in matches.both_sides]
    page = templates.get_template(f"map{path.suffix.lower()}.jinja").render(
        title=matches.title,
        matches=matches,
        drawing=drawing.draw(matches),
        width=drawing.WIDTH,
        height=drawing.HEIGHT,
        columns=list(dict.fromkeys(key for row in rows for key in row)),
        rows=rows,
    )
    saving.replace(path, _NOT_IN_XML.sub("\ufffd", page).encode())


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
