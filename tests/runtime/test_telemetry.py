"""Spans and metrics as the OpenTelemetry SDK exports them, and the `on_call` hook."""

import asyncio
import json
import subprocess
import sys

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as gen_ai

from geocontract.runtime import telemetry
from runtime import shop, wire
from runtime.test_adapters import PydanticAI, Script


@pytest.fixture
def exported(monkeypatch):
    """The global providers can be set only once, so they are stood in for."""
    spans, reader, tracing = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", tracing.get_tracer)
    monkeypatch.setattr(metrics, "get_meter", MeterProvider([reader]).get_meter)
    monkeypatch.delenv(telemetry.VALUES_VARIABLE, raising=False)
    telemetry._instruments.cache_clear()
    yield spans.get_finished_spans, reader
    telemetry._instruments.cache_clear()


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_has_a_span_with_its_validation_and_query(is_async, exported, runner):
    response = wire.response("anthropic", [("call-1", "spatial_query", wire.NEAR)])
    with trace.get_tracer("app").start_as_current_span("agent"):
        if is_async:
            asyncio.run(runner.arespond("anthropic", response))
        else:
            runner.respond("anthropic", response)
    validate, query, call, agent = exported[0]()
    assert [(span.name, span.parent) for span in (validate, query, call)] == [
        ("validate spatial_query", call.context),
        ("query spatial_query", call.context),
        ("execute_tool spatial_query", agent.context),
    ]
    assert call.attributes == {
        gen_ai.GEN_AI_OPERATION_NAME: gen_ai.GenAiOperationNameValues.EXECUTE_TOOL.value,
        gen_ai.GEN_AI_TOOL_NAME: "spatial_query",
        gen_ai.GEN_AI_TOOL_TYPE: "function",
        gen_ai.GEN_AI_TOOL_CALL_ID: "call-1",
        "geocontract.schema_version": "1.0.0",
        "geocontract.matched": wire.MATCHED,
    }
    assert call.status.is_unset


def test_errors_are_marked_and_counted_with_no_values(exported, toolsets, runner):
    runner.call("spatial_query", wire.NEAR | {"layer": "private-1"})
    runner.call("private-2", {})
    with toolsets("backoffice").connect(handlers=shop.handlers) as office:
        office.call("send_email", {"to": ["a@private.example"], "subject": "a", "body": "b"})
    spans, reader = exported
    assert [(s.name, s.attributes["error.type"]) for s in spans() if not s.status.is_ok] == [
        ("validate spatial_query", "rejected"),
        ("execute_tool spatial_query", "rejected"),
        ("validate _OTHER", "rejected"),
        ("execute_tool _OTHER", "rejected"),
        ("execute_tool send_email", "internal"),
    ]
    assert spans()[1].attributes["geocontract.error_codes"] == ("not_in_enum",)
    data = reader.get_metrics_data()
    everything = data.to_json() + "".join(span.to_json() for span in spans())
    assert "private" not in everything
    assert "hunter2" not in everything
    found = {metric.name: metric for metric in data.resource_metrics[0].scope_metrics[0].metrics}
    assert found.keys() == {"gen_ai.execute_tool.duration", "geocontract.validate.duration"}
    points = found["gen_ai.execute_tool.duration"].data.data_points
    assert {
        (p.attributes["gen_ai.tool.name"], p.attributes["error.type"], p.count) for p in points
    } == {
        ("spatial_query", "rejected", 1),
        ("_OTHER", "rejected", 1),
        ("send_email", "internal", 1),
    }


def test_values_are_kept_when_asked_for(exported, runner, monkeypatch):
    monkeypatch.setenv(telemetry.VALUES_VARIABLE, "true")
    runner.call("spatial_query", json.dumps(wire.NEAR))
    assert json.loads(exported[0]()[-1].attributes[gen_ai.GEN_AI_TOOL_CALL_ARGUMENTS]) == wire.NEAR


@pytest.mark.slow
def test_a_program_without_opentelemetry_does_not_load_it(project):
    code = """
import sys
from generated import toolset

assert toolset.connect("data").call("find_features", {"layer": "zoning"})["status"] == "ok"
assert "opentelemetry" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("is_async", [False, True])
def test_on_call_gets_the_lines_of_the_log(is_async, demo, town, tmp_path):
    seen, log = [], tmp_path / "calls.jsonl"

    async def record(entry):
        seen.append(entry)

    with demo.connect(town, log=log, on_call=record if is_async else seen.append) as runner:
        runner.call("spatial_query", wire.NEAR)
        asyncio.run(runner.acall("spatial_query", wire.TOO_FAR))
    assert [entry["status"] for entry in seen] == ["ok", "rejected"]
    assert seen == [json.loads(line) for line in log.read_text().splitlines()]


def test_an_on_call_that_raises_loses_no_answer(demo, town, caplog):
    with demo.connect(town, on_call=lambda entry: 1 / 0) as runner:
        assert runner.call("spatial_query", wire.NEAR)["matched"] == wire.MATCHED
    assert "went unrecorded" in caplog.text


def tool_spans(spans):
    operation = gen_ai.GEN_AI_OPERATION_NAME
    return [span for span in spans if span.attributes.get(operation) == "execute_tool"]


def test_a_framework_that_traces_has_one_span_for_a_call(exported, runner):
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.instrumented import InstrumentationSettings

    script = Script([("spatial_query", wire.spelt("openai-chat", wire.NEAR))])
    tracing = Instrumentation(InstrumentationSettings(tracer_provider=trace))
    framework = PydanticAI()
    agent = Agent(framework.model(script), tools=framework.tools(runner), capabilities=[tracing])
    asyncio.run(agent.run("?"))
    (call,) = tool_spans(exported[0]())
    assert call.instrumentation_scope.name != "geocontract"
    assert call.attributes["geocontract.matched"] == wire.MATCHED
    inside = [span.name for span in exported[0]() if span.parent == call.context]
    assert inside == ["validate spatial_query", "query spatial_query"]


def test_a_call_inside_another_tool_has_its_own_span(exported, runner):
    outer = {gen_ai.GEN_AI_OPERATION_NAME: "execute_tool", gen_ai.GEN_AI_TOOL_NAME: "research"}
    with trace.get_tracer("app").start_as_current_span("research", attributes=outer):
        runner.call("spatial_query", wire.NEAR)
    names = [span.name for span in tool_spans(exported[0]())]
    assert names == ["execute_tool spatial_query", "research"]
