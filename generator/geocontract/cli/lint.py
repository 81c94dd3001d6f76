"""`lint`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from geocontract.cli import options, terminal
from geocontract.contract import wording

if TYPE_CHECKING:
    from geocontract.spec.diagnostics import Diagnostic

_REPEATS_SHOWN = 5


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
@click.option("--all", "show_all", is_flag=True, help="With --tools-json, do not fold repeats.")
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
    show_all: bool,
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
            message = f"there is no warning `{rule}`; {wording.suggestion(rule, WARNINGS)}"
            raise click.BadParameter(message, param_hint="--ignore")
    if tools_json:
        settings = syntax.Lint.model_validate({})
        if ctx.get_parameter_source("spec") is not ParameterSource.DEFAULT:
            resolved = resolve.read(spec)
            resolved.findings.raise_if_any()
            settings = resolved.written.lint
        result = definitions.file(tools_json, Templates(templates), settings, providers, ignore)
    elif providers:
        raise click.UsageError("--provider goes with --tools-json; a spec has `providers`")
    else:
        result = specs.spec(spec, Templates(templates), ignore)

    findings = result.findings
    errors = sum(severity(finding) == "error" for finding in findings)
    if form == "json":
        terminal.say_json([plain(finding) for finding in findings])
    else:
        folds = tools_json and form == "text" and not show_all
        seen: Counter[str] = Counter()
        for finding in findings:
            seen[finding.rule] += 1
            if not folds or seen[finding.rule] <= _REPEATS_SHOWN:
                say = _annotation if form == "github" else _line
                terminal.say(say(finding, severity(finding)))
        for rule, count in seen.most_common():
            if folds and count > _REPEATS_SHOWN:
                terminal.say(f"{rule}: {count - _REPEATS_SHOWN:,} more; --all lists them")
        if form == "text" and result.by_provider:
            if findings:
                terminal.say()
            rows = [[name, f"{count:,}"] for name, count in result.by_provider.items()]
            terminal.table(
                ["provider", "would refuse" if tools_json else "bytes sent"], rows, numeric=[1]
            )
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
