"""`serve`."""

import os
import signal
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from geocontract.cli.connection import connect, connection_options
from geocontract.errors import GeocontractError

# Not a flag, since anyone on the machine can read a command line.
TOKEN_VARIABLE = "GEOCONTRACT_TOKEN"


@click.command()
@connection_options
@click.option(
    "--http",
    metavar="[HOST:]PORT",
    help=f"Serve streamable HTTP at /mcp. Any host but loopback needs {TOKEN_VARIABLE}.",
)
@click.option(
    "--allow-origin", metavar="URL", multiple=True, help="A web origin that may call over HTTP."
)
def serve(http: str | None, allow_origin: tuple[str, ...], **settings: Any) -> None:
    """Serve the tools by MCP, on standard input and output unless --http is given."""
    from geocontract import mcp
    from geocontract.runtime import transports

    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    address = transports.Address.parse(http) if http is not None else None
    origins = [transports.origin(text) for text in allow_origin]
    if origins and address is None:
        raise click.UsageError("--allow-origin needs --http")
    if address and not address.is_loopback and not token:
        raise GeocontractError(
            f"{address.host} is open to other machines; set a bearer token in {TOKEN_VARIABLE}"
        )
    # Standard output belongs to the protocol.
    with redirect_stdout(sys.stderr):
        toolset, runner, context = connect(**settings)
    with runner:
        server = mcp.server(toolset, runner, context=context)
        if address is None:
            if transports.over_stdio(server) == signal.SIGINT:
                # A shell stops its script only if the command died of the interrupt.
                runner.close()
                signal.raise_signal(signal.SIGINT)
            return
        with address.listen() as listener:
            port = listener.getsockname()[1]
            click.echo(f"Serving {toolset.name} at http://{address.url_host}:{port}/mcp", err=True)
            transports.over_http(server, address, listener, token, origins)
