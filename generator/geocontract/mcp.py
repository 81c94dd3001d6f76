"""An MCP server for a toolset, on the official SDK. Needs the extra `mcp`."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from geocontract.errors import needs_extra
from geocontract.runtime.hooks import Caller, check_hook
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import on_the_loop
from geocontract.toolset import Toolset

with needs_extra("mcp"):
    import mcp_types
    from mcp.server.auth.provider import AccessToken
    from mcp.server.lowlevel import Server

__all__ = ["server", "verified"]
from geocontract.runtime import instructions

logger = logging.getLogger("geocontract")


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
        instructions=instructions.of(toolset.prompt, toolset._contents.surface),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


class _Wrapped(AccessToken):
    verified: Any


@dataclass(frozen=True)
class Verifier:
    """A `verify_token` hook as the SDK's `TokenVerifier`."""

    hook: Callable[[str], Any]

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            found = await on_the_loop(self.hook, token, hook=True)
        except Exception as error:  # noqa: BLE001
            # Its message may quote the token.
            logger.warning(
                "verify_token raised %s, so the request is refused", type(error).__name__
            )
            return None
        if not found or isinstance(found, AccessToken):
            return found or None
        return _Wrapped(token=token, client_id="", scopes=[], verified=found)


def verified(request: Any) -> Any:
    """What `verify_token` returned for this request, or None on standard input."""
    if request is None or request.request is None:
        return None
    token = request.request.user.access_token
    return token.verified if isinstance(token, _Wrapped) else token
