"""What there is to export of an answer."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapely import Geometry

Feature = tuple[dict[str, Any], "Geometry | None"]
"""Its properties, `ref` among them, and its shape if it has one."""


@dataclass(frozen=True)
class Backdrop:
    """A layer that is drawn faintly, to show where the matches are."""

    label: str
    shapes: "list[Geometry | None]"


@dataclass(frozen=True)
class Matches:
    """Every geometry is in longitude and latitude."""

    title: str
    features: list[Feature]
    regions: "list[Geometry]" = field(default_factory=list)
    """What the features were compared with. These are drawn, and are no part of the match."""
    radius_m: float | None = None
    radius_label: str = ""
    """The radius as the caller gave it, with its unit."""
    partners: list[Feature] = field(default_factory=list)
    """The other side of the pairs, or the other end of a measure."""
    links: "list[tuple[Geometry, Geometry]]" = field(default_factory=list)
    """Shapes to join by the shortest line."""
    features_label: str = "Matches"
    others_label: str = "Region"
    """For the regions or the partners. No answer has both."""
    links_label: str = ""
    names: list[str] = field(default_factory=list)
    """One for each feature, or none."""
    figures: list[Any] = field(default_factory=list)
    """One for each feature, to shade it by, or none. The features are in order of these."""
    lowest_first: bool = False
    radius_is_of_features: bool = False
    """Otherwise it is drawn around the regions or the partners."""
    whole_layers: frozenset[str] = frozenset()
    """Those that are drawn in full, and so are of no use as a backdrop."""
    written_instead: list[Feature] | None = None
    """What a GeoJSON file holds, if not both sides."""

    @property
    def both_sides(self) -> list[Feature]:
        return [*self.features, *self.partners]
