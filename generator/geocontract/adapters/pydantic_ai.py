"""Tools for Pydantic AI."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from geocontract.adapters._binding import Binding
from geocontract.errors import needs_extra
from geocontract.operations.answer_rows import Answer
from geocontract.runtime.provider_messages import text
from geocontract.runtime.runner import Runner
from geocontract.runtime.tool_lists import Function

if TYPE_CHECKING:
    from pydantic_ai import Tool

__all__ = ["tools"]


def tools(
    runner: Runner, context: Any = None, *, provider: str = "openai-chat", approval: bool = True
) -> "list[Tool[Any]]":
    """For `Agent(tools=...)`. `context` may be a function of the `RunContext`.

    With `approval`, a destructive call is deferred until a person approves it.
    """
    with needs_extra("pydantic-ai"):
        from pydantic_ai import Tool, ToolDefinition
        from pydantic_ai.exceptions import ToolFailed

    binding = Binding(runner, context, provider, approval)

    def tool(function: Function) -> "Tool[Any]":
        async def invoke(run: Any, /, **arguments: Any) -> Answer:
            answer = await binding.acall(function.name, arguments, run)
            # Not `ModelRetry`, with which a second rejection would end the run by default.
            if answer["status"] != "ok":
                raise ToolFailed(text(answer))
            return answer

        async def prepare(run: Any, definition: ToolDefinition) -> ToolDefinition | None:
            if not (offered := await binding.offered(function.name, run)):
                return None
            return replace(
                definition, description=offered.description, parameters_json_schema=offered.schema
            )

        made: Tool[Any] = Tool.from_schema(
            invoke, function.name, function.description, function.schema, takes_ctx=True
        )
        made.sequential = function.name in binding.writers
        made.requires_approval = binding.needs_approval(function.name)
        made.prepare = prepare if binding.varies else None
        return made

    return [tool(function) for function in binding.functions().values()]
