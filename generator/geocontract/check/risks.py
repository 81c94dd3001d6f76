"""Limits that providers do not publish, or publish for one host only."""

from collections.abc import Iterator, Mapping
from typing import Any

from geocontract.check.rules import quote
from geocontract.emit import budgets
from geocontract.emit.dialect import Dialect

# https://learn.microsoft.com/en-au/azure/ai-services/openai/how-to/structured-outputs
_AZURE_PROPERTIES = 100
_AZURE_LEVELS = 5
# https://github.com/googleapis/python-genai/issues/2170
_GEMINI_ITEMS = 960
# https://github.com/googleapis/python-genai/issues/2133 has the symptom; LiteLLM keeps under this.
_GEMINI_ENUM_BYTES = 2000

Schema = Mapping[str, Any]


def exceeded(schemas: Mapping[str, Schema], dialect: Dialect) -> Iterator[tuple[str | None, str]]:
    """What is at risk, in words, with the tool to blame or None for the whole list."""
    inside = {tool: [node for _, node in budgets.nodes(s)] for tool, s in schemas.items()}
    if dialect.messages in ("openai-chat", "openai-responses") and dialect.null_for_omitted:
        for tool, nodes in inside.items():
            properties = sum(len(node.get("properties", ())) for node in nodes)
            for count, limit, what in (
                (properties, _AZURE_PROPERTIES, "properties"),
                (_object_levels(schemas[tool]), _AZURE_LEVELS, "levels of objects"),
            ):
                if count > limit:
                    message = f"Azure OpenAI may refuse over {limit} {what} in strict mode"
                    yield tool, f"{message}, and {quote(tool)} has {count}"
    if dialect.messages == "gemini":
        every = [node for nodes in inside.values() for node in nodes]
        if (items := sum(node.get("maxItems", 0) for node in every)) > _GEMINI_ITEMS:
            message = f"Gemini may refuse arrays whose sizes add up to over {_GEMINI_ITEMS}"
            yield None, f"{message}, and these add up to {items}; lower the largest"
        texts = [v for node in every for v in node.get("enum", ()) if isinstance(v, str)]
        size = len("".join(texts).encode(errors="replace"))
        if size > _GEMINI_ENUM_BYTES:
            message = f"Gemini in mode ANY may refuse over {_GEMINI_ENUM_BYTES} bytes of values"
            yield None, f"{message}, and these enumerations hold {size}; offer fewer"


def _object_levels(schema: Schema) -> int:
    """Azure does not say that arrays or unions count, so only objects do."""
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    inner += filter(None, [schema.get("items")])
    return ("properties" in schema) + max(map(_object_levels, inner), default=0)
