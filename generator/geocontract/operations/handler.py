"""A tool that the application runs, through a function of its own."""

from geocontract.contract.surface import Surface, Tool
from geocontract.operations.answer_schemas import Schema
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation
from geocontract.validation import parts


def check(call: Checks) -> None:
    for path, expected, value in parts.of(call.tool.arguments, call.valid):
        if expected.branch_for(value):
            from geocontract.validation import geometry  # Loads pyproj.

            geometry.check(value, path, call.surface.frames, None, call.verdict)


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    return {"result": {}}


OPERATION = Operation(check=check, answer_schema=answer_schema)
