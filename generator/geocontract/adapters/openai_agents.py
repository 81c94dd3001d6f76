"""Tools for the OpenAI Agents SDK."""

from typing import TYPE_CHECKING, Any

from geocontract.adapters._binding import Binding, out_of_scope
from geocontract.adapters._order import queue_of
from geocontract.errors import needs_extra
from geocontract.runtime.provider_messages import text
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import on_the_loop
from geocontract.runtime.tool_lists import Function

if TYPE_CHECKING:
    from agents import Tool

__all__ = ["tools"]


def tools(
    runner: Runner,
    context: Any = None,
    *,
    provider: str = "openai-responses",
    approval: bool = True,
) -> "list[Tool]":
    """For `Agent(tools=...)`. `context` may be a function of the `RunContextWrapper`.

    With `approval`, a destructive call interrupts the run until a person approves it.
    """
    with needs_extra("openai-agents"):
        from agents import FunctionTool, ToolGuardrailFunctionOutput, ToolInputGuardrail

    binding = Binding(runner, context, provider, approval)

    # Guardrails begin in the model's order. The application's hooks may then hold any call back.
    def keep_order(data: Any) -> ToolGuardrailFunctionOutput:
        run = data.context
        queue_of(run.usage, {}).expect(run.tool_call_id, run.tool_name in binding.writers)
        return ToolGuardrailFunctionOutput.allow()

    def tool(function: Function) -> "Tool":
        async def invoke(run: Any, arguments: str) -> str:
            return text(await binding.acall(function.name, arguments, run))

        async def invoke_in_order(run: Any, arguments: str) -> str:
            queue = queue_of(run.usage, {})
            with queue.holding(run.tool_call_id, function.name in binding.writers):
                await on_the_loop(queue.wait, run.tool_call_id, hook=True)
                return await invoke(run, arguments)

        async def is_enabled(run: Any, agent: Any) -> bool:
            offered = await binding.offered(function.name, run)
            if offered not in (None, function):
                raise out_of_scope(function.name)
            return offered is not None

        return FunctionTool(
            name=function.name,
            description=function.description,
            params_json_schema=function.schema,
            on_invoke_tool=invoke_in_order if binding.writers else invoke,
            strict_json_schema=function.is_strict,
            is_enabled=is_enabled if binding.varies else True,
            tool_input_guardrails=[ToolInputGuardrail(keep_order)] if binding.writers else None,
            needs_approval=binding.needs_approval(function.name),
        )

    return [tool(function) for function in binding.functions().values()]
