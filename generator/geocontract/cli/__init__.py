"""The command line. Each module of this package adds the commands that it defines."""

import importlib
import pkgutil
from typing import Any

import click

from geocontract.cli.options import UNUSABLE
from geocontract.errors import GeocontractError


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        for module in pkgutil.iter_modules(__path__):
            self._add_commands_of(module.name)
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # The other modules load the runtime, which `generate` has no need of.
        if cmd_name == "generate":
            self._add_commands_of(cmd_name)
        elif cmd_name not in self.commands:
            self.list_commands(ctx)
        return super().get_command(ctx, cmd_name)

    def _add_commands_of(self, module: str) -> None:
        for member in vars(importlib.import_module(f"{__name__}.{module}")).values():
            if isinstance(member, click.Command):
                self.add_command(member)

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
