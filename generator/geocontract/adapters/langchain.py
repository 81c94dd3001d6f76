"""Tools for LangChain and LangGraph."""

from typing import TYPE_CHECKING, Any

from geocontract.adapters._binding import Binding, out_of_scope
from geocontract.errors import needs_extra
from geocontract.operations.answer_rows import Answer
from geocontract.runtime.provider_messages import text
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import finish, in_this_thread

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

__all__ = ["tools"]


def tools(
    runner: Runner, context: Any = None, *, provider: str = "openai-chat"
) -> "list[BaseTool]":
    """For `create_agent` or `bind_tools`. `context` may be a function of the `RunnableConfig`."""
    with needs_extra("langchain"):
        from langchain_core.runnables.config import ensure_config, var_child_runnable_config
        from langchain_core.tools import BaseTool, ToolException

    binding = Binding(runner, context, provider)
    functions = {function.name: function for function in binding.functions()}

    def content(answer: Answer) -> str:
        if answer["status"] != "ok":
            raise ToolException(text(answer))
        return text(answer)

    # Not a StructuredTool, which would take an argument named `config` for its own.
    class RunnerTool(BaseTool):
        def _run(self, /, **arguments: Any) -> str:
            return content(binding.call(self.name, arguments, ensure_config()))

        async def _arun(self, /, **arguments: Any) -> str:
            return content(await binding.acall(self.name, arguments, ensure_config()))

        @property
        def tool_call_schema(self) -> Any:
            # An agent reads this in each run, to show the tool to its model.
            if binding.varies and var_child_runnable_config.get():
                offered = finish(binding.offered(self.name, ensure_config(), in_this_thread))
                if offered != functions[self.name]:
                    raise out_of_scope(self.name)
            return super().tool_call_schema

    return [
        RunnerTool(
            name=name, description=each.description, args_schema=each.schema, handle_tool_error=True
        )
        for name, each in functions.items()
    ]
