"""The features that a ref stands for, as GeoJSON for an application's own map."""

from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract.parameters import REF_LENGTH, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.operations import answer_rows, geometries
from geocontract.query.queries import Find, Page
from geocontract.query.selections import Selection, Shape, Target
from geocontract.validation.arguments import Arguments

LIMIT = 5000

# Declared as a tool, so that its ref is checked and authorized like any other.
TOOL = Tool(
    name="geojson",
    parameters=(
        Parameter(name="ref", type="string", role="ref", max_length=REF_LENGTH),
        Parameter(name="limit", type="integer", min=1, max=geometries.EVERY_ROW.limit),
        Parameter(name="simplify_m", type="number", min=0),
    ),
)


class GeojsonArguments(Arguments):
    ref: str
    limit: int
    simplify_m: float


def collect(
    target: Target, arguments: GeojsonArguments, surface: Surface, session: Session
) -> dict[str, Any]:
    from geocontract.export import geojson

    if isinstance(target, Shape):
        rows, matched = [{"ref": target.ref}], 1
    else:
        # Shapes come in order of id, and this puts the rows in that order too.
        target = target if target.is_whole else Selection(target.layer, among=target)
        found = session.features(query := Find(target, Page(arguments.limit)))
        rows, matched = answer_rows.features(query, found, surface.units), found.matched
    shapes = geometries.shapes(target, session, arguments.limit)
    collection = geojson.collection(list(zip(rows, shapes, strict=True)), arguments.simplify_m)
    return collection | {"matched": matched, "truncated": len(rows) < matched}
