"""Each adapter through whole loops of its real framework, with a scripted model."""

import asyncio
import json
import subprocess
import sys
from dataclasses import dataclass, field

import pytest

import support
from geocontract import GeocontractError, Scope
from geocontract.adapters import langchain, openai_agents, pydantic_ai
from runtime import page, shop, wire

ANSWER = "There are nine."


@dataclass
class Script:
    """The calls that a model makes, one to a turn, and what it was shown."""

    calls: list
    offered: dict = field(default_factory=dict)
    """The description and schema of each tool."""
    heard: list = field(default_factory=list)
    """Each answer, and whether it was marked as an error."""

    def next(self):
        return (f"c{len(self.heard)}", *self.calls.pop(0)) if self.calls else None


class LangChain:
    heading, tools = "LangChain", staticmethod(langchain.tools)
    context = staticmethod(lambda config: config["configurable"]["user"])

    def model(self, script):
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, ChatResult
        from langchain_core.utils.function_calling import convert_to_openai_function

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **_):
                shown = map(convert_to_openai_function, tools)
                script.offered = {t["name"]: (t["description"], t["parameters"]) for t in shown}
                return self

            def _generate(self, messages, *_, **__):
                if (last := messages[-1]).type == "tool":
                    script.heard.append((json.loads(last.content), last.status == "error"))
                call = script.next()
                calls = [dict(zip(("id", "name", "args"), call, strict=True))] if call else []
                message = AIMessage("" if call else ANSWER, tool_calls=calls)
                return ChatResult(generations=[ChatGeneration(message=message)])

        return Model()

    async def run(self, script, tools, user):
        from langchain.agents import create_agent

        agent = create_agent(self.model(script), tools)
        await agent.ainvoke({"messages": ["?"]}, {"configurable": {"user": user}})


class OpenAIAgents:
    heading, tools = "OpenAI Agents SDK", staticmethod(openai_agents.tools)
    context = staticmethod(lambda run: run.context)

    def model(self, script):
        import agents
        from openai.types.responses import Response

        agents.set_trace_processors([])
        agents.set_tracing_disabled(True)

        class Model(agents.Model):
            stream_response = None

            async def get_response(
                self, system_instructions, input, model_settings, tools, *_, **__
            ):
                script.offered = {t.name: (t.description, t.params_json_schema) for t in tools}
                if output := input[-1].get("output"):
                    script.heard.append((json.loads(output), None))
                call = script.next()
                sent = wire.response("openai-responses", [call] if call else [], ANSWER)
                return agents.ModelResponse(Response.construct(**sent).output, agents.Usage(), None)

        return Model()

    async def run(self, script, tools, user):
        from agents import Agent, Runner

        await Runner.run(Agent("test", model=self.model(script), tools=tools), "?", context=user)


class PydanticAI:
    heading, tools = "Pydantic AI", staticmethod(pydantic_ai.tools)
    context = staticmethod(lambda run: run.deps)

    def model(self, script):
        from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel

        def model(messages, info):
            script.offered = {
                t.name: (t.description, t.parameters_json_schema) for t in info.function_tools
            }
            if (last := messages[-1].parts[-1]).part_kind == "tool-return":
                failed = last.outcome == "failed"
                script.heard.append((json.loads(last.content) if failed else last.content, failed))
            call = script.next()
            part = ToolCallPart(call[1], json.dumps(call[2]), call[0]) if call else TextPart(ANSWER)
            return ModelResponse([part])

        return FunctionModel(model)

    async def run(self, script, tools, user):
        from pydantic_ai import Agent

        await Agent(self.model(script), tools=tools).run("?", deps=user)


