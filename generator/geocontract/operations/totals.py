"""The rejections and notes that keep a summary or a rank from being misread."""

from collections.abc import Sequence

from geocontract.contract import wording
from geocontract.contract.layers import Field
from geocontract.errors import ArgumentRejected, rejection
from geocontract.operations import answer_rows
from geocontract.operations.reply import Reply
from geocontract.query.rows import Caveats
from geocontract.query.selections import Selection, Summarise

ESTIMATED = "Features that a zone cuts were split by their share, which assumes an even spread."


def note(caveats: Caveats, fields: Sequence[Field | None], rows: Selection, reply: Reply) -> None:
    """`fields` are those of the query's metrics or figures."""
    if caveats.is_split:
        reply.note("estimated", ESTIMATED)
    for at, count in caveats.lacking.items():
        if count and (field := fields[at]):
            features = wording.count(count, count, "feature")
            reply.note("missing_values", f"The sum lacks {features} with no {field.name}.")
    if caveats.mixed_overall:
        names = wording.listing(rows.layer.separate_by)
        reply.note("not_combined", f"overall has no totals, as they would mix values of {names}.")


def mixed(path: str, rows: Selection, fix: str, reply: Reply) -> ArgumentRejected:
    """For a total of `rows` that would combine what `separate_by` keeps apart."""
    lists = []
    for field in map(rows.layer.fields.__getitem__, rows.layer.separate_by):
        found = reply.session.summary(
            Summarise(rows, field, None, None, (), wording.LISTED, order="value")
        )
        values = [wording.echo(wording.literal(answer_rows.plain(g.value))) for g in found.groups]
        if found.matched > len(values):
            values.append(f"one of {found.matched - len(values)} more")
        if found.matched > 1:
            lists.append(
                f"{field.name} ({wording.listing(values)})" if field.list_values else field.name
            )
    problem = f"This would combine rows of {rows.layer.name} that differ in"
    return rejection(path, "rule", f"{problem} {wording.listing(lists, 'and')}. {fix}")
