"""The name, description and schema inside any provider's list of tools."""

import copy
from dataclasses import dataclass
from typing import Any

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
    }


def add(tools: list[Any], name: str, description: str, required: dict[str, Any]) -> None:
    """Append a tool with these parameters, in the envelope and dialect of the first."""
    entries = _entries(tools)
    entries.append(copy.deepcopy(entries[0]))
    inner = _unwrapped(entries[-1])
    inner.pop("input_examples", None)
    inner.update(name=name, description=description)
    _schema(inner).update(properties=required, required=[*required])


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
