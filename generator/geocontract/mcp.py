"""An MCP server for a toolset, on the official SDK. Needs the extra `mcp`."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from geocontract.errors import ArgumentRejected, CallFailed, needs_extra
from geocontract.operations import feature_collection
from geocontract.runtime import provider_messages
from geocontract.runtime.hooks import Caller, check_hook
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import on_the_loop
from geocontract.runtime.views import View
from geocontract.toolset import Toolset

with needs_extra("mcp"):
    import mcp_types
    from mcp import MCPError
    from mcp.server.auth.provider import AccessToken
    from mcp.server.lowlevel import Server

__all__ = ["server", "verified"]
from geocontract.runtime import instructions

_GEOJSON = "application/geo+json"
_FIRST_WITH_LINKS = "2025-06-18"

logger = logging.getLogger("geocontract")


def server(
    toolset: Toolset, runner: Runner, *, context: Callable[[Any], Any] | None = None
) -> Server[Any]:
    """A server that lists the generated definitions, and answers through `runner`.

    `context`, plain or async, turns the SDK's request context into the `context` of a call.
    If it raises, the call is denied.
    """
    check_hook("context", context)
    toolset._contents.provider("mcp")
    service = _Service(runner, context)
    made: Server[Any] = Server(
        toolset.name,
        version=toolset.version,
        on_list_tools=service.list_tools,
        on_call_tool=service.call_tool,
        **(service.resource_handlers() if runner._executor else {}),
    )
    if service.is_scoped:
        made.middleware.append(service.add_instructions)
    else:
        made.instructions = _instructions(runner._pipeline.view)
    return made


def _instructions(view: View) -> str:
    return instructions.of(view.prompt(), view.surface)


class _Service:
    def __init__(self, runner: Runner, context: Callable[[Any], Any] | None) -> None:
        self._runner, self._pipeline, self._context = runner, runner._pipeline, context
        self._surface = runner._contents.surface
        self._prefix = f"geocontract://{self._surface.name}/geojson/"
        self.is_scoped = self._pipeline.hooks.scope is not None

    def _caller(self, request: Any) -> Caller | None:
        return Caller(self._context, request) if self._context else None

    async def _view(self, request: Any) -> View:
        if not self.is_scoped:
            return self._pipeline.view
        with _as_protocol_error():
            return (await self._pipeline.identify(self._caller(request), on_the_loop)).view

    async def add_instructions(self, ctx: Any, call_next: Any) -> Any:
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover"):
            with suppress(MCPError):
                result["instructions"] = _instructions(await self._view(ctx))
        return result

    async def list_tools(self, request: Any, params: Any) -> mcp_types.ListToolsResult:
        tools = (await self._view(request)).definitions("mcp")
        return mcp_types.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(self, request: Any, params: Any) -> mcp_types.CallToolResult:
        (result,) = await self._runner.arespond("mcp", params, self._caller(request))
        if ref := result["structuredContent"].get("result_ref"):
            uri = self._prefix + quote(ref, safe="")
            result["_meta"] = {"geocontract/geojson": uri}
            if request.protocol_version >= _FIRST_WITH_LINKS:
                link = {"type": "resource_link", "uri": uri, "name": ref, "mimeType": _GEOJSON}
                result["content"].append(link | {"annotations": {"audience": ["user"]}})
        return mcp_types.CallToolResult.model_validate(result)

    def resource_handlers(self) -> dict[str, Any]:
        template = mcp_types.ResourceTemplate(
            name="geojson",
            uri_template=self._prefix + "{ref}{?limit,simplify_m}",
            description="The features of a ref, in longitude and latitude, for drawing a map.",
            mime_type=_GEOJSON,
        )

        async def list_resources(request: Any, params: Any) -> Any:
            # The SDK announces resources only if they can be listed.
            return mcp_types.ListResourcesResult(resources=[])

        async def list_templates(request: Any, params: Any) -> Any:
            return mcp_types.ListResourceTemplatesResult(resource_templates=[template])

        return {
            "on_list_resources": list_resources,
            "on_list_resource_templates": list_templates,
            "on_read_resource": self._read,
        }

    async def _read(self, request: Any, params: Any) -> mcp_types.ReadResourceResult:
        path, _, query = params.uri.partition("?")
        try:
            options = {key: json.loads(value) for key, value in parse_qsl(query)}
        except ValueError:
            options = None
        if not path.startswith(self._prefix) or options is None:
            message = f"A resource is {self._prefix}REF, with limit and simplify_m as numbers."
            raise MCPError(mcp_types.INVALID_PARAMS, message)
        sent = {"limit": feature_collection.LIMIT, "simplify_m": 0, **options}
        sent["ref"] = unquote(path.removeprefix(self._prefix))
        with _as_protocol_error():
            found = await self._pipeline.geojson(sent, self._caller(request), on_the_loop)
        text = await on_the_loop(provider_messages.text, found)
        content = mcp_types.TextResourceContents(uri=params.uri, mime_type=_GEOJSON, text=text)
        return mcp_types.ReadResourceResult(contents=[content])


@contextmanager
def _as_protocol_error() -> Iterator[None]:
    try:
        yield
    except ArgumentRejected as rejected:
        raise MCPError(mcp_types.INVALID_PARAMS, str(rejected)) from None
    except CallFailed as failure:
        code = mcp_types.INVALID_REQUEST if failure.code == "denied" else mcp_types.INTERNAL_ERROR
        raise MCPError(code, str(failure), {"code": failure.code, "retry": failure.retry}) from None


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
