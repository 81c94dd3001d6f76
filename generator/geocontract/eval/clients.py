"""Reaches a model through its provider's own SDK, which also retries and backs off."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from geocontract.errors import GeocontractError, needs_extra
from geocontract.package import Messages

_MOST_TOKENS = 8192
"""Of one turn, where the provider demands a limit."""
_TIMEOUT_S = 600
"""Of one request, as in the SDKs of OpenAI and Anthropic."""
_LEAST_WINDOW = 32_768


@dataclass(frozen=True)
class Reply:
    response: Any
    turn: list[Any]
    """What the history gains."""
    text: str | None
    tokens: tuple[int, int]
    """Read and written."""


@dataclass(frozen=True)
class Client:
    send: Callable[[str, list[Any], list[Any]], Reply]
    """Takes the system prompt, the tools and the history."""
    opening: Callable[[str], Any] = lambda question: {"role": "user", "content": question}


def _count(usage: Any, *names: str) -> int:
    return sum(getattr(usage, name, None) or 0 for name in names)


def _key(url: str | None, *variables: str) -> Any:
    """A local server needs no key, but the SDKs insist on one."""
    found = next(filter(None, map(os.environ.get, variables)), None)
    if not found and not url:
        raise GeocontractError(f"set {variables[0]}, or give --base-url for a server of your own")
    return found or "none"


def _chat(create: Callable[..., Any], model: str) -> Client:
    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        messages = [{"role": "system", "content": system}, *history]
        response = create(model=model, tools=tools, messages=messages)
        if not getattr(response, "choices", None):
            said = getattr(response, "error", None) or response
            raise GeocontractError(f"the reply is not a chat completion: {said}")
        message, usage = response.choices[0].message, response.usage
        tokens = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        # Mistral's reasoning models answer in chunks.
        parts = message.content if isinstance(message.content, list) else []
        text = "".join(getattr(part, "text", "") for part in parts) or message.content
        return Reply(
            response, [_sendable(message)], text if isinstance(text, str) else None, tokens
        )

    return Client(send)


def _sendable(message: Any) -> Any:
    """llama.cpp fails a request whose history has arguments that are not JSON, such as cut ones."""
    message = message.model_copy(deep=True)
    for function in (getattr(call, "function", None) for call in message.tool_calls or ()):
        if function and isinstance(function.arguments, str):
            try:
                json.loads(function.arguments)
            except (ValueError, RecursionError):
                function.arguments = json.dumps({"not_json": function.arguments})
    return message


def _openai(url: str | None) -> Any:
    with needs_extra("openai"):
        from openai import OpenAI
    url = url or os.environ.get("OPENAI_BASE_URL")
    return OpenAI(base_url=url, api_key=_key(url, "OPENAI_API_KEY"))


def _openai_chat(model: str, url: str | None) -> Client:
    return _chat(_openai(url).chat.completions.create, model)


def _mistral(model: str, url: str | None) -> Client:
    with needs_extra("mistral"):
        from mistralai.client import Mistral
        from mistralai.client.utils import BackoffStrategy, RetryConfig
    # It retries only when told how. Times are in milliseconds.
    retries = RetryConfig("backoff", BackoffStrategy(500, 8000, 2, 20_000), True)
    sdk = Mistral(_key(url, "MISTRAL_API_KEY"), server_url=url, retry_config=retries)
    # The SDK closes its connections when it is collected, so the function must hold on to it.
    return _chat(lambda **request: sdk.chat.complete(**request), model)


def _openai_responses(model: str, url: str | None) -> Client:
    sdk = _openai(url)

    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        response = sdk.responses.create(
            model=model, instructions=system, tools=tools, input=history
        )
        tokens = _count(response.usage, "input_tokens"), _count(response.usage, "output_tokens")
        return Reply(response, response.output, response.output_text, tokens)

    return Client(send)


def _anthropic(model: str, url: str | None) -> Client:
    with needs_extra("anthropic"):
        from anthropic import Anthropic
    sdk = Anthropic(base_url=url)
    if url and not (sdk.api_key or sdk.auth_token):
        sdk = Anthropic(base_url=url, api_key=_key(url))

    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        response = sdk.messages.create(
            model=model, system=system, tools=tools, messages=history, max_tokens=_MOST_TOKENS
        )
        read = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
        tokens = _count(response.usage, *read), _count(response.usage, "output_tokens")
        text = "".join(block.text for block in response.content if block.type == "text")
        return Reply(response, [{"role": "assistant", "content": response.content}], text, tokens)

    return Client(send)


def _google(url: str | None) -> Any:
    with needs_extra("gemini"):
        from google import genai
    # It retries only when given these options. With no URL it may find Vertex's credentials.
    options = genai.types.HttpOptions(
        base_url=url, timeout=1000 * _TIMEOUT_S, retry_options=genai.types.HttpRetryOptions()
    )
    key = _key(url, "GOOGLE_API_KEY", "GEMINI_API_KEY") if url else None
    return genai.Client(api_key=key, http_options=options)


def _gemini(model: str, url: str | None) -> Client:
    sdk = _google(url)

    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        config = {"tools": tools, "system_instruction": system}
        response = sdk.models.generate_content(model=model, contents=history, config=config)
        usage = response.usage_metadata
        written = _count(usage, "candidates_token_count", "thoughts_token_count")
        text = "".join(part.text or "" for part in response.parts or () if not part.thought)
        turn = [each.content for each in (response.candidates or ())[:1] if each.content]
        return Reply(response, turn, text, (_count(usage, "prompt_token_count"), written))

    return Client(send, lambda question: {"role": "user", "parts": [{"text": question}]})


def _gemini_interactions(model: str, url: str | None) -> Client:
    sdk = _google(url)

    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        response = sdk.interactions.create(
            model=model, system_instruction=system, tools=tools, input=history, store=False
        )
        written = _count(response.usage, "total_output_tokens", "total_thought_tokens")
        tokens = _count(response.usage, "total_input_tokens"), written
        return Reply(response, response.steps or [], response.output_text, tokens)

    return Client(
        send, lambda text: {"type": "user_input", "content": [{"type": "text", "text": text}]}
    )


def _bedrock(model: str, url: str | None) -> Client:
    with needs_extra("bedrock"):
        import boto3  # type: ignore[import-untyped]
        from botocore.config import Config  # type: ignore[import-untyped]
    patient = Config(read_timeout=_TIMEOUT_S)
    sdk = boto3.Session().client("bedrock-runtime", endpoint_url=url, config=patient)

    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        response = sdk.converse(
            modelId=model, system=[{"text": system}], toolConfig={"tools": tools}, messages=history
        )
        message, usage = response["output"]["message"], response.get("usage", {})
        text = "".join(block.get("text", "") for block in message["content"])
        read = "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"
        tokens = sum(usage.get(key, 0) for key in read), usage.get("outputTokens", 0)
        return Reply(response, [message], text, tokens)

    return Client(send, lambda question: {"role": "user", "content": [{"text": question}]})


def _ollama(model: str, url: str | None) -> Client:
    with needs_extra("ollama"):
        import ollama
    sdk = ollama.Client(url, timeout=_TIMEOUT_S)

    def send(system: str, tools: list[Any], history: list[Any]) -> Reply:
        messages = [{"role": "system", "content": system}, *history]
        # Ollama silently cuts what passes its window. Each new size reloads the model.
        needed = len(repr([messages, tools])) // 2 + _MOST_TOKENS
        window = max(_LEAST_WINDOW, 1 << needed.bit_length())
        response = sdk.chat(model, messages, tools=tools, options={"num_ctx": window})
        tokens = _count(response, "prompt_eval_count"), _count(response, "eval_count")
        return Reply(response, [response.message], response.message.content, tokens)

    return Client(send)


_CLIENTS: dict[Messages | None, Callable[[str, str | None], Client]] = {
    "openai-chat": _openai_chat,
    "openai-responses": _openai_responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "gemini-interactions": _gemini_interactions,
    "bedrock": _bedrock,
    "bedrock-text": _bedrock,
    "mistral": _mistral,
    "ollama": _ollama,
}


def connect(provider: str, shape: Messages | None, model: str, url: str | None) -> Client:
    if shape not in _CLIENTS:
        raise GeocontractError(f"no SDK reaches a model through `{provider}`; give --loop")
    try:
        return _CLIENTS[shape](model, url)
    except GeocontractError:
        raise
    except Exception as error:
        raise GeocontractError(
            f"cannot set up the client of {provider}: {describe(error)}"
        ) from error


def describe(error: Exception) -> str:
    """A server may quote the key that it refused, so the environment's secrets are blanked."""
    text = f"{type(error).__name__}: {error}"
    for name, value in os.environ.items():
        if len(value) >= 6 and {"KEY", "TOKEN", "SECRET", "PASSWORD"} & set(
            name.upper().split("_")
        ):
            text = text.replace(value, f"${name}")
    return text[:500]
