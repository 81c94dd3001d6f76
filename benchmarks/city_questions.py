"""Questions about the city, each with the way an expert would answer it in GeoPandas and in SQL.

The rivals measure on the UTM plane, which is the cheap way, and the product on the ellipsoid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

GeoDataFrames = dict[str, Any]
_AREA = [{"stat": "sum", "field": "area_m2"}]
_PEOPLE = [{"stat": "sum", "field": "people"}]
_PEOPLE_IN = """sum(p.people * CASE WHEN ST_Covers(z.geom, p.geom) THEN 1
    ELSE ST_Area(ST_Intersection(z.geom, p.geom)) / ST_Area(p.geom) END)"""
_GROUND_AREA = "ST_Area(ST_Transform({}, 4326)::geography)"
# The fewest segments in a quarter circle that give an area to 0.05%, as `covered` promises.
_SEGMENTS = 32


@dataclass(frozen=True)
class Question:
    tool: str
    arguments: dict[str, Any]
    figure: str
    """The path to the number in the answer that the rivals must find too."""
    geopandas: Callable[[GeoDataFrames], float]
    sql: str
    most_times_geopandas: float | None = None
    """Where the target is stricter than the usual one."""

    def read(self, answer: Any) -> float:
        for key in self.figure.split("."):
            answer = answer[int(key) if key.isdigit() else key]
        return float(answer)


def query(layer: str, predicate: str, ref: str, **more: Any) -> dict[str, Any]:
    region = {"type": "Reference", "ref": ref}
    return {"layer": layer, "predicate": predicate, "region": region, **more}


def pairs_within(metres: float, given: Any, searched: Any) -> Any:
    """Positions in `given`, and in `searched`."""
    return searched.sindex.query(given.geometry, predicate="dwithin", distance=metres)


def _rank(layer: str, stat: str, ref: str, **more: Any) -> dict[str, Any]:
    return {"layer": layer, "figures": [{"stat": stat, "ref": ref, **more}]}


def _distinct(values: Any) -> int:
    return len(np.unique(values))


def _area_near_stops(city: GeoDataFrames) -> float:
    circles = city["stops"].buffer(400, _SEGMENTS).to_frame("geometry")
    served = circles.dissolve().explode()
    return float(city["zones"].overlay(served, keep_geom_type=False).area.sum())


def _people_in(zones: Any, city: GeoDataFrames) -> float:
    """In the zone that has most."""
    parcels = city["parcels"].assign(density=city["parcels"]["people"] / city["parcels"].area)
    pieces = parcels.overlay(
        zones.to_frame("geometry").assign(zone=zones.index), keep_geom_type=False
    )
    return float((pieces["density"] * pieces.area).groupby(pieces["zone"]).sum().max())


def _parcels_along_streets(city: GeoDataFrames) -> float:
    blocks, parcels = pairs_within(20, city["roads"], city["parcels"])
    streets = city["roads"]["name"].factorize()[0]
    pairs = np.unique(streets[blocks] * len(city["parcels"]) + parcels)
    return int(np.bincount(pairs // len(city["parcels"])).max())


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
    "people in each zone": Question(
        "spatial_summarise",
        {"layer": "parcels", "per_ref": "zones", "metrics": _PEOPLE},
        "groups.0.sum_people",
        lambda city: _people_in(city["zones"].geometry, city),
        f"""SELECT {_PEOPLE_IN} FROM zones z JOIN parcels p ON ST_Intersects(z.geom, p.geom)
            GROUP BY z.id ORDER BY 1 DESC""",
        most_times_geopandas=1,
    ),
    "people within 400 m of each stop": Question(
        "spatial_summarise",
        {"layer": "parcels", "per_ref": "stops", "radius_m": 400, "metrics": _PEOPLE},
        "groups.0.sum_people",
        lambda city: _people_in(city["stops"].buffer(400, _SEGMENTS), city),
        f"""SELECT {_PEOPLE_IN}
            FROM (SELECT id, ST_Buffer(geom, 400, {_SEGMENTS}) AS geom FROM stops OFFSET 0) z
            JOIN parcels p ON ST_Intersects(z.geom, p.geom) GROUP BY z.id ORDER BY 1 DESC""",
        most_times_geopandas=1,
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
    "rank by count": Question(
        "spatial_rank",
        _rank("zones", "count", "parcels"),
        "overall.max",
        lambda city: np.bincount(
            city["parcels"].sindex.query(city["zones"].geometry, predicate="intersects")[0]
        ).max(),
        """SELECT max(n) FROM (SELECT count(p.id) AS n FROM zones z
            LEFT JOIN parcels p ON ST_Intersects(z.geom, p.geom) GROUP BY z.id) counts""",
    ),
    "rank by distance": Question(
        "spatial_rank",
        _rank("parcels", "distance", "stops"),
        "overall.sum",
        lambda city: (
            city["stops"]
            .sindex.nearest(city["parcels"].geometry, return_all=False, return_distance=True)[1]
            .sum()
        ),
        """SELECT sum((SELECT s.geom <-> p.geom FROM stops s ORDER BY s.geom <-> p.geom LIMIT 1))
            FROM parcels p""",
        most_times_geopandas=1.5,
    ),
    "rank by covered": Question(
        "spatial_rank",
        _rank("zones", "covered", "stops", radius_m=400),
        "overall.sum",
        _area_near_stops,
        f"""SELECT sum({_GROUND_AREA.format("part")}) FROM (
            SELECT ST_Intersection(z.geom, ST_Union(ST_Buffer(s.geom, 400, {_SEGMENTS}))) AS part
            FROM zones z JOIN stops s ON ST_DWithin(z.geom, s.geom, 400) GROUP BY z.id) parts""",
    ),
    "rank with merge_by": Question(
        "spatial_rank",
        _rank("roads", "count", "parcels", radius_m=20) | {"merge_by": "name"},
        "overall.max",
        _parcels_along_streets,
        """SELECT max(n) FROM (SELECT count(DISTINCT p.id) AS n FROM roads r
            LEFT JOIN parcels p ON ST_DWithin(r.geom, p.geom, 20) GROUP BY r.name) counts""",
    ),
}
