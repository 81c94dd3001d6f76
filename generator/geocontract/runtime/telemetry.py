"""OpenTelemetry spans and metrics, under the names of the GenAI conventions.

https://github.com/open-telemetry/semantic-conventions-genai/blob/main/docs/gen-ai/execute-tool.md
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, Literal

from geocontract.errors import ArgumentRejected, CallFailed
from geocontract.operations.answer_rows import Answer
from geocontract.runtime.log import as_sent

VALUES_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_WITH_VALUES = "true", "span_only", "span_and_event"

Step = Literal["validate", "query"]
_METRICS = {
    "execute_tool": "gen_ai.execute_tool.duration",
    "validate": "geocontract.validate.duration",
    "query": "geocontract.query.duration",
}
# The conventions' buckets, from 0.01 s, and four below them for calls on warm data.
_BUCKETS_S = [0.01 * 2.0**power for power in range(-4, 14)]


def _is_on() -> bool:
    # A program that has not imported the API has set up no exporter, and need not pay to load it.
    return "opentelemetry.trace" in sys.modules


@cache
def _instruments() -> tuple[Any, dict[str, Any]]:
    from opentelemetry import metrics, trace

    meter = metrics.get_meter("geocontract")
    return trace.get_tracer("geocontract"), {
        step: meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_BUCKETS_S)
        for step, name in _METRICS.items()
    }


@contextmanager
def _measured(step: str, tool: str) -> Iterator[tuple[Any, dict[str, str]]]:
    """A span, and the attributes that it shares with its metric."""
    from opentelemetry.trace import StatusCode

    (tracer, durations), started = _instruments(), time.perf_counter()
    shared = {"gen_ai.tool.name": tool}
    if step == "execute_tool":
        shared |= {"gen_ai.operation.name": step, "gen_ai.tool.type": "function"}
    with _span(tracer, f"{step} {tool}", shared) as span:
        try:
            yield span, shared
        except BaseException as error:
            kind = "rejected" if isinstance(error, ArgumentRejected) else type(error).__qualname__
            shared["error.type"] = error.code if isinstance(error, CallFailed) else kind
            raise
        finally:
            if "error.type" in shared:
                span.set_attribute("error.type", shared["error.type"])
                span.set_status(StatusCode.ERROR)
            durations[step].record(time.perf_counter() - started, shared)


def _span(tracer: Any, name: str, attributes: dict[str, str]) -> AbstractContextManager[Any]:
    """A new one, unless an agent framework or the MCP SDK has opened one for this very call."""
    from opentelemetry import trace

    outer = trace.get_current_span()
    theirs = getattr(outer, "attributes", None) or {}
    keys = "gen_ai.operation.name", "gen_ai.tool.name"
    if outer.is_recording() and all(theirs.get(key, "") == attributes.get(key) for key in keys):
        return nullcontext(outer)
    # An exception's message may quote an argument, so only its kind is kept.
    opened: AbstractContextManager[Any] = tracer.start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    )
    return opened


@contextmanager
def suppressed() -> Iterator[None]:
    """No instrumented library makes a span meanwhile. That of httpx would hold the whole URL."""
    with ExitStack() as stack:
        if _is_on():
            from opentelemetry import context

            quiet = context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True)
            stack.callback(context.detach, context.attach(quiet))
        yield


def step(name: Step, tool: str) -> AbstractContextManager[object]:
    return _measured(name, tool) if _is_on() else nullcontext()


@contextmanager
def call(tool: str, call_id: str | None, sent: Any) -> Iterator[Callable[[Answer], None]]:
    """Around a whole call. Yields a function that takes its answer."""
    if not _is_on():
        yield lambda _: None
        return
    with _measured("execute_tool", tool) as (span, shared):

        def answered(answer: Answer) -> None:
            if answer["status"] != "ok":
                shared["error.type"] = answer.get("code", "rejected")
            if not span.is_recording():
                return
            found = {
                "gen_ai.tool.call.id": call_id,
                "geocontract.schema_version": answer["schema_version"],
                "geocontract.matched": answer.get("matched"),
                "geocontract.error_codes": [e["code"] for e in answer.get("errors", ())] or None,
                "geocontract.note_codes": [n["code"] for n in answer.get("notes", ())] or None,
            }
            if os.environ.get(VALUES_VARIABLE, "").lower() in _WITH_VALUES:
                found["gen_ai.tool.call.arguments"] = json.dumps(as_sent(sent))
            span.set_attributes({key: value for key, value in found.items() if value is not None})

        yield answered
