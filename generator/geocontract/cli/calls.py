"""`validate`, `call` and `explain`."""

import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from geocontract.backends.checks import is_database
from geocontract.cli import lines, options, terminal
from geocontract.cli.connection import connect, connection_options
from geocontract.contract.layers import Layer
from geocontract.contract.surface import Tool
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import NO_SUCH_RESULT, Plan
from geocontract.operations.registry import operation_of
from geocontract.runtime import answers
from geocontract.runtime.executor import Executor
from geocontract.runtime.runner import Caller, Runner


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
def call(
    tool: str | None,
    arguments: str | None,
    geojson: Path | None,
    drawing: Path | None,
    **settings: Any,
) -> None:
    """Run one call, or each {tool, arguments} line of standard input."""
    if geojson:
        from geocontract.export import geojson as geojson_files

        geojson_files.check_path(geojson)
    if drawing:
        from geocontract.export import map as maps

        maps.check_path(drawing)
    with redirect_stdout(sys.stderr):
        toolset, runner, context = connect(**settings)
    tools = toolset._contents.surface.tools
    last: list[Any] = []
    passed_over = "there was no call"

    def answer(name: Any, sent: Any) -> Answer:
        # What a handler prints must not be taken for an answer.
        with redirect_stdout(sys.stderr):
            reply = runner.call(name, sent, Caller(context, None) if context else None)
        if not _why_shapeless(reply, tools):
            last[:] = name, sent
        return reply

    def heard(reply: Answer) -> None:
        nonlocal passed_over
        passed_over = _why_shapeless(reply, tools)
        _hint_at_results(reply, settings["results"])

    with runner:
        if geojson:
            _spare_layers(geojson, settings["data"], toolset._contents.surface.layers.values())
        try:
            all_ok = lines.answer_all(tool, arguments, toolset.version, answer, heard)
        finally:  # Ctrl-C is a common way to end calls that are typed in.
            if last and (geojson or drawing):
                _export(runner, last[0], last[1], geojson, drawing)
    for path in filter(None, [geojson, drawing]) if passed_over else ():
        outcome = f"shows an earlier call of {last[0]}" if last else "is not written"
        terminal.say(f"{path} {outcome}: {passed_over}.", err=True)
    if not all_ok:
        sys.exit(options.FINDINGS)


def _spare_layers(path: Path, data: str | None, layers: Iterable[Layer]) -> None:
    """An export must neither replace a layer's file nor be taken for it."""
    if not data or is_database(data):
        return
    from geocontract.backends.files import datasets

    for layer in layers:
        for source in datasets.candidates(Path(data), layer):
            is_same = path.exists() and source.exists() and path.samefile(source)
            if is_same or path.resolve() == source.resolve():
                problem = f"the layer {layer.name} is read from there"
                raise GeocontractError(f"cannot write {path}: {problem}; name another file")


def _why_shapeless(reply: Answer, tools: dict[str, Tool]) -> str:
    """Empty if there is something to export."""
    if reply["status"] != "ok":
        return "the last call " + ("failed" if reply["status"] == "failed" else "was rejected")
    if not operation_of(tool := tools[reply["tool"]]).matches:
        why = "only describes the data" if tool.operation else "is run by the application"
        return f"{tool.name} {why}, so it has no features"
    return ""


def _hint_at_results(reply: Answer, store: str | None) -> None:
    if store is None and any(e["message"] == NO_SUCH_RESULT for e in reply.get("errors", ())):
        cure = "To keep it, give every command the same --results FILE."
        terminal.say(f"A result_ref ends with the command that made it. {cure}", err=True)


def _export(
    runner: Runner, tool: str, sent: Any, geojson: Path | None, drawing: Path | None
) -> None:
    from geocontract.export import geojson as geojson_files
    from geocontract.export import map as maps

    executor, plan = _planned(runner, tool, sent)
    collect, units = operation_of(executor.surface.tools[tool]).matches, executor.surface.units
    assert collect
    found = executor.run(plan, lambda session: collect(plan.query, units, session))
    if geojson:
        geojson_files.write(found, geojson)
    if drawing:
        maps.write(found, drawing)


def _planned(runner: Runner, tool: str, sent: Any) -> tuple[Executor, Plan]:
    plan = runner._prepare(tool, sent)[2]
    if plan is None or runner._executor is None:
        raise GeocontractError(f"{tool} is run by the application, so it has no query")
    if plan.query is None:
        raise GeocontractError(f"this call of {tool} reads no data, so it has no query")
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
    """Show how a call would run: its SQL and plan, or on files its selections."""
    toolset = options.load_toolset(tools)
    unused = {
        name: print for name, each in toolset._contents.surface.tools.items() if not each.operation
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
