"""`validate`, `call` and `explain`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from geocontract import answers, wording
from geocontract.cli import lines, options
from geocontract.cli.connection import connect, connection_options
from geocontract.engines.deadline import Deadline
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.running.executor import Executor
from geocontract.running.planner import Plan
from geocontract.running.runner import Caller, Runner
from geocontract.sources.stored import is_database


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

    def verdict(name: Any, sent: Any) -> answers.Answer:
        try:
            call = toolset.validate(name, sent, decode_stringified=decode_stringified)
        except ArgumentRejected as rejected:
            return answers.rejected(name, toolset.version, rejected)
        return answers.ok(call, answers.values(call))

    lines.answer_all(tool, arguments, toolset.version, verdict)


@click.command()
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", required=False)
@connection_options
@click.option("--geojson", type=options.FILE, help="Write the last answer's matches, for QGIS.")
@click.option("--map", "drawing", type=options.FILE, help="Draw them, as .svg or .html.")
def call(
    tool: str | None,
    arguments: str | None,
    geojson: Path | None,
    drawing: Path | None,
    **settings: Any,
) -> None:
    """Run one call, or each {tool, arguments} line of standard input."""
    if drawing:
        from geocontract.export import map as maps

        maps.check_path(drawing)
    with redirect_stdout(sys.stderr):
        toolset, runner, context = connect(**settings)
    last: list[Any] = []

    def answer(name: Any, sent: Any) -> answers.Answer:
        # What a handler prints must not be taken for an answer.
        with redirect_stdout(sys.stderr):
            reply = runner.call(name, sent, Caller(context, None) if context else None)
        if reply["status"] == "ok" and "result" not in reply:
            last[:] = name, sent
        return reply

    with runner:
        try:
            lines.answer_all(tool, arguments, toolset.version, answer)
        finally:
            if last and (geojson or drawing):
                _export(runner, last[0], last[1], geojson, drawing)


def _export(
    runner: Runner, tool: str, sent: Any, geojson: Path | None, drawing: Path | None
) -> None:
    from geocontract.export import geojson as geojson_files
    from geocontract.export import map as maps
    from geocontract.running import matches

    executor, plan = _planned(runner, tool, sent)
    title = f"{tool}: {wording.listing(sorted(plan.layers), 'and')}"
    found = matches.collect(title, plan.query, executor)
    if geojson:
        geojson_files.write(found, geojson)
    if drawing:
        maps.write(found, drawing)


def _planned(runner: Runner, tool: str, sent: Any) -> tuple[Executor, Plan]:
    plan = runner._prepare(tool, sent)[2]
    if plan is None or runner._executor is None:
        raise GeocontractError(f"{tool} is run by the application, so it has no query")
    return runner._executor, plan


@click.command()
@click.argument("tool")
@click.argument("arguments", metavar="JSON")
@options.tools
@options.data
@options.timeout
@click.option("--results", metavar="FILE|URL", help="The store that holds any result: refs.")
@click.option("--analyze", is_flag=True, help="Run the query too, for real rows and times.")
def explain(tool: str, arguments: str, tools: Path, analyze: bool, **settings: Any) -> None:
    """Show the SQL of a call, its parameters and its plan, without running it."""
    toolset = options.load_toolset(tools)
    unused = {
        name: print for name, each in toolset._contents.surface.tools.items() if not each.operation
    }
    with toolset.connect(handlers=unused, **settings) as runner:
        try:
            executor, plan = _planned(runner, tool, arguments)
            if is_database(settings["data"]):
                _explain_sql(executor, plan, analyze)
            else:
                click.echo("-- Files take no SQL. These selections run on an index in memory:")
                for key, selection in plan.selections.items():
                    click.echo(f"{key} {json.dumps(selection.step)}")
        except ArgumentRejected as rejected:
            click.echo(json.dumps(answers.rejected(tool, toolset.version, rejected)))
            sys.exit(options.FINDINGS)
        except CallFailed as failure:
            click.echo(json.dumps(answers.failed(tool, toolset.version, failure)))
            sys.exit(options.FINDINGS)


def _explain_sql(executor: Executor, plan: Plan, analyze: bool) -> None:
    from geocontract.engines.postgis.session import PostgisSession

    def work(session: Any) -> list[tuple[Any, list[str]]]:
        assert isinstance(session, PostgisSession)
        return [(each, session.plan(each, analyze)) for each in session.statements(plan.query)]

    for statement, steps in executor.engine.run(plan.query, Deadline(executor.timeout_s), work):
        click.echo(f"{statement.text};\n\n-- Parameters")
        for number, value in enumerate(statement.parameters, 1):
            click.echo(f"${number} = {value.hex() if isinstance(value, bytes) else value!r}")
        click.echo("\n-- Plan\n" + "\n".join(steps))
