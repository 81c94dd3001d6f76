"""What there is to export of an answer."""

from dataclasses import dataclass, field
from typing import Any

from shapely import Geometry


@dataclass(frozen=True)
class Matches:
    """Every geometry is in longitude and latitude."""

    title: str
    features: list[tuple[dict[str, Any], Geometry | None]]
    """The properties of each feature, `ref` among them, and its shape if it has one."""
    regions: list[Geometry]
    radius_m: float | None
    radius_label: str
    """The radius as the caller gave it, with its unit."""
    links: list[tuple[Geometry, Geometry]] = field(default_factory=list)
    """Shapes to join by the shortest line."""
    links_label: str = ""
