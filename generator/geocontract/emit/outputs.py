"""The files that a spec's `outputs` add: each output is a folder of templates."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from anyascii import anyascii

from geocontract.contract.surface import Surface
from geocontract.emit import identifiers, providers, schema
from geocontract.emit.answer_types import TYPESCRIPT, AnswerTypes
from geocontract.emit.describe import Describer
from geocontract.emit.models import Models
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.validation import checker
from geocontract.validation.formats import FORMATS


def variables(surface: Surface, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """`entries` are the tools as a provider of plain JSON Schema gets them."""
    tools: list[dict[str, Any]] = []
    for entry in entries:
        tool = surface.tools[entry["name"]]
        taken = [earlier["type_name"] for earlier in tools]
        type_name = identifiers.unused(identifiers.pascal(tool.name), taken)
        tools.append(entry | {"type_name": type_name, "summary": tool.description})
    used = {inner.format for tool in surface.offered for inner in tool.arguments.parts}
    if any(tool.operation for tool in surface.tools.values()):
        fields = (field for layer in surface.layers.values() for field in layer.fields.values())
        used |= {checker.TEXT_FORMATS.get(field.type) for field in fields}
    formats = {
        # Few languages have possessive repeats, and they only make a match fail sooner.
        name: {"pattern": re.sub(r"\*\+$", "*", known.shape), "words": known.words}
        for name, known in FORMATS.items()
        if name in used
    }
    slug = "-".join(re.findall("[a-z0-9]+", anyascii(surface.name).lower()))[:64].rstrip("-")
    about = {"slug": slug or "tools", "description": surface.description}
    return about | {"tools": tools, "formats": formats}


def parts(surface: Surface, models: Models, describers: Mapping[str, Describer]) -> dict[str, Any]:
    """The parts of the tools under the names that `models.py` gives them, and their checks."""
    types = AnswerTypes(surface, TYPESCRIPT, reserved=models.classes.values())
    answers = {}
    for tool in surface.offered:
        body = providers.answer_keys(tool, surface, describers[tool.name])
        answers[tool.name] = types.add(tool, body, f"{identifiers.pascal(tool.name)}Answer")[0]
    return {
        "schemas": schema.definitions(surface.offered, describers, models.names),
        "schema_of": models.classes,
        "checks": models.tables,
        "checks_of": models.checks,
        "checker": checker,
        "typescript_types": types.definitions,
        "answer_of": answers,
    }


def render(
    output: str, templates: Templates, taken: Collection[str], /, **given: Any
) -> dict[str, str]:
    files = {}
    for written, template in templates.outputs()[output].items():
        path = written.replace("NAME/", f"{given['slug']}/")
        if path.casefold() in map(str.casefold, taken):
            raise GeocontractError(f"{template}: the package already has a {path}; rename this")
        files[path] = templates.text(template, **given)
    return files
