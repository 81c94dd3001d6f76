"""`lint`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from geocontract.cli import options, terminal
from geocontract.contract import wording

if TYPE_CHECKING:
    from geocontract.spec.diagnostics import Diagnostic


@click.command()
@options.spec
@click.option(
    "--tools-json",
    type=options.FILE,
    help="Check hand-written definitions instead. A SPEC then gives only its `lint:` settings.",
)
@click.option(
    "--provider",
    "providers",
    metavar="NAME",
    multiple=True,
    help="With --tools-json, who must accept them. Default: the one whose shape they have.",
)
@click.option("--ignore", metavar="RULE", multiple=True, help="Switch a warning off.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--format", "form", type=click.Choice(["text", "json", "github"]), default="text")
@options.templates
@click.pass_context
def lint(
    ctx: click.Context,
    spec: Path,
    tools_json: Path | None,
    providers: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    form: str,
    templates: Path | None,
) -> None:
    """Find errors in SPEC, and what makes its tools hard for a model to use."""
    from geocontract.check import lint as specs
    from geocontract.check.rules import WARNINGS, plain, severity
    from geocontract.check.tools_json import lint as definitions
    from geocontract.emit.templates import Templates
    from geocontract.spec import resolve, syntax

    for rule in ignore:
        if rule not in WARNINGS:
            message = f"there is no warning `{rule}`; {wording.cure(rule, WARNINGS)}"
            raise click.BadParameter(message, param_hint="--ignore")
    if tools_json:
        settings = syntax.Lint.model_validate({})
        if ctx.get_parameter_source("spec") is not ParameterSource.DEFAULT:
            resolved = resolve.read(spec)
            resolved.findings.raise_if_any()
            settings = resolved.written.lint
        found = definitions.file(tools_json, Templates(templates), settings, providers, ignore)
        findings, heading = found.findings, ["provider", "would refuse"]
        rows = [[name, str(count)] for name, count in found.refusals.items()]
    elif providers:
        raise click.UsageError("--provider goes with --tools-json; a spec has `providers`")
    else:
        linted = specs.spec(spec, Templates(templates), ignore)
        findings, heading = linted.findings, ["provider", "bytes sent"]
        rows = [[name, f"{size:,}"] for name, size in linted.sizes.items()]

    errors = sum(severity(finding) == "error" for finding in findings)
    if form == "json":
        terminal.say_json([plain(finding) for finding in findings])
    else:
        for finding in findings:
            terminal.say((_annotation if form == "github" else _line)(finding, severity(finding)))
        if form == "text" and rows:
            if findings:
                terminal.say()
            terminal.table(heading, rows, numeric=[1])
            terminal.say()
        warnings = terminal.counted(len(findings) - errors, "warning")
        terminal.say(f"{terminal.counted(errors, 'error')}, {warnings}", err=form == "github")
    if errors or (strict and findings):
        ctx.exit(options.FINDINGS)


def _line(finding: "Diagnostic", severity: str) -> str:
    mark = "warning: " if severity == "warning" else ""
    place = f"{finding.file}:{finding.line}:{finding.column}"
    return f"{place}: {finding.rule}: {mark}{finding.message}"


def _annotation(finding: "Diagnostic", severity: str) -> str:
    """A workflow command of GitHub Actions."""

    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in text)

    file, message = escaped(finding.file, "%\r\n:,"), escaped(finding.message, "%\r\n")
    place = f"file={file},line={finding.line},col={finding.column}"
    return f"::{severity} {place},title={finding.rule}::{message}"
