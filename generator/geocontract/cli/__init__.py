"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import importlib
import pkgutil
from typing import Any

import click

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


# Every command that a module of this package defines is part of the group.
for _module in pkgutil.iter_modules(__path__):
    for _member in vars(importlib.import_module(f"{__name__}.{_module.name}")).values():
        if isinstance(_member, click.Command):
            main.add_command(_member)
