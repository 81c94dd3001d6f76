"""`generate` and `schema`."""

import json
from pathlib import Path

import click

from geocontract.cli import options


@click.command()
@options.spec
@click.option(
    "--out",
    type=options.FOLDER,
    default=options.GENERATED,
    show_default=True,
    help="The package to write.",
)
@click.option("--check", is_flag=True, help="Write nothing; show how the output has drifted.")
@options.templates
@click.pass_context
def generate(
    ctx: click.Context, spec: Path, out: Path, check: bool, templates: Path | None
) -> None:
    """Write tool definitions, validators, examples and docs from SPEC."""
    from geocontract.emit import folder
    from geocontract.emit.generate import Draft, render
    from geocontract.emit.templates import Templates
    from geocontract.spec import resolve

    resolved, loaded = resolve.read(spec), Templates(templates)
    draft = Draft(resolved, loaded)
    files = render(draft, resolved, loaded)
    if not check:
        changed = folder.write(files, out)
        for provider, tools in draft.not_strict.items():
            click.echo(f"{provider}: emitted without strict: {', '.join(tools)}")
        click.echo(f"{out}: {len(changed)} files changed" if changed else f"{out} is up to date")
    elif drift := folder.diff(files, out):
        click.echo(drift.encode(), nl=False)
        click.echo(f"{out} has drifted from {spec}. Run `geocontract generate`.", err=True)
        if (out / folder.MANIFEST).exists() and folder.written_by(out) != folder.this_version():
            theirs = folder.written_by(out) or "0.2 or earlier"
            click.echo(f"geocontract {theirs} wrote it; this is {folder.this_version()}.", err=True)
        ctx.exit(options.FINDINGS)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from geocontract.spec import syntax

    click.echo(json.dumps(syntax.json_schema(), indent=2))
