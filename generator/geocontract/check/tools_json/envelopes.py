"""Takes tool definitions out of whichever provider's envelope they are in."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from geocontract.check.tools_json.schemas import Reader
from geocontract.errors import GeocontractError
from geocontract.spec.diagnostics import KeyPath

_DECLARATIONS = ("functionDeclarations", "function_declarations")
# A request body, a Bedrock `toolConfig`, or the reply to MCP's `tools/list`.
_LISTS = ("tools", "functions", "toolConfig", "result")
_SCHEMA_KEYS = {
    "input_schema": "anthropic",
    "inputSchema": "mcp",
    "parametersJsonSchema": "gemini",
    "parameters_json_schema": "gemini",
}


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    at: KeyPath
    description: str
    raw_schema: Any
    schema_at: KeyPath
    provider: str
    """The provider whose envelope it came in."""
    written: dict[str, Any]

    @cached_property
    def schema(self) -> Reader:
        return Reader(self.raw_schema, self.schema_at)

    @property
    def strict(self) -> bool:
        return self.written.get("strict") is True

    @property
    def examples(self) -> list[dict[str, Any]]:
        examples = self.written.get("input_examples")
        return [e for e in examples if isinstance(e, dict)] if isinstance(examples, list) else []


def read(value: Any, file: str) -> list[Definition]:
    if not (definitions := list(_find(value, (), None, file))):
        raise GeocontractError(
            f"{file} holds no tool definitions. Give the list that a provider takes as `tools`, "
            "a request that holds one, or an MCP tool list."
        )
    return definitions


def _find(value: Any, at: KeyPath, provider: str | None, file: str) -> Iterator[Definition]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find(item, (*at, index), provider, file)
        return
    if not isinstance(value, dict):
        if at:
            raise GeocontractError(f"{file}: {_pointer(at)} is not a tool definition")
        return
    wrappers = {"function": "openai-chat", "toolSpec": "bedrock"}
    wrappers |= dict.fromkeys(_DECLARATIONS, "gemini-openapi")
    for key in (*wrappers, *_LISTS):
        if key in value:
            yield from _find(value[key], (*at, key), wrappers.get(key), file)
            return
    has_schema = bool(value.keys() & {"parameters", *_SCHEMA_KEYS})
    # Anything else is a tool that the provider runs itself, such as its web search.
    if has_schema or provider or value.get("type") == "function" or (at and "description" in value):
        yield _definition(value, at, provider, file)


def _definition(tool: dict[str, Any], at: KeyPath, provider: str | None, file: str) -> Definition:
    name, description = tool.get("name"), tool.get("description") or ""
    if not isinstance(name, str) or not isinstance(description, str):
        raise GeocontractError(f"{file}: {_pointer(at)} needs text as its name and description")
    key = next((key for key in _SCHEMA_KEYS if key in tool), "parameters")
    raw = tool.get(key)
    schema_at: KeyPath = (*at, key)
    if provider == "bedrock":
        raw = raw.get("json", raw) if isinstance(raw, dict) else raw
        schema_at += ("json",)
    elif key in _SCHEMA_KEYS:
        provider = _SCHEMA_KEYS[key]
    elif provider is None and isinstance(raw, dict) and raw.get("type") == "OBJECT":
        provider = "gemini-openapi"
    elif provider is None:
        provider = "openai-responses" if tool.get("type") == "function" else "openai-chat"
    if raw is None:
        closed = {} if provider == "gemini-openapi" else {"additionalProperties": False}
        raw = {"type": "object", "properties": {}, **closed}
    return Definition(
        name=name,
        at=at,
        description=description,
        raw_schema=raw,
        schema_at=schema_at,
        provider=provider,
        written=tool,
    )


def _pointer(at: KeyPath) -> str:
    return "/" + "/".join(map(str, at))
