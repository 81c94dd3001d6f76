"""The variables of the two pages: `reference.md` for people and `prompt.md` for a model."""

from collections.abc import Mapping
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Surface
from geocontract.emit.describe import Describer

PAGES = ("reference.md", "prompt.md")


def variables(
    surface: Surface, examples: Mapping[str, Any], describers: Mapping[str, Describer]
) -> dict[str, Any]:
    rows = {
        name: [
            {
                "path": path,
                "type": _type(parameter),
                "required": parameter.required,
                "description": describers[name].parameter(parameter),
                "unexplained": [] if any(c.meaning for c in parameter.values) else parameter.enum,
            }
            for path, parameter in tool.arguments.walk()
            if not (path.endswith("[]") and parameter.type == "object")
        ]
        for name, tool in surface.tools.items()
    }
    return {"surface": surface, "examples": examples, "rows": rows}


def _type(parameter: Parameter) -> str:
    return ", ".join(option.type for option in parameter.any_of) or parameter.type
