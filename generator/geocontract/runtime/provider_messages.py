"""Where each provider puts tool calls in a response, and how it wants their results back.

A response is read by attribute or by key alike, so no provider's SDK is ever imported.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from geocontract.runtime.answers import Answer
from geocontract.runtime.package import Messages

Message = dict[str, Any]
_ABSENT = object()
_OUT_OF_TOKENS = ("max_tokens", "model_context_window_exceeded")


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    name: Any
    arguments: Any
    is_cut_off: bool = False
    """The model ran out of tokens in this call, so its arguments may lack their end."""


class NotAResponse(Exception):
    """Raised so that another provider's response cannot pass for one with no calls."""


def _get(holder: Any, *names: str, default: Any = None) -> Any:
    """The first of `names` that `holder` has, as a key or an attribute."""
    for name in names:
        is_mapping = isinstance(holder, Mapping)
        value = holder.get(name, _ABSENT) if is_mapping else getattr(holder, name, _ABSENT)
        if value is not _ABSENT:
            return value
    return default


def _has(holder: Any, *names: str) -> bool:
    return _get(holder, *names, default=_ABSENT) is not _ABSENT


def _blocks(holder: Any, name: str) -> list[Any]:
    blocks = _get(holder, name)
    if not isinstance(blocks, (list, tuple)):
        raise NotAResponse
    return list(blocks)


def _call(call_id: Any, holder: Any, arguments: str) -> ToolCall:
    # A call with no arguments at all is how several providers write an empty object.
    sent = _get(holder, arguments)
    return ToolCall(call_id, _get(holder, "name"), {} if sent is None else sent)


def _chat_calls(response: Any) -> list[ToolCall]:
    choice = _blocks(response, "choices")[0] if _get(response, "choices") else response
    message = _get(choice, "message", default=choice)
    # A chunk of a stream has a `delta` for a message, and Anthropic's message has blocks.
    is_plain = _has(message, "role") and not isinstance(_get(message, "content"), list)
    is_chosen = choice is not response and message is not choice
    if not (is_chosen or is_plain or _has(message, "tool_calls")):
        raise NotAResponse
    return [
        _call(_get(call, "id"), function, "arguments")
        for call in _get(message, "tool_calls") or ()
        if (function := _get(call, "function"))
    ]


def _responses_calls(response: Any) -> list[ToolCall]:
    items = [item for item in _blocks(response, "output") if _get(item, "type") == "function_call"]
    return [_call(_get(item, "call_id"), item, "arguments") for item in items]


def _anthropic_calls(response: Any) -> list[ToolCall]:
    calls = [
        _call(_get(block, "id"), block, "input") if _get(block, "type") == "tool_use" else None
        for block in _blocks(response, "content")
    ]
    return _ended(calls, _get(response, "stop_reason"))


def _ended(blocks: list[ToolCall | None], reason: Any) -> list[ToolCall]:
    """Arguments that come already parsed show no sign of a cut, and may even be valid."""
    if reason in _OUT_OF_TOKENS and blocks and (last := blocks[-1]):
        blocks = [*blocks[:-1], replace(last, is_cut_off=True)]
    return [call for call in blocks if call]


def _gemini_calls(response: Any) -> list[ToolCall]:
    if not _has(response, "candidates", "parts", "promptFeedback", "prompt_feedback"):
        raise NotAResponse
    has_candidates = bool(_get(response, "candidates"))
    content = _get(_blocks(response, "candidates")[0], "content") if has_candidates else response
    calls = [_get(part, "functionCall", "function_call") for part in _get(content, "parts") or ()]
    return [_call(_get(call, "id"), call, "args") for call in calls if call]


def _bedrock_calls(response: Any) -> list[ToolCall]:
    blocks = _blocks(_get(_get(response, "output"), "message"), "content")
    uses = [_get(block, "toolUse") for block in blocks]
    calls = [_call(_get(use, "toolUseId"), use, "input") if use else None for use in uses]
    return _ended(calls, _get(response, "stopReason"))


def _mcp_calls(request: Any) -> list[ToolCall]:
    params = _get(request, "params", default=request)
    if not isinstance(_get(params, "name"), str):
        raise NotAResponse
    return [_call(None, params, "arguments")]


def text(answer: Answer) -> str:
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":"))


def _is_error(answer: Answer) -> bool:
    return bool(answer["status"] != "ok")


def _chat_result(call: ToolCall, answer: Answer) -> Message:
    return {"role": "tool", "tool_call_id": call.id, "content": text(answer)}


def _mistral_result(call: ToolCall, answer: Answer) -> Message:
    return _chat_result(call, answer) | {"name": call.name}


def _ollama_result(call: ToolCall, answer: Answer) -> Message:
    identified = {"tool_call_id": call.id} if call.id else {}
    return {"role": "tool", "tool_name": call.name, "content": text(answer), **identified}


def _responses_result(call: ToolCall, answer: Answer) -> Message:
    return {"type": "function_call_output", "call_id": call.id, "output": text(answer)}


def _anthropic_result(call: ToolCall, answer: Answer) -> Message:
    marker = {"is_error": True} if _is_error(answer) else {}
    return {"type": "tool_result", "tool_use_id": call.id, "content": text(answer), **marker}


def _gemini_result(call: ToolCall, answer: Answer) -> Message:
    identified = {"id": call.id} if call.id else {}
    response = {"error" if _is_error(answer) else "output": answer}
    return {"functionResponse": {**identified, "name": call.name, "response": response}}


def _bedrock_result(call: ToolCall, answer: Answer) -> Message:
    marker = {"status": "error"} if _is_error(answer) else {}
    return {"toolResult": {"toolUseId": call.id, "content": [{"json": answer}], **marker}}


def _mcp_result(call: ToolCall, answer: Answer) -> Message:
    content = [{"type": "text", "text": text(answer)}]
    return {"content": content, "structuredContent": answer, "isError": _is_error(answer)}


@dataclass(frozen=True)
class Exchange:
    calls: Callable[[Any], list[ToolCall]]
    result: Callable[[ToolCall, Answer], Message]
    turn_key: str | None = None
    """If set, all results go back in one user turn, under this key."""

    def messages(self, answered: list[tuple[ToolCall, Answer]]) -> list[Message]:
        results = [self.result(call, answer) for call, answer in answered]
        return [{"role": "user", self.turn_key: results}] if self.turn_key and results else results


EXCHANGES: dict[Messages, Exchange] = {
    "openai-chat": Exchange(_chat_calls, _chat_result),
    "openai-responses": Exchange(_responses_calls, _responses_result),
    "anthropic": Exchange(_anthropic_calls, _anthropic_result, "content"),
    "gemini": Exchange(_gemini_calls, _gemini_result, "parts"),
    "bedrock": Exchange(_bedrock_calls, _bedrock_result, "content"),
    "mistral": Exchange(_chat_calls, _mistral_result),
    "ollama": Exchange(_chat_calls, _ollama_result),
    "mcp": Exchange(_mcp_calls, _mcp_result),
}
