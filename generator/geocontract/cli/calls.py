"""`validate`, `call` and `explain`."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import click

from geocontract.cli import lines, options, terminal
from geocontract.cli.connection import connect, connection_options, load
from geocontract.cli.exports import NO_CONTEXT, Exports
from geocontract.contract.surface import Tool
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.operations import matches
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import NO_SUCH_RESULT, Plan, Planner
from geocontract.runtime import answers
from geocontract.runtime.hooks import Caller
from geocontract.runtime.pipeline import Principal
from geocontract.runtime.runner import Runner


@click.command()
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", required=False)
@options.tools
@options.decode_stringified
def validate(
    tool: str | None, arguments: str | None, tools: Path, decode_stringified: bool
) -> None:
    """Check one call, or each {tool, arguments} line of standard input."""
    toolset = options.load_toolset(tools)

    def verdict(name: Any, sent: Any) -> Answer:
        try:
            call = toolset.validate(name, sent, decode_stringified=decode_stringified)
        except ArgumentRejected as rejected:
            return answers.rejected(name, toolset.version, rejected)
        return answers.ok(call, answers.values(call))

    if not lines.answer_all(tool, arguments, toolset.version, verdict):
        sys.exit(options.FINDINGS)


@click.command()
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", required=False)
@connection_options
@click.option("--geojson", type=options.FILE, help="Write the last answer's matches, for QGIS.")
@click.option("--map", "drawing", type=options.FILE, help="Draw them, as an .html page.")
@click.option(
    "--map-context",
    metavar=f"LAYER|{NO_CONTEXT}",
    help="The layer to draw faintly behind them. By default some are chosen.",
)
def call(
    tool: str | None,
    arguments: str | None,
    geojson: Path | None,
    drawing: Path | None,
    map_context: str | None,
    **settings: Any,
) -> None:
    """Run one call, or each {tool, arguments} line of standard input."""
    if map_context and not drawing:
        raise click.UsageError("--map-context needs --map")
    exports = Exports(geojson, drawing, map_context)
    exports.check_paths()
    with redirect_stdout(sys.stderr):
        toolset, runner, context = connect(**settings)
    tools = toolset._contents.surface.tools
    caller = Caller(context, None) if context else None
    last: list[Any] = []
    passed_over = "there was no call"

    def answer(name: Any, sent: Any) -> Answer:
        # What a handler prints must not be taken for an answer.
        with redirect_stdout(sys.stderr):
            reply = runner.call(name, sent, caller)
        if not _why_not_exported(reply, tools):
            last[:] = sent, reply
        return reply

    def heard(reply: Answer) -> None:
        nonlocal passed_over
        passed_over = _why_not_exported(reply, tools)
        _hint_at_results(reply, settings["results"])

    with runner:
        exports.check_layers(toolset._contents.surface, settings["data"])
        try:
            all_ok = lines.answer_all(tool, arguments, toolset.version, answer, heard)
        finally:  # Ctrl-C is a common way to end calls that are typed in.
            if last and exports.paths:
                with redirect_stdout(sys.stderr):
                    _export(exports, runner, caller, *last)
    for path in exports.paths if passed_over else ():
        outcome = f"shows an earlier call of {last[1]['tool']}" if last else "is not written"
        terminal.say(f"{path} {outcome}: {passed_over}.", err=True)
    if not all_ok:
        sys.exit(options.FINDINGS)


def _why_not_exported(reply: Answer, tools: dict[str, Tool]) -> str:
    """Empty if there is something to export."""
    if reply["status"] != "ok":
        return "the last call " + ("failed" if reply["status"] == "failed" else "was rejected")
    if (tool := tools[reply["tool"]]).returns_places:
        return "" if _places(reply["result"]) else f"{tool.name} returned no place"
    why = "is run by the application" if tool.has_handler else "only describes the data"
    why = "returns plain rows" if tool.sql else "calls a service" if tool.http else why
    return "" if matches.has_shapes(tool) else f"{tool.name} {why}, so it has no features"


def _places(value: Any) -> list[str]:
    """The ref of each place in what a handler or a service returned."""
    if isinstance(value, dict) and value.keys() >= {"ref", "geometry", "longitude", "latitude"}:
        return [value["ref"]]
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [ref for each in inside for ref in _places(each)]


def _export(exports: Exports, runner: Runner, caller: Any, sent: Any, reply: Answer) -> None:
    viewer = runner._viewer(caller)
    surface = viewer.executor.surface
    if matches.has_shapes(tool := surface.tools[reply["tool"]]):
        plan = _planned(runner, tool.name, sent, viewer.principal)
        exports.write(viewer, plan, partial(matches.of_query, plan.query))
    else:
        planner = Planner(tool, {}, surface, viewer.executor.results.load)
        places: list[Any] = [planner.resolve("result", ref) for ref in _places(reply["result"])]
        exports.write(viewer, Plan(None, []), partial(matches.of_places, places))


def _hint_at_results(reply: Answer, store: str | None) -> None:
    if store is None and any(e["message"] == NO_SUCH_RESULT for e in reply.get("errors", ())):
        fix = "To keep it, give every command the same --results FILE."
        terminal.say(f"A result_ref ends with the command that made it. {fix}", err=True)


def _planned(runner: Runner, tool: str, sent: Any, principal: Principal) -> Plan:
    plan = runner._pipeline.prepare(tool, sent, principal)[2]
    if plan is None or principal.view.surface.tools[tool].has_handler:
        raise GeocontractError(f"{tool} is run by the application, so it has no query")
    if plan.query is None:
        raise GeocontractError(f"this call of {tool} reads no data, so it has no query")
    return plan


@click.command()
@click.argument("tool")
@click.argument("arguments", metavar="JSON")
@options.tools
@options.optional_data
@options.timeout
@click.option("--hooks", metavar="FILE|MODULE", help="Python whose `scope` the call runs under.")
@click.option("--results", metavar="FILE|URL", help="The store that holds any result: refs.")
@click.option("--analyze", is_flag=True, help="Run the query too, for real rows and times.")
def explain(
    tool: str, arguments: str, tools: Path, hooks: str | None, analyze: bool, **settings: Any
) -> None:
    """Show how a call would run: its SQL and plan, or its request to a service."""
    with redirect_stdout(sys.stderr):
        toolset, found = load(tools, hooks)
    declared = toolset._contents.surface.tools
    unused = {name: print for name, each in declared.items() if each.has_handler}
    with toolset.connect(handlers=unused, scope=found.of_runner.get("scope"), **settings) as runner:
        try:
            viewer = runner._viewer(Caller(found.context, None) if found.context else None)
            if tool in declared and declared[tool].http:
                click.echo(runner._pipeline.request(tool, arguments, viewer.principal))
                return
            plan = _planned(runner, tool, arguments, viewer.principal)
            steps = viewer.executor.run(
                plan, lambda session: session.explain(plan.query, analyze=analyze)
            )
            click.echo("\n".join(steps))
        except ArgumentRejected as rejected:
            reply = answers.rejected(tool, toolset.version, rejected)
            click.echo(json.dumps(reply))
            _hint_at_results(reply, settings["results"])
            sys.exit(options.FINDINGS)
        except CallFailed as failure:
            click.echo(json.dumps(answers.failed(tool, toolset.version, failure)))
            sys.exit(options.FINDINGS)
