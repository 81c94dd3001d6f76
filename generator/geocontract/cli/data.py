"""`init`, `verify` and `sync`: the commands that hold a spec and its data together."""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from geocontract.backends.registry import open_inventory
from geocontract.cli import options
from geocontract.contract import wording
from geocontract.contract.layers import Crs
from geocontract.errors import GeocontractError
from geocontract.toolset import DATA_VARIABLE

if TYPE_CHECKING:
    from geocontract.spec.document import Document


@click.command(context_settings={"allow_extra_args": True})
@click.argument("data", required=False, envvar=DATA_VARIABLE)
@click.option(
    "--spec", type=options.FILE, default=options.SPEC, show_default=True, help="The file to write."
)
@click.option(
    "--crs",
    metavar="[FILE=]CRS",
    multiple=True,
    help="The CRS of FILE, or of all files that do not say which they are in, as EPSG:25833.",
)
@click.option("--from-tools", type=options.FILE, help="Draft from these tool definitions instead.")
@click.option("--from-openapi", type=options.FILE, help="Draft from this OpenAPI document instead.")
@click.option("--only", metavar="OPERATION", multiple=True, help="Import only this operation.")
@click.pass_context
def init(
    ctx: click.Context,
    *,
    data: str | None,
    spec: Path,
    crs: tuple[str, ...],
    from_tools: Path | None,
    from_openapi: Path | None,
    only: tuple[str, ...],
) -> None:
    """Draft a spec from DATA: a folder, a file or a postgresql:// URL.

    DATA defaults to GEOCONTRACT_DATA. With neither, write a starter spec.
    """
    from geocontract.catalog import draft
    from geocontract.export import saving
    from geocontract.spec import syntax

    if os.path.lexists(spec):
        fix = "Give another --spec, or update it with `geocontract sync`."
        raise GeocontractError(f"{spec} exists, and `init` never overwrites a file. {fix}")
    argument = "" if spec == options.SPEC else f" {shlex.quote(str(spec))}"
    if only and not from_openapi:
        raise click.UsageError("--only needs --from-openapi")
    if from_tools or from_openapi:
        from geocontract.cli import importing

        given = ctx.get_parameter_source("data") is ParameterSource.COMMANDLINE
        importing.run(from_tools, from_openapi, only, ctx.args, data if given else None, spec)
        click.echo(f"Work through its TODO comments, and run `geocontract generate{argument}`.")
        return
    if ctx.args:
        raise click.UsageError("give one DATA")
    if data is None:
        drafted = draft.starter()
    else:
        with open_inventory(data, {}) as inventory:
            drafted = draft.draft(inventory, Path.cwd().name, dict(map(_crs, crs)), _progress)
    saving.create(spec, drafted.text.encode())
    if not os.path.lexists(schema := spec.with_name(draft.SCHEMA)):
        saving.create(schema, f"{json.dumps(syntax.json_schema(), indent=2)}\n".encode())
    for warning in drafted.warnings:
        click.echo(warning, err=True)
    held = f"a draft with {', '.join(drafted.layers)}" if drafted.layers else "a starter spec"
    click.echo(f"{spec}: {held}")
    click.echo(f"Delete what a model should not read, then run `geocontract generate{argument}`.")


@click.command()
@options.spec
@options.data
@click.pass_context
def verify(ctx: click.Context, spec: Path, data: str) -> None:
    """Report how SPEC differs from the live data, and what is amiss in the data."""
    from geocontract.catalog import audit, queries
    from geocontract.spec import resolve

    resolved = resolve.read(spec)
    resolved.findings.raise_if_any()
    with open_inventory(data, resolved.surface.layers) as inventory:
        findings = audit.audit(resolved.surface, inventory, _progress).findings
    located = (finding.located(resolved.findings.document) for finding in findings)
    diagnostics = [*located, *queries.check(resolved, data)]
    for diagnostic in sorted(diagnostics, key=lambda each: (each.file, each.line, each.column)):
        click.echo(diagnostic)
    if diagnostics:
        ctx.exit(options.FINDINGS)
    click.echo(f"{spec} matches the data")


@click.command()
@options.spec
@options.data
@click.pass_context
def sync(ctx: click.Context, spec: Path, data: str) -> None:
    """Update the CRSs, extents, types and value lists of SPEC from the live data.

    Comments and wording are kept. New layers and columns are listed, and never exposed.
    """
    from geocontract.catalog import audit, yaml_literals
    from geocontract.catalog.update import update
    from geocontract.export import saving
    from geocontract.spec import resolve

    resolved = resolve.read(spec)
    resolved.findings.raise_if_any()
    before = _sources(resolved.findings.document)
    with open_inventory(data, resolved.surface.layers) as inventory:
        found = audit.audit(resolved.surface, inventory, _progress)
        new_layers = list(audit.unlisted_layers(resolved.surface, found, inventory))
    result = update(resolved.findings.document, found)
    after = result.document
    if result.changes:
        if _sources(resolve.read(spec).findings.document) != before:
            raise GeocontractError(f"{spec} was edited while the data was read. Run `sync` again.")
        for file, source in _sources(after).items() - before.items():
            saving.replace(Path(file), source)

    for diagnostic in sorted(f.located(after) for f in [*result.changes, *result.remaining]):
        click.echo(diagnostic)
    for title in new_layers:
        click.echo(wording.printable(f"Not in the spec: the layer {title}"))
    for layer, columns in found.unexposed.items():
        if columns:
            click.echo(f"Not in the spec: the columns {yaml_literals.inline(columns)} of {layer}")
    advice = "updated. Review it, then run `geocontract generate`."
    click.echo(f"{spec} is {advice if result.changes else 'unchanged'}")
    if any(finding.breaks_calls for finding in result.remaining):
        ctx.exit(options.FINDINGS)


def _sources(document: "Document") -> dict[str, bytes]:
    return {file: part.source for file, part in document.files.items()}


def _crs(given: str) -> tuple[str | None, Crs]:
    """A definition of a CRS may have an equals sign of its own."""
    from geocontract.geo import crs
    from geocontract.spec import layers

    file, _, rest = given.partition("=")
    for name, text in ((None, given), (file, rest)):
        if text and crs.is_known(found := layers.parsed_crs(text)):
            return name, found
    raise GeocontractError("--crs is not a known CRS. Give a code, such as EPSG:25833, or WKT.")


def _progress(message: str) -> None:
    click.echo(wording.printable(message), err=True)
