"""`serve`."""

import hmac
import os
import signal
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import click

from geocontract.cli.connection import connection_options, load
from geocontract.errors import GeocontractError

# Not a flag, since anyone on the machine can read a command line.
TOKEN_VARIABLE = "GEOCONTRACT_TOKEN"


@click.command()
@connection_options
@click.option(
    "--http",
    metavar="[HOST:]PORT",
    help=f"Serve streamable HTTP at /mcp. Any host but loopback needs {TOKEN_VARIABLE} "
    "or the hook verify_token.",
)
@click.option(
    "--allow-origin", metavar="URL", multiple=True, help="A web origin that may call over HTTP."
)
@click.option("--map/--no-map", "show_map", default=True, help="Offer the tool show_map.")
def serve(
    tools: Path,
    hooks: str | None,
    http: str | None,
    allow_origin: tuple[str, ...],
    show_map: bool,
    **settings: Any,
) -> None:
    """Serve the tools by MCP, on standard input and output unless --http is given."""
    from geocontract import mcp
    from geocontract.runtime import transports

    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    address = transports.Address.parse(http) if http is not None else None
    origins = [transports.origin(text) for text in allow_origin]
    if origins and address is None:
        raise click.UsageError("--allow-origin needs --http")
    # Standard output belongs to the protocol.
    with redirect_stdout(sys.stderr):
        toolset, found = load(tools, hooks)
        runner = toolset.connect(**found.of_runner, **settings)
    context = found.context or (mcp.verified if found.verify_token else None)
    with runner:
        server = mcp.server(toolset, runner, context=context, show_map=show_map)
        if address is None:
            if transports.over_stdio(server) == signal.SIGINT:
                # A shell stops its script only if the command died of the interrupt.
                runner.close()
                signal.raise_signal(signal.SIGINT)
            return
        if token and found.verify_token:
            raise GeocontractError(f"{TOKEN_VARIABLE} is set and so is `verify_token`; keep one")
        verify = partial(_is_token, token) if token else found.verify_token
        if not (address.is_loopback or verify):
            raise GeocontractError(
                f"{address.host} is open to other machines; set a bearer token in "
                f"{TOKEN_VARIABLE}, or define `verify_token` in --hooks"
            )
        runner.ping()
        with address.listen() as listener:
            port = listener.getsockname()[1]
            click.echo(f"Serving {toolset.name} at http://{address.url_host}:{port}/mcp", err=True)
            verifier = mcp.Verifier(verify) if verify else None
            transports.over_http(server, address, listener, origins, runner.ping, verifier)


async def _is_token(token: str, given: str) -> bool:
    return hmac.compare_digest(given.encode("latin-1"), token.encode())
