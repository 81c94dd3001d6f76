"""Renders the maps and the log report, which are HTML or SVG."""

import re
from typing import Any

import jinja2

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(template: str, **variables: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geocontract_templates", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return _NOT_IN_XML.sub("\ufffd", environment.get_template(template).render(variables)).encode()
