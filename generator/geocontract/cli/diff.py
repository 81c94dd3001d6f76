"""`diff`."""

from itertools import groupby
from typing import TYPE_CHECKING

import click

from geocontract.cli import options, terminal

if TYPE_CHECKING:
    from geocontract.check.diff.surfaces import Comparison

_HEADINGS = {
    "breaking": "Breaking: a call that was valid is not",
    "answers": "Answers: the same call means something else",
    "prompt": "Prompt: what the model reads or may newly send",
}


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text")
@click.pass_context
def diff(ctx: click.Context, old: str, new: str, form: str) -> None:
    """Grade the changes between two specs, and check that the version was raised to match.

    OLD and NEW are specs or generated packages, on disk or as REV:path from git.
    """
    from geocontract.check.diff import revisions, surfaces
    from geocontract.check.rules import plain, severity

    comparison = surfaces.compare(revisions.read(old), revisions.read(new))
    if form == "json":
        terminal.say_json([plain(finding) for finding in comparison.findings])
    elif form == "text":
        for found in comparison.findings:
            terminal.say(f"{severity(found)}: {found.rule}: {found.subject}: {found.message}")
    if form == "markdown":
        _markdown(comparison)
    else:
        terminal.say(_verdict(comparison), err=form == "json")
    if not comparison.bumped:
        ctx.exit(options.FINDINGS)


def _verdict(comparison: "Comparison") -> str:
    old, new = comparison.old_version, comparison.new_version
    if comparison.bump is None and comparison.bumped:
        return "No changes; no version bump is due."
    if comparison.bump is None:
        return f"No changes, but `version` went down from `{old}` to `{new}`. Set it to `{old}`."
    opening = f"{terminal.counted(len(comparison.findings), 'change')}: a {comparison.bump} bump"
    if comparison.bumped:
        return f"{opening} is due, and `{old}` to `{new}` is enough."
    return f"{opening} from `{old}` is due, but `version` is `{new}`. Set it to `{comparison.due}`."


def _markdown(comparison: "Comparison") -> None:
    """A list, since in a table a `|` would end the code span that holds the spec's text."""
    from geocontract.check.rules import severity

    terminal.say("### Changes to the tool surface")
    terminal.say()
    terminal.say(_verdict(comparison))
    for grade, findings in groupby(comparison.findings, severity):
        terminal.say()
        terminal.say(f"**{_HEADINGS[grade]}**")
        terminal.say()
        for found in findings:
            terminal.say(f"- `{found.subject}`: {found.message} ({found.rule})")
