"""The variables of the two pages: `reference.md` for people and `prompt.md` for a model."""

from collections.abc import Mapping
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.emit.describe import Describer, worth_listing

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
            for path, parameter in [*worth_listing(tool.arguments), *_result(tool)]
            if not (path.endswith("[]") and parameter.type == "object")
        ]
        for name, tool in surface.tools.items()
    }
    return {"surface": surface, "examples": examples, "rows": rows}


def _result(tool: Tool) -> list[tuple[str, Parameter]]:
    if not tool.returns:
        return []
    return [("(result)", tool.returns), *worth_listing(tool.returns, "(result)")]


def _type(parameter: Parameter) -> str:
    names = (option.type_name or option.role or option.type for option in parameter.options)
    return ", ".join(dict.fromkeys(names))
