"""Finds a layer's table that a query names without braces, where no scope applies to it."""

from collections.abc import Iterator

from geocontract.check.rules import quote
from geocontract.contract.surface import Surface
from geocontract.spec import sql_text
from geocontract.spec.diagnostics import Diagnostic


def check(surface: Surface) -> Iterator[Diagnostic]:
    layer_of = {
        source.table.rpartition(".")[2]: layer.name
        for layer in reversed(surface.layers.values())
        for source in reversed(layer.sources)
    }
    for tool in surface.tools.values():
        text = tool.sql.text if tool.sql else ""
        for token in sql_text.bare_tables(sql_text.tokens(text)) if text else ():
            if layer := layer_of.get(token.word):
                message = (
                    f"line {sql_text.position(text, token.start)[0]} of its query reads "
                    f"{quote(token.word)}, which escapes a scope's `rows` and `hide`; "
                    f"write `{{{layer}}}`"
                )
                yield Diagnostic(("tools", tool.name, "sql"), "bare-table", message)
