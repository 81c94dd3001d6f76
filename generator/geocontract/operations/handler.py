"""A tool that the application runs, through a function of its own."""

from geocontract.declarations.references import refs_in
from geocontract.operations.planner import Planner, Referent
from geocontract.query.selections import Selection


def plan(call: Planner) -> None:
    """There is no query, but each ref must exist, and `authorize` must see its layers."""
    for ref in refs_in(call.tool, call.arguments, call.surface):
        found = call.resolve(ref.path, ref.text)
        if ref.layers and not (isinstance(found, Selection) and found.layer.name in ref.layers):
            raise ref.of_another_layer()
        if isinstance(found, Selection):
            # A service is sent positions, and an empty result has none.
            may_be_empty = call.tool.http is None
            call.referents.append(Referent(ref.path, found, ref.is_place, may_be_empty, ref.many))
