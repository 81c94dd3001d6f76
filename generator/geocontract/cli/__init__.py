"""The command line. Commands import what they need when they run, so that `--help` is quick."""

from typing import Any

import click

from geocontract.cli import calls, generate
from geocontract.cli.options import UNUSABLE
from geocontract.errors import GeocontractError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GeocontractError as error:
            click.echo(str(error), err=True)
            ctx.exit(UNUSABLE)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="geocontract")
def main() -> None:
    """One spec for the tool schemas, validators and queries that give a model spatial data.

    Exit status: 0 fine; 1 findings, drift or a call that was not ok; 2 unusable input.
    """


for command in (generate.generate, generate.schema, calls.validate):
    main.add_command(command)
