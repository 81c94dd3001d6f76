"""Renders what a model is shown of a surface that a scope has narrowed."""

import json

from geocontract import package
from geocontract.emit import examples, providers, reference
from geocontract.emit.describe import Describer
from geocontract.emit.templates import Templates


def text(contents: package.Contents, path: str) -> str:
    """The prompt or a provider's definitions, by the path that they have in a package."""
    surface, templates = contents.surface, Templates(contents.templates)
    describers = {name: Describer(tool, surface, templates) for name, tool in surface.tools.items()}
    worked = {name: examples.unchecked(tool, surface) for name, tool in surface.tools.items()}
    heading = {"name": surface.name, "version": surface.version}
    for name in contents.providers:
        if path == package.definitions_path(name):
            dialect = templates.dialect(name)
            tools = providers.entries(surface, dialect, worked, describers, templates)
            return json.dumps(templates.data(f"{path}.jinja", tools=tools, **heading))
    variables = reference.variables(surface, worked, describers)
    return templates.text(f"{path}.jinja", **variables, **heading)
