"""`validate`, `call` and `explain`."""

from pathlib import Path
from typing import Any

import click

from geocontract import answers
from geocontract.cli import lines, options
from geocontract.errors import ArgumentRejected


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
