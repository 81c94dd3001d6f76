"""Tools for the OpenAI Agents SDK."""

from typing import TYPE_CHECKING, Any

from geocontract.adapters._binding import Binding, out_of_scope
from geocontract.errors import needs_extra
from geocontract.runtime.provider_messages import text
from geocontract.runtime.runner import Runner
from geocontract.runtime.tool_lists import Function

if TYPE_CHECKING:
    from agents import Tool

__all__ = ["tools"]


def tools(
    runner: Runner, context: Any = None, *, provider: str = "openai-responses"
) -> "list[Tool]":
    """For `Agent(tools=...)`. `context` may be a function of the `RunContextWrapper`."""
    with needs_extra("openai-agents"):
        from agents import FunctionTool

    binding = Binding(runner, context, provider)

    def tool(function: Function) -> "Tool":
        async def invoke(run: Any, arguments: str) -> str:
            return text(await binding.acall(function.name, arguments or {}, run))

        async def is_enabled(run: Any, agent: Any) -> bool:
            offered = await binding.offered(function.name, run)
            if offered not in (None, function):
                raise out_of_scope(function.name)
            return offered is not None

        return FunctionTool(
            name=function.name,
            description=function.description,
            params_json_schema=function.schema,
            on_invoke_tool=invoke,
            strict_json_schema=function.is_strict,
            is_enabled=is_enabled if binding.varies else True,
        )

    return [tool(function) for function in binding.functions()]
