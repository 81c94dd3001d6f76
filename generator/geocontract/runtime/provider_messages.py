"""Where each provider puts tool calls in a response, and how it wants their results back.

A response is read by attribute or by key alike, so no provider's SDK is ever imported.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from geocontract.errors import GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.package import Messages
from geocontract.runtime.turns import ToolCall, Turn

Message = dict[str, Any]
_ABSENT = object()


class _NotAResponse(Exception):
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


def _items(holder: Any, *names: str, required: bool = False) -> list[Any]:
    items = _get(holder, *names)
    if not isinstance(items, (list, tuple)) and (items or required):
        raise _NotAResponse
    return list(items or ())


def _of_type(items: list[Any], *types: str) -> list[Any]:
    if not all(_has(item, "type") for item in items):
        raise _NotAResponse
    return [item for item in items if _get(item, "type") in types]


def _call(call_id: Any, holder: Any, arguments: str, **more: Any) -> ToolCall:
    # A call with no arguments at all is how several providers write an empty object.
    sent = _get(holder, arguments)
    return ToolCall(call_id, _get(holder, "name"), {} if sent is None else sent, **more)


def text(answer: Answer) -> str:
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":"))


def _if_error(answer: Answer, **marker: Any) -> Message:
    return {} if answer["status"] == "ok" else marker


def _present(**keys: Any) -> Message:
    return {key: value for key, value in keys.items() if value}


# OpenAI Chat Completions, and Mistral and Ollama, which follow it.


def _chat_turn(response: Any) -> Turn:
    choice = _items(response, "choices")[0] if _get(response, "choices") else response
    if choice is response:
        # A bare message will do. Anthropic's has a list of blocks, and Gemini's has parts.
        message = _get(response, "message", default=response)
        is_plain = _has(message, "role") and not isinstance(_get(message, "content"), list)
        is_chat = _has(message, "tool_calls") or (is_plain and not _has(message, "parts"))
        messages = [message] if is_chat else []
    else:
        # Mistral gives several when it has run some calls itself. A stream's chunk has none.
        messages = _items(choice, "messages") or [*filter(None, [_get(choice, "message")])]
    if not messages:
        raise _NotAResponse
    calls = [_chat_call(call) for each in messages for call in _items(each, "tool_calls")]
    if not calls and _get(messages[-1], "function_call"):
        raise GeocontractError("this response uses the deprecated `functions`; send `tools`")
    answered = {_get(each, "tool_call_id") or _ABSENT for each in messages}
    reason = _get(choice, "finish_reason", "done_reason")
    if _get(choice, "done") is False:
        reason = "in_progress"
    if _get(messages[-1], "refusal"):
        reason = "refusal"
    return Turn([call for call in calls if call.id not in answered], reason)


def _chat_call(call: Any) -> ToolCall:
    function = _get(call, "function")
    if not function and not _get(call, "custom"):
        raise _NotAResponse
    return _call(_get(call, "id"), function, "arguments", is_ours=bool(function))


def _chat_result(call: ToolCall, answer: Answer) -> Message:
    return {"role": "tool", "tool_call_id": call.id, "content": text(answer)}


def _mistral_result(call: ToolCall, answer: Answer) -> Message:
    return _chat_result(call, answer) | {"name": call.name}


def _ollama_result(call: ToolCall, answer: Answer) -> Message:
    result = {"role": "tool", "tool_name": call.name, "content": text(answer)}
    return result | _present(tool_call_id=call.id)


# OpenAI Responses.


def _responses_turn(response: Any) -> Turn:
    output = _items(response, "output", required=True)
    items = _of_type(output, "function_call", "custom_tool_call")
    reasons = [_get(_get(response, "incomplete_details"), "reason"), _get(response, "status")]
    reasons += [_get(item, "status") for item in items]
    parts = [part for message in _of_type(output, "message") for part in _items(message, "content")]
    reasons += ["refusal" for part in parts if _get(part, "type") == "refusal"]
    reason = next((each for each in reasons if each not in (None, "completed")), None)
    return Turn([_responses_call(item) for item in items], reason)


def _responses_call(item: Any) -> ToolCall:
    caller = _present(**{key: _get(_get(item, "caller"), key) for key in ("type", "caller_id")})
    return _call(
        _get(item, "call_id"),
        item,
        "arguments",
        is_ours=_get(item, "type") == "function_call",
        echo=_present(caller=caller, namespace=_get(item, "namespace")),
    )


def _responses_result(call: ToolCall, answer: Answer) -> Message:
    return {"type": "function_call_output", "call_id": call.id, "output": text(answer), **call.echo}


# Anthropic.


def _anthropic_turn(response: Any) -> Turn:
    if _get(response, "tool_calls"):
        raise _NotAResponse
    uses = _of_type(_items(response, "content", required=True), "tool_use")
    calls = [
        _call(_get(use, "id"), use, "input", is_ours=not _get(use, "toolset_name")) for use in uses
    ]
    return Turn(calls, _get(response, "stop_reason"))


def _anthropic_result(call: ToolCall, answer: Answer) -> Message:
    result = {"type": "tool_result", "tool_use_id": call.id, "content": text(answer)}
    return result | _if_error(answer, is_error=True)


# Gemini: generateContent, the Live API and Interactions.

_LIVE_KEYS = (
    *("toolCall", "tool_call", "functionCalls", "function_calls"),
    *("serverContent", "server_content", "setupComplete", "setup_complete", "goAway", "go_away"),
    *("toolCallCancellation", "tool_call_cancellation", "voiceActivity", "voice_activity"),
    *("sessionResumptionUpdate", "session_resumption_update"),
)


def _gemini_turn(response: Any) -> Turn:
    if _has(response, "candidates", "promptFeedback", "prompt_feedback"):
        candidate = next(iter(_items(response, "candidates")), None)
        feedback = _get(response, "promptFeedback", "prompt_feedback")
        blocked = _get(feedback, "blockReason", "block_reason") or "no_candidates"
        reason = _get(candidate, "finishReason", "finish_reason") if candidate else blocked
        content = _get(candidate, "content")
    elif _has(response, "parts"):
        content, reason = response, None
    else:
        return _live_turn(response)
    found = (_get(part, "functionCall", "function_call") for part in _items(content, "parts"))
    calls = [call for call in found if call]
    if any(_get(call, "willContinue", "will_continue") for call in calls):
        reason = "in_progress"
    return Turn([_call(_get(call, "id"), call, "args") for call in calls], reason)


def _live_turn(message: Any) -> Turn:
    if not _has(message, *_LIVE_KEYS):
        raise _NotAResponse
    request = _get(message, "toolCall", "tool_call", default=message)
    calls = _items(request, "functionCalls", "function_calls")
    content = _get(message, "serverContent", "server_content")
    reason = None if calls or _get(content, "turnComplete", "turn_complete") else "in_progress"
    return Turn([_call(_get(call, "id"), call, "args") for call in calls], reason, is_live=True)


def _gemini_result(call: ToolCall, answer: Answer) -> Message:
    response = _if_error(answer, error=answer) or {"output": answer}
    return {"functionResponse": {**_present(id=call.id), "name": call.name, "response": response}}


def _interactions_turn(interaction: Any) -> Turn:
    # One that is queued or has failed may have no steps.
    is_empty = _has(interaction, "status") and not _has(interaction, "output")
    steps = _items(interaction, "steps", required=not is_empty)
    # One that is fetched again holds the earlier calls too, with their results.
    answered = {_get(step, "call_id") for step in _of_type(steps, "function_result")}
    calls = [
        _call(_get(step, "id"), step, "arguments") for step in _of_type(steps, "function_call")
    ]
    return Turn([call for call in calls if call.id not in answered], _get(interaction, "status"))


def _interactions_result(call: ToolCall, answer: Answer) -> Message:
    result = {"type": "function_result", "call_id": call.id, "name": call.name}
    return result | {"result": text(answer)} | _if_error(answer, is_error=True)


# Bedrock Converse.


def _bedrock_turn(response: Any) -> Turn:
    blocks = _items(_get(_get(response, "output"), "message"), "content", required=True)
    uses = [use for block in blocks if (use := _get(block, "toolUse"))]
    uses = [use for use in uses if _get(use, "type") != "server_tool_use"]
    calls = [_call(_get(use, "toolUseId"), use, "input") for use in uses]
    return Turn(calls, _get(response, "stopReason"))


def _bedrock_result(call: ToolCall, answer: Answer) -> Message:
    result = {"toolUseId": call.id, "content": [{"json": answer}]}
    return {"toolResult": result | _if_error(answer, status="error")}


def _bedrock_text_result(call: ToolCall, answer: Answer) -> Message:
    # botocore documents `status` for Nova and Claude alone.
    return {"toolResult": {"toolUseId": call.id, "content": [{"text": text(answer)}]}}


# MCP.


def _mcp_turn(request: Any) -> Turn:
    params = _get(request, "params", default=request)
    if not isinstance(_get(params, "name"), str):
        raise _NotAResponse
    return Turn([_call(None, params, "arguments")])


def _mcp_result(call: ToolCall, answer: Answer) -> Message:
    content = [{"type": "text", "text": text(answer)}]
    return {"content": content, "structuredContent": answer, "isError": answer["status"] != "ok"}


def _langchain_turn(message: Any) -> Turn:
    """LangChain's `AIMessage` has one shape, whichever provider is behind it."""
    calls = _items(message, "tool_calls") + _items(message, "invalid_tool_calls")
    keys = "finish_reason", "stop_reason", "stopReason", "done_reason", "status"
    reason = _get(_get(message, "response_metadata"), *keys)
    if _has(message, "tool_call_chunks") and not reason and not _get(message, "chunk_position"):
        reason = "in_progress"
    return Turn([_call(_get(call, "id"), call, "args") for call in calls], reason)


