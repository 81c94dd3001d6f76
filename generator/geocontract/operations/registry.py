"""How each kind of tool runs, by the name that a spec gives as `operation`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply


@dataclass(frozen=True)
class Operation:
    plan: Callable[[Planner], Any]
    """From valid arguments to a query, which `answer` then takes."""
    answer: Callable[[Any, Reply], Answer] | None = None


_BUILT_IN = {
    "find": Operation(find.plan, find.answer),
    "query": Operation(query.plan, query.answer),
    "measure": Operation(measure.plan, measure.answer),
    "relate": Operation(relate.plan, relate.answer),
    "summarise": Operation(summarise.plan, summarise.answer),
    "rank": Operation(rank.plan, rank.answer),
    "describe": Operation(describe.plan, describe.answer),
}


def operation_of(tool: Tool) -> Operation:
    if tool.sql:
        return Operation(sql.plan, sql.features if tool.sql.layer else sql.rows)
    return _BUILT_IN[tool.operation] if tool.operation else Operation(handler.plan)