@pytest.fixture(params=[LangChain, OpenAIAgents, PydanticAI])
def framework(request, monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    return request.param()


def converse(framework, tools, *calls, user=None):
    script = Script(list(calls))
    asyncio.run(framework.run(script, tools, user))
    return script


def test_the_documented_agent_corrects_rejected_calls(framework, project, demo, capsys):
    sent = [wire.TOO_FAR, wire.TOO_FAR, wire.TOO_FAR, wire.NEAR]
    script = Script([("spatial_query", wire.spelt("openai-chat", each)) for each in sent])
    (setup,), (code,) = page.blocks("Loops"), page.blocks(framework.heading)
    page.run(setup + code, MODEL=framework.model(script))["runner"].close()

    assert capsys.readouterr().out == f"{ANSWER}\n"
    *rejections, (answer, _) = script.heard
    faults = [[(e["field"], e["code"]) for e in each["errors"]] for each, _ in rejections]
    assert faults == [[("radius_m", "out_of_range")]] * 3
    assert answer["matched"] == wire.MATCHED
    assert [marked for _, marked in script.heard] in ([True, True, True, False], [None] * 4)
    defined = demo.definitions("openai-responses")
    assert script.offered == {t["name"]: (t["description"], t["parameters"]) for t in defined}
    logged = map(json.loads, (project / "calls.jsonl").read_text().splitlines())
    assert [line["arguments"] for line in logged] == sent


def test_the_context_is_a_value_or_a_function_of_the_run(framework, toolsets):
    runner = toolsets("backoffice").connect(handlers=shop.handlers, authorize=shop.authorize)
    call = "cancel_order", {"order_id": shop.ANNS}

    def unasked(context):
        return framework.tools(runner, context, approval=False)

    async def awaited(run):
        return framework.context(run)

    def outcome(tools, user=None):
        ((answer, _),) = converse(framework, tools, call, user=user).heard
        return answer.get("code") or answer["result"]["by"]

    assert outcome(unasked("c-1")) == "c-1"
    for function in (framework.context, awaited):
        shared = unasked(function)
        assert [outcome(shared, user) for user in ("c-1", "c-2")] == ["c-1", "denied"]
    assert outcome(unasked(lambda run: 1 / 0)) == "denied"


SCOPES = {
    "all": Scope(owner="all"),
    "some rows": Scope(
        rows={"hydrants": {"status": "ok"}}
        | {
            name: {}
            for name in ("parcels", "roads", "buildings", "zoning", "flood_zones", "census")
        }
    ),
    "one tool": Scope(tools=["find_features"]),
    "no values": Scope(hide={"parcels": ["value_gbp"]}),
}


@pytest.fixture(scope="module")
def scoped(demo, town):
    with demo.connect(town, scope=SCOPES.__getitem__) as runner:
        yield runner


@pytest.mark.parametrize("user", SCOPES)
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_model_sees_nothing_out_of_scope(user, is_shared, framework, scoped):
    tools = framework.tools(scoped, framework.context if is_shared else user)
    script = Script([("find_features", {"layer": "parcels", "limit": 1})])
    cannot = {"LangChain": ["one tool", "no values"], "OpenAI Agents SDK": ["no values"]}
    if is_shared and user in cannot.get(framework.heading, []):
        with pytest.raises(GeocontractError, match="for each caller"):
            asyncio.run(framework.run(script, tools, user))
        assert script.offered == {}
        return
    asyncio.run(framework.run(script, tools, user))
    assert len(script.offered) == (
        1 if user == "one tool" else len(scoped.definitions("mcp", "all"))
    )
    for seen in (script.offered, script.heard[0][0]["features"]):
        assert ("value_gbp" in json.dumps(seen)) == (user != "no values")


def test_another_dialect_takes_its_own_spelling(framework, runner, demo):
    tools = framework.tools(runner, provider="gemini")
    script = converse(
        framework, tools, *[("spatial_query", wire.NEAR | n) for n in ({"limit": None}, {})]
    )
    assert [answer["status"] for answer, _ in script.heard] == ["rejected", "ok"]
    declared = demo.definitions("gemini")[0]["functionDeclarations"][0]
    assert script.offered[declared["name"]][1] == declared["parametersJsonSchema"]
    with pytest.raises(GeocontractError, match="not among the `providers`"):
        framework.tools(runner, provider="acme")


def test_no_parameter_is_taken_for_the_frameworks_own(framework, tmp_path):
    names = ["config", "run_manager", "callbacks", "run", "title", "runtime", "arguments"]
    flag = {"type": "boolean", "description": "A flag."}
    tool = {"description": "Echo the flags.", "parameters": dict.fromkeys(names, flag)}
    spec = f"{support.HEAD}tools: {json.dumps({'echo': tool})}"
    toolset = support.load(support.generate(spec, tmp_path / "generated"))
    runner = toolset.connect(handlers={"echo": lambda arguments, _: arguments})
    sent = dict.fromkeys(names, True)
    script = converse(framework, framework.tools(runner), ("echo", sent))
    assert script.heard[0][0]["result"] == sent
    assert [*script.offered["echo"][1]["properties"]] == names


@pytest.mark.slow
def test_a_framework_is_imported_only_when_used():
    code = """
import sys
sys.modules.update(dict.fromkeys(["langchain_core", "agents", "pydantic_ai"]))
from geocontract import GeocontractError, Scope
from geocontract.adapters import langchain, openai_agents, pydantic_ai

for adapter in (langchain, openai_agents, pydantic_ai):
    try:
        adapter.tools(None)
    except GeocontractError as error:
        print(str(error).split("`")[1])
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["langchain", "openai-agents", "pydantic-ai"]
