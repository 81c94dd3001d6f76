"""`validate`, `call` and `explain`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from geocontract.cli import lines, options, terminal
from geocontract.cli.connection import connect, connection_options, load
from geocontract.cli.exports import NO_CONTEXT, Exports, why_not
from geocontract.errors import ArgumentRejected, CallFailed
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import NO_SUCH_RESULT
from geocontract.runtime import answers
from geocontract.runtime.hooks import Caller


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
        if not why_not(reply, tools):
            last[:] = sent, reply
        return reply

    def heard(reply: Answer) -> None:
        nonlocal passed_over
        passed_over = why_not(reply, tools)
        _hint_at_results(reply, settings["results"])

    with runner:
        exports.check(toolset._contents.surface, settings["data"])
        try:
            all_ok = lines.answer_all(tool, arguments, toolset.version, answer, heard)
        finally:  # Ctrl-C is a common way to end calls that are typed in.
            if last and exports.paths:
                with redirect_stdout(sys.stderr):
                    exports.write(runner, caller, *last)
    for path in exports.paths if passed_over else ():
        outcome = f"shows an earlier call of {last[1]['tool']}" if last else "is not written"
        terminal.say(f"{path} {outcome}: {passed_over}.", err=True)
    if not all_ok:
        sys.exit(options.FINDINGS)


def _hint_at_results(reply: Answer, store: str | None) -> None:
    if store is None and any(e["message"] == NO_SUCH_RESULT for e in reply.get("errors", ())):
        fix = "To keep it, give every command the same --results FILE."
        terminal.say(f"A result_ref ends with the command that made it. {fix}", err=True)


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
            principal = runner._principal(found.context and Caller(found.context, None))
            click.echo(runner._pipeline.explain(tool, arguments, principal, analyze))
        except ArgumentRejected as rejected:
            reply = answers.rejected(tool, toolset.version, rejected)
            click.echo(json.dumps(reply))
            _hint_at_results(reply, settings["results"])
            sys.exit(options.FINDINGS)
        except CallFailed as failure:
            click.echo(json.dumps(answers.failed(tool, toolset.version, failure)))
            sys.exit(options.FINDINGS)
