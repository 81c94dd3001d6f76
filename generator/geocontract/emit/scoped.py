"""Renders what a model is shown of a surface that a scope has narrowed."""

import json

from geocontract import package
from geocontract.declarations.validator import Validator
from geocontract.emit import examples, providers, reference
from geocontract.emit.describe import Describer
from geocontract.emit.templates import Templates
from geocontract.spec import document
from geocontract.spec.findings import Findings


def text(contents: package.Contents, validator: Validator, path: str) -> str:
    """The prompt or a provider's definitions, by the path that they have in a package."""
    surface, templates = contents.surface, Templates(contents.templates)
    findings = Findings(document.parse(b"{}", "scope"))
    describers = {name: Describer(tool, surface, templates) for name, tool in surface.tools.items()}
    worked = {
        name: example
        for name, tool in surface.tools.items()
        if (example := examples.worked(tool, surface, validator, findings)) is not None
    }
    findings.raise_if_any()
    heading = {"name": surface.name, "version": surface.version}
    for name in contents.providers:
        if path == package.definitions_path(name):
            tools = providers.entries(
                surface, templates.dialect(name), worked, describers, templates
            )
            return json.dumps(templates.data(f"{path}.jinja", tools=tools, **heading))
    variables = reference.variables(surface, worked, describers)
    return templates.text(f"{path}.jinja", **variables, **heading)
