"""An MCP server for a toolset, on the official SDK. Needs the extra `mcp`."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from geocontract.contract.parameters import Parameter
from geocontract.contract.scope import MAP_TOOL
from geocontract.emit.schema import constraints
from geocontract.errors import ArgumentRejected, CallFailed, needs_extra
from geocontract.export import pages
from geocontract.runtime import instructions, map_tools, provider_messages
from geocontract.runtime.hooks import Caller, check_hook
from geocontract.runtime.maps import Viewer
from geocontract.runtime.runner import GEOJSON_LIMIT, Runner
from geocontract.runtime.sync_async import on_the_loop
from geocontract.runtime.turns import ToolCall, Turn
from geocontract.runtime.views import View
from geocontract.toolset import Toolset

with needs_extra("mcp"):
    import mcp_types
    from mcp import MCPError
    from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
    from mcp.server.auth.provider import AccessToken
    from mcp.server.lowlevel import Server

__all__ = ["server", "verified"]

_GEOJSON = "application/geo+json"
_FIRST_WITH_LINKS = "2025-06-18"

logger = logging.getLogger("geocontract")


def server(
    toolset: Toolset,
    runner: Runner,
    *,
    context: Callable[[Any], Any] | None = None,
    show_map: bool = True,
) -> Server[Any]:
    """A server that lists the generated definitions, and answers through `runner`.

    `context`, plain or async, turns the SDK's request context into the `context` of a call.
    If it raises, the call is denied.
    """
    check_hook("context", context)
    toolset._contents.provider("mcp")
    service = _Service(runner, context, show_map)
    made: Server[Any] = Server(
        toolset.name,
        version=toolset.version,
        on_list_tools=service.list_tools,
        on_call_tool=service.call_tool,
        **(service.resource_handlers() if runner._executor else {}),
    )
    if service.map:
        made.extensions[EXTENSION_ID] = {}
    if service.is_scoped:
        made.middleware.append(service.add_instructions)
    else:
        made.instructions = _instructions(runner._pipeline.view)
    return made


def _instructions(view: View) -> str:
    return instructions.of(view.prompt(), view.surface)


class _Service:
    def __init__(
        self, runner: Runner, context: Callable[[Any], Any] | None, show_map: bool
    ) -> None:
        self._runner, self._pipeline, self._context = runner, runner._pipeline, context
        self._surface = runner._contents.surface
        self._prefix = f"geocontract://{self._surface.name}/geojson/"
        self.is_scoped = self._pipeline.hooks.scope is not None
        self._page = f"ui://{self._surface.name}/map.html"
        # A tool of the spec keeps its name, and then there is no map.
        is_free = self._surface.tools.keys().isdisjoint(map_tools.TOOLS)
        has_map = show_map and is_free and runner._executor
        self.map = map_tools.MapTools(self._pipeline) if has_map else None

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
                result["instructions"] = await on_the_loop(_instructions, await self._view(ctx))
        return result

    async def list_tools(self, request: Any, params: Any) -> mcp_types.ListToolsResult:
        view = await self._view(request)
        tools = await on_the_loop(view.definitions, "mcp")
        if self.map and MAP_TOOL not in view.hidden.tools:
            tools += [_definition(name, self._page) for name in map_tools.TOOLS]
        return mcp_types.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(self, request: Any, params: Any) -> mcp_types.CallToolResult:
        if self.map and params.name in map_tools.TOOLS:
            result = await self._call_of_map(self.map, params, self._caller(request))
            linked = result.get("structuredContent", {}).get("features", ())
        else:
            (result,) = await self._runner.arespond("mcp", params, self._caller(request))
            linked = filter(None, [result["structuredContent"].get("result_ref")])
        for ref in linked:
            uri = self._prefix + quote(ref, safe="")
            result.setdefault("_meta", {"geocontract/geojson": uri})
            if request.protocol_version >= _FIRST_WITH_LINKS:
                link = {"type": "resource_link", "uri": uri, "name": ref, "mimeType": _GEOJSON}
                result["content"].append(link | {"annotations": {"audience": ["user"]}})
        return mcp_types.CallToolResult.model_validate(result)

    async def _call_of_map(self, tools: map_tools.MapTools, params: Any, caller: Any) -> Any:
        call = ToolCall(None, params.name, params.arguments or {})
        answer = await self._pipeline.call(call, caller, on_the_loop, None, None, tools.answer)
        (result,) = provider_messages.write("mcp", Turn([call]), [answer])
        if "features" in answer:
            result["content"][0]["text"] = answer["message"]
        if "data" in answer:  # The page reads the text, and a part is too long to send twice.
            del result["structuredContent"]
        return result

    def resource_handlers(self) -> dict[str, Any]:
        template = mcp_types.ResourceTemplate(
            name="geojson",
            uri_template=self._prefix + "{ref}{?limit,simplify_m}",
            description="The features of a ref, in longitude and latitude, for drawing a map.",
            mime_type=_GEOJSON,
        )

        async def list_resources(request: Any, params: Any) -> Any:
            page = mcp_types.Resource(name="map", uri=self._page, mime_type=APP_MIME_TYPE)
            return mcp_types.ListResourcesResult(resources=[page] if self.map else [])

        async def list_templates(request: Any, params: Any) -> Any:
            return mcp_types.ListResourceTemplatesResult(resource_templates=[template])

        return {
            "on_list_resources": list_resources,
            "on_list_resource_templates": list_templates,
            "on_read_resource": self._read,
        }

    async def _read(self, request: Any, params: Any) -> mcp_types.ReadResourceResult:
        if self.map and params.uri == self._page:
            page = await on_the_loop(pages.of_map)
            return _resource(params.uri, APP_MIME_TYPE, str(page))
        path, _, query = params.uri.partition("?")
        try:
            options = {key: json.loads(value) for key, value in parse_qsl(query)}
        except ValueError:
            options = None
        if not path.startswith(self._prefix) or options is None:
            message = f"A resource is {self._prefix}REF, with limit and simplify_m as numbers."
            raise MCPError(mcp_types.INVALID_PARAMS, message)
        sent = {"limit": GEOJSON_LIMIT, "simplify_m": 0, **options}
        sent["ref"] = unquote(path.removeprefix(self._prefix))
        with _as_protocol_error():
            principal = await self._pipeline.identify(self._caller(request), on_the_loop)
            found = await Viewer(principal, self._pipeline.hooks, on_the_loop).geojson(sent)
        return _resource(params.uri, _GEOJSON, await on_the_loop(provider_messages.text, found))


def _resource(uri: str, mime_type: str, text: str) -> mcp_types.ReadResourceResult:
    content = mcp_types.TextResourceContents(uri=uri, mime_type=mime_type, text=text)
    return mcp_types.ReadResourceResult(contents=[content])


def _definition(name: str, page: str) -> dict[str, Any]:
    tool = map_tools.TOOLS[name]
    return {
        "name": name,
        "description": tool.description,
        "inputSchema": _schema(tool.arguments),
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
        "_meta": {"ui": {"resourceUri": page} if name == MAP_TOOL else {"visibility": ["app"]}},
    }


def _schema(parameter: Parameter) -> dict[str, Any]:
    schema = {"type": parameter.type, **constraints(parameter)}
    if parameter.description:
        schema["description"] = parameter.description
    if parameter.items:
        schema["items"] = _schema(parameter.items)
    if members := parameter.parameters:
        schema["properties"] = {each.name: _schema(each) for each in members}
        schema["required"] = [each.name for each in members if each.required]
        schema["additionalProperties"] = False
    return schema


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
