"""The name, description and schema inside any provider's list of tools."""

import copy
from dataclasses import dataclass
from typing import Any

from geocontract.package import Messages

_SCHEMA_KEYS = "parameters", "parametersJsonSchema", "input_schema", "inputSchema"


@dataclass(frozen=True)
class Function:
    name: str
    description: str
    schema: dict[str, Any]
    is_strict: bool


def functions(tools: list[Any]) -> dict[str, Function]:
    return {
        inner["name"]: Function(
            inner["name"], inner["description"], _schema(inner), inner.get("strict", False)
        )
        for inner in map(_unwrapped, _entries(tools))
        if "description" in inner  # The provider's own search for deferred tools has none.
    }


def add(tools: list[Any], name: str, description: str, required: dict[str, Any]) -> None:
    """Append a tool with these parameters, in the envelope and dialect of the first."""
    entries = _entries(tools)
    entries.append(copy.deepcopy(entries[0]))
    inner = _unwrapped(entries[-1])
    for key in ("input_examples", "defer_loading", "output_schema", "responseJsonSchema"):
        inner.pop(key, None)
    inner.update(name=name, description=description)
    _schema(inner).update(properties=required, required=[*required])


def mark_for_caching(tools: list[Any], shape: Messages | None) -> None:
    """Ask the provider to cache the list. Those not named here do so unasked, or not at all."""
    # Anthropic refuses the marker on a tool that is loaded late.
    loaded = [tool for tool in tools if not tool.get("defer_loading")]
    if loaded and shape == "anthropic":
        loaded[-1]["cache_control"] = {"type": "ephemeral"}
    elif loaded and shape in ("bedrock", "bedrock-text"):
        tools.append({"cachePoint": {"type": "default"}})


def _entries(tools: list[Any]) -> list[Any]:
    entries: list[Any] = tools[0].get("functionDeclarations", tools) if tools else []
    return entries


def _unwrapped(entry: dict[str, Any]) -> dict[str, Any]:
    return entry.get("function") or entry.get("toolSpec") or entry


def _schema(inner: dict[str, Any]) -> dict[str, Any]:
    # Gemini's OpenAPI subset leaves out a schema that has no properties.
    key = next((key for key in _SCHEMA_KEYS if key in inner), "parameters")
    schema = inner.setdefault(key, {"type": "object", "properties": {}})
    unwrapped: dict[str, Any] = schema.get("json", schema)
    return unwrapped
