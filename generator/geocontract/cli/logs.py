"""`replay` and `report`."""

from pathlib import Path
from typing import Any

import click

from geocontract import package
from geocontract.cli import options, terminal

_logs = click.argument("logs", metavar="LOG...", type=options.FILE, nargs=-1, required=True)
_form = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")


@click.command()
@_logs
@options.tools
@_form
@click.pass_context
def replay(ctx: click.Context, logs: tuple[Path, ...], tools: Path, form: str) -> None:
    """List the recorded calls that today's package would reject.

    Exits with 1 only if one of them was ok. Nothing is run, and no data is read.
    """
    from geocontract.logs import reader, replay

    result = replay.replay(reader.Log(logs), options.load_toolset(tools))
    if form == "json":
        terminal.say_json(result)
    else:
        _show_replay(result)
    if not result["replayed"]:
        why = "the log holds no values" if result["calls"] else "the log holds no calls"
        terminal.say(f"Nothing was checked: {why}.", err=True)
    if result["broken"]:
        ctx.exit(options.FINDINGS)


@click.command()
@_logs
@options.tools
@click.option("--html", type=options.FILE, help="Also write one self-contained page, with charts.")
@click.option("--strict", is_flag=True, help="Fail if a rate that stepped up is still high.")
@_form
@click.pass_context
def report(
    ctx: click.Context,
    logs: tuple[Path, ...],
    tools: Path,
    html: Path | None,
    strict: bool,
    form: str,
) -> None:
    """Show where calls are rejected, when that got worse, and what goes unused."""
    from geocontract.logs import page, reader, report

    if html and html.resolve() in [path.resolve() for path in logs]:
        raise click.BadParameter("this is the log itself; name another file", param_hint="--html")
    options.load_toolset(tools)  # Says what to do about a folder that is not a package.
    log = reader.Log(logs)
    timeline = report.read(log, package.read(tools).surface)
    summary = report.summary(timeline, log)
    if form == "json":
        terminal.say_json(summary)
    else:
        _show_report(summary)
    if html:
        page.write(summary, timeline, html)
    if strict and any(alert["ongoing"] for alert in summary["alerts"]):
        ctx.exit(options.FINDINGS)


def _show_replay(result: dict[str, Any]) -> None:
    from geocontract.logs import reader

    for row in result["fields"]:
        calls = terminal.counted(row["calls"], f"{row['status']} call")
        terminal.say(
            f"{row['tool']}: {row['field']}: {row['code']}: {calls} of version "
            f"{row['schema_version']}, first at {row['file']}:{row['line']}"
        )
        terminal.say(f"  {row['message']}")
    terminal.say(
        f"{terminal.counted(result['replayed'], 'call')} replayed against version "
        f"{result['schema_version']}. Were ok and no longer validate: {result['broken']:,}."
    )
    for key, what in (
        ("broken_failed", "Had failed and no longer validate"),
        ("now_accepted", "Were rejected and now validate"),
        ("not_replayable", "Not replayable, since their values were not kept"),
    ):
        if result[key]:
            terminal.say(f"{what}: {result[key]:,}.")
    if skipped := reader.skipped_in_words(result["skipped"]):
        terminal.say(skipped)


def _show_report(summary: dict[str, Any]) -> None:
    from geocontract.logs import reader, tables

    terminal.say(tables.headline(summary))
    if skipped := reader.skipped_in_words(summary["skipped"]):
        terminal.say(skipped)
    if summary["calls"]:
        terminal.say()
        terminal.say("Alerts" if summary["alerts"] else "No field's rate of rejection stepped up.")
    for alert in summary["alerts"]:
        terminal.say(f"  {alert['tool']}: {alert['field']}: {tables.alert(alert)}")
    for table in tables.sections(summary):
        terminal.say()
        terminal.say(table.title)
        terminal.table(table.heading, table.rows, table.numeric)
        if table.left_out:
            terminal.say(f"  and {table.left_out:,} more; see --format json")
