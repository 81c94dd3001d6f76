"""Compares the queries of two tools in SQL, and what they return."""

from collections.abc import Iterator

from geocontract.check.diff import change
from geocontract.check.diff.change import Location
from geocontract.contract.sql import Sql
from geocontract.spec import sql_text
from geocontract.spec.diagnostics import Diagnostic


def compare(old: Sql | None, new: Sql | None, where: Location) -> Iterator[Diagnostic]:
    if _meaning(old) != _meaning(new):
        what = "the query changed" if old and new else f"it is {'now' if new else 'no longer'} SQL"
        yield where.inside("sql").change("query-changed", what)
    if not (old and new):
        return
    returns = where.inside("returns")
    if old.layer != new.layer:
        yield returns.change("result-changed", change.went("the layer", old.layer, new.layer))
    for name in old.columns | new.columns:
        at, was, now = returns.inside(name, "columns"), old.columns.get(name), new.columns.get(name)
        if was is None:
            yield at.change("result-extended", "the column was added")
        elif now is None:
            yield at.change("result-changed", "the column was removed")
        else:
            for key in ("type", "unit"):
                if (before := getattr(was, key)) != (after := getattr(now, key)):
                    yield at.change("result-changed", change.went(f"its {key}", before, after))
            yield from change.words("description", was.description, now.description, at)


def _meaning(sql: Sql | None) -> list[str]:
    """Comments, spacing and the case of words change nothing."""
    tokens = sql_text.tokens(sql.text) if sql else []
    return [t.text if set(t.text) & set("'\"$") else " ".join(t.word.split()) for t in tokens]
