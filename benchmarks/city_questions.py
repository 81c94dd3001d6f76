"""Questions about the city, each with the way an expert would answer it in GeoPandas and in SQL.

The rivals measure on the UTM plane, which is the cheap way, and the product on the ellipsoid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

GeoDataFrames = dict[str, Any]
_AREA = [{"stat": "sum", "field": "area_m2"}]
_GROUND_AREA = "ST_Area(ST_Transform({}, 4326)::geography)"


@dataclass(frozen=True)
class Question:
    tool: str
    arguments: dict[str, Any]
    figure: str
    """The path to the number in the answer that the rivals must find too."""
    geopandas: Callable[[GeoDataFrames], float]
    sql: str

    def read(self, answer: Any) -> float:
        for key in self.figure.split("."):
            answer = answer[key]
        return float(answer)


def query(layer: str, predicate: str, ref: str, **more: Any) -> dict[str, Any]:
    region = {"type": "Reference", "ref": ref}
    return {"layer": layer, "predicate": predicate, "region": region, **more}


def pairs_within(metres: float, given: Any, searched: Any) -> Any:
    """Positions in `given`, and in `searched`."""
    return searched.sindex.query(given.geometry, predicate="dwithin", distance=metres)


def _distinct(values: Any) -> int:
    return len(np.unique(values))


QUESTIONS = {
    "total area": Question(
        "spatial_summarise",
        {"layer": "parcels", "metrics": _AREA},
        "overall.sum_area_m2",
        lambda city: city["parcels"].area.sum(),
        f"SELECT sum({_GROUND_AREA.format('geom')}) FROM parcels",
    ),
    "area in each zone": Question(
        "spatial_summarise",
        {"layer": "parcels", "per_ref": "zones", "metrics": _AREA},
        "overall.sum_area_m2",
        lambda city: city["parcels"].overlay(city["zones"], keep_geom_type=False).area.sum(),
        f"""SELECT sum({_GROUND_AREA.format("part")}) FROM (
            SELECT CASE WHEN ST_Covers(z.geom, p.geom) THEN p.geom
                ELSE ST_Intersection(z.geom, p.geom) END AS part
            FROM zones z JOIN parcels p ON ST_Intersects(z.geom, p.geom)) parts""",
    ),
    "within 400 m of each stop": Question(
        "spatial_summarise",
        {"layer": "parcels", "per_ref": "stops", "radius_m": 400},
        "overall.count",
        lambda city: _distinct(pairs_within(400, city["stops"], city["parcels"])[1]),
        """SELECT count(DISTINCT p.id) FROM stops s
            JOIN parcels p ON ST_DWithin(s.geom, p.geom, 400)""",
    ),
    "over 50 m from any road": Question(
        "spatial_query",
        query("parcels", "beyond", "roads", radius_m=50),
        "matched",
        lambda city: (
            len(city["parcels"]) - _distinct(pairs_within(50, city["roads"], city["parcels"])[1])
        ),
        """SELECT count(*) FROM parcels p
            WHERE NOT EXISTS (SELECT FROM roads r WHERE ST_DWithin(p.geom, r.geom, 50))""",
    ),
    "within huge polygons": Question(
        "spatial_query",
        query("parcels", "within", "basins"),
        "matched",
        lambda city: _distinct(
            city["parcels"].sindex.query(city["basins"].geometry, predicate="contains")[1]
        ),
        "SELECT count(DISTINCT p.id) FROM basins b JOIN parcels p ON ST_Contains(b.geom, p.geom)",
    ),
    "roads near one stop": Question(
        "spatial_query",
        query("roads", "dwithin", "stops:1", radius_m=100),
        "matched",
        lambda city: len(pairs_within(100, city["stops"][:1], city["roads"])[1]),
        """SELECT count(*) FROM stops s JOIN roads r ON ST_DWithin(s.geom, r.geom, 100)
            WHERE s.id = 1""",
    ),
}
