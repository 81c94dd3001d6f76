"""Calls that write, several in one turn, through each real framework."""

import asyncio
import json
import time

import pytest

import support
from geocontract.adapters import _order, langchain, openai_agents, pydantic_ai
from runtime import wire

STEP = {"type": "integer", "min": 0, "max": 9, "description": "Its place."}
EFFECTS = {"look": "read", "add": "write", "wipe": "destructive"}
MIXED = ["look", "add", "add", "look", "add"]


@pytest.fixture(scope="module")
def toolset(tmp_path_factory):
    tools = {
        name: {"description": "Do it.", "effect": effect, "parameters": {"step": STEP}}
        for name, effect in EFFECTS.items()
    }
    spec = f"{support.HEAD}tools: {json.dumps(tools)}"
    return support.load(support.generate(spec, tmp_path_factory.mktemp("writes") / "generated"))


@pytest.fixture
def events(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    return []


@pytest.fixture
def runner(toolset, events):
    def handler(arguments, context):
        events.append(("start", arguments.step))
        time.sleep(0.02)
        events.append(("end", arguments.step))

    with toolset.connect(handlers=dict.fromkeys(EFFECTS, handler)) as connected:
        yield connected


def one_by_one(*steps):
    return [(event, step) for step in steps for event in ("start", "end")]


def calls(names):
    return [(f"c{step}", name, {"step": step}) for step, name in enumerate(names)]


def lag(call_id):
    """The application's own hooks hold the first calls back the longest."""
    return 0.02 * (5 - int(call_id[1:]))


def langchain_turn(names):
    from langchain_core.messages import AIMessage

    sent = [dict(zip(("id", "name", "args"), call, strict=True)) for call in calls(names)]
    return AIMessage("", tool_calls=sent)


def langchain_agent(runner, names, refused=(), **options):
    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import ToolMessage
    from langgraph.checkpoint.memory import InMemorySaver

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    class Lag(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            if (call_id := request.tool_call["id"]) in refused:
                return ToolMessage("No.", tool_call_id=call_id)
            time.sleep(lag(call_id))
            return handler(request)

        async def awrap_tool_call(self, request, handler):
            await asyncio.sleep(lag(request.tool_call["id"]))
            return await handler(request)

    model = Model(messages=iter([langchain_turn(names), "Done."]))
    tools = langchain.tools(runner, **options)
    return create_agent(model, tools, middleware=[Lag()], checkpointer=InMemorySaver())


def in_langchain(runner, names, decide=None, invoke=lambda agent: agent.invoke, **options):
    from langgraph.types import Command

    run = invoke(langchain_agent(runner, names, **options))
    config = {"configurable": {"thread_id": "1"}}
    state = run({"messages": ["?"]}, config)
    for pending in state.get("__interrupt__", ()):
        decision = "approve" if decide(pending.value["name"], pending.value["args"]) else "reject"
        state = run(Command(resume={pending.id: {"type": decision}}), config)
    return state["messages"][-1].text


def in_async_langchain(runner, names, decide=None, **options):
    def invoke(agent):
        return lambda *given: asyncio.run(agent.ainvoke(*given))

    return in_langchain(runner, names, decide, invoke, **options)


def in_openai_agents(runner, names, decide=None, **options):
    import agents
    from openai.types.responses import Response

    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)
    turns = iter([calls(names), []])

    class Model(agents.Model):
        stream_response = None

        async def get_response(self, *_, **__):
            sent = wire.response("openai-responses", next(turns), "Done.")
            return agents.ModelResponse(Response.construct(**sent).output, agents.Usage(), None)

    class Lag(agents.AgentHooks):
        async def on_tool_start(self, context, agent, tool):
            await asyncio.sleep(lag(context.tool_call_id))

    async def run():
        tools = openai_agents.tools(runner, **options)
        agent = agents.Agent("test", model=Model(), tools=tools, hooks=Lag())
        result = await agents.Runner.run(agent, "?")
        if result.interruptions:
            state = result.to_state()
            for pending in result.interruptions:
                is_approved = decide(pending.name, json.loads(pending.arguments))
                (state.approve if is_approved else state.reject)(pending)
            result = await agents.Runner.run(agent, state)
        return result.final_output

    return asyncio.run(run())


def in_pydantic_ai(runner, names, decide=None, **options):
    from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    turns = iter([[ToolCallPart(n, a, i) for i, n, a in calls(names)], [TextPart("Done.")]])
    model = FunctionModel(lambda messages, info: ModelResponse(next(turns)))
    tools = pydantic_ai.tools(runner, **options)
    agent = Agent(model, tools=tools, output_type=[str, DeferredToolRequests])
    result = asyncio.run(agent.run("?"))
    if isinstance(asked := result.output, DeferredToolRequests):
        decided = {call.tool_call_id: decide(call.tool_name, call.args) for call in asked.approvals}
        resumed = {"deferred_tool_results": DeferredToolResults(approvals=decided)}
        result = asyncio.run(agent.run(message_history=result.all_messages(), **resumed))
    return result.output


@pytest.fixture(params=[in_langchain, in_async_langchain, in_openai_agents, in_pydantic_ai])
def run(request):
    return request.param


def test_a_call_that_writes_runs_alone_and_in_its_place(run, runner, events):
    assert run(runner, MIXED) == "Done."
    assert events == one_by_one(0, 1, 2, 3, 4)


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_destructive_call_waits_for_approval(is_approved, run, runner, events):
    def decide(name, arguments):
        events.append((name, arguments))
        return is_approved

    assert run(runner, ["add", "wipe"], decide) == "Done."
    assert events == [*one_by_one(0), ("wipe", {"step": 1}), *one_by_one(1) * is_approved]


def test_an_application_may_ask_in_its_own_way(run, runner, events):
    assert run(runner, ["wipe", "wipe"], approval=False) == "Done."
    assert events == one_by_one(0, 1)


def test_a_call_that_the_framework_refuses_does_not_hold_up_the_rest(runner, events, monkeypatch):
    monkeypatch.setattr(_order, "PATIENCE_S", 0.2)
    assert in_langchain(runner, ["add", "add"], refused=["c0"]) == "Done."
    assert events == one_by_one(1)


def test_a_node_that_holds_a_whole_turn_never_writes_twice(runner, events):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command

    graph = StateGraph(MessagesState).add_node("tools", ToolNode(langchain.tools(runner)))
    node = graph.set_entry_point("tools").compile(InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    state = node.invoke({"messages": [langchain_turn(["add", "add", "wipe"])]}, config)
    assert "alone" in state["messages"][-1].text
    assert node.invoke({"messages": [langchain_turn(["wipe"])]}, config)["__interrupt__"]
    node.invoke(Command(resume={"type": "approve"}), config)
    assert events == one_by_one(0, 1, 0)


def test_a_tool_that_writes_can_be_invoked_outside_a_graph(runner):
    add = next(tool for tool in langchain.tools(runner) if tool.name == "add")
    assert json.loads(add.invoke({"step": 1}))["status"] == "ok"
