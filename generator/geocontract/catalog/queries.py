"""Has the database plan the query of each tool in SQL."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from operator import methodcaller

from geocontract.backends.deadline import Deadline
from geocontract.backends.registry import open_backend
from geocontract.errors import CallFailed
from geocontract.query.queries import SqlQuery
from geocontract.query.rows import SqlProblem
from geocontract.query.selections import Page, SqlCall
from geocontract.spec import sql_tools
from geocontract.spec.diagnostics import Diagnostic
from geocontract.spec.resolve import Resolved

# A layer's first use scans it, and `verify` waits for that as it does for its own scans.
_TIMEOUT_S = 3600.0


def check(resolved: Resolved, data: str) -> Iterator[Diagnostic]:
    surface, document = resolved.surface, resolved.findings.document
    calls = [SqlCall.of(tool, {}, surface.layers) for tool in surface.tools.values() if tool.sql]
    if not calls:
        return
    with closing(open_backend(data, surface.layers)) as backend:
        for call in calls:
            name = call.tool.name
            try:
                work = methodcaller("sql_problems", call)
                problems = backend.run(SqlQuery(call, Page(0)), Deadline(_TIMEOUT_S), work)
            except CallFailed as failure:
                problems = [SqlProblem(None, str(failure))]
            file = sql_tools.query_file(document, name)
            for line, text in problems:
                found = Diagnostic(("tools", name, "sql"), "bad-query", text, subject=name)
                yield replace(found, file=file, line=line) if line else found.located(document)
