"""Renders the map and the log report, which are HTML."""

import html
import re
from importlib.resources import files
from typing import Any

import jinja2

_NOT_IN_HTML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Each needs only those before it, so with their imports taken out they make one module.
_SCRIPTS = ("dom", "host", "viewport", "picture", "labels", "legend", "table", "sketch", "page")
_IMPORT = re.compile(r"^import [^;]*;\n", re.MULTILINE)


class MapPage(str):
    """A whole HTML document. A notebook shows it in a frame."""

    def _repr_html_(self) -> str:
        frame = 'title="Map" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self)}"></iframe>'


def of_map(title: str = "Map", scene: bytes = b"null") -> MapPage:
    """With no scene, the page asks the chat that shows it for one."""
    folder = files("geocontract_templates") / "map"
    script = "".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    # In JSON this is the same text, and no value can then close its element.
    inert = scene.decode().replace("<", "\\u003c")
    page = render("map/page.html.jinja", title=title, scene=inert, script=_IMPORT.sub("", script))
    return MapPage(page.decode())


def render(template: str, **variables: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geocontract_templates", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return _NOT_IN_HTML.sub("\ufffd", environment.get_template(template).render(variables)).encode()
