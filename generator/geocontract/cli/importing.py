"""The part of `init` that drafts a spec from tool definitions or an OpenAPI document."""

from collections.abc import Sequence
from pathlib import Path

import click

from geocontract.cli import terminal


def run(
    tools: Path | None,
    openapi: Path | None,
    only: Sequence[str],
    rest: Sequence[str],
    data: str | None,
    spec: Path,
) -> None:
    """`data` and `rest` are the bare arguments, which after `--only` name more operations."""
    from geocontract.export import saving
    from geocontract.from_tools import draft

    more = [*filter(None, [data]), *rest]
    if (tools and openapi) or (more and not only):
        raise click.UsageError("give DATA, --from-tools or --from-openapi, not more than one")
    if openapi:
        imported = draft.from_openapi(openapi, [*only, *more])
    else:
        assert tools
        imported = draft.draft(tools)
    saving.create(spec, imported.text().encode())
    for warning in imported.warnings:
        terminal.say(warning, err=True)
    click.echo(f"{spec}: a draft with {terminal.counted(len(imported.tools), 'tool')}")
