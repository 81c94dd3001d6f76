"""The operations, by the name that a spec gives as `operation`."""

from geocontract.contract.surface import Tool
from geocontract.operations import find, handler, measure, query, relate, summarise
from geocontract.operations.operation import Operation

BUILT_IN = {
    "find": find.OPERATION,
    "query": query.OPERATION,
    "measure": measure.OPERATION,
    "relate": relate.OPERATION,
    "summarise": summarise.OPERATION,
}


def operation_of(tool: Tool) -> Operation:
    return BUILT_IN[tool.operation] if tool.operation else handler.OPERATION
