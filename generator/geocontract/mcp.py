"""An MCP server for a toolset, on the official SDK. Needs the extra `mcp`."""

from collections.abc import Callable
from typing import Any

from geocontract.errors import needs_extra
from geocontract.runtime.runner import Caller, Runner, check_hook
from geocontract.toolset import Toolset

with needs_extra("mcp"):
    import mcp_types
    from mcp.server.lowlevel import Server

__all__ = ["server"]


def server(
    toolset: Toolset, runner: Runner, *, context: Callable[[Any], Any] | None = None
) -> Server[Any]:
    """A server that lists the generated definitions unchanged, and answers through `runner`.

    `context`, plain or async, turns the SDK's request context into the `context` of a call.
    If it raises, the call is denied.
    """
    check_hook("context", context)
    tools = [mcp_types.Tool.model_validate(tool) for tool in toolset.definitions("mcp")]

    async def list_tools(request: Any, params: Any) -> mcp_types.ListToolsResult:
        return mcp_types.ListToolsResult(tools=tools)

    async def call_tool(request: Any, params: Any) -> mcp_types.CallToolResult:
        caller = Caller(context, request) if context else None
        (result,) = await runner.arespond("mcp", params, caller)
        return mcp_types.CallToolResult.model_validate(result)

    return Server(
        toolset.name,
        version=toolset.version,
        instructions=toolset.prompt,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
