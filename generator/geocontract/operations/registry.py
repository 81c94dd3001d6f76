"""The operations, by the name that a spec gives as `operation`."""

from geocontract.contract.surface import Tool
from geocontract.operations import (
    describe,
    find,
    handler,
    measure,
    query,
    rank,
    relate,
    sql,
    summarise,
)
from geocontract.operations.operation import Operation

BUILT_IN = {
    "find": find.OPERATION,
    "query": query.OPERATION,
    "measure": measure.OPERATION,
    "relate": relate.OPERATION,
    "summarise": summarise.OPERATION,
    "rank": rank.OPERATION,
    "describe": describe.OPERATION,
}


def operation_of(tool: Tool) -> Operation:
    if tool.sql:
        return sql.FEATURES if tool.sql.layer else sql.ROWS
    return BUILT_IN[tool.operation] if tool.operation else handler.OPERATION
