"""What there is to export of an answer."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from geocontract.contract.layers import Field
from geocontract.query.selections import Selection

if TYPE_CHECKING:
    from shapely import Geometry

Feature = tuple[dict[str, Any], "Geometry | None"]
"""Its properties, `ref` among them, and its shape if it has one."""


@dataclass(frozen=True)
class Matches:
    """Every geometry is in longitude and latitude, and is cut at the antimeridian."""

    title: str
    features: list[Feature]
    regions: "list[Geometry | None]" = field(default_factory=list)
    """What the features were compared with. These are drawn, and are no part of the match."""
    radius_m: float | None = None
    partners: list[Feature] = field(default_factory=list)
    """The other side of the pairs, or the other end of a measure."""
    links: "list[tuple[Geometry, Geometry]]" = field(default_factory=list)
    """Shapes to join by the shortest line."""
    features_label: str = "Matches"
    others_label: str = "Region"
    """For the regions or the partners. No answer has both."""
    links_label: str = ""
    selection: Selection | None = None
    """What the features are, if they are of one layer and have no partners."""
    about: str = ""
    """What a reader of the legend must know besides."""
    columns: dict[str, list[Any]] = field(default_factory=dict)
    """By heading, what a map's table shows in place of the fields."""
    figures: list[Any] = field(default_factory=list)
    """One for each feature, to shade it by, or none. The features are in order of these."""
    merged_by: Field | None = None
    """If so, each feature is all those with one value of it, and has no ref."""
    radius_is_of_features: bool = False
    """Otherwise it is drawn around the regions or the partners."""
    whole_layers: frozenset[str] = frozenset()
    """Those that are drawn in full, and so are of no use as a backdrop."""

    @property
    def both_sides(self) -> list[Feature]:
        return [*self.features, *self.partners]
