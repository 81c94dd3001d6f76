"""Finds what a query reads without braces, where no scope applies to it."""

from collections.abc import Iterator

from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.spec.diagnostics import Diagnostic


def check(surface: Surface) -> Iterator[Diagnostic]:
    for tool in surface.tools.values():
        if tool.sql and tool.sql.text:
            from geocontract.spec import sql_escapes  # Loads sqlglot.

            if found := dict.fromkeys(sql_escapes.find(tool.sql)):
                message = (
                    f"its query has {wording.listing(found, 'and')}, so it is not offered under a "
                    "scope's `rows`, `layers` or `hide`; read each table as `{layer}`"
                )
                yield Diagnostic(("tools", tool.name, "sql"), "bare-table", message)
