"""The files that a spec's `outputs` add: each output is a folder of templates."""

import re
from collections.abc import Collection
from typing import Any

from geocontract.contract.surface import Surface
from geocontract.emit import identifiers
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.validation.formats import FORMATS


def variables(surface: Surface, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """`entries` are the tools as a provider of plain JSON Schema gets them."""
    tools: list[dict[str, Any]] = []
    for entry in entries:
        tool = surface.tools[entry["name"]]
        taken = [earlier["type_name"] for earlier in tools]
        type_name = identifiers.unused(identifiers.pascal(tool.name), taken)
        tools.append(entry | {"type_name": type_name})
    used = {inner.format for tool in surface.offered for _, inner in tool.arguments.walk()}
    formats = {
        # Few languages have possessive repeats, and they only make a match fail sooner.
        name: {"pattern": re.sub(r"\*\+$", "*", known.shape), "words": known.words}
        for name, known in FORMATS.items()
        if name in used
    }
    return {"tools": tools, "formats": formats}


def render(
    output: str, templates: Templates, taken: Collection[str], /, **given: Any
) -> dict[str, str]:
    files = {}
    for path, template in templates.outputs()[output].items():
        if path.casefold() in map(str.casefold, taken):
            raise GeocontractError(f"{template}: the package already has a {path}; rename this")
        files[path] = templates.text(template, **given)
    return files
