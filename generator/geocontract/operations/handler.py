"""A tool that the application runs, through a function of its own."""

from geocontract.declarations.references import refs_in
from geocontract.operations.planner import Planner, Referent
from geocontract.query.selections import Selection


def plan(call: Planner) -> None:
    """There is no query, but each ref must exist, and `authorize` must see its layers."""
    for ref in refs_in(call.tool, call.arguments, call.surface):
        if isinstance(found := call.resolve(ref.path, ref.text), Selection):
            if ref.layers and found.layer.name not in ref.layers:
                raise ref.of_another_layer()
            call.referents.append(Referent(ref.path, found, is_place=ref.is_place))