# The reader, the writer, and the key under which all results go back in one user turn.
_FORMATS: dict[
    Messages, tuple[Callable[[Any], Turn], Callable[[ToolCall, Answer], Message], str | None]
] = {
    "openai-chat": (_chat_turn, _chat_result, None),
    "mistral": (_chat_turn, _mistral_result, None),
    "ollama": (_chat_turn, _ollama_result, None),
    "openai-responses": (_responses_turn, _responses_result, None),
    "anthropic": (_anthropic_turn, _anthropic_result, "content"),
    "gemini": (_gemini_turn, _gemini_result, "parts"),
    "gemini-interactions": (_interactions_turn, _interactions_result, None),
    "bedrock": (_bedrock_turn, _bedrock_result, "content"),
    "bedrock-text": (_bedrock_turn, _bedrock_text_result, "content"),
    "mcp": (_mcp_turn, _mcp_result, None),
}


def read(provider: str, shape: Messages | None, response: Any, toolset_name: str) -> Turn:
    if shape is None:
        raise GeocontractError(f"the dialect of `{provider}` does not say which `messages` it uses")
    reader = _langchain_turn if _has(response, "invalid_tool_calls") else _FORMATS[shape][0]
    try:
        turn = reader(response)
    except _NotAResponse:
        kind = type(response).__name__
        raise GeocontractError(f"this {kind} is not a whole response from {provider}") from None

    def claimed(call: ToolCall) -> ToolCall:
        # A top-level function that was loaded late has its own name as its namespace.
        is_ours = call.echo.get("namespace") in (None, toolset_name, call.name)
        return call if is_ours else replace(call, is_ours=False)

    return replace(turn, calls=[claimed(call) for call in turn.calls])


def write(shape: Messages | None, turn: Turn, answers: list[Answer]) -> list[Message]:
    """The messages that carry `answers`, one for each of the turn's own calls."""
    assert shape
    _, writer, key = _FORMATS[shape]
    results = [writer(call, answer) for call, answer in zip(turn.ours, answers, strict=True)]
    if turn.is_live:
        return [result["functionResponse"] for result in results]
    return [{"role": "user", key: results}] if key and results else results
