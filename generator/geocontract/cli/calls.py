"""`validate`, `call` and `explain`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from geocontract.cli import lines, options, terminal
from geocontract.cli.connection import connect, connection_options
from geocontract.cli.exports import NO_CONTEXT, Exports
from geocontract.contract.surface import Tool
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.operations.matches import collector
from geocontract.operations.planner import NO_SUCH_RESULT, Plan
from geocontract.runtime import answers
from geocontract.runtime.executor import Executor
from geocontract.runtime.hooks import Caller
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import finish, in_this_thread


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
@click.option("--map", "drawing", type=options.FILE, help="Draw them, as .svg or .html.")
@click.option(
    "--map-context",
    metavar=f"LAYER|{NO_CONTEXT}",
    help="The layer to draw faintly behind them. By default one is chosen.",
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
    # Hooks may keep layers from this caller, so with them a map shows none that was not named.
    exports = Exports(geojson, drawing, map_context or (NO_CONTEXT if settings["hooks"] else None))
    if exports.paths:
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
        if not _why_shapeless(reply, tools):
            last[:] = name, sent
        return reply

    def heard(reply: Answer) -> None:
        nonlocal passed_over
        passed_over = _why_shapeless(reply, tools)
        _hint_at_results(reply, settings["results"])

    with runner:
        exports.check_layers(toolset._contents.surface, settings["data"])
        try:
            all_ok = lines.answer_all(tool, arguments, toolset.version, answer, heard)
        finally:  # Ctrl-C is a common way to end calls that are typed in.
            if last and exports.paths:
                exports.write(last[0], *_planned(runner, last[0], last[1], caller))
    for path in exports.paths if passed_over else ():
        outcome = f"shows an earlier call of {last[0]}" if last else "is not written"
        terminal.say(f"{path} {outcome}: {passed_over}.", err=True)
    if not all_ok:
        sys.exit(options.FINDINGS)


def _why_shapeless(reply: Answer, tools: dict[str, Tool]) -> str:
    """Empty if there is something to export."""
    if reply["status"] != "ok":
        return "the last call " + ("failed" if reply["status"] == "failed" else "was rejected")
    if not collector(tool := tools[reply["tool"]]):
        why = "is run by the application" if tool.has_handler else "only describes the data"
        why = "returns plain rows" if tool.sql else why
        return f"{tool.name} {why}, so it has no features"
    return ""


def _hint_at_results(reply: Answer, store: str | None) -> None:
    if store is None and any(e["message"] == NO_SUCH_RESULT for e in reply.get("errors", ())):
        fix = "To keep it, give every command the same --results FILE."
        terminal.say(f"A result_ref ends with the command that made it. {fix}", err=True)


def _planned(runner: Runner, tool: str, sent: Any, context: Any = None) -> tuple[Executor, Plan]:
    principal = finish(runner._pipeline.identify(context, in_this_thread))
    plan = runner._pipeline.prepare(tool, sent, principal)[2]
    if plan is None or principal.executor is None or principal.view.surface.tools[tool].has_handler:
        raise GeocontractError(f"{tool} is run by the application, so it has no query")
    if plan.query is None:
        raise GeocontractError(f"this call of {tool} reads no data, so it has no query")
    return principal.executor, plan


@click.command()
@click.argument("tool")
@click.argument("arguments", metavar="JSON")
@options.tools
@options.data
@options.timeout
@click.option("--results", metavar="FILE|URL", help="The store that holds any result: refs.")
@click.option("--analyze", is_flag=True, help="Run the query too, for real rows and times.")
def explain(tool: str, arguments: str, tools: Path, analyze: bool, **settings: Any) -> None:
    """Show how a call would run: its SQL and plan, or on files its selections."""
    toolset = options.load_toolset(tools)
    unused = {
        name: print for name, each in toolset._contents.surface.tools.items() if each.has_handler
    }
    with toolset.connect(handlers=unused, **settings) as runner:
        try:
            executor, plan = _planned(runner, tool, arguments)
            steps = executor.run(plan, lambda session: session.explain(plan.query, analyze=analyze))
            click.echo("\n".join(steps))
        except ArgumentRejected as rejected:
            reply = answers.rejected(tool, toolset.version, rejected)
            click.echo(json.dumps(reply))
            _hint_at_results(reply, settings["results"])
            sys.exit(options.FINDINGS)
        except CallFailed as failure:
            click.echo(json.dumps(answers.failed(tool, toolset.version, failure)))
            sys.exit(options.FINDINGS)
