"""A tool that the application runs, through a function of its own."""

import re

from geocontract.contract.surface import Surface, Tool
from geocontract.operations.answer_schemas import Schema
from geocontract.operations.checks import Checks
from geocontract.operations.operation import Operation


def check(call: Checks) -> None:
    for path, _, shape in call.shapes:
        from geocontract.validation import geometry  # Loads pyproj.

        if re.split(r"[.\[]", path)[0] in call.valid:
            geometry.check(shape, path, call.surface.frames, None, call.verdict)


def answer_schema(tool: Tool, surface: Surface) -> Schema:
    return {"result": {}}


OPERATION = Operation(check=check, answer_schema=answer_schema)
