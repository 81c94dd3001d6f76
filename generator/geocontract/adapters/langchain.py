"""Tools for LangChain and LangGraph."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import create_model

from geocontract.adapters._binding import Binding, out_of_scope
from geocontract.adapters._order import queue_of
from geocontract.errors import CallFailed, needs_extra
from geocontract.operations.answer_rows import Answer
from geocontract.runtime import answers
from geocontract.runtime.provider_messages import text
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import Waiting, finish, in_this_thread, on_the_loop

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

__all__ = ["tools"]

_STATE = "geocontract_graph_state"
"""The argument under which LangGraph hands a tool its state."""


def tools(
    runner: Runner, context: Any = None, *, provider: str = "openai-chat", approval: bool = True
) -> "list[BaseTool]":
    """For `create_agent` or `bind_tools`. `context` may be a function of the `RunnableConfig`.

    With `approval`, a destructive call interrupts its graph until a person approves it.
    """
    with needs_extra("langchain"):
        from langchain_core.runnables.config import ensure_config, var_child_runnable_config
        from langchain_core.tools import BaseTool, ToolException
        from langgraph.prebuilt import InjectedState

    binding = Binding(runner, context, provider, approval)
    functions = binding.functions()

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

    class OrderedTool(RunnerTool):
        def get_input_schema(self, config: Any = None) -> Any:
            injected: dict[str, Any] = {_STATE: (Annotated[Any, InjectedState], None)}
            return create_model(self.name, **injected)

        def invoke(self, input: Any, config: Any = None, **more: Any) -> Any:
            run = partial(super().invoke, input, config, **more)
            return finish(_in_order(run, input, binding, in_this_thread))

        async def ainvoke(self, input: Any, config: Any = None, **more: Any) -> Any:
            run = partial(super().ainvoke, input, config, **more)
            return await _in_order(run, input, binding, on_the_loop)

    kind = OrderedTool if binding.writers else RunnerTool
    return [
        kind(name=name, description=f.description, args_schema=f.schema, handle_tool_error=True)
        for name, f in functions.items()
    ]


async def _in_order(run: Callable[[], Any], call: Any, binding: Binding, wait: Waiting) -> Any:
    is_call = isinstance(call, dict) and call.get("type") == "tool_call"
    state = call["args"].pop(_STATE, None) if is_call else None
    if state is None:
        return await wait(run)
    held = state if isinstance(state, dict) else vars(state)
    turns = (m for m in reversed(held.get("messages", ())) if call["id"] in _writes(m, binding))
    turn = next(turns, run)  # A call that is in no message is a turn of its own.
    writes = _writes(turn, binding)
    queue = queue_of(turn, writes)
    with queue.holding(call["id"], call["name"] in binding.writers):
        await wait(queue.wait, call["id"], hook=True)
        return _unapproved(call, sum(writes.values()), binding) or await wait(run)


def _writes(message: Any, binding: Binding) -> dict[str, bool]:
    ours = (call for call in getattr(message, "tool_calls", ()) if call["name"] in binding.declared)
    return {call["id"]: call["name"] in binding.writers for call in ours}


def _unapproved(call: Any, writes: int, binding: Binding) -> Any:
    """Asks as LangChain's own middleware does for one call. Returns the message of a refusal."""
    from langchain_core.messages import ToolMessage
    from langgraph.config import get_config
    from langgraph.types import interrupt

    name, call_id = call["name"], call["id"]
    if not binding.needs_approval(name):
        return None
    # A node starts again when it resumes, so one that holds the whole turn would write twice.
    has_own_task = "push" in get_config()["metadata"]["langgraph_path"][0]
    if not has_own_task and writes > 1:
        failure = CallFailed("unavailable", "This call needs approval. Send it again, alone.")
    else:
        asked = {"type": "tool_approval", "tool_call_id": call_id, "name": name}
        asked |= {"args": call["args"], "description": binding.declared[name].description}
        if interrupt(asked) == {"type": "approve"}:
            return None
        failure = CallFailed("denied", "The user did not approve this call, so it was not run.")
    answer = answers.failed(name, binding.runner._contents.surface.version, failure)
    return ToolMessage(text(answer), tool_call_id=call_id, name=name, status="error")
